//! A real worker of Kafka Connect, with its own REST API as the oracle.

use crate::secured::secured;
use crate::support::*;

#[test]
fn a_failed_task_is_served_as_connect_reports_it_until_it_is_gone() {
    let _turn = heavy();
    let kafka = shared();
    kafka.create_topic("sunk", 2);
    let _traffic = kafka.trickle("sunk", 200);
    let worker = ConnectWorker::start(kafka, "sunk");
    let flags = [
        "--group.filter=^connect-sunk",
        "--findings.hold=0s",
        "--connect.status-topic=sunk-status,no-such-topic",
    ];
    let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &flags)).ready();

    worker.put_sink("sunk-1", "sunk", 2, json!({"failing.task": 1}));
    lagtail.shows("kafka_connect_task_state", &["sunk-1", "0", "RUNNING"], 1);
    lagtail.shows("kafka_connect_task_state", &["sunk-1", "1", "FAILED"], 1);
    lagtail.shows("framework_info", &["connect-sunk-1", "connect"], 1);
    let metrics = lagtail.shows("finding", &["connect-sunk-1", "failed_task"], 1);
    assert_eq!(metrics.all("kafka_connect_task_state", &[]).len(), 2);

    let own = worker.call("GET", "/connectors/sunk-1/status", &json!({}));
    let served = lagtail.api("connectors")["connectors"][0].take();
    assert_eq!(served["state"], own["connector"]["state"]);
    for (served, own) in items(&served["tasks"]).zip(items(&own["tasks"])) {
        assert_eq!(
            [&served["task"], &served["state"], &served["worker"]],
            [&own["id"], &own["state"], &own["worker_id"]]
        );
    }
    assert_has(&own["tasks"][1]["trace"], &["password=hunter2"]);
    assert_has(
        &served["tasks"][1]["error"],
        &["IllegalStateException: the table is gone"],
    );
    let group = lagtail.api("groups/connect-sunk-1");
    assert_eq!(group["members"][0]["client"], "java");
    assert_eq!(lagtail.api("groups?framework=connect")["total"], 1);
    let outputs = [
        "/metrics",
        "/groups/connect-sunk-1",
        "/api/v1/events",
        "/api/v1/connectors",
    ];
    for text in outputs
        .map(|path| lagtail.get(path).1)
        .into_iter()
        .chain([lagtail.process.log()])
    {
        assert!(!text.contains("hunter2"), "{text}");
    }

    // A sidecar finds the topic without listing all, and is whole as soon as it is ready.
    let flags = [
        "--group=connect-sunk-1",
        "--connect.status-topic=sunk-status",
    ];
    let sidecar = Lagtail::start(&mut command(&kafka.bootstrap, &flags)).ready();
    assert_eq!(
        sidecar
            .scrape()
            .get("kafka_connect_task_state", &["FAILED"]),
        Some(1.0)
    );

    worker.put_sink("sunk-1", "sunk", 1, json!({}));
    lagtail.shows("kafka_connect_task_state", &["sunk-1", "1", "FAILED"], None);
    lagtail.shows("finding", &["connect-sunk-1", "failed_task"], None);
    worker.call("DELETE", "/connectors/sunk-1", &json!({}));
    until(
        || lagtail.api("connectors"),
        |list| list["connectors"] == json!([]),
    );
}

#[test]
fn without_the_right_to_read_the_status_topic_it_says_so_once_and_goes_on() {
    let kafka = &secured().kafka;
    kafka.create_topic("unread-status", 5);
    let rights = [
        ["read", "topic", "__consumer_offsets"],
        ["describe", "topic", "*"],
    ];
    let user = secured().user("no-connect", &rights);
    let lagtail = Lagtail::start(&mut user(&["--connect.status-topic=unread-status"])).ready();
    assert_eq!(lagtail.refreshes(5).get("group_lag", &["first"]), Some(0.0));
    let log = lagtail.process.log();
    assert_eq!(
        log.matches("Read on topic unread-status").count(),
        1,
        "{log}"
    );
}
