//! Turns a group's successive memberships into a history of rebalances.

mod change;
mod departure;
mod polled_state;
mod tracker;

pub use change::{Cause, Move};
pub use departure::{Departure, Reason};
pub use tracker::{OperationContext, Tracker};

use super::membership::Identity;
use super::time::{BrokerTime, Span};

/// One completed rebalance.
#[derive(Debug, PartialEq)]
pub struct Rebalance {
    /// When it ended.
    pub at: BrokerTime,
    pub from_generation: Option<i32>,
    pub to_generation: i32,
    /// `None` where compaction removed what came before.
    pub cause: Option<Cause>,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    pub moves: Vec<Move>,
    pub partitions_moved: usize,
    /// 0 when the last member left, which is recorded but not counted as a rebalance.
    pub members: usize,
    pub duration: Option<Span>,
    pub replayed: bool,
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
