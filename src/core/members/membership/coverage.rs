//! Which subscribed partitions have an owner that will read them.

use std::collections::BTreeMap;

use super::Membership;
use crate::core::base::Name;
use crate::core::cluster::Cluster;
use crate::core::record::member::{GroupType, Member};

/// For each subscribed topic, the partitions that no subscriber owns; `None` if that cannot be
/// told.
pub fn unassigned<'a>(
    membership: &'a Membership,
    cluster: &Cluster,
) -> BTreeMap<&'a Name, Option<Vec<i32>>> {
    let cohorts = membership.members.cohorts();
    let all_readable = cohorts
        .iter()
        .all(|cohort| cohort.subscription.is_some() && cohort.are_assignments_known());
    let any_id_unresolved = cohorts
        .iter()
        .flat_map(|cohort| &cohort.owned)
        .any(|owned| owned.topic.name(cluster).is_none());

    let mut has_owner: BTreeMap<&Name, Option<Vec<bool>>> = BTreeMap::new();
    for name in membership.subscribed_topics() {
        has_owner.entry(name).or_insert_with(|| {
            let topic = cluster.topics.get(name)?;
            // An assignment under an id that metadata has not yet named may be this topic's.
            let id_pending = any_id_unresolved && topic.id.is_none();
            (all_readable && !id_pending).then(|| vec![false; topic.partitions.len()])
        });
    }

    for (topic, partitions, is_subscribed) in owned_topics(membership, cluster) {
        if is_subscribed == Some(true)
            && let Some(Some(flags)) = has_owner.get_mut(topic)
        {
            for &partition in partitions {
                if let Some(flag) = flags.get_mut(partition as usize) {
                    *flag = true;
                }
            }
        }
    }

    let without_owner = |flags: Vec<bool>| {
        (0..flags.len() as i32)
            .filter(|&number| !flags[number as usize])
            .collect()
    };
    has_owner
        .into_iter()
        .map(|(topic, flags)| (topic, flags.map(without_owner)))
        .collect()
}

/// The owned partitions of each topic whose name is known, and whether their owners subscribe to
/// it. A topic can come more than once.
pub fn owned_topics<'a>(
    membership: &'a Membership,
    cluster: &'a Cluster,
) -> impl Iterator<Item = (&'a Name, &'a [i32], Option<bool>)> {
    membership.members.cohorts().iter().flat_map(|cohort| {
        cohort.owned.iter().filter_map(|owned| {
            let topic = owned.topic.name(cluster)?;
            Some((topic, &owned.partitions[..], cohort.subscribes_to(topic)))
        })
    })
}

/// Every owned partition of a topic whose name is known, with its owner.
pub fn owners<'a>(
    membership: &'a Membership,
    cluster: &'a Cluster,
) -> impl Iterator<Item = (&'a Name, i32, &'a Member)> + 'a {
    membership.members.iter().flat_map(move |member| {
        let named = member
            .owned()
            .iter()
            .filter_map(|owned| Some((owned.topic.name(cluster)?, &owned.partitions)));
        named.flat_map(move |(topic, partitions)| {
            partitions
                .iter()
                .map(move |&number| (topic, number, &**member))
        })
    })
}

/// `None` for a group whose members own no partitions by design, or if an assignment is unknown.
pub fn idle_members(membership: &Membership) -> Option<usize> {
    if membership.group_type == GroupType::Simple || !membership.reads_topics() {
        return None;
    }
    membership.members.cohorts().iter().map(|it| it.idle).sum()
}
