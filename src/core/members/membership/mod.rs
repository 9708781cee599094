//! A group's members at one moment, in one shape for every protocol.

mod cohort;
pub mod coverage;
mod modern;
pub mod records;
mod set;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::set::{Difference, Members};
use crate::core::base::Name;
use crate::core::frameworks::{Client, Framework};
use crate::core::record::member::{GroupType, Identity, Member, Reconciliation, State};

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

    /// `None` without members too.
    pub fn framework(&self) -> Option<Framework> {
        let first = self.members.iter().next()?;
        Framework::of_a_member(first, self.group_type, &self.protocol_type, &self.assignor)
    }

    pub fn client(&self, member: &Member) -> Option<Client> {
        Client::of(member, &self.assignor)
    }

    /// False for protocols such as Kafka Connect's, whose members own no partitions.
    pub fn reads_topics(&self) -> bool {
        self.group_type != GroupType::Classic || &*self.protocol_type == "consumer"
    }

    /// A topic comes once for each subscription that has it.
    pub fn subscribed_topics(&self) -> impl Iterator<Item = &Name> {
        let cohorts = self.members.cohorts().iter();
        cohorts.flat_map(|cohort| cohort.subscription.iter().flatten())
    }

    /// Unknown without members, or when a subscription that could decide it is unreadable.
    pub fn subscribes_to(&self, topic: &Name) -> Option<bool> {
        let mut is_known = !self.members.is_empty();
        for cohort in self.members.cohorts() {
            match cohort.subscribes_to(topic) {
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
