//! Offsets partitions that cannot be tailed.

use super::*;
use crate::core::sources::Source;

fn source(sim: &Simulation) -> Source {
    sim.view(GROUP).source
}

#[test]
fn an_unreadable_log_is_polled_until_it_may_be_read() {
    for right in [Right::ReadOffsetsTopic, Right::DescribeOffsetsTopic] {
        let mut sim = settled([java("one")]);
        sim.kafka.revoke(right);
        sim.restart_lagtail();
        sim.run_until(|sim| sim.lagtail().store().is_ready());
        assert_eq!(source(&sim), Source::Poll);
        assert!(sim.lag().is_some(), "ready means that lag is served");

        sim.run(minutes(1));
        let view = sim.view(GROUP);
        assert!(view.logged.is_none() && sim.detail(GROUP).history.is_empty());
        assert_eq!(view.membership.unwrap().members.len(), 1);
        assert_eq!(view.status, Some(Status::Ok));

        sim.kafka.grant(right);
        let until_tailed = sim.run_until(|sim| {
            assert!(sim.lag().is_some());
            source(sim) == Source::Tail
        });
        assert_within(until_tailed, 0..=25);
        assert_eq!(sim.view(GROUP).logged.unwrap().generation, Some(1));
    }
}

#[test]
fn polling_gives_status_too() {
    let mut sim = settled([java("one")]);
    sim.restart_with(&[("offsets.source", "poll")]);
    sim.run(seconds(10));
    sim.kafka.close("one");
    assert_within(sim.time_until_status(Status::Stopped), 120..=135);
}

#[test]
fn an_open_transaction_is_polled_around() {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 100);
    sim.kafka.commit(GROUP, TOPIC, 10);
    sim.kafka.create_topic("other", 1);
    sim.run(seconds(2));

    sim.kafka.begin_transactional_commit(GROUP, "other", 0);
    sim.kafka.commit(GROUP, TOPIC, 30);
    sim.kafka.commit(GROUP, TOPIC, 60);
    assert_within(sim.run_until(|sim| sim.lag() == Some(40)), 2..=8);
    assert_eq!(source(&sim), Source::Poll);

    sim.kafka.end_transactional_commit(Content::Aborted);
    sim.run_until(|sim| {
        assert_eq!(
            sim.topic().offset_sum,
            Some(60),
            "an older record replaced a newer value"
        );
        source(sim) == Source::Tail
    });
}

#[test]
fn a_short_transaction_is_waited_for() {
    let mut sim = quiet(1);
    for _ in 0..30 {
        sim.kafka.begin_transactional_commit(GROUP, TOPIC, 0);
        sim.run(seconds(1));
        sim.kafka.end_transactional_commit(Content::Record);
        sim.run(millis(100));
        if sim.elapsed() > seconds(10) {
            assert_eq!(source(&sim), Source::Tail);
        }
    }
}

#[test]
fn without_polling_a_blocked_tail_gives_no_lag() {
    let mut sim = settled([java("one")]);
    sim.restart_with(&[("offsets.source", "tail")]);
    sim.run(seconds(2));
    sim.kafka.begin_transactional_commit(GROUP, TOPIC, 0);
    sim.run(seconds(40));
    assert_eq!(
        (source(&sim), sim.lag(), sim.status(GROUP)),
        (Source::Unavailable, None, None)
    );
}

/// A lagtail that has just begun to replay 2,000 commits, of which it gets so many a second.
fn replaying(records_per_second: usize) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 2000);
    for offset in 0..2000 {
        sim.kafka.commit(GROUP, TOPIC, offset);
    }
    sim.kafka.set_link(COORDINATOR, Link::Late(millis(196)));
    sim.lagtails[0].habits.records_per_fetch = records_per_second / 10;
    sim
}

#[test]
fn nothing_is_served_from_the_middle_of_a_replay() {
    let mut sim = replaying(400);
    let until_served = sim.run_until(|sim| sim.is_served(GROUP));
    assert_within(until_served, 5..=7);
    assert_eq!(
        (source(&sim), sim.topic().offset_sum),
        (Source::Tail, Some(1999))
    );
}

#[test]
fn a_slow_replay_is_bridged_by_polling_which_does_not_make_lagtail_ready() {
    let mut sim = replaying(50);
    assert_within(sim.run_until(|sim| sim.is_served(GROUP)), 1..=4);
    assert_eq!((source(&sim), sim.lag()), (Source::Poll, Some(1)));
    let reason = sim.lagtail().store().unready_reason().unwrap();
    assert!(
        reason.starts_with("reading 1 offsets partition, "),
        "{reason}"
    );

    sim.run_until(|sim| sim.lagtail().store().is_ready());
    assert_within(sim.elapsed(), 40..=46);
    assert_eq!((source(&sim), sim.lag()), (Source::Tail, Some(1)));
}

#[test]
fn a_long_log_is_bridged_before_its_pace_is_known_unless_lagtail_is_a_sidecar() {
    let cases = [
        (2_100_000, None, true),
        (1_900_000, None, false),
        (2_100_000, Some(GROUP), false),
    ];
    for (length, named, is_polled) in cases {
        let mut sim = replaying(400);
        sim.kafka.lengthen_offsets_log(GROUP, length);
        sim.kafka.commit(GROUP, TOPIC, 1999);
        if let Some(group) = named {
            sim.restart_with(&[("group", group)]);
        }
        sim.run(millis(900));
        let store = sim.lagtail().store();
        let polled = store.partitions_to_poll(sim.lagtail().now());
        assert_eq!(!polled.is_empty(), is_polled, "{length} {named:?}");
    }
}

#[test]
fn a_polled_group_that_was_refused_is_admitted_once_there_is_room() {
    let mut sim = quiet(1);
    sim.restart_with(&[("offsets.source", "poll"), ("group.limit", "1")]);
    sim.kafka.commit("early", TOPIC, 0);
    sim.run(seconds(20));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(20));
    assert!(!sim.is_served(GROUP));

    sim.kafka.delete_group("early");
    sim.run(seconds(20));
    assert_eq!(sim.lag(), Some(0));
}

#[test]
fn a_polled_rewind_is_an_event() {
    let mut sim = quiet(2);
    sim.restart_with(&[("offsets.source", "poll")]);
    sim.kafka.produce(TOPIC, 100);
    for offset in [100, 20] {
        sim.kafka.commit(GROUP, TOPIC, offset);
        sim.run(seconds(20));
    }
    assert_eq!(sim.subjects(EventKind::Rewind), [TOPIC]);
}
