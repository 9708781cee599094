//! One partition of the offsets topic: its groups, and where their figures come from.

pub mod admission;
mod announced;
mod apply;
mod cursor;
mod elsewhere;
mod group;
pub mod layout;
pub mod polling;
pub mod readiness;
pub mod replay;
pub mod source;
pub mod states;
mod subject;
mod verdicts;
mod view;
mod workload;

use std::collections::{BTreeMap, BTreeSet};

pub use apply::Applied;
use foldhash::HashMap;

use self::admission::{Admission, GroupCount};
use self::apply::Operation;
use self::group::Group;
use self::source::{Effect, Event, SourceState};
use self::verdicts::Surroundings;
use super::broker_log::BrokerLog;
use super::cluster::Cluster;
use super::cluster::samples::Samples;
use super::cluster::settings::CoordinatorSettings;
use super::events::EventSink;
use super::lag::commit_rate::CommitRate;
use super::lag::pairing::{Commits, Pairing};
use super::lag::sampling::{PairingAttempt, Round, RoundSummary};
use super::lag::survey::Survey;
use super::membership::GroupType;
use super::policy::Policies;
use super::rules::Rules;
use super::scope::{FilterCache, Scope};
use super::time::{BrokerTime, Now, Span};
use super::{Name, OFFSETS_TOPIC};

/// An offsets partition's number. `None` stands for the one that holds every polled group when no
/// offsets topic can be seen.
pub type PartitionId = Option<i32>;

/// What surrounds a partition at one moment.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub scope: &'a Scope,
    pub rules: &'a Rules,
    pub cluster: &'a Cluster,
    pub policies: &'a Policies,
    pub settings: &'a CoordinatorSettings,
    pub broker_log: &'a BrokerLog,
    pub events: &'a EventSink,
    /// The latest round of sampling.
    pub round: Option<Round>,
    pub now: Now,
}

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
            let served = [group.offsets(), group.uncommitted()];
            for offsets in served.into_iter().chain(group.offsets_in_zookeeper()) {
                topics.extend(offsets.topics().iter().map(|topic| topic.name().clone()));
            }
            let Some(membership) = group.membership(true) else {
                continue;
            };
            for member in membership.members.iter() {
                topics.extend(member.subscription.iter().flatten().cloned());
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

    /// Closes a round of sampling, and judges every group. That happens on this timer, so that no
    /// verdict depends on how often anyone looks.
    pub fn end_round(&mut self, round: &RoundSummary, samples: &Samples, context: &Context) {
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
        self.assess(samples, context);

        if self.groups.capacity() > 4 * self.groups.len() + 64 {
            self.groups.shrink_to_fit();
        }
    }

    pub fn assess(&mut self, samples: &Samples, context: &Context) {
        let surroundings = Surroundings {
            may_use_log: self.source.serving().logged_membership,
            coordinator: self.coordinator(context),
            commits_per_second: self.commit_rate.per_second(context.now.broker_time()),
            samples,
        };
        for (name, group) in &mut self.groups {
            group.assess(name, &surroundings, context);
        }
    }

    fn coordinator(&self, context: &Context) -> Option<i32> {
        context.cluster.leader(OFFSETS_TOPIC, self.id?)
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

    pub fn survey(&mut self, survey: &mut Survey) {
        for group in self.groups.values_mut() {
            group.survey(survey);
        }
    }

    /// Forgets the copies that groups left here when they moved to another partition, on which they
    /// have since been deleted at these times.
    pub fn forget_stale_copies(&mut self, deleted: &BTreeMap<Name, BrokerTime>) {
        for (name, &deleted_at) in deleted {
            if self
                .groups
                .get(name)
                .is_some_and(|group| group.last_write() < deleted_at)
            {
                self.groups.remove(name);
                self.admission.release(1);
            }
        }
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
    fn admit(&mut self, name: &str, rules: &Rules) -> Option<&mut Box<Group>> {
        let has_room = self.admission.admit(name, rules.max_groups);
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
