//! Keeps and logs the events, and the trends that are drawn beside them.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::info;

use super::Store;
use crate::core::base::Name;
use crate::core::base::events::{Event, EventFilter, EventKind};
use crate::core::base::time::{Now, WallTime};
use crate::core::group::trends::{LagPoint, Reading};

impl Store {
    pub(super) fn record_events(&self, events: Vec<Event>, now: Now) {
        for event in events.into_iter().map(Arc::new) {
            let is_news = self.events.with(|stream| stream.add(&event)) && !event.replayed;
            if event.key.kind == EventKind::GroupDeleted && is_news {
                self.learnt()
                    .alerts
                    .with(|board| board.note_deletion(&event.key.group, now.instant));
            }
            if is_news && self.log_budget.with(|budget| budget.may_log(now.instant)) {
                info!(
                    event = event.key.kind.label(),
                    group = &*event.key.group,
                    subject = event.subject.as_deref(),
                    summary = event.summary.as_str(),
                    "event"
                );
            }
        }
    }

    /// Call it at the end of each round.
    pub(super) fn keep_the_timeline(&self, now: Now) {
        let left_out = self.log_budget.with(|budget| budget.renew(now.instant));
        if left_out > 0 {
            info!(
                left_out,
                "events came too fast to log; the API has them all"
            );
        }

        if self.is_ready()
            && self
                .learnt()
                .trends
                .with(|trends| trends.is_due(&self.rules, now))
        {
            let mut readings = Vec::new();
            self.each_partition_at(now, |partition, context| {
                let mut views = Vec::new();
                partition.add_views(&mut views, context);
                readings.extend(views.iter().map(Reading::of));
            });
            let cluster = self.cluster();
            let samples = self.samples();
            self.learnt()
                .trends
                .with(|trends| trends.record(readings, &cluster, &samples, &self.rules, now));
        }
    }

    /// Newest first.
    pub fn events(&self, filter: &EventFilter, limit: usize) -> Vec<Arc<Event>> {
        self.events.with(|stream| stream.newest(filter, limit))
    }

    /// Oldest first.
    pub fn lag_points(&self, group: &str) -> Vec<LagPoint> {
        self.learnt().trends.with(|trends| trends.points(group))
    }

    /// Each group's worst point after this time, by name.
    pub fn worst_lag_points(&self, after: Option<WallTime>) -> Vec<(Name, LagPoint)> {
        self.learnt()
            .trends
            .with(|trends| trends.worst_points(after))
    }

    pub fn written_per_second(&self, topic: &str) -> Option<f32> {
        self.learnt()
            .trends
            .with(|trends| trends.written_per_second(topic))
    }

    /// Call it before anything is observed, and then `recall` once the file has been read.
    pub fn expect_history(&self) {
        self.recalled.replace(None);
        self.events.with(|stream| stream.keep_unsaved());
    }

    /// Oldest first.
    pub fn unsaved_events(&self, filter: &EventFilter, limit: usize) -> Vec<Arc<Event>> {
        self.events.with(|stream| stream.unsaved(filter, limit))
    }

    pub fn mark_events_saved(&self, count: usize) {
        self.events.with(|stream| stream.mark_saved(count));
    }

    /// Those that never reached the history file.
    pub fn dropped_events(&self) -> u64 {
        self.events.with(|stream| stream.dropped())
    }

    pub fn announce_start(&self, now: Now) {
        self.events
            .with(|stream| stream.add(&Arc::new(Event::start(now.wall))));
    }

    /// For any name, whether or not there is such a group.
    pub fn labels_of(&self, group: &str) -> BTreeMap<String, String> {
        let policy = self.policies.get().resolve(group);
        policy.map(|it| it.labels).unwrap_or_default()
    }

    /// Returns whether this differs from the last attempt's outcome.
    pub fn note_history(&self, outcome: Result<(), String>) -> bool {
        let outcome = Some(outcome);
        self.activity
            .with(|activity| std::mem::replace(&mut activity.history, outcome.clone()) != outcome)
    }
}
