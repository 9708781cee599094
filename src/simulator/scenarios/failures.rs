//! When Kafka fails.

use super::*;
use crate::core::sources::Source;
use crate::simulator::kafka::OFFSETS_PARTITIONS;

fn rebuilds(sim: &Simulation) -> u64 {
    sim.lagtail().store().health().activity.rebuilds
}

#[test]
fn lagtail_waits_for_kafka_and_says_why() {
    let mut sim = quiet(1);
    sim.set_every_link(Link::Silent);
    sim.run(minutes(1));
    let reason = sim.lagtail().store().unready_reason();
    assert_eq!(
        reason.as_deref(),
        Some("no answer from Kafka at the simulator")
    );

    sim.set_every_link(Link::Prompt);
    assert_within(
        sim.run_until(|sim| sim.lagtail().store().is_ready()),
        0..=11,
    );
}

#[test]
fn through_an_outage_commits_and_members_stay_and_lag_goes() {
    let mut sim = settled([java("one")]);
    sim.set_every_link(Link::Silent);
    sim.run(minutes(1));

    let store = sim.lagtail().store();
    assert!(store.is_ready() && !store.health().up);
    let view = sim.view(GROUP);
    assert_eq!(
        (view.lag(), view.status, view.source),
        (None, None, Source::Unavailable)
    );
    assert!(sim.topic().offset_sum.is_some());
    assert_eq!(view.membership.unwrap().members.len(), 1);

    sim.set_every_link(Link::Prompt);
    assert_within(sim.time_until_status(Status::Ok), 0..=15);
    assert_eq!(rebuilds(&sim), 0);
}

#[test]
fn a_broker_that_never_answers_does_not_keep_lagtail_unready() {
    for broker in [DATA_BROKER, COORDINATOR] {
        let mut sim = quiet(1);
        sim.kafka.commit(GROUP, TOPIC, 0);
        sim.kafka.set_link(broker, Link::Silent);
        assert_within(
            sim.run_until(|sim| sim.lagtail().store().is_ready()),
            30..=40,
        );
    }
}

#[test]
fn a_position_that_is_no_longer_in_the_log_is_rebuilt() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(2));

    sim.kafka.set_link(COORDINATOR, Link::Silent);
    sim.kafka.delete_group(GROUP);
    sim.kafka.delete_offsets_log();
    sim.kafka.set_link(COORDINATOR, Link::Prompt);
    sim.run(seconds(10));
    assert!(!sim.is_served(GROUP));
    assert_eq!(rebuilds(&sim), 1);

    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(2));
    assert_eq!(sim.lag(), Some(0));
}

#[test]
fn half_a_day_out_of_touch_is_rebuilt_however_quick_the_catch_up() {
    for (away, expected) in [(hours(11), 0), (hours(13), OFFSETS_PARTITIONS as u64)] {
        let mut sim = quiet(1);
        sim.kafka.commit(GROUP, TOPIC, 0);
        sim.run(seconds(2));
        // As when lagtail's process is stopped.
        sim.kafka.wait(away);
        sim.run(seconds(10));
        assert_eq!((rebuilds(&sim), sim.lag()), (expected, Some(0)));
    }
}

#[test]
fn while_it_is_rebuilt_a_group_is_in_doubt_and_not_missing() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(2));
    sim.kafka.wait(hours(13));
    let mut was_unserved = false;
    for link in [Link::Silent, Link::Prompt] {
        sim.kafka.set_link(COORDINATOR, link);
        sim.run_while_checking(minutes(1), |sim| {
            was_unserved |= !sim.is_served(GROUP);
            assert!(sim.is_served(GROUP) || sim.lagtail().store().doubt_about(GROUP).is_some());
        });
    }
    assert!(was_unserved && rebuilds(&sim) > 0);
    assert_eq!(sim.lagtail().store().doubt_about("nobody"), None);
}

#[test]
fn an_unreadable_record_is_counted_and_its_members_are_polled_where_that_is_allowed() {
    let mut sim = settled([java("one")]);
    sim.kafka.garble_membership(GROUP);
    sim.run(seconds(6));
    assert_eq!(
        sim.lagtail()
            .store()
            .health()
            .activity
            .skipped
            .iter()
            .sum::<u64>(),
        1
    );
    assert_eq!(sim.view(GROUP).membership.unwrap().members.len(), 1);
    assert_eq!(sim.status(GROUP), Some(Status::Ok));

    sim.kafka.revoke(Right::DescribeGroups);
    assert_within(
        sim.run_until(|sim| sim.view(GROUP).membership.is_none()),
        25..=40,
    );
    assert!(sim.view(GROUP).rebalances.is_none());
    assert!(sim.lag().is_some());

    sim.kafka.join(GROUP, java("two"));
    sim.run(seconds(10));
    assert_eq!(sim.view(GROUP).membership.unwrap().members.len(), 2);
    assert_eq!(sim.newest_rebalance().cause, None);
}

#[test]
fn a_group_has_no_status_once_neither_the_log_nor_a_poll_can_be_read() {
    let mut sim = settled([java("one")]);
    sim.kafka.revoke(Right::ReadOffsetsTopic);
    sim.kafka.revoke(Right::DescribeGroups);
    let waited = sim.run_until(|sim| !sim.is_served(GROUP) || sim.status(GROUP).is_none());
    assert_within(waited, 0..=45);
}

#[test]
fn connections_that_hang_are_replaced() {
    let mut sim = settled([java("one")]);
    sim.kafka.hang_connections();
    sim.run(minutes(1));
    assert!(sim.lagtail().store().health().up);
    let view = sim.view(GROUP);
    assert_eq!((view.source, view.status), (Source::Tail, Some(Status::Ok)));
}

#[test]
fn nothing_is_left_of_a_cluster_that_another_has_replaced() {
    let mut sim = settled([java("one")]);
    assert!(!sim.events().is_empty());

    sim.kafka = Kafka::new(sim.kafka.now(), fastrand::Rng::with_seed(2));
    sim.kafka.id = "another";
    sim.kafka.create_topic(TOPIC, 4);
    sim.lagtails[0].run(sim.kafka.now() + seconds(8), &sim.kafka);
    let store = sim.lagtail().store();
    assert_eq!(sim.events(), []);
    assert_eq!(store.lag_points(GROUP), []);
    assert_eq!(store.written_per_second(TOPIC), None);
    assert!(!sim.is_served(GROUP));
}
