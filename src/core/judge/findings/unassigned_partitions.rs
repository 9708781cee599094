//! A partition of a subscribed topic has no owner that reads it.
//!
//! If it is new, lower `metadata.max.age.ms`. Otherwise make the subscriptions alike.

use crate::core::base::Name;
use crate::core::base::humanize::{count, list};
use crate::core::judge::{GroupFacts, Rule, Verdict};
use crate::core::members::membership::coverage;

#[derive(Debug)]
pub struct UnassignedPartitions(Vec<(Name, Vec<i32>)>);

impl Rule for UnassignedPartitions {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(membership) = group.membership else {
            return Verdict::Unknown;
        };
        let is_rebalancing = group.is_rebalancing();
        let topics = coverage::unassigned(membership, group.cluster).into_iter();
        let cases = topics.map(|(topic, unassigned)| match unassigned {
            Some(partitions) if partitions.is_empty() => Verdict::Clear,
            // Between two owners, a partition has none.
            Some(partitions) if !is_rebalancing => Verdict::Holds((topic.clone(), partitions)),
            _ => Verdict::clear_unless(!group.cluster.missing.contains(topic)),
        });
        Verdict::from_iter(cases).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(topic, partitions): &(Name, Vec<i32>)| {
            let amount = count(partitions.len(), "partition");
            format!(
                "No subscriber owns {amount} of {topic} ({}).",
                list(partitions)
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Nobody reads these partitions. If they are new, lower the clients' \
         metadata.max.age.ms; otherwise make every member subscribe to the same topics."
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn a_partition_may_lack_an_owner_while_a_rebalance_is_open() {
        assert!(UnassignedPartitions::check(&with_members([member("a", &[0, 1])])).is_clear());
        let mut group = with_members([member("a", &[0])]);
        assert_eq!(
            words(UnassignedPartitions::check(&group)),
            "No subscriber owns 1 partition of orders (1)."
        );
        group.rebalancing_for = Some(seconds(3));
        assert!(UnassignedPartitions::check(&group).is_unknown());
    }
}
