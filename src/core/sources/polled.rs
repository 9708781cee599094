//! What polling says of a group, where the log cannot be tailed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::base::time::Instant;
use crate::core::base::{Name, PartitionId, TopicPartition};
use crate::core::members::membership::Membership;
use crate::core::record::member::{State, TopicRef};

/// Every group that the brokers list, which takes a few requests to each broker.
pub type Listing = BTreeMap<Name, ListedGroup>;

#[derive(Clone, Debug)]
pub struct ListedGroup {
    pub coordinator: i32,
    pub state: Option<State>,
    /// Its members take a request of their own.
    pub is_kip_848: bool,
    /// Only for a classic group.
    pub membership: Option<Membership>,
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
    /// The partitions on which an open transaction holds a commit. `None` if that was not asked.
    pub pending: Option<Vec<TopicPartition>>,
    pub membership: Option<Membership>,
    pub coordinator: Option<i32>,
}

impl PolledGroup {
    /// Those that it has a commit on, or that a member owns.
    pub fn partitions(&self) -> BTreeSet<TopicPartition> {
        let mut all = BTreeSet::from_iter(self.offsets.iter().map(|(target, _)| target.clone()));
        let members = self.membership.iter().flat_map(|it| it.members.iter());
        for owned in members.flat_map(|member| member.owned()) {
            if let TopicRef::Name(topic) = &owned.topic {
                all.extend(
                    owned
                        .partitions
                        .iter()
                        .map(|&it| TopicPartition::new(topic, it)),
                );
            }
        }
        all
    }
}
