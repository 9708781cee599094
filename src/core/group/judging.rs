//! Gathers the facts about a group for its judge.

use std::collections::BTreeMap;

use super::Group;
use crate::core::base::time::{Instant, Now};
use crate::core::base::{Name, PartitionId};
use crate::core::cluster::context::Context;
use crate::core::cluster::samples::Samples;
use crate::core::frameworks::connector_of;
use crate::core::judge::measures::expiry::Expiry;
use crate::core::judge::measures::rates::{self, MemberRates};
use crate::core::judge::{CommitLoad, GroupFacts, Recollection, Verdict};
use crate::core::members::membership::Membership;
use crate::core::members::membership::records::Logged;
use crate::core::progress::commit_rate::CommitRate;
use crate::core::record::member::GroupType;
use crate::core::record::transaction::Producers;
use crate::core::sources::connect::StatusTopics;

/// What all the groups of one cluster share when they are judged.
pub struct ClusterFacts<'a> {
    pub samples: &'a Samples,
    /// Whether Kafka, or one of its brokers, has stopped answering.
    pub is_cut_off: bool,
    pub recalled: &'a BTreeMap<Name, Recollection>,
    pub status_topics: &'a StatusTopics,
    pub producers: Option<(Instant, &'a Producers)>,
}

/// What all the groups of one offsets partition share when they are judged.
pub struct PartitionFacts<'a> {
    pub id: PartitionId,
    /// The moment up to which the tail has read the log. `None` unless that is recent.
    pub log_read_at: Option<Now>,
    pub coordinator: Option<i32>,
    pub commit_rate: CommitRate,
    pub cluster: &'a ClusterFacts<'a>,
}

impl Group {
    /// Advances the status, the findings and the alerts.
    pub fn assess(&mut self, name: &str, partition: &PartitionFacts, context: &Context) {
        let mut log_read_at = partition.log_read_at;
        let mut context = *context;
        if let Some(has_session) = self.has_offsets_from_zookeeper() {
            context = context.with_skew(0);
            log_read_at = has_session.then_some(context.now);
        }
        let Context { rules, now, .. } = context;

        self.described
            .take_if(|described| !rules.is_fresh(described.at, now));
        self.drop_replaced_baselines();
        self.follow_offsets(
            name,
            log_read_at.is_some(),
            partition.cluster.samples,
            &context,
        );
        if let Logged::Known(membership) = &self.logged_members
            && membership.group_type.is_newer_protocol()
        {
            let settings = context.settings;
            let timeout =
                settings.session_timeout(name, membership.group_type, partition.coordinator, rules);
            self.tracker.follow_session_timeout(timeout);
        }

        let polled_at = self.polled_at().filter(|&at| rules.is_fresh(at, now));
        let is_seen = log_read_at.is_some() || polled_at.is_some();
        let membership = self.membership(log_read_at.is_some()).filter(|_| is_seen);
        let mut judge = std::mem::take(&mut self.judge);

        let mut facts = self.facts(name, membership.as_deref(), &context);
        facts.is_seen = is_seen;
        facts.is_cut_off = partition.cluster.is_cut_off;
        facts.samples = Some(partition.cluster.samples);
        facts.producers = partition.cluster.producers;
        facts.offsets_partition = partition.id;
        facts.recalled = partition.cluster.recalled.get(name);
        if let Some(name) = connector_of(name) {
            let topics = partition.cluster.status_topics;
            let unknown = Verdict::clear_unless(topics.are_being_replayed());
            facts.connector = topics.connector(name).map_or(unknown, Verdict::Holds);
        }
        facts.rebalancing_for = facts.membership.and_then(|membership| {
            let (_, open_for) =
                self.tracker()
                    .state(membership, rules, log_read_at.unwrap_or(now))?;
            Some(open_for)
        });
        if let Some(read_at) = log_read_at {
            let (history, read_at) = (self.tracker().history(), read_at.broker_time());
            // A coordinator's clock can be a little ahead without being known to be wrong.
            let newest = history.back().map_or(read_at, |rebalance| rebalance.at);
            facts.log_time = newest.clamp(read_at, read_at + rules.refresh);
            facts.rebalances = Some(history);
            facts.fencings = Some(self.tracker().fencings());
            // Nothing else shows the times of commits, or their number.
            if !self.has_offsets_elsewhere() {
                facts.rewinds = Some(&self.rewound);
                facts.expiry = self.expiry(partition.coordinator, &context);
                facts.commit_load = Some(CommitLoad {
                    of_the_group: self.commit_rate.per_second(facts.log_time),
                    of_its_offsets_partition: partition.commit_rate.per_second(facts.log_time),
                });
            }
        } else if let Some(polled_for) = self.tracker().inferred_for(rules, now) {
            facts.rebalances = Some(self.tracker().history());
            facts.rebalances_polled_for = Some(polled_for);
        }
        judge.judge(facts, partition.cluster.samples, &context);
        self.judge = judge;
    }

