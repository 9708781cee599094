//! Lag in seconds. The simulation itself holds each age to the manual's tolerance, so these show
//! when there is one, and which record it is of.

use super::*;
use crate::core::base::time::BrokerTime;
use crate::simulator::kafka::Transactions;

#[test]
fn an_old_topic_that_has_been_read_is_not_behind() {
    let mut sim = quiet(1);
    sim.kafka.produce_dated(TOPIC, 5, hours(24));
    sim.kafka.commit(GROUP, TOPIC, 5);
    sim.run(minutes(10));
    assert_eq!(sim.age(), Some(Span::ZERO));

    sim.kafka.produce(TOPIC, 2);
    sim.run(seconds(20));
    assert_within(sim.age(), 15..=25);
}

#[test]
fn records_that_arrive_while_lagtail_watches_need_no_probe() {
    let mut sim = busy(1);
    sim.restart_with(&[("lag.probe-budget", "0")]);
    sim.run(minutes(30));
    sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
    sim.run(minutes(30));
    assert_within(sim.age(), 1795..=1805);
}

#[test]
fn older_records_are_timed_by_their_timestamps() {
    let mut sim = quiet(1);
    sim.kafka.revoke(Right::ReadTopics);
    for age in (1..=300).rev() {
        sim.kafka.produce_dated(TOPIC, 10, minutes(age));
    }
    sim.kafka.commit(GROUP, TOPIC, 1205);
    sim.run(seconds(2));
    assert_within(sim.age(), 10_690..=10_910);
}

#[test]
fn old_event_times_show_only_after_a_restart() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(10));
    sim.kafka.produce_dated(TOPIC, 200, hours(1));
    sim.run(minutes(1));
    assert_within(sim.age(), 55..=65);

    sim.restart_lagtail();
    sim.run(seconds(2));
    assert_within(sim.age(), 3660..=3665);
}

#[test]
fn after_a_deletion_the_age_is_that_of_the_oldest_record_left() {
    let mut sim = quiet(1);
    sim.kafka.produce_dated(TOPIC, 300, hours(2));
    sim.kafka.produce_dated(TOPIC, 300, hours(1));
    sim.kafka.commit(GROUP, TOPIC, 100);
    sim.run(seconds(2));
    assert_within(sim.age(), 7128..=7272);

    sim.kafka.delete_records(TOPIC, 300);
    sim.run(seconds(6));
    assert_within(sim.age(), 3600..=3610);
    assert_eq!(sim.topic().lost, Some(200));
}

#[test]
fn seconds_belong_to_the_offsets_beside_them_and_have_no_gap() {
    let mut sim = quiet(1);
    sim.kafka.produce_dated(TOPIC, 1000, seconds(3000));
    sim.kafka.produce_dated(TOPIC, 200, seconds(300));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(2));

    sim.kafka.set_link(DATA_BROKER, Link::Late(millis(300)));
    sim.kafka.commit(GROUP, TOPIC, 1000);
    for _ in 0..100 {
        sim.run(millis(100));
        match sim.lag() {
            Some(1200) => assert_within(sim.age(), 3000..=3010),
            Some(200) => assert_within(sim.age(), 300..=315),
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(sim.lag(), Some(200));
}

/// The group has read one transaction, and its commit is that transaction's marker.
fn at_a_marker() -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.produce_in_transaction(TOPIC, 10);
    sim.kafka.end_transaction(TOPIC, Content::Record);
    sim.kafka.commit_twice(GROUP, TOPIC, 10);
    sim
}

#[test]
fn a_fetch_tells_a_marker_from_a_record() {
    let mut sim = at_a_marker();
    sim.run(minutes(5));
    assert_eq!((sim.lag(), sim.age()), (Some(1), Some(Span::ZERO)));
    assert_eq!(sim.status(GROUP), Some(Status::Ok));

    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 11);
    sim.kafka.commit_twice(GROUP, TOPIC, 10);
    sim.run(minutes(5));
    assert_within(sim.age(), 299..=301);
    assert_eq!(sim.status(GROUP), Some(Status::Stopped));
}

#[test]
fn a_fetch_is_made_for_a_lag_of_up_to_100() {
    for (aborted, expected) in [(99, 0..=0), (100, 55..=65)] {
        let mut sim = quiet(1);
        sim.kafka.produce_in_transaction(TOPIC, aborted);
        sim.kafka.end_transaction(TOPIC, Content::Aborted);
        sim.kafka.commit(GROUP, TOPIC, 0);
        sim.run(minutes(1));
        assert_within(sim.age(), expected);
    }
}

