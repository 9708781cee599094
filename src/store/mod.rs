//! All that is known of one cluster, behind locks.
//!
//! Observations come in through `Store::observe`. Each worker learns what to ask next from its
//! `plan_*` method, and the outputs take views. The decisions are the core's: this module only
//! carries data between its parts, one lock at a time, and writes the log.

mod cleaner;
mod connect;
mod discovery;
mod events;
mod guarded;
mod judging;
mod polling;
mod probes;
mod producers;
mod sampling;
mod settings;
mod share;
mod tail;
#[cfg(test)]
pub mod trace;
mod views;
mod zookeeper;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use cleaner::CLEANER_ADVICE;
pub use judging::Recalled;
pub use tail::TAIL_REVIEW;
pub use views::{Health, PartitionReport, SharedWork};

use self::guarded::Guarded;
use crate::core::base::events::{EventSink, EventStream, LogBudget};
use crate::core::base::rules::{Permissions, Rules};
use crate::core::base::time::{BrokerTime, Instant, Now, WallTime};
use crate::core::base::{Name, PartitionId, SHARE_TOPIC};
use crate::core::cluster::Cluster;
use crate::core::cluster::broker_log::{BrokerLog, LineKind};
use crate::core::cluster::clocks::BrokerClocks;
use crate::core::cluster::connectivity::Connectivity;
use crate::core::cluster::context::Context;
use crate::core::cluster::dead_letters::DeadLetters;
use crate::core::cluster::placement::PlacementCheck;
use crate::core::cluster::policy::{Policies, Policy};
use crate::core::cluster::samples::Samples;
use crate::core::cluster::scope::Scope;
use crate::core::cluster::settings::{CoordinatorSettings, SettingsSchedule};
use crate::core::group::trends::Trends;
use crate::core::judge::alerts::AlertBoard;
use crate::core::partition::OffsetsPartition;
use crate::core::partition::admission::GroupCount;
use crate::core::record::transaction::Producers;
use crate::core::record::{Error, RecordType};
use crate::core::schedule::observation::Observation;
use crate::core::schedule::probes::ProbePlanner;
use crate::core::schedule::sampling::Sampling;
use crate::core::sources::connect::StatusTopics;
use crate::core::sources::share::ShareLog;
use crate::core::sources::zookeeper::Registry;

/// The threads that observe Kafka.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worker {
    Discovery,
    Tail,
    Sampler,
    States,
    Poller,
    Prober,
    Settings,
    BrokerLogs,
    ShareTail,
    ConnectTail,
    ZooKeeper,
}

impl Worker {
    pub const ALL: [Self; 11] = [
        Self::Discovery,
        Self::Tail,
        Self::Sampler,
        Self::States,
        Self::Poller,
        Self::Prober,
        Self::Settings,
        Self::BrokerLogs,
        Self::ShareTail,
        Self::ConnectTail,
        Self::ZooKeeper,
    ];
}

/// Something that the store needs its caller to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// What the clients remember of the cluster is no longer true.
    ReplaceClients,
    /// This worker has something to do ahead of its timer.
    Wake(Worker),
}

pub type Actions = BTreeSet<Action>;

/// How the outputs tell one cluster from another.
#[derive(Clone)]
pub struct Naming {
    /// Only a cluster in the file's list has one.
    pub name: Option<String>,
    /// For every `kafka_*` series.
    pub labels: BTreeMap<String, String>,
}

