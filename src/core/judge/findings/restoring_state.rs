//! A [Kafka Streams](frameworks.md#kafka-streams) application has state, and has not yet read from
//! partitions that it got in its last rebalance. It raises no alert while a restore can be expected
//! to last.
//!
//! Wait. Standby replicas and a persistent `state.dir` make restores short.

use crate::core::base::TopicPartition;
use crate::core::base::humanize::Few;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

#[derive(Debug)]
pub struct RestoringState(Few<TopicPartition>);

impl Rule for RestoringState {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let standstills = &group.measures.standstills;
        if standstills.restoring.is_empty() {
            return Verdict::clear_unless(standstills.is_in_doubt && group.habits.restores_state);
        }
        Verdict::Holds(Self(standstills.restoring.iter().cloned().collect()))
    }

    fn evidence(&self) -> Vec<String> {
        vec![format!(
            "It has read nothing of {} since its last rebalance, so it is probably restoring state.",
            self.0
        )]
    }

    fn advice(&self) -> &'static str {
        "Wait, since a restart may begin the restore again. Its log shows the progress. \
         num.standby.replicas and a persistent state.dir make restores short."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}
