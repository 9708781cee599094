//! A snapshot of the groups, which the metrics, the API, the page and the commands all read.
//!
//! `None` always means unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::core::base::time::{BrokerTime, Instant, Span, WallTime};
use crate::core::base::{Name, PartitionId, TopicPartition};
use crate::core::cluster::policy::GroupPolicy;
use crate::core::frameworks::Framework;
use crate::core::judge::alerts::{Alert, AlertState};
use crate::core::judge::findings::FindingKind;
use crate::core::judge::measures::rates::Rates;
use crate::core::judge::status::Status;
use crate::core::judge::{Finding, Rule};
use crate::core::members::membership::Membership;
use crate::core::members::rebalance::{Counters, Rebalance};
use crate::core::progress::skips::Skip;
use crate::core::record::member::State;
use crate::core::sources::Source;

/// One group, as it may be served.
#[derive(Debug)]
pub struct GroupView {
    pub name: Name,
    pub offsets_partition: PartitionId,
    pub coordinator: Option<i32>,
    pub source: Source,
    pub membership: Option<Arc<Membership>>,
    pub state: Option<State>,
    /// Zero if no rebalance is open.
    pub rebalancing_for: Option<Span>,
    pub idle_members: Option<usize>,
    pub logged: Option<LoggedView>,
    /// `None` for a group that only commits, or whose members are not being followed.
    pub rebalances: Option<Counters>,
    pub last_rebalance: Option<Arc<Rebalance>>,
    pub framework: Option<Framework>,
    pub status: Option<Status>,
    pub findings: Vec<Finding>,
    /// Those that are pending or firing, gravest first.
    pub alerts: Vec<Alert>,
    /// `None` if no policy says anything of it.
    pub policy: Option<Arc<GroupPolicy>>,
    /// How long it may stand still by its policy or its rhythm, if that is longer than a window.
    pub quiet_for: Option<Span>,
    pub members_needed: Option<usize>,
    /// When the broker may first delete one of its offsets.
    pub offsets_expire_at: Option<BrokerTime>,
    /// Sorted by name.
    pub topics: Vec<TopicView>,
    /// By the offsets that it has there, even if newer ones in Kafka are served.
    pub lag_in_zookeeper: Vec<(TopicPartition, i64)>,
    /// Tells a group from the stale copy that it leaves when it moves to another offsets partition.
    pub last_write: BrokerTime,
}

/// What only the log can tell.
#[derive(Debug)]
pub struct LoggedView {
    pub commits: u64,
    pub rewinds: u64,
    pub skipped: [u64; Skip::ALL.len()],
    pub commit_rate: f64,
    pub generation: Option<i32>,
}

/// A group's figures for one topic. A sum with an unknown part is unknown.
#[derive(Debug, Default)]
pub struct TopicView {
    pub name: Name,
    /// Those with a commit, unless the view was taken for its totals.
    pub partitions: Vec<PartitionView>,
    /// How many partitions have a commit.
    pub committed: usize,
    pub offset_sum: Option<i64>,
    pub lag_sum: Option<i64>,
    /// How many partitions have a commit and no lag.
    pub unknown_lag: usize,
    pub max_age: Option<Span>,
    /// Whether a partition lacks an age for another reason than that its lag may be a marker.
    pub age_unknown: bool,
    pub catch_up: Option<Span>,
    /// The time until retention may delete the oldest unread record.
    pub headroom: Option<Span>,
    pub lost: Option<i64>,
    /// Only for a share group.
    pub redelivered: Option<i64>,
    pub last_commit: Option<BrokerTime>,
    pub uncommitted: Option<usize>,
    /// `None` unless a member has owned one of those.
    pub uncommitted_lag: Option<UncommittedView>,
    pub subscribed: Option<bool>,
    pub unassigned: Option<usize>,
}

/// What has arrived on a topic's partitions without a commit, since a member first owned them.
#[derive(Clone, Copy, Debug)]
pub struct UncommittedView {
    pub lag: Option<i64>,
    pub max_age: Option<Span>,
    pub age_unknown: bool,
}

/// A group's figures for one partition. A scrape holds one for every offset, so they are packed.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct PartitionView {
    number: i32,
    commit: Packed,
    lag: Packed,
    age_millis: Packed,
}

/// An optional number that is not negative, in half the room of an `Option`.
#[derive(Clone, Copy, Debug)]
struct Packed(i64);

impl Packed {
    fn new(number: Option<i64>) -> Self {
        Self(number.unwrap_or(-1))
    }

    fn get(self) -> Option<i64> {
        (self.0 >= 0).then_some(self.0)
    }
}

