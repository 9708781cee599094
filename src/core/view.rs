//! A snapshot of the groups, which the metrics, the API, the page and the commands all read.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::findings::Finding;
use super::membership::{Membership, State};
use super::progress::Source;
use super::rebalance::{Counters, Rebalance};
use super::status::Status;
use super::{Millis, Name};

/// `None` always means unknown.
pub struct GroupView {
    pub name: Name,
    pub offsets_partition: Option<i32>,
    pub coordinator: Option<i32>,
    pub source: Source,
    pub membership: Option<Arc<Membership>>,
    pub state: Option<State>,
    pub rebalancing_for: Option<Millis>,
    pub idle_members: Option<usize>,
    /// What only the log can tell.
    pub logged: Option<Logged>,
    pub status: Option<Status>,
    pub findings: Vec<Arc<Finding>>,
    pub topics: Vec<TopicView>,
    pub(super) last_write: Millis,
}

pub struct Logged {
    pub commits: u64,
    pub rewinds: u64,
    pub commit_rate: f64,
    pub generation: Option<i32>,
    /// `None` for a group without membership.
    pub rebalances: Option<Counters>,
    pub last_rebalance: Option<Arc<Rebalance>>,
}

#[derive(Default)]
pub struct TopicView {
    pub name: Name,
    pub partitions: Vec<PartitionView>,
    pub offset_sum: Option<i64>,
    pub lag_sum: Option<i64>,
    pub unknown_lag: usize,
    pub max_age: Option<Millis>,
    /// Whether a partition lacks an age for another reason than that its lag may be a marker.
    pub age_unknown: bool,
    pub catch_up: Option<Millis>,
    pub lost: Option<i64>,
    pub last_commit: Option<Millis>,
    pub uncommitted: Option<usize>,
    pub subscribed: Option<bool>,
    pub unassigned: Option<usize>,
}

/// Negative means unknown. A scrape copies one of these for every offset, so they are kept small.
#[derive(Clone, Copy)]
pub struct PartitionView {
    pub number: i32,
    pub(super) commit: i64,
    pub(super) lag: i64,
    pub(super) age: Millis,
}

impl PartitionView {
    pub fn commit(&self) -> Option<i64> {
        (self.commit >= 0).then_some(self.commit)
    }

    pub fn lag(&self) -> Option<i64> {
        (self.lag >= 0).then_some(self.lag)
    }

    pub fn age(&self) -> Option<Millis> {
        (self.age >= 0).then_some(self.age)
    }
}

impl GroupView {
    /// The topics that count against the group: all but those which its live members no longer subscribe to.
    fn counted_topics(&self) -> impl Iterator<Item = &TopicView> + Clone {
        self.topics
            .iter()
            .filter(|topic| topic.subscribed != Some(false) && !topic.partitions.is_empty())
    }

    pub fn lag(&self) -> Option<i64> {
        self.counted_topics().next()?;
        self.counted_topics()
            .try_fold(0i64, |sum, topic| sum.checked_add(topic.lag_sum?))
    }

    pub fn unknown_lag(&self) -> Option<usize> {
        self.counted_topics()
            .map(|topic| topic.unknown_lag)
            .reduce(|sum, more| sum + more)
    }

    pub fn max_age(&self) -> Option<Millis> {
        let known = !self.counted_topics().any(|topic| topic.age_unknown);
        self.counted_topics()
            .filter_map(|topic| topic.max_age)
            .max()
            .filter(|_| known)
    }
}

/// What one group's page shows beyond its view.
pub struct GroupDetail {
    pub view: GroupView,
    pub history: Vec<Arc<Rebalance>>,
    pub trends: BTreeMap<Name, Vec<(Millis, i64)>>,
    /// The commit and the end offset that each partition's lag was computed from.
    pub pairs: BTreeMap<(Name, i32), (i64, i64)>,
}

impl GroupDetail {
    pub fn named_history(&self) -> impl Iterator<Item = (Name, Arc<Rebalance>)> {
        self.history
            .iter()
            .map(|rebalance| (self.view.name.clone(), rebalance.clone()))
    }
}
