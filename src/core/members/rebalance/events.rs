//! Rebalances and static restarts, as events.

use std::collections::BTreeMap;

use super::{Cause, OperationContext, Reason, Rebalance};
use crate::core::base::events::{Event, EventKind};
use crate::core::base::humanize::{count, list};
use crate::core::members::membership::Difference;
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
    let summary = format!(
        "{}. Generation {} has {}.",
        changes.join(", and "),
        rebalance.to_generation,
        count(rebalance.members, "member")
    );

    let mut event = Event::new(
        context.group,
        EventKind::Rebalance,
        rebalance.at.as_wall_time(),
        summary,
    );
    // A replay may no longer know the cause, and must still find the same event.
    event.key.distinction = format!("{:010}", rebalance.to_generation);
    event.subject = cause.map(String::from);
    context.events.add(event.replayed_if(rebalance.replayed));
}

/// A static member that restarts keeps its place, under a new member id.
pub fn announce_static_restarts(difference: &Difference, context: &OperationContext) {
    let mut earlier_ids = BTreeMap::new();
    for member in &difference.before {
        if let Some(instance) = &member.who.instance_id {
            earlier_ids.insert(instance, &member.who.member_id);
        }
    }
    for who in difference.after.iter().map(|member| &member.who) {
        if let Some(instance) = &who.instance_id
            && earlier_ids
                .get(instance)
                .is_some_and(|id| **id != who.member_id)
        {
            let summary = format!("{} restarted, and kept its place.", who.describe());
            let event = Event::new(
                context.group,
                EventKind::StaticRestart,
                context.at.as_wall_time(),
                summary,
            );
            context
                .events
                .add(event.about(instance).replayed_if(!context.live));
        }
    }
}
