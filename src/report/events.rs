//! Events and past lag: what is in memory, together with what the history file holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{moment, page_size};
use crate::clock;
use crate::core::base::Name;
use crate::core::base::events::{self, EventFilter, EventKind};
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::history::History;
use crate::store::Store;

/// Further back than this, ask with `until`.
const LARGEST_OFFSET: usize = 50_000;
const MOST_SAMPLES: usize = 1500;

/// Which events to list.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventQuery {
    /// RFC 3339, or a duration that means "ago".
    pub since: Option<String>,
    /// The same.
    pub until: Option<String>,
    /// The group's exact name.
    pub group: Option<String>,
    pub kind: Option<EventKind>,
    pub limit: Option<usize>,
    /// How many to pass over.
    pub offset: Option<usize>,
}

/// The reply of the `events` route, newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EventList {
    pub events: Vec<Event>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
    /// Why older events may be missing.
    pub history_problem: Option<String>,
}

/// Something that changed for a group.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub at: String,
    pub group: Name,
    pub kind: EventKind,
    /// The cause, status, finding, alert, way of skipping, instance id or topic that it is about.
    pub subject: Option<String>,
    pub summary: String,
    /// Whether it happened, or already held, before lagtail was watching.
    pub replayed: bool,
}

impl EventList {
    pub fn of(
        store: Option<&Store>,
        history: Option<&History>,
        query: &EventQuery,
        now: WallTime,
    ) -> Result<Self, String> {
        let filter = EventFilter {
            since: moment("since", query.since.as_ref(), now)?,
            until: moment("until", query.until.as_ref(), now)?,
            group: query.group.clone(),
            kind: query.kind,
        };
        let offset = query.offset.unwrap_or(0);
        if offset > LARGEST_OFFSET {
            return Err(format!(
                "offset: at most {LARGEST_OFFSET}; go further back with until"
            ));
        }
        let end = offset + page_size(query.limit);

        let mut found = store.map_or(Vec::new(), |store| store.events(&filter, end + 1));
        let mut history_problem = store.and_then(history_problem);
        match history.map(|history| history.events(&filter, end + 1)) {
            Some(Ok(stored)) => found.extend(stored.into_iter().map(Arc::new)),
            Some(Err(error)) => history_problem = Some(format!("cannot read the history: {error}")),
            None => {}
        }
        // The file's copy comes later and wins: it may have been seen live, and so say more.
        let in_order: BTreeMap<_, _> = found.iter().map(|event| (&event.key, event)).collect();
        let page = in_order.values().rev().take(end).skip(offset);
        Ok(Self {
            events: page.map(|event| Event::of(event)).collect(),
            next_offset: (in_order.len() > end).then_some(end),
            history_problem,
        })
    }
}

fn history_problem(store: &Store) -> Option<String> {
    store.health().activity.history?.err()
}

impl Event {
    fn of(event: &events::Event) -> Self {
        Self {
            at: clock::format(event.key.at),
            group: event.key.group.clone(),
            kind: event.key.kind,
            subject: event.subject.clone(),
            summary: event.summary.clone(),
            replayed: event.replayed,
        }
    }
}

/// How far back to go.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct LagQuery {
    /// RFC 3339, or a duration that means "ago". An hour by default.
    pub since: Option<String>,
}

/// The reply of a group's `lag` route, oldest first. A long period is thinned to its worst samples.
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
        let mut history_problem = history_problem(store);
        let mut points = store.lag_points(group);
        match history.map(|history| history.lag_points(group, since)) {
            Some(Ok(stored)) => points.extend(stored),
            Some(Err(error)) => history_problem = Some(format!("cannot read the history: {error}")),
            None => {}
        }
        points.retain(|point| point.at >= since);
        points.sort_by_key(|point| point.at);
        points.dedup_by_key(|point| point.at);

        let runs = points.chunks(points.len().div_ceil(MOST_SAMPLES).max(1));
        let worst = runs.filter_map(|run| run.iter().max_by_key(|point| (point.age, point.lag)));
        Ok(Self {
            samples: worst.map(LagSample::of).collect(),
            history_problem,
        })
    }
}

impl LagSample {
    fn of(point: &LagPoint) -> Self {
        Self {
            at: clock::format(point.at),
            lag: point.lag,
            lag_seconds: point.age.map(Span::as_secs_f64),
            read_per_second: point.read,
            written_per_second: point.written,
        }
    }
}
