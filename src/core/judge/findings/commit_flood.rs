//! An offsets partition gets over 500 commits a second, most of them from this group, which commits
//! each of its partitions twice a second or more.
//!
//! Commit on a timer.

use crate::core::base::humanize::{count, rate};
use crate::core::judge::{GroupFacts, Rule, Verdict};

/// Commits a second on each partition. A large group makes many commits without making them often.
const NEEDLESSLY_OFTEN: f64 = 2.0;
/// Only one group on an offsets partition can have more than this share.
const MOST: f64 = 0.5;

#[derive(Debug)]
pub struct CommitFlood {
    per_second: f64,
    partitions: usize,
    share: f64,
}

impl Rule for CommitFlood {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(load) = group.commit_load else {
            return Verdict::Unknown;
        };
        let per_second = load.of_the_group;
        let partitions = group
            .offsets
            .topics()
            .iter()
            .map(|topic| topic.partitions().len())
            .sum();
        let share = per_second / load.of_its_offsets_partition;
        let is_flood = load.of_its_offsets_partition >= group.rules.flood_commits.into()
            && share > MOST
            && per_second >= NEEDLESSLY_OFTEN * partitions as f64;
        if is_flood {
            return Verdict::Holds(Self {
                per_second,
                partitions,
                share,
            });
        }
        // The rate is that of the last minute, in which an outage may have stopped all commits.
        let minute = group.rules.short_watch();
        Verdict::clear_unless(
            group
                .measures
                .seen_for
                .is_some_and(|seen_for| seen_for < minute),
        )
    }

    fn evidence(&self) -> Vec<String> {
        vec![format!(
            "It makes {} commits a second on {}, which is {:.0}% of all on its offsets partition.",
            rate(self.per_second),
            count(self.partitions, "partition"),
            self.share * 100.0
        )]
    }

    fn advice(&self) -> &'static str {
        "Every group on that offsets partition waits behind these commits. Commit on a timer or \
         after each batch, and not after each record."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::CommitLoad;
    use crate::core::judge::examples::*;

    #[test]
    fn the_group_must_make_most_of_a_busy_partition_s_commits() {
        let holds = |(of_the_group, of_its_offsets_partition)| {
            let commit_load = Some(CommitLoad {
                of_the_group,
                of_its_offsets_partition,
            });
            CommitFlood::check(&GroupFacts {
                commit_load,
                ..facts()
            })
            .holds()
        };
        assert_eq!(
            [(400.0, 600.0), (200.0, 600.0), (400.0, 400.0)].map(holds),
            [true, false, false]
        );
        assert!(CommitFlood::check(&facts()).is_unknown());
    }
}
