//! A commit is beyond the end of its log, as after a migration. The lag there is 0.
//!
//! Reset the offsets.

use crate::core::base::TopicPartition;
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

#[derive(Debug)]
pub struct CommitPastEnd(Vec<PastEnd>);

#[derive(Debug)]
struct PastEnd {
    partition: TopicPartition,
    commit: i64,
    end: i64,
    stood_for: Span,
}

impl Rule for CommitPastEnd {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let cases = group.committed().map(|(topic, committed)| {
            let Some(lag) = group.lag(committed) else {
                return Verdict::Unknown;
            };
            let (commit, end, stood_for) = (lag.commit(), lag.end(), lag.stood_for());
            // A commit that is newer than its sample is often past that sample's end.
            if commit <= end || stood_for < group.rules.refresh {
                return Verdict::clear_unless(commit > end);
            }
            let partition = TopicPartition::new(topic, committed.partition());
            Verdict::Holds(PastEnd {
                partition,
                commit,
                end,
                stood_for,
            })
        });
        Verdict::from_iter(cases).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |it: &PastEnd| {
            let (partition, commit, end) = (&it.partition, it.commit, it.end);
            format!("The commit on {partition} is {commit}, and the log ends at {end}.")
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "These offsets are from another log, as after a migration or a truncation. A consumer \
         that starts now follows auto.offset.reset, and one that starts after the log has grown \
         skips records silently. Reset the offsets."
    }

    fn hold(&self) -> Hold {
        let longest = self.0.iter().map(|it| it.stood_for).max();
        Hold::Logged(longest.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn the_commit_must_be_older_than_the_sample() {
        let check = |commit, stood| {
            CommitPastEnd::check(&with_offsets(offsets_standing(commit, 100, seconds(stood))))
        };
        assert_eq!(
            words(check(500, 10)),
            "The commit on orders 0 is 500, and the log ends at 100."
        );
        assert!(check(500, 0).is_unknown());
        assert!(check(100, 10).is_clear());
    }
}
