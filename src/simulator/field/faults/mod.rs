//! The field test's situations that take other brokers, other rights or more than one lagtail.
//!
//! Each runs beside the script, with the real binary at its default timings, and is a job of the
//! same Prometheus.

mod commits;
mod instances;
mod records;
mod rights;
mod upheavals;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;

use harness::{Jobs, Kafka, Lagtail, Metrics, Prometheus, Spec, free_port, json, scratch};

use super::real::sleep_until;
use super::script::{LENGTH, at};
use crate::clock;
use crate::core::base::time::{Instant, Span};

/// The alerts that these must raise: the group or the job, when the trouble began, and the alert.
pub const INCIDENTS: [(&str, Span, &str); 9] = [
    ("no-read", at(0, 0), "KafkaGroupStopped"),
    ("payments.restart-tail", at(0, 0), "KafkaGroupStopped"),
    ("payments.restart-poll", at(0, 0), "KafkaGroupStopped"),
    ("objective", at(0, 0), "KafkaGroupBehind"),
    ("lagtail-cut-off-shard", at(0, 0), "LagtailStale"),
    ("lagtail-dead-site", at(2, 0), "LagtailDown"),
    ("revoked", at(2, 0), "KafkaGroupLagUnknown"),
    ("flood", at(5, 0), "KafkaGroupCommitFlood"),
    ("expiring", at(0, 0), "KafkaGroupOffsetsExpiring"),
];

