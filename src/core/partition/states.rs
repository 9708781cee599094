//! Whether the brokers must be asked for group states, and where their answer goes.

use std::collections::{BTreeMap, BTreeSet};

use super::OffsetsPartition;
use crate::core::base::Name;
use crate::core::base::time::Instant;
use crate::core::cluster::context::Context;
use crate::core::cluster::scope::Scope;
use crate::core::members::membership::Membership;
use crate::core::record::member::{GroupType, State};

/// How to ask for the states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StatesRequest {
    List,
    /// Costs more, but also covers groups such as Kafka Connect's.
    Describe,
}

/// What kinds of group the log holds, gathered over all partitions.
pub struct Census {
    any_classic: bool,
    any_without_topics: bool,
    /// Named groups that no partition holds, although all have been read.
    unfound: BTreeSet<Name>,
}

impl Census {
    pub fn new(scope: &Scope) -> Self {
        let named = scope.named.iter().filter(|name| scope.admits_group(name));
        Self {
            any_classic: false,
            any_without_topics: false,
            unfound: named.map(|name| name.as_str().into()).collect(),
        }
    }

    pub fn add(&mut self, partition: &OffsetsPartition) {
        if !partition.source.serving().logged_membership {
            self.unfound.clear();
            return;
        }
        self.unfound
            .retain(|name| !partition.groups.contains_key(name));
        for membership in partition
            .groups
            .values()
            .filter_map(|group| group.logged_membership())
        {
            if membership.group_type == GroupType::Classic {
                self.any_classic = true;
                self.any_without_topics |= !membership.reads_topics();
            }
        }
    }

    /// The log has the other protocols' states. The list also shows if a named group is elsewhere.
    pub fn request(&self, hash_trusted: bool) -> Option<StatesRequest> {
        if self.any_without_topics {
            Some(StatesRequest::Describe)
        } else if self.any_classic || (hash_trusted && !self.unfound.is_empty()) {
            Some(StatesRequest::List)
        } else {
            None
        }
    }

    pub fn into_unfound(self) -> BTreeSet<Name> {
        self.unfound
    }
}

impl OffsetsPartition {
    pub fn add_groups_with_unreadable_members(&self, names: &mut BTreeSet<Name>) {
        if !self.source.serving().logged_membership {
            return;
        }
        for (name, group) in &self.groups {
            if group.logged_membership().is_none() {
                names.insert(name.clone());
            }
        }
    }

    pub fn observe_members(
        &mut self,
        memberships: &BTreeMap<Name, Membership>,
        asked_at: Instant,
        context: &Context,
    ) {
        for (name, membership) in memberships {
            if let Some(group) = self.groups.get_mut(name) {
                group.observe_members(membership.clone(), asked_at, context);
            }
        }
    }

    pub fn observe_states(
        &mut self,
        states: &BTreeMap<Name, State>,
        asked_at: Instant,
        context: &Context,
    ) {
        for (name, group) in &mut self.groups {
            if let Some(&state) = states.get(name) {
                group.observe_listed_state(state, asked_at, context);
            }
        }
    }
}