/// One cluster's state.
pub struct Store {
    naming: Naming,
    scope: Scope,
    rules: Rules,
    permissions: Permissions,
    started_at: Instant,
    /// Readers share this as a snapshot, and so hold no lock while they use it.
    cluster: Guarded<Arc<Cluster>>,
    learnt: Guarded<Arc<Learnt>>,
    policies: Guarded<Arc<Policies>>,
    share_log: Guarded<Arc<ShareLog>>,
    share_log_at_start_of_round: Guarded<Arc<ShareLog>>,
    status_topics: Guarded<Arc<StatusTopics>>,
    zookeeper: Guarded<Arc<Registry>>,
    events: Guarded<EventStream>,
    log_budget: Guarded<LogBudget>,
    /// `None` while the history file is being read.
    recalled: Guarded<Option<Arc<Recalled>>>,
    group_count: GroupCount,
    connectivity: Guarded<Connectivity>,
    tail: Guarded<tail::TailState>,
    sampling: Guarded<Sampling>,
    activity: Guarded<Activity>,
    /// What start-up still waits for. `None` once it is over.
    waiting_for: Guarded<Option<String>>,
    #[cfg(test)]
    trace: trace::Recorder,
}

/// What has been learnt of the cluster that answers. It is replaced whole when another does.
struct Learnt {
    samples: Guarded<Arc<Samples>>,
    partitions: Guarded<BTreeMap<PartitionId, Arc<HeldPartition>>>,
    /// When groups were first seen or deleted, until every offsets partition has heard of it.
    arrived_or_deleted: Guarded<BTreeMap<Name, BrokerTime>>,
    settings: Guarded<Arc<CoordinatorSettings>>,
    settings_schedule: Guarded<SettingsSchedule>,
    broker_log: Guarded<Arc<BrokerLog>>,
    clocks: Guarded<Arc<BrokerClocks>>,
    /// Those that had a transaction open, and when.
    producers: Guarded<Option<(Instant, Arc<Producers>)>>,
    trends: Guarded<Trends>,
    alerts: Guarded<AlertBoard>,
    dead_letters: Guarded<DeadLetters>,
    placement: Guarded<PlacementCheck>,
    probes: Guarded<ProbePlanner>,
}

impl Learnt {
    fn nothing(permissions: Permissions, rules: &Rules, now: Now) -> Arc<Self> {
        Arc::new(Self {
            samples: Guarded::default(),
            partitions: Guarded::default(),
            arrived_or_deleted: Guarded::default(),
            settings: Guarded::default(),
            settings_schedule: Guarded::default(),
            broker_log: Guarded::default(),
            clocks: Guarded::default(),
            producers: Guarded::default(),
            trends: Guarded::default(),
            alerts: Guarded::default(),
            dead_letters: Guarded::default(),
            placement: Guarded::default(),
            probes: Guarded::new(ProbePlanner::new(permissions, rules.refresh, now)),
        })
    }
}

/// Each offsets partition has its own lock, so that a scrape of one does not hold up the others.
struct HeldPartition {
    /// Differs each time that the partition is started from nothing.
    incarnation: u64,
    state: Guarded<OffsetsPartition>,
}

/// What the workers have done so far.
#[derive(Clone, Default)]
pub struct Activity {
    pub records: [u64; RecordType::ALL.len()],
    pub skipped: [u64; Error::ALL.len()],
    pub rebuilds: u64,
    /// When each broker last gave watermarks.
    pub refreshed_at: BTreeMap<i32, WallTime>,
    pub states_asked_at: Option<Instant>,
    pub settings_asked_at: Option<Instant>,
    /// `None` until a line of a broker's log has been read.
    pub broker_log_lines: Option<[u64; LineKind::ALL.len()]>,
    /// Whether the policies in force are older than the file, which has an error.
    pub policies_are_outdated: bool,
    /// How the last attempt to write the history file went. `None` without one.
    pub history: Option<Result<(), String>>,
}

