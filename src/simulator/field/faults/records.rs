//! Offsets that hold no record, and a record that cannot be read.

use harness::{json, now};

use super::{Scene, assert_well, at};

pub fn marker_is_deleted(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 1);
    let request = json!({"transaction": name, "topic": name, "timestamps": vec![(); 5]});
    kafka.transact(&["begin", "send", "commit"], &request);
    kafka.commit(name, name, 0, 5);
    let lagtail = scene.watch_with_least_rights(0, &[]);
    lagtail.shows("lag", &[], 1);

    scene.wait_until(at(3, 0));
    kafka.call("admin.deleteRecords", json!({"topic": name, "offset": 6}));
    scene.check_to_the_end(&[&lagtail], assert_well);
}

/// One lagtail may fetch from the topics, and the other may not.
pub fn markers_and_aborted_records(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let [two, aborted] = ["markers-two", "markers-aborted"];
    let mut members = Vec::new();
    for name in [two, aborted] {
        kafka.create_topic(name, 1);
    }
    // Two producers' transactions overlap, and leave their markers side by side.
    let overlapping = ["one", "other"]
        .map(|id| json!({"transaction": id, "topic": two, "timestamps": vec![(); 5]}));
    for request in &overlapping {
        kafka.transact(&["begin", "send"], request);
    }
    for request in &overlapping {
        kafka.transact(&["commit"], request);
    }
    kafka.commit(two, two, 0, 10);
    kafka.produce(aborted, 0, 5);
    for name in [two, aborted] {
        let options = json!({"defaultTimings": true, "isolation.level": "read_committed"});
        members.push(kafka.join(name, name, &[name], options));
    }
    let with_read = scene.watch(kafka, &[]);
    let without_read = scene.watch_with_least_rights(1, &[]);
    with_read.shows("lag", &[two], 2);
    with_read.shows("current_offset", &[aborted], 5);

    let request = json!({"transaction": aborted, "topic": aborted, "timestamps": vec![(); 500]});
    kafka.transact(&["begin", "send"], &request);
    without_read.shows("lag", &[aborted], 500);
    kafka.transact(&["abort"], &request);
    scene.check_to_the_end(&[&with_read, &without_read], assert_well);
    with_read.shows("lag", &[aborted], 501);
}

pub fn commit_in_a_compaction_hole(scene: &Scene) {
    const MONTH: i64 = 30 * 24 * 3_600_000;
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 1);
    let settings =
        json!({"cleanup.policy": "compact", "segment.ms": 100, "min.cleanable.dirty.ratio": 0.01});
    kafka.call(
        "admin.configureTopic",
        json!({"topic": name, "settings": settings}),
    );
    let old_key = json!({"topic": name, "key": "old", "timestamps": [now() - MONTH]});
    kafka.call("producer.send", old_key);
    kafka.produce(name, 0, 500);
    kafka.compact_up_to(name, 500);

    kafka.commit(name, name, 0, 200);
    let lagtail = scene.watch(kafka, &[]);
    let metrics = lagtail.shows_that("lag_seconds", &[], |age| age.is_some());
    assert!(metrics.get("lag_seconds", &[]) < Some(scene.elapsed().as_secs_f64()));

    kafka.commit(name, name, 0, kafka.end(name, 0));
    scene.check_to_the_end(&[&lagtail], assert_well);
}

pub fn unreadable_membership(scene: &Scene) {
    let kafka = &scene.stage.older;
    let name = scene.name;
    let _member = kafka.join(name, name, &["first"], json!({"defaultTimings": true}));
    let lagtail = scene.watch(kafka, &[]);
    lagtail.shows("members", &[], 1);
    lagtail.shows_that("rebalances_total", &[], |count| count.is_some());

    // This client id may write to the offsets topic. The value has a version that does not exist.
    let key = format!("\0\x02\0{}{name}", char::from(name.len() as u8));
    kafka.call(
        "producer.send",
        json!({"topic": "__consumer_offsets", "key": key, "timestamps": [null],
            "config": {"client.id": "__admin_client"}}),
    );
    lagtail.shows("rebalances_total", &[], None);
    lagtail.shows("members", &[], 1);
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.get("rebalances_total", &[]), None);
    });
}
