//! A partition's commit has gone back and then leapt forward again 3 times in a row, without a
//! rebalance.
//!
//! Give each reader that assigns itself partitions a group id of its own.

use crate::core::base::TopicPartition;
use crate::core::base::humanize::count;
use crate::core::judge::{GroupFacts, Rule, Verdict};
use crate::core::progress::rewinds::Rewound;

/// Once is a late commit, and twice may be an operator's second try.
const TURNS: u32 = 3;
/// They have stopped once this many of their longest turn have passed without another.
const OVERDUE: u32 = 3;

#[derive(Debug)]
pub struct CompetingCommits(Vec<(TopicPartition, Rewound)>);

impl Rule for CompetingCommits {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(rewinds) = group.rewinds else {
            return Verdict::Unknown;
        };
        let cases = rewinds.iter().map(|(topic, rewound)| {
            let overdue = (rewound.longest_turn() * OVERDUE).max(group.rules.status_window);
            let goes_on = group.log_time.since(rewound.at) <= overdue;
            Verdict::of(rewound.times_undone >= TURNS && goes_on)
                .map(|()| (TopicPartition::new(topic, rewound.partition), *rewound))
        });
        Verdict::from_iter(cases).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(partition, it): &(TopicPartition, Rewound)| {
            format!(
                "Two writers take turns at the commit on {partition}. It has gone back and forth \
                 {}, last from {} to {}.",
                count(it.times_undone as usize, "time"),
                it.from,
                it.to
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Readers that assign themselves partitions each need their own group id. Within one \
         application, look for threads that commit out of order, or for automatic commits beside \
         its own. Until then, its lag is that of whichever committed last."
    }
}
