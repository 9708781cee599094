//! The commits that have gone back since a group's last rebalance, and what followed them.

use super::committed::CommitKind;
use super::offsets::Offsets;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicPartition};

/// A partition's latest rewind. A reset leaves one for every offset, so it is kept small.
#[derive(Clone, Copy, Debug)]
pub struct Rewound {
    pub partition: i32,
    pub from: i64,
    pub to: i64,
    pub at: BrokerTime,
    /// How many rewinds in a row a later commit has undone in one leap.
    pub times_undone: u32,
    longest_turn_millis: u32,
    has_come_back: bool,
}

impl Rewound {
    /// The longest time between two of the rewinds that were undone.
    pub fn longest_turn(&self) -> Span {
        Span::from_millis(self.longest_turn_millis.into())
    }

    fn follow(&mut self, from: i64, to: i64) {
        if self.has_come_back || to < self.from {
            return;
        }
        // A reader that reads it all again comes back in many small steps.
        let is_a_leap = to - from > (self.from - self.to) / 2;
        self.times_undone = if is_a_leap {
            self.times_undone.saturating_add(1)
        } else {
            0
        };
        self.has_come_back = true;
    }
}

/// Sorted by topic, and then by partition.
#[derive(Default)]
pub struct Rewinds(Vec<(Name, Vec<Rewound>)>);

impl Rewinds {
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Rewound)> {
        let topics = self.0.iter();
        topics.flat_map(|(topic, all)| all.iter().map(move |rewound| (topic, rewound)))
    }

    pub fn observe(
        &mut self,
        topic: &str,
        partition: i32,
        kind: CommitKind,
        offset: i64,
        at: BrokerTime,
        rules: &Rules,
    ) {
        match (kind, self.get_mut(topic, partition)) {
            (CommitKind::Rewind { from, to }, earlier) => {
                let earlier = earlier.filter(|it| at.since(it.at) <= rules.churn_window);
                let (times_undone, longest_turn) = earlier.map_or((0, Span::ZERO), |it| {
                    (it.times_undone, it.longest_turn().max(at.since(it.at)))
                });
                let rewound = Rewound {
                    partition,
                    from,
                    to,
                    at,
                    times_undone,
                    longest_turn_millis: longest_turn.as_u32_millis(),
                    has_come_back: false,
                };
                self.insert(topic, rewound);
            }
            (CommitKind::Ordinary { from }, Some(rewound)) => rewound.follow(from, offset),
            _ => {}
        }
    }

    fn position(&self, topic: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| (**name).cmp(topic))
    }

    fn get_mut(&mut self, topic: &str, partition: i32) -> Option<&mut Rewound> {
        let index = self.position(topic).ok()?;
        let (_, all) = &mut self.0[index];
        let index = all.binary_search_by_key(&partition, |it| it.partition);
        Some(&mut all[index.ok()?])
    }

    fn insert(&mut self, topic: &str, rewound: Rewound) {
        let index = self.position(topic).unwrap_or_else(|index| {
            self.0.reserve_exact(1);
            self.0.insert(index, (topic.into(), Vec::new()));
            index
        });
        let (_, all) = &mut self.0[index];
        match all.binary_search_by_key(&rewound.partition, |it| it.partition) {
            Ok(index) => all[index] = rewound,
            Err(index) => {
                all.reserve_exact(1);
                all.insert(index, rewound);
            }
        }
    }

    /// For a group with members. A late commit can overwrite that of a partition's owner, which has
    /// read on, and commits again only when it gets another record.
    pub fn excuse_late_commits(&self, offsets: &mut Offsets, rules: &Rules) {
        for (topic, rewound) in self.iter() {
            let target = TopicPartition::new(topic, rewound.partition);
            if let Some(lag) = offsets.get_mut(&target).and_then(|it| it.lag_mut())
                && lag.commit() == rewound.to
                && lag.end() == rewound.from
                && lag.stood_for() >= rules.noticeable_delay()
            {
                lag.take_as_read();
            }
        }
    }

    /// An old one is kept while it stands, if it may be a late commit or a rival writer's.
    pub fn forget_old_ones(
        &mut self,
        offsets: &Offsets,
        has_members: bool,
        rules: &Rules,
        now: BrokerTime,
    ) {
        self.0.retain_mut(|(topic, all)| {
            all.retain(|rewound| {
                let still_stands = || {
                    let committed = offsets.get(topic, rewound.partition);
                    committed.is_some_and(|it| it.offset() == Some(rewound.to))
                };
                now.since(rewound.at) <= rules.churn_window
                    || ((has_members || rewound.times_undone > 0) && still_stands())
            });
            !all.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::base::time::Now;
    use crate::core::progress::committed::{CommitValue, NewCommit};

    #[test]
    fn the_reset_of_a_group_without_members_is_not_kept_for_good() {
        let (rules, at) = (Rules::default(), Now::at_second(0).broker_time());
        let (mut offsets, mut rewinds) = (Offsets::default(), Rewinds::default());
        for offset in [100, 10] {
            for (topic, partition) in [("refunds", 1), ("orders", 2), ("orders", 0)] {
                let commit = NewCommit {
                    value: CommitValue::new(offset),
                    at,
                    round: None,
                };
                let kind = offsets.commit(topic, None, partition, commit);
                rewinds.observe(topic, partition, kind, offset, at, &rules);
            }
        }
        let mut kept_after = |time, has_members| {
            rewinds.forget_old_ones(&offsets, has_members, &rules, at + time);
            let names = rewinds.iter();
            Vec::from_iter(names.map(|(topic, it)| format!("{topic} {}", it.partition)))
        };
        let all = ["orders 0", "orders 2", "refunds 1"];
        assert_eq!(kept_after(rules.churn_window, false), all);
        assert_eq!(kept_after(Span::from_hours(1), true), all);
        assert!(kept_after(Span::from_hours(1), false).is_empty());
    }
}
