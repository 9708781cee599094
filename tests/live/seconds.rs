//! Lag in seconds.

use crate::support::*;

const HOUR: i64 = 3_600_000;

/// The promised error: the larger of 1% and one refresh. A scrape's own duration adds to it.
#[track_caller]
fn assert_age(metrics: &Metrics, group: &str, written_at: i64, scraped: std::ops::Range<i64>) {
    let Some(seconds) = metrics.get("lag_seconds", &[group]) else {
        panic!("{group} has no age");
    };
    let age = seconds * 1000.0;
    let least = scraped.start - written_at;
    let most = scraped.end - written_at;
    let error = (most / 100).max(400);
    assert!(
        ((least - error) as f64..=(most + error) as f64).contains(&age),
        "{group}: {age} ms, but truly {least} to {most}"
    );
}

/// Waits for a scrape with this many ages above 0, and returns it with the time that it took.
/// A later scrape may have fewer, since a small lag that comes to rest waits for a fetch.
#[track_caller]
fn scrape_with_ages(lagtail: &Lagtail, wanted: usize) -> (Metrics, std::ops::Range<i64>) {
    eventually(|| {
        let before = now();
        let metrics = lagtail.scrape();
        let scraped = before..now();
        let ages = metrics.all("lag_seconds", &[]);
        let count = ages.iter().filter(|(_, age)| *age > 0.0).count();
        if count == wanted {
            Ok((metrics, scraped))
        } else {
            Err(format!("{count} ages of {wanted}"))
        }
    })
}

fn probes(metrics: &Metrics) -> f64 {
    metrics.sum("lagtail_probe_requests_total")
}

#[test]
fn old_backlogs_and_bursts_are_timed_once_and_grow_with_the_clock() {
    let kafka = shared();
    let began = now();
    let old = began - 3 * HOUR;
    let burst = began - HOUR / 6;
    kafka.create_topic("aged", 2);
    kafka.produce_at(
        "aged",
        0,
        &Vec::from_iter((0..2000).map(|index| old + (index - 500) * 5000)),
    );
    kafka.produce_at(
        "aged",
        1,
        &[[began - 24 * HOUR; 300], [burst; 300]].concat(),
    );
    kafka.commit("aged-backlog", "aged", 0, 500);
    kafka.commit("aged-burst", "aged", 1, 300);
    let lagtail = watch(kafka, "aged", &[]);
    let (metrics, scraped) = scrape_with_ages(&lagtail, 2);
    assert_age(&metrics, "aged-backlog", old, scraped.clone());
    assert_age(&metrics, "aged-burst", burst, scraped);
    let later = lagtail.refreshes(4);
    assert!(
        later.get("max_lag_seconds", &["aged-backlog"]).unwrap()
            >= metrics.get("lag_seconds", &["aged-backlog"]).unwrap() + 1.0
    );
    assert_eq!(probes(&later), probes(&metrics));

    let frugal = watch(kafka, "aged", &["--lag.probe-budget=0"]).refreshes(2);
    assert_eq!(
        (
            probes(&frugal),
            frugal.all("lag_seconds", &[]).len(),
            frugal.get("lagtail_probes_pending", &[])
        ),
        (0.0, 0, Some(2.0))
    );
}

#[test]
fn a_random_bursty_log_is_timed_for_a_thousand_offsets() {
    let kafka = shared();
    let mut at = now();
    let mut pick = dice();
    let mut next = || {
        let longest = [50, 50, 50, 50, 50, 20_000, 20_000, 2 * HOUR][pick(8)];
        at -= pick(longest as usize) as i64;
        at
    };
    let mut log: Vec<i64> = (0..3000).map(|_| next()).collect();
    log.reverse();
    kafka.create_topic("bursty", 1);
    kafka.produce_at("bursty", 0, &log);
    load::in_parallel(&kafka.bootstrap, 0..1000, |it, group| {
        it.commit(&format!("bursty-{group}"), "bursty", 0..1, |_| {
            group as i64 * 3
        })
    });
    let lagtail = watch(
        kafka,
        "bursty",
        &[
            "--metrics.disable=kafka_*",
            "--metrics.enable=kafka_consumergroup_lag_seconds",
        ],
    );
    let (metrics, scraped) = scrape_with_ages(&lagtail, 1000);
    for group in 0..1000 {
        assert_age(
            &metrics,
            &format!("bursty-{group}"),
            log[group * 3],
            scraped.clone(),
        )
    }
    assert!(probes(&metrics) <= 1200.0, "{}", probes(&metrics));
    load::Connection::new(&kafka.bootstrap)
        .delete_groups((0..1000).map(|group| format!("bursty-{group}")));
}

