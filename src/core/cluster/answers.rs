//! The questions that lagtail asks about a topic or a partition, and Kafka's answers.

use serde::{Deserialize, Serialize};

use crate::core::base::TopicPartition;
use crate::core::base::time::{BrokerTime, Span};

/// Where a partition's log starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub start: i64,
    /// Where the oldest open transaction begins, or else the end.
    pub stable: i64,
    /// The high watermark.
    pub end: i64,
}

/// How a topic is stored.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TopicSettings {
    pub is_tiered: bool,
    pub is_compacted: bool,
    /// `None` if no record is deleted for its age.
    pub time_limit: Option<Span>,
    pub size_limit: Option<SizeLimit>,
    pub segment_bytes: Option<u64>,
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
