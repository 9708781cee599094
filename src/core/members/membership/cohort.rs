//! Members that subscribe alike, taken together.
//!
//! Each round and each scrape asks what a group reads and owns. Its members lie scattered in
//! memory, and change far less often than that.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::core::base::Name;
use crate::core::cluster::Cluster;
use crate::core::record::member::{Member, TopicAssignment, TopicRef};

#[derive(Debug)]
pub struct Cohort {
    /// Sorted. `None` for the members whose subscription is unknown.
    pub subscription: Option<Vec<Name>>,
    /// All that its members are known to own, with one entry for each topic.
    pub owned: Vec<TopicAssignment>,
    /// How many of them own nothing. `None` if an assignment is unknown.
    pub idle: Option<usize>,
}

pub fn gather<'a>(members: impl Iterator<Item = &'a Member>) -> Arc<[Cohort]> {
    let mut alike: BTreeMap<_, Vec<&Member>> = BTreeMap::new();
    for member in members {
        alike.entry(&member.subscription).or_default().push(member);
    }
    alike.values().map(|members| Cohort::of(members)).collect()
}

impl Cohort {
    fn of(members: &[&Member]) -> Self {
        let mut by_topic: BTreeMap<&TopicRef, Vec<i32>> = BTreeMap::new();
        for owned in members.iter().flat_map(|member| member.owned()) {
            let partitions = by_topic.entry(&owned.topic).or_default();
            partitions.extend(&owned.partitions);
        }
        let owned = by_topic.iter().map(|(&topic, partitions)| TopicAssignment {
            topic: topic.clone(),
            partitions: partitions.clone(),
        });
        let idle = members.iter().map(|it| it.is_idle().map(usize::from));
        let mut cohort = Self {
            subscription: members[0].subscription.clone(),
            owned: owned.collect(),
            idle: idle.sum(),
        };
        cohort.owned.shrink_to_fit();
        cohort
    }

    pub fn subscribes_to(&self, topic: &Name) -> Option<bool> {
        let topics = self.subscription.as_ref()?;
        Some(topics.binary_search(topic).is_ok())
    }

    /// False too where that is unknown.
    pub fn reads_all_that_it_owns(&self, cluster: &Cluster) -> bool {
        let is_read = |owned: &TopicAssignment| {
            let topic = owned.topic.name(cluster);
            topic.and_then(|topic| self.subscribes_to(topic)) == Some(true)
        };
        self.are_assignments_known() && self.owned.iter().all(is_read)
    }

    pub fn are_assignments_known(&self) -> bool {
        self.idle.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::members::membership::Members;

    fn member(id: &str, topic: &str, partitions: &[i32]) -> Arc<Member> {
        let owned = TopicAssignment {
            topic: TopicRef::Name(topic.into()),
            partitions: partitions.into(),
        };
        Arc::new(Member {
            subscription: Some(vec![topic.into()]),
            assignment: Some(vec![owned]),
            ..Member::new(id, None, "client", "host")
        })
    }

    fn owned_and_idle(members: &Members) -> Vec<(Vec<i32>, Option<usize>)> {
        let of_one = |cohort: &Cohort| (cohort.owned[0].partitions.clone(), cohort.idle);
        members.cohorts().iter().map(of_one).collect()
    }

    #[test]
    fn they_follow_each_change_of_the_members() {
        let mut members = Members::from(vec![
            member("a", "orders", &[0, 1]),
            member("b", "refunds", &[]),
            member("c", "orders", &[2]),
        ]);
        let earlier = members.clone();
        let at_first = [(vec![0, 1, 2], Some(0)), (vec![], Some(1))];
        assert_eq!(owned_and_idle(&members), at_first);

        members.remove("b");
        assert_eq!(owned_and_idle(&members), [(vec![0, 1, 2], Some(0))]);
        members.insert(member("a", "orders", &[]));
        assert_eq!(owned_and_idle(&members), [(vec![2], Some(1))]);
        assert_eq!(owned_and_idle(&earlier), at_first);
    }
}
