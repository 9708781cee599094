//! Starting, replaying and stopping.

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::support::*;

#[track_caller]
fn assert_stops_cleanly(lagtail: &mut Lagtail) {
    let began = Instant::now();
    assert_eq!(lagtail.process.terminate().code(), Some(0));
    assert!(began.elapsed() < Duration::from_secs(5));
}

#[test]
fn waits_for_kafka_then_follows_it_through_an_outage() {
    let _turn = heavy();
    let port = free_port();
    let start = |flags: &[&str]| Lagtail::start(&mut command(&format!("127.0.0.1:{port}"), flags));
    let lagtail = start(&["--lag.max-sample-age=3s"]);
    let mut polling = start(&["--offsets.source=poll"]);
    until(
        || lagtail.get("/readyz"),
        |(status, why)| {
            *status == 503 && why.contains(&format!("cannot reach Kafka at 127.0.0.1:{port}"))
        },
    );
    assert_eq!(
        (
            lagtail.get("/healthz").0,
            lagtail.scrape().get("lagtail_up", &[])
        ),
        (200, Some(0.0))
    );

    let kafka = Kafka::start(Spec {
        port: Some(port),
        ..Spec::default()
    });
    let lagtail = lagtail.ready();
    polling.shows("lagtail_ready", &[], 1);
    assert_eq!(kafka.consumer_groups_tool(&["--list"]).trim(), "");
    assert!(!kafka.data_folder(1).join("__consumer_offsets-0").exists());
    assert_eq!(lagtail.scrape().all("kafka_topic_partitions", &[]), []);

    kafka.create_topic("orders", 1);
    kafka.produce("orders", 0, 5);
    let jvm = Driver::start();
    let _member = jvm.join(
        &kafka,
        "joined",
        "member",
        &["orders"],
        json!({"session.timeout.ms": 600_000}),
    );
    lagtail.shows("rebalances_total", &[], 1);
    for it in [&lagtail, &polling].iter() {
        it.shows("lag", &["joined"], 0);
    }
    // The member stays in its group, and cannot cause a real rebalance.
    drop(jvm);

    kafka.signal(1, "STOP");
    polling.shows("lagtail_up", &[], 0);
    assert_stops_cleanly(&mut polling);
    kafka.kill(1);
    lagtail.shows("lagtail_up", &[], 0);
    let metrics = lagtail.shows("lag", &[], None);
    assert_eq!(
        ["current_offset", "unknown_lag_partitions", "lag_sum"].map(|name| metrics.get(name, &[])),
        [Some(5.0), Some(1.0), None]
    );
    assert_eq!(lagtail.get("/readyz").0, 200);

    kafka.resume(1);
    kafka.produce("orders", 0, 5);
    kafka.commit("later", "orders", 0, 9);
    lagtail.shows("lag", &["later"], 1);
    lagtail.shows("lagtail_offsets_partitions", &["tail"], 50);
    let metrics = lagtail.shows("lag", &["joined"], 5);
    assert_eq!(
        ["lagtail_up", "rebalances_total"].map(|name| metrics.get(name, &[])),
        [Some(1.0); 2]
    );

    // Another cluster, behind the same address.
    drop(kafka);
    let kafka = with_offsets_topic(Kafka::start(Spec {
        port: Some(port),
        ..Spec::default()
    }));
    until(
        || lagtail.scrape().lag_table(),
        |table| *table == [(("first".into(), "first".into(), 0), (0, 0))].into(),
    );
    agrees_with_kafkas_tool(&lagtail, &kafka, &["first"]);
}

