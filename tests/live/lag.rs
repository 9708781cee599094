//! Lag in offsets, and the cases that exporters get wrong.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

fn random_run(kafka: &Kafka) {
    let mut pick = dice();
    let topics = ["random-a", "random-b"];
    let groups = [0, 1, 2, 3, 4].map(|number| format!("random-{number}"));
    for topic in topics.iter() {
        kafka.create_topic(topic, 3);
    }
    let lagtail = watch(kafka, "random", &[]);
    let mut members = [(); 5].map(|()| Vec::new());
    for _ in 0..150 {
        let index = pick(5);
        let topic = topics[pick(2)];
        let partition = pick(3) as i32;
        let request = json!({
            "group": groups[index],
            "topic": topic,
            "partition": partition,
            "offset": pick(120),
        });
        // The broker refuses some of these, such as a commit from outside a live group, and that is
        // part of the mix.
        match pick(14) {
            0..4 => kafka.produce(topic, partition, 1 + pick(20)),
            4..9 => drop(kafka.try_call("admin.commit", request)),
            9 => members[index].push(kafka.join(&groups[index], "member", &[topic], json!({}))),
            10 | 11 => drop(members[index].pop()),
            12 => drop(kafka.try_call("admin.deleteOffset", request)),
            _ => drop(kafka.try_call("admin.deleteGroup", request)),
        }
    }
    drop(members);
    for topic in topics.iter() {
        kafka.produce(topic, 0, 7);
    }
    let listed = kafka.consumer_groups_tool(&["--list"]);
    let listed: BTreeSet<String> = listed
        .lines()
        .filter(|group| group.starts_with("random"))
        .map(String::from)
        .collect();
    for lagtail in [
        lagtail,
        watch(kafka, "random", &[]),
        watch(kafka, "random", &["--offsets.source=poll"]),
    ] {
        agrees_with_kafkas_tool(&lagtail, kafka, &Vec::from_iter(&listed));
        let served = lagtail.scrape().lag_table();
        assert!(
            served.keys().all(|(group, ..)| listed.contains(group)),
            "{served:?}"
        );
    }
}

fn dead_consumer(kafka: &Kafka) {
    kafka.create_topic("dead", 1);
    kafka.produce("dead", 0, 20);
    let lagtail = watch(kafka, "dead", &[]);
    let jvm = Driver::start();
    let _member = jvm.join(
        kafka,
        "dead",
        "doomed",
        &["dead"],
        json!({"session.timeout.ms": 3000}),
    );
    lagtail.shows("current_offset", &[], 20);
    lagtail.shows("members", &[], 1);
    drop(jvm);
    kafka.produce("dead", 0, 500);
    lagtail.shows("members", &[], 0);
    lagtail.shows("lag", &[], 500);
}

fn odd_commits(kafka: &Kafka) {
    kafka.create_topic("odd", 3);
    for partition in 0..3 {
        kafka.produce("odd", partition, 10);
    }
    let lagtail = watch(kafka, "odd", &[]);
    kafka.commit("odd-one", "odd", 1, 4);
    let metrics = lagtail.shows("lag_sum", &["odd-one"], 6);
    assert_eq!(
        metrics.lag_table(),
        [(("odd-one".into(), "odd".into(), 1), (4, 6))].into()
    );
    assert_eq!(
        metrics.get("uncommitted_partitions", &["odd-one"]),
        Some(2.0)
    );

    kafka.commit("odd-ahead", "odd", 0, 99);
    assert_eq!(
        lagtail
            .shows("lag", &["odd-ahead"], 0)
            .get("current_offset", &["odd-ahead"]),
        Some(99.0)
    );

    let transaction = json!({
        "transaction": "odd",
        "group": "odd-one",
        "topic": "odd",
        "partition": 1,
        "offset": 9,
    });
    kafka.transact(&["begin", "sendOffset", "abort"], &transaction);
    kafka.commit("odd-one", "odd", 2, 1);
    let metrics = lagtail.shows("lag_sum", &["odd-one"], 6 + 9);
    assert_eq!(metrics.get("current_offset", &["odd-one", "1"]), Some(4.0));
    lagtail.shows("commits_total", &["odd-one"], 2);
}

fn deletions(kafka: &Kafka) {
    for topic in ["gone-topic", "gone-kept"].iter() {
        kafka.create_topic(topic, 2);
    }
    let lagtail = watch(kafka, "gone", &[]);
    kafka.produce("gone-kept", 0, 1);
    let member = kafka.join("gone-joined", "member", &["gone-kept"], json!({}));
    lagtail.shows("lag_sum", &["gone-joined"], 0);
    drop(member);
    for (group, topic, partition) in [
        ("simple", "kept", 0),
        ("stays", "kept", 0),
        ("stays", "kept", 1),
        ("stays", "topic", 0),
    ] {
        kafka.commit(
            &format!("gone-{group}"),
            &format!("gone-{topic}"),
            partition,
            0,
        );
    }
    lagtail.shows("lag", &["gone-topic"], 0);
    kafka.call("admin.deleteGroup", json!({"group": "gone-joined"}));
    kafka.call("admin.deleteGroup", json!({"group": "gone-simple"}));
    kafka.call(
        "admin.deleteOffset",
        json!({"group": "gone-stays", "topic": "gone-kept", "partition": 1}),
    );
    kafka.call("admin.deleteTopic", json!({"topic": "gone-topic"}));
    for name in ["gone-joined", "gone-simple", "gone-topic"] {
        until(|| lagtail.scrape().mentioning(name), Vec::is_empty);
    }
    let metrics = lagtail.shows("current_offset", &["gone-stays", "1"], None);
    assert_eq!(
        metrics.lag_table(),
        [(("gone-stays".into(), "gone-kept".into(), 0), (0, 1))].into()
    );
}

