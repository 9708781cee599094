//! Topics and groups that change underneath a commit.

use crate::support::*;

#[test]
fn a_commit_in_a_compaction_hole_takes_the_age_of_the_next_record() {
    const MONTH: i64 = 30 * 24 * 3_600_000;
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("log.cleaner.backoff.ms=200"));
    kafka.create_topic("holes", 1);
    let settings =
        json!({"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0.01});
    kafka.call(
        "admin.configureTopic",
        json!({"topic": "holes", "settings": settings}),
    );
    kafka.call(
        "producer.send",
        json!({"topic": "holes", "key": "old", "timestamps": [now() - MONTH]}),
    );
    kafka.produce("holes", 0, 500);
    kafka.commit("holes", "holes", 0, 200);

    kafka.compact_up_to("holes", 500);

    let metrics = watch(&kafka, "holes", &[]).shows_that("lag_seconds", &[], |age| age.is_some());
    assert!(metrics.get("lag_seconds", &[]) < Some(600.0));
}

#[test]
fn a_first_commit_on_a_topic_that_was_recreated_unnoticed_is_served() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::start(Spec {
        version: "3.9.1",
        settings: "auto.create.topics.enable=false".into(),
        ..Spec::default()
    }));
    kafka.create_topic("unused", 1);
    let lagtail = watch(&kafka, "unused", &[]);
    lagtail.shows("kafka_topic_partitions", &[], 1);

    lagtail.process.signal("STOP");
    kafka.call("admin.deleteTopic", json!({"topic": "unused"}));
    kafka.create_topic("unused", 1);
    kafka.produce("unused", 0, 30);
    lagtail.process.signal("CONT");
    lagtail.shows("kafka_topic_partition_current_offset", &[], 30);

    kafka.commit("unused", "unused", 0, 5);
    lagtail.shows("lag", &[], 25);
    assert_eq!(lagtail.refreshes(5).get("lag", &[]), Some(25.0));
}

#[test]
fn a_group_that_moved_to_a_new_offsets_partition_leaves_no_copy_when_deleted() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("offsets.topic.num.partitions=1"));
    // Of two partitions, this name hashes to the second.
    let group = "a";
    kafka.commit(group, "first", 0, 1);
    kafka.call(
        "admin.addPartitions",
        json!({"topic": "__consumer_offsets", "partitions": 2}),
    );
    // A broker takes the number of partitions in only when it starts.
    kafka.stop(1);
    kafka.resume(1);

    let lagtail = watch(&kafka, "", &[]);
    kafka.commit(group, "first", 0, 2);
    let metrics = lagtail.shows("current_offset", &[group], 2);
    assert_eq!(metrics.all("info", &[group])[0].0["offsets_partition"], "1");

    kafka.call("admin.deleteGroup", json!({"group": group}));
    lagtail.shows("current_offset", &[group], None);
    watch(&kafka, "", &[]).shows("current_offset", &[group], None);
}