#[test]
fn a_lag_of_up_to_10_that_comes_to_rest_has_no_seconds_until_its_fetch() {
    for (lag, expected) in [(10, vec![true, false, true]), (11, vec![true])] {
        let mut sim = quiet(1);
        sim.kafka.produce_dated(TOPIC, 100 - lag as usize, hours(2));
        sim.kafka.produce_dated(TOPIC, lag as usize, hours(1));
        sim.kafka.set_link(DATA_BROKER, Link::Late(millis(300)));
        sim.kafka.commit(GROUP, TOPIC, 100 - lag);
        sim.run(seconds(4));

        let mut has_seconds = Vec::new();
        for _ in 0..200 {
            has_seconds.push(sim.age().is_some());
            sim.run(millis(100));
        }
        has_seconds.dedup();
        assert_eq!(has_seconds, expected, "a lag of {lag}");
        assert_within(sim.age(), 3620..=3630);
    }
}

#[test]
fn without_a_fetch_a_lag_of_one_has_no_seconds_and_does_no_harm() {
    let mut refused = at_a_marker();
    refused.kafka.revoke(Right::ReadTopics);
    let mut forbidden = at_a_marker();
    forbidden.restart_with(&[("lag.inspect-records", "never")]);

    for mut sim in [refused, forbidden] {
        sim.kafka.create_topic("refunds", 1);
        sim.kafka.commit(GROUP, "refunds", 0);
        sim.run(seconds(12));
        sim.stays_ok_for(minutes(5));
        assert_eq!(sim.topic().partitions[0].age(), None);
        assert_eq!(
            sim.age(),
            Some(Span::ZERO),
            "the maximum is that of the rest"
        );
    }
}

#[test]
fn a_quiet_spell_after_a_marker_is_not_charged_to_the_next_record() {
    for may_read in [true, false] {
        let mut sim = at_a_marker();
        if !may_read {
            sim.kafka.revoke(Right::ReadTopics);
        }
        sim.run(minutes(10));
        let transactions = Transactions {
            open_for: millis(100),
            share_aborted: 0.0,
        };
        sim.kafka.topic(TOPIC).traffic =
            Some(Traffic::every(seconds(1)).in_transactions(transactions));
        sim.run(minutes(1));

        if may_read {
            assert_within(sim.age(), 55..=65);
        } else {
            assert_eq!(sim.age(), None);
        }
        assert_within(sim.time_until_status(Status::Stopped), 60..=70);
    }
}

#[test]
fn lone_records_are_not_each_taken_for_a_marker() {
    let mut sim = quiet(1);
    sim.kafka.revoke(Right::ReadTopics);
    sim.kafka.commit_twice(GROUP, TOPIC, 0);
    sim.run(seconds(10));
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(15)));
    sim.run(minutes(5));

    assert_within(sim.age(), 295..=305);
    assert_eq!(sim.status(GROUP), Some(Status::Stopped));
}

#[test]
fn a_commit_in_a_compaction_hole_does_not_borrow_the_age_of_the_key_before_it() {
    for may_read in [true, false] {
        let mut sim = quiet(1);
        if !may_read {
            sim.kafka.revoke(Right::ReadTopics);
        }
        sim.kafka.produce_dated(TOPIC, 1, hours(30 * 24));
        sim.kafka.produce_dated(TOPIC, 999, seconds(10));
        sim.kafka.compact(TOPIC, 1..500);
        sim.kafka.commit(GROUP, TOPIC, 200);
        sim.restart_lagtail();
        sim.run(seconds(30));
        if may_read {
            assert_within(sim.age(), 35..=45);
        } else {
            assert_eq!(sim.age(), None);
        }
    }
}

#[test]
fn a_healthy_consumer_of_a_sparse_topic_always_has_seconds() {
    for (library, protocol) in COMMON_CLIENTS {
        for interval in [3100, 5000, 8300].map(millis) {
            let mut sim = quiet(3);
            sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
            sim.kafka
                .join(GROUP, Client::new(library, protocol, "one", TOPIC));
            sim.run(minutes(1));
            sim.run_while_checking(minutes(5), |sim| assert!(sim.age().is_some()));
        }
    }
}

#[test]
fn odd_timestamps_lend_their_age_to_no_other_record() {
    let now = quiet(1).kafka.now();
    let (unset, month_old) = (BrokerTime::from_unix_millis(-1), now - hours(30 * 24));
    // The timestamps of the first five records, and of the next 500. The simulation checks the age.
    let logs = [
        (month_old, unset),
        (month_old, now + hours(24)),
        (now + hours(24), now - hours(1)),
        (now - hours(1), month_old),
        (unset, now - hours(1)),
    ];
    for (early, late) in logs {
        for may_read in [true, false] {
            let mut sim = quiet(1);
            if !may_read {
                sim.kafka.revoke(Right::ReadTopics);
            }
            sim.kafka.produce_stamped(TOPIC, 5, early);
            sim.kafka.produce_stamped(TOPIC, 500, late);
            sim.kafka.commit(GROUP, TOPIC, 300);
            sim.kafka.commit("at-the-start", TOPIC, 0);
            sim.run(minutes(1));
            let is_usable = late.is_set() && late < now;
            assert_eq!(
                sim.age().is_some(),
                may_read && is_usable,
                "{early:?} {late:?}"
            );
        }
    }
}