#[test]
fn a_quiet_topic_is_not_lag() {
    let kafka = shared();
    kafka.create_topic("quiet", 1);
    kafka.produce_at("quiet", 0, &[now() - 24 * HOUR; 5]);
    kafka.commit("quiet", "quiet", 0, 5);
    let lagtail = watch(kafka, "quiet", &["--lag.status-window=5s"]);
    let metrics = lagtail.refreshes(14);
    assert_eq!(
        (
            metrics.get("lag_seconds", &[]),
            metrics.get("status", &["ok"]),
            probes(&metrics)
        ),
        (Some(0.0), Some(1.0), 0.0)
    );
    let arrived = now();
    kafka.produce_at("quiet", 0, &[arrived]);
    assert_eq!(
        lagtail.shows("lag", &[], 1).get("status", &["ok"]),
        Some(1.0)
    );
    let (metrics, scraped) = scrape_with_ages(&lagtail, 1);
    assert_age(&metrics, "quiet", arrived, scraped);
}

#[test]
fn a_transaction_marker_is_not_a_backlog() {
    let kafka = shared();
    kafka.create_topic("marker", 1);
    let request =
        json!({"transaction": "marker", "topic": "marker", "timestamps": vec![now() - HOUR; 10]});
    kafka.transact(&["begin", "send", "commit"], &request);
    until(|| kafka.end("marker", 0), |end| *end == 11);
    kafka.commit("marker", "marker", 0, 10);
    for (flag, seconds) in [
        ("--lag.inspect-records=auto", Some(0)),
        ("--lag.inspect-records=never", None),
    ] {
        let lagtail = watch(kafka, "marker", &[flag, "--lag.status-window=1200ms"]);
        lagtail.shows("lag_seconds", &[], seconds);
        let metrics = lagtail.refreshes(6);
        let seconds = seconds.map(|it| it as f64);
        assert_eq!(
            ["lag", "lag_seconds", "max_lag_seconds"].map(|name| metrics.get(name, &[])),
            [Some(1.0), seconds, seconds]
        );
        assert_eq!(metrics.get("status", &["ok"]), Some(1.0));
    }
}

#[test]
fn tiered_topics_are_probed_only_on_request() {
    let settings = "remote.log.storage.system.enable=true
        remote.log.storage.manager.class.name=EmptyRemoteStorage
        remote.log.metadata.manager.listener.name=PLAINTEXT
        rlmm.config.remote.log.metadata.topic.replication.factor=1
        rlmm.config.remote.log.metadata.topic.min.isr=1
        rlmm.config.remote.log.metadata.topic.num.partitions=1";
    let _turn = heavy();
    let kafka = Kafka::with(settings);
    for (topic, tiered) in [("local", false), ("tiered", true)] {
        kafka.call(
            "admin.createTopic",
            json!({"topic": topic, "partitions": 1, "settings": {"remote.storage.enable": tiered}}),
        );
        kafka.produce_at(topic, 0, &[now() - HOUR; 300]);
        kafka.commit("group", topic, 0, 100);
    }
    let careful = watch(&kafka, "", &[]);
    careful.shows_that("lag_seconds", &["local"], |age| age > Some(3500.0));
    let metrics = careful.refreshes(3);
    assert_eq!(
        ["lag", "lag_seconds"].map(|name| metrics.get(name, &["tiered"])),
        [Some(200.0), None]
    );
    watch(&kafka, "", &["--lag.tiered-topics=probe"]).shows_that(
        "lag_seconds",
        &["tiered"],
        |age| age > Some(3500.0),
    );
}
