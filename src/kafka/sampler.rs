//! Samples every partition's start, last stable offset and end, and has the ledgers compute lag from them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::ffi::{Found, Isolation, Pending};
use super::readiness::{self, Asked};
use super::{Engine, REQUEST_TIMEOUT};
use crate::clock;
use crate::core::cluster::Cluster;
use crate::core::logs::Sample;
use crate::core::store::SharedLedger;
use crate::core::{Millis, Name, OFFSETS_TOPIC};

const STEP: Duration = Duration::from_millis(10);
/// A ledger that was held at the last refresh probably still is.
const HELD_PATIENCE: Duration = Duration::from_millis(100);
/// How soon a first commit gets its end offset, when the next refresh is further off.
const EARLY_ROUND: Duration = Duration::from_secs(1);

/// In this order, so that each answer is at least the one before.
const QUESTIONS: [(i64, Isolation); 3] = [
    (-2, Isolation::Uncommitted),
    (-1, Isolation::Committed),
    (-1, Isolation::Uncommitted),
];

/// librdkafka's work grows with the square of a request's size. Few brokers lead more partitions than this.
const PARTITIONS_PER_REQUEST: usize = 5000;

/// One broker's requests.
struct Flight {
    asked_at: Millis,
    waiting: Vec<Pending<Vec<Found>>>,
    answers: Vec<Vec<Found>>,
}

impl Flight {
    /// One for each partition that answered all three questions.
    fn samples(&self, at: Millis) -> impl Iterator<Item = ((&str, i32), Sample)> {
        let [starts, stables, ends] = [0, 1, 2].map(|question| -> HashMap<_, _> {
            let answers = self
                .answers
                .iter()
                .skip(question)
                .step_by(QUESTIONS.len())
                .flatten();
            answers
                .filter(|it| it.offset >= 0)
                .map(|it| ((&*it.topic, it.partition), it.offset))
                .collect()
        });
        ends.into_iter().filter_map(move |(key, end)| {
            let start = end.min(*starts.get(&key)?);
            let stable = end.min(*stables.get(&key)?);
            Some((
                key,
                Sample {
                    asked_at: self.asked_at,
                    at,
                    start,
                    stable,
                    end,
                },
            ))
        })
    }
}

struct Sampler<'a> {
    engine: &'a Engine,
    flights: BTreeMap<i32, Flight>,
}

pub fn run(engine: &Engine) {
    let mut sampler = Sampler {
        engine,
        flights: BTreeMap::new(),
    };
    loop {
        let began = Instant::now();
        let in_use = engine.store.topics_in_use();
        let asked = sampler.ask(&in_use);
        // One slow broker must not hold up the others' partitions.
        let patience =
            (engine.refresh() / 2).clamp(Duration::from_millis(500), Duration::from_secs(2));
        while !sampler.flights.is_empty() && began.elapsed() < patience {
            sampler.collect(STEP);
        }
        sampler.settle(patience, &in_use, asked);
        // While it polls, the poller sets the pace: its offsets need a sample taken after them.
        let polling = engine
            .store
            .ledgers()
            .iter()
            .any(|ledger| ledger.lock().progress.polled_at.is_some());
        let due = began
            + if polling {
                engine.refresh() * 3 / 2
            } else {
                engine.refresh()
            };
        loop {
            let nap = if sampler.flights.is_empty() {
                EARLY_ROUND
            } else {
                5 * STEP
            };
            let rung = engine.sample.wait_until(due.min(Instant::now() + nap));
            if sampler.collect(Duration::ZERO) {
                sampler.settle(patience, &in_use, asked);
            }
            let wanted = began.elapsed() >= EARLY_ROUND
                && engine
                    .store
                    .ledgers()
                    .iter()
                    .any(|it| it.lock().needs_sample);
            if rung || wanted || Instant::now() >= due {
                break;
            }
        }
    }
}

