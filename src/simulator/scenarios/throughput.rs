//! Why a group that reads is behind. Each member's speed is given in records a second.

use super::*;
use crate::core::judge::measures::rates::Rates;

const NAMES: [&str; 4] = ["one", "two", "three", "four"];
const FIVE_A_SECOND: Span = millis(200);

/// Each partition gets five records a second, and the first `skew` times as many.
fn written(partitions: usize, skew: usize) -> Simulation {
    let mut sim = quiet(partitions);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(FIVE_A_SECOND).skewed(skew));
    sim
}

fn reading(client: &Client, name: &str, speed: i64) -> Client {
    client.named(name).taking(millis(1000 / speed))
}

fn staff(sim: &mut Simulation, client: &Client, speeds: &[i64]) {
    for (name, &speed) in NAMES.iter().zip(speeds) {
        sim.kafka.join(GROUP, reading(client, name, speed));
    }
}

#[test]
fn rates_are_those_of_the_producer_and_the_handler() {
    for client in common_clients() {
        let mut sim = written(2, 2);
        staff(&mut sim, &client, &[8, 100]);
        sim.run(seconds(30));
        assert!(sim.detail(GROUP).rates.is_empty());

        sim.run(minutes(3));
        sim.run_while_checking(minutes(5), |sim| {
            let rates = Vec::from_iter(sim.detail(GROUP).rates.into_values());
            let is_near = |rates: Rates, read: f64, written: f64| {
                (rates.read / read - 1.0).abs() < 0.1 && (rates.written / written - 1.0).abs() < 0.1
            };
            assert!(
                is_near(rates[0], 8.0, 10.0) && is_near(rates[1], 5.0, 5.0),
                "{rates:?}"
            );
        });
    }
}

#[test]
fn a_partition_that_no_member_could_keep_up_with_is_hot() {
    for client in common_clients() {
        let mut sim = written(4, 9);
        staff(&mut sim, &client, &[20; 4]);
        sim.is_diagnosed_with(FindingKind::HotPartition, minutes(4));
        let words = sim.words_of(FindingKind::HotPartition);
        assert_says(
            &words,
            "orders 0 gets 75% of its topic's writes, 45 offsets a second",
        );
        assert_says(&words, "More members will not help");
        assert_eq!(sim.view(GROUP).members_needed, None);
    }
}

#[test]
fn skew_that_the_owner_keeps_up_with_is_no_finding() {
    for client in common_clients() {
        let mut sim = written(4, 9);
        staff(&mut sim, &client, &[50; 4]);
        sim.run(seconds(10));
        sim.stays_well_for(minutes(8));
        assert_eq!(sim.view(GROUP).members_needed, None);
    }
}

#[test]
fn a_member_that_reads_more_slowly_than_its_peers_is_named() {
    for client in common_clients() {
        let mut sim = written(3, 2);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(FIVE_A_SECOND).in_bursts_of(2));
        staff(&mut sim, &client, &[100, 5, 100]);
        sim.is_diagnosed_with(FindingKind::SlowMember, minutes(7));
        let words = sim.words_of(FindingKind::SlowMember);
        assert_says(
            &words,
            "two on 10.0.0.1 reads 5.0 offsets a second, and its peers read 10.",
        );
        assert_says(&words, "does not follow the host");
    }
}

#[test]
fn slowness_follows_a_host_if_all_members_there_are_slow() {
    let mut sim = written(4, 1);
    let hosts = [
        ("/10.0.0.1", 100),
        ("/10.0.0.1", 100),
        ("/10.0.0.2", 3),
        ("/10.0.0.2", 3),
    ];
    for (name, (host, speed)) in NAMES.into_iter().zip(hosts) {
        sim.kafka.join(
            GROUP,
            reading(&java(name), name, speed)
                .in_batches_of(20)
                .on_host(host),
        );
    }
    sim.is_diagnosed_with(FindingKind::SlowMember, minutes(6));
    assert_says(
        &sim.words_of(FindingKind::SlowMember),
        "Every member on that host is slow",
    );
}

#[test]
fn saturated_members_are_too_few_and_the_number_given_is_enough() {
    for client in common_clients() {
        let mut sim = written(8, 1);
        staff(&mut sim, &client, &[12, 12]);
        sim.is_diagnosed_with(FindingKind::UnderProvisioned, minutes(7));
        assert_eq!(sim.view(GROUP).members_needed, Some(4));
        assert_says(
            &sim.words_of(FindingKind::UnderProvisioned),
            "It would take 4 members",
        );

        for name in ["three", "four"] {
            sim.kafka.join(GROUP, reading(&client, name, 12));
        }
        sim.run(minutes(8));
        sim.stays_well_for(minutes(3));
        assert_eq!(sim.view(GROUP).members_needed, Some(4));
    }
}

#[test]
fn members_can_be_too_few_although_some_have_time_to_spare() {
    let mut sim = written(3, 1);
    staff(&mut sim, &java("one").in_batches_of(20), &[6, 6]);
    sim.is_diagnosed_with(FindingKind::UnderProvisioned, minutes(7));
    let words = sim.words_of(FindingKind::UnderProvisioned);
    assert_says(&words, "Too many partitions fall to 1 of its 2 members.");
    assert_says(&words, "It would take 3 members");
}

