//! What has been read of `__share_group_state`, and what to read next.
//!
//! One group's keys are spread over all its partitions, so it is read whole or not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::state::ShareState;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{Name, SHARE_TOPIC, TopicId};
use crate::core::cluster::samples::Samples;
use crate::core::cluster::scope::Scope;
use crate::core::cluster::{Cluster, known_to_differ};
use crate::core::record::share::ShareRecord;
use crate::core::record::{Batch, Error, Fetched, RawRecord, Value};
use crate::core::sources::cursor::{FetchFrom, PartitionRead, TailFailure};

const RETRY_DENIED: Span = Span::from_secs(15);
/// A fetch that brings nothing for this long, while records wait, is begun again.
const STUCK: Span = Span::from_secs(30);

/// By the topic and the partition that the group reads.
pub type GroupStates = BTreeMap<(TopicId, i32), Stored>;

#[derive(Clone)]
pub struct Stored {
    /// `None` while there is no readable snapshot that the updates could be laid over.
    pub state: Option<ShareState>,
    /// The partition of `__share_group_state` that holds it.
    pub home: i32,
    written_at: BrokerTime,
}

/// Cheap to copy: a copy shares each group's states until they change.
#[derive(Clone, Default)]
pub struct ShareLog {
    /// Whether this instance has a share group.
    is_wanted: bool,
    topic_id: Option<TopicId>,
    partitions: i32,
    /// Differs each time that reading starts from nothing.
    incarnation: u64,
    /// The next offset to read, where anything has been fetched.
    positions: BTreeMap<i32, i64>,
    replayed: BTreeSet<i32>,
    /// When something was last fetched, or nothing was waiting.
    active_at: Option<Instant>,
    denied_at: Option<Instant>,
    groups: BTreeMap<Name, Arc<GroupStates>>,
}

impl ShareLog {
    pub fn set_wanted(&mut self, is_wanted: bool) {
        if self.is_wanted && !is_wanted {
            self.start_over();
            self.denied_at = None;
        }
        self.is_wanted = is_wanted;
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    pub fn is_denied(&self) -> bool {
        self.denied_at.is_some()
    }

    /// Until then, any group may have keys that are yet to come.
    pub fn has_replayed(&self) -> bool {
        self.partitions > 0 && self.replayed.len() >= self.partitions as usize
    }

    pub fn group(&self, name: &str) -> Option<&GroupStates> {
        self.groups.get(name).map(Arc::as_ref)
    }

    pub fn states(&self) -> impl Iterator<Item = &ShareState> {
        let stored = self.groups.values().flat_map(|states| states.values());
        stored.filter_map(|stored| stored.state.as_ref())
    }

    /// Whether all has been read that the latest sample of this partition shows.
    pub fn has_reached_the_sample(&self, partition: i32, samples: &Samples) -> Option<bool> {
        let end = samples.watermarks(SHARE_TOPIC, partition)?.bounds.end;
        Some(self.positions.get(&partition) >= Some(&end))
    }

    pub fn is_behind(&self, samples: &Samples) -> bool {
        (0..self.partitions)
            .any(|number| self.has_reached_the_sample(number, samples) == Some(false))
    }

    /// The fetches that should be running. When there are none, their client is closed.
    pub fn plan(
        &mut self,
        cluster: &Cluster,
        samples: &Samples,
        now: Now,
    ) -> BTreeMap<i32, PartitionRead> {
        let topic_id = cluster.topic_id(SHARE_TOPIC);
        if known_to_differ(self.topic_id, topic_id) {
            self.start_over();
        }
        self.topic_id = topic_id.or(self.topic_id);
        self.partitions = cluster.partitions(SHARE_TOPIC).unwrap_or_default().len() as i32;

        let active_at = *self.active_at.get_or_insert(now.instant);
        let is_stuck = now.since(active_at) > STUCK;
        if is_stuck || !self.is_behind(samples) {
            self.active_at = Some(now.instant);
        }
        let is_resting = self
            .denied_at
            .is_some_and(|at| now.since(at) < RETRY_DENIED);
        if !self.is_wanted || is_resting || is_stuck {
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

    pub fn fail(&mut self, failure: TailFailure, now: Now) {
        match failure {
            TailFailure::Denied => self.denied_at = Some(now.instant),
            // The broker has pruned what was not yet read, and a deletion may have been among it.
            TailFailure::OutOfRange | TailFailure::Truncated => self.start_over(),
        }
    }

    pub fn start_over(&mut self) {
        self.incarnation += 1;
        self.positions.clear();
        self.replayed.clear();
        self.groups.clear();
    }

    /// Returns each record's offset, and whether it was understood.
    pub fn apply(
        &mut self,
        batch: &Batch,
        incarnation: u64,
        scope: &Scope,
        now: Now,
    ) -> Vec<(i64, Result<(), Error>)> {
        let mut outcomes = Vec::new();
        if incarnation != self.incarnation {
            return outcomes;
        }
        self.denied_at = None;
        self.active_at = Some(now.instant);

        let home = batch.partition();
        for fetched in batch.iter() {
            let next = match fetched {
                Fetched::Record(raw) => {
                    outcomes.push((raw.offset, self.apply_record(&raw, home, scope)));
                    raw.offset + 1
                }
                Fetched::Marker { next } | Fetched::End { stable: next } => next,
            };
            self.positions.insert(home, next);
            let is_at_the_end = batch.high_watermark().is_some_and(|end| next >= end);
            if is_at_the_end || matches!(fetched, Fetched::End { .. }) {
                self.replayed.insert(home);
            }
        }
        outcomes
    }

    fn apply_record(&mut self, raw: &RawRecord, home: i32, scope: &Scope) -> Result<(), Error> {
        let record = ShareRecord::decode(raw.key, raw.value)?;
        let outcome = record.error().map_or(Ok(()), Err);
        if scope.admits_group(record.group) {
            let name = record.group;
            let states = Arc::make_mut(self.groups.entry(name.into()).or_default());
            store(states, record, home, raw.timestamp);
            if states.is_empty() {
                self.groups.remove(name);
            }
        }
        outcome
    }
}

fn store(states: &mut GroupStates, record: ShareRecord, home: i32, at: BrokerTime) {
    let key = (record.topic_id, record.partition);
    let stored = states.entry(key).or_insert(Stored {
        state: None,
        home,
        written_at: at,
    });
    // Adding partitions to the topic moves keys, and leaves an old copy of each behind.
    if stored.home != home && at < stored.written_at {
        return;
    }
    stored.home = home;
    stored.written_at = at;

    match (record.value, &mut stored.state) {
        (Value::Tombstone, _) => {
            states.remove(&key);
        }
        (Value::Set(write), Some(state)) => state.apply(write, record.is_snapshot, at),
        (Value::Set(write), None) if record.is_snapshot => {
            stored.state = Some(ShareState::new(write, at))
        }
        (Value::Set(_) | Value::Unreadable(_), state) => *state = None,
    }
}
