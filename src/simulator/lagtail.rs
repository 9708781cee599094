//! One simulated lagtail: the real store, with a queue of events in place of threads and a network.

use std::collections::BTreeMap;

use super::fetching::{Fetch, FetchHabits, FetchReply};
use super::kafka::{Kafka, Link};
use crate::config::{Config, Flags};
use crate::core::base::PartitionId;
use crate::core::base::time::{BrokerTime, Instant, Now, Span, WallTime};
use crate::core::schedule::observation::Observation;
use crate::core::schedule::polls::PollTurns;
use crate::store::{Action, Actions, Store, Worker};

const ROUND_TRIP: Span = Span::from_millis(4);

type Question = Box<dyn FnOnce(&Kafka) -> Observation>;

enum Event {
    /// A request reaches its broker, and the answer will take this long to come back.
    Serve {
        worker: Worker,
        question: Question,
        way_back: Span,
    },
    Answer {
        worker: Worker,
        observation: Observation,
    },
    Fetched(FetchReply),
}

/// What a thread would keep on its stack.
#[derive(Clone, Copy)]
struct Thread {
    runs_at: BrokerTime,
    is_woken: bool,
    awaited_answers: usize,
}

#[derive(Default)]
pub(super) struct BrokerLogReader {
    /// `None` before the first look.
    pub position: Option<usize>,
}

pub struct Lagtail {
    pub(super) store: Store,
    /// The true time, which the brokers' clocks show.
    time: BrokerTime,
    started_at: BrokerTime,
    /// How far the wall clock is ahead of the true time. It may be negative.
    wall_clock_error_millis: i64,
    /// By their time, and then in the order in which they were made.
    events: BTreeMap<(BrokerTime, u64), Event>,
    numbers_given: u64,
    threads: [Thread; Worker::ALL.len()],
    pub(super) fetches: BTreeMap<i32, Fetch>,
    pub(super) tail_connected_at: BrokerTime,
    /// Of the client that discovery and the sampler share.
    pub(super) admin_connected_at: BrokerTime,
    pub habits: FetchHabits,
    /// `None` without `--broker-log`.
    pub(super) broker_log: Option<BrokerLogReader>,
    pub(super) poll_turns: PollTurns,
    /// Whether the poller's last turn was a look.
    pub(super) is_looking: bool,
    last_polled: BTreeMap<PartitionId, BrokerTime>,
    random: fastrand::Rng,
}

