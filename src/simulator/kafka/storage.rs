//! The simulated brokers' disks: every topic's records, and every group's commits.

use std::collections::BTreeMap;
use std::ops::Range;

use super::encode::{self, KeyValue};
use super::offsets_log::OffsetsLog;
use crate::core::base::TopicPartition;
use crate::core::base::time::BrokerTime;
use crate::core::cluster::answers::Bounds;
use crate::core::cluster::placement::partition_for;
use crate::simulator::truth::{Commit, Content, Entry, PartitionLog, Truth};

pub const OFFSETS_PARTITIONS: usize = 3;

pub struct Storage {
    pub now: BrokerTime,
    pub clock_error_millis: i64,
    pub truth: Truth,
    pub offsets_logs: Vec<OffsetsLog>,
    pub broker_log: String,
    /// Where each open transaction on a topic begins.
    open_transactions: BTreeMap<TopicPartition, i64>,
}

impl Storage {
    pub fn new(now: BrokerTime) -> Self {
        Self {
            now,
            clock_error_millis: 0,
            truth: Truth::default(),
            offsets_logs: Vec::from([(); OFFSETS_PARTITIONS].map(|()| OffsetsLog::default())),
            broker_log: String::new(),
            open_transactions: BTreeMap::new(),
        }
    }

    /// What the coordinator's clock says.
    pub fn clock(&self) -> BrokerTime {
        BrokerTime::from_unix_millis(self.now.unix_millis() + self.clock_error_millis)
    }

    pub fn partitions(&self, topic: &str) -> Vec<TopicPartition> {
        let Some((name, logs)) = self.truth.topics.get_key_value(topic) else {
            return Vec::new();
        };
        (0..logs.len() as i32)
            .map(|number| TopicPartition::new(name, number))
            .collect()
    }

    pub fn log(&self, target: &TopicPartition) -> &PartitionLog {
        &self.truth.topics[&target.topic][target.partition as usize]
    }

    fn log_mut(&mut self, target: &TopicPartition) -> &mut PartitionLog {
        &mut self.truth.topics.get_mut(&target.topic).unwrap()[target.partition as usize]
    }

    pub fn bounds(&self, target: &TopicPartition) -> Bounds {
        let log = self.log(target);
        let stable = self.open_transactions.get(target).copied();
        Bounds {
            start: log.start_at(self.now),
            stable: stable.unwrap_or(log.end()),
            end: log.end(),
        }
    }

    pub fn append(&mut self, target: &TopicPartition, content: Content, timestamp: BrokerTime) {
        if content == Content::InOpenTransaction {
            let end = self.log(target).end();
            self.open_transactions.entry(target.clone()).or_insert(end);
        }
        let appended_at = self.now;
        self.log_mut(target).entries.push(Entry {
            appended_at,
            timestamp,
            content,
        });
    }

    /// `outcome` is what the transaction's records become.
    pub fn end_transaction(&mut self, target: &TopicPartition, outcome: Content) {
        let Some(first) = self.open_transactions.remove(target) else {
            return;
        };
        for entry in &mut self.log_mut(target).entries[first as usize..] {
            if entry.content == Content::InOpenTransaction {
                entry.content = outcome;
            }
        }
        self.append(target, Content::Marker, self.now);
    }

    pub fn delete_records(&mut self, target: &TopicPartition, before: i64) {
        let bounds = self.bounds(target);
        let start = before.min(bounds.stable);
        if start > bounds.start {
            let now = self.now;
            self.log_mut(target).deletions.push((now, start));
        }
    }

    pub fn compact(&mut self, target: &TopicPartition, offsets: Range<usize>) {
        for entry in &mut self.log_mut(target).entries[offsets] {
            entry.content = Content::Compacted;
        }
    }

    pub fn offsets_log(&mut self, group: &str) -> &mut OffsetsLog {
        let number = partition_for(group, self.offsets_logs.len());
        &mut self.offsets_logs[number as usize]
    }

    /// Writes one of the coordinator's operations.
    pub fn write(&mut self, group: &str, records: Vec<KeyValue>) {
        let now = self.clock();
        self.offsets_log(group)
            .append(records, Content::Record, now);
    }

    pub fn committed(&self, group: &str, target: &TopicPartition) -> Option<i64> {
        self.truth
            .latest_commit(group, &target.topic, target.partition)
    }

    pub fn all_committed(&self, group: &str) -> Vec<(TopicPartition, i64)> {
        let mut offsets = Vec::new();
        for topic in self
            .truth
            .commits
            .get(group)
            .into_iter()
            .flat_map(BTreeMap::keys)
        {
            for target in self.partitions(topic) {
                if let Some(offset) = self.committed(group, &target) {
                    offsets.push((target, offset));
                }
            }
        }
        offsets
    }

    /// `None` deletes the offset.
    pub fn commit(&mut self, group: &str, target: &TopicPartition, offset: Option<i64>) {
        self.write(group, vec![encode::commit(group, target, offset)]);
        self.note_commit(group, target, offset, self.now);
    }

    pub fn commit_as_consumer(&mut self, group: &str, target: &TopicPartition, offset: i64) {
        self.write(
            group,
            vec![encode::commit_with_epoch(group, target, Some(offset), 0)],
        );
        self.note_commit(group, target, Some(offset), self.now);
    }

    /// Adds to the truth a commit that takes effect now.
    pub fn note_commit(
        &mut self,
        group: &str,
        target: &TopicPartition,
        offset: Option<i64>,
        written_at: BrokerTime,
    ) {
        let topics = self.truth.commits.entry(group.into()).or_default();
        let partitions = topics.entry(target.topic.clone()).or_default();
        let commits = partitions.entry(target.partition).or_default();
        if commits.last().is_none_or(|last| last.offset != offset) {
            commits.push(Commit {
                offset,
                written_at,
                effective_at: self.now,
            });
        }
    }
}
