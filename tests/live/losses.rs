//! What lagtail foresees, beside what the broker then deletes.

use std::thread::scope;

use harness::load::Connection;

use crate::support::*;

const QUICK_DELETIONS: &str = "offsets.retention.minutes=1
offsets.retention.check.interval.ms=500
offsets.topic.num.partitions=1
log.retention.check.interval.ms=500
log.initial.task.delay.ms=500";

type Case = fn(&Kafka);

/// Each case takes a minute or more, so they share their brokers and run together.
#[test]
fn offsets_and_records_go_when_it_was_said_that_they_might() {
    let _turn = heavy();
    let on_any_version: [Case; 6] = [
        simple_group_counts_from_its_commit,
        empty_classic_group_counts_from_its_emptying,
        old_client_chooses_its_own_time,
        live_group_of_another_protocol_keeps_its_offsets,
        classic_group_in_mid_rebalance_keeps_its_offsets,
        |kafka| live_group_loses_only_what_it_has_given_up(kafka, "classic"),
    ];
    let on_the_latest: [Case; 6] = [
        empty_consumer_group_counts_from_its_commit,
        |kafka| live_group_loses_only_what_it_has_given_up(kafka, "consumer"),
        empty_streams_group_counts_from_its_commit,
        |kafka| live_group_loses_only_what_it_has_given_up(kafka, "streams"),
        retention_by_time,
        retention_by_size,
    ];
    let [older, latest] = ["3.9.1", LATEST].map(|version| {
        with_offsets_topic(Kafka::start(Spec {
            version,
            settings: QUICK_DELETIONS.into(),
            ..Spec::default()
        }))
    });
    let (older, latest) = (&older, &latest);
    scope(|scope| {
        for case in on_any_version {
            scope.spawn(move || case(older));
            scope.spawn(move || case(latest));
        }
        for case in on_the_latest {
            scope.spawn(move || case(latest));
        }
    });
}

fn seconds_now() -> f64 {
    now() as f64 / 1000.0
}

fn watch_with_records(kafka: &Kafka, name: &str) -> Lagtail {
    kafka.create_topic(name, 1);
    kafka.produce(name, 0, 5);
    watch(kafka, name, &["--refresh.offsets=1s"])
}

/// The offsets on the topic with the group's name go at the time that is served now.
#[track_caller]
fn expires_as_foreseen(lagtail: &Lagtail, name: &str) {
    lagtail.shows_that("offsets_expiry_timestamp_seconds", &[], |at| at.is_some());
    let foreseen = lagtail
        .refreshes(3)
        .get("offsets_expiry_timestamp_seconds", &[])
        .unwrap();
    let has_offsets = || {
        let metrics = lagtail.scrape();
        let offsets = metrics.all("current_offset", &[]);
        offsets.iter().any(|(labels, _)| labels["topic"] == name)
    };
    until(has_offsets, |&has_offsets| !has_offsets);
    let late_by = seconds_now() - foreseen;
    assert!(
        (-0.5..8.0).contains(&late_by),
        "{name}: {late_by} s after the foreseen time"
    );
}

fn simple_group_counts_from_its_commit(kafka: &Kafka) {
    let lagtail = watch_with_records(kafka, "simple");
    kafka.commit("simple", "simple", 0, 1);
    scope(|scope| {
        scope.spawn(|| lagtail.shows("finding", &["offsets_expiring"], 1));
        expires_as_foreseen(&lagtail, "simple");
    });
}

/// It commits, stays for long enough to tell the two rules apart, and leaves.
fn stay_and_leave(kafka: &Kafka, name: &str, options: Value) -> Lagtail {
    let lagtail = watch_with_records(kafka, name);
    let _member = kafka.join(name, "member", &[name], options);
    lagtail.shows("current_offset", &[], 5);
    assert_eq!(
        lagtail
            .refreshes(12)
            .get("offsets_expiry_timestamp_seconds", &[]),
        None
    );
    lagtail
}

fn empty_classic_group_counts_from_its_emptying(kafka: &Kafka) {
    let lagtail = stay_and_leave(kafka, "emptied", json!({}));
    lagtail.refreshes(12);
    kafka.commit("emptied", "emptied", 0, 4);
    expires_as_foreseen(&lagtail, "emptied");
}

fn empty_consumer_group_counts_from_its_commit(kafka: &Kafka) {
    let lagtail = stay_and_leave(kafka, "left", json!({"group.protocol": "consumer"}));
    expires_as_foreseen(&lagtail, "left");
}

