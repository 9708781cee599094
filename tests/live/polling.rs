//! Missing rights, and offsets partitions that cannot be tailed.

use crate::secured::secured;
use crate::support::*;

const READ_LOG: [&str; 3] = ["read", "topic", "__consumer_offsets"];
const DESCRIBE_TOPICS: [&str; 3] = ["describe", "topic", "*"];
const DESCRIBE_GROUPS: [&str; 3] = ["describe", "group", "*"];

/// A group named `name` with a member that is an hour and 200 records behind.
fn stage(name: &str) -> Member {
    let kafka = &secured().kafka;
    kafka.create_topic(name, 1);
    // The record at the commit is an hour old.
    let first = now() - 3_610_000;
    let timestamps = Vec::from_iter((0..300).map(|offset| first + offset * 100));
    kafka.produce_at(name, 0, &timestamps);
    kafka.commit(name, name, 0, 100);
    let member = kafka.join(name, "member", &[name], json!({"commits": false}));
    kafka.settled(name, 1);
    member
}

fn assert_serves_lag(lagtail: &Lagtail, name: &str) {
    assert_eq!(
        lagtail.shows("lag", &[name], 200).get("members", &[name]),
        Some(1.0)
    );
    lagtail.shows_that("lag_seconds", &[name], |age| {
        age.is_some_and(|age| (3560.0..3800.0).contains(&age))
    });
    lagtail.shows("status", &[name, "stalled"], 1);
}

#[test]
fn tailing_needs_two_rights_and_states_a_third() {
    let _member = stage("least");
    let user = secured().user("least", &[READ_LOG, DESCRIBE_TOPICS]);
    let lagtail = Lagtail::start(&mut user(&[
        "--lag.status-window=2s",
        "--offsets.source=tail",
    ]))
    .ready();
    assert_serves_lag(&lagtail, "least");
    assert_eq!(
        ["generation", "rebalance_in_progress_seconds"]
            .map(|name| lagtail.scrape().get(name, &["least"])),
        [Some(1.0), None]
    );
    let strict = Lagtail::start(&mut user(&["--lag.tiered-topics=strict", "--group=least"]))
        .ready()
        .refreshes(4);
    assert_eq!(
        (
            strict.get("lag_seconds", &[]),
            strict.get("lagtail_probed_partitions_total", &[])
        ),
        (None, Some(0.0))
    );
    // A group that is not a consumer has to be described, which this user may not do.
    load::Connection::new(&secured().kafka.bootstrap).form_group("least-connect", "connect");
    lagtail.shows("members", &["least-connect"], 1);
    secured()
        .kafka
        .grant("least", "describe", "cluster", "kafka-cluster");
    lagtail.shows("state", &["least", "Stable"], 1);
}

#[test]
fn a_dead_group_is_stopped_without_read_on_its_topic_and_unknown_without_the_log() {
    let kafka = &secured().kafka;
    kafka.create_topic("sparse", 1);
    kafka.commit_twice("sparse", "sparse", 0, 0);
    let user = secured().user("sparse", &[READ_LOG, DESCRIBE_TOPICS]);
    let lagtail = Lagtail::start(&mut user(&[
        "--lag.status-window=4s",
        "--lag.max-sample-age=5s",
        "--group=sparse",
    ]))
    .ready();
    let _traffic = kafka.trickle("sparse", 1500);
    lagtail.shows("status", &["stopped"], 1);
    lagtail.shows_that("group_lag_seconds", &[], |age| age >= Some(4.0));

    let [operation, kind, name] = READ_LOG;
    kafka.call(
        "admin.revoke",
        json!({"user": "sparse", "operation": operation, "kind": kind, "name": name}),
    );
    lagtail.shows("status", &["stopped"], None);
}