impl PartitionView {
    pub fn new(number: i32, commit: Option<i64>, lag: Option<i64>, age: Option<Span>) -> Self {
        Self {
            number,
            commit: Packed::new(commit),
            lag: Packed::new(lag),
            age_millis: Packed::new(age.map(Span::as_millis)),
        }
    }

    pub fn number(&self) -> i32 {
        self.number
    }

    /// The latest, which may be newer than the one that the lag is from.
    pub fn commit(&self) -> Option<i64> {
        self.commit.get()
    }

    pub fn lag(&self) -> Option<i64> {
        self.lag.get()
    }

    pub fn age(&self) -> Option<Span> {
        self.age_millis.get().map(Span::from_millis)
    }
}

impl GroupView {
    /// Frees most of the view's memory. Of its totals, only `max_lag` is then unknown.
    pub fn drop_partitions(&mut self) {
        for topic in &mut self.topics {
            topic.partitions = Vec::new();
        }
    }

    /// The topics that count against the group: all but those that its members no longer read.
    pub fn counted_topics(&self) -> impl Iterator<Item = &TopicView> {
        self.topics
            .iter()
            .filter(|topic| topic.subscribed != Some(false) && topic.committed > 0)
    }

    /// These count too, in a group that commits at all.
    fn counted_uncommitted(&self) -> impl Iterator<Item = UncommittedView> {
        self.topics.iter().filter_map(|topic| topic.uncommitted_lag)
    }

    pub fn lag(&self) -> Option<i64> {
        self.counted_topics().next()?;
        let committed = self.counted_topics().map(|topic| topic.lag_sum);
        let uncommitted = self.counted_uncommitted().map(|unread| unread.lag);
        committed
            .chain(uncommitted)
            .try_fold(0i64, |sum, lag| sum.checked_add(lag?))
    }

    /// The largest on any one partition with a commit.
    pub fn max_lag(&self) -> Option<i64> {
        self.lag()?;
        let partitions = self.counted_topics().flat_map(|topic| &topic.partitions);
        partitions.filter_map(PartitionView::lag).max()
    }

    pub fn unknown_lag(&self) -> Option<usize> {
        self.counted_topics()
            .map(|topic| topic.unknown_lag)
            .reduce(|sum, more| sum + more)
    }

    pub fn max_age(&self) -> Option<Span> {
        self.counted_topics().next()?;
        if self.counted_topics().any(|topic| topic.age_unknown)
            || self.counted_uncommitted().any(|unread| unread.age_unknown)
        {
            return None;
        }
        let committed = self.counted_topics().filter_map(|topic| topic.max_age);
        let uncommitted = self
            .counted_uncommitted()
            .filter_map(|unread| unread.max_age);
        committed.chain(uncommitted).max()
    }

    /// Whether it has a bad status, a finding or a firing alert, and is not muted.
    pub fn is_in_trouble(&self) -> bool {
        let has_a_bad_status = self.status.is_some_and(|status| status != Status::Ok);
        !self.is_muted() && (has_a_bad_status || !self.findings.is_empty() || self.is_firing())
    }

    pub fn is_firing(&self) -> bool {
        self.alerts.iter().any(|it| it.state == AlertState::Firing)
    }

    pub fn is_muted(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.muted)
    }

    pub fn lag_objective(&self) -> Option<Span> {
        self.policy.as_ref()?.max_lag
    }

    /// `None` if it has none.
    pub fn labels(&self) -> Option<&BTreeMap<String, String>> {
        let labels = &self.policy.as_ref()?.labels;
        (!labels.is_empty()).then_some(labels)
    }
}

/// The two offsets that a partition's lag was computed from, and what came with them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub commit: i64,
    pub end: i64,
    pub lost: Option<i64>,
    /// When the end was received.
    pub sampled_at: Instant,
}

/// What one group's page shows beyond its view.
#[derive(Debug)]
pub struct GroupDetail {
    pub view: GroupView,
    /// Oldest first.
    pub history: Vec<Arc<Rebalance>>,
    /// Each topic's recent lag.
    pub trends: BTreeMap<Name, Vec<(WallTime, i64)>>,
    /// By topic and partition.
    pub pairs: BTreeMap<(Name, i32), Pair>,
    /// The same. Empty until they have been measured.
    pub rates: BTreeMap<(Name, i32), Rates>,
    /// `None` unless the status is bad.
    pub explanation: Option<Arc<dyn Rule>>,
    /// Those that are not raised, and that lagtail cannot rule out either.
    pub unknown_findings: Vec<FindingKind>,
}

impl GroupDetail {
    pub fn named_history(&self) -> impl Iterator<Item = (Name, Arc<Rebalance>)> {
        self.history
            .iter()
            .map(|rebalance| (self.view.name.clone(), rebalance.clone()))
    }
}
