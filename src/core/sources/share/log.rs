//! What has been read of `__share_group_state`, and what to read next.
//!
//! One group's keys are spread over all its partitions, so it is read whole or not at all.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::state::ShareState;
use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::base::{Name, SHARE_TOPIC, TopicId};
use crate::core::cluster::Cluster;
use crate::core::cluster::samples::Samples;
use crate::core::cluster::scope::Scope;
use crate::core::record::share::ShareRecord;
use crate::core::record::{Batch, Error, RawRecord, Value};
use crate::core::sources::cursor::{PartitionRead, TailFailure};
use crate::core::sources::topic_tail::TopicTail;

const RETRY_DENIED: Span = Span::from_secs(15);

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
#[derive(Clone)]
pub struct ShareLog {
    /// Whether this instance has a share group.
    is_wanted: bool,
    pub tail: TopicTail,
    groups: BTreeMap<Name, Arc<GroupStates>>,
}

impl Default for ShareLog {
    fn default() -> Self {
        Self {
            is_wanted: false,
            tail: TopicTail::new(SHARE_TOPIC),
            groups: BTreeMap::new(),
        }
    }
}

impl ShareLog {
    pub fn set_wanted(&mut self, is_wanted: bool) {
        if self.is_wanted && !is_wanted {
            self.start_over();
            self.tail.forget_denial();
        }
        self.is_wanted = is_wanted;
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted
    }

    pub fn group(&self, name: &str) -> Option<&GroupStates> {
        self.groups.get(name).map(Arc::as_ref)
    }

    pub fn states(&self) -> impl Iterator<Item = &ShareState> {
        let stored = self.groups.values().flat_map(|states| states.values());
        stored.filter_map(|stored| stored.state.as_ref())
    }

    /// The fetches that should be running. When there are none, their client is closed.
    pub fn plan(
        &mut self,
        cluster: &Cluster,
        samples: &Samples,
        now: Now,
    ) -> BTreeMap<i32, PartitionRead> {
        if self.tail.follow(cluster) {
            self.start_over();
        }
        let reads = self.tail.plan(samples, now);
        if self.is_wanted {
            reads
        } else {
            BTreeMap::new()
        }
    }

    pub fn fail(&mut self, failure: TailFailure, now: Now) {
        if self.tail.fail(failure, RETRY_DENIED, now) {
            self.start_over();
        }
    }

    pub fn start_over(&mut self) {
        self.tail.start_over();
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
        if !self.tail.pass(batch, incarnation, now) {
            return Vec::new();
        }
        let apply = |raw: RawRecord| {
            (
                raw.offset,
                self.apply_record(&raw, batch.partition(), scope),
            )
        };
        batch.records().map(apply).collect()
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
