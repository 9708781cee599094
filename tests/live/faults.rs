//! Three brokers that fail in turn, under steady commits.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::support::*;

const GROUPS: [&str; 6] = ["g0", "g1", "g2", "g3", "g4", "g5"];

pub fn three_brokers() -> Kafka {
    let settings =
        "offsets.topic.num.partitions=6\nlog.cleaner.backoff.ms=200\nreplica.lag.time.max.ms=4000"
            .into();
    let kafka = Kafka::start(Spec {
        brokers: 3,
        settings,
        ..Spec::default()
    });
    kafka.create_topic("orders", 3);
    for group in GROUPS.iter() {
        kafka.commit(group, "orders", 0, 0);
    }
    kafka
}

/// Makes `broker` the leader of every offsets partition.
pub fn move_coordinators(kafka: &Kafka, broker: usize) {
    for partition in 0..6 {
        let request = json!({
            "topic": "__consumer_offsets",
            "partition": partition,
            "replicas": [broker, broker % 3 + 1, (broker + 1) % 3 + 1],
        });
        kafka.call("admin.reassign", request.clone());
        let leader = || {
            // The election fails until the new replica is in sync.
            kafka.try_call("admin.elect", request.clone()).ok();
            kafka.call("admin.placement", request.clone())[partition]["leader"].take()
        };
        until(leader, |leader| *leader == broker);
    }
}

fn await_replicas(kafka: &Kafka) {
    for topic in ["orders", "__consumer_offsets"] {
        let in_sync = |placement: &Value| {
            placement
                .as_array()
                .unwrap()
                .iter()
                .all(|it| it["inSync"] == 3)
        };
        until(
            || kafka.try_call("admin.placement", json!({"topic": topic})),
            |placement| placement.as_ref().is_ok_and(in_sync),
        )
        .unwrap();
    }
}

/// Every group's commit and lag, and every end offset, moves on from where it is now.
fn assert_updating(lagtail: &Lagtail, round: &AtomicI64) {
    let from = round.load(Relaxed) as f64;
    let began = now() as f64 / 1000.0;
    for group in GROUPS {
        lagtail.shows_that("current_offset", &[group, "orders"], |commit| {
            commit > Some(from)
        });
        let lag = lagtail
            .shows_that("lag", &[group, "orders"], |lag| lag.is_some())
            .get("lag", &[group, "orders"]);
        lagtail.shows_that("lag", &[group, "orders"], |later| later > lag);
    }
    assert!(
        lagtail
            .scrape()
            .all("lagtail_last_refresh_timestamp_seconds", &[])
            .iter()
            .any(|&(_, at)| at > began)
    );
}

