//! One offset has [stood too long](behind.md#a-blocked-partition) while other partitions moved, and
//! its owner had time for it. It lasts for as long as that offset does.
//!
//! Look in the owner's log for a record that it keeps retrying.

use crate::core::base::TopicPartition;
use crate::core::base::humanize::{count, quoted, span};
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::member::{GroupType, Identity};

#[derive(Debug)]
pub struct BlockedPartition {
    group: String,
    is_in_zookeeper: bool,
    partitions: Vec<Blockage>,
}

#[derive(Debug)]
struct Blockage {
    partition: TopicPartition,
    offset: Option<i64>,
    waited: Span,
    owner: Option<Identity>,
    former_owners: u8,
    /// The offset of the record, if that is probably what stops each owner.
    poison: Option<i64>,
}

impl BlockedPartition {
    fn how_to_skip(&self, partition: &TopicPartition, record: i64) -> String {
        let next = record + 1;
        if self.is_in_zookeeper {
            // Kafka's tool no longer reaches offsets that are kept there.
            return format!(
                "To skip it, stop the group and set its offset on {partition} to {next}."
            );
        }
        format!(
            "To skip it, stop the group and run: kafka-consumer-groups.sh --bootstrap-server BROKER \
             --group={} --reset-offsets --topic={}:{} --to-offset {next} --execute",
            quoted(&self.group),
            quoted(&partition.topic),
            partition.partition
        )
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
                    .map(|_| stuck.first_unread),
            })
        });
        let others = Verdict::clear_unless(standstills.is_in_doubt);
        Verdict::from_iter(cases.chain([others])).map(|partitions| Self {
            group: group.name.into(),
            is_in_zookeeper: group.is_of_type(GroupType::ZooKeeper),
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
            if let Some(record) = it.poison {
                let owners = count(it.former_owners.into(), "earlier owner");
                evidence.push(format!(
                    "It also stayed there under {owners}, so this is probably a poison record."
                ));
                evidence.push(self.how_to_skip(partition, record));
            }
        }
        evidence
    }

    fn advice(&self) -> &'static str {
        if self.partitions.iter().any(|it| it.poison.is_some()) {
            "Find the record in the consumer's log: it is at that offset, or later in the same \
             batch. Mend the handler, or skip the record."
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
    use crate::core::judge::examples::*;
    use crate::core::judge::measures::standstills::{Blocked, Stuck};

    #[test]
    fn a_skip_is_offered_only_where_a_commit_pins_the_record() {
        let check = |offset| {
            let mut group = facts();
            group.measures.standstills.stuck.push(Stuck {
                partition: orders(1),
                offset,
                first_unread: 20,
                owner: None,
                former_owners: 2,
                waited: seconds(180),
                age: None,
                blocked: Verdict::Holds(Blocked {
                    is_probably_poison: true,
                }),
            });
            words(BlockedPartition::check(&group))
        };
        assert!(check(Some(20)).contains("--topic=orders:1 --to-offset 21"));
        assert!(
            check(None)
                .ends_with("no commit for 3 min, while other partitions moved. It has no owner.")
        );
    }
}