impl Sampler<'_> {
    fn ask(&mut self, in_use: &BTreeSet<Name>) -> Asked {
        let store = &self.engine.store;
        let cluster = self.engine.store.cluster();
        for ledger in store.ledgers().iter() {
            ledger.lock().needs_sample = false;
        }
        if in_use.iter().any(|topic| !cluster.has_looked_up(topic)) {
            self.engine.discover.ring();
        }
        let wanted = self.wanted_by_leader(&cluster, in_use);
        store
            .health
            .lock()
            .refreshed_at
            .retain(|broker, _| wanted.contains_key(broker));
        let Some(client) = self.engine.admin_for(&cluster) else {
            return Asked::Nobody;
        };
        let asked_at = clock::now();
        for (&broker, partitions) in &wanted {
            self.flights.entry(broker).or_insert_with(|| {
                let send = |partitions: &[(&str, i32)]| {
                    QUESTIONS.map(|(time, isolation)| {
                        let questions = partitions
                            .iter()
                            .map(|&(topic, partition)| (topic, partition, time));
                        client.list_offsets(questions, isolation, REQUEST_TIMEOUT)
                    })
                };
                let waiting = partitions
                    .chunks(PARTITIONS_PER_REQUEST)
                    .flat_map(send)
                    .collect();
                Flight {
                    asked_at,
                    waiting,
                    answers: Vec::new(),
                }
            });
        }
        if wanted.is_empty() {
            Asked::Nothing
        } else {
            Asked::At(asked_at)
        }
    }

    fn wanted_by_leader<'c>(
        &self,
        cluster: &'c Cluster,
        in_use: &BTreeSet<Name>,
    ) -> BTreeMap<i32, Vec<(&'c str, i32)>> {
        let scope = &self.engine.store.scope;
        let tailed = self.engine.store.ledgers_by_partition();
        let mut wanted: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, topic) in &cluster.topics {
            let admitted = scope.topics.admits(name);
            let used = in_use.contains(name);
            for (number, partition) in (0..).zip(&topic.partitions) {
                let own = &**name == OFFSETS_TOPIC && tailed.contains_key(&Some(number));
                if let Some(leader) = partition.leader
                    && (own
                        || (admitted && (used || scope.serves_partition(cluster, name, partition))))
                {
                    wanted.entry(leader).or_default().push((&**name, number));
                }
            }
        }
        wanted
    }

    /// Returns whether a broker's answers came in.
    fn collect(&mut self, mut patience: Duration) -> bool {
        let store = &self.engine.store;
        let before = self.flights.len();
        self.flights.retain(|&broker, flight| {
            while let Some(next) = flight.waiting.get(flight.answers.len()) {
                match next.poll(std::mem::take(&mut patience)) {
                    Some(answer) => flight.answers.push(answer.unwrap_or_default()),
                    None => {
                        return clock::now() - flight.asked_at
                            < 2 * REQUEST_TIMEOUT.as_millis() as Millis;
                    }
                }
            }
            let at = clock::now();
            let samples = flight.samples(at);
            let mut logs = store.logs.lock();
            let mut sampled = false;
            for ((topic, partition), sample) in samples {
                let Some(log) = logs.partition_mut(topic, partition) else {
                    continue;
                };
                // After a change of leader, the old one's late answer must not replace the new one's.
                if log
                    .sample
                    .is_none_or(|known| known.asked_at <= sample.asked_at)
                {
                    log.record(sample, store.rules.refresh);
                    sampled = true;
                }
            }
            drop(logs);
            store
                .health
                .lock()
                .refreshed_at
                .extend(sampled.then_some((broker, at)));
            false
        });
        self.flights.len() < before
    }

    /// Pairs each ledger as soon as its tail reaches its own sample. One that does not get there is held.
    fn settle(&self, patience: Duration, in_use: &BTreeSet<Name>, asked: Asked) {
        let engine = self.engine;
        let store = &self.engine.store;
        let began = Instant::now();
        let mut behind: Vec<SharedLedger> = store.ledgers();
        loop {
            behind.retain(|ledger| {
                let mut logs = store.logs.lock();
                let mut ledger = ledger.lock();
                let hopeless = ledger.progress.held && began.elapsed() >= HELD_PATIENCE;
                !ledger.pair(&mut logs, &store.rules, clock::now()) && !hopeless
            });
            if behind.is_empty() || began.elapsed() >= patience {
                break;
            }
            std::thread::sleep(STEP);
        }
        for ledger in &behind {
            ledger.lock().progress.held = true;
            engine.poll.ring();
        }
        let settled = readiness::review(engine, in_use, asked, self.flights.is_empty());
        store.assess(clock::now());
        if settled {
            readiness::announce(engine);
        }
        engine.probe.ring();
    }
}
