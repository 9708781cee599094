//! Runs the script with real clients on a real broker, and every timing at its default.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use harness::{Driver, Kafka, Member, Process, Spec, json};

use super::oracle;
use super::recording::Recording;
use super::script::{self, Action};
use crate::clock;
use crate::config::{Config, Flags};
use crate::core::time::{Instant, Span};
use crate::monitor::Monitor;
use crate::simulator::client::{Client, CommitHabit, Library, Protocol};
use crate::store::Store;

/// A running client.
enum Consumer {
    Java {
        member: Member,
        /// Only a member that is going to crash needs a JVM of its own.
        own_jvm: Option<Driver>,
    },
    Librdkafka(Process),
}

pub fn run_script() -> Recording {
    let kafka = Kafka::start(Spec {
        default_timings: true,
        ..Spec::default()
    });
    kafka.create_topic(script::BUSY_TOPIC, script::BUSY_PARTITIONS);
    kafka.create_topic(script::OLD_TOPIC, 1);
    let minutes_ago = |minutes| (clock::now().wall - Span::from_mins(minutes)).unix_millis();
    let timestamps: Vec<_> = (1..=script::OLD_RECORDS).rev().map(minutes_ago).collect();
    let filled_at = clock::now().broker_time();
    kafka.produce_at(script::OLD_TOPIC, 0, &timestamps);
    let traffic = kafka.trickle(
        script::BUSY_TOPIC,
        script::RECORD_INTERVAL.as_millis() as u64,
    );

    let began = clock::now();
    let (store, consumers) = std::thread::scope(|scope| {
        let lagtail = scope.spawn(|| {
            sleep_until(began.instant + script::LAGTAIL_STARTS);
            start_lagtail(&kafka)
        });
        let consumers = act(&kafka, began.instant);
        (lagtail.join().unwrap(), consumers)
    });
    sleep_until(began.instant + script::LENGTH);

    let calls = store.finish_recording();
    drop(consumers);
    drop(traffic);
    Recording {
        began,
        calls,
        truth: oracle::truth(&kafka, filled_at),
    }
}

/// The script is a timetable, so this is the one test that waits for fixed times.
fn sleep_until(time: Instant) {
    std::thread::sleep(clock::time_until(time));
}

fn start_lagtail(kafka: &Kafka) -> Arc<Store> {
    let flags = Flags::from([("kafka.server", vec![kafka.bootstrap.clone()])]);
    let config = Config::load(flags, |_| None, None).unwrap().cluster;
    let store = Arc::new(config.new_store(clock::now()));
    store.start_recording();
    Monitor::new(config.connection, store.clone()).start();
    store
}

/// Returns the consumers that are left running.
fn act(kafka: &Kafka, began: Instant) -> BTreeMap<String, Consumer> {
    let mut consumers = BTreeMap::new();
    for (at, action) in script::actions() {
        sleep_until(began + at);
        match action {
            Action::Join { group, client } => {
                consumers.insert(
                    client.name.to_string(),
                    Consumer::start(kafka, &group, &client),
                );
            }
            Action::Close(name) => consumers.remove(&name).unwrap().close(),
            Action::Crash(name) => consumers.remove(&name).unwrap().crash(),
            Action::Hang(name) => consumers[&name].hang(),
        }
    }
    consumers
}

impl Consumer {
    fn start(kafka: &Kafka, group: &str, client: &Client) -> Self {
        let protocol = if client.protocol == Protocol::Kip848 {
            "consumer"
        } else {
            "classic"
        };
        let millis_per_record = client.time_per_record.as_millis();
        if client.library == Library::Librdkafka {
            let program = harness::repository().join("target/debug/examples/librdkafka_member");
            let mut command = Command::new(program);
            command.args([
                &kafka.bootstrap,
                group,
                &client.name,
                &client.topics[0],
                protocol,
            ]);
            return Self::Librdkafka(Process::start(command.arg(millis_per_record.to_string())));
        }

        let commits_itself = client.commits == CommitHabit::AfterEachBatch;
        let options = json!({
            "defaultTimings": true,
            "group.protocol": protocol,
            "enable.auto.commit": !commits_itself,
            "commits": commits_itself,
            "max.poll.records": client.max_poll_records,
            "millisPerRecord": millis_per_record,
        });
        let own_jvm = script::is_going_to_crash(&client.name).then(Driver::start);
        let jvm = own_jvm.as_ref().unwrap_or(Driver::shared());
        let member = jvm.join(kafka, group, &client.name, &[&client.topics[0]], options);
        Self::Java { member, own_jvm }
    }

    fn close(self) {
        match self {
            Self::Java { member, .. } => drop(member),
            Self::Librdkafka(mut process) => assert!(process.terminate().success()),
        }
    }

    fn crash(self) {
        match self {
            Self::Java { own_jvm, .. } => drop(own_jvm.unwrap()),
            Self::Librdkafka(process) => drop(process),
        }
    }

    fn hang(&self) {
        match self {
            Self::Java { member, .. } => member.hang(),
            Self::Librdkafka(process) => process.signal("USR1"),
        }
    }
}
