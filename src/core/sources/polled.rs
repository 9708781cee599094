//! What polling says of a group, where the log cannot be tailed.

use serde::{Deserialize, Serialize};

use crate::core::base::time::Instant;
use crate::core::base::{Name, PartitionId, TopicPartition};
use crate::core::members::membership::Membership;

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
