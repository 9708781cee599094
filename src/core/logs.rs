//! What is known of each data partition's log. Groups that read the same partition share it.

use foldhash::HashMap;

use super::cluster::Cluster;
use super::record::TopicId;
use super::timeline::Timeline;
use super::{Millis, Name};

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// When the request left. Everything committed before this is inside the sample.
    pub asked_at: Millis,
    pub at: Millis,
    pub start: i64,
    pub stable: i64,
    pub end: i64,
}

/// What a fetch showed: no record in `from..until`, and then a record or the end of the readable log.
#[derive(Clone, Copy, Debug)]
pub struct Inspection {
    pub from: i64,
    pub until: i64,
    pub record_timestamp: Option<Millis>,
}

#[derive(Default)]
pub struct PartitionLog {
    pub sample: Option<Sample>,
    pub timeline: Timeline,
    inspections: Vec<Inspection>,
    /// The lowest offset that any group needed timed since the last sample.
    pub needed_from: Option<i64>,
}

impl PartitionLog {
    pub fn record(&mut self, sample: Sample, refresh: Millis) {
        match self.sample {
            // The log was truncated, so its offsets may now hold other records.
            Some(previous) if sample.end < previous.end => *self = Self::default(),
            Some(previous) => {
                self.timeline
                    .forget_below(self.needed_from.take().unwrap_or(previous.end));
                self.timeline.observe(&previous, &sample, refresh);
            }
            None => {}
        }
        self.sample = Some(sample);
    }

    pub fn inspected(&mut self, inspection: Inspection) {
        const KEPT: usize = 8;
        if self.inspections.len() == KEPT {
            self.inspections.remove(0);
        }
        self.inspections.push(inspection);
    }

    pub fn inspection(&self, offset: i64) -> Option<Inspection> {
        let covers = |it: &&Inspection| {
            (it.from..it.until).contains(&offset)
                || (offset == it.until && it.record_timestamp.is_some())
        };
        self.inspections.iter().find(covers).copied()
    }
}

#[derive(Default)]
pub struct TopicLog {
    pub id: Option<TopicId>,
    pub partitions: Vec<PartitionLog>,
}

#[derive(Default)]
pub struct Logs {
    pub topics: HashMap<Name, TopicLog>,
}

impl Logs {
    /// Drops topics that are gone or were recreated, and makes room for new partitions.
    pub fn follow(&mut self, cluster: &Cluster) {
        self.topics.retain(|name, log| {
            cluster
                .topics
                .get(name)
                .is_some_and(|topic| log.id.is_none() || topic.id.is_none() || log.id == topic.id)
        });
        for (name, topic) in &cluster.topics {
            let log = self.topics.entry(name.clone()).or_default();
            log.id = topic.id.or(log.id);
            log.partitions
                .resize_with(topic.partitions.len(), PartitionLog::default);
        }
    }

    pub fn sample(&self, topic: &str, partition: i32) -> Option<Sample> {
        self.topics
            .get(topic)?
            .partitions
            .get(partition as usize)?
            .sample
    }

    pub fn partition_mut(&mut self, topic: &str, partition: i32) -> Option<&mut PartitionLog> {
        self.topics
            .get_mut(topic)?
            .partitions
            .get_mut(partition as usize)
    }
}
