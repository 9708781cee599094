//! Decides which offsets partitions this instance keeps.

use std::collections::BTreeMap;

use crate::core::base::time::{Instant, Now};
use crate::core::base::{OFFSETS_TOPIC, PartitionId};
use crate::core::cluster::context::Context;
use crate::core::cluster::scope::Shard;
use crate::core::partition::source::Stage;

/// What the last reviews saw.
#[derive(Default)]
pub struct Layout {
    has_reviewed: bool,
    /// When the offsets topic was last seen not to exist.
    topic_absent_at: Option<Now>,
    /// Partitions whose leadership has moved to this instance's broker, and since when.
    gained: BTreeMap<i32, Instant>,
}

#[derive(Debug, Default, PartialEq)]
pub struct LayoutChange {
    pub add: Vec<PartitionId>,
    pub remove: Vec<PartitionId>,
    /// Set if the added partitions were created while lagtail watched.
    pub topic_absent_at: Option<Now>,
}

impl Layout {
    /// `held` has the partitions that are kept now. `None` until the offsets topic is looked up.
    pub fn review(
        &mut self,
        held: &BTreeMap<PartitionId, Stage>,
        hash_trusted: bool,
        context: &Context,
    ) -> Option<LayoutChange> {
        let Context {
            cluster,
            scope,
            rules,
            now,
            ..
        } = *context;
        if !cluster.has_looked_up(OFFSETS_TOPIC) {
            return None;
        }
        if cluster.missing.contains(OFFSETS_TOPIC) {
            self.topic_absent_at = cluster.seen_at;
        } else if held.is_empty() {
            // The store has started over, so it was another cluster that lacked the topic.
            self.topic_absent_at = None;
        }

        let count = cluster.offsets_partitions().len() as i32;
        let is_wanted = |number: i32| {
            number < count && scope.reads_offsets_partition(cluster, number, hash_trusted)
        };
        let mut change = LayoutChange::default();
        for &number in held.keys().flatten() {
            if !is_wanted(number) {
                change.remove.push(Some(number));
            }
        }
        self.gained.retain(|&number, _| is_wanted(number));

        // The last owner goes on counting until its own next refresh, and both must not count.
        let holds_unplaced = held.contains_key(&None);
        let is_handover =
            matches!(scope.shard, Shard::Broker(_)) && self.has_reviewed && !holds_unplaced;
        for number in 0..count {
            if !is_wanted(number) || held.contains_key(&Some(number)) {
                continue;
            }
            if is_handover {
                let gained_at = *self.gained.entry(number).or_insert(now.instant);
                if now.since(gained_at) < rules.refresh * 2 {
                    continue;
                }
            }
            change.add.push(Some(number));
        }

        if count > 0 {
            change.topic_absent_at = self.topic_absent_at.take();
            // Polled groups stay in sight until the log has taken over.
            let log_is_served = held
                .iter()
                .all(|(id, &stage)| id.is_none() || stage == Stage::Done);
            if holds_unplaced && change.add.is_empty() && log_is_served {
                change.remove.push(None);
            }
        } else if !holds_unplaced {
            change.add.push(None);
        }
        self.has_reviewed = true;
        Some(change)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::base::rules::Rules;
    use crate::core::cluster::scope::Scope;
    use crate::core::cluster::{Cluster, Partition, Topic};

    /// One instance, and the partitions that it holds.
    #[derive(Default)]
    struct Instance {
        scope: Scope,
        layout: Layout,
        held: BTreeMap<PartitionId, Stage>,
    }

    impl Instance {
        /// `leaders` has one for each offsets partition. Returns what it holds afterwards.
        fn review(&mut self, second: i64, leaders: &[i32], hash_trusted: bool) -> Vec<PartitionId> {
            let mut cluster = Cluster::default();
            let partitions = leaders.iter().map(|&leader| Partition {
                leader: Some(leader),
                ..Partition::default()
            });
            if leaders.is_empty() {
                cluster.denied.insert(OFFSETS_TOPIC.into());
            } else {
                cluster.topics.insert(
                    OFFSETS_TOPIC.into(),
                    Topic {
                        partitions: partitions.collect(),
                        ..Topic::default()
                    },
                );
            }

            let context = Context {
                scope: &self.scope,
                rules: &Rules::default(),
                cluster: &cluster,
                policies: &Default::default(),
                settings: &Default::default(),
                broker_log: &Default::default(),
                events: &Default::default(),
                round: None,
                outage_at: None,
                now: Now::at_second(second),
            };
            let change = self
                .layout
                .review(&self.held, hash_trusted, &context)
                .unwrap();
            self.held.retain(|id, _| !change.remove.contains(id));
            self.held
                .extend(change.add.iter().map(|&id| (id, Stage::Replaying)));
            self.held.keys().copied().collect()
        }
    }

    #[test]
    fn a_broker_s_sidecar_lets_go_at_once_and_takes_over_after_two_refreshes() {
        let mut sidecar = Instance::default();
        sidecar.scope.shard = Shard::Broker(1);
        assert_eq!(sidecar.review(0, &[1, 2], true), [Some(0)]);
        assert_eq!(sidecar.review(100, &[2, 1], true), []);
        assert_eq!(sidecar.review(109, &[2, 1], true), []);
        assert_eq!(sidecar.review(110, &[2, 1], true), [Some(1)]);
    }

    #[test]
    fn a_named_group_needs_one_partition_while_the_hash_is_trusted() {
        let mut sidecar = Instance::default();
        sidecar.scope.named = vec!["my-group".into()];
        assert_eq!(sidecar.review(0, &[1; 50], true), [Some(12)]);
        assert_eq!(sidecar.review(1, &[1; 50], false).len(), 50);
    }

    #[test]
    fn polled_groups_are_kept_until_the_log_is_served() {
        let mut instance = Instance::default();
        assert_eq!(instance.review(0, &[], true), [None]);
        assert_eq!(instance.review(1, &[1], true), [None, Some(0)]);
        assert_eq!(instance.review(2, &[1], true), [None, Some(0)]);

        instance.held.insert(Some(0), Stage::Done);
        assert_eq!(instance.review(3, &[1], true), [Some(0)]);
    }
}
