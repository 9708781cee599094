//! lagtails that poll, restart, are cut off or die, and their policies.

use std::net::TcpListener;

use harness::{Lagtail, json, now, scratch};

use super::{LENGTH, Scene, assert_well, at};

const POLICIES: &str = r"
policies:
  - match: '^(\w+)\.'
    labels: {team: $1}
  - match: '^objective$'
    max_lag: 2m
";

fn policies_flag() -> String {
    let file = scratch().join("lagtail.yaml");
    std::fs::write(&file, POLICIES).unwrap();
    format!("--config.file={}", file.display())
}

pub fn polled_streams_group(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 2);
    let _traffic = kafka.trickle(name, 1000);
    let options = json!({"kind": "streams", "defaultTimings": true});
    let _member = kafka.join(name, name, &[name], options);
    let lagtail = scene.watch(kafka, &["--offsets.source=poll", "--group", name]);
    lagtail.shows("status", &["ok"], 1);
    scene.check_to_the_end(&[&lagtail], assert_well);
}

/// A stopped group's alert carries its team, and keeps firing while lagtail is away for a minute.
pub fn restart(scene: &Scene, source: &str) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    let group = format!("payments.{name}");
    kafka.create_topic(name, 1);
    // A poll does not show how often it used to commit, so only old records show it to be dead.
    kafka.produce_at(name, 0, &[now() - 3_600_000; 500]);
    kafka.commit_twice(&group, name, 0, 100);
    let flags = [&policies_flag(), "--offsets.source", source];
    let alert =
        format!(r#"alertname="KafkaGroupStopped", consumergroup="{group}", team="payments""#);

    let first = scene.watch(kafka, &flags);
    scene.wait_until(at(11, 0));
    assert!(scene.is_firing(&alert));
    drop(first);
    scene.wait_until(at(12, 0));
    assert!(scene.is_firing(&alert));

    let second = scene.watch(kafka, &flags);
    scene.check_to_the_end(&[&second], |metrics| {
        assert_ne!(metrics.get("status", &["ok"]), Some(1.0));
        assert!(scene.is_firing(&alert));
    });
}

/// It stays four minutes behind, which raises nothing without a policy.
pub fn policy_sets_the_threshold(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let name = scene.name;
    kafka.create_topic(name, 1);
    let past: Vec<_> = (1..=240).rev().map(|age| now() - age * 1000).collect();
    kafka.produce_at(name, 0, &past);
    let _traffic = kafka.trickle(name, 1000);
    let _lagtail = scene.watch(kafka, &[&policies_flag()]);
    while scene.elapsed() < LENGTH {
        kafka.commit(name, name, 0, kafka.end(name, 0) - 240);
        scene.wait_until(scene.elapsed() + at(0, 5));
    }
}

pub fn shard_cannot_reach_kafka(scene: &Scene) {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let nowhere = silent.local_addr().unwrap().to_string();
    let _connected = scene.watch(&scene.stage.growing, &["--shard=0/2"]);
    let _cut_off = Lagtail::start(&mut scene.command(1, &nowhere, &["--shard=1/2"]));
    scene.wait_until(LENGTH);
    assert!(scene.is_firing(r#"job="lagtail-cut-off-shard", shard="1""#));
}

pub fn one_of_two_sites_dies(scene: &Scene) {
    let kafka = &scene.stage.secured;
    let _east = scene.watch(kafka, &["--kafka.labels=site=east"]);
    let west =
        Lagtail::start(&mut scene.command(1, &kafka.bootstrap, &["--kafka.labels=site=west"]));
    scene.wait_until(at(2, 0));
    drop(west);
    scene.wait_until(LENGTH);
    assert!(scene.is_firing(r#"job="lagtail-dead-site", kafka_labels="site=west""#));
}