const CASES: [fn(&Kafka); 4] = [random_run, dead_consumer, odd_commits, deletions];

#[test]
fn equals_kafkas_tool_after_a_random_run() {
    random_run(shared());
}

#[test]
fn grows_after_the_consumer_dies() {
    dead_consumer(shared());
}

#[test]
fn missing_excessive_and_aborted_commits_mislead_nothing() {
    odd_commits(shared());
}

#[test]
fn what_is_deleted_leaves_no_series() {
    deletions(shared());
}

#[test]
fn lag_and_rebalances_hold_on_older_kafka() {
    for version in ["3.9.1", "2.8.2"] {
        let _turn = heavy();
        let kafka = with_offsets_topic(Kafka::start(Spec {
            version,
            ..Spec::default()
        }));
        std::thread::scope(|scope| {
            for case in CASES.iter().chain(&crate::rebalances::CASES) {
                scope.spawn(|| case(&kafka));
            }
        });
    }
}

#[test]
fn awkward_names_survive_promtool_and_prometheus() {
    let kafka = shared();
    let names = [
        "names \"quoted\"",
        r"names\back",
        "names\nline",
        "names消费者",
    ];
    kafka.create_topic("names", 1);
    kafka.produce("names", 0, 10);
    let lagtail = watch(
        kafka,
        "names",
        &["--metrics.enable=kafka_consumergroup_partition_owner_info"],
    );
    let _member = kafka.join("names-live", "cli\"ent", &["names"], json!({}));
    for (offset, name) in (0..).zip(names) {
        kafka.commit(name, "names", 0, offset);
        lagtail.shows("lag", &[name], 10 - offset);
    }
    lagtail.shows("partition_owner_info", &["cli\"ent", "127.0.0.1"], 1);
    let text = std::fs::File::open(write(lagtail.get("/metrics").1)).unwrap();
    let (_, complaints) = finish(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(text),
    );
    let families: Vec<_> = complaints
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(
        families,
        [
            "kafka_consumergroup_current_offset_sum",
            "kafka_consumergroup_lag_sum"
        ],
        "{complaints}"
    );

    let lags = Prometheus::scraping(&[&lagtail.address])
        .query("kafka_consumergroup_lag")
        .unwrap();
    for (offset, name) in (0..).zip(names) {
        assert!(
            lags.iter()
                .any(|(labels, lag)| labels["consumergroup"] == name
                    && *lag == f64::from(10 - offset)),
            "{lags:?}"
        );
    }
}

#[test]
fn filters_drop_offsets_and_keep_assignments() {
    let kafka = shared();
    for topic in ["filter-in", "filter-out"] {
        kafka.create_topic(topic, 1);
        kafka.produce(topic, 0, 3);
        kafka.commit("filter-hidden", topic, 0, 1);
    }
    let lagtail = watch(
        kafka,
        "filter",
        &["--group.exclude=hidden", "--topic.exclude=out"],
    );
    let _members =
        ["filter-in", "filter-out"].map(|topic| kafka.join("filter", topic, &[topic], json!({})));
    lagtail.shows("members", &[], 2);
    lagtail.shows("current_offset", &["filter-in"], 3);
    let metrics = lagtail.refreshes(2);
    assert_eq!(metrics.get("idle_members", &[]), Some(0.0));
    assert!(
        metrics.mentioning("filter-out").is_empty()
            && metrics.mentioning("filter-hidden").is_empty()
    );
}

#[test]
fn a_recreated_topic_does_not_inherit_old_commits() {
    let kafka = shared();
    kafka.create_topic("reborn", 1);
    // The usual producer refreshes its topics each second, which would create this one again once
    // it is deleted.
    let quiet = json!({"metadata.max.age.ms": "3600000"});
    kafka.call(
        "producer.send",
        json!({"topic": "reborn", "timestamps": vec![(); 50], "config": quiet}),
    );
    kafka.commit("reborn", "reborn", 0, 10);
    let lagtail = watch(kafka, "reborn", &[]);
    kafka.call("admin.deleteTopic", json!({"topic": "reborn"}));
    kafka.create_topic("reborn", 1);
    kafka.produce("reborn", 0, 30);
    lagtail.shows("kafka_topic_partition_current_offset", &[], 30);
    lagtail.shows("lag", &[], None);
    kafka.commit("reborn", "reborn", 0, 5);
    lagtail.shows("lag", &[], 25);
}

#[test]
fn a_broker_with_more_partitions_than_one_request_takes_is_sampled_whole() {
    const PARTITIONS: i32 = 5100;
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("offsets.topic.num.partitions=1"));
    kafka.create_topic("wide", PARTITIONS);
    // On either side of the split, each with its own start and end.
    for (records, partition) in (10..).zip([0, 4990, 5010, PARTITIONS - 1]) {
        kafka.produce("wide", partition, records);
        kafka.call(
            "admin.deleteRecords",
            json!({"topic": "wide", "partition": partition, "offset": records - 9}),
        );
        kafka.commit("wide", "wide", partition, 5);
    }
    let lagtail = watch(&kafka, "wide", &["--refresh.offsets=3s"]);
    let sampled = |metrics: &Metrics| {
        metrics
            .all("kafka_topic_partition_current_offset", &[])
            .len()
    };
    until(
        || sampled(&lagtail.scrape()),
        |&count| count == PARTITIONS as usize,
    );
    agrees_with_kafkas_tool(&lagtail, &kafka, &["wide"]);
    let sums = ["oldest", "last_stable"].map(|it| {
        lagtail
            .scrape()
            .sum(&format!("kafka_topic_partition_{it}_offset"))
    });
    assert_eq!(sums, [10.0, 46.0]);
}
