//! Plans the requests that find out when unread records were written, within a budget.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::survey::{Need, Needs};
use crate::core::base::rules::{Permissions, TieredTopics};
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::answers::{
    Inspection, InspectionOutcome, Lookup, LookupOutcome, TopicSettings,
};
use crate::core::cluster::samples::Gap;

const PARTITIONS_PER_REQUEST: usize = 1000;
/// librdkafka's work grows with the square of a request's size, so this is used while requests are
/// plentiful.
const PARTITIONS_PER_SMALL_REQUEST: usize = 250;
const REQUESTS_PER_ROUND: usize = 32;
const STORAGE_REMEMBERED: Span = Span::from_mins(10);
const REFUSAL_REMEMBERED: Span = Span::from_mins(1);

/// One round of probing.
#[derive(Debug)]
pub enum ProbeRequest {
    /// Are these topics tiered, and are they compacted?
    Storage(Vec<Name>),
    /// Each list is one request, for one broker, and names no partition twice.
    Lookups(Vec<Vec<Lookup>>),
    /// No partition is named twice.
    Inspections(Vec<Inspection>),
}

/// What probing has cost, and how much is left to do.
#[derive(Clone, Copy, Default)]
pub struct ProbeCost {
    pub lookup_requests: u64,
    pub fetch_requests: u64,
    pub partitions: u64,
    pub pending: usize,
    pub surveyed_at: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Storage {
    /// `None` where the topic's settings may not be read.
    tiered: Option<bool>,
    learnt_at: Instant,
}

/// What must not be probed for now.
#[derive(Clone)]
pub struct Obstacles {
    permissions: Permissions,
    storage: BTreeMap<Name, Storage>,
    /// Topics on which a fetch was refused or timed out, and when.
    unreadable: BTreeMap<Name, Instant>,
    /// Partitions that gave no answer since the last refresh.
    failed: HashSet<TopicPartition>,
    /// How many partitions each broker has lately been asked about. It drains at the rate allowed.
    load: BTreeMap<i32, f64>,
    /// The load at which a broker is left alone: what drains in one refresh.
    most_load: f64,
}

impl Obstacles {
    pub fn may_probe(&self, topic: &str) -> bool {
        let Some(storage) = self.storage.get(topic) else {
            return true;
        };
        match self.permissions.tiered_topics {
            TieredTopics::Skip => storage.tiered != Some(true),
            TieredTopics::Strict => storage.tiered == Some(false),
            TieredTopics::Probe => true,
        }
    }

    pub fn may_fetch(&self, topic: &str) -> bool {
        self.permissions.may_inspect_records && !self.unreadable.contains_key(topic)
    }

    pub fn has_budget(&self, broker: i32) -> bool {
        self.load
            .get(&broker)
            .is_none_or(|&load| load < self.most_load)
    }

    fn add_load(&mut self, broker: i32) {
        *self.load.entry(broker).or_default() += 1.0;
    }

    pub fn has_failed(&self, target: &TopicPartition) -> bool {
        self.failed.contains(target)
    }
}

/// Spends the budget on what a survey found, and remembers what did not work.
pub struct ProbePlanner {
    obstacles: Obstacles,
    /// Requests that may be made now.
    budget: f64,
    refilled_at: Instant,
    cost: ProbeCost,
}

impl ProbePlanner {
    pub fn new(permissions: Permissions, refresh: Span, now: Now) -> Self {
        let per_second = f64::from(permissions.probed_partitions_per_second);
        Self {
            obstacles: Obstacles {
                permissions,
                storage: BTreeMap::new(),
                unreadable: BTreeMap::new(),
                failed: HashSet::default(),
                load: BTreeMap::new(),
                most_load: per_second * refresh.as_secs_f64(),
            },
            budget: permissions.probes_per_minute.into(),
            refilled_at: now.instant,
            cost: ProbeCost::default(),
        }
    }

    pub fn obstacles(&self) -> &Obstacles {
        &self.obstacles
    }

    pub fn cost(&self) -> ProbeCost {
        self.cost
    }

    /// Begins a run of rounds: refills the budget and gives old failures another chance. Returns
    /// whether a partition failed in the last run.
    pub fn resume(&mut self, now: Now) -> bool {
        let obstacles = &mut self.obstacles;
        let per_minute = f64::from(obstacles.permissions.probes_per_minute);
        let minutes = now.since(self.refilled_at).as_secs_f64() / 60.0;
        self.budget = per_minute.min(self.budget + minutes * per_minute);
        self.refilled_at = now.instant;
        let drained =
            minutes * 60.0 * f64::from(obstacles.permissions.probed_partitions_per_second);
        obstacles.load.retain(|_, load| {
            *load -= drained;
            *load > 0.0
        });

        obstacles
            .storage
            .retain(|_, storage| now.since(storage.learnt_at) < STORAGE_REMEMBERED);
        obstacles
            .unreadable
            .retain(|_, since| now.since(*since) < REFUSAL_REMEMBERED);
        let any_failed = !obstacles.failed.is_empty();
        obstacles.failed = HashSet::default();
        any_failed
    }

