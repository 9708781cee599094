//! Counting and explaining rebalances.

use std::process::Command;

use crate::support::*;

const KIP_848: fn() -> Value = || json!({"group.protocol": "consumer"});

fn quick_joins(kafka: &Kafka) {
    kafka.create_topic("quick", 4);
    let lagtail = watch(kafka, "quick", &[]);
    let _stays = kafka.join("quick", "stays", &["quick"], json!({}));
    lagtail.shows("rebalances_total", &[], 1);
    for _ in 0..5 {
        let visitor = kafka.join("quick", "visitor", &["quick"], json!({}));
        kafka.settled("quick", 2);
        drop(visitor);
        kafka.settled("quick", 1);
    }
    let completed = kafka
        .log(1)
        .matches("for group quick for generation")
        .count() as i64;
    assert!(completed >= 11);
    lagtail.shows(
        "generation",
        &[],
        kafka
            .log(1)
            .matches("Stabilized group quick generation")
            .count() as i64,
    );
    assert_eq!(
        lagtail.scrape().get("rebalances_total", &[]),
        Some(completed as f64)
    );
}

/// `join` takes a client id.
fn second_member_joins_and_leaves<M>(
    kafka: &Kafka,
    group: &str,
    join: impl Fn(&str) -> M,
    leave: impl Fn(M),
) -> Lagtail {
    kafka.create_topic(group, 4);
    let lagtail = watch(kafka, group, &[]);
    let _first = join("first");
    newest(&lagtail, group, "member_joined");
    let second = join("second");
    lagtail.shows("partitions_moved_total", &[], 2);
    let history = lagtail.api(&format!("groups/{group}/rebalances"))["rebalances"].take();
    let joined =
        lagtail.api(&format!("groups/{group}/rebalances?cause=member_joined"))["rebalances"][0]
            .take();
    assert_eq!(
        (
            &joined["joined"][0]["client_id"],
            &joined["joined"][0]["client_host"]
        ),
        (&json!("second"), &json!("127.0.0.1"))
    );
    let moved = &history[0]["moves"][0];
    assert_eq!(
        json!([
            moved["topic"],
            moved["from"]["client_id"],
            moved["to"]["client_id"]
        ]),
        json!([group, "first", "second"])
    );
    leave(second);
    let left = newest(&lagtail, group, "member_left");
    assert_eq!(
        json!([
            left["left"][0]["client_id"],
            left["partitions_moved"],
            left["replayed"]
        ]),
        json!(["second", 2, false])
    );
    // Nothing was ever written to the topic, so the departure is timed from the member's joining.
    assert_eq!(left["left"][0]["probable_reason"], "clean");
    let metrics = lagtail.shows("members_joined_total", &[], 2);
    assert_eq!(
        ["member_joined", "member_left", "unexplained"]
            .map(|it| metrics.get("rebalance_causes_total", &[it])),
        [2.0, 1.0, 0.0].map(Some)
    );
    lagtail
}

fn classic_moves(kafka: &Kafka) {
    second_member_joins_and_leaves(
        kafka,
        "eager",
        |client| kafka.join("eager", client, &["eager"], json!({})),
        drop,
    );
    let cooperative = || {
        json!({
            "partition.assignment.strategy": "org.apache.kafka.clients.consumer.CooperativeStickyAssignor",
        })
    };
    let lagtail = second_member_joins_and_leaves(
        kafka,
        "coop",
        |client| kafka.join("coop", client, &["coop"], cooperative()),
        drop,
    );
    lagtail.shows("rebalance_causes_total", &["cooperative_handover"], 1);
}

fn other_causes(kafka: &Kafka, group: &str, options: Value) {
    let more = format!("{group}-more");
    for topic in [group, &more].iter() {
        kafka.create_topic(topic, 1);
    }
    let lagtail = watch(kafka, group, &[]);
    let member = kafka.join(group, "member", &[group], options);
    newest(&lagtail, group, "member_joined");
    member.subscribe(&[group, &more]);
    let changed = newest(&lagtail, group, "subscription_changed");
    assert_eq!(changed["subscription_changes"][0]["added"], json!([more]));
    kafka.call(
        "admin.addPartitions",
        json!({"topic": group, "partitions": 3}),
    );
    newest(&lagtail, group, "partitions_changed");
}

