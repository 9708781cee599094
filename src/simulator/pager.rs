//! Stands for Prometheus with the shipped rules: what lagtail serves wins, and an alert that it no
//! longer serves is kept for a while.

use std::collections::BTreeMap;

use crate::core::base::Name;
use crate::core::base::time::Span;
use crate::core::judge::alerts::AlertKind;
use crate::store::Store;

fn kept_for(kind: AlertKind) -> Span {
    match kind {
        AlertKind::Behind | AlertKind::NeverCommitted => Span::from_mins(14),
        _ => Span::from_mins(10),
    }
}

/// One alert, from its firing to its end.
#[derive(Clone, Debug)]
pub struct Page {
    pub group: Name,
    pub kind: AlertKind,
    pub labels: BTreeMap<String, String>,
    pub fired_at: Span,
    pub resolved_at: Option<Span>,
    served_at: Span,
}

impl Page {
    /// Whether it ended only because lagtail had been silent on it for too long.
    pub fn was_lost(&self) -> bool {
        self.resolved_at
            .is_some_and(|at| at - self.served_at > kept_for(self.kind))
    }
}

#[derive(Default)]
pub struct Pager {
    /// Oldest first.
    pub pages: Vec<Page>,
}

impl Pager {
    /// `time` is that since the scenario began.
    pub fn scrape(&mut self, store: &Store, time: Span) {
        for page in self.open_pages() {
            if time - page.served_at > kept_for(page.kind) {
                page.resolved_at = Some(time);
            }
        }
        for series in store.alert_series() {
            let is_the_same = |page: &&mut Page| {
                (&page.group, page.kind, &page.labels)
                    == (&series.group, series.kind, &series.labels)
            };
            let open = self.open_pages().find(is_the_same);
            match (open, series.is_firing) {
                (Some(page), true) => page.served_at = time,
                (Some(page), false) => page.resolved_at = Some(time),
                (None, true) => self.pages.push(Page {
                    group: series.group,
                    kind: series.kind,
                    labels: series.labels,
                    fired_at: time,
                    resolved_at: None,
                    served_at: time,
                }),
                (None, false) => {}
            }
        }
    }

    fn open_pages(&mut self) -> impl Iterator<Item = &mut Page> {
        self.pages.iter_mut().filter(|it| it.resolved_at.is_none())
    }
}
