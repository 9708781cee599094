//! A rebalance has been open for 60 seconds, waiting for a member that does not poll.
//!
//! Find the handler that hangs, or have it take fewer records at a time.

use crate::core::base::humanize::span;
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::record::member::Identity;

#[derive(Debug)]
pub struct StuckRebalance {
    open_for: Span,
    waits_for: Vec<Identity>,
}

impl Rule for StuckRebalance {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let (Some(membership), Some(open_for)) = (group.membership, group.rebalancing_for) else {
            return Verdict::clear_unless(group.has_members() != Some(false));
        };
        let limit = group.rules.stuck_after;
        // In an outage no member can rejoin, so that time does not count.
        let was_out_of_sight = group
            .measures
            .seen_for
            .is_some_and(|seen_for| seen_for < limit);
        if open_for < limit || was_out_of_sight {
            return Verdict::clear_unless(was_out_of_sight && group.is_rebalancing());
        }
        Verdict::Holds(Self {
            open_for,
            waits_for: membership.waiting_for(),
        })
    }

    fn evidence(&self) -> Vec<String> {
        let mut evidence = vec![format!(
            "The rebalance has been open for {}.",
            span(self.open_for)
        )];
        if !self.waits_for.is_empty() {
            evidence.push(format!(
                "It waits for {}.",
                Identity::describe_all(&self.waits_for)
            ));
        }
        evidence
    }

    fn advice(&self) -> &'static str {
        "A member is not polling, and the group waits for it up to its poll limit or rebalance \
         timeout. Find the handler that hangs, or have it take fewer records at a time."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn only_time_in_sight_counts() {
        let mut group = with_members([member("a", &[0])]);
        assert!(StuckRebalance::check(&group).is_unknown());
        group.rebalancing_for = Some(seconds(59));
        assert!(StuckRebalance::check(&group).is_clear());
        group.rebalancing_for = Some(seconds(300));
        assert!(StuckRebalance::check(&group).holds());
        group.measures.seen_for = Some(seconds(10));
        assert!(StuckRebalance::check(&group).is_unknown());
    }
}
