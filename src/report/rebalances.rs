//! Rebalances, newest first.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::seconds;
use crate::clock;
use crate::core::Name;
use crate::core::membership::Identity;
use crate::core::rebalance::{self, Cause, Departure, Move};

#[derive(Default, Serialize, Deserialize)]
pub struct RebalanceQuery {
    pub cause: Option<Cause>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct RebalanceList {
    pub total: usize,
    pub rebalances: Vec<Rebalance>,
}

#[derive(Serialize, Deserialize)]
pub struct Rebalance {
    pub group: Name,
    pub at: String,
    pub from_generation: Option<i32>,
    pub to_generation: i32,
    pub cause: Option<Cause>,
    pub duration_seconds: Option<f64>,
    pub replayed: bool,
    pub member_count: usize,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    pub partitions_moved: usize,
    pub moves: Vec<Move>,
}

impl RebalanceList {
    /// Each group's history comes oldest first.
    pub fn of(
        history: impl IntoIterator<Item = (Name, Arc<rebalance::Rebalance>)>,
        query: &RebalanceQuery,
    ) -> Self {
        let mut history: Vec<_> = history
            .into_iter()
            .filter(|(_, it)| query.cause.is_none() || it.cause == query.cause)
            .collect();
        history.sort_by_key(|(_, rebalance)| rebalance.at);
        let rebalances = history
            .iter()
            .rev()
            .take(query.limit.unwrap_or(usize::MAX))
            .map(|(group, it)| Rebalance {
                group: group.clone(),
                at: clock::format(it.at),
                from_generation: it.from_generation,
                to_generation: it.to_generation,
                cause: it.cause,
                duration_seconds: it.duration.map(seconds),
                replayed: it.replayed,
                member_count: it.members,
                joined: it.joined.clone(),
                left: it.left.clone(),
                partitions_moved: it.partitions_moved,
                moves: it.moves.clone(),
            });
        Self {
            total: history.len(),
            rebalances: rebalances.collect(),
        }
    }
}