#[test]
fn polls_until_the_log_may_be_read() {
    let _member = stage("refused");
    // The first may not even see that the offsets topic exists.
    for (name, topics, right) in [
        ("hidden", ["describe", "topic", "refused"], "Describe"),
        ("refused", DESCRIBE_TOPICS, "Read"),
    ] {
        let user = secured().user(name, &[topics, DESCRIBE_GROUPS]);
        let lagtail = Lagtail::start(&mut user(&[
            "--lag.status-window=2s",
            "--group.filter=refused",
        ]))
        .ready();
        assert_eq!(
            lagtail.scrape().get("lag", &[]),
            Some(200.0),
            "ready means that lag is served"
        );
        assert_serves_lag(&lagtail, "refused");
        let metrics = lagtail.shows("lagtail_missing_right", &[right, "__consumer_offsets"], 1);
        assert_eq!(
            metrics.get("lagtail_offsets_partitions", &["tail"]),
            Some(0.0)
        );
        for unknowable in [
            "generation",
            "commits_total",
            "last_commit_timestamp_seconds",
        ] {
            assert_eq!(metrics.all(unknowable, &[]), []);
        }
        assert_has(lagtail.process.log(), &[&format!("missing right: {right}")]);
        let (status, report) = finish(&mut user(&["check", "--group.filter=refused"]));
        assert_has(
            &report,
            &[
                "connect and sign in",
                &format!(
                    "--allow-principal User:{name} --operation Read --topic __consumer_offsets"
                ),
            ],
        );
        assert_eq!(status, 0, "{report}");

        secured()
            .kafka
            .grant(name, READ_LOG[0], READ_LOG[1], READ_LOG[2]);
        eventually(|| {
            let metrics = lagtail.scrape();
            assert_eq!(metrics.get("lag", &[]), Some(200.0));
            metrics
                .get("lagtail_offsets_partitions", &["tail"])
                .filter(|&count| count == 5.0)
                .and(metrics.get("generation", &[]))
                .ok_or("polling")
        });
    }
}

#[test]
fn a_hidden_topic_costs_only_its_own_series() {
    let _member = stage("partial");
    let kafka = &secured().kafka;
    kafka.commit("partial-other", "first", 0, 0);
    kafka.create_topic("partial-newer", 1);
    let newer = json!({"group.protocol": "consumer"});
    let _newer = kafka.join("partial-newer", "member", &["partial-newer"], newer);
    kafka.settled("partial-newer", 1);
    let user = secured().user("partial", &[READ_LOG, ["describe", "topic", "partial"]]);
    let lagtail = Lagtail::start(&mut user(&["--group.filter=partial"])).ready();
    let metrics = lagtail.shows("lagtail_missing_right", &["Describe", "first"], 1);
    assert_eq!(
        (
            metrics.get("lag", &[]),
            metrics.get("unknown_lag_partitions", &["first"])
        ),
        (Some(200.0), Some(1.0))
    );
    let (status, report) = finish(&mut user(&["check", "--group.filter=partial"]));
    let acls = [
        "Describe --topic first",
        "Describe --cluster",
        "Describe --group partial",
        "Read --topic partial",
        "DescribeConfigs --topic partial",
        "DescribeConfigs --cluster",
        "DescribeConfigs --group partial-newer",
    ];
    assert_has(&report, &acls);
    assert_eq!(status, 1);

    let (status, report) = finish(&mut command(&kafka.bootstrap, &["check"]));
    assert!(status == 0 && !report.contains("kafka-acls"), "{report}");
    assert_has(
        finish(&mut user(&[
            "check",
            "--timeout=5s",
            "--sasl.password=wrong",
        ]))
        .1,
        &["failed", "refused the login"],
    );
}

#[test]
fn an_open_transaction_is_polled_around() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("offsets.topic.num.partitions=1"));
    kafka.produce("first", 0, 100);
    let early = watch(&kafka, "", &[]);
    let transaction =
        json!({"transaction": "long", "group": "holder", "topic": "first", "offset": 7});
    kafka.transact(&["begin", "sendOffset"], &transaction);
    for offset in 1..=60 {
        kafka.commit("first", "first", 0, offset);
    }
    let both = [early, watch(&kafka, "", &[])];
    for lagtail in &both {
        lagtail.shows("lag", &["first", "0"], 40);
        let metrics = lagtail.shows("lagtail_offsets_partitions", &["poll"], 1);
        assert!(
            metrics.get("lagtail_tail_lag", &[]) >= Some(60.0)
                && metrics.get("current_offset", &["holder"]).is_none()
        );
    }
    kafka.call("producer.commit", transaction);
    for lagtail in &both {
        until(
            || lagtail.scrape(),
            |metrics| {
                assert_eq!(
                    metrics.lag_table()[&("first".into(), "first".into(), 0)],
                    (60, 40)
                );
                metrics.get("lagtail_offsets_partitions", &["tail"]) == Some(1.0)
            },
        );
        lagtail.shows("lag", &["holder"], 93);
    }
}
