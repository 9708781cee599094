//! What differs between two assignments, and the cause that follows from it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::core::cluster::Cluster;
use crate::core::membership::{Identity, Membership, TopicRef};
use crate::core::{Name, labelled};

labelled! {
    /// In order of precedence.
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// `None` for a topic that is known only by an id which no longer resolves.
    pub topic: Option<Name>,
    pub partitions: Vec<i32>,
    pub from: Identity,
    pub to: Identity,
}

/// Only share groups give a partition several owners.
pub type Owners = BTreeMap<(TopicRef, i32), Vec<Identity>>;

#[derive(Default)]
pub struct Change {
    pub moves: Vec<Move>,
    /// Partitions left without an owner, with their last one. A cooperative move spends a generation like this.
    pub released: Owners,
    subscription: bool,
    partitions: bool,
    handover: bool,
}

fn canonical(topic: &TopicRef, cluster: &Cluster) -> TopicRef {
    topic
        .name(cluster)
        .map_or_else(|| topic.clone(), |name| TopicRef::Name(name.clone()))
}

fn owners(membership: &Membership, cluster: &Cluster) -> Option<Owners> {
    let mut owners = Owners::new();
    for member in &membership.members {
        for owned in member.assignment.as_ref()? {
            let topic = canonical(&owned.topic, cluster);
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

impl Change {
    pub fn between(
        before: &Membership,
        released: &Owners,
        after: &Membership,
        cluster: &Cluster,
    ) -> Self {
        let earlier: BTreeMap<_, _> = before
            .members
            .iter()
            .map(|it| (it.who.key(), &it.subscription))
            .collect();
        let subscription = after.members.iter().any(|member| {
            matches!((earlier.get(member.who.key()), &member.subscription), (Some(Some(old)), Some(new)) if old != new)
        });
        let (Some(old), Some(new)) = (owners(before, cluster), owners(after, cluster)) else {
            return Self {
                subscription,
                ..Self::default()
            };
        };
        let mut change = Self {
            subscription,
            ..Self::default()
        };
        let mut moves: BTreeMap<_, Move> = BTreeMap::new();
        for (partition, now) in &new {
            let Some(then) = old.get(partition).or(released.get(partition)) else {
                change.partitions = true;
                continue;
            };
            change.handover |= !old.contains_key(partition);
            let only_in = |these: &[Identity], those: &[Identity]| {
                these
                    .iter()
                    .find(|who| those.iter().all(|other| other.key() != who.key()))
                    .cloned()
            };
            if let (Some(from), Some(to)) = (only_in(then, now), only_in(now, then)) {
                let key = (&partition.0, from.key().clone(), to.key().clone());
                let topic = partition.0.name(cluster).cloned();
                moves
                    .entry(key)
                    .or_insert(Move {
                        topic,
                        partitions: Vec::new(),
                        from,
                        to,
                    })
                    .partitions
                    .push(partition.1);
            }
        }
        change.moves = moves.into_values().collect();
        change.released = old
            .into_iter()
            .filter(|(partition, _)| !new.contains_key(partition))
            .collect();
        let still_read: BTreeSet<_> = new.keys().map(|(topic, _)| topic).collect();
        let cooperative = after.assignor.contains("cooperative") || &*after.assignor == "stream";
        change.partitions |= !cooperative
            && change
                .released
                .keys()
                .any(|(topic, _)| !still_read.contains(topic));
        change
    }

    pub fn cause(&self, joined: bool, left: bool) -> Cause {
        match () {
            () if joined && left => Cause::MemberReplaced,
            () if joined => Cause::MemberJoined,
            () if left => Cause::MemberLeft,
            () if self.subscription => Cause::SubscriptionChanged,
            () if self.partitions => Cause::PartitionsChanged,
            () if self.handover => Cause::CooperativeHandover,
            () => Cause::Unexplained,
        }
    }
}