#[test]
fn a_replay_shows_nothing_from_its_middle_and_counts_nothing() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("offsets.topic.num.partitions=7"));
    kafka.create_topic("orders", 50);
    kafka.produce("orders", 0, 4000);
    for _ in 0..2 {
        let _member = kafka.join("joined", "member", &["orders"], json!({}));
        kafka.settled("joined", 1);
    }
    load::in_parallel(&kafka.bootstrap, 0..4000, |connection, number| {
        connection.commit("long", "orders", 0..50, |_| number as i64 % 3000)
    });
    kafka.commit("long", "orders", 0, 3900);
    let transaction =
        json!({"transaction": "marker", "group": "marker", "topic": "orders", "offset": 7});
    kafka.transact(&["begin", "sendOffset", "commit"], &transaction);
    let over = AtomicBool::new(false);
    let lagtail = std::thread::scope(|scope| {
        let _end = SetOnDrop(&over);
        scope.spawn(|| {
            let mut connection = load::Connection::new(&kafka.bootstrap);
            while !over.load(Relaxed) {
                connection.commit("busy", "orders", 0..50, |_| 1);
            }
        });
        let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &[]));
        let metrics = eventually(|| {
            let metrics = lagtail.scrape();
            assert!(matches!(
                metrics.get("lag", &["long", "0"]),
                None | Some(100.0)
            ));
            assert!(matches!(
                metrics.get("current_offset", &["long", "0"]),
                None | Some(3900.0)
            ));
            (metrics.get("lagtail_ready", &[]) == Some(1.0))
                .then_some(metrics)
                .ok_or("not ready")
        });

        assert_eq!(
            (
                metrics.get("lag", &["long", "0"]),
                metrics.get("lag", &["marker"])
            ),
            (Some(100.0), Some(3993.0))
        );
        for (name, group) in [
            ("commits_total", "long"),
            ("rewinds_total", "long"),
            ("rebalances_total", "joined"),
            ("members_joined_total", "joined"),
        ] {
            assert_eq!(metrics.get(name, &[group]), Some(0.0), "{name}");
        }
        assert_eq!(
            metrics.get("lagtail_offsets_partitions", &["tail"]),
            Some(7.0)
        );
        lagtail
    });
    let history = lagtail.api("groups/joined/rebalances")["rebalances"].take();
    let told: Vec<_> = history
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["cause"].as_str().unwrap(), it["replayed"] == true))
        .collect();
    assert_eq!(
        told,
        [("member_left", true), ("member_joined", true)].repeat(2)
    );

    // A replay that a quota slows down is bridged by polling, which does not make lagtail ready.
    kafka.call(
        "admin.throttle",
        json!({"client": "slow", "bytesPerSecond": 20_000}),
    );
    let slow = Lagtail::start(&mut command(
        &kafka.bootstrap,
        &["--kafka.properties=client.id=slow"],
    ));
    let metrics = slow.shows("lag", &["long", "0"], 100);
    assert!(
        metrics.get("lagtail_ready", &[]) == Some(0.0)
            && metrics.get("lagtail_offsets_partitions", &["poll"]) > Some(0.0)
    );
    assert_has(
        slow.process.logs("a fetch quota slows the tail: broker "),
        &["1"],
    );
    // A silent tail would be given a new connection after 10 seconds.
    slow.refreshes(60);
    assert!(!slow.process.log().contains("reconnecting"));
    drop(slow);

    reads_every_codec_and_skips_rubbish(&kafka, &lagtail);
}

fn reads_every_codec_and_skips_rubbish(kafka: &Kafka, lagtail: &Lagtail) {
    for (round, codec) in (1..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        kafka.call(
            "admin.configureTopic",
            json!({"topic": "__consumer_offsets", "settings": {"compression.type": codec}}),
        );
        let dump = || {
            kafka.commit("codecs", "orders", 0, round);
            let partition = lagtail.api("groups/codecs/location")["offsets_partition"].take();
            let segment = kafka.data_folder(1).join(format!(
                "__consumer_offsets-{partition}/00000000000000000000.log"
            ));
            output(
                tools::java(LATEST)
                    .args(["org.apache.kafka.tools.DumpLogSegments", "--files"])
                    .arg(segment),
            )
            .lines()
            .last()
            .unwrap()
            .to_owned()
        };
        until(dump, |batch| {
            batch.contains(&format!("compresscodec: {codec}"))
        });
        kafka.commit("codecs", "orders", 0, round * 10);
        lagtail.shows("lag", &["codecs"], 4000 - round * 10);
    }

    // Brokers let only this client id write to the topic.
    let rubbish = json!({
        "topic": "__consumer_offsets",
        "timestamps": vec![(); 100],
        "config": {"client.id": "__admin_client"},
    });
    kafka.call("producer.send", rubbish);
    lagtail.shows("lagtail_records_skipped_total", &["unknown_type"], 100);
    assert_eq!(lagtail.process.log().matches("skipped a record").count(), 7);
}

#[test]
fn bad_configuration_is_reported_before_the_port_is_bound() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let file = write("kafka:\n  sever: a\nlog:\n  level: loud\n");
    let address = taken.local_addr().unwrap().to_string();
    let (status, text) = finish(&mut command(
        &address,
        &["--config.file", &file, "--web.listen-address", &address],
    ));
    assert_has(
        &text,
        &[
            &format!("{file}:2: kafka.sever: unknown key; did you mean kafka.server?"),
            &format!("{file}:4: log.level"),
        ],
    );
    assert!(status == 2 && !text.contains("listen"), "{text}");
    let (status, text) = finish(&mut command(&address, &["--web.listen-address", &address]));
    assert!(status == 1 && text.contains("cannot listen on"), "{text}");
    assert_eq!(
        finish(&mut command(&address, &["--config.check"])),
        (0, "The configuration is valid.\n".into())
    );
}

#[test]
fn stops_while_kafka_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut lagtail = Lagtail::start(&mut command(&silent.local_addr().unwrap().to_string(), &[]));
    let _held = silent.accept().unwrap();
    let _idle_client = std::net::TcpStream::connect(&lagtail.address).unwrap();
    assert_stops_cleanly(&mut lagtail);
}

/// jemalloc reads this variable only where it stands in for the C library's malloc.
#[test]
fn jemalloc_serves_librdkafka_too_and_has_its_settings() {
    let text = finish(
        Lagtail::command(BINARY)
            .arg("--version")
            .env("MALLOC_CONF", "confirm_conf:true"),
    )
    .1;
    assert_has(&text, &["Set conf value: narenas:1"]);
    assert!(!text.contains("Invalid conf"), "{text}");
}
