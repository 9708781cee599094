//! Rebalances, newest first.

use std::iter;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::core::base::Name;
use crate::core::base::time::{Span, WallTime};
use crate::core::members::rebalance::{self, Cause, Departure, Move, SubscriptionChange};
use crate::core::record::member::Identity;
use crate::hosts::Hosts;

/// Which rebalances to list.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct RebalanceQuery {
    pub cause: Option<Cause>,
    /// RFC 3339, or a duration that means "ago".
    pub since: Option<String>,
    pub limit: Option<usize>,
}

/// The reply of the `rebalances` routes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RebalanceList {
    /// How many matched, before the limit.
    pub total: usize,
    pub rebalances: Vec<Rebalance>,
}

/// How a rebalance came to be known. A polled one has no generations, and may stand for several.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Observed {
    Log,
    Poll,
}

/// One completed rebalance.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Rebalance {
    pub group: Name,
    pub at: String,
    pub observed: Observed,
    pub from_generation: Option<i32>,
    pub to_generation: Option<i32>,
    pub cause: Option<Cause>,
    pub duration_seconds: Option<f64>,
    pub replayed: bool,
    pub member_count: usize,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    pub partitions_moved: usize,
    pub moves: Vec<Move>,
    pub subscription_changes: Vec<SubscriptionChange>,
    pub pause_seconds: Option<f64>,
    pub broker_reason: Option<Name>,
}

/// The rebalances that a query picks, which share their contents with the groups' histories.
pub struct PickedRebalances {
    total: usize,
    /// Newest first.
    picked: Vec<(Name, Arc<rebalance::Rebalance>)>,
}

impl PickedRebalances {
    /// Each group's history comes oldest first.
    pub fn of(
        history: impl IntoIterator<Item = (Name, Arc<rebalance::Rebalance>)>,
        query: &RebalanceQuery,
        now: WallTime,
    ) -> Result<Self, String> {
        let since = super::moment("since", query.since.as_ref(), now)?;
        let mut picked = Vec::from_iter(history);
        picked.retain(|(_, rebalance)| Some(rebalance.at.as_wall_time()) >= since);
        if query.cause.is_some() {
            picked.retain(|(_, rebalance)| rebalance.cause == query.cause);
        }
        picked.sort_by_key(|(_, rebalance)| rebalance.at);
        picked.reverse();

        let total = picked.len();
        picked.truncate(query.limit.unwrap_or(usize::MAX));
        picked.shrink_to_fit();
        Ok(Self { total, picked })
    }

    pub fn bytes_held(&self) -> usize {
        size_of_val(&self.picked[..])
    }

    /// The JSON of a `RebalanceList`, made as it is asked for, in chunks of about this size.
    pub fn into_json(self, chunk_size: usize, hosts: Hosts) -> impl Iterator<Item = Vec<u8>> {
        let opening = format!(r#"{{"total":{},"rebalances":["#, self.total);
        let mut left = self.picked.into_iter().enumerate();
        let items = iter::from_fn(move || {
            let mut chunk = Vec::new();
            while chunk.len() < chunk_size
                && let Some((index, (group, rebalance))) = left.next()
            {
                if index > 0 {
                    chunk.push(b',');
                }
                hosts.write(&Rebalance::of(&group, &rebalance), &mut chunk);
            }
            (!chunk.is_empty()).then_some(chunk)
        });
        iter::once(opening.into_bytes())
            .chain(items)
            .chain([b"]}".to_vec()])
    }
}

impl RebalanceList {
    /// Each group's history comes oldest first.
    pub fn of(
        history: impl IntoIterator<Item = (Name, Arc<rebalance::Rebalance>)>,
        query: &RebalanceQuery,
        now: WallTime,
    ) -> Result<Self, String> {
        let PickedRebalances { total, picked } = PickedRebalances::of(history, query, now)?;
        let rebalances = picked
            .iter()
            .map(|(group, rebalance)| Rebalance::of(group, rebalance))
            .collect();
        Ok(Self { total, rebalances })
    }
}

impl Rebalance {
    fn of(group: &Name, rebalance: &rebalance::Rebalance) -> Self {
        Self {
            group: group.clone(),
            at: clock::format(rebalance.at.as_wall_time()),
            observed: match rebalance.polled_between {
                Some(_) => Observed::Poll,
                None => Observed::Log,
            },
            from_generation: rebalance.from_generation,
            to_generation: rebalance.to_generation,
            cause: rebalance.cause,
            duration_seconds: rebalance.duration.map(Span::as_secs_f64),
            replayed: rebalance.replayed,
            member_count: rebalance.members,
            joined: rebalance.joined.clone(),
            left: rebalance.left.clone(),
            partitions_moved: rebalance.partitions_moved,
            moves: rebalance.moves.clone(),
            subscription_changes: rebalance.subscription_changes.clone(),
            pause_seconds: rebalance.pause.map(Span::as_secs_f64),
            broker_reason: rebalance.broker_reason.clone(),
        }
    }
}
