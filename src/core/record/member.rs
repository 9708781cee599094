//! A member as the records describe it, in one shape for every protocol.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::base::humanize::list;
use crate::core::base::time::Span;
use crate::core::base::{Name, TopicId, TopicPartition, labelled};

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

/// The partitions of one topic that a member owns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

    /// The first few, in the order of their names.
    pub fn describe_all(members: &[Self]) -> String {
        let mut names = Vec::from_iter(members.iter().map(Self::describe));
        names.sort();
        list(names)
    }

    pub fn describe(&self) -> String {
        let name = match &**self.instance_id.as_ref().unwrap_or(&self.client_id) {
            "" => "a client without an id",
            name => name,
        };
        format!("{name} on {}", self.client_host)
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

    /// Only where its topics go by name.
    pub fn owns(&self, target: &TopicPartition) -> bool {
        self.owned().iter().any(|owned| {
            matches!(&owned.topic, TopicRef::Name(topic) if *topic == target.topic)
                && owned.partitions.contains(&target.partition)
        })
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

#[test]
fn a_client_without_an_id_is_still_described() {
    let who = Identity {
        member_id: "-1".into(),
        instance_id: None,
        client_id: "".into(),
        client_host: "10.0.0.7".into(),
    };
    assert_eq!(who.describe(), "a client without an id on 10.0.0.7");
}
