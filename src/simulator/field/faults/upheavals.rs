//! Brokers that answer late, and topics and groups that change underneath a commit.

use harness::{eventually, json, load};

use super::{LENGTH, Scene, at};
use crate::core::base::time::Span;

/// A group stays 150 behind on one broker, while the other is frozen for a second or three.
pub fn another_broker_answers_late(scene: &Scene) {
    let kafka = &scene.stage.two_brokers;
    let name = scene.name;
    let placement = kafka.call("admin.placement", json!({"topic": "__consumer_offsets"}));
    let healthy = placement[0]["leader"].as_u64().unwrap() as usize;
    let late = 3 - healthy;
    for (topic, broker) in [(name, healthy), ("elsewhere", late)] {
        let request = json!({"topic": topic, "partitions": 1, "replicas": [broker]});
        kafka.call("admin.createTopic", request);
        kafka.end(topic, 0);
    }
    let mut coordinator =
        load::Connection::new(kafka.bootstrap.split(',').nth(healthy - 1).unwrap());
    kafka.produce(name, 0, 150);
    coordinator.commit(name, name, 0..1, |_| 0);
    let lagtail = scene.watch(kafka, &[]);
    lagtail.shows("lag", &[], 150);

    let from = at(5, 0);
    let until = at(9, 0);
    let mut commit = 0;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            scene.wait_until(from);
            // The cycle is no multiple of a refresh, so that requests meet each part of it.
            for delay in [at(0, 1), at(0, 3)].into_iter().cycle() {
                kafka.signal(late, "STOP");
                scene.wait_until(scene.elapsed() + delay);
                kafka.signal(late, "CONT");
                scene.wait_until(scene.elapsed() + Span::from_millis(1300));
                if scene.elapsed() > until {
                    break;
                }
            }
        });
        while scene.elapsed() < until {
            kafka.produce(name, 0, 1);
            commit += 1;
            coordinator.commit(name, name, 0..1, |_| commit);
            let lag = lagtail.scrape().get("lag", &[]).unwrap_or(150.0);
            // At ten records a second, a delay of one second would hide ten of them.
            assert!((147.0..=153.0).contains(&lag), "{lag}");
            scene.wait_until(scene.elapsed() + Span::from_millis(100));
        }
    });
    coordinator.commit(name, name, 0..1, |_| commit + 150);
    scene.wait_until(LENGTH);
}

pub fn unused_topic_is_recreated(scene: &Scene) {
    let kafka = &scene.stage.older;
    let name = scene.name;
    kafka.create_topic(name, 1);
    let lagtail = scene.watch(kafka, &[]);
    lagtail.shows("kafka_topic_partitions", &[name], 1);

    lagtail.process.signal("STOP");
    kafka.call("admin.deleteTopic", json!({"topic": name}));
    kafka.create_topic(name, 1);
    // The controller answers first, and a busy broker may still be serving the old topic. It applies
    // changes in order, so a later one shows that it is done.
    kafka.create_topic("later", 1);
    kafka.produce(name, 0, 30);
    lagtail.process.signal("CONT");
    lagtail.shows("kafka_topic_partition_current_offset", &[name], 30);

    kafka.commit(name, name, 0, 30);
    lagtail.shows("lag", &[], 0);
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.get("current_offset", &[]), Some(30.0));
    });
}

pub fn moved_group_is_deleted(scene: &Scene) {
    let kafka = &scene.stage.growing;
    // Of two partitions, this name hashes to the second.
    let group = "moved";
    kafka.commit(group, "first", 0, 0);
    let lagtail = scene.watch(kafka, &[]);
    lagtail.shows("current_offset", &[], 0);

    scene.wait_until(at(2, 50));
    let more = json!({"topic": "__consumer_offsets", "partitions": 2});
    kafka.call("admin.addPartitions", more);
    // A broker takes the number of partitions in only when it starts.
    kafka.stop(1);
    kafka.resume(1);
    kafka.commit(group, "first", 0, 0);
    eventually(|| {
        lagtail
            .scrape()
            .get("info", &[group, "1"])
            .ok_or("it has not moved")
    });

    kafka.call("admin.deleteGroup", json!({"group": group}));
    lagtail.shows("current_offset", &[], None);
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.mentioning(group), [""; 0]);
    });
}
