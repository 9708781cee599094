//! Takes in what the brokers say outside the offsets topic: their settings, and their log's lines.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Store;
use crate::core::base::time::{Instant, Now};
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::cluster::broker_log::Lines;
use crate::core::cluster::settings::{CoordinatorSettings, SettingsRequest};

impl Store {
    pub fn plan_settings(&self, now: Now) -> SettingsRequest {
        let cluster = self.cluster();
        let mut topics = self.sampling.with(|sampling| sampling.topics());
        if self.may_have_uncompacted_partitions() {
            Arc::make_mut(&mut topics).insert(OFFSETS_TOPIC.into());
        }
        let groups = self.groups_of_newer_protocols();
        self.learnt().settings.with(|settings| {
            Arc::make_mut(settings)
                .groups
                .retain(|name, _| groups.contains(name))
        });
        self.learnt()
            .settings_schedule
            .with(|schedule| schedule.plan(&cluster, &topics, &groups, now.instant))
    }

    /// All that was planned at this time has been answered, or has failed.
    pub fn note_settings_asked(&self, at: Instant) {
        self.activity
            .with(|activity| activity.settings_asked_at = Some(at));
    }

    pub fn groups_of_newer_protocols(&self) -> BTreeSet<Name> {
        let mut groups = BTreeSet::new();
        self.each_partition(|partition| partition.add_groups_of_newer_protocols(&mut groups));
        groups
    }

    pub(super) fn observe_settings(
        &self,
        brokers: &[i32],
        groups: &[Name],
        newer: CoordinatorSettings,
        now: Now,
    ) {
        self.learnt()
            .settings
            .with(|settings| Arc::make_mut(settings).add(newer));
        self.learnt()
            .settings_schedule
            .with(|schedule| schedule.rest_coordinators(brokers, groups, now.instant));
    }

    pub(super) fn observe_broker_log(&self, lines: Lines, now: Now) {
        self.activity.with(|activity| {
            let totals = activity.broker_log_lines.get_or_insert_default();
            for (total, more) in totals.iter_mut().zip(lines.counts) {
                *total += more;
            }
        });
        let at = lines.are_new.then_some(now.instant);
        self.learnt().broker_log.with(|log| {
            for event in lines.events {
                Arc::make_mut(log).add(event, at);
            }
        });
    }
}
