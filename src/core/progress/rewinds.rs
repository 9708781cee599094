//! The commits that have gone back since a group's last rebalance, and what followed them.

use std::collections::BTreeMap;

use super::committed::CommitKind;
use super::offsets::Offsets;
use crate::core::base::TopicPartition;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Span};

/// A partition's latest rewind.
#[derive(Clone, Copy, Debug)]
pub struct Rewound {
    pub from: i64,
    pub to: i64,
    pub at: BrokerTime,
    /// How many rewinds in a row a later commit has undone in one leap.
    pub times_undone: usize,
    /// The longest time between two of those.
    pub longest_turn: Span,
    has_come_back: bool,
}

#[derive(Default)]
pub struct Rewinds(BTreeMap<TopicPartition, Rewound>);

impl Rewinds {
    pub fn iter(&self) -> impl Iterator<Item = (&TopicPartition, &Rewound)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn observe(
        &mut self,
        target: TopicPartition,
        kind: CommitKind,
        offset: i64,
        at: BrokerTime,
        rules: &Rules,
    ) {
        match (kind, self.0.get_mut(&target)) {
            (CommitKind::Rewind { from, to }, earlier) => {
                let earlier = earlier.filter(|it| at.since(it.at) <= rules.churn_window);
                let (times_undone, longest_turn) = earlier.map_or((0, Span::ZERO), |it| {
                    (it.times_undone, it.longest_turn.max(at.since(it.at)))
                });
                let rewound = Rewound {
                    from,
                    to,
                    at,
                    times_undone,
                    longest_turn,
                    has_come_back: false,
                };
                self.0.insert(target, rewound);
            }
            (CommitKind::Ordinary { from: before }, Some(rewound))
                if !rewound.has_come_back && offset >= rewound.from =>
            {
                // A reader that reads it all again comes back in many small steps.
                let is_a_leap = offset - before > (rewound.from - rewound.to) / 2;
                rewound.times_undone = if is_a_leap {
                    rewound.times_undone + 1
                } else {
                    0
                };
                rewound.has_come_back = true;
            }
            _ => {}
        }
    }

    /// For a group with members. A late commit can overwrite that of a partition's owner, which has
    /// read on, and commits again only when it gets another record.
    pub fn excuse_late_commits(&self, offsets: &mut Offsets, rules: &Rules) {
        for (target, rewound) in &self.0 {
            if let Some(lag) = offsets.get_mut(target).and_then(|it| it.lag_mut())
                && lag.commit() == rewound.to
                && lag.end() == rewound.from
                && lag.stood_for() >= rules.noticeable_delay()
            {
                lag.take_as_read();
            }
        }
    }

    pub fn forget_old_ones(&mut self, offsets: &Offsets, rules: &Rules, now: BrokerTime) {
        self.0.retain(|target, rewound| {
            let committed = offsets.get(&target.topic, target.partition);
            let still_stands = committed.is_some_and(|it| it.offset() == Some(rewound.to));
            still_stands || now.since(rewound.at) <= rules.churn_window
        });
    }
}
