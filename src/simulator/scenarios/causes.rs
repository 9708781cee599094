//! The cause of each rebalance.

use super::*;
use crate::core::members::rebalance::Cause::{self, *};
use crate::simulator::kafka::Kafka;

const BOTH_PROTOCOLS: [Protocol; 2] = [Protocol::Eager, Protocol::Kip848];

/// The causes of the rebalances that follow from `event`, in a group of the members `a` and `b`.
fn causes_of(protocol: Protocol, event: impl Fn(&mut Kafka)) -> Vec<Cause> {
    let mut sim = busy(4);
    sim.kafka.create_topic("refunds", 2);
    for name in ["a", "b"] {
        sim.kafka.join(GROUP, java(name).using(protocol));
    }
    sim.run(seconds(30));

    let before = sim.detail(GROUP).history.len();
    event(&mut sim.kafka);
    sim.run(minutes(1));
    sim.detail(GROUP).history[before..]
        .iter()
        .map(|rebalance| rebalance.cause.unwrap())
        .collect()
}

#[test]
fn members_that_join_leave_or_both() {
    for protocol in BOTH_PROTOCOLS {
        let join = |kafka: &mut Kafka| kafka.join(GROUP, java("c").using(protocol));
        let leave = |kafka: &mut Kafka| kafka.close("b");
        let replace = |kafka: &mut Kafka| {
            join(kafka);
            kafka.step();
            leave(kafka);
        };
        assert_eq!(causes_of(protocol, join), [MemberJoined]);
        assert_eq!(causes_of(protocol, leave), [MemberLeft]);
        assert_eq!(causes_of(protocol, replace), [MemberReplaced]);
    }
}

#[test]
fn a_changed_subscription_comes_before_the_partitions_that_it_adds() {
    for protocol in BOTH_PROTOCOLS {
        let subscribe = |kafka: &mut Kafka| kafka.subscribe("a", &[TOPIC, "refunds"]);
        assert_eq!(causes_of(protocol, subscribe), [SubscriptionChanged]);
    }
}

#[test]
fn a_join_comes_before_a_changed_subscription() {
    let both = |kafka: &mut Kafka| {
        kafka.subscribe("a", &[TOPIC, "refunds"]);
        kafka.join(GROUP, java("c"));
    };
    assert_eq!(causes_of(Protocol::Eager, both), [MemberJoined]);
}

#[test]
fn added_partitions() {
    for protocol in BOTH_PROTOCOLS {
        assert_eq!(
            causes_of(protocol, |kafka| kafka.add_partitions(TOPIC, 2)),
            [PartitionsChanged]
        );
        assert_eq!(
            causes_of(protocol, |kafka| kafka.add_partitions("refunds", 2)),
            []
        );
    }
}

#[test]
fn a_cooperative_join_has_a_second_half() {
    let join = |kafka: &mut Kafka| kafka.join(GROUP, java("c").using(Protocol::Cooperative));
    assert_eq!(
        causes_of(Protocol::Cooperative, join),
        [MemberJoined, CooperativeHandover]
    );
}

#[test]
fn a_client_that_asks_to_rejoin_is_unexplained() {
    assert_eq!(
        causes_of(Protocol::Eager, |kafka| kafka.subscribe("a", &[TOPIC])),
        [Unexplained]
    );
}

#[test]
fn a_group_s_first_rebalance_is_a_join_and_its_last_leave_is_not_counted() {
    for protocol in BOTH_PROTOCOLS {
        let mut sim = busy(4);
        sim.run(seconds(1));
        sim.kafka.join(GROUP, java("only").using(protocol));
        sim.run(seconds(30));
        sim.kafka.close("only");
        sim.run(seconds(30));

        let history = sim.detail(GROUP).history;
        let told: Vec<_> = history
            .iter()
            .map(|rebalance| (rebalance.cause, rebalance.members))
            .collect();
        assert_eq!(told, [(Some(MemberJoined), 1), (Some(MemberLeft), 0)]);
        let counters = sim.view(GROUP).rebalances.unwrap();
        assert_eq!(counters.rebalances(), 1);
        assert_eq!(counters.left.iter().sum::<u64>(), 1);
    }
}

#[test]
fn a_static_member_that_restarts_neither_leaves_nor_joins() {
    for protocol in BOTH_PROTOCOLS {
        let member = java("static").using(protocol).with_static_id();
        let mut sim = settled([member.clone()]);
        let before = sim.view(GROUP);

        sim.kafka.close("static");
        sim.run(seconds(20));
        sim.kafka.join(GROUP, member);
        sim.run(minutes(1));

        let after = sim.view(GROUP);
        assert_ne!(
            after.membership, before.membership,
            "it has a new member id"
        );
        assert_eq!(after.rebalances, before.rebalances);
    }
}

#[test]
fn a_move_names_both_owners() {
    for protocol in [Protocol::Eager, Protocol::Cooperative, Protocol::Kip848] {
        let mut sim = settled([java("old").using(protocol)]);
        sim.kafka.join(GROUP, java("new").using(protocol));
        sim.run(seconds(30));

        let rebalance = sim.newest_rebalance();
        let [moved] = &rebalance.moves[..] else {
            panic!("{rebalance:?}")
        };
        assert_eq!(
            (&*moved.from.client_id, &*moved.to.client_id),
            ("old", "new")
        );
        assert_eq!(
            (moved.topic.as_deref(), &moved.partitions[..]),
            (Some(TOPIC), &[2, 3][..])
        );
    }
}
