//! The states of Kafka Connect's connectors and tasks, from its status topics.

use std::collections::BTreeMap;

use super::cursor::TailFailure;
use super::topic_tail::TopicTail;
use crate::core::base::Name;
use crate::core::base::time::{Now, Span};
use crate::core::cluster::Cluster;
use crate::core::record::connect::{ConnectState, ConnectStatus, StatusKey};
use crate::core::record::{Batch, Error, RawRecord};

/// Most of those who lack the right never meant to grant it, and each try is in the broker's log.
const RETRY_DENIED: Span = Span::from_mins(5);
/// For each topic. No Connect cluster comes near either.
const MOST_CONNECTORS: usize = 20_000;
const MOST_TASKS: usize = 100_000;

#[derive(Clone, Default)]
pub struct Connector {
    /// `None` once it is deleted, and while its record is unreadable.
    pub status: Option<ConnectStatus>,
    /// Kept, since the group of a deleted sink stays for days.
    pub is_deleted: bool,
    tasks: BTreeMap<u32, ConnectStatus>,
}

impl Connector {
    /// A task whose worker was down at the deletion leaves its last status behind.
    pub fn tasks(&self) -> impl Iterator<Item = (u32, &ConnectStatus)> {
        let tasks = self.tasks.iter().filter(|_| self.status.is_some());
        tasks.map(|(&number, status)| (number, status))
    }

    pub fn state(&self) -> Option<ConnectState> {
        Some(self.status.as_ref()?.state)
    }
}

/// What has been read of one status topic.
#[derive(Clone)]
pub struct StatusTopic {
    pub tail: TopicTail,
    connectors: BTreeMap<Name, Connector>,
    task_count: usize,
}

impl StatusTopic {
    pub fn new(topic: &str) -> Self {
        Self {
            tail: TopicTail::new(topic),
            connectors: BTreeMap::new(),
            task_count: 0,
        }
    }

    pub fn is_being_replayed(&self) -> bool {
        self.tail.exists() && !self.tail.is_denied() && !self.tail.has_replayed()
    }

    /// `None` unless it is whole and current.
    pub fn connectors(&self) -> Option<&BTreeMap<Name, Connector>> {
        (self.tail.has_replayed() && !self.tail.is_denied()).then_some(&self.connectors)
    }

    pub fn follow(&mut self, cluster: &Cluster) {
        if self.tail.follow(cluster) {
            self.start_over();
        }
    }

    pub fn fail(&mut self, failure: TailFailure, now: Now) {
        if self.tail.fail(failure, RETRY_DENIED, now) {
            self.start_over();
        }
    }

    pub fn start_over(&mut self) {
        self.tail.start_over();
        self.connectors.clear();
        self.task_count = 0;
    }

    /// Returns the offset of each record that was skipped, and why.
    pub fn apply(&mut self, batch: &Batch, incarnation: u64, now: Now) -> Vec<(i64, Error)> {
        if !self.tail.pass(batch, incarnation, now) {
            return Vec::new();
        }
        let skipped = |raw: RawRecord| Some((raw.offset, self.apply_record(&raw).err()?));
        batch.records().filter_map(skipped).collect()
    }

    /// What an unreadable record would have set becomes unknown.
    fn apply_record(&mut self, raw: &RawRecord) -> Result<(), Error> {
        let Some(key) = StatusKey::parse(raw.key)? else {
            return Ok(());
        };
        if !self.connectors.contains_key(key.connector) && !self.make_room() {
            return Err(Error::OverTheLimit);
        }
        let connector = self.connectors.entry(key.connector.into()).or_default();
        let decoded = raw
            .value
            .map(|value| ConnectStatus::decode(value, raw.timestamp))
            .transpose();
        let status = decoded.clone().unwrap_or_default();
        let Some(task) = key.task else {
            connector.is_deleted = raw.value.is_none();
            connector.status = status;
            return decoded.map(drop);
        };

        self.task_count -= usize::from(connector.tasks.remove(&task).is_some());
        if let Some(status) = status {
            if self.task_count == MOST_TASKS {
                return Err(Error::OverTheLimit);
            }
            connector.tasks.insert(task, status);
            self.task_count += 1;
        }
        decoded.map(drop)
    }

    /// Returns whether another connector fits. The deleted ones make way.
    fn make_room(&mut self) -> bool {
        if self.connectors.len() == MOST_CONNECTORS {
            self.connectors
                .retain(|_, it| it.status.is_some() || !it.tasks.is_empty());
        }
        self.connectors.len() < MOST_CONNECTORS
    }
}

/// By the topic's name.
#[derive(Clone, Default)]
pub struct StatusTopics(pub BTreeMap<Name, StatusTopic>);

impl StatusTopics {
    pub fn named(topics: &[String]) -> Self {
        let named = |topic: &String| (topic.as_str().into(), StatusTopic::new(topic));
        Self(topics.iter().map(named).collect())
    }

    pub fn are_being_replayed(&self) -> bool {
        self.0.values().any(StatusTopic::is_being_replayed)
    }

    /// Where two Connect clusters have one of this name, one that is not deleted wins.
    pub fn connector(&self, name: &str) -> Option<&Connector> {
        let each = self.0.values().filter_map(|it| it.connectors()?.get(name));
        each.min_by_key(|connector| connector.status.is_none())
    }

    /// Those that exist, by their names.
    pub fn connectors(&self) -> BTreeMap<&Name, &Connector> {
        let all = self
            .0
            .values()
            .rev()
            .filter_map(StatusTopic::connectors)
            .flatten();
        all.filter(|(_, connector)| connector.status.is_some())
            .collect()
    }
}
