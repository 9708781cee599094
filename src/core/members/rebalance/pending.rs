//! The rebalance that is under way, or will be next.

use std::sync::Arc;

use super::change::{Change, Owners};
use super::{Cause, Departure, OperationContext, Rebalance};
use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::cluster::Cluster;
use crate::core::members::membership::Membership;
use crate::core::record::member::Identity;

/// A rebalance lists at most this many arrivals, departures and moves. The counters count all.
const MAX_LISTED: usize = 500;

/// What has happened since the last rebalance ended.
#[derive(Default)]
pub struct Pending {
    /// The membership that it left.
    pub baseline: Option<Arc<Membership>>,
    /// The partitions that it left without an owner.
    released: Owners,
    joined: Vec<Identity>,
    left: Vec<Departure>,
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

    pub fn add_arrival(&mut self, who: &Identity) {
        if self.joined.len() < MAX_LISTED {
            self.joined.push(who.clone());
        }
    }

    pub fn add_departure(&mut self, departure: Departure) {
        if self.left.len() < MAX_LISTED {
            self.left.push(departure);
        }
    }

    pub fn has_turnover(&self) -> bool {
        !self.joined.is_empty() || !self.left.is_empty()
    }

    /// Whether only a rebalance can have led to this membership.
    pub fn differs_from(&self, after: &Membership, cluster: &Cluster) -> bool {
        let has_changed = |before: &Arc<Membership>| {
            before.members != after.members
                && !Change::between(before, &self.released, after, cluster).is_empty()
        };
        self.has_turnover() || self.baseline.as_ref().is_some_and(has_changed)
    }

    /// Gives the rebalance that ended with this membership, and starts again from there.
    pub fn close(
        &mut self,
        after: &Arc<Membership>,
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
            to_generation: after.generation,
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
