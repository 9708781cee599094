//! What the brokers' and the groups' configurations say, and when to ask for them again.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::core::base::Name;
use crate::core::base::rules::Rules;
use crate::core::base::time::{Instant, Span};
use crate::core::record::member::GroupType;

const DEFAULT_SESSION_TIMEOUT: Span = Span::from_secs(45);
/// A lowered retention deletes records within minutes.
const TOPICS_REMEMBERED: Span = Span::from_mins(1);
/// For all else, and for refusals, which a broker writes to its log.
const REMEMBERED: Span = Span::from_mins(10);

/// A broker's settings, or those that one group overrides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupSettings {
    pub offsets_retention: Option<Span>,
    /// How often a share group gets a record before the broker gives up on it.
    pub delivery_limit: Option<i64>,
    pub session_timeouts: BTreeMap<GroupType, Span>,
}

/// All that could be read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoordinatorSettings {
    pub brokers: BTreeMap<i32, GroupSettings>,
    pub groups: BTreeMap<Name, GroupSettings>,
}

impl CoordinatorSettings {
    pub fn add(&mut self, newer: Self) {
        self.brokers.extend(newer.brokers);
        self.groups.extend(newer.groups);
    }

    pub fn offsets_retention(&self, coordinator: Option<i32>) -> Option<Span> {
        self.brokers.get(&coordinator?)?.offsets_retention
    }

    /// Each partition's leader applies its own, so the lowest counts.
    pub fn delivery_limit(&self, group: &str) -> Option<i64> {
        let of_the_brokers = self.brokers.values().filter_map(|it| it.delivery_limit);
        let own = self.groups.get(group).and_then(|it| it.delivery_limit);
        own.or(of_the_brokers.min())
    }

    /// For the newer protocols, whose records do not carry it.
    pub fn session_timeout(
        &self,
        group: &str,
        group_type: GroupType,
        coordinator: Option<i32>,
        rules: &Rules,
    ) -> Span {
        let of_the_broker = coordinator.and_then(|id| self.brokers.get(&id));
        let configured = [self.groups.get(group), of_the_broker]
            .into_iter()
            .find_map(|settings| settings?.session_timeouts.get(&group_type).copied());
        rules
            .session_timeout
            .or(configured)
            .unwrap_or(DEFAULT_SESSION_TIMEOUT)
    }
}

/// Whose configurations to ask for.
#[derive(Debug, Default)]
pub struct SettingsRequest {
    pub topics: Vec<Name>,
    pub brokers: Vec<i32>,
    pub groups: Vec<Name>,
}

/// When each configuration is next due.
#[derive(Default)]
pub struct SettingsSchedule {
    topics: BTreeMap<Name, Instant>,
    brokers: BTreeMap<i32, Instant>,
    groups: BTreeMap<Name, Instant>,
}

impl SettingsSchedule {
    /// `groups` are those whose records do not give their session timeout.
    pub fn plan(
        &mut self,
        cluster: &Cluster,
        topics: &BTreeSet<Name>,
        groups: &BTreeSet<Name>,
        now: Instant,
    ) -> SettingsRequest {
        let existing = topics
            .iter()
            .filter(|name| cluster.topics.contains_key(*name));
        SettingsRequest {
            topics: take_due(&mut self.topics, existing, now),
            brokers: take_due(&mut self.brokers, cluster.brokers.keys(), now),
            groups: take_due(&mut self.groups, groups.iter(), now),
        }
    }

    /// Until its answer says otherwise, a question is taken to have failed and is soon due again.
    pub fn rest_topic(&mut self, topic: &Name, now: Instant) {
        self.topics.insert(topic.clone(), now + REMEMBERED);
    }

    pub fn rest_coordinators(&mut self, brokers: &[i32], groups: &[Name], now: Instant) {
        let due = now + REMEMBERED;
        self.brokers.extend(brokers.iter().map(|&id| (id, due)));
        self.groups
            .extend(groups.iter().map(|name| (name.clone(), due)));
    }
}

fn take_due<'a, Key: Ord + Clone + 'a>(
    due_at: &mut BTreeMap<Key, Instant>,
    wanted: impl Iterator<Item = &'a Key>,
    now: Instant,
) -> Vec<Key> {
    due_at.retain(|_, due| *due > now);
    let due: Vec<Key> = wanted
        .filter(|key| !due_at.contains_key(key))
        .cloned()
        .collect();
    due_at.extend(due.iter().map(|key| (key.clone(), now + TOPICS_REMEMBERED)));
    due
}
