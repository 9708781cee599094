//! Takes views of an offsets partition's groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::OffsetsPartition;
use super::source::Stage;
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::context::Context;
use crate::core::group::Group;
use crate::core::group::view::{
    GroupDetail, GroupView, Pair, PartitionView, TopicView, UncommittedView,
};
use crate::core::judge::alerts::AlertSeries;
use crate::core::members::membership::{Membership, coverage};
use crate::core::members::rebalance::{Rebalance, Tracker};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::{Offsets, TopicOffsets};
use crate::core::record::member::GroupType;
use crate::core::sources::Source;

impl OffsetsPartition {
    pub fn add_views(&self, views: &mut Vec<GroupView>, context: &Context) {
        for (name, group) in &self.groups {
            if self.serves(group) {
                views.push(self.view(name, group, context));
            }
        }
    }

    /// Adds the alerts that fire, and those that have just ended.
    pub fn add_alerts(&self, news: &mut Vec<AlertSeries>) {
        for (name, group) in self.groups.iter().filter(|(_, group)| self.serves(group)) {
            for (kind, is_firing) in group.judge().alerts().news() {
                let labels = group.judge().policy().map(|policy| policy.labels.clone());
                news.push(AlertSeries {
                    group: name.clone(),
                    kind,
                    labels: labels.unwrap_or_default(),
                    is_firing,
                });
            }
        }
    }

    /// Adds each group's rebalances, oldest first.
    pub fn add_history(&self, history: &mut Vec<(Name, Arc<Rebalance>)>) {
        for (name, group) in &self.groups {
            if self.serves(group) {
                history.extend(
                    self.history(group)
                        .map(|rebalance| (name.clone(), rebalance.clone())),
                );
            }
        }
    }

    pub fn detail(&self, name: &str, context: &Context) -> Option<GroupDetail> {
        let (name, group) = self.groups.get_key_value(name)?;
        if !self.serves(group) {
            return None;
        }

        let mut trends = BTreeMap::new();
        let mut pairs = BTreeMap::new();
        for topic in group.offsets().topics() {
            trends.insert(topic.name().clone(), topic.trend().dated_points());
            for committed in topic.committed() {
                if let Some(lag) = committed.served_lag(context.rules, context.now) {
                    let pair = Pair {
                        commit: lag.commit(),
                        end: lag.end(),
                        lost: lag.lost(),
                        sampled_at: lag.sampled_at(),
                    };
                    pairs.insert((topic.name().clone(), committed.partition()), pair);
                }
            }
        }

        let membership = group.membership(self.source.serving().logged_membership);
        let mut rates = BTreeMap::new();
        for member in group.rates(membership.as_deref(), context) {
            for partition in member.partitions {
                rates.insert(
                    (partition.topic.clone(), partition.committed.partition()),
                    partition.rates,
                );
            }
        }
        Some(GroupDetail {
            view: self.view(name, group, context),
            history: self.history(group).cloned().collect(),
            trends,
            pairs,
            rates,
            explanation: group.judge().explanation(),
            unknown_findings: group.judge().unknown_findings(),
        })
    }

    fn serves(&self, group: &Group) -> bool {
        let serving = self.source.serving();
        if let Some(is_current) = group.has_offsets_from_zookeeper() {
            // Until then, Kafka may turn out to have newer offsets for it.
            return is_current && self.source.progress().stage == Stage::Done;
        }
        let is_polled = serving.polled_offsets && group.polled_at().is_some();
        group.exists_in_kafka() && (serving.logged_offsets || is_polled)
    }

