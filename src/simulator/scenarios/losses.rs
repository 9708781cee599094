//! What a group is about to lose: records to retention, and its offsets to expiry.

use std::cell::Cell;

use super::*;
use crate::core::cluster::answers::SizeLimit;

const RISK: FindingKind = FindingKind::RetentionRisk;

/// Runs until a record is lost, and checks that no headroom promised more time than there was.
/// Returns how long before the loss the finding came.
#[track_caller]
fn notice_before_the_loss(sim: &mut Simulation) -> Span {
    let latest_promise = Cell::new(None);
    let raised_at = Cell::new(None);
    sim.run_until(|sim| {
        let is_lost =
            sim.kafka.start(TOPIC) > sim.kafka.truth().latest_commit(GROUP, TOPIC, 0).unwrap();
        if let Some(headroom) = sim.topic().headroom {
            latest_promise.set(latest_promise.get().max(Some(sim.elapsed() + headroom)));
        }
        if raised_at.get().is_none() && sim.findings(GROUP).contains(&RISK) {
            raised_at.set(Some(sim.elapsed()));
        }
        is_lost
    });
    let promised = latest_promise.get().expect("there was a headroom");
    assert!(promised <= sim.elapsed(), "{promised:?} was promised");
    sim.elapsed() - raised_at.get().expect("it was raised")
}

fn stop_after(sim: &mut Simulation, client: Client, length: Span) {
    sim.kafka.join(GROUP, client);
    sim.run(length);
    sim.kafka.close("one");
}

#[test]
fn retention_by_time_is_foreseen() {
    for mut sim in at_each_pace(1) {
        sim.kafka.topic(TOPIC).retention = Some(minutes(15));
        stop_after(&mut sim, java("one"), minutes(1));
        assert_within(notice_before_the_loss(&mut sim), 280..=350);
    }
}

#[test]
fn retention_goes_by_the_record_s_timestamp_and_not_by_its_arrival() {
    let mut sim = quiet(1);
    sim.kafka.topic(TOPIC).retention = Some(hours(24));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(1));
    sim.kafka.produce_dated(TOPIC, 500, hours(24) - minutes(10));
    assert_within(notice_before_the_loss(&mut sim), 400..=570);
}

#[test]
fn retention_by_size_is_foreseen() {
    for segment_bytes in [50, 200] {
        let mut sim = busy(1);
        sim.kafka.topic(TOPIC).size_limit = Some(SizeLimit {
            bytes: 900,
            segment_bytes,
        });
        stop_after(&mut sim, java("one"), minutes(20));
        assert_within(notice_before_the_loss(&mut sim), 280..=650);
    }
}

#[test]
fn of_two_limits_the_one_that_binds_counts() {
    for (retention, bytes) in [(minutes(15), 100_000), (hours(24), 900)] {
        let mut sim = busy(1);
        let topic = sim.kafka.topic(TOPIC);
        topic.retention = Some(retention);
        topic.size_limit = Some(SizeLimit {
            bytes,
            segment_bytes: bytes / 2,
        });
        stop_after(&mut sim, java("one"), minutes(20));
        let expected = if bytes == 900 { 280..=900 } else { 280..=350 };
        assert_within(notice_before_the_loss(&mut sim), expected);
    }
}

#[test]
fn a_log_that_was_trimmed_by_time_is_not_taken_for_full() {
    let mut sim = busy(1);
    let topic = sim.kafka.topic(TOPIC);
    topic.retention = Some(hours(24));
    topic.size_limit = Some(SizeLimit {
        bytes: 100_000,
        segment_bytes: 50_000,
    });
    sim.kafka.produce_dated(TOPIC, 500, hours(25));
    stop_after(&mut sim, java("one"), minutes(1));
    sim.restart_lagtail();
    sim.run(seconds(10));
    sim.raises_only_for(&[], minutes(30));
}

#[test]
fn without_the_settings_the_start_s_moves_show_it() {
    let mut sim = busy(1);
    sim.kafka.revoke(Right::DescribeConfigs);
    sim.kafka.topic(TOPIC).retention = Some(minutes(15));
    stop_after(&mut sim, java("one"), minutes(18));
    assert_within(notice_before_the_loss(&mut sim), 280..=400);
}

#[test]
fn a_reader_that_is_losing_ground_is_warned_too() {
    let mut sim = busy(1);
    sim.kafka.topic(TOPIC).retention = Some(minutes(10));
    sim.kafka
        .join(GROUP, java("one").taking(seconds(2)).in_batches_of(2));
    sim.run(minutes(1));
    assert_within(notice_before_the_loss(&mut sim), 300..=500);
}