impl Lagtail {
    /// Two that get the same seed ask the same things at the same times.
    pub fn start(flags: &[(&'static str, &str)], time: BrokerTime, seed: u64) -> Self {
        let flags: Flags = flags
            .iter()
            .map(|&(flag, value)| (flag, vec![value.into()]))
            .collect();
        let config = Config::load(flags, |_| None, None)
            .unwrap()
            .clusters
            .remove(0);
        let mut random = fastrand::Rng::with_seed(seed);
        // Its rounds should not keep step with the cluster's.
        let runs_at = time + Span::from_millis(random.i64(0..100));
        let store = config.new_store(Now::new(Instant::ORIGIN, time.as_wall_time()));
        Self {
            poll_turns: store.new_poll_turns(),
            is_looking: false,
            store,
            time,
            started_at: time,
            wall_clock_error_millis: 0,
            events: BTreeMap::new(),
            numbers_given: 0,
            threads: [Thread {
                runs_at,
                is_woken: false,
                awaited_answers: 0,
            }; Worker::ALL.len()],
            fetches: BTreeMap::new(),
            tail_connected_at: time,
            admin_connected_at: time,
            habits: FetchHabits::default(),
            broker_log: config
                .broker_logs
                .first()
                .map(|_| BrokerLogReader::default()),
            last_polled: BTreeMap::new(),
            random,
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn now(&self) -> Now {
        let wall =
            WallTime::from_unix_millis(self.time.unix_millis() + self.wall_clock_error_millis);
        Now::new(Instant::ORIGIN + self.time.since(self.started_at), wall)
    }

    pub fn set_wall_clock_back(&mut self, by: Span) {
        self.wall_clock_error_millis -= by.as_millis();
    }

    /// Whether lag from polled offsets may still be served for this partition.
    pub fn was_polled_lately(&self, partition: PartitionId) -> bool {
        let lately = self.store.rules().max_sample_age * 2;
        self.last_polled
            .get(&partition)
            .is_some_and(|&at| self.time.since(at) <= lately)
    }

    /// Runs up to `until`, while the cluster stays as it is.
    pub fn run(&mut self, until: BrokerTime, kafka: &Kafka) {
        self.time = self.time.max(kafka.now());
        self.fetch(kafka);
        loop {
            let next_event = self.events.keys().next().map_or(until, |&(at, _)| at);
            let (next_run, worker) = self.next_run().unwrap_or((until, Worker::Tail));
            let next = next_event.min(next_run);
            if next >= until {
                break;
            }
            self.time = self.time.max(next);
            if next_event <= next_run {
                let (_, event) = self.events.pop_first().unwrap();
                self.handle(event, kafka);
            } else {
                self.threads[worker as usize].is_woken = false;
                self.run_worker(worker, kafka);
            }
        }
        self.time = until;
    }

    /// A worker waits for its answers, except for the sampler.
    fn next_run(&self) -> Option<(BrokerTime, Worker)> {
        let mut next = None;
        for (worker, thread) in Worker::ALL.into_iter().zip(&self.threads) {
            let at = if thread.is_woken {
                self.time
            } else {
                thread.runs_at
            };
            let is_free = thread.awaited_answers == 0 || worker == Worker::Sampler;
            if is_free && next.is_none_or(|(earliest, _)| at < earliest) {
                next = Some((at, worker));
            }
        }
        next
    }

    fn handle(&mut self, event: Event, kafka: &Kafka) {
        match event {
            Event::Serve {
                worker,
                question,
                way_back,
            } => {
                self.schedule(
                    way_back,
                    Event::Answer {
                        worker,
                        observation: question(kafka),
                    },
                );
            }
            Event::Answer {
                worker,
                observation,
            } => {
                self.hand_over(observation);
                let thread = &mut self.threads[worker as usize];
                thread.awaited_answers -= 1;
                thread.is_woken |= worker == Worker::Sampler;
                if thread.awaited_answers == 0 {
                    self.worker_answered(worker, kafka);
                }
            }
            Event::Fetched(reply) => self.receive(reply, kafka),
        }
    }

    pub(super) fn run_again_after(&mut self, worker: Worker, pause: Span) {
        self.threads[worker as usize].runs_at = self.time + pause;
    }

    /// The broker reads its state at some moment between the request's leaving and the answer.
    pub(super) fn ask(
        &mut self,
        worker: Worker,
        link: Link,
        question: impl FnOnce(&Kafka) -> Observation + 'static,
    ) {
        let round_trip = round_trip(link);
        let way_there = Span::from_millis(self.random.i64(0..=round_trip.as_millis()));
        self.threads[worker as usize].awaited_answers += 1;
        self.schedule(
            way_there,
            Event::Serve {
                worker,
                question: Box::new(question),
                way_back: round_trip - way_there,
            },
        );
    }

    pub(super) fn time_out(&mut self, worker: Worker, after: Span, observation: Observation) {
        self.threads[worker as usize].awaited_answers += 1;
        self.schedule(
            after,
            Event::Answer {
                worker,
                observation,
            },
        );
    }

    pub(super) fn send_fetch_reply(&mut self, link: Link, reply: FetchReply) {
        self.schedule(round_trip(link) / 2, Event::Fetched(reply));
    }

    pub(super) fn hand_over(&mut self, observation: Observation) {
        if let Observation::Poll(answer) = &observation {
            self.last_polled.insert(answer.partition, self.time);
        }
        let actions = self.store.observe(observation, self.now());
        self.carry_out(actions);
    }

    pub(super) fn carry_out(&mut self, actions: Actions) {
        for action in actions {
            match action {
                Action::Wake(worker) => self.threads[worker as usize].is_woken = true,
                Action::ReplaceClients => {
                    self.reconnect_tail();
                    self.reconnect_admin();
                }
            }
        }
    }

    /// What was on its way to the old client is lost.
    pub(super) fn reconnect_tail(&mut self) {
        self.tail_connected_at = self.time;
        self.fetches.clear();
    }

    pub(super) fn reconnect_admin(&mut self) {
        self.admin_connected_at = self.time;
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.numbers_given += 1;
        self.numbers_given
    }

    fn schedule(&mut self, after: Span, event: Event) {
        let key = (self.time + after, self.next_number());
        self.events.insert(key, event);
    }
}

fn round_trip(link: Link) -> Span {
    match link {
        Link::Late(delay) => ROUND_TRIP + delay,
        Link::Prompt | Link::Silent => ROUND_TRIP,
    }
}
