//! The finding for a rebalance that does not end.

use super::{Detection, FindingInput};
use crate::core::humanize::{list, span};
use crate::core::membership::Identity;

pub(super) fn stuck_rebalance(input: &FindingInput) -> Detection {
    let open_for = input.rebalancing_for.unwrap_or_default();
    if open_for < input.rules.stuck_after {
        return Detection::default();
    }

    let mut evidence = vec![format!(
        "The rebalance has been open for {}.",
        span(open_for)
    )];
    let waiting_for = input.membership.waiting_for();
    if !waiting_for.is_empty() {
        let names = list(waiting_for.iter().map(Identity::describe));
        evidence.push(format!("It waits for {names}."));
    }
    let advice = "A member is not polling, and the group waits for it up to max.poll.interval.ms. \
                  Find the handler that hangs, or lower max.poll.records.";
    Detection { evidence, advice }
}