fn empty_streams_group_counts_from_its_commit(kafka: &Kafka) {
    let lagtail = stay_and_leave(kafka, "streamed", json!({"kind": "streams"}));
    expires_as_foreseen(&lagtail, "streamed");
}

fn classic_group_in_mid_rebalance_keeps_its_offsets(kafka: &Kafka) {
    let lagtail = watch_with_records(kafka, "midway");
    kafka.create_topic("midway-kept", 1);
    kafka.commit("midway", "midway", 0, 1);
    let hung = kafka.join("midway", "hung", &["midway-kept"], json!({}));
    kafka.settled("midway", 1);
    lagtail.shows_that("offsets_expiry_timestamp_seconds", &[], |at| at.is_some());
    hung.hang();
    lagtail.refreshes(2);
    let _waiting = kafka.join("midway", "waiting", &["midway-kept"], json!({}));

    let metrics = lagtail.refreshes(66);
    assert_eq!(metrics.get("current_offset", &["midway"]), Some(1.0));
    assert_eq!(metrics.get("offsets_expiry_timestamp_seconds", &[]), None);

    drop(hung);
    lagtail.shows_that("current_offset", &["midway"], |offset| offset.is_none());
}

fn old_client_chooses_its_own_time(kafka: &Kafka) {
    let lagtail = watch_with_records(kafka, "chosen");
    Connection::new(&kafka.bootstrap).commit_to_keep_for("chosen", "chosen", 30_000);
    expires_as_foreseen(&lagtail, "chosen");
}

fn live_group_loses_only_what_it_has_given_up(kafka: &Kafka, protocol: &str) {
    let name = format!("live-{protocol}");
    let kept = format!("{name}-kept");
    let lagtail = watch_with_records(kafka, &name);
    kafka.create_topic(&kept, 1);
    kafka.commit(&name, &kept, 0, 0);
    kafka.commit(&name, &name, 0, 1);
    let options = match protocol {
        "streams" => json!({"kind": "streams"}),
        _ => json!({"group.protocol": protocol}),
    };
    let _member = kafka.join(&name, "member", &[&kept], options);
    lagtail.shows("topic_subscribed", &[&kept], 1);
    expires_as_foreseen(&lagtail, &name);

    let metrics = lagtail.refreshes(3);
    assert_eq!(metrics.get("current_offset", &[&kept]), Some(0.0));
    assert_eq!(metrics.get("offsets_expiry_timestamp_seconds", &[]), None);
}

fn live_group_of_another_protocol_keeps_its_offsets(kafka: &Kafka) {
    let lagtail = watch_with_records(kafka, "connect");
    kafka.commit("connect", "connect", 0, 1);
    Connection::new(&kafka.bootstrap).form_group("connect", "connect");
    let metrics = lagtail.refreshes(66);
    assert_eq!(metrics.get("current_offset", &[]), Some(1.0));
    assert_eq!(metrics.get("offsets_expiry_timestamp_seconds", &[]), None);
}

fn retention_by_time(kafka: &Kafka) {
    is_warned_before_the_loss(
        kafka,
        "by-time",
        json!({"retention.ms": "20000", "segment.ms": "1000"}),
    );
}

fn retention_by_size(kafka: &Kafka) {
    is_warned_before_the_loss(
        kafka,
        "by-size",
        json!({"retention.bytes": "16000", "segment.ms": "1000"}),
    );
}

/// The group stops once the topic is full.
fn is_warned_before_the_loss(kafka: &Kafka, name: &str, settings: Value) {
    kafka.create_topic(name, 1);
    kafka.configure_topic(name, settings);
    let _traffic = kafka.trickle(name, 100);
    let member = kafka.join(name, "member", &[name], json!({}));
    let lagtail = watch(kafka, name, &["--lag.status-window=4s"]);
    lagtail.shows_that("kafka_topic_partition_oldest_offset", &[], |start| {
        start > Some(30.0)
    });
    drop(member);

    let mut latest_promise = None;
    let mut was_warned = false;
    eventually(|| {
        let asked_at = seconds_now();
        let metrics = lagtail.scrape();
        if metrics.get("lost_offsets", &[]) > Some(0.0) {
            return Ok(());
        }
        if let Some(headroom) = metrics.get("retention_headroom_seconds", &[]) {
            latest_promise = Some(f64::max(asked_at + headroom, latest_promise.unwrap_or(0.0)));
        }
        was_warned |= metrics.get("finding", &["retention_risk"]).is_some();
        Err("nothing is lost yet")
    });
    let early_by = seconds_now() - latest_promise.expect("there was a headroom");
    assert!(
        was_warned && (0.0..10.0).contains(&early_by),
        "{name}: {was_warned}, {early_by} s early"
    );
}
