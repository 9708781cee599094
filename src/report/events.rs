//! Events. They come from the history file where there is one, and otherwise from memory.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::has_label;
use super::{moment, page_size};
use crate::clock;
use crate::core::base::Name;
use crate::core::base::events::{self, EventFilter, EventKind};
use crate::core::base::time::WallTime;
use crate::history::History;
use crate::store::Store;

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
    /// Of the group: `name=value`, or only a name for any value.
    pub label: Option<String>,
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
    /// None for `lagtail_started`.
    pub group: Option<Name>,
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
        let mut page = Page::new(query, store);
        let mut problem = None;
        let mut is_from_the_file = false;
        if let Some(history) = history {
            // First, so that an event which is saved meanwhile is not missed.
            let own = store.filter(|_| !history.is_another_s());
            page.merge_with(own.map_or(Vec::new(), |it| it.unsaved_events(&filter, usize::MAX)));
            match history.visit_events(&filter, |event| page.take(&event)) {
                Ok(is_open) => is_from_the_file = is_open,
                Err(error) => problem = Some(format!("cannot read the history: {error}")),
            }
            problem = problem.or(cut_short("events", history.cuts().events, filter.since));
        }
        if !is_from_the_file {
            page = Page::new(query, store);
            page.merge_with(store.map_or(Vec::new(), |it| it.events(&filter, usize::MAX)));
        }

        let dropped = store.map_or(0, Store::dropped_events);
        let dropped = (dropped > 0)
            .then(|| format!("{dropped} events were dropped, as too many waited for the file"));
        Ok(page.finish(store.and_then(history_problem).or(problem).or(dropped)))
    }
}

/// Takes events newest first, and keeps only those of one page, however far back that is.
struct Page<'a> {
    query: &'a EventQuery,
    store: Option<&'a Store>,
    /// Whether each group has the label that is asked for.
    is_labelled: BTreeMap<Name, bool>,
    /// Still to be taken, oldest first.
    from_memory: Vec<Arc<events::Event>>,
    passed: usize,
    events: Vec<Event>,
}

impl<'a> Page<'a> {
    fn new(query: &'a EventQuery, store: Option<&'a Store>) -> Self {
        Self {
            query,
            store,
            is_labelled: BTreeMap::new(),
            from_memory: Vec::new(),
            passed: 0,
            events: Vec::new(),
        }
    }

    fn merge_with(&mut self, events: Vec<Arc<events::Event>>) {
        self.from_memory = events;
        self.from_memory
            .sort_by(|one, other| one.key.cmp(&other.key));
    }

    /// The file's copy of an event wins: it may have been seen live, and so say more.
    fn take(&mut self, stored: &events::Event) -> ControlFlow<()> {
        while let Some(newer) = self.from_memory.pop_if(|it| it.key >= stored.key) {
            if newer.key != stored.key {
                self.add(&newer)?;
            }
        }
        self.add(stored)
    }

    /// It keeps one more than a page, to know whether another follows.
    fn add(&mut self, event: &events::Event) -> ControlFlow<()> {
        if self.events.len() > page_size(self.query.limit) {
            return ControlFlow::Break(());
        }
        if !self.has_the_label(event) {
            return ControlFlow::Continue(());
        }
        if self.passed < self.query.offset.unwrap_or(0) {
            self.passed += 1;
        } else {
            self.events.push(Event::of(event));
        }
        ControlFlow::Continue(())
    }

    /// A gap concerns every team.
    fn has_the_label(&mut self, event: &events::Event) -> bool {
        let (Some(label), Some(group)) = (&self.query.label, event.group()) else {
            return true;
        };
        let look_up = || {
            self.store
                .is_some_and(|it| has_label(&it.labels_of(group), label))
        };
        *self
            .is_labelled
            .entry(group.clone())
            .or_insert_with(look_up)
    }

    fn finish(mut self, history_problem: Option<String>) -> EventList {
        while let Some(older) = self.from_memory.pop()
            && self.add(&older).is_continue()
        {}
        let size = page_size(self.query.limit);
        let next_offset = (self.events.len() > size).then_some(self.passed + size);
        self.events.truncate(size);
        EventList {
            events: self.events,
            next_offset,
            history_problem,
        }
    }
}

pub(super) fn history_problem(store: &Store) -> Option<String> {
    store.health().activity.history?.err()
}

/// `None` unless the cut falls in the period that was asked for.
pub(super) fn cut_short(
    what: &str,
    cut: Option<WallTime>,
    since: Option<WallTime>,
) -> Option<String> {
    let until = clock::format(cut.filter(|&cut| Some(cut) >= since)?);
    Some(format!(
        "the file had no room for {what} up to {until}; give it a larger volume or --history.max-megabytes"
    ))
}

impl Event {
    fn of(event: &events::Event) -> Self {
        Self {
            at: clock::format(event.key.at),
            group: event.group().cloned(),
            kind: event.key.kind,
            subject: event.subject.clone(),
            summary: event.summary.clone(),
            replayed: event.replayed,
        }
    }
}
