//! A member owns partitions of a topic that it does not read, so nobody reads them. kafkajs does
//! this when subscriptions are mixed.
//!
//! Give each subscription its own group id.

use crate::core::base::Name;
use crate::core::base::humanize::{count, list};
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct AssignedNotSubscribed {
    strays: Vec<(Identity, Name, Vec<i32>)>,
    assigned_for: Span,
}

impl Rule for AssignedNotSubscribed {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership else {
            return Verdict::Unknown;
        };
        // This spares nearly every group a walk over its members.
        let mut cohorts = membership.members.cohorts().iter();
        if cohorts.all(|cohort| cohort.reads_all_that_it_owns(group.cluster)) {
            return Verdict::Clear;
        }

        let mut cases = Vec::new();
        for member in membership.members.iter() {
            if member.assignment.is_none() {
                cases.push(Verdict::Unknown);
            }
            for owned in member
                .owned()
                .iter()
                .filter(|owned| !owned.partitions.is_empty())
            {
                let topic = owned.topic.name(group.cluster);
                match topic.and_then(|topic| Some((topic, member.subscribes_to(topic)?))) {
                    Some((_, true)) => {}
                    Some((topic, false)) => cases.push(Verdict::Holds((
                        member.who.clone(),
                        topic.clone(),
                        owned.partitions.clone(),
                    ))),
                    None => cases.push(Verdict::Unknown),
                }
            }
        }
        let assigned_for = group.measures.assigned_for;
        Verdict::from_iter(cases).map(|strays| Self {
            strays,
            assigned_for,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(who, topic, partitions): &(Identity, Name, Vec<i32>)| {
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

    #[test]
    fn its_evidence_names_at_most_twenty_members() {
        let strays: [Member; 30] = std::array::from_fn(|number| Member {
            subscription: Some(Vec::new()),
            ..member(&format!("m{number}"), &[number as i32])
        });
        let evidence = words(AssignedNotSubscribed::check(&with_members(strays)));
        assert_eq!(evidence.matches("does not subscribe").count(), 20);
    }
}
