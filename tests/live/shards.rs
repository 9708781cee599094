//! Sidecars, shards and limits.

use std::collections::BTreeMap;

use crate::faults::{move_coordinators, three_brokers};
use crate::support::*;

/// Counters follow when an instance took a group up, and the rest follow the clock.
fn comparable(metrics: Metrics) -> impl Iterator<Item = ((String, BTreeMap<String, String>), f64)> {
    let moves = |name: &str| {
        name.ends_with("_total")
            || name.ends_with("lag_seconds")
            || name.ends_with("duration_seconds")
    };
    metrics
        .0
        .into_iter()
        .filter(|((name, _), _)| name.starts_with("kafka_"))
        .map(move |(key, value)| {
            let value = if moves(&key.0) { 0.0 } else { value };
            (key, value)
        })
        .filter(|((name, _), _)| !name.ends_with("duration_seconds"))
        // A broker's sidecar samples only its own partitions of a topic that its groups do not read.
        .filter(|((name, _), _)| name != "kafka_topic_last_write_timestamp_seconds")
}

#[track_caller]
fn assert_union_is_whole(parts: &[Lagtail], whole: &Lagtail) {
    eventually(|| {
        let mut union: Vec<_> = parts
            .iter()
            .flat_map(|part| comparable(part.scrape()))
            .collect();
        union.sort_by(|a, b| a.0.cmp(&b.0));
        let whole: Vec<_> = comparable(whole.scrape()).collect();
        let odd = union
            .iter()
            .filter(|it| !whole.contains(it))
            .chain(whole.iter().filter(|it| !union.contains(it)));
        (union == whole && whole.len() > 200)
            .then_some(())
            .ok_or_else(|| {
                (
                    union.len(),
                    whole.len(),
                    odd.take(5).cloned().collect::<Vec<_>>(),
                )
            })
    });
}

#[test]
fn shards_add_up_to_one_instance_and_hand_over_without_counting_twice() {
    let _turn = heavy();
    let kafka = three_brokers();
    let start = |flag: &str| watch(&kafka, "", &["--refresh.offsets=1s", flag]);
    let whole = start("--offsets.source=auto");
    let slices = [0, 1].map(|index| start(&format!("--shard={index}/2")));
    let sidecars = [1, 2, 3].map(|broker| start(&format!("--shard.broker={broker}")));
    kafka.produce("orders", 0, 10);
    let _member = kafka.join("joined", "stays", &["orders"], json!({}));
    whole.shows("lag_sum", &["joined"], 0);
    assert_union_is_whole(&slices, &whole);
    assert_union_is_whole(&sidecars, &whole);

    let old = kafka.settled("joined", 1)["coordinator"].as_u64().unwrap() as usize;
    let new = old % 3 + 1;
    let mut highest = [0.0f64; 3];
    let mut tally = || {
        for (_, page) in sidecars.iter().map(|sidecar| sidecar.get("/groups/joined")) {
            assert!(!page.contains("Not found"), "{page}");
        }
        let counts = sidecars
            .iter()
            .map(|sidecar| sidecar.scrape().get("rebalances_total", &[]));
        for (highest, count) in highest.iter_mut().zip(counts) {
            *highest = highest.max(count.unwrap_or(0.0));
        }
        highest
    };
    std::thread::scope(|scope| {
        let churn = scope.spawn(|| {
            move_coordinators(&kafka, new);
            for _ in 0..6 {
                kafka.settled("joined", 1);
                let _visitor = kafka.join("joined", "visitor", &["orders"], json!({}));
                kafka.settled("joined", 2);
            }
        });
        until(|| (tally(), churn.is_finished()), |(_, finished)| *finished);
    });
    kafka.settled("joined", 1);
    assert_union_is_whole(&sidecars, &whole);
    let before = tally()[new - 1];
    let _late = kafka.join("joined", "late", &["orders"], json!({}));
    whole.shows("members", &["joined"], 2);
    let counted = until(tally, |counted| counted[new - 1] > before);
    assert!(
        Some(counted.iter().sum()) <= whole.scrape().get("rebalances_total", &[]),
        "{counted:?}"
    );
    assert_eq!(sidecars[old - 1].scrape().all("members", &[]), []);
}

#[test]
fn a_sidecar_reads_one_offsets_partition_and_its_own_topics() {
    let kafka = shared();
    kafka.create_topic("beside", 2);
    kafka.produce("beside", 1, 10);
    let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &["--group=beside"])).ready();
    kafka.commit("beside", "beside", 1, 3);
    let metrics = lagtail.shows("lag", &[], 7);
    assert_eq!(
        ["lagtail_groups", "kafka_topic_partitions"].map(|name| metrics.get(name, &[])),
        [Some(1.0), Some(2.0)]
    );
    assert_eq!(
        metrics.get("lagtail_offsets_partitions", &["tail"]),
        Some(1.0)
    );
}

/// Raising the offsets topic's partition count leaves groups where the hash no longer points, as on
/// other brokers.
#[test]
fn a_sidecar_reads_everything_when_its_group_is_elsewhere() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with("offsets.topic.num.partitions=1"));
    kafka.commit("b", "first", 0, 0);
    kafka.call(
        "admin.addPartitions",
        json!({"topic": "__consumer_offsets", "partitions": 5}),
    );
    let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &["--group=b"]));
    lagtail.shows("lagtail_offsets_partitions", &["tail"], 5);
    assert_eq!(
        lagtail.shows("lag", &["b"], 0).all("info", &[])[0].0["offsets_partition"],
        "0"
    );
}

#[test]
fn past_the_limit_it_says_so_and_serves_what_it_has() {
    let kafka = shared();
    let lagtail = Lagtail::start(&mut command(
        &kafka.bootstrap,
        &[
            "--group.filter=^limit",
            "--group.limit=2",
            "--metrics.lag-level=group",
        ],
    ))
    .ready();
    for group in ["limit-a", "limit-b"] {
        kafka.commit(group, "first", 0, 0);
        lagtail.shows("group_lag", &[group], 0);
    }
    for group in ["limit-c", "limit-a"].iter() {
        kafka.commit(group, "first", 0, 0);
    }
    lagtail.shows("lagtail_groups_over_limit", &[], 1);
    lagtail.process.logs("more groups than --group.limit");
    let metrics = lagtail.shows("commits_total", &["limit-a"], 2);
    assert!(
        metrics.mentioning("limit-c").is_empty()
            && metrics.all("lag", &[]).is_empty()
            && metrics.all("lag_sum", &[]).is_empty()
    );
}

#[test]
fn a_shard_that_cannot_reach_kafka_says_which_it_is() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let cut_off = Lagtail::start(&mut command(
        &address,
        &["--shard=1/2", "--kafka.labels=site=west"],
    ));
    cut_off.shows("lagtail_serving", &["1", "site=west"], 0);

    let connected = watch(shared(), "serving", &["--shard=0/2"]);
    connected.shows("lagtail_serving", &["0"], 1);
}
