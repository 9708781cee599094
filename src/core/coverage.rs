//! Which subscribed partitions have an owner that will read them.

use std::collections::BTreeMap;

use super::Name;
use super::cluster::Cluster;
use super::membership::{Member, Membership};

/// For each subscribed topic, the partitions that no subscriber owns. `None` while that cannot be told.
pub fn unassigned<'a>(
    membership: &'a Membership,
    cluster: &Cluster,
) -> BTreeMap<&'a Name, Option<Vec<i32>>> {
    let mut covered: BTreeMap<&Name, Option<Vec<bool>>> = BTreeMap::new();
    for topic in membership
        .members
        .iter()
        .flat_map(|member| member.subscription.iter().flatten())
    {
        covered
            .entry(topic)
            .or_insert_with(|| cluster.partitions(topic).map(|all| vec![false; all.len()]));
    }
    let readable = |member: &Member| member.subscription.is_some() && member.assignment.is_some();
    let knowable = membership.members.iter().all(|member| readable(member));
    let unresolved = membership
        .members
        .iter()
        .flat_map(|member| member.owned())
        .any(|it| it.topic.name(cluster).is_none());
    for member in &membership.members {
        for owned in member.owned() {
            let Some(topic) = owned.topic.name(cluster) else {
                continue;
            };
            if let (Some(true), Some(Some(flags))) =
                (member.subscribes_to(topic), covered.get_mut(topic))
            {
                for &partition in &owned.partitions {
                    for flag in flags.get_mut(partition as usize) {
                        *flag = true;
                    }
                }
            }
        }
    }
    let gaps = |topic: &Name, flags: Vec<bool>| {
        // An assignment under an id that metadata has not yet named may be this topic's.
        let id_pending = unresolved
            && cluster
                .topics
                .get(topic)
                .is_some_and(|topic| topic.id.is_none());
        let gaps = (0..)
            .zip(flags)
            .filter_map(|(partition, covered)| (!covered).then_some(partition));
        (knowable && !id_pending).then(|| gaps.collect())
    };
    covered
        .into_iter()
        .map(|(topic, flags)| (topic, flags.and_then(|flags| gaps(topic, flags))))
        .collect()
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

pub fn idle_members(membership: &Membership) -> Option<usize> {
    membership.reads_topics().then(|| {
        membership
            .members
            .iter()
            .map(|member| member.is_idle().map(usize::from))
            .sum()
    })?
}
