//! A group's past lag, from memory and from the history file together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::events::{cut_short, history_problem};
use super::moment;
use crate::clock;
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::history::History;
use crate::store::Store;

const MOST_SAMPLES: i64 = 1500;

/// How far back to go.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct LagQuery {
    /// RFC 3339, or a duration that means "ago". An hour by default.
    pub since: Option<String>,
}

/// The reply of a group's `lag` route, oldest first. A long period keeps the worst of each interval.
#[derive(Serialize, JsonSchema)]
pub struct LagHistory {
    pub samples: Vec<LagSample>,
    /// Why older samples may be missing.
    pub history_problem: Option<String>,
}

/// A group at one moment.
#[derive(Serialize, JsonSchema)]
pub struct LagSample {
    pub at: String,
    pub lag: Option<i64>,
    pub lag_seconds: Option<f64>,
    pub read_per_second: Option<f32>,
    pub written_per_second: Option<f32>,
}

impl LagHistory {
    pub fn of(
        group: &str,
        store: &Store,
        history: Option<&History>,
        query: &LagQuery,
        now: WallTime,
    ) -> Result<Self, String> {
        let since =
            moment("since", query.since.as_ref(), now)?.unwrap_or(now - Span::from_hours(1));
        let cut = history.and_then(|it| cut_short("lag", it.cuts().lag, Some(since)));
        let mut history_problem = history_problem(store).or(cut);
        let mut points = store.lag_points(group);
        match history.map(|history| history.lag_points(group, since)) {
            Some(Ok(stored)) => points.extend(stored),
            Some(Err(error)) => history_problem = Some(format!("cannot read the history: {error}")),
            None => {}
        }
        points.retain(|point| point.at >= since);
        points.sort_by_key(|point| point.at);
        points.dedup_by_key(|point| point.at);

        let first = points.first().map_or(now, |point| point.at);
        let interval = now.since(first).as_millis() / MOST_SAMPLES + 1;
        let number = |point: &LagPoint| point.at.since(first).as_millis() / interval;
        let intervals = points.chunk_by(|one, next| number(one) == number(next));
        Ok(Self {
            samples: intervals
                .filter_map(LagPoint::worst)
                .map(LagSample::of)
                .collect(),
            history_problem,
        })
    }
}

impl LagSample {
    fn of(point: LagPoint) -> Self {
        Self {
            at: clock::format(point.at),
            lag: point.lag,
            lag_seconds: point.age.map(Span::as_secs_f64),
            read_per_second: point.read,
            written_per_second: point.written,
        }
    }
}