    /// A first commit can arrive after the pairing, while the round waits for another tail.
    fn drop_replaced_baselines(&mut self) {
        let mut baselines = std::mem::take(&mut self.baselines);
        baselines.retain(|topic, partition| !self.offsets().has_commit(topic, partition));
        self.baselines = baselines;
    }

    /// Learns from the latest samples, and tells of skips and recreated topics.
    fn follow_offsets(
        &mut self,
        name: &str,
        is_log_read: bool,
        samples: &Samples,
        context: &Context,
    ) {
        let Context { rules, now, .. } = *context;
        let has_members = self.has_members();
        self.offsets_mut().learn_from_lags(has_members, rules, now);
        self.rewound
            .forget_old_ones(&self.logged_offsets, has_members, rules, now.broker_time());
        if has_members {
            self.rewound
                .excuse_late_commits(&mut self.logged_offsets, rules);
        }

        let membership = self.membership(true);
        let is_subscribed =
            |topic: &Name| membership.as_ref().and_then(|it| it.subscribes_to(topic)) == Some(true);
        let mut topics = std::mem::take(&mut self.read_topics);
        topics.follow(name, self.offsets(), is_subscribed, samples, context);
        let (offsets, skips) = (&self.logged_offsets, &mut self.skips);
        self.jumps
            .confirm(offsets, &topics, skips, samples, context);
        self.read_topics = topics;

        if is_log_read {
            skips.confirm_if_due(offsets, rules, now.broker_time());
        }
        skips.announce(name, context.events, now);
    }

    /// Empty unless every one can be trusted.
    pub fn rates<'a>(
        &'a self,
        membership: Option<&'a Membership>,
        context: &Context<'a>,
    ) -> Vec<MemberRates<'a>> {
        let mut rates = rates::measure(&self.facts("", membership, context));
        if !rates.iter().all(|member| member.is_timed) {
            rates.clear();
        }
        rates
    }

    fn facts<'a>(
        &'a self,
        name: &'a str,
        membership: Option<&'a Membership>,
        context: &Context<'a>,
    ) -> GroupFacts<'a> {
        let Context {
            cluster,
            rules,
            now,
            ..
        } = *context;
        GroupFacts {
            are_offsets_polled: self.has_polled_offsets(),
            pending_commits: self.overlay.as_ref().and_then(|it| it.pending.as_deref()),
            origin: self.origin,
            last_subscription: &self.last_subscription,
            redeliveries: self.redeliveries(),
            last_loss_at: self.skips.last_loss_at(),
            last_reset_at: self.skips.last_reset_at(),
            ..GroupFacts::new(
                name,
                self.offsets(),
                &self.baselines,
                membership,
                cluster,
                rules,
                now,
            )
        }
    }

    fn expiry(&self, coordinator: Option<i32>, context: &Context) -> Verdict<Expiry> {
        let retention = context.settings.offsets_retention(coordinator);
        let (Some(retention), Some(membership)) = (retention, self.logged_membership()) else {
            return Verdict::Unknown;
        };
        let state = self.tracker.state(&membership, context.rules, context.now);
        // The broker deletes nothing of a classic group in mid-rebalance.
        if membership.group_type == GroupType::Classic
            && state.is_some_and(|(state, _)| state.is_rebalancing())
        {
            return Verdict::Clear;
        }
        let first = self
            .expiry_clues
            .first_expiry(&self.logged_offsets, &membership, retention);
        first.map_or(Verdict::Clear, Verdict::Holds)
    }
}