    /// `None` when nothing is left to ask, or no budget to ask it with.
    pub fn plan(&mut self, needs: Needs, now: Now) -> Option<ProbeRequest> {
        self.cost.pending = needs.pending;
        self.cost.surveyed_at = Some(now.instant);
        if self.budget < 1.0 || (needs.lookups.is_empty() && needs.fetches.is_empty()) {
            return None;
        }

        let unknown = self.topics_of_unknown_storage(&needs);
        Some(if !unknown.is_empty() {
            self.spend_on_lookups(1);
            ProbeRequest::Storage(unknown)
        } else if !needs.fetches.is_empty() {
            // A fetch gives the exact time too, which saves the look-ups.
            self.plan_inspections(needs.fetches)
        } else {
            self.plan_lookups(needs.lookups)
        })
    }

    fn topics_of_unknown_storage(&self, needs: &Needs) -> Vec<Name> {
        let mut topics = BTreeSet::new();
        topics.extend(needs.lookups.iter().map(|need| &need.target.topic));
        topics.extend(needs.fetches.iter().map(|need| &need.target.topic));
        topics.retain(|topic| !self.obstacles.storage.contains_key(*topic));
        topics.into_iter().cloned().collect()
    }

    fn plan_lookups(&mut self, needs: Vec<Need<BrokerTime>>) -> ProbeRequest {
        struct Request {
            broker: i32,
            lookups: BTreeMap<TopicPartition, Lookup>,
        }
        let allowed = REQUESTS_PER_ROUND.min(self.budget as usize);
        let half_the_budget = f64::from(self.obstacles.permissions.probes_per_minute) / 2.0;
        let room = if allowed == REQUESTS_PER_ROUND && self.budget > half_the_budget {
            PARTITIONS_PER_SMALL_REQUEST
        } else {
            PARTITIONS_PER_REQUEST
        };
        let mut requests: Vec<Request> = Vec::new();
        for need in needs {
            let has_room = |request: &Request| {
                request.broker == need.leader
                    && request.lookups.len() < room
                    && !request.lookups.contains_key(&need.target)
            };
            let index = requests.iter().position(has_room).unwrap_or(requests.len());
            if index == allowed || !self.obstacles.has_budget(need.leader) {
                continue;
            }
            if index == requests.len() {
                requests.push(Request {
                    broker: need.leader,
                    lookups: BTreeMap::new(),
                });
            }
            let lookup = Lookup {
                target: need.target.clone(),
                time: need.question,
                known_end: need.known_end,
            };
            requests[index].lookups.insert(need.target, lookup);
            self.obstacles.add_load(need.leader);
            self.cost.partitions += 1;
        }

        self.spend_on_lookups(requests.len());
        let lists = requests
            .into_iter()
            .map(|request| request.lookups.into_values().collect());
        ProbeRequest::Lookups(lists.collect())
    }

    /// Fetches cost one request for each broker.
    fn plan_inspections(&mut self, needs: Vec<Need<i64>>) -> ProbeRequest {
        let mut brokers = BTreeSet::new();
        let mut offsets = BTreeMap::new();
        for need in needs.into_iter().take(PARTITIONS_PER_REQUEST) {
            let may_ask = brokers.contains(&need.leader) || brokers.len() < self.budget as usize;
            if may_ask
                && self.obstacles.has_budget(need.leader)
                && !offsets.contains_key(&need.target)
            {
                brokers.insert(need.leader);
                self.obstacles.add_load(need.leader);
                offsets.insert(need.target, need.question);
            }
        }

        self.budget -= brokers.len() as f64;
        self.cost.fetch_requests += brokers.len() as u64;
        self.cost.partitions += offsets.len() as u64;
        let inspections = offsets
            .into_iter()
            .map(|(target, from)| Inspection { target, from });
        ProbeRequest::Inspections(inspections.collect())
    }

    fn spend_on_lookups(&mut self, requests: usize) {
        self.budget -= requests as f64;
        self.cost.lookup_requests += requests as u64;
    }

    pub fn learn_storage(&mut self, topics: &BTreeMap<Name, Option<TopicSettings>>, now: Now) {
        for (topic, settings) in topics {
            let tiered = settings.map(|settings| settings.is_tiered);
            self.obstacles.storage.insert(
                topic.clone(),
                Storage {
                    tiered,
                    learnt_at: now.instant,
                },
            );
        }
    }

    pub fn learn_from_lookups(&mut self, answers: &[(Lookup, LookupOutcome)]) {
        for (lookup, outcome) in answers {
            if matches!(outcome, LookupOutcome::Failed) {
                self.obstacles.failed.insert(lookup.target.clone());
            }
        }
    }

    pub fn learn_from_inspections(
        &mut self,
        answers: &[(Inspection, InspectionOutcome)],
        now: Now,
    ) {
        for (inspection, outcome) in answers {
            if matches!(
                outcome,
                InspectionOutcome::Denied | InspectionOutcome::TimedOut
            ) {
                // Look-ups take over for a while, so that a fetch which cannot work costs little.
                self.obstacles
                    .unreadable
                    .insert(inspection.target.topic.clone(), now.instant);
            } else if Gap::shown_by(inspection, *outcome).is_none() {
                self.obstacles.failed.insert(inspection.target.clone());
            }
        }
    }
}
