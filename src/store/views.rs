//! Copies of the state, for the outputs to read without a lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::guarded::Guarded;
use super::{Activity, Store};
use crate::core::base::time::{Now, WallTime};
use crate::core::base::{Name, PartitionId};
use crate::core::cluster::placement::partition_for;
use crate::core::group::view::{GroupDetail, GroupView};
use crate::core::members::rebalance::Rebalance;
use crate::core::partition::compaction::Compaction;
use crate::core::partition::source::{Progress, Stage};
use crate::core::schedule::probes::ProbeCost;
use crate::core::sources::Source;
use crate::core::sources::zookeeper::Link;

/// Each call does what no other has begun, and returns when nothing is left.
pub type SharedWork<'a> = &'a (dyn Fn() + Sync);

/// How lagtail itself is doing.
pub struct Health {
    pub up: bool,
    /// Why Kafka does not answer, in words for the operator.
    pub problem: Option<String>,
    pub activity: Activity,
    pub dropped_events: u64,
    pub probes: ProbeCost,
    pub share_topic_is_denied: bool,
    pub zookeeper: Link,
    pub skipped_zookeeper_nodes: u64,
}

/// How one offsets partition is doing.
pub struct PartitionReport {
    pub id: PartitionId,
    pub source: Source,
    pub progress: Progress,
    pub groups: usize,
    pub refused_groups: usize,
    pub compaction: Compaction,
}

impl Store {
    /// The groups that may be served, sorted by name.
    pub fn groups(&self, now: Now) -> Vec<GroupView> {
        self.views(now, |_| {}, |work| work())
    }

    /// The same, where `share_out` may call the work on several threads at once.
    pub fn groups_with_help(&self, now: Now, share_out: fn(SharedWork)) -> Vec<GroupView> {
        self.views(now, |_| {}, share_out)
    }

    /// The same without their partitions, which a list has no use for.
    pub fn group_totals(&self, now: Now) -> Vec<GroupView> {
        self.views(now, GroupView::drop_partitions, |work| work())
    }

    fn views(
        &self,
        now: Now,
        trim: fn(&mut GroupView),
        share_out: fn(SharedWork),
    ) -> Vec<GroupView> {
        let waiting = Guarded::new(self.held_partitions());
        let taken = Guarded::new(Vec::with_capacity(self.group_count.get()));
        share_out(&|| {
            let mut views = Vec::new();
            while let Some(held) = waiting.with(Vec::pop) {
                self.in_partition(&held, now, |partition, context| {
                    partition.add_views(&mut views, context)
                });
                views.iter_mut().for_each(trim);
                taken.with(|taken| taken.append(&mut views));
            }
        });
        let mut views = taken.with(std::mem::take);
        // Raising the offsets topic's partition count leaves a stale copy on a group's old
        // partition.
        views.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.last_write.cmp(&a.last_write)));
        views.dedup_by(|later, first| later.name == first.name);
        views
    }

    pub fn group(&self, name: &str, now: Now) -> Option<GroupDetail> {
        let mut copies = Vec::new();
        self.each_partition_at(now, |partition, context| {
            copies.extend(partition.detail(name, context))
        });
        copies
            .into_iter()
            .max_by_key(|detail| detail.view.last_write)
    }

    /// Why a group that is not served may exist all the same. `None` if it would be served.
    pub fn doubt_about(&self, name: &str) -> Option<String> {
        if let Some(reason) = self.unready_reason() {
            return Some(reason);
        }
        if let Link::Lost(why) = self.zookeeper_link() {
            return Some(why);
        }
        if !self.scope.admits_group(name) || self.is_another_shard_s(name) {
            return None;
        }
        let home = self.home_of(name);
        match self
            .partition_reports()
            .iter()
            .find(|report| report.id == home)
        {
            Some(report) if report.progress.stage != Stage::Done => {
                Some("its offsets partition is being read again".into())
            }
            Some(report) if report.source == Source::Unavailable => {
                Some("its offsets partition cannot be read".into())
            }
            Some(_) => None,
            None => Some("its offsets partition is being taken over".into()),
        }
    }

    pub fn is_another_shard_s(&self, name: &str) -> bool {
        let is_read = |number| {
            self.scope
                .reads_offsets_partition(&self.cluster(), number, true)
        };
        self.scope.admits_group(name) && !self.home_of(name).is_none_or(is_read)
    }

    /// The offsets partition that a group's name belongs to.
    fn home_of(&self, name: &str) -> Option<i32> {
        let partitions = self.cluster().offsets_partitions().len();
        (partitions > 0).then(|| partition_for(name, partitions))
    }

    pub fn last_write(&self, topic: &str, now: Now) -> Option<WallTime> {
        let at = self.samples().last_write(topic, &self.rules, now)?;
        Some(now.wall_time_at(at))
    }

    /// Every group's rebalances.
    pub fn history(&self) -> Vec<(Name, Arc<Rebalance>)> {
        let mut history = Vec::new();
        self.each_partition(|partition| partition.add_history(&mut history));
        history
    }

    /// The groups that a coordinator knows.
    pub fn names_of_groups_to_poll(&self) -> Vec<Name> {
        let mut names = Vec::new();
        self.each_partition(|partition| {
            names.extend(partition.names_of_groups_in_kafka().cloned())
        });
        names
    }

    /// Every group that is kept, served or not.
    #[cfg(test)]
    pub fn group_names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        self.each_partition(|partition| names.extend(partition.group_names().cloned()));
        names
    }

    pub fn partition_reports(&self) -> Vec<PartitionReport> {
        let mut reports = Vec::new();
        self.each_partition(|partition| {
            reports.push(PartitionReport {
                id: partition.id(),
                source: partition.source().serving().source,
                progress: partition.source().progress(),
                groups: partition.group_names().len(),
                refused_groups: partition.refused_groups(),
                compaction: partition.compaction(),
            });
        });
        reports
    }

    pub(super) fn progress(&self) -> BTreeMap<PartitionId, Progress> {
        let reports = self.partition_reports().into_iter();
        reports.map(|report| (report.id, report.progress)).collect()
    }

    pub fn health(&self) -> Health {
        let activity = self.activity.get();
        let probes = self.learnt().probes.with(|planner| planner.cost());
        let share_topic_is_denied = self.share_log.get().tail.is_denied();
        let registry = self.zookeeper.get();
        let dropped_events = self.dropped_events();
        self.connectivity.with(|connectivity| Health {
            up: connectivity.is_up(),
            problem: connectivity.problem().map(String::from),
            activity,
            dropped_events,
            probes,
            share_topic_is_denied,
            zookeeper: registry.link().clone(),
            skipped_zookeeper_nodes: registry.skipped_nodes(),
        })
    }

    /// Once ready it stays so. A later outage is for `lagtail_up` to report.
    pub fn is_ready(&self) -> bool {
        self.waiting_for.with(|waiting_for| waiting_for.is_none())
    }

    /// Why lagtail is not ready yet.
    pub fn unready_reason(&self) -> Option<String> {
        let waiting_for = self.waiting_for.get()?;
        Some(self.health().problem.unwrap_or(waiting_for))
    }
}
