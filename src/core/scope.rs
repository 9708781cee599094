//! Which groups and topics this instance answers for.

use regex::Regex;

use super::OFFSETS_TOPIC;
use super::cluster::{Cluster, Partition};
use super::placement::partition_for;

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

/// The last answer of a filter. Records come in runs with one name, and patterns would slow a replay by half.
#[derive(Default)]
pub struct LastVerdict(String, Option<bool>);

impl LastVerdict {
    pub fn of(&mut self, name: &str, admits: impl FnOnce(&str) -> bool) -> bool {
        if self.0 != name {
            name.clone_into(&mut self.0);
            self.1 = None;
        }
        *self.1.get_or_insert_with(|| admits(name))
    }
}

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

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Exact group names; empty means all.
    pub named: Vec<String>,
    pub groups: Filter,
    pub topics: Filter,
    pub shard: Shard,
}

impl Scope {
    pub fn admits_group(&self, name: &str) -> bool {
        (self.named.is_empty() || self.named.iter().any(|named| named == name))
            && self.groups.admits(name)
    }

    /// `hash_trusted` is false once the cluster is seen to place groups by another rule than Apache Kafka's.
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
                .is_some_and(|it| cluster.home(it) == Some(id)),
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
            // An application's sidecar knows only its own topics, and this one.
            Shard::Whole => self.named.is_empty() || topic != OFFSETS_TOPIC,
            Shard::Slice { index, of } => partition_for(topic, of) as usize == index,
            Shard::Broker(id) => cluster.home(partition) == Some(id),
        }
    }

    pub fn serves_brokers(&self, cluster: &Cluster) -> bool {
        match self.shard {
            Shard::Whole => true,
            Shard::Slice { index, .. } => index == 0,
            Shard::Broker(id) => cluster.brokers.keys().next() == Some(&id),
        }
    }
}
