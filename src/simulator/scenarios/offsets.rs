//! Lag in offsets.

use super::*;
use crate::report::Summary;

#[test]
fn lag_is_the_end_minus_the_commit_and_never_negative() {
    for (commit, lag) in [(0, 10), (4, 6), (10, 0), (99, 0)] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 10);
        sim.kafka.commit(GROUP, TOPIC, commit);
        sim.run(seconds(2));
        assert_eq!(sim.lag(), Some(lag));
    }
}

#[test]
fn a_partition_without_a_commit_is_counted_and_has_no_lag() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.kafka.add_partitions(TOPIC, 2);
    sim.kafka.produce(TOPIC, 10);
    sim.run(seconds(2));

    assert_eq!(sim.topic().partitions.len(), 1);
    assert_eq!(sim.topic().uncommitted, Some(2));
    assert_eq!(sim.lag(), Some(10));
}

#[test]
fn a_list_has_the_same_totals_without_holding_any_partition() {
    let sim = settled([java("one")]);
    let lagtail = sim.lagtail();
    let totals = lagtail.store().group_totals(lagtail.now()).remove(0);

    assert!(totals.topics[0].partitions.is_empty());
    assert!(totals.lag().is_some() && totals.max_age().is_some());
    let summary = |view| serde_json::to_value(Summary::of(view)).unwrap();
    assert_eq!(summary(&totals), summary(&sim.view(GROUP)));
}

#[test]
fn the_commit_follows_at_once_and_the_lag_at_the_next_refresh() {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 10);
    sim.kafka.commit(GROUP, TOPIC, 2);
    sim.run(seconds(2));

    sim.kafka.commit(GROUP, TOPIC, 7);
    sim.run(millis(100));
    assert_eq!((sim.topic().offset_sum, sim.lag()), (Some(7), Some(8)));
    sim.run(seconds(5));
    assert_eq!(sim.lag(), Some(3));
}

#[test]
fn a_first_commit_gets_its_lag_within_a_second() {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 10);
    sim.run(seconds(11));
    sim.kafka.commit(GROUP, TOPIC, 2);
    sim.run(millis(1100));
    assert_eq!(sim.lag(), Some(8));
}

#[test]
fn markers_and_aborted_records_count_as_offsets() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.kafka.produce_in_transaction(TOPIC, 3);
    sim.kafka.end_transaction(TOPIC, Content::Aborted);
    sim.run(seconds(2));
    assert_eq!(sim.lag(), Some(4));
}

#[test]
fn an_old_end_offset_gives_no_lag_and_no_sum() {
    let mut sim = quiet(2);
    sim.kafka.create_topic("refunds", 1).leader = SPARE_BROKER;
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.kafka.commit(GROUP, "refunds", 0);
    sim.run(seconds(10));

    sim.kafka.set_link(DATA_BROKER, Link::Silent);
    assert_within(sim.run_until(|sim| sim.lag().is_none()), 25..=31);
    let orders = sim.topic();
    assert_eq!(
        (orders.lag_sum, orders.max_age, orders.lost),
        (None, None, None)
    );
    assert_eq!((orders.unknown_lag, orders.offset_sum), (2, Some(0)));
    assert_eq!(
        sim.view(GROUP).topics[1].lag_sum,
        Some(0),
        "the other broker's topic"
    );
}

/// It commits ten times a second, always 150 offsets behind a topic that gets 50 a second.
fn stay_150_behind(sim: &mut Simulation, length: Span, check: impl Fn(&Simulation)) {
    let until = sim.elapsed() + length;
    while sim.elapsed() < until {
        sim.kafka.produce(TOPIC, 5);
        sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC) - 150);
        sim.run(millis(100));
        check(sim);
    }
}

#[test]
fn a_sample_meets_the_commit_of_its_own_time_whichever_other_broker_is_late() {
    for late_broker in [SPARE_BROKER, COORDINATOR] {
        for delay in [seconds(1), seconds(3)] {
            let mut sim = quiet(1);
            sim.kafka.create_topic("elsewhere", 1).leader = SPARE_BROKER;
            sim.kafka.produce(TOPIC, 150);
            stay_150_behind(&mut sim, seconds(10), |_| {});

            sim.kafka.set_link(late_broker, Link::Late(delay));
            stay_150_behind(&mut sim, seconds(40), |sim| {
                let lag = sim.lag().unwrap();
                assert!(
                    (145..=155).contains(&lag),
                    "{lag}, with broker {late_broker} {delay:?} late"
                );
            });
        }
    }
}

#[test]
fn setting_the_wall_clock_back_does_not_freeze_lag() {
    let mut sim = busy(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(1));

    sim.lagtails[0].set_wall_clock_back(hours(1));
    sim.run(minutes(1));
    assert!((115..=120).contains(&sim.lag().unwrap()));
    assert_within(sim.age(), 115..=125);

    // Nor does lag that cannot be renewed go on looking fresh.
    sim.kafka.set_link(DATA_BROKER, Link::Silent);
    sim.lagtails[0].set_wall_clock_back(hours(1));
    assert_within(sim.run_until(|sim| sim.lag().is_none()), 25..=31);
}

#[test]
fn only_a_committed_transaction_moves_an_offset() {
    for (outcome, lag) in [(Content::Record, 1), (Content::Aborted, 6)] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 10);
        sim.kafka.commit(GROUP, TOPIC, 4);
        sim.kafka.begin_transactional_commit(GROUP, TOPIC, 9);
        sim.kafka.end_transactional_commit(outcome);
        sim.run(seconds(2));
        assert_eq!(sim.lag(), Some(lag));
    }
}

#[test]
fn a_step_back_is_a_rewind_and_a_deleted_group_is_gone() {
    let mut sim = quiet(1);
    sim.run(seconds(1));
    for offset in [10, 20, 20, 15, 30] {
        sim.kafka.commit(GROUP, TOPIC, offset);
    }
    sim.run(seconds(1));
    let logged = sim.view(GROUP).logged.unwrap();
    assert_eq!((logged.commits, logged.rewinds), (5, 1));

    sim.kafka.delete_group(GROUP);
    sim.run(millis(100));
    assert!(sim.lagtail().store().group_names().is_empty());
}

#[test]
fn a_scrape_that_copies_many_groups_on_two_threads_has_each_once_and_in_order() {
    let mut sim = busy(2);
    let names = Vec::from_iter((0..300).map(|number| format!("group-{number:03}")));
    for name in &names {
        sim.kafka.commit(name, TOPIC, 0);
    }
    sim.run(seconds(15));

    let (store, now) = (sim.lagtail().store(), sim.lagtail().now());
    let scraped = crate::metrics::Snapshot::take(store, now).groups;
    assert_eq!(Vec::from_iter(scraped.iter().map(|it| &*it.name)), names);
    assert_eq!(format!("{scraped:?}"), format!("{:?}", store.groups(now)));
}
