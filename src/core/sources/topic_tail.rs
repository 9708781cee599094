//! How far a compacted topic has been read that counts only as a whole, and what to read next.

use std::collections::{BTreeMap, BTreeSet};

use super::cursor::{FetchFrom, PartitionRead, TailFailure};
use crate::core::base::time::{Instant, Now, Span};
use crate::core::base::{Name, TopicId};
use crate::core::cluster::samples::Samples;
use crate::core::cluster::{Cluster, known_to_differ};
use crate::core::record::{Batch, Fetched};

/// A fetch that brings nothing for this long, while records wait, is begun again.
const STUCK: Span = Span::from_secs(30);

#[derive(Clone)]
pub struct TopicTail {
    topic: Name,
    topic_id: Option<TopicId>,
    partitions: i32,
    /// Differs each time that reading starts from nothing.
    incarnation: u64,
    /// The next offset to read, where anything has been fetched.
    positions: BTreeMap<i32, i64>,
    replayed: BTreeSet<i32>,
    /// When something was last fetched, or nothing was waiting.
    active_at: Option<Instant>,
    /// When to try again, after Read was refused.
    denied_until: Option<Instant>,
}

impl TopicTail {
    pub fn new(topic: &str) -> Self {
        Self {
            topic: topic.into(),
            topic_id: None,
            partitions: 0,
            incarnation: 0,
            positions: BTreeMap::new(),
            replayed: BTreeSet::new(),
            active_at: None,
            denied_until: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.partitions > 0
    }

    pub fn is_denied(&self) -> bool {
        self.denied_until.is_some()
    }

    pub fn forget_denial(&mut self) {
        self.denied_until = None;
    }

    /// Returns whether its reader must start over.
    pub fn fail(&mut self, failure: TailFailure, retry_denied: Span, now: Now) -> bool {
        match failure {
            TailFailure::Denied => {
                self.denied_until = Some(now.instant + retry_denied);
                false
            }
            // The broker has pruned what was not yet read, and a deletion may have been among it.
            TailFailure::OutOfRange | TailFailure::Truncated => true,
        }
    }

    /// Until then, any key may be yet to come.
    pub fn has_replayed(&self) -> bool {
        self.exists() && self.replayed.len() >= self.partitions as usize
    }

    /// Whether all has been read that the latest sample of this partition shows.
    pub fn has_reached_the_sample(&self, partition: i32, samples: &Samples) -> Option<bool> {
        let end = samples.watermarks(&self.topic, partition)?.bounds.end;
        Some(self.positions.get(&partition) >= Some(&end))
    }

    pub fn is_behind(&self, samples: &Samples) -> bool {
        (0..self.partitions).any(|it| self.has_reached_the_sample(it, samples) == Some(false))
    }

    /// Returns whether the topic was recreated, so that its reader must start over.
    pub fn follow(&mut self, cluster: &Cluster) -> bool {
        let topic_id = cluster.topic_id(&self.topic);
        let was_recreated = known_to_differ(self.topic_id, topic_id);
        self.topic_id = topic_id.or(self.topic_id);
        self.partitions = cluster.partitions(&self.topic).unwrap_or_default().len() as i32;
        was_recreated
    }

    /// The fetches that should be running.
    pub fn plan(&mut self, samples: &Samples, now: Now) -> BTreeMap<i32, PartitionRead> {
        let active_at = *self.active_at.get_or_insert(now.instant);
        let is_stuck = now.since(active_at) > STUCK;
        if is_stuck || !self.is_behind(samples) {
            self.active_at = Some(now.instant);
        }
        if is_stuck || self.denied_until > Some(now.instant) {
            return BTreeMap::new();
        }
        let read = |number| PartitionRead {
            incarnation: self.incarnation,
            from: match self.positions.get(&number) {
                Some(&position) => FetchFrom::Offset(position),
                None => FetchFrom::Beginning,
            },
        };
        (0..self.partitions)
            .map(|number| (number, read(number)))
            .collect()
    }

    pub fn start_over(&mut self) {
        self.incarnation += 1;
        self.positions.clear();
        self.replayed.clear();
    }

    /// Moves past a batch. Returns false for one that was fetched before it last started over.
    pub fn pass(&mut self, batch: &Batch, incarnation: u64, now: Now) -> bool {
        if incarnation != self.incarnation {
            return false;
        }
        self.denied_until = None;
        self.active_at = Some(now.instant);
        for fetched in batch.iter() {
            let next = match fetched {
                Fetched::Record(raw) => raw.offset + 1,
                Fetched::Marker { next } | Fetched::End { stable: next } => next,
            };
            self.positions.insert(batch.partition(), next);
            let is_at_the_end = batch.high_watermark().is_some_and(|end| next >= end);
            if is_at_the_end || matches!(fetched, Fetched::End { .. }) {
                self.replayed.insert(batch.partition());
            }
        }
        true
    }
}
