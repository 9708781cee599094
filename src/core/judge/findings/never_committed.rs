//! The group has members and no commit, and records have been waiting for longer than its poll
//! limit, which is 5 minutes by default. A Kafka Streams application also has it if its members have
//! gone without a commit, on topics that hold records.
//!
//! Nothing, if it keeps its position elsewhere. Otherwise look for a handler that is stuck on its
//! first record.

use crate::core::base::Name;
use crate::core::judge::measures::standstills::{poll_limit, waited};
use crate::core::judge::{GroupFacts, Rule, Verdict};

#[derive(Debug)]
pub struct NeverCommitted {
    /// Those on which records wait.
    topics: Vec<Name>,
    has_members: bool,
}

impl Rule for NeverCommitted {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership.filter(|_| group.offsets.is_empty()) else {
            return Verdict::clear_unless(group.offsets.is_empty());
        };
        if membership.members.is_empty() {
            if !group.habits.always_commits {
                return Verdict::Clear;
            }
            return group.measures.unread_topics.clone().map(|topics| Self {
                topics,
                has_members: false,
            });
        }
        // A first batch, or a first turn of a slow timer, may take that long.
        let limits = membership
            .members
            .iter()
            .map(|member| poll_limit(Some(member)));
        let patience = limits.fold(group.measures.patience, Ord::max);
        let topics = group.baselines.iter().map(|topic| {
            let waits = topic
                .committed()
                .map(|baseline| waited(baseline, patience, group));
            let may_come_to_hold = group.measures.watched_for < patience
                || topic
                    .committed()
                    .any(|baseline| baseline.waiting_since().is_some());
            match Verdict::from_iter(waits) {
                Verdict::Clear => Verdict::clear_unless(may_come_to_hold),
                other => other.map(|_| topic.name().clone()),
            }
        });
        Verdict::from_iter(topics).map(|topics| Self {
            topics,
            has_members: true,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |topic| match self.has_members {
            true => format!("Records keep arriving on {topic}, and the group has no commit."),
            false => format!("Its members have gone without a commit, and {topic} holds records."),
        };
        self.topics.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        if !self.has_members {
            return "Look in the application's log for an exception on its first record. Kafka \
                    deletes such a group within minutes, and this finding with it.";
        }
        "If the application keeps its position elsewhere, or always starts from the end, this \
         is as meant. Otherwise it is stuck on its first record or has commits turned off, and \
         will skip or repeat records when it restarts."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn records_may_wait_for_the_poll_limit() {
        let check = |waited| {
            let mut group = with_members([member("a", &[0])]);
            group.baselines = offsets_standing(0, 500, seconds(waited))
                .topics()
                .iter()
                .collect();
            group.measures.watched_for = seconds(600);
            NeverCommitted::check(&group)
        };
        assert!(check(240).is_unknown());
        assert!(check(300).holds());
    }
}
