//! A group's members at one moment, in one shape for every protocol.

pub mod coverage;
mod members;
mod modern;
pub mod records;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::members::{Difference, Members};
use super::cluster::Cluster;
use super::record::TopicId;
use super::time::Span;
use super::{Name, labelled};

/// The epoch that a static member is given when it closes.
const EPOCH_ON_LEAVE: i32 = -2;

labelled! {
    /// The protocol by which a group's members coordinate.
    GroupType {
        Classic = "classic",
        /// KIP-848.
        Consumer = "consumer",
        Streams = "streams",
        Share = "share",
        /// The old consumers, which register there.
        ZooKeeper = "zookeeper",
        /// None: the group only commits.
        Simple = "simple",
    }
}

labelled! {
    /// A group's state, in Kafka's words.
    State {
        Empty = "Empty",
        PreparingRebalance = "PreparingRebalance",
        CompletingRebalance = "CompletingRebalance",
        NotReady = "NotReady",
        Assigning = "Assigning",
        Reconciling = "Reconciling",
        Stable = "Stable",
    }
}

impl GroupType {
    pub fn is_newer_protocol(self) -> bool {
        matches!(self, Self::Consumer | Self::Streams | Self::Share)
    }

    pub fn states(self) -> &'static [State] {
        use State::*;
        match self {
            Self::Classic => &[Empty, PreparingRebalance, CompletingRebalance, Stable],
            Self::Consumer => &[Empty, Assigning, Reconciling, Stable],
            Self::Streams => &[Empty, NotReady, Assigning, Reconciling, Stable],
            Self::Share => &[Empty, Stable],
            Self::ZooKeeper => &[Empty, PreparingRebalance, Stable],
            Self::Simple => &[],
        }
    }
}

impl State {
    pub fn is_rebalancing(self) -> bool {
        !matches!(self, Self::Empty | Self::Stable)
    }
}

/// The newer protocols name topics by id, which only metadata can resolve.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TopicRef {
    Name(Name),
    Id(TopicId),
}

impl TopicRef {
    pub fn name<'a>(&'a self, cluster: &'a Cluster) -> Option<&'a Name> {
        match self {
            Self::Name(name) => Some(name),
            Self::Id(id) => cluster.names_by_id.get(id),
        }
    }
}

/// The partitions of one topic that a member owns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicAssignment {
    pub topic: TopicRef,
    pub partitions: Vec<i32>,
}

/// Who a member is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub member_id: Name,
    pub instance_id: Option<Name>,
    pub client_id: Name,
    pub client_host: Name,
}

impl Identity {
    /// A static member stays the same member under each new member id.
    pub fn key(&self) -> &Name {
        self.instance_id.as_ref().unwrap_or(&self.member_id)
    }

    /// Whether the two are runs of one process, as far as names show it.
    pub fn is_same_client(&self, other: &Self) -> bool {
        self.instance_id == other.instance_id
            && self.client_id == other.client_id
            && self.client_host == other.client_host
    }

    pub fn describe(&self) -> String {
        format!(
            "{} on {}",
            self.instance_id.as_ref().unwrap_or(&self.client_id),
            self.client_host
        )
    }
}

/// How far a member of a newer protocol has followed its group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reconciliation {
    pub epoch: i32,
    pub is_stable: bool,
    pub is_revoking: bool,
}

/// One member, with what it reads and owns. `None` in any field means unknown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub who: Identity,
    pub session_timeout: Option<Span>,
    pub poll_timeout: Option<Span>,
    /// Sorted.
    pub subscription: Option<Vec<Name>>,
    pub assignment: Option<Vec<TopicAssignment>>,
    pub has_standby_tasks: bool,
    pub reconciliation: Option<Reconciliation>,
}

impl Member {
    pub fn new(id: &str, instance_id: Option<&str>, client_id: &str, host: &str) -> Self {
        // Brokers print the address as Java does, with a slash in front.
        let client_host = host.strip_prefix('/').unwrap_or(host).into();
        let member_id = id.into();
        let instance_id = instance_id.map(Name::from);
        Self {
            who: Identity {
                member_id,
                instance_id,
                client_id: client_id.into(),
                client_host,
            },
            session_timeout: None,
            poll_timeout: None,
            subscription: None,
            assignment: None,
            has_standby_tasks: false,
            reconciliation: None,
        }
    }

    /// A static member of a newer protocol has said goodbye, and keeps its place for a session.
    pub fn is_on_leave(&self) -> bool {
        self.reconciliation
            .is_some_and(|reached| reached.epoch == EPOCH_ON_LEAVE)
    }

    pub fn owned(&self) -> &[TopicAssignment] {
        self.assignment.as_deref().unwrap_or_default()
    }

    pub fn subscribes_to(&self, topic: &Name) -> Option<bool> {
        self.subscription
            .as_ref()
            .map(|topics| topics.binary_search(topic).is_ok())
    }

    pub fn is_idle(&self) -> Option<bool> {
        let owns_nothing = self
            .assignment
            .as_ref()?
            .iter()
            .all(|owned| owned.partitions.is_empty());
        Some(owns_nothing && !self.has_standby_tasks)
    }
}

/// A group's members, and how far their latest rebalance has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub group_type: GroupType,
    pub protocol_type: Name,
    pub assignor: Name,
    pub generation: Option<i32>,
    /// Unknown for a classic group read from the log, which shows no rebalance until it ends.
    pub state: Option<State>,
    pub members: Members,
    /// Whether every member holds its final assignment for this generation.
    pub converged: bool,
    /// The lowest epoch that any member is at, in the newer protocols.
    pub lowest_epoch: Option<i32>,
}

impl Membership {
    pub fn new(
        group_type: GroupType,
        protocol_type: &str,
        assignor: &str,
        members: impl Into<Members>,
    ) -> Self {
        Self {
            group_type,
            protocol_type: protocol_type.into(),
            assignor: assignor.into(),
            generation: None,
            state: None,
            members: members.into(),
            converged: true,
            lowest_epoch: None,
        }
    }

    /// A group that only commits.
    pub fn simple() -> Arc<Self> {
        thread_local! {
            // Shared, since a cluster can have very many such groups.
            static SIMPLE: Arc<Membership> =
                Arc::new(Membership::new(GroupType::Simple, "", "", Vec::new()));
        }
        SIMPLE.with(Arc::clone)
    }

    /// False for protocols such as Kafka Connect's, whose members own no partitions.
    pub fn reads_topics(&self) -> bool {
        self.group_type != GroupType::Classic || &*self.protocol_type == "consumer"
    }

    /// Unknown without members, or when a subscription that could decide it is unreadable.
    pub fn subscribes_to(&self, topic: &Name) -> Option<bool> {
        let mut is_known = !self.members.is_empty();
        for member in self.members.iter() {
            match member.subscribes_to(topic) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => is_known = false,
            }
        }
        is_known.then_some(false)
    }

    /// The members that an open rebalance of a newer protocol waits for. One at the new epoch that
    /// is not yet stable only waits for the others.
    pub fn waiting_for(&self) -> Vec<Identity> {
        let those = |holds: &dyn Fn(Reconciliation) -> bool| -> Vec<Identity> {
            self.members
                .iter()
                .filter(|member| member.reconciliation.is_some_and(holds))
                .map(|member| member.who.clone())
                .collect()
        };
        let revoking = those(&|reached| reached.is_revoking);
        if revoking.is_empty() {
            those(&|reached| Some(reached.epoch) != self.generation)
        } else {
            revoking
        }
    }
}
