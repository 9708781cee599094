//! One partition of the offsets topic: its groups, and where their figures come from.

pub mod admission;
mod apply;
pub mod compaction;
mod elsewhere;
pub mod polling;
pub mod source;
pub mod states;
mod view;

use std::collections::{BTreeMap, BTreeSet};

pub use apply::Applied;
use foldhash::HashMap;

use self::admission::{Admission, GroupCount, Seen};
use self::apply::Operation;
use self::compaction::Compaction;
use self::source::{Effect, Event, SourceState};
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{Name, OFFSETS_TOPIC, PartitionId};
use crate::core::cluster::clocks::BrokerClocks;
use crate::core::cluster::context::Context;
use crate::core::cluster::placement::partition_for;
use crate::core::cluster::scope::FilterCache;
use crate::core::group::{ClusterFacts, Group, PartitionFacts};
use crate::core::judge::findings::FindingKind;
use crate::core::progress::commit_rate::CommitRate;
use crate::core::progress::offsets::TopicOffsets;
use crate::core::progress::pairing::{Commits, Pairing};
use crate::core::progress::round::{PairingAttempt, RoundSummary};
use crate::core::record::member::GroupType;

/// The groups of one offsets partition, built by applying its records in order.
pub struct OffsetsPartition {
    id: PartitionId,
    source: SourceState,
    groups: HashMap<Name, Box<Group>>,
    admission: Admission,
    /// The operation whose records are being applied.
    operation: Option<Operation>,
    /// Of all its groups, those that are filtered out too.
    commit_rate: CommitRate,
    compaction: Compaction,
    /// Whether the coordinator's clock has been found wrong, and when. Until then, when the log was
    /// first read.
    clock_doubted: Option<(bool, Instant)>,
    group_filter: FilterCache,
    topic_filter: FilterCache,
}

impl OffsetsPartition {
    pub fn new(id: PartitionId, source: SourceState, group_count: GroupCount) -> Self {
        Self {
            id,
            source,
            groups: HashMap::default(),
            admission: Admission::new(group_count),
            operation: None,
            commit_rate: CommitRate::default(),
            compaction: Compaction::default(),
            clock_doubted: None,
            group_filter: FilterCache::default(),
            topic_filter: FilterCache::default(),
        }
    }

    pub fn id(&self) -> PartitionId {
        self.id
    }

    pub fn source(&self) -> &SourceState {
        &self.source
    }

    pub fn compaction(&self) -> Compaction {
        self.compaction
    }

    /// For events that concern no group.
    pub fn handle(&mut self, event: Event, now: Now) -> Option<Effect> {
        self.source.handle(event, now)
    }

    pub fn group_names(&self) -> impl ExactSizeIterator<Item = &Name> {
        self.groups.keys()
    }

    pub fn names_of_groups_in_kafka(&self) -> impl Iterator<Item = &Name> {
        let in_kafka = self
            .groups
            .iter()
            .filter(|(_, group)| group.exists_in_kafka());
        in_kafka.map(|(name, _)| name)
    }

    /// How many groups are left out because of the limit.
    pub fn refused_groups(&self) -> usize {
        self.admission.refused()
    }

    /// Adds the topics that some group here commits to or subscribes to.
    pub fn add_topics_in_use(&self, topics: &mut BTreeSet<Name>) {
        for group in self.groups.values() {
            let served = [group.offsets(), group.baselines()];
            for offsets in served.into_iter().chain(group.offsets_in_zookeeper()) {
                topics.extend(offsets.topics().iter().map(|topic| topic.name().clone()));
            }
            if let Some(membership) = group.membership(true) {
                topics.extend(membership.subscribed_topics().cloned());
            }
        }
    }

    /// Computes lag: from the log if the tail has reached its own watermark, or else from polls.
    pub fn pair(
        &mut self,
        pairing: &mut Pairing,
        attempt: &PairingAttempt,
        context: &Context,
    ) -> Option<Effect> {
        let watermarks = self
            .id
            .and_then(|number| pairing.samples().watermarks(OFFSETS_TOPIC, number));
        let is_recent = watermarks.is_some_and(|watermarks| pairing.is_recent(watermarks.asked_at));
        let had_overlay = self.source.progress().has_overlay;
        let effect = self.source.handle(
            Event::Pairing {
                attempt,
                watermarks,
                is_recent,
            },
            context.now,
        );

        let may_use_log = self.source.serving().logged_membership;
        if let Some(Effect::Synced { as_of }) = effect {
            if had_overlay {
                self.drop_overlays();
            }
            for group in self.groups.values_mut() {
                group.pair(
                    pairing,
                    Commits::Tailed {
                        complete_as_of: as_of,
                    },
                    may_use_log,
                    context,
                );
            }
        } else if had_overlay {
            for group in self.groups.values_mut() {
                if let Some(at) = group.polled_at() {
                    group.pair(pairing, Commits::Polled { at }, may_use_log, context);
                }
            }
        }
        effect
    }

