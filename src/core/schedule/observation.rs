//! What lagtail learns from Kafka, as plain data.
//!
//! The threads, the simulator and a recording all hand these to the store, with the time at which
//! each arrived.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::Cluster;
use crate::core::cluster::answers::{
    Bounds, Inspection, InspectionOutcome, Lookup, LookupOutcome, TopicSettings,
};
use crate::core::cluster::broker_log::Lines;
use crate::core::cluster::settings::CoordinatorSettings;
use crate::core::members::membership::Membership;
use crate::core::record::Batch;
use crate::core::record::member::State;
use crate::core::record::transaction::Producers;
use crate::core::sources::cursor::TailFailure;
use crate::core::sources::polled::{PollAnswer, PolledGroup};
use crate::core::sources::zookeeper::ZooKeeperNews;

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
    /// Records of one of Kafka Connect's status topics, likewise.
    ConnectRecords {
        topic: Name,
        batch: Batch,
        incarnation: u64,
    },
    ConnectTailFailed(Name, TailFailure),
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
    /// Of the groups that are changing, between two polls. It has no subscriptions.
    Look {
        asked_at: Instant,
        groups: Vec<(Name, PolledGroup)>,
    },
    /// `None` where a topic's settings may not be read.
    TopicStorage(BTreeMap<Name, Option<TopicSettings>>),
    /// The answer for these brokers and groups. Those that were refused are not in `settings`.
    CoordinatorSettings {
        brokers: Vec<i32>,
        groups: Vec<Name>,
        settings: CoordinatorSettings,
    },
    /// Those with an open transaction. `None` if they could not be read.
    Producers(Option<Producers>),
    BrokerLog(Lines),
    Lookups(Vec<(Lookup, LookupOutcome)>),
    Inspections(Vec<(Inspection, InspectionOutcome)>),
}

/// A quota has delayed the tail's fetches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Throttling {
    pub broker: i32,
    pub delay: Span,
    pub client_id: String,
}

/// One broker's part of a round of sampling. Partitions that failed are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatermarkAnswer {
    pub broker: i32,
    pub asked_at: Instant,
    pub partitions: Vec<(TopicPartition, Bounds)>,
}