#[test]
fn the_partitions_can_be_too_few_for_the_members_that_it_would_take() {
    let mut sim = written(2, 1);
    staff(&mut sim, &java("one").in_batches_of(20), &[2, 2]);
    sim.is_diagnosed_with(FindingKind::UnderProvisioned, minutes(4));
    assert_eq!(sim.view(GROUP).members_needed, Some(5));
    assert_says(
        &sim.words_of(FindingKind::UnderProvisioned),
        "The partitions are too few",
    );
}

#[test]
fn a_backlog_that_is_being_worked_off_has_a_time_and_no_finding() {
    for client in common_clients() {
        let mut sim = written(2, 1);
        sim.kafka.produce(TOPIC, 9000);
        staff(&mut sim, &client, &[20, 20]);
        sim.run(seconds(10));
        sim.stays_well_for(minutes(4));
        // It gains 15 a second on each, so it takes 600 seconds in all. Commits trail by up to two
        // batches.
        assert_within(sim.topic().catch_up, 340..=420);

        sim.stays_well_for(minutes(7));
        sim.run_while_checking(minutes(3), |sim| assert_eq!(sim.topic().catch_up, None));
    }
}

#[test]
fn no_recovery_is_promised_to_a_group_that_is_level_or_losing() {
    for client in common_clients() {
        for speed in [3, 5, 100] {
            let mut sim = written(1, 1);
            staff(&mut sim, &client, &[speed]);
            sim.run(seconds(20));
            sim.run_while_checking(minutes(12), |sim| assert_eq!(sim.topic().catch_up, None));
        }
    }
}

#[test]
fn batches_that_near_the_poll_limit_are_reported_before_the_first_eviction() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let mut sim = written(1, 1);
        sim.kafka.join(
            GROUP,
            java("one")
                .using(protocol)
                .taking_per_batch(seconds(250))
                .in_batches_of(5000),
        );
        sim.run(seconds(10));
        assert_within(sim.time_until_raised(FindingKind::NearPollLimit), 200..=800);
        let words = sim.words_of(FindingKind::NearPollLimit);
        assert_says(
            &words,
            "4 min 10 s without a commit while records waited, and its poll limit is 5 min",
        );
        assert!(sim.newest_rebalance().left.is_empty());
    }
}

#[test]
fn shorter_batches_a_slow_timer_and_a_quiet_topic_are_not_near_the_limit() {
    let cases = [
        (
            java("one")
                .taking_per_batch(seconds(150))
                .in_batches_of(5000),
            FIVE_A_SECOND,
        ),
        (
            java("one").committing(CommitHabit::InPoll(seconds(250))),
            FIVE_A_SECOND,
        ),
        (
            java("one").committing(CommitHabit::AfterEachBatch),
            seconds(250),
        ),
    ];
    for (client, interval) in cases {
        let mut sim = quiet(1);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
        sim.kafka.join(GROUP, client);
        sim.run(seconds(10));
        sim.raises_only_for(&[], minutes(20));
    }
}

#[test]
fn a_flood_is_one_group_s_needless_commits_on_a_busy_offsets_partition() {
    let findings_of = |partitions, rounds_a_second| {
        let mut sim = quiet(partitions);
        for _ in 0..130 {
            for _ in 0..rounds_a_second {
                sim.kafka.commit(GROUP, TOPIC, 0);
            }
            sim.run(seconds(1));
        }
        sim.findings(GROUP)
    };
    assert_eq!(findings_of(4, 150), [FindingKind::CommitFlood]);
    assert_eq!(findings_of(4, 100), [], "the offsets partition is not busy");
    assert_eq!(findings_of(600, 1), [], "it is only large");
}

#[test]
fn a_group_that_is_falling_behind_is_told_its_rates() {
    let mut sim = written(1, 1);
    staff(&mut sim, &java("one").in_batches_of(10), &[2]);
    sim.run(seconds(10));
    sim.time_until_status(Status::FallingBehind);
    let explanation = sim.detail(GROUP).explanation.unwrap();
    assert_eq!(
        explanation.evidence(),
        ["It reads 2.0 offsets a second of orders, and 5.0 are written."]
    );
}

#[test]
fn small_first_batches_give_no_verdict_on_a_member_that_keeps_up() {
    for interval in [seconds(1), seconds(5)] {
        let mut sim = quiet(1);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
        let client = Client {
            prefetches: true,
            ..java("one").committing(CommitHabit::AfterEachBatch)
        };
        sim.kafka.join(GROUP, client.taking_per_batch(minutes(4)));
        sim.raises_only_for(&[FindingKind::NearPollLimit], minutes(30));
        assert!(sim.view(GROUP).members_needed <= Some(1));
        assert!(!sim.subjects(EventKind::Status).contains(&"stalled".into()));
    }
}

#[test]
fn under_provisioned_ends_when_the_group_holds_its_ground() {
    let mut sim = busy(1);
    let client = java("one").in_batches_of(5).taking(seconds(2));
    sim.kafka.join(GROUP, client);
    sim.run(minutes(6));
    sim.assert_raised_once(FindingKind::UnderProvisioned);
    sim.kafka.set_time_per_record("one", seconds(1));
    sim.time_until_status(Status::Ok);
    sim.run(minutes(1));
    assert_eq!(sim.findings(GROUP), []);
}
