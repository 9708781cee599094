//! A member owns partitions of a topic that it does not read, so nobody reads them. kafkajs does
//! this when subscriptions are mixed.
//!
//! Give each subscription its own group id.

use crate::core::base::Name;
use crate::core::base::humanize::{count, list};
use crate::core::base::time::Span;
use crate::core::cluster::Cluster;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::members::membership::Membership;
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct AssignedNotSubscribed {
    strays: Vec<Stray>,
    assigned_for: Span,
}

/// A member, a topic that it does not read, and the partitions of it that it owns.
type Stray = (Identity, Name, Vec<i32>);

fn strays(membership: &Membership, cluster: &Cluster) -> Vec<Stray> {
    let mut strays = Vec::new();
    for member in membership.members.iter() {
        for owned in member.owned().iter().filter(|it| !it.partitions.is_empty()) {
            if let Some(topic) = owned.topic.name(cluster)
                && member.subscribes_to(topic) == Some(false)
            {
                strays.push((member.who.clone(), topic.clone(), owned.partitions.clone()));
            }
        }
    }
    strays
}

impl Rule for AssignedNotSubscribed {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership else {
            return Verdict::Unknown;
        };
        let mut cases = Vec::new();
        for cohort in membership.members.cohorts() {
            if !cohort.are_assignments_known() {
                cases.push(Verdict::Unknown);
            }
            for owned in cohort.owned.iter().filter(|it| !it.partitions.is_empty()) {
                let topic = owned.topic.name(group.cluster);
                match topic.and_then(|topic| cohort.subscribes_to(topic)) {
                    Some(true) => {}
                    Some(false) => cases.push(Verdict::Holds(())),
                    None => cases.push(Verdict::Unknown),
                }
            }
        }
        Verdict::from_iter(cases).map(|_: Vec<()>| Self {
            strays: strays(membership, group.cluster),
            assigned_for: group.measures.assigned_for,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(who, topic, partitions): &Stray| {
            let (who, amount) = (who.describe(), count(partitions.len(), "partition"));
            let numbers = list(partitions);
            format!("{who} owns {amount} of {topic} ({numbers}) and does not subscribe to it.")
        };
        self.strays.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Nobody reads these partitions: the client's assignor assumes that all members \
         subscribe alike. Give each subscription its own group id."
    }

    fn hold(&self) -> Hold {
        Hold::Logged(self.assigned_for)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_a_subscription_that_is_known_to_lack_the_topic() {
        let check = |subscription| {
            AssignedNotSubscribed::check(&with_members([Member {
                subscription,
                ..member("a", &[2, 3])
            }]))
        };
        assert!(words(check(Some(Vec::new()))).contains("owns 2 partitions of orders (2, 3)"));
        assert!(check(Some(vec!["orders".into()])).is_clear());
        assert!(check(None).is_unknown());
    }
}
