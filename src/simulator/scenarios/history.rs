//! What the log can show of rebalances.

use super::*;
use crate::core::members::rebalance::Cause;
use crate::core::record::member::State;
use crate::report::{PickedRebalances, RebalanceList, RebalanceQuery};

#[test]
fn a_classic_rebalance_is_timed_from_when_it_was_listed_as_open() {
    let mut sim = settled([java("slow")]);
    sim.kafka.hang("slow");
    sim.kafka.join(GROUP, java("new"));
    sim.run(seconds(30));
    assert_eq!(sim.view(GROUP).state, Some(State::PreparingRebalance));
    assert_within(sim.view(GROUP).rebalancing_for, 25..=30);

    sim.kafka.close("slow");
    sim.run(seconds(1));
    assert_within(sim.newest_rebalance().duration, 25..=30);
    assert_eq!(sim.view(GROUP).state, Some(State::Stable));
    assert_eq!(sim.view(GROUP).rebalancing_for, Some(Span::ZERO));
}

#[test]
fn a_classic_rebalance_between_two_refreshes_has_no_duration() {
    let mut sim = settled([java("one")]);
    sim.run(seconds(2));
    sim.kafka.subscribe("one", &[TOPIC]);
    sim.run(seconds(10));
    let rebalance = sim.newest_rebalance();
    assert_eq!(
        (rebalance.cause, rebalance.duration),
        (Some(Cause::Unexplained), None)
    );
}

#[test]
fn without_the_list_a_classic_group_has_no_state() {
    let mut sim = settled([java("one")]);
    sim.kafka.revoke(Right::DescribeGroups);
    sim.kafka.revoke(Right::DescribeCluster);
    sim.run(seconds(40));
    assert_eq!(sim.view(GROUP).state, None);
    assert_eq!(sim.status(GROUP), Some(Status::Ok));
}

#[test]
fn a_skipped_generation_is_one_rebalance() {
    let mut sim = settled([java("one")]);
    sim.kafka.abandon_a_join_round(GROUP);
    sim.kafka.join(GROUP, java("two"));
    sim.run(seconds(10));

    let rebalance = sim.newest_rebalance();
    assert_eq!(
        (rebalance.from_generation, rebalance.to_generation),
        (Some(1), Some(3))
    );
    assert_eq!(rebalance.cause, Some(Cause::MemberJoined));
    assert_eq!(sim.view(GROUP).rebalances.unwrap().rebalances(), 2);
}

#[test]
fn overlapping_epochs_are_one_rebalance_that_lasts_until_all_have_moved() {
    let member = |name| java(name).using(Protocol::Kip848);
    let mut sim = settled([member("slow")]);
    sim.kafka.hang("slow");
    for name in ["first", "second"] {
        sim.kafka.join(GROUP, member(name));
        sim.run(seconds(20));
    }
    let view = sim.view(GROUP);
    assert_eq!(view.state, Some(State::Reconciling));
    assert_eq!(
        &*view.membership.unwrap().waiting_for()[0].client_id,
        "slow"
    );

    sim.kafka.close("slow");
    sim.run(seconds(20));
    let rebalance = sim.newest_rebalance();
    assert_eq!(
        (rebalance.from_generation, rebalance.to_generation),
        (Some(2), Some(5))
    );
    assert_eq!(rebalance.joined.len(), 2);
    assert_within(rebalance.duration, 40..=55);
    assert_eq!(sim.detail(GROUP).history.len(), 2);
}

#[test]
fn the_last_fifty_are_kept_and_come_back_as_replayed() {
    let mut sim = settled([java("one")]);
    for _ in 0..60 {
        sim.kafka.subscribe("one", &[TOPIC]);
        sim.run(seconds(1));
    }
    let generations = |sim: &Simulation| -> Vec<_> {
        sim.detail(GROUP)
            .history
            .iter()
            .map(|rebalance| rebalance.to_generation)
            .collect()
    };
    assert_eq!(generations(&sim), Vec::from_iter((12..=61).map(Some)));
    assert!(!sim.newest_rebalance().replayed);

    sim.restart_lagtail();
    sim.run(seconds(1));
    assert_eq!(generations(&sim), Vec::from_iter((12..=61).map(Some)));
    assert!(
        sim.detail(GROUP)
            .history
            .iter()
            .all(|rebalance| rebalance.replayed)
    );
    assert_eq!(sim.view(GROUP).rebalances.unwrap().rebalances(), 0);
}

#[test]
fn after_compaction_no_cause_is_claimed() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let mut sim = busy(4);
        for name in ["a", "b", "c"] {
            sim.kafka.join(GROUP, java(name).using(protocol));
            sim.run(seconds(30));
        }
        sim.kafka.compact_offsets(1.0, false);
        sim.restart_lagtail();
        sim.run(seconds(1));
        assert_eq!(sim.detail(GROUP).history.len(), 1);
        assert_eq!(sim.newest_rebalance().cause, None);

        sim.kafka.close("c");
        sim.run(seconds(30));
        assert_eq!(
            sim.newest_rebalance().cause,
            Some(Cause::MemberLeft),
            "the next one is whole"
        );
    }
}

#[test]
fn the_streamed_list_of_rebalances_is_the_same_json_in_chunks_of_any_size() {
    let mut sim = settled([java("one")]);
    for name in ["two", "three", "four"] {
        sim.kafka.join(GROUP, java(name));
        sim.run(seconds(30));
    }

    let history = sim.lagtail().store().history();
    let now = sim.kafka.now().as_wall_time();
    for (limit, chunk_size) in [(None, 1), (None, 1 << 20), (Some(2), 1), (Some(0), 1)] {
        let query = RebalanceQuery {
            limit,
            ..RebalanceQuery::default()
        };
        let whole = RebalanceList::of(history.clone(), &query, now).unwrap();
        assert_eq!(
            (whole.total, whole.rebalances.len()),
            (4, limit.unwrap_or(4))
        );

        let picked = PickedRebalances::of(history.clone(), &query, now).unwrap();
        let streamed: Vec<u8> = picked
            .into_json(chunk_size, Default::default())
            .flatten()
            .collect();
        assert_eq!(streamed, serde_json::to_vec(&whole).unwrap());
    }
}
