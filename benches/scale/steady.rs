//! What lagtail costs once it is running.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{SetOnDrop, load, until};

use crate::Targets;
use crate::cluster::{Cluster, END, GROUPS, PARTITIONS, group_name, topic_of};
use crate::cost::{peak_megabytes, percent_of_a_core, private_megabytes, resident_megabytes};
use crate::program::lagtail;
use crate::running::download;

const PERIOD: Duration = Duration::from_secs(30);

/// Counts the requests that librdkafka logs, with every group caught up.
pub fn requests(targets: &mut Targets) {
    let cluster = Cluster::without_commits();
    let count = |groups: std::ops::Range<usize>, scraping: bool| {
        cluster.commit(groups, 1, PARTITIONS, |_, _| END);
        let lagtail = lagtail(
            &cluster.kafka,
            &["--log.level=debug", "--kafka.properties=debug=protocol"],
        )
        .ready();
        // Half a refresh in, so that no round straddles either end of the period.
        sleep(Duration::from_millis(7500));
        let sent = || lagtail.process.log().matches(": Sent ").count();
        let began = Instant::now();
        let before = sent();
        while scraping && began.elapsed() < PERIOD {
            download(
                &format!("{}/metrics", lagtail.url),
                "identity",
                &mut std::io::sink(),
            )
            .unwrap();
        }
        sleep(PERIOD.saturating_sub(began.elapsed()));
        (sent() - before) as f64
    };
    let few = count(0..GROUPS / 10, false);
    let many = count(GROUPS / 10..GROUPS, false);
    targets.ratio(
        "Requests in 30 s: 2,000 groups / 200",
        [many, few],
        "requests",
        1.05,
    );
    targets.ratio(
        "Requests in 30 s: scraped constantly / never",
        [count(0..1, true), many],
        "requests",
        1.05,
    );
}

pub fn sidecar(cluster: &Cluster, targets: &mut Targets) {
    let log: i64 = (0..50)
        .map(|partition| cluster.kafka.end("__consumer_offsets", partition))
        .sum();
    let lagtail = lagtail(&cluster.kafka, &["--group", &group_name(7)]).ready();
    // Long enough for the prober's client to close.
    sleep(Duration::from_secs(75));
    let (percent, ()) = percent_of_a_core(lagtail.process.id(), || {
        for _ in 0..2 {
            lagtail.scrape();
            sleep(PERIOD / 2);
        }
    });
    let share = lagtail.scrape().sum("lagtail_records_total") / log as f64 * 100.0;
    let figures = format!(
        "{:.1} MB private; peak {:.1} MB; read {share:.1}% of the log",
        private_megabytes(lagtail.process.id()),
        peak_megabytes(lagtail.process.id())
    );
    targets.add(
        "Sidecar: resident MB",
        figures,
        resident_megabytes(lagtail.process.id()),
        20.0,
    );
    targets.add(
        "Sidecar: % of a core",
        "idle, scraped every 15 s".into(),
        percent,
        0.5,
    );
}

/// From a commit's acknowledgement to the end of the first scrape that shows it.
pub fn freshness(cluster: &Cluster, targets: &mut Targets) {
    const BUSY: usize = 40;
    let lagtail = lagtail(&cluster.kafka, &[]).ready();
    let over = AtomicBool::new(false);
    let broker = &cluster.kafka.bootstrap;
    until(
        || {
            lagtail
                .get("/metrics")
                .1
                .matches("\nkafka_consumergroup_lag_seconds{")
                .count()
        },
        |&timed| timed == GROUPS * PARTITIONS as usize,
    );
    let began = Instant::now();
    // Commits `partitions` offsets at each tick, and returns when each was acknowledged.
    let commit_every = |tick: Duration, group: String, partitions: i32| {
        let mut connection = load::Connection::new(broker);
        let mut acknowledged = Vec::new();
        while began.elapsed() < 2 * PERIOD {
            let offset = acknowledged.len() as i64;
            connection.commit(&group, &topic_of(0), 0..partitions, |_| END + offset);
            acknowledged.push(Instant::now());
            sleep(
                (began + tick * acknowledged.len() as u32)
                    .saturating_duration_since(Instant::now()),
            );
        }
        acknowledged
    };
    let (commits, scrapes, load) = std::thread::scope(|scope| {
        let end = SetOnDrop(&over);
        let busy: Vec<_> = (0..BUSY)
            .map(|number| {
                scope.spawn(move || {
                    commit_every(
                        Duration::from_millis(100),
                        format!("busy-{number}"),
                        PARTITIONS,
                    )
                })
            })
            .collect();
        let scraper = scope.spawn(|| {
            let mut seen = Vec::new();
            let mut body = Vec::new();
            while !over.load(Relaxed) {
                body.clear();
                download(&format!("{}/metrics", lagtail.url), "identity", &mut body).unwrap();
                let first = String::from_utf8_lossy(&body[..1000]);
                let line = first.lines().find(|line| {
                    line.starts_with("kafka_consumergroup_current_offset{consumergroup=\"a-probe\"")
                });
                seen.extend(line.map(|line| {
                    (
                        line.rsplit(' ').next().unwrap().parse::<i64>().unwrap() - END,
                        Instant::now(),
                    )
                }));
            }
            seen
        });
        let commits = commit_every(Duration::from_millis(23), "a-probe".into(), 1);
        sleep(Duration::from_secs(2));
        drop(end);
        (
            commits,
            scraper.join().unwrap(),
            busy.into_iter()
                .map(|it| it.join().unwrap().len())
                .sum::<usize>(),
        )
    });
    let delay = |(offset, at): (i64, &Instant)| {
        scrapes
            .iter()
            .find(|(seen, _)| *seen >= offset)
            .unwrap()
            .1
            .saturating_duration_since(*at)
    };
    let mut delays: Vec<_> = (0..).zip(&commits).map(delay).collect();
    delays.sort();
    let rate = load * PARTITIONS as usize / (2 * PERIOD.as_secs() as usize);
    let figures = format!("{} commits, under {rate} records a second", delays.len());
    targets.add(
        "Commit to scrape, 99th percentile, ms",
        figures,
        delays[delays.len() * 99 / 100].as_secs_f64() * 1000.0,
        2000.0,
    );
    cluster.delete(
        (0..BUSY)
            .map(|number| format!("busy-{number}"))
            .chain(["a-probe".into()])
            .collect(),
    );
}

pub fn churn(cluster: &Cluster, targets: &mut Targets) {
    const WAVE: usize = 10_000;
    let lagtail = lagtail(&cluster.kafka, &["--group.filter=^wave"]).ready();
    let serves = |groups: usize| {
        until(
            || lagtail.api("groups?limit=0")["total"].take(),
            |total| *total == groups,
        )
    };
    let wave = |wave: usize| {
        let name = |number: usize| format!("wave-{wave}-{number}");
        load::in_parallel(&cluster.kafka.bootstrap, 0..WAVE, |it, number| {
            it.commit(&name(number), &topic_of(number), 0..5, |_| END)
        });
        serves(WAVE);
        lagtail.get("/metrics");
        cluster.delete((0..WAVE).map(name).collect());
        serves(0);
        peak_megabytes(lagtail.process.id())
    };
    let peaks: Vec<_> = (0..10).map(wave).collect();
    targets.ratio(
        "100,000 groups in ten waves: peak memory by the last / by the fifth",
        [peaks[9], peaks[4]],
        "MB",
        1.1,
    );
}
