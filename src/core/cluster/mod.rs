//! Brokers, topics and partitions, and what is known of each partition's offsets.

pub mod answers;
pub mod broker_log;
pub mod clocks;
pub mod connectivity;
pub mod context;
pub mod dead_letters;
pub mod deletions;
pub mod placement;
pub mod policy;
pub mod samples;
pub mod scope;
pub mod settings;
pub mod timeline;
pub mod writes;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::base::time::Now;
use crate::core::base::{Name, OFFSETS_TOPIC, TopicId};
use crate::core::frameworks::topics::holds_a_mirrors_checkpoints;
use crate::core::record::member::TopicRef;

/// One answer to "which brokers and topics are there?"
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cluster {
    /// When the question was asked. `None` until Kafka first answers.
    pub seen_at: Option<Now>,
    pub id: Option<String>,
    /// Addresses by broker id.
    pub brokers: BTreeMap<i32, String>,
    pub topics: BTreeMap<Name, Topic>,
    pub names_by_id: BTreeMap<TopicId, Name>,
    /// Topics that groups use and that do not exist.
    pub missing: BTreeSet<Name>,
    /// Topics that groups use and that may not be described.
    pub denied: BTreeSet<Name>,
    /// Whether MirrorMaker 2 mirrors groups to it.
    pub is_a_standby: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Topic {
    /// `None` until it has been asked for, and before Kafka 2.8.
    pub id: Option<TopicId>,
    /// The id of a topic that no group uses is asked for only once, so it may be of an earlier
    /// topic.
    pub id_is_remembered: bool,
    /// By partition number.
    pub partitions: Vec<Partition>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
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

    pub fn topic_id(&self, topic: &str) -> Option<TopicId> {
        self.topics.get(topic)?.id
    }

    pub fn leader(&self, topic: &str, partition: i32) -> Option<i32> {
        self.partitions(topic)?.get(partition as usize)?.leader
    }

    pub fn offsets_partitions(&self) -> &[Partition] {
        self.partitions(OFFSETS_TOPIC).unwrap_or_default()
    }

    /// The broker whose sidecar reports a partition. A leaderless one still needs exactly one.
    pub fn home(&self, partition: &Partition) -> Option<i32> {
        partition
            .leader
            .or_else(|| self.brokers.keys().next().copied())
    }

    /// Whether this is another cluster than `earlier`, or has another offsets topic.
    pub fn replaces(&self, earlier: &Self) -> bool {
        known_to_differ(self.id.as_ref(), earlier.id.as_ref())
            || known_to_differ(
                self.topic_id(OFFSETS_TOPIC),
                earlier.topic_id(OFFSETS_TOPIC),
            )
    }

    pub fn has_looked_up(&self, topic: &str) -> bool {
        self.topics.contains_key(topic)
            || self.missing.contains(topic)
            || self.denied.contains(topic)
    }

    /// Fills `names_by_id` and `is_a_standby` from the topics.
    pub fn index_topics(&mut self) {
        let named = self
            .topics
            .iter()
            .filter_map(|(name, topic)| Some((topic.id?, name.clone())));
        self.names_by_id = named.collect();
        self.is_a_standby = self.topics.keys().any(|it| holds_a_mirrors_checkpoints(it));
    }
}

impl TopicRef {
    pub fn name<'a>(&'a self, cluster: &'a Cluster) -> Option<&'a Name> {
        match self {
            Self::Name(name) => Some(name),
            Self::Id(id) => cluster.names_by_id.get(id),
        }
    }
}

/// False where either id is unknown.
pub fn known_to_differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}
