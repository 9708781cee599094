//! Rebalances on a cluster whose offsets topic may not be read.

use super::*;
use crate::core::members::rebalance::Cause;

const PROTOCOLS: [Protocol; 3] = [Protocol::Eager, Protocol::Cooperative, Protocol::Kip848];
const LOOP: FindingKind = FindingKind::NoProgressLoop;

/// As `settled`, with a record this often, and with the offsets topic hidden.
fn polled(members: &[Client], interval: Span) -> Simulation {
    let mut sim = quiet(4);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
    sim.kafka.revoke(Right::DescribeOffsetsTopic);
    for client in members {
        sim.kafka.join(GROUP, client.clone());
    }
    sim.restart_lagtail_after(minutes(1));
    sim.run(minutes(6));
    sim
}

impl Simulation {
    fn visit(&mut self, client: &Client, stay: Span, absence: Span) {
        self.kafka.join(GROUP, client.clone());
        self.run(stay);
        self.kafka.close(&client.name);
        self.run(absence);
    }

    fn rebalances_told(&self) -> [usize; 2] {
        [
            self.detail(GROUP).history.len(),
            self.subjects(EventKind::Rebalance).len(),
        ]
    }
}

#[test]
fn who_came_and_went_is_told_without_a_generation_or_a_reason() {
    for protocol in PROTOCOLS {
        for (ending, _) in ENDINGS {
            let mut sim = polled(&[java("one").using(protocol)], seconds(1));
            assert_eq!(sim.view(GROUP).rebalances, Some(Default::default()));
            sim.kafka.join(GROUP, java("two").using(protocol));
            sim.run(minutes(1));
            ending(&mut sim.kafka, "two");
            sim.run(minutes(7));

            let history = sim.detail(GROUP).history;
            let (first, last) = (&history[0], sim.newest_rebalance());
            assert_eq!(first.cause, Some(Cause::MemberJoined));
            assert_eq!(&*first.joined[0].client_id, "two");
            assert_eq!(last.cause, Some(Cause::MemberLeft));
            assert_eq!(last.left[0].probable_reason, Reason::Unknown);
            assert_eq!((last.left[0].evidence, last.pause), (None, None));
            assert_eq!((last.from_generation, last.to_generation), (None, None));

            let counters = sim.view(GROUP).rebalances.unwrap();
            assert_eq!((counters.joined, counters.partitions_moved), (1, 4));
            assert_eq!(counters.rebalances(), history.len() as u64);
            let most = 2 + usize::from(protocol == Protocol::Cooperative);
            assert!(history.len() <= most, "{history:#?}");
        }
    }
}

#[test]
fn a_static_member_that_restarts_is_no_rebalance() {
    for protocol in PROTOCOLS {
        let client = |name| Client {
            is_static: true,
            ..java(name).using(protocol)
        };
        let mut sim = polled(&[client("one"), client("two")], seconds(1));
        for _ in 0..8 {
            sim.kafka.crash("two");
            sim.run(seconds(20));
            sim.kafka.join(GROUP, client("two"));
            sim.run(seconds(20));
        }
        assert_eq!(sim.rebalances_told(), [0, 0], "{protocol:?}");
    }
}

#[test]
fn what_changed_while_kafka_was_out_of_sight_is_no_rebalance() {
    let mut sim = polled(&[java("one")], seconds(1));
    sim.set_every_link(Link::Silent);
    sim.kafka.join(GROUP, java("two"));
    sim.run(minutes(2));
    sim.set_every_link(Link::Prompt);
    sim.run(minutes(1));
    assert_eq!(sim.rebalances_told(), [0, 0]);
    let unknown = sim.detail(GROUP).unknown_findings;
    assert!(unknown.contains(&FindingKind::RebalanceStorm));

    sim.run(minutes(5));
    let unknown = sim.detail(GROUP).unknown_findings;
    assert!(!unknown.contains(&FindingKind::RebalanceStorm));
}

#[test]
fn a_member_that_comes_and_goes_is_flapping_and_a_storm() {
    for protocol in PROTOCOLS {
        let mut sim = polled(&[java("one").using(protocol)], seconds(1));
        for _ in 0..15 {
            sim.visit(&java("two").using(protocol), seconds(30), seconds(30));
        }
        sim.assert_raised_once(FindingKind::MemberFlapping);
        sim.assert_raised_once(FindingKind::RebalanceStorm);
        assert_says(
            &sim.words_of(FindingKind::MemberFlapping),
            "does not show why",
        );
        sim.assert_pages_only(AlertKind::RebalanceStorm);
    }
}

#[test]
fn a_changing_group_is_looked_at_often_enough_to_see_the_shortest_stays() {
    let mut sim = polled(&[java("one")], seconds(1));
    sim.visit(&java("two"), seconds(30), seconds(30));
    for _ in 0..10 {
        sim.visit(&java("two"), seconds(2), seconds(21));
    }
    assert_eq!(sim.view(GROUP).rebalances.unwrap().joined, 11);
}

