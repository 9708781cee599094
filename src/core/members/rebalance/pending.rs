//! The rebalance that is under way, or will be next.

use std::sync::Arc;

use super::change::{Change, Owners};
use super::{Cause, Departure, OperationContext, Rebalance};
use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::members::membership::Membership;
use crate::core::record::member::Identity;

/// A rebalance lists at most this many arrivals, departures and moves. The counters count all.
pub const MAX_LISTED: usize = 500;

/// What has happened since the last rebalance ended.
#[derive(Default)]
pub struct Pending {
    /// The membership that it left.
    pub baseline: Option<Arc<Membership>>,
    /// The partitions that it left without an owner.
    released: Owners,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    /// When a newer protocol's epoch rose.
    pub opened_at: Option<BrokerTime>,
    /// The epoch that it rose to.
    pub opening_epoch: i32,
    /// Whether records are missing, so that nothing can be said of the cause.
    pub incomplete: bool,
    pub pause: Option<Span>,
    pub broker_reason: Option<Name>,
}

impl Pending {
    pub fn from_baseline(membership: &Arc<Membership>) -> Self {
        Self {
            baseline: Some(membership.clone()),
            ..Self::default()
        }
    }

    /// Gives the rebalance that ended with this membership, and starts again from there.
    pub fn close(
        &mut self,
        after: &Arc<Membership>,
        generation: i32,
        duration: Option<Span>,
        context: &OperationContext,
    ) -> Rebalance {
        let pending = std::mem::replace(self, Self::from_baseline(after));
        let mut rebalance = Rebalance {
            at: context.at,
            from_generation: pending
                .baseline
                .as_ref()
                .and_then(|baseline| baseline.generation),
            to_generation: generation,
            members: after.members.len(),
            pause: pending.pause,
            replayed: !context.live,
            ..Rebalance::default()
        };

        if !pending.incomplete {
            let before = pending.baseline.unwrap_or_else(Membership::simple);
            let change = Change::between(&before, &pending.released, after, context.cluster);
            rebalance.cause = Some(if after.members.is_empty() {
                Cause::MemberLeft
            } else if before.members.is_empty() {
                Cause::MemberJoined
            } else {
                change.cause(&pending.joined, &pending.left)
            });
            rebalance.partitions_moved = change
                .moves
                .iter()
                .map(|moved| moved.partitions.len())
                .sum();
            rebalance.moves = change.moves;
            rebalance.moves.truncate(MAX_LISTED);
            rebalance.joined = pending.joined;
            rebalance.left = pending.left;
            rebalance.duration = duration;
            rebalance.broker_reason = pending.broker_reason;
            rebalance.subscription_changes = change.subscription_changes;
            rebalance.subscription_changes.truncate(MAX_LISTED);
            if !after.members.is_empty() {
                self.released = change.released;
            }
        }
        rebalance
    }
}
