//! What differs between two assignments, and the cause that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Departure;
use crate::core::base::{Name, labelled};
use crate::core::cluster::Cluster;
use crate::core::members::membership::Membership;
use crate::core::record::member::{Identity, TopicRef};

labelled! {
    /// Why a group rebalanced, in order of precedence.
    Cause {
        MemberReplaced = "member_replaced",
        MemberJoined = "member_joined",
        MemberLeft = "member_left",
        SubscriptionChanged = "subscription_changed",
        PartitionsChanged = "partitions_changed",
        CooperativeHandover = "cooperative_handover",
        Unexplained = "unexplained",
    }
}

/// Partitions of one topic that went from one member to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    /// `None` for a topic that is known only by an id which no longer resolves.
    pub topic: Option<Name>,
    pub partitions: Vec<i32>,
    pub from: Identity,
    pub to: Identity,
}

/// The topics that one member took up and gave up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SubscriptionChange {
    #[serde(flatten)]
    pub who: Identity,
    pub added: Vec<Name>,
    pub removed: Vec<Name>,
}

/// The owners of each partition. Only share groups give one several.
pub type Owners = BTreeMap<(TopicRef, i32), Vec<Identity>>;

/// The difference between the memberships on either side of a rebalance.
#[derive(Default)]
pub struct Change {
    pub moves: Vec<Move>,
    /// Partitions left without an owner, with their last one. A cooperative move spends a
    /// generation like this.
    pub released: Owners,
    pub subscription_changes: Vec<SubscriptionChange>,
    partitions_changed: bool,
    completes_handover: bool,
}

impl Change {
    /// `released` is what the rebalance before this one released.
    pub fn between(
        before: &Membership,
        released: &Owners,
        after: &Membership,
        cluster: &Cluster,
    ) -> Self {
        let mut change = Self {
            subscription_changes: subscription_changes(before, after),
            ..Self::default()
        };
        let Some(old) = owners(before, cluster) else {
            return change;
        };
        let Some(new) = owners(after, cluster) else {
            return change;
        };

        let mut moves = BTreeMap::new();
        for (key, new_owners) in &new {
            let Some(old_owners) = old.get(key).or(released.get(key)) else {
                change.partitions_changed = true;
                continue;
            };
            change.completes_handover |= !old.contains_key(key);

            if let Some(from) = only_in(old_owners, new_owners)
                && let Some(to) = only_in(new_owners, old_owners)
            {
                let (topic, partition) = key;
                let moved = moves
                    .entry((topic, from.key(), to.key()))
                    .or_insert_with(|| Move {
                        topic: topic.name(cluster).cloned(),
                        partitions: Vec::new(),
                        from: from.clone(),
                        to: to.clone(),
                    });
                moved.partitions.push(*partition);
            }
        }
        change.moves = moves.into_values().collect();
        change.released = old
            .into_iter()
            .filter(|(key, _)| !new.contains_key(key))
            .collect();

        // A cooperative assignor may release a whole topic, only to hand it over next.
        let is_cooperative = after.assignor.contains("cooperative") || &*after.assignor == "stream";
        let still_read: BTreeSet<_> = new.keys().map(|(topic, _)| topic).collect();
        let lost_a_topic = change
            .released
            .keys()
            .any(|(topic, _)| !still_read.contains(topic));
        change.partitions_changed |= lost_a_topic && !is_cooperative;
        change
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty()
            && self.released.is_empty()
            && self.cause(&[], &[]) == Cause::Unexplained
    }

    pub fn cause(&self, joined: &[Identity], left: &[Departure]) -> Cause {
        if !joined.is_empty() && !left.is_empty() {
            Cause::MemberReplaced
        } else if !joined.is_empty() {
            Cause::MemberJoined
        } else if !left.is_empty() {
            Cause::MemberLeft
        } else if !self.subscription_changes.is_empty() {
            Cause::SubscriptionChanged
        } else if self.partitions_changed {
            Cause::PartitionsChanged
        } else if self.completes_handover {
            Cause::CooperativeHandover
        } else {
            Cause::Unexplained
        }
    }
}

fn subscription_changes(before: &Membership, after: &Membership) -> Vec<SubscriptionChange> {
    let mut earlier = BTreeMap::new();
    for member in before.members.iter() {
        if let Some(topics) = &member.subscription {
            earlier.insert(member.who.key(), topics);
        }
    }

    let without = |these: &[Name], those: &[Name]| {
        let only_here = these
            .iter()
            .filter(|topic| those.binary_search(topic).is_err());
        only_here.cloned().collect()
    };
    let mut changes = Vec::new();
    for member in after.members.iter() {
        if let (Some(&old), Some(new)) = (earlier.get(member.who.key()), &member.subscription)
            && old != new
        {
            changes.push(SubscriptionChange {
                who: member.who.clone(),
                added: without(new, old),
                removed: without(old, new),
            });
        }
    }
    changes
}

/// `None` if any member's assignment is unknown. Topics go by name wherever that is known.
fn owners(membership: &Membership, cluster: &Cluster) -> Option<Owners> {
    let mut owners = Owners::new();
    for member in membership.members.iter() {
        for owned in member.assignment.as_ref()? {
            let topic = match owned.topic.name(cluster) {
                Some(name) => TopicRef::Name(name.clone()),
                None => owned.topic.clone(),
            };
            for &partition in &owned.partitions {
                owners
                    .entry((topic.clone(), partition))
                    .or_default()
                    .push(member.who.clone());
            }
        }
    }
    Some(owners)
}

fn only_in<'a>(these: &'a [Identity], those: &[Identity]) -> Option<&'a Identity> {
    these
        .iter()
        .find(|who| those.iter().all(|other| other.key() != who.key()))
}
