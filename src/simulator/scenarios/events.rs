//! What becomes an event, and what does not.

use super::*;

fn watched(mut sim: Simulation) -> Simulation {
    sim.run(seconds(30));
    sim
}

#[test]
fn a_healthy_group_has_only_its_beginning_and_its_end() {
    for client in common_clients() {
        let mut sim = watched(busy(2));
        sim.kafka.join(GROUP, client);
        sim.run(minutes(10));
        sim.kafka.close("one");
        sim.run(seconds(10));
        sim.kafka.delete_group(GROUP);
        sim.run(seconds(10));

        let kinds = Vec::from_iter(sim.events().iter().map(|event| event.key.kind.label()));
        assert_eq!(
            kinds,
            ["group_created", "rebalance", "rebalance", "group_deleted"]
        );
        assert!(sim.events().iter().all(|event| !event.replayed));
    }
}

#[test]
fn a_status_is_told_when_it_changes_with_its_evidence() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    sim.run(minutes(10));
    sim.kafka.join(GROUP, java("two"));
    sim.run(minutes(5));

    assert_eq!(sim.subjects(EventKind::Status), ["stopped", "ok"]);
    let events = sim.events();
    let first = events
        .iter()
        .find(|event| event.key.kind == EventKind::Status)
        .unwrap();
    assert!(
        first.summary.starts_with("It went from ok to stopped. "),
        "{first:?}"
    );
}

#[test]
fn a_finding_is_raised_once_and_cleared_once() {
    let mut sim = settled([java("one")]);
    sim.kafka.create_topic("refunds", 1);
    sim.kafka.join(GROUP, Client::java("two", "refunds"));
    sim.run(minutes(10));
    assert_eq!(sim.subjects(EventKind::FindingCleared), [""; 0]);
    sim.kafka.close("two");
    sim.run(minutes(5));

    for kind in [EventKind::FindingRaised, EventKind::FindingCleared] {
        assert_eq!(sim.subjects(kind), ["mixed_subscriptions"]);
    }
}

#[test]
fn resets_in_both_directions_are_told() {
    let mut sim = watched(quiet(1));
    sim.kafka.produce(TOPIC, 1000);
    sim.kafka.join(GROUP, java("one"));
    sim.run(minutes(2));
    // Between the two, a member reads one batch of 500.
    let mut expected = Vec::new();
    for (offset, summary) in [
        (100, "Its offset on orders 0 went back from 1000 to 100."),
        (
            900,
            "A reset moved it past 300 offsets that it had not read.",
        ),
    ] {
        sim.kafka.close("one");
        sim.run(seconds(30));
        sim.kafka.commit(GROUP, TOPIC, offset);
        expected.push((sim.kafka.now().as_wall_time(), summary.to_owned()));
        sim.run(minutes(3));
        sim.kafka.join(GROUP, java("one").taking(minutes(4)));
        sim.run(seconds(10));
    }

    let is_a_reset =
        |event: &Arc<Event>| matches!(event.key.kind, EventKind::Rewind | EventKind::Skip);
    let resets = sim.events().into_iter().filter(is_a_reset);
    assert_eq!(
        Vec::from_iter(resets.map(|event| (event.key.at, event.summary.clone()))),
        expected
    );
}

#[test]
fn a_restart_finds_the_same_rebalances_and_marks_everything_as_replayed() {
    for client in common_clients() {
        let mut sim = watched(busy(2));
        sim.kafka.join(GROUP, client);
        sim.run(minutes(2));
        sim.kafka.crash("one");
        sim.run(minutes(10));
        let rebalances = |sim: &Simulation| {
            let keys = sim.events().into_iter().map(|event| event.key.clone());
            Vec::from_iter(keys.filter(|key| key.kind == EventKind::Rebalance))
        };
        let before = rebalances(&sim);
        assert_eq!(before.len(), 2);

        sim.restart_lagtail();
        sim.run(minutes(5));
        assert_eq!(rebalances(&sim), before);
        assert_eq!(sim.subjects(EventKind::Status), ["stopped"]);
        assert!(
            sim.events().iter().all(|event| event.replayed),
            "{:?}",
            sim.events()
        );
    }
}

#[test]
fn the_trend_and_the_topic_have_the_true_rates() {
    let mut sim = watched(busy(4));
    sim.kafka.join(GROUP, java("one"));
    sim.run(minutes(2));
    sim.kafka.close("one");
    sim.run(minutes(1));

    let store = sim.lagtail().store();
    let latest = *store.lag_points(GROUP).last().unwrap();
    assert_eq!(latest.read, Some(0.0));
    for written in [latest.written, store.written_per_second(TOPIC)] {
        assert!((3.7..4.3).contains(&written.unwrap()), "{written:?}");
    }
}