    pub fn end_round(&mut self, round: &RoundSummary, context: &Context) {
        let silence_limit = match self.id {
            None => Span::FOREVER,
            // A new offsets topic is briefly without leaders, which is not worth reporting.
            Some(number) if context.cluster.leader(OFFSETS_TOPIC, number).is_none() => {
                context.rules.refresh
            }
            Some(_) => context.rules.max_sample_age,
        };
        self.source.handle(
            Event::RoundEnded {
                round,
                silence_limit,
            },
            context.now,
        );

        if self.groups.capacity() > 4 * self.groups.len() + 64 {
            self.groups.shrink_to_fit();
        }
    }

    /// Judges every group. `is_home_unread` says of another offsets partition that it is still
    /// being replayed, and so may yet show that a group here is only a stale copy.
    pub fn assess(
        &mut self,
        cluster: &ClusterFacts,
        clocks: &BrokerClocks,
        is_home_unread: impl Fn(i32) -> bool,
        context: &Context,
    ) {
        let facts = PartitionFacts {
            id: self.id,
            log_read_at: self.source.log_read_at(context.rules, context.now),
            coordinator: self.coordinator(context),
            commit_rate: self.commit_rate,
            cluster,
        };
        if facts.log_read_at.is_some() && self.awaits_its_clock(clocks, context) {
            return;
        }
        let partitions = context.cluster.offsets_partitions().len();
        for (name, group) in &mut self.groups {
            let home = partition_for(name, partitions);
            if self.id.is_none_or(|id| id == home) || !is_home_unread(home) {
                group.assess(name, &facts, context);
            }
        }
    }

    /// Only a new record shows whether the log's times are right, and a quiet log has none. If they
    /// are wrong, the lags that were paired by them must first be replaced.
    fn awaits_its_clock(&mut self, clocks: &BrokerClocks, context: &Context) -> bool {
        let Context { rules, now, .. } = *context;
        let is_wrong = now.broker_skew_millis != 0;
        self.clock_doubted
            .take_if(|(was_wrong, _)| is_wrong && !*was_wrong);
        let (_, since) = *self.clock_doubted.get_or_insert((is_wrong, now.instant));
        let is_right = !is_wrong && clocks.is_checked(self.coordinator(context));
        !is_right && now.since(since) < (rules.refresh * 2).min(rules.hold)
    }

    pub fn coordinator(&self, context: &Context) -> Option<i32> {
        context.cluster.leader(OFFSETS_TOPIC, self.id?)
    }

    /// The latest time at which one of its groups got this finding, which it still has.
    pub fn last_raised(&self, kind: FindingKind) -> Option<Instant> {
        let groups = self.groups.values();
        groups.filter_map(|it| it.judge().raised_since(kind)).max()
    }

    /// Adds the groups whose records do not give their session timeout.
    pub fn add_groups_of_newer_protocols(&self, names: &mut BTreeSet<Name>) {
        for (name, group) in &self.groups {
            let group_type = group
                .logged_membership()
                .map(|membership| membership.group_type);
            if group_type.is_some_and(GroupType::is_newer_protocol) {
                names.insert(name.clone());
            }
        }
    }

    /// `visit` is also told whether the topic's group has members.
    pub fn visit_topics(&mut self, mut visit: impl FnMut(&mut TopicOffsets, bool)) {
        for group in self.groups.values_mut() {
            group.visit_topics(&mut visit);
        }
    }

    /// Forgets the copies that groups left here when they moved to another partition, on which they
    /// were created or deleted at these times.
    pub fn forget_stale_copies(&mut self, seen_at: &BTreeMap<Name, BrokerTime>) {
        let before = self.groups.len();
        self.groups.retain(|name, group| {
            let is_overtaken = seen_at.get(name).is_some_and(|&at| group.last_write() < at);
            !(is_overtaken && group.last_write().is_set())
        });
        self.admission.release(before - self.groups.len());
    }

    fn drop_overlays(&mut self) {
        for group in self.groups.values_mut() {
            group.drop_overlay();
        }
        let before = self.groups.len();
        self.groups.retain(|_, group| !group.is_empty());
        self.admission.release(before - self.groups.len());
    }

    /// Adds a group that is not yet here. `None` if there is no room for it.
    fn admit(&mut self, name: &str, seen: Seen, rules: &Rules) -> Option<&mut Box<Group>> {
        let has_room = self.admission.admit(name, seen, rules.max_groups);
        has_room.then(|| self.groups.entry(name.into()).or_default())
    }

    /// Returns whether it did.
    fn forget_if_empty(&mut self, name: &str) -> bool {
        let is_empty = self.groups.get(name).is_some_and(|group| group.is_empty());
        if is_empty {
            self.groups.remove(name);
            self.admission.release(1);
        }
        is_empty
    }
}