#[test]
fn deploys_jobs_and_autoscalers_are_left_alone() {
    for protocol in PROTOCOLS {
        let pod = |number: usize| java(&format!("pod-{number}")).using(protocol);
        let mut sim = polled(&[0, 1, 2, 3].map(pod), seconds(1));
        for number in 0..8 {
            for step in [Some(pod(number + 4)), None] {
                match step {
                    Some(client) => sim.kafka.join(GROUP, client),
                    None => sim.kafka.close(&pod(number).name),
                }
                sim.run(seconds(6));
            }
        }
        sim.run(minutes(6));
        sim.assert_nothing_was_wrong();

        // Each of these commits only as it closes, and always stays as long.
        let visitor = pod(0).committing(CommitHabit::InPoll(minutes(3)));
        for members in [&[][..], &[pod(1)]] {
            let mut sim = polled(members, seconds(1));
            for _ in 0..6 {
                sim.visit(&visitor, seconds(50), minutes(3));
            }
            assert_eq!(sim.subjects(EventKind::FindingRaised), [""; 0]);
            assert_eq!(sim.pages(), []);
        }
    }
}

#[test]
fn a_rebalance_that_waits_for_a_hung_member_is_stuck_and_spare_members_are_idle() {
    for protocol in PROTOCOLS {
        let mut sim = polled(&[java("one").using(protocol)], seconds(1));
        sim.kafka.hang("one");
        sim.kafka.join(GROUP, java("two").using(protocol));
        assert_within(sim.time_until_raised(FindingKind::StuckRebalance), 60..=80);

        let members = ["a", "b", "c", "d", "e"].map(|name| java(name).using(protocol));
        polled(&members, seconds(1)).assert_raised_once(FindingKind::IdleMembers);
    }
}

#[test]
fn members_that_leave_after_the_same_time_without_progress_are_in_a_loop() {
    let by_hand = |name| java(name).committing(CommitHabit::AfterEachBatch);
    let impatient = Client {
        poll_limit: minutes(1),
        ..by_hand("one")
    };
    let cases = [
        (vec![by_hand("one")], minutes(6)),
        (vec![by_hand("one").using(Protocol::Kip848)], minutes(6)),
        (vec![by_hand("one"), by_hand("two")], minutes(6)),
        (vec![impatient], seconds(80)),
        (
            ["a", "b", "c"].map(|it| Client::kafkajs(it, TOPIC)).into(),
            minutes(1),
        ),
    ];
    for (members, batch) in cases {
        for interval in [millis(200), minutes(1)] {
            let mut sim = polled(&members, interval);
            for client in &members {
                sim.kafka.set_time_per_batch(&client.name, batch);
            }
            assert_within(sim.time_until_raised(LOOP), 0..=1200);
            sim.run(minutes(15));
            sim.assert_raised_once(LOOP);
            assert!(sim.is_paging(), "{:#?}", sim.pager.pages);
            assert_eq!(sim.status(GROUP), Some(Status::Stalled));
            assert_says(&sim.words_of(LOOP), "If that is their poll limit");
        }
    }
}

#[test]
fn after_one_departure_without_progress_a_loop_is_unknown() {
    let mut sim = polled(&[java("one")], seconds(1));
    assert!(!sim.detail(GROUP).unknown_findings.contains(&LOOP));
    sim.kafka.close("one");
    sim.run(seconds(10));
    sim.kafka
        .join(GROUP, java("one").taking_per_batch(minutes(6)));
    sim.run(seconds(330));
    assert!(sim.detail(GROUP).unknown_findings.contains(&LOOP));
}

#[test]
fn a_switch_between_tailing_and_polling_neither_doubles_a_rebalance_nor_makes_one_up() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        for right in [Right::ReadOffsetsTopic, Right::DescribeOffsetsTopic] {
            for starts_by_polling in [false, true] {
                let mut sim = settled([java("one").using(protocol)]);
                let visitor = java("two").using(protocol);
                sim.visit(&visitor, minutes(1), minutes(1));
                sim.kafka.revoke(right);
                if starts_by_polling {
                    sim.restart_lagtail();
                }
                sim.run(minutes(1));
                let before = sim.view(GROUP).rebalances.unwrap();
                sim.visit(&visitor, minutes(1), minutes(1));
                let newest = sim.newest_rebalance();
                assert!(newest.polled_between.is_some());

                sim.kafka.grant(right);
                sim.run(minutes(1));
                sim.visit(&visitor, minutes(1), minutes(1));
                let case = format!("{protocol:?} {right:?} {starts_by_polling}");
                assert_eq!(sim.rebalances_told(), [7, 7], "{case}");
                assert!(sim.detail(GROUP).history.is_sorted_by_key(|it| it.at));
                if right == Right::ReadOffsetsTopic {
                    let after = sim.view(GROUP).rebalances.unwrap();
                    assert_eq!(after.joined - before.joined, 2, "{case}");
                    assert_eq!(after.rebalances() - before.rebalances(), 4, "{case}");
                }
            }
        }
    }
}

#[test]
fn a_tail_that_is_only_held_up_tells_of_each_rebalance_itself() {
    let mut sim = settled([java("one")]);
    sim.kafka.create_topic("other", 1);
    sim.kafka.begin_transactional_commit(GROUP, "other", 0);
    sim.run(seconds(30));
    sim.visit(&java("two"), seconds(30), seconds(30));
    sim.kafka.end_transactional_commit(Content::Aborted);
    sim.run(seconds(30));
    assert_eq!(sim.rebalances_told(), [3, 3]);
    assert!(sim.newest_rebalance().to_generation.is_some());
}

#[test]
fn a_standing_alert_fires_again_before_prometheus_forgets_it() {
    let mut sim = polled(&[java("one").in_batches_of(10)], seconds(1));
    sim.kafka.set_time_per_record("one", seconds(1));
    sim.pages_within_twenty_minutes(AlertKind::Behind);
    sim.restart_lagtail();
    sim.run(minutes(15));
    sim.assert_pages_only(AlertKind::Behind);
}