    fn history<'a>(&self, group: &'a Group) -> impl Iterator<Item = &'a Arc<Rebalance>> {
        let is_served = group.has_history(self.source.serving().logged_membership);
        is_served
            .then(|| group.tracker().history())
            .into_iter()
            .flatten()
    }

    fn view(&self, name: &Name, group: &Group, context: &Context) -> GroupView {
        let serving = self.source.serving();
        let membership = group.membership(serving.logged_membership);
        let state = membership.as_ref().and_then(|membership| {
            group
                .tracker()
                .state(membership, context.rules, context.now)
        });
        let outlook = group.judge().outlook();
        let has_members_to_count = group.has_history(serving.logged_membership)
            && group.has_readable_members()
            && membership
                .as_ref()
                .is_some_and(|it| it.group_type != GroupType::Simple);
        let tracker = has_members_to_count.then(|| group.tracker());

        let mut topics = committed_topics(group, membership.as_deref(), context);
        if let Some(membership) = &membership {
            add_subscriptions(&mut topics, membership, context);
        }
        add_uncommitted(&mut topics, group, context);
        GroupView {
            name: name.clone(),
            offsets_partition: self.id,
            coordinator: group.polled_coordinator().or(self.coordinator(context)),
            source: match group.has_offsets_from_zookeeper() {
                Some(_) => Source::ZooKeeper,
                None => serving.source,
            },
            state: state.map(|(state, _)| state),
            rebalancing_for: state.map(|(_, open_for)| open_for),
            idle_members: membership.as_deref().and_then(coverage::idle_members),
            membership,
            logged: group
                .is_logged(serving.logged_membership)
                .then(|| group.logged_view(context.now.broker_time())),
            rebalances: tracker.map(Tracker::counters),
            last_rebalance: tracker.and_then(Tracker::last_completed).cloned(),
            framework: outlook.framework,
            status: group.judge().status(),
            findings: group.judge().findings(),
            alerts: group.judge().alerts().open().collect(),
            policy: group.judge().policy(),
            quiet_for: outlook.quiet_for,
            members_needed: outlook.members_needed,
            offsets_expire_at: outlook.offsets_expire_at,
            topics,
            lag_in_zookeeper: lag_in_zookeeper(group, context),
            last_write: group.last_write(),
        }
    }
}

fn committed_topics(
    group: &Group,
    membership: Option<&Membership>,
    context: &Context,
) -> Vec<TopicView> {
    let show_all = context.rules.show_unowned;
    let mut owned = BTreeSet::new();
    if let Some(membership) = membership
        && !show_all
    {
        let owners = coverage::owners(membership, context.cluster);
        owned.extend(owners.map(|(topic, partition, _)| (topic, partition)));
    }

    let mut topics = Vec::with_capacity(group.offsets().topics().len());
    for offsets in group.offsets().topics() {
        if !offsets.is_current(context.cluster) {
            continue;
        }
        let shown = offsets.committed().filter(|committed| {
            show_all || owned.contains(&(offsets.name(), committed.partition()))
        });
        let mut topic = topic_view(offsets, shown, context);
        if group.has_polled_offsets() {
            topic.last_commit = None;
        }
        if group.is_share_group() && topic.lag_sum.is_some() {
            let own = group
                .redeliveries()
                .iter()
                .filter(|it| it.topic == topic.name);
            topic.redelivered = Some(
                own.map(|it| it.batch.end - it.batch.first)
                    .fold(0, i64::saturating_add),
            );
        }
        if topic.lag_sum > Some(0) {
            let outlook = group.judge().outlook();
            topic.catch_up = outlook.catch_up(offsets.name());
            topic.headroom = outlook.headroom(offsets.name(), context.now);
        }
        if topic.committed > 0 {
            topics.push(topic);
        }
    }
    topics
}

fn lag_in_zookeeper(group: &Group, context: &Context) -> Vec<(TopicPartition, i64)> {
    let mut lags = Vec::new();
    let topics = group
        .offsets_in_zookeeper()
        .into_iter()
        .flat_map(Offsets::topics);
    for topic in topics.filter(|topic| topic.is_current(context.cluster)) {
        for committed in topic.committed() {
            if let Some(lag) = committed.served_lag(context.rules, context.now) {
                lags.push((
                    TopicPartition::new(topic.name(), committed.partition()),
                    lag.offsets(),
                ));
            }
        }
    }
    lags
}

