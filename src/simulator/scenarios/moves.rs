//! Topics and groups that change underneath a commit, and groups that are not plain consumers.

use super::*;
use crate::core::cluster::placement::partition_for;
use crate::core::record::member::State;
use crate::simulator::kafka::OFFSETS_PARTITIONS;

#[test]
fn a_first_commit_on_a_topic_that_was_recreated_unnoticed_is_served() {
    for phase in (0..5000).step_by(700).map(millis) {
        let mut sim = quiet(1);
        sim.run(seconds(20) + phase);
        sim.kafka.recreate_topic(TOPIC);
        sim.kafka.produce(TOPIC, 30);
        sim.run(minutes(1));

        sim.kafka.commit_without_topic_id(GROUP, TOPIC, 5);
        sim.run(seconds(12));
        sim.run_while_checking(minutes(1), |sim| assert_eq!(sim.lag(), Some(25)));
    }
}

fn name_that_moves() -> String {
    (0..)
        .map(|number| format!("group-{number}"))
        .find(|name| {
            partition_for(name, OFFSETS_PARTITIONS) != partition_for(name, OFFSETS_PARTITIONS + 1)
        })
        .unwrap()
}

#[test]
fn the_copy_that_a_moved_group_leaves_behind_has_no_events() {
    let group = name_that_moves();
    let mut sim = busy(1);
    sim.kafka.join(&group, java("one"));
    sim.run(minutes(1));
    sim.kafka.add_offsets_partition();
    for _ in 0..2 {
        sim.run(minutes(5));
        assert_eq!(sim.subjects(EventKind::Status), [""; 0]);
        assert_eq!(sim.status(&group), Some(Status::Ok));
        sim.restart_lagtail();
    }
}

#[test]
fn a_group_that_moved_to_another_offsets_partition_leaves_no_copy_when_deleted() {
    let group = name_that_moves();
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 10);
    sim.kafka.commit(&group, TOPIC, 1);
    sim.run(seconds(10));

    sim.kafka.add_offsets_partition();
    sim.kafka.commit(&group, TOPIC, 1);
    sim.run(seconds(15));
    let home = partition_for(&group, OFFSETS_PARTITIONS + 1);
    assert_eq!(sim.view(&group).offsets_partition, Some(home));

    sim.kafka.delete_group(&group);
    assert_within(sim.run_until(|sim| !sim.is_served(&group)), 0..=6);
    sim.restart_lagtail();
    sim.run(seconds(1));
    sim.run_while_checking(minutes(1), |sim| assert!(!sim.is_served(&group)));
}

#[test]
fn a_connect_group_that_may_not_be_described_costs_no_other_group_its_state() {
    for may_describe in [true, false] {
        let mut sim = settled([java("one")]);
        if !may_describe {
            sim.kafka.revoke(Right::DescribeGroups);
        }
        let worker = java("worker").committing(CommitHabit::Never);
        sim.kafka.join("connect", worker.using(Protocol::Connect));
        sim.run_while_checking(minutes(2), |sim| {
            assert_eq!(sim.view(GROUP).state, Some(State::Stable));
        });
        assert_eq!(sim.view("connect").state.is_some(), may_describe);
    }
}

/// KafkaGroupVanished takes the coordinator for a sign of life.
#[test]
fn a_polled_streams_group_that_is_named_has_a_coordinator_and_is_ok() {
    for mut sim in at_each_pace(2) {
        sim.kafka.join(GROUP, java("one").using(Protocol::Streams));
        sim.restart_with(&[("offsets.source", "poll"), ("group", GROUP)]);
        sim.run(minutes(1));
        sim.run_while_checking(minutes(10), |sim| {
            let view = sim.view(GROUP);
            assert!(view.membership.is_none());
            assert_eq!(view.coordinator, Some(COORDINATOR));
            assert_eq!(view.status, Some(Status::Ok));
        });
    }
}
