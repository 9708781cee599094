//! The lag of share groups, beside Kafka's own tool.

use std::collections::BTreeMap;

use crate::secured::secured;
use crate::support::*;

/// Short locks, and a state topic that has several partitions and is snapshot and pruned often.
const SETTINGS: &str = "group.share.min.record.lock.duration.ms=1000
group.share.record.lock.duration.ms=2000
share.coordinator.state.topic.num.partitions=3
share.coordinator.snapshot.update.records.per.snapshot=5
share.coordinator.state.topic.prune.interval.ms=2000
offsets.topic.num.partitions=2
log.retention.check.interval.ms=500
log.initial.task.delay.ms=500";
const GROUP: &str = "workers";
const TOPICS: [&str; 2] = ["jobs", "mail"];
const PARTITIONS: usize = 2;

fn start_at_the_beginning(kafka: &Kafka, group: &str) {
    let settings = json!({"share.auto.offset.reset": "earliest"});
    kafka.call(
        "admin.configureGroup",
        json!({"group": group, "settings": settings}),
    );
}

/// Runs a member until it has had so many records.
fn work(kafka: &Kafka, group: &str, topics: &[&str], records: usize, mut options: Value) {
    options["kind"] = json!("share");
    options["records"] = json!(records);
    options["share.acknowledgement.mode"] = json!("explicit");
    options["share.acquire.mode"] = json!("record_limit");
    options["max.poll.records"] = json!(records.min(7));
    kafka
        .join(group, "worker", topics, options)
        .wait_for_its_end();
}

#[test]
fn records_that_are_given_up_on_are_named_at_the_lowest_delivery_limit() {
    let _turn = heavy();
    let kafka = &Kafka::with("group.share.delivery.count.limit=2");
    kafka.create_topic("jobs", 1);
    kafka.produce("jobs", 0, 1);
    start_at_the_beginning(kafka, GROUP);
    let lagtail = watch(kafka, "", &[]);
    work(kafka, GROUP, &["jobs"], 2, json!({"outcomes": ["RELEASE"]}));
    assert_has(
        finding(&lagtail, GROUP, "redelivered_records"),
        &["Offset 0 of jobs 0 was delivered 2 times, and then given up on"],
    );
}

fn lag_by_kafkas_tool(kafka: &Kafka) -> BTreeMap<(String, String), i64> {
    let table = output(
        tools::java(LATEST)
            .arg("org.apache.kafka.tools.consumer.group.ShareGroupCommand")
            .args([
                "--bootstrap-server",
                &kafka.bootstrap,
                "--describe",
                "--group",
                GROUP,
            ]),
    );
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [GROUP, topic, partition, .., lag] => {
            Some(((topic.into(), partition.into()), lag.parse().ok()?))
        }
        _ => None,
    };
    table.lines().filter_map(row).collect()
}

#[track_caller]
fn agree_with_kafkas_tool(lagtails: &[&Lagtail], kafka: &Kafka) {
    let served = || {
        let mut lags = BTreeMap::new();
        for metrics in lagtails.iter().map(|lagtail| lagtail.refreshes(2)) {
            for (labels, lag) in metrics.all("lag", &[GROUP]) {
                let key = (labels["topic"].clone(), labels["partition"].clone());
                assert_eq!(lags.insert(key, lag as i64), None);
            }
        }
        lags
    };
    let (lags, _) = until(
        || (lag_by_kafkas_tool(kafka), served()),
        |(expected, served)| expected == served,
    );
    println!("{lags:?}");
    assert!(!lags.is_empty());
}

