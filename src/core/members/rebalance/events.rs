//! Rebalances, as events.

use super::{Cause, OperationContext, Reason, Rebalance};
use crate::core::base::events::{Event, EventKind, POLLED};
use crate::core::base::humanize::{count, list};
use crate::core::record::member::Identity;

pub fn announce_rebalance(rebalance: &Rebalance, context: &OperationContext) {
    let mut changes = Vec::new();
    if !rebalance.left.is_empty() {
        let told = rebalance
            .left
            .iter()
            .map(|departure| match departure.probable_reason {
                Reason::Unknown => departure.who.describe(),
                reason => format!("{} (probably {})", departure.who.describe(), reason.label()),
            });
        changes.push(format!("{} left", list(told)));
    }
    if !rebalance.joined.is_empty() {
        changes.push(format!(
            "{} joined",
            list(rebalance.joined.iter().map(Identity::describe))
        ));
    }
    let cause = rebalance.cause.map(Cause::label);
    if changes.is_empty() {
        changes.push(format!("It rebalanced ({})", cause.unwrap_or("unknown")));
    }
    let whole = match rebalance.to_generation {
        Some(generation) => format!("Generation {generation}"),
        None => "The group".into(),
    };
    let (changes, members) = (changes.join(", and "), count(rebalance.members, "member"));
    let summary = format!("{changes}. {whole} has {members}.");

    let mut event = Event::new(
        context.group,
        EventKind::Rebalance,
        rebalance.at.as_wall_time(),
        summary,
    );
    // A replay may no longer know the cause, and must still find the same event.
    event.key.distinction = match rebalance.to_generation {
        Some(generation) => format!("{generation:010}"),
        None => POLLED.into(),
    };
    event.subject = cause.map(String::from);
    context.events.add(event.replayed_if(rebalance.replayed));
}