/// Adds what has arrived on partitions that a member has owned and that have no commit.
fn add_uncommitted(topics: &mut Vec<TopicView>, group: &Group, context: &Context) {
    for baselines in group.baselines().topics() {
        if !baselines.is_current(context.cluster) {
            continue;
        }
        // A commit may have come since the last sample.
        let is_uncommitted = |baseline: &&CommittedOffset| {
            !group
                .offsets()
                .has_commit(baselines.name(), baseline.partition())
        };
        let figures = topic_view(
            baselines,
            baselines.committed().filter(is_uncommitted),
            context,
        );
        let unread = UncommittedView {
            lag: figures.lag_sum,
            max_age: figures.max_age,
            age_unknown: figures.age_unknown,
        };
        topic_named(topics, baselines.name()).uncommitted_lag = Some(unread);
    }
}

/// Adds the topic if it is not yet there.
fn topic_named<'a>(topics: &'a mut Vec<TopicView>, name: &Name) -> &'a mut TopicView {
    let index = match topics.binary_search_by(|topic| topic.name.cmp(name)) {
        Ok(index) => index,
        Err(index) => {
            topics.insert(
                index,
                TopicView {
                    name: name.clone(),
                    ..TopicView::default()
                },
            );
            index
        }
    };
    &mut topics[index]
}

/// Adds what the members say of each topic, and the topics that they read without a commit.
fn add_subscriptions(topics: &mut Vec<TopicView>, membership: &Membership, context: &Context) {
    for (name, unassigned) in coverage::unassigned(membership, context.cluster) {
        let Some(partitions) = context.cluster.partitions(name) else {
            continue;
        };
        if !context.scope.topics.admits(name) {
            continue;
        }
        let topic = topic_named(topics, name);
        // A share group's progress may just not be readable.
        if topic.committed == 0 && membership.group_type != GroupType::Share {
            topic.uncommitted = Some(partitions.len());
        }
        topic.unassigned = unassigned.map(|partitions| partitions.len());
    }
    for topic in topics {
        topic.subscribed = membership.subscribes_to(&topic.name);
    }
}

fn topic_view<'a>(
    offsets: &TopicOffsets,
    shown: impl Iterator<Item = &'a CommittedOffset>,
    context: &Context,
) -> TopicView {
    let Context { rules, now, .. } = *context;
    let add = |sum: Option<i64>, part: Option<i64>| sum?.checked_add(part?);
    let mut topic = TopicView {
        name: offsets.name().clone(),
        partitions: Vec::with_capacity(offsets.partitions().len()),
        offset_sum: Some(0),
        lag_sum: Some(0),
        lost: Some(0),
        ..TopicView::default()
    };

    for committed in shown {
        let served = committed.served_lag(rules, now);
        let lag = served.map(|served| served.offsets());
        let age = served.and_then(|served| served.age(committed.offset(), rules, now));
        topic.partitions.push(PartitionView::new(
            committed.partition(),
            committed.offset(),
            lag,
            age,
        ));

        topic.committed += 1;
        topic.offset_sum = add(topic.offset_sum, committed.offset());
        topic.lag_sum = add(topic.lag_sum, lag);
        topic.lost = add(topic.lost, served.and_then(|served| served.lost()));
        topic.unknown_lag += usize::from(lag.is_none());
        topic.max_age = topic.max_age.max(age);
        topic.age_unknown |= age.is_none() && !served.is_some_and(|served| served.may_be_nothing());
        if committed.committed_at().is_set() {
            topic.last_commit = topic.last_commit.max(Some(committed.committed_at()));
        }
    }

    if topic.age_unknown {
        topic.max_age = None;
    }
    if let Some(partitions) = context.cluster.partitions(offsets.name()) {
        let existing = offsets
            .committed()
            .filter(|committed| (committed.partition() as usize) < partitions.len());
        topic.uncommitted = Some(partitions.len() - existing.count());
    }
    topic
}
