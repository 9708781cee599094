//! The list of groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::core::base::labelled;
use crate::core::base::time::Now;
use crate::core::frameworks::Framework;
use crate::core::group::view::GroupView;
use crate::core::judge::alerts::AlertKind;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::store::Store;

labelled! {
    /// The order of the list.
    Sort {
        Worst = "worst",
        Name = "name",
        Lag = "lag",
        Seconds = "seconds",
        CommitRate = "commit-rate",
    }
}

/// Which groups to list, and in what order.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupQuery {
    /// Part of the name of the group or of one of its topics, in any case.
    pub search: Option<String>,
    pub status: Option<Status>,
    pub finding: Option<FindingKind>,
    pub framework: Option<Framework>,
    /// An alert that is pending or firing.
    pub alert: Option<AlertKind>,
    /// Whether any alert is firing.
    pub alerting: Option<bool>,
    /// The exact name of a topic that it reads.
    pub topic: Option<String>,
    pub offsets_partition: Option<i32>,
    /// `name=value`, or only a name for any value.
    pub label: Option<String>,
    pub muted: Option<bool>,
    pub sort: Option<Sort>,
    pub limit: Option<usize>,
    /// How many to pass over.
    pub offset: Option<usize>,
}

/// The reply of the `groups` route.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GroupList {
    /// False while the list may be incomplete.
    pub ready: bool,
    /// How many matched, before the limit.
    pub total: usize,
    pub groups: Vec<Summary>,
}

impl GroupList {
    pub fn of(store: &Store, query: &GroupQuery, now: Now) -> Self {
        let ready = store.is_ready();
        Self::from_views(store.group_totals(now), ready, query)
    }

    pub fn from_views(mut views: Vec<GroupView>, ready: bool, query: &GroupQuery) -> Self {
        query.filter(&mut views);
        query.sort.unwrap_or(Sort::Worst).apply(&mut views);

        let shown = views
            .iter()
            .skip(query.offset.unwrap_or(0))
            .take(query.limit.unwrap_or(usize::MAX));
        Self {
            ready,
            total: views.len(),
            groups: shown.map(Summary::of).collect(),
        }
    }
}

impl GroupQuery {
    pub fn filter(&self, views: &mut Vec<GroupView>) {
        if let Some(search) = &self.search {
            let search = search.trim().to_lowercase();
            let matches = |name: &str| name.to_lowercase().contains(&search);
            views.retain(|view| {
                matches(&view.name) || view.topics.iter().any(|topic| matches(&topic.name))
            });
        }
        if self.status.is_some() {
            views.retain(|view| view.status == self.status);
        }
        if let Some(kind) = self.finding {
            views.retain(|view| view.findings.iter().any(|finding| finding.kind == kind));
        }
        if self.framework.is_some() {
            views.retain(|view| view.framework == self.framework);
        }
        if let Some(kind) = self.alert {
            views.retain(|view| view.alerts.iter().any(|alert| alert.kind == kind));
        }
        if let Some(alerting) = self.alerting {
            views.retain(|view| view.is_firing() == alerting);
        }
        if let Some(name) = &self.topic {
            views.retain(|view| view.topics.iter().any(|topic| *topic.name == **name));
        }
        if let Some(label) = &self.label {
            views.retain(|view| view.labels().is_some_and(|labels| has_label(labels, label)));
        }
        if let Some(muted) = self.muted {
            views.retain(|view| view.is_muted() == muted);
        }
        if self.offsets_partition.is_some() {
            views.retain(|view| view.offsets_partition == self.offsets_partition);
        }
    }
}

pub(super) fn has_label(labels: &BTreeMap<String, String>, label: &str) -> bool {
    match label.split_once('=') {
        Some((name, wanted)) => labels.get(name).is_some_and(|value| value == wanted),
        None => labels.contains_key(label),
    }
}

impl Sort {
    /// The views come sorted by name, and ties stay so.
    pub(super) fn apply(self, views: &mut [GroupView]) {
        match self {
            Self::Name => {}
            Self::Lag => views.sort_by_cached_key(|view| Reverse(view.lag())),
            Self::Seconds => views.sort_by_cached_key(|view| Reverse(view.max_age())),
            Self::CommitRate => views.sort_by_cached_key(|view| {
                let rate = view.logged.as_ref().map(|logged| logged.commit_rate);
                Reverse(rate.map(|per_second| (per_second * 1000.0) as i64))
            }),
            Self::Worst => views.sort_by_cached_key(|view| {
                let has_unknown_lag = view.unknown_lag() > Some(0);
                let trouble = (
                    view.findings.len(),
                    has_unknown_lag,
                    view.max_age(),
                    view.lag(),
                );
                (
                    view.is_muted(),
                    !view.is_firing(),
                    view.status.unwrap_or(Status::Ok),
                    Reverse(trouble),
                )
            }),
        }
    }
}
