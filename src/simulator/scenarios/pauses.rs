//! How long a rebalance leaves the partitions that it moves unread.

use super::*;

fn counted_pause(sim: &Simulation) -> Span {
    sim.view(GROUP).rebalances.unwrap().pause
}

#[test]
fn a_crash_costs_each_of_the_member_s_partitions_a_session() {
    for client in common_clients() {
        let mut sim = settled([client.named("one"), client.named("two")]);
        let before = counted_pause(&sim);
        sim.kafka.crash("two");
        sim.run(minutes(2));
        let pause = sim.newest_rebalance().pause;
        assert_within(pause, 2 * 38..=2 * 55);
        assert_eq!(Some(counted_pause(&sim) - before), pause);
    }
}

#[test]
fn a_clean_handover_costs_little() {
    for client in common_clients() {
        let mut sim = settled([client.named("one"), client.named("two")]);
        sim.kafka.close("two");
        sim.run(minutes(1));
        assert_within(sim.newest_rebalance().pause, 0..=2 * 6);
    }
}

#[test]
fn a_slow_member_makes_an_eager_rebalance_cost_more() {
    let mut sim = settled([java("one"), java("two")]);
    sim.kafka.set_time_per_record("one", seconds(15));
    sim.run(seconds(1));
    sim.kafka.set_time_per_record("one", Span::ZERO);
    sim.kafka.close("two");
    sim.run(minutes(2));
    assert_within(sim.newest_rebalance().pause, 2 * 24..=2 * 35);
}

#[test]
fn a_partition_with_nothing_to_read_loses_no_time() {
    let mut sim = settled([java("one"), java("two")]);
    sim.kafka.topic(TOPIC).traffic = None;
    sim.run(minutes(1));
    sim.kafka.crash("two");
    sim.run(minutes(5));
    sim.kafka.produce(TOPIC, 1);
    sim.run(minutes(1));
    assert_eq!(sim.newest_rebalance().pause, Some(Span::ZERO));
}