#[test]
fn scrapes_stay_whole_and_lag_ends_right() {
    let _turn = heavy();
    let kafka = three_brokers();
    kafka.call(
        "admin.createTopic",
        json!({"topic": "lonely", "partitions": 1, "replicas": [3]}),
    );
    kafka.commit("g0", "lonely", 0, 0);
    let start = |source| {
        watch(
            &kafka,
            "",
            &[
                "--refresh.offsets=1s",
                "--lag.max-sample-age=4s",
                "--offsets.source",
                source,
            ],
        )
    };
    // Polling makes the coordinator-bound calls that are known to be fragile in librdkafka.
    let both = [start("auto"), start("poll")];
    let over = AtomicBool::new(false);
    let round = AtomicI64::new(0);
    let updating = || {
        for lagtail in both.iter() {
            assert_updating(lagtail, &round);
        }
    };
    let member = kafka.join(
        "joined",
        "member",
        &["orders"],
        json!({"session.timeout.ms": 120_000, "request.timeout.ms": 4000}),
    );
    let modern = kafka.join(
        "modern",
        "member",
        &["orders"],
        json!({"group.protocol": "consumer"}),
    );
    for lagtail in both.iter() {
        lagtail.shows("members", &["modern"], 1);
    }
    both[0].shows("rebalances_total", &["joined"], 1);
    std::thread::scope(|scope| {
        let _end = SetOnDrop(&over);
        let _traffic = kafka.trickle("orders", 20);
        scope.spawn(|| {
            while !over.load(Relaxed) {
                let offset = round.fetch_add(1, Relaxed) + 1;
                for group in GROUPS.iter() {
                    kafka.commit(group, "orders", 0, offset);
                }
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        scope.spawn(|| {
            let mut counted = [0.0; GROUPS.len()];
            while !over.load(Relaxed) {
                let began = Instant::now();
                both[1].scrape();
                let metrics = both[0].scrape();
                assert!(
                    began.elapsed() < Duration::from_secs(2),
                    "two scrapes took {:?}",
                    began.elapsed()
                );
                for (group, counted) in GROUPS.iter().zip(&mut counted) {
                    // A commit whose reply was lost is written again, so a few more than were made
                    // is right.
                    let commits = metrics.get("commits_total", &[group]).unwrap();
                    assert!(
                        (*counted..=round.load(Relaxed) as f64 + 20.0).contains(&commits),
                        "{group}: {counted}, then {commits}"
                    );
                    *counted = commits;
                }
                assert!(
                    metrics.get("rebalances_total", &["joined"])
                        <= metrics.get("generation", &["joined"])
                );
                std::thread::sleep(Duration::from_millis(200));
            }
        });

        kafka.kill(3);
        let metrics = both[0].shows("unknown_lag_partitions", &["lonely"], 1);
        assert_eq!(
            ["lag", "lag_sum"].map(|name| metrics.get(name, &["lonely"])),
            [None; 2]
        );
        updating();
        kafka.resume(3);
        await_replicas(&kafka);
        both[0].shows("lag", &["lonely"], 0);

        kafka.signal(2, "STOP");
        updating();
        kafka.signal(2, "CONT");
        await_replicas(&kafka);

        for broker in 1..=3 {
            kafka.stop(broker);
            kafka.resume(broker);
            await_replicas(&kafka);
            updating();
        }
        let settings = json!({"segment.ms": 300, "min.cleanable.dirty.ratio": 0.01});
        kafka.call(
            "admin.configureTopic",
            json!({"topic": "__consumer_offsets", "settings": settings}),
        );
        move_coordinators(&kafka, 3);
        until(
            || kafka.log(3).contains("cleaned log __consumer_offsets"),
            |cleaned| *cleaned,
        );
        assert_updating(&start("auto"), &round);
        updating();
    });
    drop(member);
    drop(modern);
    for lagtail in both.iter() {
        agrees_with_kafkas_tool(
            lagtail,
            &kafka,
            &[&GROUPS[..], &["joined", "modern"]].concat(),
        )
    }
    assert_eq!(
        both[0]
            .shows("lagtail_offsets_partitions", &["tail"], 6)
            .get("lagtail_rebuilds_total", &[]),
        Some(0.0)
    );
}

#[test]
fn compaction_claims_no_cause_and_a_lost_position_is_rebuilt() {
    let settings = "offsets.topic.num.partitions=1\nlog.cleaner.backoff.ms=200\n\
                    log.retention.check.interval.ms=200\nlog.initial.task.delay.ms=0";
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with(settings));
    let configure = |settings| {
        kafka.call(
            "admin.configureTopic",
            json!({"topic": "__consumer_offsets", "settings": settings}),
        )
    };
    let mut members = Vec::new();
    for client in ["a", "b", "c"] {
        members.push(kafka.join("grown", client, &["first"], json!({})));
        kafka.settled("grown", members.len());
    }
    configure(json!({"segment.ms": 100, "min.cleanable.dirty.ratio": 0.01}));
    let history = || {
        kafka.commit("first", "first", 0, 0);
        watch(&kafka, "", &[]).api("groups/grown/rebalances")
    };
    let compacted = until(history, |history| history["total"] == 1)["rebalances"][0].take();
    assert_eq!(
        json!([
            compacted["cause"],
            compacted["joined"],
            compacted["member_count"]
        ]),
        json!([null, [], 3])
    );

    drop(members);
    let lagtail = watch(&kafka, "", &[]);
    lagtail.process.signal("STOP");
    kafka.commit("first", "first", 0, 1);
    kafka.call("admin.deleteGroup", json!({"group": "grown"}));
    configure(json!({"cleanup.policy": "delete", "retention.ms": 1}));
    let end = kafka.end("__consumer_offsets", 0);
    let observer = watch(&kafka, "", &["--offsets.source=poll"]);
    observer.shows(
        "kafka_topic_partition_oldest_offset",
        &["__consumer_offsets"],
        end,
    );
    configure(json!({"cleanup.policy": "compact", "retention.ms": -1}));
    kafka.commit("first", "first", 0, 2);
    lagtail.process.signal("CONT");
    lagtail.shows("lagtail_rebuilds_total", &[], 1);
    assert_eq!(
        lagtail.shows("current_offset", &[], 2).mentioning("grown"),
        [""; 0]
    );
    watch(&kafka, "", &[]).shows("current_offset", &[], 2);
}
