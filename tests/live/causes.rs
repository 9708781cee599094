//! Causes that lie outside the handler, staged with real clients.

use harness::load::Connection;

use crate::support::*;

const QUICK: &[&str] = &["--findings.hold=1s", "--lag.status-window=2s"];

fn with_records(name: &str, records: usize) -> (&'static Kafka, Lagtail) {
    let kafka = shared();
    kafka.create_topic(name, 1);
    kafka.produce(name, 0, records);
    (kafka, watch(kafka, name, QUICK))
}

/// Waits for the group's newest event of this kind.
#[track_caller]
fn event(lagtail: &Lagtail, kind: &str) -> Value {
    let newest = || lagtail.api(&format!("events?kind={kind}"))["events"][0].clone();
    until(newest, Value::is_object)
}

#[test]
fn a_java_member_that_outlasts_its_poll_limit_on_every_batch_loops() {
    let name = "overlong";
    let (kafka, lagtail) = with_records(name, 5);
    let options = json!({"max.poll.interval.ms": 10_000, "millisPerBatch": 12_000});
    let _member = kafka.join(name, "consumer-overlong-1", &[name], options);
    assert_has(
        finding(&lagtail, name, "no_progress_loop"),
        &["their 10 s poll limit", "Lower max.poll.records"],
    );
    lagtail.shows("status", &["stalled"], 1);
}

#[test]
fn a_kafkajs_member_that_outlasts_its_session_on_every_record_loops() {
    let name = "heartless";
    let (kafka, lagtail) = with_records(name, 5);
    let arguments = [&kafka.bootstrap, name, name, name, "4000", "8000"];
    let _member = Process::start(tools::kafkajs().args(arguments));
    assert_has(
        finding(&lagtail, name, "no_progress_loop"),
        &["their 4 s session timeout", "raise sessionTimeout"],
    );
}

/// Runs each of the finding's commands with Kafka's own tool, and returns what they print.
fn follow_its_commands(finding: &Value, kafka: &Kafka) -> String {
    let lines = items(&finding["evidence"]).filter_map(Value::as_str);
    let commands = lines.filter_map(|line| line.split_once("kafka-transactions.sh "));
    let run = |(_, arguments): (&str, &str)| {
        let arguments = arguments.replace("BROKER", &kafka.bootstrap);
        let mut tool = tools::java(LATEST);
        tool.arg("org.apache.kafka.tools.TransactionsCommand");
        output(tool.args(arguments.split(' ')))
    };
    commands.map(run).collect()
}

/// Waits for the finding to name the producer that Kafka's tool lists with a transaction at this offset.
#[track_caller]
fn names_the_producer(lagtail: &Lagtail, group: &str, kafka: &Kafka, offset: i64, name: &str) {
    let found = || finding(lagtail, group, "open_transaction");
    let printed = follow_its_commands(&found(), kafka);
    let mut rows = printed
        .lines()
        .map(|it| Vec::from_iter(it.split_whitespace()));
    let row = rows.find(|row| row.last() == Some(&&*offset.to_string()));
    let words = format!("held by producer {} ({name})", row.expect(&printed)[0]);
    until(found, |it| it.to_string().contains(&words));
}

#[test]
fn an_open_transaction_holds_back_only_the_group_that_reads_committed_records() {
    let name = "unended";
    let (kafka, lagtail) = with_records(name, 7);
    let transaction = json!({"transaction": name, "topic": name, "timestamps": [null, null]});
    kafka.transact(&["begin", "send"], &transaction);
    let committed_only = json!({"isolation.level": "read_committed"});
    let _held = kafka.join(name, "held", &[name], committed_only);
    let _other = kafka.join("unended-other", "other", &[name], json!({}));

    let found = finding(&lagtail, name, "open_transaction");
    assert_has(&found, &["open on unended 0 at offset 7"]);
    names_the_producer(&lagtail, name, kafka, 7, name);
    lagtail.shows("status", &["unended-other", "ok"], 1);

    kafka.transact(&["commit"], &transaction);
    lagtail.shows("finding", &["open_transaction"], None);
}

