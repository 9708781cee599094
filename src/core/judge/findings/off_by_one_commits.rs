//! Commits come to rest on the last record, and not after it. Telling this takes Read on the topic.
//!
//! Commit the record's offset plus one.

use crate::core::base::Name;
use crate::core::base::humanize::{count, list};
use crate::core::judge::{GroupFacts, Rule, Verdict};

#[derive(Debug)]
pub struct OffByOneCommits(Vec<(Name, Vec<i32>)>);

impl Rule for OffByOneCommits {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        // A member that is busy with a backlog leaves records unread anywhere.
        let has_a_backlog = group.committed().any(|(_, committed)| {
            group.lag(committed).and_then(|lag| lag.delay_at_commit())
                >= Some(group.rules.backlog_delay())
        });
        let topics = group.topics.iter().map(|topic| {
            let affected = topic
                .committed()
                .filter(|committed| committed.is_off_by_one());
            let partitions = Vec::from_iter(affected.map(|committed| committed.partition()));
            if !partitions.is_empty() && !has_a_backlog {
                return Verdict::Holds((topic.name().clone(), partitions));
            }
            let mut lags = topic.committed().map(|committed| group.lag(committed));
            Verdict::clear_unless(lags.any(|lag| lag.is_none_or(|lag| lag.is_probably_read())))
        });
        Verdict::from_iter(topics).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(topic, partitions): &(Name, Vec<i32>)| {
            let (amount, numbers) = (count(partitions.len(), "partition"), list(partitions));
            format!("Commits stop one record short of the end on {amount} of {topic} ({numbers}).")
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "The client commits the offset of the last record that it read, so it reads that record \
         again after each rebalance. Commit that offset plus one."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn a_commit_at_the_end_clears_it_only_while_the_end_is_known() {
        let mut group = with_offsets(offsets_standing(100, 100, seconds(10)));
        assert!(OffByOneCommits::check(&group).is_clear());
        group.now = group.now + seconds(60);
        assert!(OffByOneCommits::check(&group).is_unknown());
    }
}