/// A name, how many lagtails it has, and what happens.
type Situation = (&'static str, usize, fn(&Scene));

const SITUATIONS: [Situation; 18] = [
    ("no-read", 1, rights::dead_group_on_a_sparse_topic),
    ("revoked", 1, rights::log_becomes_unreadable),
    ("connect", 1, rights::connect_group_may_not_be_described),
    ("markers", 2, records::markers_and_aborted_records),
    ("hole", 1, records::commit_in_a_compaction_hole),
    ("garbled", 1, records::unreadable_membership),
    ("streams", 1, instances::polled_streams_group),
    ("restart-tail", 1, |scene| instances::restart(scene, "tail")),
    ("restart-poll", 1, |scene| instances::restart(scene, "poll")),
    ("objective", 1, instances::policy_sets_the_threshold),
    ("cut-off-shard", 2, instances::shard_cannot_reach_kafka),
    ("dead-site", 2, instances::one_of_two_sites_dies),
    ("late-broker", 1, upheavals::another_broker_answers_late),
    ("recreated", 1, upheavals::unused_topic_is_recreated),
    ("moved", 1, upheavals::moved_group_is_deleted),
    ("deleted-marker", 1, records::marker_is_deleted),
    ("flood", 1, commits::group_floods_its_offsets_partition),
    ("expiring", 1, commits::offsets_are_about_to_expire),
];

const PASSWORD: &str = "field-test";

/// The brokers and addresses, which are made ready before the script's clock starts.
pub struct Stage {
    /// A copy, so that a build during the run changes nothing.
    binary: PathBuf,
    /// It has ACLs, which apply on its SASL listener.
    secured: Kafka,
    sasl_address: String,
    /// Kafka 3.9.
    older: Kafka,
    /// Its offsets topic grows.
    growing: Kafka,
    two_brokers: Kafka,
    addresses: BTreeMap<&'static str, Vec<String>>,
}

/// Each situation's name, and whether all that it checks held.
pub struct Outcomes(Vec<(&'static str, bool)>);

/// What one situation has to work with.
struct Scene<'a> {
    name: &'static str,
    stage: &'a Stage,
    prometheus: &'a Prometheus,
    began: Instant,
}

impl Stage {
    pub fn set_up() -> Self {
        let binary = scratch().join("lagtail");
        std::fs::copy(harness::repository().join("target/debug/lagtail"), &binary).unwrap();

        let start = |settings: &str, spec| {
            let kafka = Kafka::start(Spec {
                settings: format!("offsets.topic.num.partitions=1\n{settings}"),
                default_timings: true,
                ..spec
            });
            kafka.create_topic("first", 1);
            kafka.commit("first", "first", 0, 0);
            kafka
        };
        let sasl_port = free_port();
        let with_sasl = Spec {
            listeners: vec![("SASL", "SASL_PLAINTEXT", sasl_port, sasl_port)],
            ..Spec::default()
        };
        let acls = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
            super.users=User:ANONYMOUS
            sasl.enabled.mechanisms=SCRAM-SHA-256
            listener.name.sasl.scram-sha-256.sasl.jaas.config=\
            org.apache.kafka.common.security.scram.ScramLoginModule required;
            log.cleaner.backoff.ms=1000";
        let older = Spec {
            version: "3.9.1",
            ..Spec::default()
        };
        let two = Spec {
            brokers: 2,
            ..Spec::default()
        };

        let mut addresses = BTreeMap::new();
        for (name, lagtails, _) in SITUATIONS {
            let each = (0..lagtails).map(|_| format!("127.0.0.1:{}", free_port()));
            addresses.insert(name, each.collect());
        }
        Self {
            binary,
            secured: start(acls, with_sasl),
            sasl_address: format!("127.0.0.1:{sasl_port}"),
            older: start("auto.create.topics.enable=false", older),
            growing: start("", Spec::default()),
            two_brokers: start("offsets.topic.replication.factor=1", two),
            addresses,
        }
    }

    pub fn jobs(&self) -> Jobs {
        let job =
            |(name, targets): (&&str, &Vec<String>)| (format!("lagtail-{name}"), targets.clone());
        self.addresses.iter().map(job).collect()
    }

    pub fn play(&self, prometheus: &Prometheus, began: Instant) -> Outcomes {
        std::thread::scope(|scope| {
            let threads = SITUATIONS.map(|(name, _, play)| {
                let scene = Scene {
                    name,
                    stage: self,
                    prometheus,
                    began,
                };
                let thread = std::thread::Builder::new().name(name.into());
                let held = move || catch_unwind(AssertUnwindSafe(|| play(&scene))).is_ok();
                (name, thread.spawn_scoped(scope, held).unwrap())
            });
            Outcomes(Vec::from(
                threads.map(|(name, thread)| (name, thread.join().unwrap())),
            ))
        })
    }
}

impl Outcomes {
    /// Prints the result, and returns how many failed.
    pub fn report(self) -> usize {
        let failed: Vec<_> = self.0.iter().filter(|(_, held)| !held).collect();
        for (name, _) in &failed {
            println!("The fault {name} went wrong.");
        }
        println!(
            "{} of {} faults were met rightly.",
            self.0.len() - failed.len(),
            self.0.len()
        );
        failed.len()
    }
}

impl Scene<'_> {
    /// The command for one of this situation's lagtails.
    fn command(&self, number: usize, server: &str, flags: &[&str]) -> Command {
        let mut command = Lagtail::command(&self.stage.binary);
        command
            .env(
                "LAGTAIL_WEB_LISTEN_ADDRESS",
                &self.stage.addresses[self.name][number],
            )
            .env("LAGTAIL_KAFKA_SERVER", server)
            .env("LAGTAIL_GROUP_FILTER", self.name)
            .args(flags);
        command
    }

    /// A lagtail with every right, for the groups that have the situation's name in theirs.
    fn watch(&self, kafka: &Kafka, flags: &[&str]) -> Lagtail {
        Lagtail::start(&mut self.command(0, &kafka.bootstrap, flags)).ready()
    }

    /// The same, as a user who may only read the offsets topic and describe topics.
    fn watch_with_least_rights(&self, number: usize, flags: &[&str]) -> Lagtail {
        let kafka = &self.stage.secured;
        let user = json!({"user": self.name, "mechanism": "SCRAM-SHA-256", "password": PASSWORD});
        kafka.call("admin.setPassword", user);
        kafka.grant(self.name, "read", "topic", "__consumer_offsets");
        kafka.grant(self.name, "describe", "topic", "*");

        let mut command = self.command(number, &self.stage.sasl_address, flags);
        command
            .args(["--sasl.enabled", "--sasl.mechanism=scram-sha256"])
            .args(["--sasl.username", self.name])
            .env("SASL_USER_PASSWORD", PASSWORD);
        Lagtail::start(&mut command).ready()
    }

    fn elapsed(&self) -> Span {
        clock::now().since(self.began)
    }

    fn wait_until(&self, time: Span) {
        sleep_until(self.began + time);
    }

    /// Checks a scrape of each lagtail every two seconds.
    fn check_until(&self, time: Span, lagtails: &[&Lagtail], check: impl Fn(&Metrics)) {
        while self.elapsed() < time {
            for lagtail in lagtails {
                check(&lagtail.scrape());
            }
            self.wait_until(self.elapsed() + at(0, 2));
        }
    }

    fn check_to_the_end(&self, lagtails: &[&Lagtail], check: impl Fn(&Metrics)) {
        self.check_until(LENGTH, lagtails, check);
    }

    /// Whether Prometheus has a firing alert with these labels.
    fn is_firing(&self, labels: &str) -> bool {
        let query = format!(r#"ALERTS{{alertstate="firing", {labels}}}"#);
        !self.prometheus.query(&query).unwrap().is_empty()
    }
}

/// No bad status and no finding. There may be no status.
#[track_caller]
fn assert_well(metrics: &Metrics) {
    for (labels, value) in metrics.all("status", &[]) {
        assert!(value == 0.0 || labels["status"] == "ok", "{labels:?}");
    }
    assert_eq!(metrics.all("finding", &[]), []);
}
