//! What Prometheus is told of one cluster's alerts.
//!
//! Prometheus keeps an alert whose series goes missing, so that a restart resolves none. An alert
//! that ends must therefore be served as 0 for a while, even if its group or its labels are gone.

use std::collections::BTreeMap;

use super::AlertKind;
use crate::core::base::Name;
use crate::core::base::time::{Instant, Span};

/// Longer than any of the rules keeps an alert.
const ENDED_IS_SERVED_FOR: Span = Span::from_mins(15);

#[derive(Clone, Debug, PartialEq)]
pub struct AlertSeries {
    pub group: Name,
    pub kind: AlertKind,
    /// Its policy's.
    pub labels: BTreeMap<String, String>,
    pub is_firing: bool,
}

struct Entry {
    series: AlertSeries,
    /// When it last fired, or when it ended.
    at: Instant,
}

impl Entry {
    fn end(&mut self, now: Instant) {
        if std::mem::take(&mut self.series.is_firing) {
            self.at = now;
        }
    }
}

#[derive(Default)]
pub struct AlertBoard {
    groups: BTreeMap<Name, Vec<Entry>>,
    updated_at: Option<Instant>,
}

impl AlertBoard {
    /// Takes all alerts that fire now, and those that have just ended.
    pub fn update(&mut self, news: Vec<AlertSeries>, now: Instant) {
        for series in news {
            let entries = self.groups.entry(series.group.clone()).or_default();
            entries.retain(|it| it.series.kind != series.kind || it.series.labels != series.labels);
            for with_old_labels in entries
                .iter_mut()
                .filter(|it| it.series.kind == series.kind)
            {
                with_old_labels.end(now);
            }
            entries.push(Entry { series, at: now });
        }
        self.groups.retain(|_, entries| {
            entries.retain(|entry| now.since(entry.at) <= ENDED_IS_SERVED_FOR);
            !entries.is_empty()
        });
        self.updated_at = Some(now);
    }

    pub fn note_deletion(&mut self, group: &str, now: Instant) {
        for entry in self.groups.get_mut(group).into_iter().flatten() {
            entry.end(now);
        }
    }

    /// An alert that neither fires nor was seen to end is left out.
    pub fn series(&self) -> Vec<AlertSeries> {
        let is_known = |it: &&Entry| !it.series.is_firing || Some(it.at) == self.updated_at;
        let known = self.groups.values().flatten().filter(is_known);
        known.map(|entry| entry.series.clone()).collect()
    }
}
