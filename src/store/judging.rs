//! Judges every group, and keeps what Prometheus is told of their alerts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Store;
use crate::core::base::Name;
use crate::core::base::time::{Now, Span};
use crate::core::cluster::dead_letters::TopicPair;
use crate::core::group::ClusterFacts;
use crate::core::judge::Recollection;
use crate::core::judge::alerts::{AlertSeries, VANISHED};
use crate::core::partition::source::Stage;

/// Reading the history file takes seconds. One that hangs must not hold up the verdicts for good.
const LONGEST_WAIT_FOR_HISTORY: Span = Span::from_secs(30);

/// What the history file held when lagtail started.
#[derive(Default)]
pub struct Recalled {
    /// Of the cluster that the file belongs to.
    pub cluster_id: String,
    pub groups: BTreeMap<Name, Recollection>,
}

impl Store {
    /// Judges every group. That happens at the end of each round, so that no verdict depends on how
    /// often anyone looks.
    pub fn assess(&self, now: Now) {
        let mut unread = self.progress();
        unread.retain(|_, progress| progress.stage == Stage::Replaying);
        self.forget_stale_copies(unread.is_empty());
        let Some(recalled) = self.recalled(now) else {
            return;
        };

        let producers = self.learnt().producers.get();
        let facts = ClusterFacts {
            producers: producers
                .as_ref()
                .map(|(at, producers)| (*at, &**producers)),
            samples: &self.samples(),
            is_cut_off: self.is_cut_off(now),
            recalled: &recalled.groups,
            status_topics: &self.status_topics.get(),
        };
        let clocks = self.learnt().clocks.get();
        let mut news = Vec::new();
        self.each_partition_at(now, |partition, context| {
            let is_unread = |home| unread.contains_key(&Some(home));
            partition.assess(&facts, &clocks, is_unread, context);
            partition.add_alerts(&mut news);
        });
        self.learnt()
            .alerts
            .with(|board| board.update(news, now.instant));
    }

    /// `None` while the history file is being read: without it, a daily job would be called stopped.
    fn recalled(&self, now: Now) -> Option<Arc<Recalled>> {
        let cluster_id = self.cluster().id.clone().unwrap_or_default();
        match self.recalled.get() {
            Some(recalled) if recalled.cluster_id == cluster_id => Some(recalled),
            None if now.since(self.started_at) < LONGEST_WAIT_FOR_HISTORY => None,
            _ => Some(Arc::default()),
        }
    }

    pub fn recall(&self, recalled: Recalled) {
        self.recalled.replace(Some(Arc::new(recalled)));
    }

    /// These are the two cases in which LagtailStale fires.
    fn is_cut_off(&self, now: Now) -> bool {
        let oldest_answer = self
            .activity
            .with(|activity| activity.refreshed_at.values().min().copied());
        !self.connectivity.with(|connectivity| connectivity.is_up())
            || oldest_answer.is_some_and(|at| now.wall.since(at) > self.rules.max_sample_age)
    }

    pub fn alert_series(&self) -> Vec<AlertSeries> {
        self.learnt().alerts.with(|board| board.series())
    }

    /// In thousandths.
    pub fn dead_letter_ratios(&self, now: Now) -> Vec<(TopicPair, i64)> {
        self.learnt()
            .dead_letters
            .with(|it| it.ratios(&self.rules, now))
    }

    /// Each group that `--group` names, and whether it should raise an alert if it vanishes.
    pub fn named_groups(&self) -> Vec<(String, bool)> {
        let policies = self.policies.get();
        let is_muted = |name: &str| {
            let muted = policies.resolve(name).unwrap_or_default().muted_alerts;
            muted.iter().any(|alert| alert == VANISHED)
        };
        let named = self.scope.named.iter();
        named.map(|name| (name.clone(), !is_muted(name))).collect()
    }
}
