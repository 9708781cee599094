//! Members of one group read different topics, so restarting one rebalances the others. Two Spring
//! `@KafkaListener`s with one default group id do this.
//!
//! Give each its own group id.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::base::Name;
use crate::core::base::humanize::list;
use crate::core::base::time::Span;
use crate::core::frameworks::topics::original;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct MixedSubscriptions {
    readers: BTreeMap<Vec<Name>, Vec<Identity>>,
    assigned_for: Span,
}

impl Rule for MixedSubscriptions {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership else {
            return Verdict::Unknown;
        };
        let cohorts = membership.members.cohorts();
        let subscriptions = || cohorts.iter().map(|cohort| &cohort.subscription);
        if subscriptions().any(Option::is_none) {
            return Verdict::Unknown;
        }
        // The readers of a topic's retries and dead letters belong with its own.
        let originals = || {
            let each = subscriptions().flatten();
            each.map(|topics| BTreeSet::from_iter(topics.iter().map(|it| original(it))))
        };
        if cohorts.len() < 2 || originals().min() == originals().max() {
            return Verdict::Clear;
        }

        let mut readers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for member in membership.members.iter() {
            let topics = member.subscription.clone().unwrap_or_default();
            readers.entry(topics).or_default().push(member.who.clone());
        }
        Verdict::Holds(Self {
            readers,
            assigned_for: group.measures.assigned_for,
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(topics, members): (&Vec<Name>, &Vec<Identity>)| {
            let topics = if topics.is_empty() {
                "nothing".into()
            } else {
                list(topics)
            };
            let verb = if members.len() == 1 { "reads" } else { "read" };
            format!("{} {verb} {topics}.", Identity::describe_all(members))
        };
        self.readers.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "These consumers read different topics under one group id, so restarting one of them \
         rebalances the others. Give each its own group id."
    }

    fn hold(&self) -> Hold {
        // Each step of a rolling deploy starts the hold again.
        Hold::Logged(self.assigned_for)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_two_subscriptions_that_are_both_known() {
        let check = |other| MixedSubscriptions::check(&with_members([member("a", &[0]), other]));
        let subscribing = |subscription| Member {
            subscription,
            ..member("b", &[1])
        };
        assert_eq!(
            words(check(subscribing(Some(Vec::new())))),
            "b on host reads nothing. a on host reads orders."
        );
        assert!(check(member("b", &[1])).is_clear());
        assert!(check(subscribing(None)).is_unknown());
    }
}
