//! Many clusters in one process.

use std::thread::sleep;
use std::time::Duration;

use harness::{Kafka, Lagtail, Spec, free_port, json, scratch, until};

use crate::Targets;
use crate::cost::percent_of_a_core;
use crate::program::binary;

const CLUSTERS: usize = 50;

/// All have this one address. The soft limit on open files is systemd's.
fn watch_all(server: &str) -> Lagtail {
    let cluster = |number| json!({"name": format!("c{number}"), "kafka.server": server});
    let clusters = Vec::from_iter((0..CLUSTERS).map(cluster));
    let file = scratch().join("lagtail.yaml");
    std::fs::write(&file, json!({"clusters": clusters}).to_string()).unwrap();
    let mut command = Lagtail::command("prlimit");
    command.args(["--nofile=1024:", &binary(), "--config.file"]);
    Lagtail::start(command.arg(file))
}

fn percent_for_each(lagtail: &Lagtail) -> f64 {
    // The clients that only a start needs are closed after a minute.
    sleep(Duration::from_secs(70));
    let (percent, ()) = percent_of_a_core(lagtail.process.id(), || sleep(Duration::from_mins(1)));
    percent / CLUSTERS as f64
}

pub fn fifty(targets: &mut Targets) {
    let refused = percent_for_each(&watch_all(&format!("127.0.0.1:{}", free_port())));
    let what = "A cluster that refuses connections: % of a core";
    targets.add(what, String::new(), refused, 0.3);

    let kafka = Kafka::start(Spec {
        brokers: 3,
        ..Spec::default()
    });
    kafka.create_topic("orders", 3);
    kafka.commit("billing", "orders", 0, 0);
    let lagtail = watch_all(&kafka.bootstrap);
    let served = || lagtail.scrape().all("group_lag", &["billing"]).len();
    until(served, |&count| count == CLUSTERS);
    let percent = percent_for_each(&lagtail);
    let metrics = lagtail.scrape();
    let figures = format!(
        "all {CLUSTERS} take {} files and {:.0} MB",
        metrics.sum("process_open_fds"),
        metrics.sum("process_resident_memory_bytes") / 1e6
    );
    let what = "A cluster of three brokers: % of a core";
    targets.add(what, figures, percent, 0.3);
}