#[test]
fn a_pending_commit_keeps_a_new_member_from_starting() {
    let _turn = heavy();
    let kafka = &with_offsets_topic(Kafka::with("offsets.topic.num.partitions=1"));
    kafka.create_topic("orders", 1);
    let _traffic = kafka.trickle("orders", 200);
    kafka.commit("billing", "orders", 0, 0);
    let lagtail = watch(kafka, "", QUICK);
    let first_offset = kafka.end("__consumer_offsets", 0);
    let transaction =
        json!({"transaction": "t", "topic": "orders", "group": "billing", "offset": 1});
    kafka.transact(&["begin", "sendOffset"], &transaction);
    let _member = kafka.join("billing", "new", &["orders"], json!({}));

    let found = finding(&lagtail, "billing", "open_transaction");
    assert_has(&found, &["commit on orders 0 is pending"]);
    names_the_producer(&lagtail, "billing", kafka, first_offset, "t");
    lagtail.shows("current_offset", &["billing"], 0);

    kafka.transact(&["abort"], &transaction);
    lagtail.shows("status", &["billing", "ok"], 1);
}

#[test]
fn two_readers_under_one_group_id_compete() {
    let name = "rivalry";
    let (kafka, lagtail) = with_records(name, 500);
    let _traffic = kafka.trickle(name, 100);
    let _readers = [0, 300].map(|millis| {
        let options = json!({"assigns": true, "millisPerRecord": millis, "max.poll.records": 1});
        kafka.join(name, "reader", &[name], options)
    });
    assert_has(
        finding(&lagtail, name, "competing_commits"),
        &["take turns at the commit on rivalry 0"],
    );
}

#[test]
fn a_late_commit_of_a_member_is_told_and_is_no_stall() {
    let name = "belated";
    let (kafka, lagtail) = with_records(name, 50);
    let member = kafka.join(name, "owner", &[name], json!({}));
    lagtail.shows("current_offset", &[], 50);
    member.commit(20);
    assert_has(event(&lagtail, "rewind"), &["went back from 50 to 20"]);

    let metrics = lagtail.refreshes(20);
    assert_eq!(metrics.get("lag", &[]), Some(30.0));
    assert_eq!(metrics.all("finding", &[]).len(), 0);
    let statuses = lagtail.api("events?kind=status").to_string();
    assert!(!statuses.contains("stalled"), "{statuses}");
}

#[test]
fn two_processes_with_one_instance_id_fence_each_other() {
    let name = "fencing";
    let (kafka, lagtail) = with_records(name, 5);
    let start = |client| {
        kafka.join(
            name,
            client,
            &[name],
            json!({"group.instance.id": "worker"}),
        )
    };
    let mut holder = start("pod-a");
    lagtail.shows("current_offset", &[], 5);
    for (commit, client) in (6..).zip(["pod-b", "pod-a"].repeat(4)) {
        let fenced = std::mem::replace(&mut holder, start(client));
        fenced.wait_for_its_end();
        kafka.produce(name, 0, 1);
        lagtail.shows("current_offset", &[], commit);
    }
    assert_has(
        finding(&lagtail, name, "duplicate_instance_id"),
        &[
            "instance id worker",
            "first client that had it, pod-a on 127.0.0.1",
        ],
    );
}

/// A Java member with automatic commits, which has read and committed the topic's first 100 records.
fn reader_on(reset: &str, name: &str) -> (Lagtail, Value) {
    let (kafka, lagtail) = with_records(name, 0);
    let options = json!({
        "auto.offset.reset": reset,
        "enable.auto.commit": true,
        "auto.commit.interval.ms": 500,
        "commits": false,
    });
    let _member = kafka.join(name, "reader", &[name], options.clone());
    lagtail.shows("current_offset", &[], 0);
    kafka.produce(name, 0, 100);
    lagtail.shows("current_offset", &[], 100);
    (lagtail, options)
}

fn skipped(lagtail: &Lagtail) -> [Option<f64>; 2] {
    let metrics = lagtail.refreshes(5);
    ["retention", "auto_offset_reset"].map(|how| metrics.get("skipped_offsets_total", &[how]))
}

