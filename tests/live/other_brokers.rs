//! Apache Kafka, made to answer as other brokers do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::support::*;

const LIST_GROUPS: i16 = 16;

/// Event Hubs has no offsets topic, and lists only groups that are running.
#[test]
fn a_group_that_event_hubs_no_longer_lists_keeps_its_lag() {
    let _turn = heavy();
    let [port, proxy_port] = [(); 2].map(|()| free_port());
    let kafka = Kafka::start(Spec {
        listeners: vec![("HUB", "PLAINTEXT", port, proxy_port)],
        ..Spec::default()
    });
    kafka.create_topic("telemetry", 1);

    // Looking for a named group must not make Apache Kafka create its offsets topic.
    let early = Lagtail::start(&mut command(&kafka.bootstrap, &["--group=hub-reader"])).ready();
    watch(&kafka, "", &[]).refreshes(10);
    assert_eq!(early.scrape().get("lagtail_groups", &[]), Some(0.0));
    assert!(!kafka.data_folder(1).join("__consumer_offsets-0").exists());
    drop(early);

    let has_stopped = Arc::new(AtomicBool::new(false));
    let hides_the_group = has_stopped.clone();
    let hub = Proxy::start(
        proxy_port,
        &format!("127.0.0.1:{port}"),
        move |frame, key| {
            Proxy::hide_the_offsets_topic(frame);
            if key == Some(LIST_GROUPS) && hides_the_group.load(Relaxed) {
                Proxy::swap(frame, "hub-reader", "some-other");
            }
        },
    );
    let start = |scope| {
        Lagtail::start(&mut command(
            &hub.address,
            &[scope, "--lag.status-window=2s"],
        ))
        .ready()
    };

    kafka.produce("telemetry", 0, 5);
    let member = kafka.join("hub-reader", "member", &["telemetry"], json!({}));
    let running = start("--group.filter=^hub");
    running.shows("current_offset", &[], 5);
    assert_eq!(running.api("groups/hub-reader")["source"], "poll");
    drop(member);
    has_stopped.store(true, Relaxed);
    running.refreshes(5);
    kafka.produce("telemetry", 0, 500);

    for lagtail in [running, start("--group=hub-reader")] {
        lagtail.shows("lag", &["hub-reader"], 500);
        lagtail.shows("status", &["stopped"], 1);
    }
    assert_eq!(
        start("--group=nobody").scrape().get("lagtail_groups", &[]),
        Some(0.0)
    );
}

#[test]
fn a_polled_kip_848_group_is_seen_to_rebalance_and_to_be_stuck() {
    let kafka = shared();
    kafka.create_topic("polled-848", 2);
    let join = |name| {
        kafka.join(
            "polled-848",
            name,
            &["polled-848"],
            json!({"group.protocol": "consumer"}),
        )
    };
    let first = join("first");
    let flags = ["--offsets.source=poll", "--findings.stuck-after=3s"];
    let lagtail = watch(kafka, "polled-848", &flags);
    lagtail.shows("idle_members", &[], 0);
    lagtail.shows("members", &[], 1);
    kafka.settled("polled-848", 1);
    lagtail.shows("state", &["Stable"], 1);

    first.hang();
    lagtail.refreshes(2);
    let _second = join("second");
    lagtail.shows("state", &["Reconciling"], 1);
    lagtail.shows("finding", &["stuck_rebalance"], 1);

    drop(first);
    lagtail.shows("finding", &["stuck_rebalance"], None);
    lagtail.shows("state", &["Stable"], 1);
}

#[test]
fn polling_tells_who_came_and_went_and_takes_a_static_restart_for_no_rebalance() {
    let kafka = shared();
    kafka.create_topic("inferred", 2);
    for protocol in ["classic", "consumer"] {
        let group = &format!("inferred-{protocol}");
        let join = |name, options: Value| kafka.join(group, name, &["inferred"], options);
        let join_as_static = || {
            join(
                "stays",
                json!({"group.protocol": protocol, "group.instance.id": "pod-0"}),
            )
        };
        let stays = join_as_static();
        kafka.settled(group, 1);
        let flags = ["--offsets.source=poll", "--group", group];
        let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &flags)).ready();
        lagtail.shows("rebalances_total", &[], 0);

        let visitor = join("visitor", json!({"group.protocol": protocol}));
        let joined = newest(&lagtail, group, "member_joined");
        assert_eq!(
            [
                &joined["observed"],
                &joined["to_generation"],
                &joined["joined"][0]["client_id"]
            ],
            [&json!("poll"), &Value::Null, &json!("visitor")]
        );
        lagtail.shows("partitions_moved_total", &[], 1);
        drop(visitor);
        let left = newest(&lagtail, group, "member_left");
        assert_eq!(left["left"][0]["probable_reason"], "unknown");

        let member_id =
            || lagtail.api(&format!("groups/{group}"))["members"][0]["member_id"].take();
        let before = member_id();
        drop(stays);
        let _stays = join_as_static();
        until(member_id, |id| *id != before);
        let metrics = lagtail.refreshes(3);
        let figures = [
            "rebalances_total",
            "members_joined_total",
            "generation",
            "rebalance_pause_seconds_total",
        ];
        assert_eq!(
            figures.map(|name| metrics.get(name, &[])),
            [Some(2.0), Some(1.0), None, None]
        );
    }
}
