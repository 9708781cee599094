//! What timing the lag costs.

use super::*;
use crate::core::schedule::probes::ProbeCost;

fn cost(sim: &Simulation) -> ProbeCost {
    sim.lagtail().store().health().probes
}

fn requests(sim: &Simulation) -> u64 {
    cost(sim).lookup_requests + cost(sim).fetch_requests
}

/// Each partition holds 200 records from an hour ago, and the group is at the first.
fn an_hour_behind(partitions: usize) -> Simulation {
    let mut sim = quiet(partitions);
    sim.kafka.produce_dated(TOPIC, 200, hours(1));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim
}

#[test]
fn a_group_that_keeps_up_costs_nothing() {
    let mut sim = quiet(4);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(millis(200)));
    sim.kafka.join(GROUP, java("one"));
    sim.run(minutes(1));

    let at_the_start = requests(&sim);
    sim.stays_ok_for(hours(1));
    assert_eq!(requests(&sim), at_the_start);
}

#[test]
fn an_offset_that_stands_still_is_timed_once() {
    let mut sim = an_hour_behind(1);
    sim.run(seconds(2));
    let first = requests(&sim);
    sim.run(minutes(30));
    assert_within(sim.age(), 5400..=5405);
    assert_eq!(requests(&sim), first);
}

#[test]
fn groups_on_one_partition_share_answers() {
    let mut sim = an_hour_behind(1);
    for group in ["search", "checkout", "audit"] {
        sim.kafka.commit(group, TOPIC, 0);
    }
    sim.run(seconds(2));
    assert!(sim.view("audit").max_age().is_some());
    assert_eq!(cost(&sim).partitions, 1);
}

#[test]
fn a_request_serves_up_to_a_thousand_partitions_when_requests_are_scarce() {
    let cases = [("20", 1000, 1), ("20", 1001, 2), ("1200", 1000, 4)];
    for (budget, partitions, lookups) in cases {
        let mut sim = an_hour_behind(partitions);
        sim.restart_with(&[("lag.probe-budget", budget)]);
        sim.run(seconds(1));
        assert!(sim.age().is_some());
        assert_eq!(
            requests(&sim),
            1 + lookups,
            "one is for the topic's settings"
        );
    }
}

#[test]
fn the_budget_goes_to_the_largest_lag_first() {
    let mut sim = an_hour_behind(1);
    sim.kafka.create_topic("refunds", 1).leader = SPARE_BROKER;
    sim.kafka.produce_dated("refunds", 900, hours(1));
    sim.kafka.commit("refunder", "refunds", 0);
    sim.restart_with(&[("lag.probe-budget", "2")]);
    sim.run(seconds(2));

    assert!(sim.view("refunder").max_age().is_some());
    assert_eq!((sim.age(), cost(&sim).pending), (None, 1));
    assert_within(sim.run_until(|sim| sim.age().is_some()), 25..=35);
    assert_eq!(cost(&sim).pending, 0);
}

#[test]
fn probes_that_get_no_answer_do_not_delay_sampling() {
    let mut sim = busy(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.kafka.create_topic("refunds", 1).leader = SPARE_BROKER;
    sim.kafka.produce_dated("refunds", 900, hours(1));
    sim.kafka.commit("refunder", "refunds", 500);
    sim.kafka.set_link(SPARE_BROKER, Link::Late(seconds(4)));
    sim.run(seconds(10));

    sim.run_while_checking(seconds(30), |sim| {
        assert!(sim.kafka.end(TOPIC) - sim.lag().unwrap() <= 8)
    });
    assert!(cost(&sim).lookup_requests > 1);
}

#[test]
fn tiered_topics_are_probed_only_on_request() {
    // The setting, whether the topic is tiered, whether that can be seen, and whether it is timed.
    let cases = [
        ("skip", false, true, true),
        ("skip", true, true, false),
        ("skip", true, false, true),
        ("strict", false, true, true),
        ("strict", false, false, false),
        ("probe", true, true, true),
    ];
    for case in cases {
        let (setting, is_tiered, may_describe, is_timed) = case;
        let mut sim = an_hour_behind(1);
        sim.kafka.topic(TOPIC).settings.is_tiered = is_tiered;
        if !may_describe {
            sim.kafka.revoke(Right::DescribeConfigs);
        }
        sim.restart_with(&[("lag.tiered-topics", setting)]);
        sim.run(seconds(20));
        assert_eq!(sim.age().is_some(), is_timed, "{case:?}");
        assert_eq!(cost(&sim).partitions > 0, is_timed, "{case:?}");
    }
}

#[test]
fn a_broker_is_asked_about_no_more_partitions_than_its_budget_allows() {
    let mut sim = an_hour_behind(200);
    sim.restart_with(&[("lag.probe-partitions", "10")]);
    sim.run(seconds(2));
    // One refresh's worth at once, and then ten a second.
    assert!((50..=70).contains(&cost(&sim).partitions));
    assert!(cost(&sim).pending >= 130);

    assert_within(sim.run_until(|sim| sim.age().is_some()), 10..=20);
    assert_eq!(cost(&sim).partitions, 200);
}

#[test]
fn one_broker_s_budget_does_not_hold_up_another_s_partitions() {
    let mut sim = an_hour_behind(200);
    sim.kafka.create_topic("refunds", 1).leader = SPARE_BROKER;
    sim.kafka.produce_dated("refunds", 150, hours(1));
    sim.kafka.commit("refunder", "refunds", 0);
    sim.restart_with(&[("lag.probe-partitions", "10")]);
    sim.run(seconds(2));
    assert!(sim.view("refunder").max_age().is_some());
    assert_eq!(sim.age(), None);
}

/// For this long, twenty groups commit every five seconds and stay 1 to 20 minutes behind.
fn run_with_moving_lag(sim: &mut Simulation, length: Span) {
    for _ in 0..length.as_millis() / 5000 {
        for behind in 1..=20 {
            let offset = sim.kafka.end(TOPIC) - behind * 60;
            sim.kafka.commit(&format!("behind-{behind}"), TOPIC, offset);
        }
        sim.run(seconds(5));
    }
}

#[test]
fn moving_lag_is_looked_up_once_for_all_groups_and_then_hardly_at_all() {
    let mut sim = busy(1);
    sim.kafka.topic(TOPIC).settings.time_limit = Some(hours(168));
    sim.run(minutes(21));
    sim.restart_lagtail();

    run_with_moving_lag(&mut sim, minutes(20));
    let for_the_past = cost(&sim).partitions;
    assert!(for_the_past <= 220, "{for_the_past}");

    run_with_moving_lag(&mut sim, minutes(20));
    let once_settled = cost(&sim).partitions - for_the_past;
    assert!(once_settled <= 10, "{once_settled}");
    assert_within(sim.view("behind-20").max_age(), 1185..=1215);
}
