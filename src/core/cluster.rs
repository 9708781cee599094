//! One answer to "which brokers and topics are there".

use std::collections::{BTreeMap, BTreeSet};

use super::record::TopicId;
use super::{Millis, Name, OFFSETS_TOPIC};

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// `None` until Kafka first answers.
    pub seen_at: Option<Millis>,
    pub id: Option<String>,
    /// Addresses by broker id.
    pub brokers: BTreeMap<i32, String>,
    pub topics: BTreeMap<Name, Topic>,
    pub names_by_id: BTreeMap<TopicId, Name>,
    /// Topics that groups use and that do not exist.
    pub missing: BTreeSet<Name>,
    /// Topics that groups use and that may not be described.
    pub denied: BTreeSet<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct Topic {
    pub id: Option<TopicId>,
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Partition {
    pub leader: Option<i32>,
    pub preferred_leader: Option<i32>,
    pub replicas: u16,
    pub in_sync: u16,
}

impl Cluster {
    pub fn partitions(&self, topic: &str) -> Option<&[Partition]> {
        self.topics.get(topic).map(|topic| &topic.partitions[..])
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Option<i32> {
        self.partitions(topic)?.get(partition as usize)?.leader
    }

    pub fn offsets_partitions(&self) -> &[Partition] {
        self.partitions(OFFSETS_TOPIC).unwrap_or_default()
    }

    /// The broker whose sidecar reports a partition. A leaderless one still needs exactly one reporter.
    pub fn home(&self, partition: &Partition) -> Option<i32> {
        partition
            .leader
            .or_else(|| self.brokers.keys().next().copied())
    }

    /// Whether this is another cluster than `earlier`, or has another offsets topic.
    pub fn replaces(&self, earlier: &Self) -> bool {
        let log_id = |cluster: &Self| cluster.topics.get(OFFSETS_TOPIC)?.id;
        self.id
            .as_ref()
            .zip(earlier.id.as_ref())
            .is_some_and(|(new, old)| new != old)
            || log_id(self)
                .zip(log_id(earlier))
                .is_some_and(|(new, old)| new != old)
    }

    pub fn has_looked_up(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
            || self.missing.contains(topic)
            || self.denied.contains(topic)
    }
}