impl Store {
    pub fn new(
        naming: Naming,
        scope: Scope,
        rules: Rules,
        permissions: Permissions,
        now: Now,
    ) -> Self {
        Self {
            sampling: Guarded::new(Sampling::new(rules.refresh)),
            learnt: Guarded::new(Learnt::nothing(permissions, &rules, now)),
            status_topics: Guarded::new(Arc::new(StatusTopics::named(&scope.status_topics))),
            naming,
            scope,
            rules,
            permissions,
            started_at: now.instant,
            cluster: Guarded::default(),
            policies: Guarded::default(),
            share_log: Guarded::default(),
            share_log_at_start_of_round: Guarded::default(),
            zookeeper: Guarded::default(),
            events: Guarded::default(),
            log_budget: Guarded::default(),
            recalled: Guarded::new(Some(Arc::default())),
            group_count: GroupCount::default(),
            connectivity: Guarded::default(),
            tail: Guarded::default(),
            activity: Guarded::default(),
            waiting_for: Guarded::new(Some("connecting to Kafka".into())),
            #[cfg(test)]
            trace: trace::Recorder::default(),
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.naming.name.as_deref()
    }

    pub fn labels(&self) -> &BTreeMap<String, String> {
        &self.naming.labels
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn permissions(&self) -> Permissions {
        self.permissions
    }

    pub fn cluster(&self) -> Arc<Cluster> {
        self.cluster.get()
    }

    pub fn samples(&self) -> Arc<Samples> {
        self.learnt().samples.get()
    }

    /// Each group takes them up when it is next judged.
    pub fn set_policies(&self, configured: Vec<Policy>) {
        let policies = self.policies.get().replaced_by(configured);
        self.policies.replace(Arc::new(policies));
        self.activity
            .with(|activity| activity.policies_are_outdated = false);
    }

    pub fn note_refused_policies(&self) {
        self.activity
            .with(|activity| activity.policies_are_outdated = true);
    }

    /// Topics that some group here commits to or subscribes to.
    pub fn topics_in_use(&self) -> BTreeSet<Name> {
        let mut topics = BTreeSet::new();
        self.each_partition(|partition| partition.add_topics_in_use(&mut topics));
        topics
    }

    /// Those in use at the latest round, and those that are tailed beside the offsets topic.
    pub fn topics_to_describe(&self) -> BTreeSet<Name> {
        let mut topics = Arc::unwrap_or_clone(self.sampling.with(|sampling| sampling.topics()));
        if self.share_log.get().is_wanted() {
            topics.insert(SHARE_TOPIC.into());
        }
        // Any other instance finds them in the list of all topics, if it may see them.
        let cluster = self.cluster();
        let status_topics = self.scope.status_topics.iter().map(|it| Name::from(&**it));
        let is_sidecar = !self.scope.named.is_empty();
        topics.extend(status_topics.filter(|it| is_sidecar || cluster.topics.contains_key(it)));
        topics
    }

    /// Takes in something that Kafka said, or failed to say.
    pub fn observe(&self, observation: Observation, now: Now) -> Actions {
        #[cfg(test)]
        let _turn = self
            .trace
            .record(now, || trace::Call::Observe(observation.clone()));

        let mut actions = Actions::new();
        match observation {
            Observation::Metadata(cluster) => self.observe_metadata(cluster, now, &mut actions),
            Observation::Unreachable { cause, servers } => {
                self.observe_unreachable(cause.as_deref(), &servers, now)
            }
            Observation::Records(batch) => self.observe_records(&batch, now, &mut actions),
            Observation::TailFailed { partition, failure } => {
                self.observe_tail_failure(partition, failure, now, &mut actions)
            }
            Observation::ShareRecords { batch, incarnation } => {
                self.observe_share_records(&batch, incarnation, now, &mut actions)
            }
            Observation::ShareTailFailed(failure) => {
                self.observe_share_failure(failure, now, &mut actions)
            }
            Observation::ConnectRecords {
                topic,
                batch,
                incarnation,
            } => self.observe_connect_records(&topic, &batch, incarnation, now, &mut actions),
            Observation::ConnectTailFailed(topic, failure) => {
                self.observe_connect_failure(&topic, failure, now, &mut actions)
            }
            Observation::Throttled(throttling) => self.observe_throttling(&throttling, now),
            Observation::ZooKeeper(news) => self.observe_zookeeper(news, now, &mut actions),
            Observation::Members {
                asked_at,
                memberships,
            } => self.observe_members(&memberships, asked_at, now),
            Observation::Watermarks(answer) => self.observe_watermarks(&answer, now),
            Observation::GroupStates { asked_at, states } => {
                self.observe_states(&states, asked_at, now, &mut actions)
            }
            Observation::Poll(answer) => self.observe_poll(answer, now),
            Observation::PollEnded => self.request_round(&mut actions),
            Observation::Look { asked_at, groups } => self.observe_look(&groups, asked_at, now),
            Observation::TopicStorage(topics) => self.observe_storage(&topics, now),
            Observation::CoordinatorSettings {
                brokers,
                groups,
                settings,
            } => self.observe_settings(&brokers, &groups, settings, now),
            Observation::Producers(producers) => self.observe_producers(producers, now),
            Observation::BrokerLog(lines) => self.observe_broker_log(lines, now),
            Observation::Lookups(answers) => self.observe_lookups(&answers, now),
            Observation::Inspections(answers) => self.observe_inspections(&answers, now),
        }
        actions
    }

    /// Lends a snapshot of what surrounds the partitions, and keeps the events that come of the
    /// work. No lock is held meanwhile.
    fn in_context<R>(&self, now: Now, work: impl FnOnce(&Context) -> R) -> R {
        let cluster = self.cluster();
        let round = self.sampling.with(|sampling| sampling.round());
        let events = EventSink::default();
        let result = work(&Context {
            scope: &self.scope,
            rules: &self.rules,
            cluster: &cluster,
            policies: &self.policies.get(),
            settings: &self.learnt().settings.get(),
            broker_log: &self.learnt().broker_log.get(),
            events: &events,
            round,
            outage_at: self
                .connectivity
                .with(|connectivity| connectivity.outage_at()),
            now,
        });
        self.record_events(events.into_events(), now);
        result
    }

    fn learnt(&self) -> Arc<Learnt> {
        self.learnt.get()
    }

    fn held_partitions(&self) -> Vec<Arc<HeldPartition>> {
        self.learnt()
            .partitions
            .with(|partitions| partitions.values().cloned().collect())
    }

    fn each_partition(&self, mut work: impl FnMut(&mut OffsetsPartition)) {
        for held in self.held_partitions() {
            held.state.with(&mut work);
        }
    }

    fn each_partition_at(&self, now: Now, mut work: impl FnMut(&mut OffsetsPartition, &Context)) {
        let clocks = self.learnt().clocks.get();
        self.in_context(now, |context| {
            self.each_partition(|partition| {
                work(partition, &by_its_clock(partition, &clocks, context))
            })
        });
    }

    /// `None` if this instance does not keep that partition, or no longer does.
    fn with_partition<R>(
        &self,
        id: PartitionId,
        now: Now,
        work: impl FnOnce(&mut OffsetsPartition, &Context) -> R,
    ) -> Option<R> {
        let held = self
            .learnt()
            .partitions
            .with(|partitions| partitions.get(&id).cloned())?;
        Some(self.in_partition(&held, now, work))
    }

    fn in_partition<R>(
        &self,
        held: &HeldPartition,
        now: Now,
        work: impl FnOnce(&mut OffsetsPartition, &Context) -> R,
    ) -> R {
        let clocks = self.learnt().clocks.get();
        self.in_context(now, |context| {
            held.state
                .with(|partition| work(partition, &by_its_clock(partition, &clocks, context)))
        })
    }
}

/// An offsets partition's records are dated by its coordinator.
fn by_its_clock<'a>(
    partition: &OffsetsPartition,
    clocks: &BrokerClocks,
    context: &Context<'a>,
) -> Context<'a> {
    context.with_skew(clocks.skew_millis(partition.coordinator(context)))
}
