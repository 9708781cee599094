//! What the broker's own log adds.

use super::*;
use crate::core::members::rebalance::{Cause, Evidence, Reason};

fn watched_pair() -> Simulation {
    let mut sim = settled([java("stays"), java("leaves")]);
    sim.restart_with(WITH_BROKER_LOG);
    sim.run(seconds(20));
    sim
}

#[test]
fn it_tells_a_handler_that_retried_and_closed_from_a_crash() {
    let mut sim = watched_pair();
    sim.kafka.hang("leaves");
    sim.run(seconds(45));
    sim.kafka.close("leaves");
    sim.run(seconds(10));
    let live = sim.newest_rebalance().left[0].clone();
    assert_eq!(
        (live.probable_reason, live.evidence),
        (Reason::Clean, Some(Evidence::BrokerLog))
    );

    sim.restart_lagtail();
    sim.run(seconds(1));
    assert_eq!(
        sim.newest_rebalance().left[0].probable_reason,
        Reason::Clean
    );
}

#[test]
fn it_times_and_explains_a_short_classic_rebalance() {
    let mut sim = watched_pair();
    let began = sim.kafka.now();
    sim.kafka.subscribe("leaves", &[TOPIC]);
    sim.run(seconds(10));
    let rebalance = sim.newest_rebalance();
    assert_eq!(rebalance.cause, Some(Cause::Unexplained));
    assert_eq!(
        rebalance.broker_reason.as_deref(),
        Some("a member asked to rejoin")
    );
    let true_duration = rebalance.at.since(began);
    assert!((true_duration - millis(200)..=true_duration).contains(&rebalance.duration.unwrap()));
}

#[test]
fn a_forged_line_changes_no_reason() {
    for lead in [seconds(0), seconds(20)] {
        let mut sim = watched_pair();
        let id = sim.kafka.member_ids(GROUP).remove(0);
        sim.kafka.forge_log_message(&format!(
            "[Group {GROUP}] Member {id} has left group through explicit `LeaveGroup` request; \
             client reason: the consumer is being closed"
        ));
        sim.run(lead);
        sim.kafka.crash("leaves");
        sim.run(minutes(1));
        let departure = &sim.newest_rebalance().left[0];
        assert_eq!(&*departure.who.member_id, id);
        assert_eq!(
            (departure.probable_reason, departure.evidence),
            (Reason::SessionTimeout, Some(Evidence::Timing))
        );
    }
}
