//! Rights that lagtail lacks, or loses.

use harness::{json, load};

use super::{Scene, at};

pub fn dead_group_on_a_sparse_topic(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 1);
    kafka.commit_twice(name, name, 0, 0);
    let lagtail = scene.watch_with_least_rights(0, &[]);
    let _traffic = kafka.trickle(name, 15_000);

    scene.wait_until(scene.elapsed() + at(2, 45));
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.get("status", &["stopped"]), Some(1.0));
        assert!(metrics.get("group_lag_seconds", &[]) >= Some(120.0));
    });
}

/// Polling cannot take over, since it may describe no group.
pub fn log_becomes_unreadable(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.commit(name, "first", 0, 0);
    let lagtail = scene.watch_with_least_rights(0, &[]);
    lagtail.shows("status", &["ok"], 1);

    scene.wait_until(at(2, 0));
    let right =
        json!({"user": name, "operation": "read", "kind": "topic", "name": "__consumer_offsets"});
    kafka.call("admin.revoke", right);
    lagtail.shows("status", &["ok"], None);
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.all("status", &[]), []);
    });
}

pub fn connect_group_may_not_be_described(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.grant(name, "describe", "cluster", "kafka-cluster");
    let _member = kafka.join(name, name, &["first"], json!({"defaultTimings": true}));
    let lagtail = scene.watch_with_least_rights(0, &[]);
    lagtail.shows("state", &[name, "Stable"], 1);

    load::Connection::new(&kafka.bootstrap).form_group("connect-workers", "connect");
    lagtail.shows("members", &["connect-workers"], 1);
    scene.check_to_the_end(&[&lagtail], |metrics| {
        assert_eq!(metrics.get("state", &[name, "Stable"]), Some(1.0));
    });
}
