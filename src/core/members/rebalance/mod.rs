//! Turns a group's successive memberships into a history of rebalances.

mod change;
mod departure;
mod events;
mod handover;
mod history;
mod inference;
mod operation;
mod pending;
mod polled_state;
mod presence;
mod takeovers;
mod tracker;

pub use change::{Cause, Move, SubscriptionChange};
#[cfg(test)]
pub use departure::{Clues, Evidence};
pub use departure::{Departure, Reason, Stint};
pub use inference::Poll;
pub use operation::OperationContext;
pub use takeovers::Fencing;
pub use tracker::Tracker;

use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Instant, Span};
use crate::core::record::member::Identity;

/// One completed rebalance.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rebalance {
    /// When it ended.
    pub at: BrokerTime,
    pub from_generation: Option<i32>,
    pub to_generation: Option<i32>,
    /// `None` where compaction removed what came before.
    pub cause: Option<Cause>,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    pub moves: Vec<Move>,
    pub partitions_moved: usize,
    /// 0 when the last member left, which is recorded but not counted as a rebalance.
    pub members: usize,
    pub duration: Option<Span>,
    pub subscription_changes: Vec<SubscriptionChange>,
    /// How long its moved partitions went unread, summed. It grows as each is read again.
    pub pause: Option<Span>,
    /// Why it began, in the words of the broker's log.
    pub broker_reason: Option<Name>,
    pub replayed: bool,
    /// For one that was inferred from polls, the two between which it happened.
    pub polled_between: Option<(Instant, Instant)>,
}

impl Rebalance {
    /// Whether the group had no members before it.
    pub fn starts_from_empty(&self) -> bool {
        self.members > 0 && self.joined.len() == self.members && self.left.is_empty()
    }
}

/// What has happened to a group since its offsets partition caught up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    pub by_cause: [u64; Cause::ALL.len()],
    pub joined: u64,
    pub left: [u64; Reason::ALL.len()],
    pub partitions_moved: u64,
    /// The sum of the durations that are known.
    pub time_rebalancing: Span,
    /// The sum of the pauses that are known.
    pub pause: Span,
}

impl Counters {
    pub fn rebalances(&self) -> u64 {
        self.by_cause.iter().sum()
    }

    fn count(&mut self, rebalance: &Rebalance) {
        self.by_cause[rebalance.cause.unwrap_or(Cause::Unexplained) as usize] += 1;
        self.partitions_moved += rebalance.partitions_moved as u64;
        self.time_rebalancing += rebalance.duration.unwrap_or_default();
    }
}
