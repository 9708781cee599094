//! One thing made ten times as large: a group, a broker's partitions, a configuration file.

use std::thread::sleep;
use std::time::Duration;

use harness::load::{Connection, Kip848Group, Subscription};
use harness::{Lagtail, scratch};

use crate::cluster::start_kafka;
use crate::cost::{cpu_seconds_of_threads, peak_megabytes, percent_of_a_core};
use crate::program::{binary, lagtail};
use crate::{RUNS, Targets, in_turns, median, seconds};

pub fn rolling_restart(targets: &mut Targets) {
    let [(large, large_peak), (small, small_peak)] = [1000, 100].map(replay_a_restart);
    targets.add(
        "Rolling restart of 1,000 members: µs for each record",
        "on the thread that tails".into(),
        large,
        20.0,
    );
    targets.ratio(
        "Rolling restart: 1,000 members / 100",
        [large, small],
        "µs",
        1.5,
    );
    let peaks = [large_peak, small_peak];
    targets.ratio("Ten times the members: peak memory", peaks, "MB", 11.0);
}

/// Replaces 1,000 members one by one, with 100 heartbeats after each, and then times replays.
/// Returns the microseconds for each record, and the peak in megabytes.
fn replay_a_restart(members: usize) -> (f64, f64) {
    let kafka = start_kafka();
    let subscription = Subscription {
        group: "large".into(),
        topic: "topic".into(),
        partitions: 2 * members as i32,
    };
    kafka.create_topic("topic", subscription.partitions);
    kafka.commit("large", "topic", 0, 0);
    let mut connections = [(); 100].map(|()| Connection::new(&kafka.bootstrap));
    let mut group = Kip848Group::form(subscription, members, &mut connections);
    group.commit(&mut connections[0], 0);
    for _ in 0..1000 {
        group.replace_oldest(&mut connections[0]);
        group.beat(&mut connections);
    }
    group.settle(&mut connections);

    let replay = |_| {
        let lagtail = lagtail(&kafka, &[]).ready();
        let metrics = lagtail.scrape();
        assert_eq!(metrics.sum("kafka_consumergroup_members"), members as f64);
        let process = lagtail.process.id();
        let tailing = cpu_seconds_of_threads(process, |name| name == "tail");
        let records = metrics.sum("lagtail_records_total");
        (tailing * 1e6 / records, peak_megabytes(process))
    };
    let (times, peaks) = (0..RUNS).map(replay).unzip();
    (median(times), median(peaks))
}

pub fn idle_partitions(targets: &mut Targets) {
    let kafka = start_kafka();
    let mut topics = 0;
    let [(few, small_peak), (many, large_peak)] = [10, 100].map(|wanted| {
        while topics < wanted {
            let name = format!("topic-{topics}");
            kafka.create_topic(&name, 100);
            kafka.commit(&name, &name, 0, 0);
            Connection::new(&kafka.bootstrap).commit(&name, &name, 0..100, |_| 0);
            topics += 1;
        }
        let lagtail = lagtail(&kafka, &[]).ready();
        let lags = lagtail.scrape().all("kafka_consumergroup_lag", &[]).len();
        assert_eq!(lags, wanted * 100);
        let (percent, ()) =
            percent_of_a_core(lagtail.process.id(), || sleep(Duration::from_mins(1)));
        (percent, peak_megabytes(lagtail.process.id()))
    });
    targets.add("10,000 partitions: % of a core", "idle".into(), many, 4.0);
    targets.ratio(
        "10,000 partitions / 1,000",
        [many, few],
        "% of a core",
        11.0,
    );
    let peaks = [large_peak, small_peak];
    targets.ratio("Ten times the partitions: peak memory", peaks, "MB", 11.0);
}

pub fn unknown_keys(targets: &mut Targets) {
    let files = [20_000, 2000].map(|keys| {
        let file = scratch().join("lagtail.yaml");
        let text: String = (0..keys).map(|key| format!("unknown_{key}: 1\n")).collect();
        std::fs::write(&file, text).unwrap();
        file
    });
    let times = in_turns(RUNS, &files, |file| {
        let mut check = Lagtail::command(binary());
        check.args(["--config.check", "--config.file"]).arg(file);
        seconds(|| assert_eq!(check.output().unwrap().status.code(), Some(2)))
    });
    targets.ratio("A file of 20,000 unknown keys / 2,000", times, "s", 11.0);
}
