//! Which groups and topics this instance answers for.

use regex::Regex;

use super::placement::partition_for;
use super::{Cluster, Partition};
use crate::core::base::{OFFSETS_TOPIC, SHARE_TOPIC};

/// A name passes if it matches `include` and does not match `exclude`.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub include: Option<Regex>,
    pub exclude: Option<Regex>,
}

impl Filter {
    pub fn admits(&self, name: &str) -> bool {
        self.include
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(name))
            && !self
                .exclude
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(name))
    }
}

/// The last answer of a filter. Records come in runs with one name, and matching each against the
/// patterns would slow a replay by half.
#[derive(Default)]
pub struct FilterCache {
    name: String,
    admitted: Option<bool>,
}

impl FilterCache {
    pub fn admits(&mut self, name: &str, filter: impl FnOnce(&str) -> bool) -> bool {
        if self.name != name {
            name.clone_into(&mut self.name);
            self.admitted = None;
        }
        *self.admitted.get_or_insert_with(|| filter(name))
    }
}

/// This instance's share, where several divide a cluster between them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shard {
    #[default]
    Whole,
    Slice {
        index: usize,
        of: usize,
    },
    Broker(i32),
}

/// Everything that narrows what this instance reads and serves.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Exact group names; empty means all.
    pub named: Vec<String>,
    pub groups: Filter,
    pub topics: Filter,
    pub shard: Shard,
    /// Kafka Connect's status topics.
    pub status_topics: Vec<String>,
}

impl Scope {
    pub fn admits_group(&self, name: &str) -> bool {
        (self.named.is_empty() || self.named.iter().any(|named| named == name))
            && self.groups.admits(name)
    }

    /// `hash_trusted` is false once the cluster is seen to place groups by another rule than Apache
    /// Kafka's.
    pub fn reads_offsets_partition(
        &self,
        cluster: &Cluster,
        number: i32,
        hash_trusted: bool,
    ) -> bool {
        let partitions = cluster.offsets_partitions();
        let holds_named = |name: &String| partition_for(name, partitions.len()) == number;
        let in_shard = match self.shard {
            Shard::Whole => true,
            Shard::Slice { index, of } => number as usize % of == index,
            Shard::Broker(id) => partitions
                .get(number as usize)
                .is_some_and(|partition| cluster.home(partition) == Some(id)),
        };
        in_shard && (self.named.is_empty() || !hash_trusted || self.named.iter().any(holds_named))
    }

    /// The share of groups when there is no offsets topic to divide.
    pub fn polls_unplaced_group(&self, name: &str, coordinator: i32) -> bool {
        match self.shard {
            Shard::Whole => true,
            Shard::Slice { index, of } => partition_for(name, of) as usize == index,
            Shard::Broker(id) => coordinator == id,
        }
    }

    /// Whether this instance serves a partition's `kafka_topic_*` series.
    pub fn serves_partition(&self, cluster: &Cluster, topic: &str, partition: &Partition) -> bool {
        match self.shard {
            // An application's sidecar knows only its own topics, and these.
            Shard::Whole => self.named.is_empty() || !self.is_tailed(topic),
            Shard::Slice { index, of } => partition_for(topic, of) as usize == index,
            Shard::Broker(id) => cluster.home(partition) == Some(id),
        }
    }

    fn is_tailed(&self, topic: &str) -> bool {
        [OFFSETS_TOPIC, SHARE_TOPIC].contains(&topic)
            || self.status_topics.iter().any(|it| it == topic)
    }

    pub fn serves_brokers(&self, cluster: &Cluster) -> bool {
        match self.shard {
            Shard::Whole => true,
            Shard::Slice { index, .. } => index == 0,
            Shard::Broker(id) => cluster.brokers.keys().next() == Some(&id),
        }
    }
}
