//! What lagtail says while it cannot see, and afterwards.

use super::*;
use crate::simulator::client::Poison;

impl Simulation {
    fn silence(&mut self, broker: i32, length: Span) {
        self.kafka.set_link(broker, Link::Silent);
        self.run(length);
        self.kafka.set_link(broker, Link::Prompt);
    }

    /// The clients are back ten seconds after lagtail.
    fn outage(&mut self, brokers: &[i32], length: Span) {
        self.kafka.cut_off_clients(length + seconds(20));
        for &broker in brokers {
            self.kafka.set_link(broker, Link::Silent);
        }
        self.run(length);
        self.set_every_link(Link::Prompt);
    }
}

fn slow(name: &str) -> Client {
    java(name).in_batches_of(5).taking(seconds(4))
}

#[test]
fn an_outage_counts_towards_no_wait() {
    for brokers in [&BROKERS[..], &[COORDINATOR], &[DATA_BROKER]] {
        for client in common_clients() {
            let mut sim = settled([client]);
            sim.kafka.produce(TOPIC, 200);
            sim.kafka.cut_off_clients(seconds(6));
            sim.run(seconds(6));
            sim.outage(brokers, minutes(4));
            sim.stays_well_for(minutes(5));
            assert_eq!(sim.subjects(EventKind::Status), [""; 0]);
        }
    }
}

#[test]
fn nor_does_one_in_which_lagtail_starts() {
    let mut sim = settled([java("one")]);
    sim.kafka.produce(TOPIC, 200);
    sim.restart_lagtail();
    sim.outage(&BROKERS, minutes(4));
    sim.run(minutes(5));
    assert_eq!(sim.subjects(EventKind::Status), [""; 0]);
    assert_eq!(sim.status(GROUP), Some(Status::Ok));
}

#[test]
fn a_member_that_does_not_come_back_from_an_outage_is_stalled() {
    let mut sim = settled([java("one")]);
    sim.outage(&BROKERS, minutes(4));
    sim.kafka.hang("one");
    assert_within(sim.time_until_status(Status::Stalled), 100..=150);
}

#[test]
fn a_rebalance_that_an_outage_interrupts_is_not_stuck() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let mut sim = settled([java("one").using(protocol)]);
        sim.kafka.join(GROUP, java("two").using(protocol));
        sim.run(millis(200));
        sim.outage(&BROKERS, minutes(4));
        sim.run(minutes(2));
        assert_eq!(sim.subjects(EventKind::FindingRaised), [""; 0]);
    }
}

#[test]
fn a_risk_outlasts_a_silent_broker_and_the_first_loss() {
    let mut sim = busy(1);
    sim.kafka.topic(TOPIC).retention = Some(minutes(15));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(10));
    sim.time_until_raised(FindingKind::RetentionRisk);
    sim.silence(DATA_BROKER, minutes(1));
    sim.time_until_status(Status::LosingData);
    sim.run(minutes(30));
    sim.assert_raised_once(FindingKind::RetentionRisk);
}

#[test]
fn a_verdict_that_cannot_be_checked_stays_for_a_while_and_then_lapses() {
    let mut sim = settled([slow("one"), slow("two")]);
    sim.silence(DATA_BROKER, minutes(4));
    assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));

    sim.silence(DATA_BROKER, minutes(6));
    assert_eq!((sim.status(GROUP), sim.findings(GROUP)), (None, vec![]));
    let events = sim.events();
    for event in &events[events.len() - 2..] {
        assert_says(&event.summary, "no longer known");
    }
    assert_eq!(sim.subjects(EventKind::FindingCleared), [""; 0]);

    sim.run(minutes(5));
    assert_eq!(
        sim.subjects(EventKind::Status),
        ["falling_behind", "unknown", "falling_behind"]
    );
}

#[test]
fn replacing_a_member_clears_no_finding_about_speed() {
    let hot = |name| java(name).in_batches_of(5).taking(millis(400));
    // Alone, it cannot work off the backlog.
    let peer = java("one").in_batches_of(5).taking(millis(500));
    let cases = [
        (FindingKind::UnderProvisioned, 1, [slow("one"), slow("two")]),
        (FindingKind::SlowMember, 1, [peer, slow("two")]),
        (FindingKind::HotPartition, 9, [hot("one"), hot("two")]),
    ];
    for (kind, skew, members) in cases {
        let mut sim = quiet(2);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(1)).skewed(skew));
        for member in &members {
            sim.kafka.join(GROUP, member.clone());
        }
        sim.run(minutes(6));
        sim.kafka.close("two");
        sim.run(seconds(20));
        sim.kafka.join(GROUP, members[1].named("three"));
        sim.run(minutes(20));
        sim.assert_raised_once(kind);
    }
}

#[test]
fn a_poison_record_stays_the_cause_for_as_long_as_the_offset_stands() {
    for client in common_clients() {
        let client = client
            .committing(CommitHabit::AfterEachBatch)
            .poisoned_by(Poison {
                partition: 1,
                offset: 20,
                is_fatal: true,
            });
        let mut sim = busy(4);
        for _ in 0..30 {
            for name in ["one", "two"] {
                if !sim.kafka.is_running(name) {
                    sim.kafka.join(GROUP, client.named(name));
                }
            }
            sim.run(seconds(15));
        }
        sim.run(minutes(30));
        assert_eq!(sim.status(GROUP), Some(Status::Stopped));
        sim.assert_raised_once(FindingKind::BlockedPartition);

        sim.kafka.commit(GROUP, TOPIC, 21);
        sim.run(seconds(10));
        assert_eq!(sim.findings(GROUP), []);
    }
}