#[test]
fn lag_equals_kafkas_tool_through_a_random_run() {
    let _turn = heavy();
    let kafka = &with_offsets_topic(Kafka::with(SETTINGS));
    let start = |flags: &[&str]| Lagtail::start(&mut command(&kafka.bootstrap, flags)).ready();
    let lagtail = start(&[]);
    for topic in TOPICS {
        kafka.create_topic(topic, PARTITIONS as i32);
    }
    start_at_the_beginning(kafka, GROUP);

    let mut roll = dice();
    for round in 0..8 {
        for topic in TOPICS {
            for partition in 0..PARTITIONS as i32 {
                kafka.produce(topic, partition, 30 + roll(30));
            }
        }
        std::thread::scope(|scope| {
            let outcomes = ["ACCEPT", "ACCEPT", "ACCEPT", "RELEASE", "REJECT"];
            let prompt = json!({"outcomes": outcomes, "seed": round});
            let past_its_lock = json!({"outcomes": outcomes, "millisPerBatch": 2500});
            for (records, options) in [(40 + roll(60), prompt), (1 + roll(7), past_its_lock)] {
                scope.spawn(move || work(kafka, GROUP, &TOPICS, records, options));
            }
        });
        let (topic, partition) = (TOPICS[roll(2)], roll(PARTITIONS) as i32);
        match round % 4 {
            1 => {
                let offset = kafka.end(topic, partition) - roll(30) as i64;
                let request = json!({"topic": topic, "partition": partition, "offset": offset});
                kafka.call("admin.deleteRecords", request);
            }
            2 => let_retention_empty(topic, kafka, &lagtail),
            _ => {}
        }
        agree_with_kafkas_tool(&[&lagtail], kafka);
    }

    // These start from a pruned log. The group has no members, so nothing else names its topics.
    lagtail.shows_that(
        "kafka_topic_partition_oldest_offset",
        &["__share_group_state", "0"],
        |start| start > Some(0.0),
    );
    let sidecar = start(&["--group", GROUP]);
    assert_eq!(
        sidecar.scrape().get("group_lag", &[]),
        lagtail.scrape().get("group_lag", &[GROUP])
    );
    agree_with_kafkas_tool(&[&sidecar], kafka);
    agree_with_kafkas_tool(&[&start(&["--shard=0/2"]), &start(&["--shard=1/2"])], kafka);

    eventually(|| {
        kafka.try_call(
            "admin.deleteShareOffsets",
            json!({"group": GROUP, "topic": "mail"}),
        )
    });
    lagtail.shows("lag_sum", &[GROUP, "mail"], None);
    agree_with_kafkas_tool(&[&lagtail], kafka);
    kafka.call("admin.deleteShareGroup", json!({"group": GROUP}));
    // The alert about its lost records stays for a while as a 0, which resolves it.
    until(
        || lagtail.scrape().mentioning(GROUP),
        |names| names.iter().all(|it| it == "kafka_consumergroup_alert"),
    );
    assert_eq!(lagtail.scrape().sum("kafka_consumergroup_alert"), 0.0);
    assert_eq!(lagtail.scrape().sum("lagtail_records_skipped_total"), 0.0);
}

fn let_retention_empty(topic: &str, kafka: &Kafka, lagtail: &Lagtail) {
    kafka.configure_topic(topic, json!({"retention.ms": "1"}));
    lagtail.shows(
        "kafka_topic_partition_oldest_offset",
        &[topic, "0"],
        kafka.end(topic, 0),
    );
    kafka.configure_topic(topic, json!({"retention.ms": "-1"}));
}

#[test]
fn seconds_status_and_redeliveries_need_read_on_the_state_topic() {
    let kafka = &secured().kafka;
    kafka.create_topic("queue", 1);
    kafka.produce_at("queue", 0, &[now() - 7_200_000]);
    start_at_the_beginning(kafka, "queue");
    work(
        kafka,
        "queue",
        &["queue"],
        3,
        json!({"outcomes": ["RELEASE"]}),
    );
    kafka.produce_at("queue", 0, &[now() - 3_600_000; 4]);

    let rights = [
        ["read", "topic", "__consumer_offsets"],
        ["read", "topic", "queue"],
    ];
    let user = secured().user("queuer", &rights);
    let lagtail = Lagtail::start(&mut user(&["--group=queue", "--lag.status-window=2s"])).ready();
    for (missing, next) in [("Describe", "describe"), ("Read", "read")] {
        let metrics = lagtail.shows(
            "lagtail_missing_right",
            &[missing, "__share_group_state"],
            1,
        );
        assert_eq!(
            ["members", "group_lag"].map(|name| metrics.get(name, &[])),
            [Some(0.0), None]
        );
        let (status, report) = finish(&mut user(&["check", "--group=queue"]));
        assert_eq!(status, 0, "{report}");
        assert_has(report, &["--operation Read --topic __share_group_state"]);
        kafka.grant("queuer", next, "topic", "__share_group_state");
    }

    let is_hours = |hours: f64| {
        move |age: Option<f64>| age.is_some_and(|age| (age / 3600.0 - hours).abs() < 0.1)
    };
    lagtail.shows("lag", &[], 5);
    lagtail.shows_that("lag_seconds", &[], is_hours(2.0));
    lagtail.shows("status", &["stopped"], 1);
    lagtail.shows("redelivered_records", &[], 1);
    let described = finish(&mut user(&["describe", "queue"])).1;
    assert_has(described, &["Offset 0 of queue 0 was delivered 3 times"]);

    work(
        kafka,
        "queue",
        &["queue"],
        1,
        json!({"outcomes": ["ACCEPT"]}),
    );
    lagtail.shows("lag", &[], 4);
    lagtail.shows_that("lag_seconds", &[], is_hours(1.0));
    lagtail.shows("finding", &["redelivered_records"], None);
}
