//! A coordinator whose clock is wrong.

use super::*;

const ERRORS: [i64; 4] = [-360, -120, 120, 360];

fn with_clock_error(seconds: i64, protocol: Protocol) -> Simulation {
    let mut sim = busy(4);
    sim.kafka.set_clock_error(seconds);
    sim.kafka.join(GROUP, java("one").using(protocol));
    sim.run(minutes(6));
    sim
}

#[test]
fn a_short_rebalance_is_not_stuck_and_a_long_one_is() {
    for error in ERRORS {
        let mut sim = with_clock_error(error, Protocol::Kip848);
        sim.kafka.hang("one");
        sim.kafka.join(GROUP, java("two").using(Protocol::Kip848));
        assert_within(sim.time_until_raised(FindingKind::StuckRebalance), 60..=71);
    }
}

#[test]
fn a_storm_is_found_and_ends_on_time() {
    for error in ERRORS {
        let mut sim = with_clock_error(error, Protocol::Eager);
        for _ in 0..24 {
            sim.kafka.subscribe("one", &[TOPIC]);
            sim.run(seconds(10));
        }
        assert_eq!(sim.findings(GROUP), [FindingKind::RebalanceStorm]);
        assert_within(
            sim.run_until(|sim| sim.findings(GROUP).is_empty()),
            235..=255,
        );
    }
}

#[test]
fn a_slow_group_falls_behind_and_a_closed_one_is_stopped() {
    for error in ERRORS {
        let mut sim = with_clock_error(error, Protocol::Eager);
        sim.kafka.close("one");
        assert_within(sim.time_until_status(Status::Stopped), 120..=135);

        let mut sim = with_clock_error(error, Protocol::Eager);
        sim.kafka.set_time_per_record("one", millis(500));
        assert_within(sim.time_until_status(Status::FallingBehind), 120..=300);
    }
}