#[test]
fn a_new_group_at_the_start_of_a_log_is_at_no_risk_while_it_gains() {
    let mut sim = busy(1);
    sim.kafka.topic(TOPIC).retention = Some(minutes(15));
    sim.run(minutes(14));
    sim.kafka
        .join(GROUP, java("one").taking(millis(300)).in_batches_of(10));
    sim.run(seconds(10));
    sim.stays_well_for(minutes(10));
    assert_eq!(sim.topic().headroom, None);
}

#[test]
fn a_topic_that_keeps_everything_has_no_headroom() {
    let mut sim = busy(1);
    stop_after(&mut sim, java("one"), minutes(1));
    sim.raises_only_for(&[], minutes(10));
    assert_eq!(sim.topic().headroom, None);
}

const WEEK: Span = hours(7 * 24);

fn time_to_expiry(sim: &Simulation) -> Option<Span> {
    Some(sim.view(GROUP).offsets_expire_at?.since(sim.kafka.now()))
}

#[test]
fn a_classic_group_s_offsets_expire_from_its_emptying_and_a_newer_one_s_from_their_commit() {
    for (protocol, already_spent) in [(Protocol::Eager, 0), (Protocol::Kip848, 600)] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 1);
        sim.kafka.join(
            GROUP,
            java("one")
                .using(protocol)
                .committing(CommitHabit::AfterEachBatch),
        );
        sim.run(minutes(10));
        assert_eq!(time_to_expiry(&sim), None);

        sim.kafka.close("one");
        sim.run(seconds(10));
        assert_within(
            WEEK - time_to_expiry(&sim).unwrap(),
            already_spent..=already_spent + 11,
        );
    }
}

#[test]
fn expiry_is_a_finding_in_its_last_day() {
    let findings_after = |length| {
        let mut sim = quiet(1);
        sim.kafka.commit(GROUP, TOPIC, 0);
        sim.kafka.wait(length);
        sim.restart_lagtail();
        sim.run(seconds(15));
        sim.findings(GROUP)
    };
    assert_eq!(findings_after(WEEK - hours(25)), []);
    assert_eq!(
        findings_after(WEEK - hours(23)),
        [FindingKind::OffsetsExpiring]
    );
}

#[test]
fn without_the_broker_s_settings_no_expiry_is_given() {
    let mut sim = quiet(1);
    sim.kafka.revoke(Right::DescribeConfigs);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(1));
    assert_eq!(time_to_expiry(&sim), None);
    assert_eq!(sim.lag(), Some(0));
}

const REPARTITION: &str = "billing-keyed-repartition";

/// A group 20 records behind on a repartition topic, whose broker is slower than the coordinator.
fn with_a_repartition_topic(source: &'static str) -> Simulation {
    let mut sim = Simulation::with_flags(1, &[("offsets.source", source)]);
    sim.kafka.create_topic(REPARTITION, 1);
    sim.kafka.produce(REPARTITION, 20);
    sim.kafka.commit_twice(GROUP, REPARTITION, 0);
    sim.kafka.set_link(DATA_BROKER, Link::Late(millis(600)));
    sim.run(seconds(20));
    sim
}

fn lost(sim: &Simulation) -> Option<i64> {
    sim.view(GROUP).topics[0].lost
}

#[test]
fn records_that_are_purged_just_after_their_commit_are_not_lost() {
    for source in ["auto", "poll"] {
        let mut sim = with_a_repartition_topic(source);
        for offset in 1..300 {
            sim.kafka.produce(REPARTITION, 1);
            sim.kafka.commit(GROUP, REPARTITION, offset);
            sim.kafka.delete_records(REPARTITION, offset);
            sim.run(millis(200));
            assert!(matches!(lost(&sim), None | Some(0)), "{source}");
        }
        sim.assert_nothing_was_wrong();
    }
}

#[test]
fn a_purge_past_the_commit_is_a_loss_even_while_the_commit_creeps_on() {
    for (source, later_commit) in [("auto", 0), ("poll", 0), ("auto", 3), ("poll", 3)] {
        let mut sim = with_a_repartition_topic(source);
        sim.kafka.delete_records(REPARTITION, 10);
        sim.run_until(|sim| lost(sim).is_none());
        sim.kafka.commit(GROUP, REPARTITION, later_commit);
        assert_within(sim.time_until_status(Status::LosingData), 0..=11);
        assert_eq!(lost(&sim), Some(10 - later_commit));
        if source == "auto" {
            assert_eq!(sim.skipped(Skip::Retention), 10 - later_commit as u64);
        }
    }
}