fn classic_causes(kafka: &Kafka) {
    other_causes(kafka, "causes", json!({}));
}

fn open_rebalance(kafka: &Kafka) {
    kafka.create_topic("stuck", 2);
    let lagtail = watch(kafka, "stuck", &["--findings.stuck-after=3s"]);
    let sleeper = kafka.join("stuck", "sleeper", &["stuck"], json!({}));
    lagtail.shows("state", &["Stable"], 1);
    lagtail.shows("rebalance_in_progress_seconds", &[], 0);
    sleeper.hang();
    lagtail.refreshes(1);
    let _joiner = kafka.join("stuck", "joiner", &["stuck"], json!({}));
    lagtail.shows("state", &["PreparingRebalance"], 1);
    let open_for = lagtail
        .shows("finding", &["stuck_rebalance"], 1)
        .get("rebalance_in_progress_seconds", &[]);
    assert!(open_for >= Some(3.0));
    lagtail.shows_that("rebalance_in_progress_seconds", &[], |later| {
        later > open_for
    });
    drop(sleeper);
    assert!(newest(&lagtail, "stuck", "member_replaced")["duration_seconds"].as_f64() >= open_for);
    lagtail.shows_that("observed_rebalancing_seconds_total", &[], |total| {
        total >= open_for
    });
    lagtail.shows("finding", &["stuck_rebalance"], None);
}

pub const CASES: [fn(&Kafka); 4] = [quick_joins, classic_moves, classic_causes, open_rebalance];

#[test]
fn counts_exactly_what_the_broker_completed() {
    quick_joins(shared());
}

#[test]
fn classic_and_cooperative_moves() {
    classic_moves(shared());
}

#[test]
fn subscriptions_and_partitions_are_causes() {
    classic_causes(shared());
    other_causes(shared(), "epochs", KIP_848());
}

#[test]
fn an_open_classic_rebalance_is_seen_and_timed() {
    open_rebalance(shared());
}

#[test]
fn kip_848_moves() {
    let lagtail = second_member_joins_and_leaves(
        shared(),
        "modern",
        |client| shared().join("modern", client, &["modern"], KIP_848()),
        drop,
    );
    assert!(newest(&lagtail, "modern", "member_left")["duration_seconds"].is_number());
}

#[test]
fn kafka_go_moves() {
    let join = |client: &str| {
        Process::start(tools::kafka_go().args([&shared().bootstrap, "gopher", "gopher", client]))
    };
    second_member_joins_and_leaves(shared(), "gopher", join, |mut member| {
        member.terminate();
    });
}

#[test]
fn librdkafka_moves() {
    let join = |client: &str| {
        let settings = [
            "-X",
            &format!("client.id={client}"),
            "-X",
            "heartbeat.interval.ms=300",
        ];
        Process::start(
            Command::new("kcat")
                .args(["-b", &shared().bootstrap])
                .args(settings)
                .args(["-G", "kcat", "kcat"]),
        )
    };
    second_member_joins_and_leaves(shared(), "kcat", join, |mut member| {
        member.terminate();
    });
}

#[test]
fn kip_848_members_are_counted_and_the_one_that_holds_up_is_named() {
    let kafka = shared();
    kafka.create_topic("three", 6);
    let lagtail = watch(kafka, "three", &[]);
    let polling = watch(kafka, "three", &["--offsets.source=poll"]);
    let mut members =
        Vec::from(["a", "b", "c"].map(|client| kafka.join("three", client, &["three"], KIP_848())));
    for count in [3, 2] {
        members.truncate(count);
        for it in [&lagtail, &polling].iter() {
            it.shows("members", &[], count as i64);
        }
    }
    members.truncate(1);
    lagtail.shows(
        "generation",
        &[],
        kafka.settled("three", 1)["epoch"].as_i64(),
    );
    lagtail.shows("info", &["consumer"], 1);
    members[0].hang();
    lagtail.refreshes(1);
    members.push(kafka.join("three", "late", &["three"], KIP_848()));
    lagtail.shows("state", &["Reconciling"], 1);
    until(
        || lagtail.api("groups/three")["rebalance_waits_for"].take(),
        |who| who[0]["client_id"] == "a" && who[1].is_null(),
    );
    lagtail.shows_that("rebalance_in_progress_seconds", &[], |open_for| {
        open_for > Some(1.0)
    });
}

