//! The page, in Chromium. These tests stage the groups, and tests/clients/node/page.mjs uses the
//! page. Screenshots are left in target/screenshots.

use std::process::Command;

use crate::support::*;

fn browser(lagtail: &Lagtail, scene: &str) -> Command {
    let screenshots = repository().join("target/screenshots");
    let mut node = tools::node("page.mjs");
    node.arg(&lagtail.url).arg(screenshots).arg(scene);
    node
}

fn browse(lagtail: &Lagtail, scene: &str) {
    output(&mut browser(lagtail, scene));
}

#[test]
fn an_incident_can_be_worked_from_the_page() {
    let _turn = heavy();
    let kafka = shared();
    let flags = [
        "--findings.hold=1s",
        "--findings.flapping-departures=2",
        "--lag.status-window=20s",
        "--refresh.offsets=1s",
    ];
    let lagtail = watch(kafka, "page", &flags);
    stage::with_demo_groups(kafka, "page-", || {
        kafka.commit("page-<img src=x onerror=alert(1)>", "page-invoices", 0, 500);
        lagtail.shows("finding", &["member_flapping"], 1);
        until(
            || lagtail.api("events?group=page-billing&since=1h"),
            |reply| reply["events"][5].is_object() && reply.to_string().contains("poll_timeout"),
        );
        browse(&lagtail, "incident");
    });
}

#[test]
fn it_copes_with_many_groups_partitions_and_members() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with(
        "group.consumer.session.timeout.ms=600000\ngroup.consumer.max.session.timeout.ms=600000",
    ));
    let long_name = format!("crowd-{}", "unbroken".repeat(25));
    kafka.create_topic("crowd-quiet", 1);
    kafka.create_topic("crowd-wide", 200);
    for partition in 0..200 {
        kafka.produce(
            "crowd-wide",
            partition,
            if partition == 137 { 7 } else { 9 },
        );
    }
    load::in_parallel(&kafka.bootstrap, 0..20_000, |it, group| {
        it.commit(&format!("crowd-idle-{group}"), "crowd-quiet", 0..1, |_| 0)
    });
    let mut connection = load::Connection::new(&kafka.bootstrap);
    for member in 0..1000 {
        connection.add_member("crowd-members", &format!("member-{member}"), "crowd-quiet");
    }
    connection.commit(&long_name, "crowd-wide", 0..200, |_| 1);
    kafka.call(
        "admin.deleteRecords",
        json!({"topic": "crowd-wide", "partition": 137, "offset": 6}),
    );

    let lagtail = watch(&kafka, "crowd", &["--refresh.offsets=2s"]);
    let group = until(
        || lagtail.api(&format!("groups/{long_name}")),
        |group| group["status"] == "losing_data",
    );
    assert_eq!(group["topics"][0]["partitions"][137]["lost_offsets"], 5);
    assert_has(&group["status_explanation"], &["crowd-wide 137"]);
    browse(&lagtail, "crowd");
}

#[test]
fn it_holds_still_among_several_clusters_and_through_a_restart() {
    let _turn = heavy();
    let kafka = shared();
    kafka.create_topic("way-full", 1);
    kafka.produce("way-full", 0, 1000);
    let mut connection = load::Connection::new(&kafka.bootstrap);
    let mut commit = |kind: &str, number: i64, offset: i64| {
        connection.commit(&format!("way-{kind}-{number}"), "way-full", 0..1, |_| {
            offset
        })
    };
    for (kind, groups, offset) in [
        ("stopped", 15, 0),
        ("quiet", 2, 0),
        ("done", 100, 1000),
        ("shuffled", 120, 0),
    ] {
        // One commit alone could be a job's first checkpoint.
        for number in (0..groups).chain(0..groups) {
            commit(kind, number, offset);
        }
    }
    let configuration = json!({
        "refresh.offsets": "500ms",
        "lag.status_window": "2s",
        "group.filter": "^way-",
        "history.path": scratch().join("history.db"),
        "policies": [
            {"match": "quiet", "labels": {"team": "night"}, "alerts": false},
            {"match": "shuffled", "labels": {"team": "day"}, "alerts": false},
        ],
        "clusters": [
            {"name": "east", "kafka.server": kafka.bootstrap},
            {"name": "down", "kafka.server": format!("127.0.0.1:{}", free_port())},
        ],
    });
    let mut command = Lagtail::command(BINARY);
    command
        .args(["--config.file", &write(configuration.to_string())])
        .arg(format!("--web.listen-address=127.0.0.1:{}", free_port()));
    let mut lagtail = Lagtail::start(&mut command).ready();
    lagtail.shows("status", &["way-quiet-1", "stopped"], 1);

    let browser = Process::start(&mut browser(&lagtail, "clusters"));
    let has_said = |words: &str| {
        let log = browser.log();
        assert!(!log.contains("Error"), "{log}");
        log.contains(words)
    };
    // Each group stays within 40 places of its own, so the page can always scroll to follow it.
    let mut random = fastrand::Rng::with_seed(1);
    while !has_said("the-stop") {
        for number in 0..120 {
            commit("shuffled", number, (number + random.i64(0..40)) * 5);
        }
        lagtail.refreshes(1);
    }
    lagtail.process.terminate();
    until(|| has_said("the-start"), |&has| has);
    let _restarted = Lagtail::start(&mut command);
    until(|| has_said("the-end"), |&has| has);
}

#[test]
fn before_kafka_is_read_a_group_is_not_called_missing() {
    let lagtail = Lagtail::start(&mut command(&format!("127.0.0.1:{}", free_port()), &[]));
    for path in ["/groups/billing", "/topics/orders"] {
        let (status, page) = lagtail.get(path);
        assert_eq!(status, 503);
        assert!(page.contains("Not known yet") && !page.contains("Not found"));
    }
}

#[test]
fn a_metrics_path_that_a_page_has_too_serves_the_metrics() {
    for path in ["/events", "/topics/all", "/page.js"] {
        let flags = ["--web.telemetry-path", path];
        let lagtail = Lagtail::start(&mut command(&format!("127.0.0.1:{}", free_port()), &flags));
        assert_has(lagtail.get(path).1, &["# HELP"]);
    }
}
