//! Makes a cluster up from a seed, and keeps doing random things to it.

use super::Simulation;
use super::client::{Client, CommitHabit, Library, Protocol};
use super::kafka::{BROKERS, Kafka, Link, Right, Traffic, Transactions};
use super::truth::Content;
use crate::core::base::time::Span;

const TOPICS: [&str; 2] = ["orders", "payments"];

const RIGHTS: [Right; 5] = [
    Right::ReadOffsetsTopic,
    Right::DescribeOffsetsTopic,
    Right::ReadTopics,
    Right::DescribeConfigs,
    Right::DescribeGroups,
];
const GROUPS: [(&str, Protocol); 3] = [
    ("billing", Protocol::Eager),
    ("search", Protocol::Cooperative),
    ("checkout", Protocol::Kip848),
];
/// It has no members, and is moved to any offset at all.
const SIMPLE_GROUP: &str = "flink";
const TRANSACTIONAL_GROUP: &str = "exactly-once";

pub struct Chaos {
    random: fastrand::Rng,
    /// The members that are running, each with its group.
    running: Vec<(&'static str, Client)>,
    members_started: usize,
    may_delete_groups: bool,
}

impl Chaos {
    pub fn new(seed: u64, sim: &mut Simulation) -> Self {
        let mut chaos = Self {
            random: fastrand::Rng::with_seed(seed).fork(),
            running: Vec::new(),
            members_started: 0,
            may_delete_groups: true,
        };
        for name in TOPICS {
            chaos.create_topic(name, &mut sim.kafka);
        }
        for _ in 0..4 {
            chaos.start_member(&mut sim.kafka);
        }
        chaos
    }

    pub fn without_deletions(self) -> Self {
        Self {
            may_delete_groups: false,
            ..self
        }
    }

    /// Only producers and consumers misbehave.
    pub fn run(&mut self, sim: &mut Simulation, length: Span) {
        let until = sim.elapsed() + length;
        while sim.elapsed() < until {
            self.disturb_clients(&mut sim.kafka);
            let pause = self.span(100, 20_000);
            sim.run(pause.min(until - sim.elapsed()));
        }
    }

    /// Brokers, rights and lagtail itself fail too.
    pub fn run_with_faults(&mut self, sim: &mut Simulation, length: Span) {
        let until = sim.elapsed() + length;
        while sim.elapsed() < until {
            self.cause_a_fault(sim);
            let pause = self.span(1000, 60_000);
            self.run(sim, pause);
        }
    }

    pub fn heal(&mut self, sim: &mut Simulation) {
        for broker in BROKERS {
            sim.kafka.set_link(broker, Link::Prompt);
        }
        for right in RIGHTS {
            sim.kafka.grant(right);
        }
        sim.kafka.end_transactional_commit(Content::Record);
    }

    fn cause_a_fault(&mut self, sim: &mut Simulation) {
        let broker = self.pick(&BROKERS);
        match self.random.usize(..12) {
            0..4 => sim.kafka.set_link(broker, Link::Late(self.span(200, 4000))),
            4 => sim.kafka.set_link(broker, Link::Silent),
            5 | 6 => sim.kafka.revoke(self.pick(&RIGHTS)),
            7 => sim.restart_lagtail(),
            8 => sim.kafka.compact_offsets(self.random.f64(), false),
            _ => self.heal(sim),
        }
    }

    fn disturb_clients(&mut self, kafka: &mut Kafka) {
        let topic = self.pick(&TOPICS);
        match self.random.usize(..20) {
            0..4 if self.running.len() < 6 => self.start_member(kafka),
            0..10 => self.disturb_a_member(kafka),
            10 | 11 => kafka.topic(topic).traffic = Some(self.traffic()),
            12 => kafka.topic(topic).traffic = None,
            13 if kafka.truth().topics[topic].len() < 4 => kafka.add_partitions(topic, 1),
            13..16 => kafka.commit(
                SIMPLE_GROUP,
                topic,
                self.random.i64(0..=kafka.end(topic) + 3),
            ),
            16 => {
                kafka.end_transactional_commit(Content::Record);
                kafka.begin_transactional_commit(TRANSACTIONAL_GROUP, topic, kafka.end(topic));
            }
            17 | 18 => {
                kafka.end_transactional_commit(self.pick(&[Content::Record, Content::Aborted]))
            }
            _ if self.may_delete_groups => {
                kafka.delete_group(self.pick(&[SIMPLE_GROUP, GROUPS[0].0, GROUPS[2].0]))
            }
            _ => {}
        }
    }

    fn disturb_a_member(&mut self, kafka: &mut Kafka) {
        if self.running.is_empty() {
            return;
        }
        let index = self.random.usize(..self.running.len());
        let (group, client) = self.running[index].clone();
        let name = &client.name;
        match self.random.usize(..7) {
            0 => {
                kafka.close(name);
                self.running.remove(index);
            }
            1 => {
                kafka.crash(name);
                self.running.remove(index);
            }
            2 => {
                kafka.close(name);
                kafka.join(group, client);
            }
            3 => kafka.hang(name),
            4 => kafka.subscribe(name, &[self.pick(&TOPICS)]),
            _ => kafka.set_time_per_record(name, self.time_per_record()),
        }
    }

    fn create_topic(&mut self, name: &str, kafka: &mut Kafka) {
        let topic = kafka.create_topic(name, self.random.usize(1..=3));
        topic.leader = self.pick(&BROKERS);
        topic.traffic = Some(self.traffic());
        topic.retention = self.pick(&[None, None, Some(Span::from_mins(4))]);

        let mut age = self.pick(&[Span::ZERO, Span::from_mins(10), Span::from_hours(30)]);
        while age > Span::from_secs(1) {
            kafka.produce_dated(name, self.random.usize(1..30), age);
            age = age * self.random.u32(3..10) / 10;
        }
    }

    fn traffic(&mut self) -> Traffic {
        let interval = self.pick(&[100, 300, 1000, 5000, 15_000, 70_000]);
        let traffic =
            Traffic::every(Span::from_millis(interval)).in_bursts_of(self.pick(&[1, 1, 2, 7]));
        if self.random.usize(..3) > 0 {
            return traffic;
        }
        let open_for = Span::from_millis(self.pick(&[100, 1000, 20_000]));
        traffic.in_transactions(Transactions {
            open_for,
            share_aborted: 0.2,
        })
    }

    fn start_member(&mut self, kafka: &mut Kafka) {
        let (group, protocol) = self.pick(&GROUPS);
        let library = self.pick(&[Library::Java, Library::Librdkafka]);
        self.members_started += 1;
        let name = format!("{group}-{}", self.members_started);

        let mut client = Client::new(library, protocol, &name, self.pick(&TOPICS))
            .taking(self.time_per_record());
        client.is_static = self.random.usize(..4) == 0;
        match self.random.usize(..8) {
            0..3 => {
                client = client
                    .committing(CommitHabit::AfterEachBatch)
                    .in_batches_of(self.pick(&[1, 10, 500]))
            }
            3 => client = client.committing(CommitHabit::Never),
            _ => {}
        }
        kafka.join(group, client.clone());
        self.running.push((group, client));
    }

    fn time_per_record(&mut self) -> Span {
        Span::from_millis(self.pick(&[0, 0, 20, 100, 400, 3000]))
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn span(&mut self, least_millis: i64, most_millis: i64) -> Span {
        Span::from_millis(self.random.i64(least_millis..=most_millis))
    }
}