#[test]
fn streams_and_share_groups_are_followed() {
    let kafka = shared();
    for kind in ["streams", "share"] {
        kafka.create_topic(kind, 4);
        let lagtail = watch(kafka, kind, &[]);
        let join = |client| kafka.join(kind, client, &[kind], json!({"kind": kind}));
        let _first = join("first");
        lagtail.shows("idle_members", &[], 0);
        lagtail.shows("unassigned_partitions", &[], 0);
        // KafkaGroupVanished looks for this, since a poll cannot count such members.
        let polled = watch(kafka, kind, &["--offsets.source=poll"]);
        polled.shows_that("coordinator", &[kind], |id| id.is_some());
        let second = join("second");
        lagtail.shows("members_joined_total", &[], 2);
        lagtail.shows("partitions_moved_total", &[], 2);
        drop(second);
        assert_has(
            &newest(&lagtail, kind, "member_left")["left"][0]["client_id"],
            &["second"],
        );
        let metrics = lagtail.shows("state", &["Stable"], 1);
        assert_eq!(metrics.all("info", &[])[0].0["group_type"], kind);
        assert_eq!(
            ["members", "unassigned_partitions"].map(|name| metrics.get(name, &[])),
            [Some(1.0), Some(0.0)]
        );
        assert!(
            metrics
                .all("lagtail_records_skipped_total", &[])
                .iter()
                .all(|(_, count)| *count == 0.0)
        );
    }
}

#[test]
fn a_connect_group_counts_rebalances_and_owns_no_partitions() {
    let _turn = heavy();
    let kafka = shared();
    let lagtail = watch(
        kafka,
        "taskless",
        &["--metrics.enable=kafka_consumergroup_partition_owner_info"],
    );
    let _worker = ConnectWorker::start(kafka, "taskless");
    lagtail.shows_that("rebalances_total", &[], |count| count >= Some(1.0));
    let metrics = lagtail.shows("state", &["Stable"], 1);
    assert_eq!(
        (
            &*metrics.all("info", &[])[0].0["protocol_type"],
            metrics.get("members", &[])
        ),
        ("connect", Some(1.0))
    );
    for name in [
        "idle_members",
        "unassigned_partitions",
        "partition_owner_info",
        "lag",
    ] {
        assert_eq!(metrics.all(name, &[]), []);
    }
}

#[test]
fn a_static_member_restarts_without_leaving() {
    let kafka = shared();
    kafka.create_topic("static", 2);
    let join = || {
        kafka.join(
            "static",
            "member",
            &["static"],
            json!({"group.instance.id": "pod-0"}),
        )
    };
    let lagtail = watch(kafka, "static", &[]);
    let first = join();
    assert_eq!(
        newest(&lagtail, "static", "member_joined")["joined"][0]["instance_id"],
        "pod-0"
    );
    let member_id = || lagtail.api("groups/static")["members"][0]["member_id"].take();
    let old = member_id();
    drop(first);
    let _second = join();
    until(member_id, |new| *new != old);
    let metrics = lagtail.scrape();
    assert_eq!(
        ["rebalances_total", "members_joined_total"].map(|name| metrics.get(name, &[])),
        [Some(1.0); 2]
    );
    assert!(
        metrics
            .all("members_left_total", &[])
            .iter()
            .all(|&(_, count)| count == 0.0)
    );
}

#[test]
fn a_group_is_followed_from_classic_to_kip_848_and_back() {
    let kafka = shared();
    kafka.create_topic("migrate", 4);
    let lagtail = watch(kafka, "migrate", &[]);
    let _classic = kafka.join("migrate", "old", &["migrate"], json!({}));
    lagtail.shows("info", &["classic"], 1);
    let modern = kafka.join("migrate", "new", &["migrate"], KIP_848());
    let metrics = lagtail.shows("partitions_moved_total", &[], 2);
    assert_eq!(
        (
            &*metrics.all("info", &[])[0].0["group_type"],
            metrics.get("members", &[])
        ),
        ("consumer", Some(2.0))
    );
    drop(modern);
    let metrics = lagtail.shows("partitions_moved_total", &[], 4);
    assert_eq!(
        (
            &*metrics.all("info", &[])[0].0["group_type"],
            metrics.get("members_joined_total", &[])
        ),
        ("classic", Some(2.0))
    );
    assert_eq!(metrics.sum("members_left_total"), 1.0);
}
