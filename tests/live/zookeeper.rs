//! Kafka 1.1's consumer, which registers in ZooKeeper, on a 2.8 broker.

use zookeeper_client::{Acls, Client, CreateMode};

use crate::support::*;

const OLD: &str = "1.1.1";
/// The console consumer refuses this for a group that has offsets.
const FROM_THE_START: &str = "auto.offset.reset=smallest";

fn old_consumer(kafka: &Kafka, group: &str, properties: &[&str]) -> Process {
    let mut java = tools::java(OLD);
    java.args([
        "kafka.tools.ConsoleConsumer",
        "--zookeeper",
        &kafka.zookeeper,
    ])
    .args(["--topic", "orders", "--group", group]);
    for property in ["auto.commit.interval.ms=500"].iter().chain(properties) {
        java.args(["--consumer-property", property]);
    }
    Process::start(&mut java)
}

fn lag_by_kafkas_tool(kafka: &Kafka, group: &str) -> f64 {
    let table = output(
        tools::java(OLD)
            .args([
                "kafka.admin.ConsumerGroupCommand",
                "--zookeeper",
                &kafka.zookeeper,
            ])
            .args(["--describe", "--group", group]),
    );
    let rows = table.lines().filter(|line| line.starts_with("orders"));
    rows.map(|row| {
        row.split_whitespace()
            .nth(4)
            .unwrap()
            .parse::<f64>()
            .unwrap()
    })
    .sum()
}

fn create_node(kafka: &Kafka, path: &str, data: &str) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let client = Client::connect(&kafka.zookeeper).await.unwrap();
        let options = CreateMode::Persistent.with_acls(Acls::anyone_all());
        client
            .create(path, data.as_bytes(), &options)
            .await
            .unwrap();
    });
}

#[test]
fn old_consumers_are_shown_like_any_other() {
    let _turn = heavy();
    let kafka = &Kafka::start(Spec {
        version: "2.8.2",
        settings: "offsets.topic.num.partitions=3".into(),
        ..Spec::default()
    });
    kafka.create_topic("orders", 2);
    kafka.produce("orders", 0, 10);
    kafka.produce("orders", 1, 10);
    let (server, chroot) = kafka.zookeeper.split_once('/').unwrap();
    let proxy = Proxy::start(free_port(), server, |_, _| {});
    let flags = [
        "--use.consumelag.zookeeper",
        &format!("--zookeeper.server={}/{chroot}", proxy.address),
        "--lag.status-window=2s",
    ];
    let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &flags)).ready();

    let mut first = old_consumer(kafka, "billing", &[FROM_THE_START]);
    lagtail.shows("current_offset_sum", &[], 20);
    lagtail.shows("rebalances_total", &[], 1);
    let second = old_consumer(kafka, "billing", &[]);
    lagtail.shows("rebalances_total", &[], 2);
    let metrics = lagtail.shows("idle_members", &[], 0);
    assert_eq!(metrics.get("members", &[]), Some(2.0));
    assert_eq!(metrics.get("info", &["zookeeper"]), Some(1.0));
    assert_eq!(
        newest(&lagtail, "billing", "member_joined")["partitions_moved"],
        1
    );

    let requests = proxy.requests();
    lagtail.refreshes(10);
    assert_eq!(
        proxy.requests(),
        requests,
        "scrapes and a quiet ensemble cost no request"
    );

    // It is killed, so its session has to expire.
    drop(second);
    assert_has(
        &newest(&lagtail, "billing", "member_left")["left"],
        &["left ZooKeeper"],
    );

    proxy.set_cut(true);
    let metrics = lagtail.shows("members", &[], None);
    assert_eq!(metrics.mentioning("billing"), [""; 0]);
    assert_eq!(metrics.get("lagtail_zookeeper_up", &[]), Some(0.0));
    proxy.set_cut(false);
    assert_eq!(
        lagtail
            .shows("members", &[], 1)
            .get("rebalances_total", &[]),
        Some(3.0)
    );

    first.terminate();
    lagtail.shows("members", &[], 0);
    kafka.produce("orders", 0, 7);
    let metrics = lagtail.shows("status", &["stopped"], 1);
    // Kafka's tool is the first to ask for a coordinator, which creates the offsets topic.
    assert!(!kafka.data_folder(1).join("__consumer_offsets-0").exists());
    assert_eq!(lag_by_kafkas_tool(kafka, "billing"), 7.0);
    assert_eq!(metrics.get("group_lag", &[]), Some(7.0));
    assert_eq!(
        metrics.sum("kafka_consumergroupzookeeper_lag_zookeeper"),
        7.0
    );
    assert!(metrics.get("group_lag_seconds", &[]) >= Some(2.0));

    create_node(kafka, "/consumers/billing/ids/stray", "not JSON");
    let metrics = lagtail.shows("lagtail_zookeeper_nodes_skipped_total", &[], 1);
    assert_eq!(metrics.get("members", &[]), Some(0.0));

    a_group_in_both_places_appears_once(kafka, &lagtail, &flags);
    let astray = format!("--zookeeper.server={server}/elsewhere");
    let (status, report) = finish(&mut command(
        &kafka.bootstrap,
        &["check", flags[0], &astray],
    ));
    assert_eq!(status, 1);
    assert_has(report, &["watch ZooKeeper", "check the chroot"]);
}

fn a_group_in_both_places_appears_once(kafka: &Kafka, lagtail: &Lagtail, flags: &[&str]) {
    let _member = old_consumer(
        kafka,
        "dual",
        &[
            FROM_THE_START,
            "offsets.storage=kafka",
            "dual.commit.enabled=true",
        ],
    );
    until(
        || lagtail.api("groups/dual"),
        |group| group["source"] == "tail" && group["lag"] == 0,
    );
    let metrics = lagtail.shows(
        "kafka_consumergroupzookeeper_lag_zookeeper",
        &["dual", "0"],
        0,
    );
    assert_eq!(metrics.get("info", &["dual", "zookeeper"]), Some(1.0));
    assert_eq!(metrics.get("members", &["dual"]), Some(1.0));
    lagtail.shows("group_lag", &["billing"], 7);

    let served_by = |shard| {
        let lagtail = Lagtail::start(command(&kafka.bootstrap, flags).arg(shard)).ready();
        lagtail.scrape().all("group_lag", &[]).len()
    };
    assert_eq!(served_by("--shard=0/2") + served_by("--shard=1/2"), 2);
}
