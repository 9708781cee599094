//! One offset has [stood too long](behind.md#a-blocked-partition) while other partitions moved, and
//! its owner had time for it. It lasts for as long as that offset does.
//!
//! Look in the owner's log for a record that it keeps retrying.

use std::ops::Range;

use crate::core::base::TopicPartition;
use crate::core::base::humanize::{count, quoted, span};
use crate::core::base::time::Span;
use crate::core::frameworks::Habits;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::member::{GroupType, Identity};

#[derive(Debug)]
pub struct BlockedPartition {
    group: String,
    is_in_zookeeper: bool,
    habits: &'static Habits,
    /// Otherwise one partition's bad record may be what holds up another.
    is_only_one_stuck: bool,
    partitions: Vec<Blockage>,
}

#[derive(Debug)]
struct Blockage {
    partition: TopicPartition,
    offset: Option<i64>,
    waited: Span,
    owner: Option<Identity>,
    former_owners: u8,
    /// The offsets among which a record probably stops each owner.
    poison: Option<Range<i64>>,
}

impl BlockedPartition {
    /// A commit can be a whole batch short of the bad record, so only one that waited alone is known.
    fn what_to_do(&self, partition: &TopicPartition, suspects: &Range<i64>) -> Vec<String> {
        let (topic, number) = (quoted(&partition.topic), partition.partition);
        let (first, next) = (suspects.start, suspects.end);
        let is_pinned = next - first == 1 && self.is_only_one_stuck;
        let which = if next - first <= 1 {
            format!("The record at offset {first} is the first to look at.")
        } else {
            format!("Look for it at the offsets {first} to {}.", next - 1)
        };
        let mut steps = vec![format!(
            "{which} To see: kafka-console-consumer.sh --bootstrap-server BROKER --topic={topic} \
             --partition {number} --offset {first} --max-messages {}",
            (next - first).max(1)
        )];
        // No shell can pass on a name with a null in it.
        if !is_pinned || !self.habits.can_skip_by_reset || self.group.contains('\0') {
            return steps;
        }
        steps.push(if self.is_in_zookeeper {
            // Kafka's tool no longer reaches offsets that are kept there.
            format!("To skip it, stop the group and set its offset on {partition} to {next}.")
        } else {
            format!(
                "Unless the application keeps its own offsets, a reset skips it. Stop the group, \
                 and try that first: kafka-consumer-groups.sh --bootstrap-server BROKER --group={} \
                 --reset-offsets --topic={topic}:{number} --to-offset {next} --dry-run",
                quoted(&self.group)
            )
        });
        steps
    }
}

impl Rule for BlockedPartition {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let standstills = &group.measures.standstills;
        let cases = standstills.stuck.iter().map(|stuck| {
            stuck.blocked.map(|blocked| Blockage {
                partition: stuck.partition.clone(),
                offset: stuck.offset,
                waited: stuck.waited,
                owner: stuck.owner.map(|member| member.who.clone()),
                former_owners: stuck.former_owners,
                poison: stuck
                    .offset
                    .filter(|_| blocked.is_probably_poison)
                    .map(|_| stuck.unread.clone()),
            })
        });
        let others = Verdict::clear_unless(standstills.is_in_doubt);
        Verdict::from_iter(cases.chain([others])).map(|partitions| Self {
            group: group.name.into(),
            is_in_zookeeper: group.is_of_type(GroupType::ZooKeeper),
            habits: group.habits,
            is_only_one_stuck: standstills.stuck.len() == 1,
            partitions,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let mut evidence = Vec::new();
        for it in &self.partitions {
            let partition = &it.partition;
            let stood = it
                .offset
                .map_or("had no commit".into(), |at| format!("stood at offset {at}"));
            let owned = match &it.owner {
                Some(who) => format!("Its owner is {}.", who.describe()),
                None => "It has no owner.".into(),
            };
            let waited = span(it.waited);
            evidence.push(format!(
                "{partition} has {stood} for {waited}, while other partitions moved. {owned}"
            ));
            if let Some(suspects) = &it.poison {
                let owners = count(it.former_owners.into(), "earlier owner");
                evidence.push(format!(
                    "It also stayed there under {owners}, so this is probably a poison record."
                ));
                evidence.extend(self.what_to_do(partition, suspects));
            }
        }
        evidence
    }

    fn advice(&self) -> &'static str {
        if self.partitions.iter().any(|it| it.poison.is_some()) || self.habits.works_out_of_order {
            self.habits.if_a_record_is_bad
        } else {
            "Look in the owner's log for a record that it keeps retrying, or a partition that it \
             has paused."
        }
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::frameworks::Framework;
    use crate::core::judge::examples::*;
    use crate::core::judge::measures::standstills::{Blocked, Stuck};

    /// Each range is the unread records of one partition, from partition 1 on.
    fn poisoned(unread: &[Range<i64>]) -> GroupFacts<'static> {
        let mut group = facts();
        for (partition, unread) in (1..).zip(unread) {
            group.measures.standstills.stuck.push(Stuck {
                partition: orders(partition),
                offset: Some(unread.start),
                unread: unread.clone(),
                owner: None,
                former_owners: 2,
                waited: seconds(180),
                age: None,
                blocked: Verdict::Holds(Blocked {
                    is_probably_poison: true,
                }),
                is_passed_over: false,
            });
        }
        group
    }

    const ALONE: Range<i64> = 70..71;

    #[test]
    fn a_skip_is_offered_only_for_a_record_that_waited_alone() {
        let check = |unread: &[Range<i64>]| words(BlockedPartition::check(&poisoned(unread)));
        assert!(check(&[ALONE]).ends_with("--topic=orders:1 --to-offset 71 --dry-run"));
        assert!(!check(&[ALONE, ALONE]).contains("reset"));

        let among_others = check(&[66..190, 66..190]);
        assert!(among_others.contains("offsets 66 to 189") && !among_others.contains("reset"));
    }

    #[test]
    fn none_is_offered_where_a_reset_does_nothing_or_harms() {
        use Framework::*;
        for framework in [Flink, Spark, ParallelConsumer, Connect] {
            let mut group = poisoned(&[ALONE]);
            group.habits = Habits::of(Some(framework), false);
            assert!(!words(BlockedPartition::check(&group)).contains("reset"));
        }
    }

    #[test]
    fn a_partition_without_a_commit_has_no_record_to_blame() {
        let mut group = poisoned(&[ALONE]);
        group.measures.standstills.stuck[0].offset = None;
        let words = words(BlockedPartition::check(&group));
        assert!(
            words.ends_with("no commit for 3 min, while other partitions moved. It has no owner.")
        );
    }
}
