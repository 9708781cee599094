//! Findings.

use super::*;
use crate::core::judge::findings::FindingKind::{self, *};

#[track_caller]
fn evidence(sim: &Simulation, kind: FindingKind) -> String {
    let findings = sim.view(GROUP).findings;
    let finding = findings
        .iter()
        .find(|finding| finding.kind == kind)
        .unwrap();
    finding.rule.evidence().join(" ")
}

#[track_caller]
fn raises_nothing_for(sim: &mut Simulation, length: Span) {
    sim.run_while_checking(length, |sim| assert_eq!(sim.findings(GROUP), []));
}

/// A member of this name joins, and closes cleanly 20 seconds later.
fn visit(sim: &mut Simulation, name: &str) {
    sim.kafka.join(GROUP, java(name));
    sim.run(seconds(20));
    sim.kafka.close(name);
    sim.run(seconds(10));
}

#[test]
fn members_that_read_different_topics_are_mixed() {
    let mut sim = settled([java("mails")]);
    sim.kafka.create_topic("refunds", 2);
    sim.kafka.join(GROUP, Client::java("refunder", "refunds"));
    assert_within(sim.time_until_raised(MixedSubscriptions), 60..=75);
    assert_eq!(sim.findings(GROUP), [MixedSubscriptions]);
    assert_eq!(
        evidence(&sim, MixedSubscriptions),
        "mails on 10.0.0.1 reads orders. refunder on 10.0.0.1 reads refunds."
    );

    sim.kafka.close("refunder");
    assert_within(sim.run_until(|sim| sim.findings(GROUP).is_empty()), 0..=10);
}

#[test]
fn a_mix_that_is_over_within_the_hold_is_not_raised() {
    let mut sim = settled([java("one"), java("two")]);
    sim.kafka.create_topic("refunds", 2);
    sim.kafka.subscribe("one", &[TOPIC, "refunds"]);
    raises_nothing_for(&mut sim, seconds(50));
    sim.kafka.subscribe("two", &[TOPIC, "refunds"]);
    raises_nothing_for(&mut sim, minutes(3));
}

#[test]
fn an_assignor_that_ignores_subscriptions_leaves_partitions_unread() {
    let mut sim = busy(4);
    sim.kafka.create_topic("refunds", 2);
    sim.kafka
        .join(GROUP, java("leader").using(Protocol::LeadersTopics));
    sim.kafka.join(
        GROUP,
        Client::java("other", "refunds").using(Protocol::LeadersTopics),
    );
    sim.run(minutes(2));

    assert_eq!(
        sim.findings(GROUP),
        [
            MixedSubscriptions,
            AssignedNotSubscribed,
            UnassignedPartitions
        ]
    );
    assert_eq!(
        evidence(&sim, AssignedNotSubscribed),
        "other on 10.0.0.1 owns 2 partitions of orders (2, 3) and does not subscribe to it."
    );
    assert_eq!(
        evidence(&sim, UnassignedPartitions),
        "No subscriber owns 2 partitions of orders (2, 3). No subscriber owns 2 partitions of \
         refunds (0, 1)."
    );
}

#[test]
fn new_partitions_are_unassigned_only_if_the_members_are_slow_to_notice() {
    let mut sim = settled([java("one")]);
    sim.kafka.add_partitions(TOPIC, 1);
    raises_nothing_for(&mut sim, minutes(2));

    sim.kafka.add_partitions_unnoticed(TOPIC, 1);
    assert_within(sim.time_until_raised(UnassignedPartitions), 60..=75);
    assert_eq!(sim.topic().unassigned, Some(1));
}

#[test]
fn members_beyond_the_partitions_are_idle() {
    let mut sim = settled(["a", "b", "c", "d"].map(java));
    assert_eq!(sim.findings(GROUP), []);

    sim.kafka.join(GROUP, java("e"));
    assert_within(sim.time_until_raised(IdleMembers), 60..=75);
    assert_eq!(
        evidence(&sim, IdleMembers),
        "Idle, 1 of 5 members: e on 10.0.0.1."
    );
    assert_eq!(sim.view(GROUP).idle_members, Some(1));
}

