//! Runs the script with real clients on a real broker, and every timing at its default.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use harness::{Driver, Kafka, Member, Process, Prometheus, Proxy, Spec, free_port, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::alerts::Fired;
use super::recording::Recording;
use super::script::{self, Action};
use super::{faults, oracle};
use crate::clock;
use crate::config::{Config, Flags};
use crate::core::base::time::{BrokerTime, Instant, Span};
use crate::monitor::Monitor;
use crate::simulator::client::{Client, CommitHabit, Library, Protocol};
use crate::simulator::truth::Truth;
use crate::store::Store;
use crate::web::{self, WebSecurity};

/// A running client.
enum Consumer {
    Java {
        member: Member,
        /// Only a member that is going to crash needs a JVM of its own.
        own_jvm: Option<Driver>,
    },
    Librdkafka(Process),
}

/// What came of one run.
pub struct Outcome {
    pub recording: Recording,
    /// Of a second lagtail, from which a proxy hid the offsets topic.
    pub polled: Recording,
    pub fired: Fired,
    pub faults: faults::Outcomes,
}

pub fn run_script() -> Outcome {
    let [port, proxy_port] = [(); 2].map(|()| free_port());
    let kafka = Kafka::start(Spec {
        default_timings: true,
        listeners: vec![("HIDING", "PLAINTEXT", port, proxy_port)],
        ..Spec::default()
    });
    let proxy = Proxy::start(proxy_port, &format!("127.0.0.1:{port}"), |frame, _| {
        Proxy::hide_the_offsets_topic(frame)
    });
    let stage = faults::Stage::set_up();
    let filled_at = clock::now().broker_time();
    create_topics(&kafka);
    // Afterwards, some of its records are gone.
    let mut expiring = oracle::read_partitions(&kafka, script::EXPIRING_TOPIC, filled_at);
    let mut traffic = Vec::new();
    for topic in script::topics() {
        if let Some(interval) = topic.interval {
            traffic.push(kafka.trickle_skewed(topic.name, interval.as_millis() as u64, topic.skew));
        }
    }

    let began = clock::now();
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let mut jobs = stage.jobs();
    jobs.insert("lagtail".into(), vec![address]);
    let prometheus = Prometheus::start(&jobs, "15s");
    let (consumers, faults, [calls, polled_calls], fired) = std::thread::scope(|scope| {
        let faults = scope.spawn(|| stage.play(&prometheus, began.instant));
        let lagtail = scope.spawn(|| {
            sleep_until(began.instant + script::LAGTAIL_STARTS);
            let polling = start_recording(&config_for(&proxy.address));
            [start_lagtail(&kafka, &runtime, listener), polling]
        });
        let consumers = act(&kafka, began.instant, &mut expiring[0].deletions);
        let stores = lagtail.join().unwrap();
        sleep_until(began.instant + script::LENGTH);

        let calls = stores.map(|store| store.finish_recording());
        let fired = Fired::in_prometheus(&prometheus, began.wall);
        (consumers, faults.join().unwrap(), calls, fired)
    });
    drop(consumers);
    drop(traffic);
    let mut truth = oracle::truth(&kafka, filled_at);
    truth.topics.insert(script::EXPIRING_TOPIC.into(), expiring);
    Outcome {
        recording: Recording {
            began,
            calls,
            truth,
        },
        polled: Recording {
            began,
            calls: polled_calls,
            truth: Truth::default(),
        },
        fired,
        faults,
    }
}

fn create_topics(kafka: &Kafka) {
    for topic in script::topics() {
        kafka.create_topic(topic.name, topic.partitions);
        if let Some(retention) = topic.retention {
            kafka.configure_topic(
                topic.name,
                json!({"retention.ms": retention.as_millis().to_string()}),
            );
        }
        let now = clock::now().wall;
        let timestamps: Vec<_> = topic.ages().map(|age| (now - age).unix_millis()).collect();
        kafka.produce_at(topic.name, 0, &timestamps);
    }
}

/// The script is a timetable, so this is the one test that waits for fixed times.
pub fn sleep_until(time: Instant) {
    std::thread::sleep(clock::time_until(time));
}

fn config_for(server: &str) -> Config {
    let flags = Flags::from([("kafka.server", vec![server.into()])]);
    Config::load(flags, |_| None, None).unwrap()
}

fn start_recording(config: &Config) -> Arc<Store> {
    let cluster = &config.clusters[0];
    let store = Arc::new(cluster.new_store(clock::now()));
    store.start_recording();
    Monitor::new(cluster.inputs(), store.clone()).start();
    store
}

pub fn start_lagtail(kafka: &Kafka, runtime: &Runtime, listener: TcpListener) -> Arc<Store> {
    let config = config_for(&kafka.bootstrap);
    let store = start_recording(&config);
    let security = WebSecurity::new(config.web.security.clone()).unwrap();
    let router = web::router(
        &[web::Served::new(store.clone(), None)],
        config.metrics,
        &config.web,
        security.clone(),
    );
    runtime.spawn(web::serve(
        listener,
        router,
        security,
        std::future::pending::<()>(),
    ));
    store
}

/// Returns the consumers that are left running, and notes each deletion of records.
fn act(
    kafka: &Kafka,
    began: Instant,
    deletions: &mut Vec<(BrokerTime, i64)>,
) -> BTreeMap<String, Consumer> {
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
            Action::Commit {
                group,
                topic,
                offset,
            } => kafka.commit(group, topic, 0, offset),
            Action::ResetToLatest(group) => {
                kafka.consumer_groups_tool(&[
                    "--group",
                    group,
                    "--reset-offsets",
                    "--all-topics",
                    "--to-latest",
                    "--execute",
                ]);
            }
            Action::LeaveATransactionOpen => {
                let request = json!({
                    "transaction": "left-open",
                    "topic": script::HELD_TOPIC,
                    "timestamps": [null],
                });
                kafka.transact(&["begin", "send"], &request);
            }
            Action::ExpireRecordsBefore(offset) => {
                deletions.push((clock::now().broker_time(), offset));
                let request =
                    json!({"topic": script::EXPIRING_TOPIC, "partition": 0, "offset": offset});
                kafka.call("admin.deleteRecords", request);
            }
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

        if client.repartition_topic.is_some() {
            let options = json!({"kind": "repartitioning", "millisPerRecord": millis_per_record});
            let source = [&*client.topics[0]];
            return Self::Java {
                member: Driver::shared().join(kafka, group, &client.name, &source, options),
                own_jvm: None,
            };
        }

        let commits_itself = matches!(
            client.commits,
            CommitHabit::AfterEachBatch | CommitHabit::OneShort
        );
        let interval = match client.commits {
            CommitHabit::InPoll(interval) => Some(interval),
            _ => None,
        };
        let poison = client.poison.map(|poison| {
            json!({
                "partition": poison.partition,
                "offset": poison.offset,
                "isFatal": poison.is_fatal,
            })
        });
        let options = json!({
            "defaultTimings": true,
            "group.protocol": protocol,
            "isolation.level": "read_committed",
            "enable.auto.commit": interval.is_some(),
            "auto.commit.interval.ms": interval.map_or(0, Span::as_millis),
            "auto.offset.reset": if client.resets_to_latest { "latest" } else { "earliest" },
            "commitsOneShort": client.commits == CommitHabit::OneShort,
            "pausedPartition": client.skipped_partition.unwrap_or(-1),
            "poison": poison,
            "millisPerBatch": client.time_per_batch.as_millis(),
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
