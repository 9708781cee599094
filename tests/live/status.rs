//! Status, lost data and rewinds.

use crate::support::*;

const WINDOW: &[&str] = &["--lag.status-window=3s"];

#[test]
fn waiting_at_an_open_transaction_is_not_stalling() {
    let kafka = shared();
    kafka.create_topic("open", 1);
    kafka.produce("open", 0, 5);
    let request = json!({"transaction": "open", "topic": "open", "timestamps": vec![(); 20]});
    kafka.transact(&["begin", "send"], &request);
    let lagtail = watch(kafka, "open", WINDOW);
    let _member = kafka.join(
        "open",
        "member",
        &["open"],
        json!({"isolation.level": "read_committed"}),
    );
    lagtail.shows("lag", &[], 20);
    let metrics = lagtail.refreshes(12);
    assert_eq!(
        (
            metrics.get("status", &["ok"]),
            metrics.get("kafka_topic_partition_last_stable_offset", &[])
        ),
        (Some(1.0), Some(5.0))
    );
}

#[test]
fn deleted_records_are_lost_and_a_step_back_is_a_rewind() {
    let kafka = shared();
    kafka.create_topic("lost", 1);
    kafka.produce("lost", 0, 1000);
    let lagtail = watch(kafka, "lost", &[]);
    for &offset in [10, 20, 30, 20, 20, 100].iter() {
        kafka.commit("lost", "lost", 0, offset);
    }
    assert_eq!(
        lagtail
            .shows("commits_total", &[], 6)
            .get("rewinds_total", &[]),
        Some(1.0)
    );
    kafka.call(
        "admin.deleteRecords",
        json!({"topic": "lost", "offset": 900}),
    );
    lagtail.shows("lost_offsets", &[], 800);
    lagtail.shows("status", &["losing_data"], 1);
    lagtail.shows_that("lag_seconds", &[], |age| age.is_some());
    let requests = |metrics: Metrics| metrics.get("lagtail_probed_partitions_total", &[]);
    assert_eq!(
        requests(lagtail.refreshes(3)),
        requests(lagtail.refreshes(3))
    );
}

#[test]
fn standing_still_is_stalled_with_members_and_stopped_without() {
    let kafka = shared();
    for topic in ["still", "still-old"].iter() {
        kafka.create_topic(topic, 1);
    }
    kafka.produce("still-old", 0, 50);
    kafka.commit("still", "still-old", 0, 0);
    kafka.produce("still", 0, 5);
    let lagtail = watch(kafka, "still", WINDOW);
    let member = kafka.join("still", "member", &["still"], json!({}));
    lagtail.shows("topic_subscribed", &["still-old"], 0);
    lagtail.shows("group_lag", &[], 0);
    assert_eq!(
        lagtail.refreshes(10).get("status", &["ok"]),
        Some(1.0),
        "a topic that it no longer reads"
    );
    member.hang();
    kafka.produce("still", 0, 5);
    lagtail.shows("status", &["stalled"], 1);
    drop(member);
    lagtail.shows("status", &["stopped"], 1);
    watch(kafka, "still", &["--lag.status-window=3s"]).shows("status", &["stopped"], 1);
}

#[test]
fn a_group_without_members_is_judged_by_its_progress() {
    let kafka = shared();
    kafka.create_topic("pace", 1);
    let lagtail = watch(kafka, "pace", WINDOW);
    let traffic = kafka.trickle("pace", 10);
    let metrics = eventually(|| {
        let end = kafka.end("pace", 0);
        kafka.commit("pace-level", "pace", 0, end);
        kafka.commit("pace-half", "pace", 0, end / 2);
        let metrics = lagtail.scrape();
        assert!(
            metrics
                .all("status", &["stopped"])
                .iter()
                .all(|(_, value)| *value == 0.0)
        );
        (metrics.get("status", &["pace-half", "falling_behind"]) == Some(1.0))
            .then_some(metrics)
            .ok_or("not falling behind")
    });
    assert_eq!(
        (
            metrics.get("catch_up_seconds", &["pace-half"]),
            metrics.get("status", &["pace-level", "ok"])
        ),
        (None, Some(1.0))
    );

    // From here it gains 100 offsets a second on a backlog of 10,000.
    drop(traffic);
    kafka.produce("pace", 0, 10_000);
    let start = kafka.end("pace", 0) - 10_000;
    let began = now();
    let estimate = || {
        kafka.commit("pace-half", "pace", 0, start + (now() - began) / 10);
        Some(
            lagtail.scrape().get("catch_up_seconds", &["pace-half"])?
                / (100.0 - (now() - began) as f64 / 1000.0),
        )
    };
    until(estimate, |ratio| {
        ratio.is_some_and(|ratio| (0.8..1.2).contains(&ratio))
    });
}

#[test]
fn aborted_records_after_the_last_commit_are_no_stall() {
    let kafka = shared();
    kafka.create_topic("aborts", 1);
    kafka.produce("aborts", 0, 5);
    let lagtail = watch(kafka, "aborts", &["--lag.status-window=6s"]);
    let _member = kafka.join(
        "aborts",
        "member",
        &["aborts"],
        json!({"isolation.level": "read_committed"}),
    );
    lagtail.shows("current_offset", &[], 5);

    let request = json!({"transaction": "aborts", "topic": "aborts", "timestamps": vec![(); 500]});
    kafka.transact(&["begin", "send", "abort"], &request);
    lagtail.shows("lag", &[], 501);
    lagtail.shows("lag_seconds", &[], 0);
    assert_eq!(lagtail.refreshes(20).get("status", &["ok"]), Some(1.0));
}

#[test]
fn a_marker_that_is_deleted_is_no_loss() {
    let kafka = shared();
    kafka.create_topic("leftover", 1);
    let request =
        json!({"transaction": "leftover", "topic": "leftover", "timestamps": vec![(); 5]});
    kafka.transact(&["begin", "send", "commit"], &request);
    kafka.commit("leftover", "leftover", 0, 5);
    let lagtail = watch(kafka, "leftover", WINDOW);
    lagtail.shows("lag", &[], 1);

    kafka.call(
        "admin.deleteRecords",
        json!({"topic": "leftover", "offset": 6}),
    );
    lagtail.shows("kafka_topic_partition_oldest_offset", &[], 6);
    lagtail.shows("status", &["ok"], 1);
    assert_eq!(lagtail.refreshes(10).get("lost_offsets", &[]), Some(0.0));
}
