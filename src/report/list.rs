//! The list of groups.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::Summary;
use crate::core::findings::FindingKind;
use crate::core::status::Status;
use crate::core::store::Store;
use crate::core::view::GroupView;
use crate::core::viewer::Viewer;
use crate::core::{Millis, labelled};

labelled! {
    Sort { Worst = "worst", Name = "name", Lag = "lag", Seconds = "seconds", CommitRate = "commit-rate" }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupQuery {
    /// Part of the name of the group or of one of its topics, in any case.
    pub search: Option<String>,
    pub status: Option<Status>,
    pub finding: Option<FindingKind>,
    pub offsets_partition: Option<i32>,
    pub sort: Option<Sort>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct GroupList {
    /// False while the list may be incomplete.
    pub ready: bool,
    /// How many matched, before the limit.
    pub total: usize,
    pub groups: Vec<Summary>,
}

impl GroupList {
    pub fn of(store: &Store, query: &GroupQuery, now: Millis) -> Self {
        let ready = store.is_ready();
        let mut views = Viewer::new(store, now).groups();
        let search = query.search.as_deref().unwrap_or_default().to_lowercase();
        views.retain(|view| {
            let mut names =
                std::iter::once(&view.name).chain(view.topics.iter().map(|topic| &topic.name));
            names.any(|name| name.to_lowercase().contains(&search))
                && query
                    .status
                    .is_none_or(|status| view.status == Some(status))
                && query
                    .finding
                    .is_none_or(|kind| view.findings.iter().any(|finding| finding.kind == kind))
                && query
                    .offsets_partition
                    .is_none_or(|partition| view.offsets_partition == Some(partition))
        });
        let commit_rate = |view: &GroupView| {
            view.logged
                .as_ref()
                .map(|it| (it.commit_rate * 1000.0) as i64)
        };
        match query.sort.unwrap_or(Sort::Worst) {
            Sort::Name => {}
            Sort::Lag => views.sort_by_cached_key(|view| Reverse(view.lag())),
            Sort::Seconds => views.sort_by_cached_key(|view| Reverse(view.max_age())),
            Sort::CommitRate => views.sort_by_cached_key(|view| Reverse(commit_rate(view))),
            Sort::Worst => views.sort_by_cached_key(|view| {
                let trouble = (
                    view.findings.len(),
                    view.unknown_lag() > Some(0),
                    view.max_age(),
                    view.lag(),
                );
                (view.status.unwrap_or(Status::Ok), Reverse(trouble))
            }),
        }
        let groups = views
            .iter()
            .take(query.limit.unwrap_or(usize::MAX))
            .map(Summary::of)
            .collect();
        Self {
            ready,
            total: views.len(),
            groups,
        }
    }
}
