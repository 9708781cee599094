//! What lagtail learns from Kafka, as plain data.
//!
//! The threads, the simulator and a recording all hand these to the store, with the time at which
//! each arrived.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Name;
use super::broker_log::Lines;
use super::cluster::Cluster;
use super::cluster::settings::CoordinatorSettings;
use super::membership::{Membership, State};
use super::partition::PartitionId;
use super::record::Batch;
use super::time::{BrokerTime, Instant, Span};
use super::zookeeper::ZooKeeperNews;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Observation {
    Metadata(Cluster),
    /// A request for metadata failed.
    Unreachable {
        /// In words for the operator, if the client library gave any.
        cause: Option<String>,
        servers: String,
    },
    /// Records of the offsets topic.
    Records(Batch),
    TailFailed {
        partition: i32,
        failure: TailFailure,
    },
    /// Records of `__share_group_state`, from the fetch that was planned with this number.
    ShareRecords {
        batch: Batch,
        incarnation: u64,
    },
    ShareTailFailed(TailFailure),
    Throttled(Throttling),
    ZooKeeper(ZooKeeperNews),
    Watermarks(WatermarkAnswer),
    GroupStates {
        asked_at: Instant,
        states: BTreeMap<Name, State>,
    },
    /// Of groups whose members cannot be read from the log.
    Members {
        asked_at: Instant,
        memberships: BTreeMap<Name, Membership>,
    },
    Poll(PollAnswer),
    /// Every partition that needed it has been polled.
    PollEnded,
    /// `None` where a topic's settings may not be read.
    TopicStorage(BTreeMap<Name, Option<TopicSettings>>),
    /// The answer for these brokers and groups. Those that were refused are not in `settings`.
    CoordinatorSettings {
        brokers: Vec<i32>,
        groups: Vec<Name>,
        settings: CoordinatorSettings,
    },
    BrokerLog(Lines),
    Lookups(Vec<(Lookup, LookupOutcome)>),
    Inspections(Vec<(Inspection, InspectionOutcome)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TailFailure {
    Denied,
    /// The offset that was asked for is not in the log.
    OutOfRange,
    /// A new leader's log ends before what was already read.
    Truncated,
}

/// A quota has delayed the tail's fetches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Throttling {
    pub broker: i32,
    pub delay: Span,
    pub client_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TopicPartition {
    pub topic: Name,
    pub partition: i32,
}

impl TopicPartition {
    pub fn new(topic: &Name, partition: i32) -> Self {
        Self {
            topic: topic.clone(),
            partition,
        }
    }
}

/// One broker's part of a round of sampling. Partitions that failed are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatermarkAnswer {
    pub broker: i32,
    pub asked_at: Instant,
    pub partitions: Vec<(TopicPartition, Bounds)>,
}

/// Where a partition's log starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub start: i64,
    /// Where the oldest open transaction begins, or else the end.
    pub stable: i64,
    /// The high watermark.
    pub end: i64,
}

/// What the coordinators said of one offsets partition's groups.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PollAnswer {
    pub partition: PartitionId,
    pub asked_at: Instant,
    /// Groups that gave no answer are left out. `None` if groups could not even be listed, or if
    /// none of them answered.
    pub groups: Option<Vec<(Name, PolledGroup)>>,
}

/// One answer from a group's coordinator. The default says that there is no such group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PolledGroup {
    pub offsets: Vec<(TopicPartition, i64)>,
    pub membership: Option<Membership>,
    pub coordinator: Option<i32>,
}

/// How a topic is stored.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TopicSettings {
    pub is_tiered: bool,
    pub is_compacted: bool,
    /// `None` if no record is deleted for its age.
    pub time_limit: Option<Span>,
    pub size_limit: Option<SizeLimit>,
}

/// How much of each partition is kept, and the size of the pieces in which it is deleted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SizeLimit {
    pub bytes: u64,
    pub segment_bytes: u64,
}

/// The question "which is the first record at or after this time?"
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub target: TopicPartition,
    pub time: BrokerTime,
    /// An end offset that was sampled before asking.
    pub known_end: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum LookupOutcome {
    Record(RecordTime),
    NothingSoNew,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordTime {
    pub offset: i64,
    pub timestamp: BrokerTime,
}

/// The question "which record would a consumer at this offset get next?" It takes a fetch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inspection {
    pub target: TopicPartition,
    pub from: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum InspectionOutcome {
    Record(RecordTime),
    /// There is none before this, the last stable offset.
    NothingBefore(i64),
    Denied,
    Failed,
    TimedOut,
}
