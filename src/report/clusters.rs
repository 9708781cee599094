//! The list of clusters.

use std::cmp::Reverse;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Sort, Summary};
use crate::core::base::time::Now;
use crate::core::group::view::GroupView;
use crate::core::judge::status::Status;
use crate::core::sources::zookeeper::Link;
use crate::store::Store;

const WORST_GROUPS: usize = 10;

/// The reply of the `clusters` route, worst first.
#[derive(Serialize, JsonSchema)]
pub struct ClusterList {
    pub clusters: Vec<ClusterSummary>,
}

#[derive(Serialize, JsonSchema)]
pub struct ClusterSummary {
    pub name: String,
    pub ready: bool,
    pub up: bool,
    /// Why its figures may be missing or out of date.
    pub problem: Option<String>,
    /// `None` until it is ready.
    pub group_count: Option<usize>,
    /// Those that have a bad status, a finding or a firing alert, and are not muted.
    pub groups_in_trouble: Option<usize>,
    pub worst_groups: Vec<Summary>,
}

impl ClusterList {
    pub fn of(stores: &[Arc<Store>], now: Now) -> Self {
        let summaries = stores
            .iter()
            .filter_map(|store| ClusterSummary::of(store, now));
        let mut clusters = Vec::from_iter(summaries);
        clusters.sort_by_cached_key(|cluster| {
            let worst = cluster.worst_groups.first().and_then(|group| group.status);
            (
                cluster.up,
                cluster.problem.is_none(),
                worst.unwrap_or(Status::Ok),
                Reverse(cluster.groups_in_trouble),
                cluster.name.clone(),
            )
        });
        Self { clusters }
    }
}

impl ClusterSummary {
    fn of(store: &Store, now: Now) -> Option<Self> {
        let name = store.name()?.into();
        let ready = store.is_ready();
        let health = store.health();
        let in_zookeeper = match health.zookeeper {
            Link::Lost(why) => Some(why),
            _ => None,
        };

        let mut views = store.group_totals(now);
        let group_count = views.len();
        views.retain(GroupView::is_in_trouble);
        Sort::Worst.apply(&mut views);
        Some(Self {
            name,
            ready,
            up: health.up,
            problem: health.problem.or(store.unready_reason()).or(in_zookeeper),
            group_count: ready.then_some(group_count),
            groups_in_trouble: (ready && health.up).then_some(views.len()),
            worst_groups: views.iter().take(WORST_GROUPS).map(Summary::of).collect(),
        })
    }
}