#[test]
fn a_jump_to_the_end_is_counted_and_fast_reading_is_not() {
    for (reset, jumped) in [("latest", 4950.0), ("earliest", 0.0)] {
        let (kafka, name) = (shared(), &format!("leaping-{reset}"));
        let (lagtail, options) = reader_on(reset, name);
        kafka.produce(name, 0, 5000);
        lagtail.shows("lag", &[], 5000);
        kafka.call(
            "admin.deleteRecords",
            json!({"topic": name, "partition": 0, "offset": 150}),
        );
        lagtail.shows("skipped_offsets_total", &["retention"], 50);

        let _member = kafka.join(name, "reader", &[name], options);
        lagtail.shows("lag", &[], 0);
        assert_eq!(skipped(&lagtail), [Some(50.0), Some(jumped)]);
    }
}

#[test]
fn a_late_start_on_a_new_partition_is_counted_and_fast_reading_is_not() {
    for (reset, jumped) in [("latest", 300.0), ("earliest", 0.0)] {
        let (kafka, name) = (shared(), &format!("widened-{reset}"));
        let (lagtail, options) = reader_on(reset, name);
        kafka.call(
            "admin.addPartitions",
            json!({"topic": name, "partitions": 2}),
        );
        kafka.end(name, 1);
        kafka.produce(name, 1, 300);

        let _member = kafka.join(name, "reader", &[name], options);
        lagtail.shows("lag_sum", &[], 0);
        lagtail.shows("current_offset_sum", &[], 400);
        assert_eq!(skipped(&lagtail), [Some(0.0), Some(jumped)]);
    }
}

#[test]
fn a_topic_that_is_created_again_under_a_live_group_leaves_an_event() {
    let name = "remade";
    let (kafka, lagtail) = with_records(name, 0);
    // The usual producer refreshes its topics each second, and so would create this one itself.
    let config = json!({"metadata.max.age.ms": "7200000"});
    let records = json!({"topic": name, "timestamps": vec![(); 10], "config": config});
    kafka.call("producer.send", records);
    let _member = kafka.join(
        name,
        "reader",
        &[name],
        json!({"poison": {"partition": 0, "offset": 4}}),
    );
    lagtail.shows("lag", &[], 6);
    lagtail.refreshes(3);
    kafka.call("admin.deleteTopic", json!({"topic": name}));
    kafka.create_topic(name, 1);
    assert_has(
        event(&lagtail, "topic_recreated"),
        &["remade was deleted and created again", "6 offsets behind"],
    );
}

#[test]
fn a_topic_s_last_write_is_in_the_api_the_metrics_and_the_page() {
    let name = "hushed";
    let (kafka, lagtail) = with_records(name, 1);
    lagtail.shows("kafka_topic_partition_current_offset", &[], 1);
    assert_eq!(lagtail.api("topics/hushed")["last_write_at"], Value::Null);

    let before = now() as f64 / 1000.0;
    kafka.produce(name, 0, 1);
    let series = "kafka_topic_last_write_timestamp_seconds";
    lagtail.shows_that(series, &[name], |at| at > Some(before));
    let at = lagtail.api("topics/hushed")["last_write_at"].take();
    let minute = at.as_str().unwrap()[..16].replace('T', " ");
    assert_has(lagtail.get("/topics/hushed").1, &["Last write", &minute]);
}

#[test]
fn an_offsets_partition_that_the_cleaner_has_left_alone_is_named() {
    let _turn = heavy();
    let kafka = &with_offsets_topic(Kafka::with(
        "offsets.topic.num.partitions=1\noffsets.topic.segment.bytes=1048576\nlog.cleaner.enable=false",
    ));
    let topic = "a-topic-with-a-name-that-is-long-enough-to-fill-segments-soon";
    kafka.create_topic(topic, 2);
    let mut coordinator = Connection::new(&kafka.bootstrap);
    let check = || finish(&mut command(&kafka.bootstrap, &["check"])).1;
    for commit in 0..30_000 {
        coordinator.commit("billing", topic, 0..2, |_| 0);
        if commit == 5000 {
            assert!(!check().contains("cleaner"));
        }
    }

    assert_has(
        check(),
        &["uncompacted: __consumer_offsets 0", "log.cleaner.enable"],
    );
    let lagtail = watch(kafka, "", &[]);
    lagtail.shows_that("lagtail_uncompacted_bytes", &["0"], |bytes| {
        bytes > Some(5e6)
    });
    assert_eq!(lagtail.process.logs("leader\" partition="), "0");
}