#[test]
fn three_stays_of_one_client_are_flapping_until_they_leave_the_window() {
    let mut sim = settled([java("stays")]);
    for _ in 0..3 {
        visit(&mut sim, "visitor");
    }
    assert_within(sim.time_until_raised(MemberFlapping), 45..=65);
    assert!(
        evidence(&sim, MemberFlapping)
            .starts_with("visitor on 10.0.0.1 joined and left 3 times in 5 min.")
    );

    sim.run(minutes(3));
    assert_eq!(sim.findings(GROUP), []);
}

#[test]
fn two_stays_are_neither_flapping_nor_a_storm() {
    let mut sim = settled([java("stays")]);
    visit(&mut sim, "visitor");
    visit(&mut sim, "visitor");
    raises_nothing_for(&mut sim, minutes(5));
}

#[test]
fn three_stays_of_different_clients_are_a_storm_but_not_flapping() {
    let mut sim = settled([java("stays")]);
    for name in ["a", "b", "c"] {
        visit(&mut sim, name);
    }
    sim.time_until_raised(RebalanceStorm);
    assert_eq!(sim.findings(GROUP), [RebalanceStorm]);
    assert!(
        evidence(&sim, RebalanceStorm)
            .starts_with("6 rebalances in 5 min: 3 member_joined, 3 member_left.")
    );
}

#[test]
fn six_rebalances_for_no_cause_or_for_subscriptions_are_a_storm() {
    let rejoining: [&[&str]; 2] = [&[TOPIC], &[TOPIC]];
    let resubscribing: [&[&str]; 2] = [&[TOPIC, "refunds"], &[TOPIC]];
    for subscriptions in [rejoining, resubscribing] {
        for (rebalances, findings) in [(5, vec![]), (6, vec![RebalanceStorm])] {
            let mut sim = settled([java("one")]);
            sim.kafka.create_topic("refunds", 1);
            for topics in subscriptions.iter().cycle().take(rebalances) {
                sim.kafka.subscribe("one", topics);
                sim.run(seconds(10));
            }
            sim.run(seconds(70));
            assert_eq!(sim.findings(GROUP), findings);
        }
    }
}

#[test]
fn a_rolling_deploy_raises_nothing() {
    for protocol in [Protocol::Eager, Protocol::Cooperative, Protocol::Kip848] {
        let pod = |name: String| java(&name).using(protocol);
        let mut sim = settled((0..4).map(|number| pod(format!("old-{number}"))));
        for number in 0..4 {
            sim.kafka.join(GROUP, pod(format!("new-{number}")));
            raises_nothing_for(&mut sim, seconds(20));
            sim.kafka.close(&format!("old-{number}"));
            raises_nothing_for(&mut sim, seconds(15));
        }
        raises_nothing_for(&mut sim, minutes(5));
    }
}

#[test]
fn a_rebalance_that_waits_a_minute_is_stuck() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let mut sim = settled([java("hangs").using(protocol)]);
        sim.kafka.hang("hangs");
        sim.kafka.join(GROUP, java("new").using(protocol));
        assert_within(sim.time_until_raised(StuckRebalance), 60..=71);

        // Only the newer protocol's log shows who holds it up.
        let names_the_member = evidence(&sim, StuckRebalance).contains("It waits for hangs on");
        assert_eq!(names_the_member, protocol == Protocol::Kip848);

        let until_evicted = sim.run_until(|sim| !sim.findings(GROUP).contains(&StuckRebalance));
        assert_within(until_evicted, 225..=255);
    }
}

#[test]
fn a_rebalance_that_waits_less_is_not() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let mut sim = settled([java("hangs").using(protocol)]);
        sim.kafka.hang("hangs");
        sim.kafka.join(GROUP, java("new").using(protocol));
        raises_nothing_for(&mut sim, seconds(45));
        sim.kafka.close("hangs");
        raises_nothing_for(&mut sim, minutes(2));
    }
}
