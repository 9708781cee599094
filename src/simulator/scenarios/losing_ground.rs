//! A group that loses ground is never `ok`, and its verdicts hold still.

use std::collections::BTreeSet;

use super::*;

const UNDER_PROVISIONED: FindingKind = FindingKind::UnderProvisioned;

/// Each of the partitions gets a record at this interval.
fn thin(seed: u64, partitions: usize, interval: Span) -> Simulation {
    let mut sim = Simulation::new(seed);
    sim.kafka.create_topic(TOPIC, partitions).traffic = Some(Traffic::every(interval));
    sim
}

/// The status changes once, and the figures for `members_needed` are returned.
#[track_caller]
fn falls_behind_for_good(sim: &mut Simulation, within: Span) -> BTreeSet<usize> {
    let mut figures = BTreeSet::new();
    sim.run(within);
    sim.run_while_checking(minutes(30), |sim| {
        assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));
        figures.extend(sim.view(GROUP).members_needed);
    });
    assert_eq!(sim.subjects(EventKind::Status), ["falling_behind"]);
    figures
}

#[test]
fn equally_slow_streams_threads_are_too_few() {
    for (partitions, interval, needed) in [(6, 8, 6), (4, 6, 4), (2, 3, 4)] {
        let mut sim = thin(1, partitions, seconds(interval));
        for name in ["one", "two"] {
            let thread = Client::streams(name, GROUP, TOPIC).taking(seconds(5));
            sim.kafka.join(GROUP, thread);
        }
        let figures = falls_behind_for_good(&mut sim, minutes(8));
        assert_eq!(figures, [needed].into());
        assert_eq!(
            sim.subjects(EventKind::FindingRaised),
            ["under_provisioned"]
        );
        sim.assert_raised_once(UNDER_PROVISIONED);
    }
}

#[test]
fn a_streams_application_that_keeps_up_is_well() {
    let mut sim = thin(1, 6, seconds(8));
    for name in ["one", "two"] {
        let thread = Client::streams(name, GROUP, TOPIC).taking(seconds(1));
        sim.kafka.join(GROUP, thread);
    }
    sim.run(seconds(10));
    sim.stays_well_for(minutes(30));
    assert_eq!(sim.status(GROUP), Some(Status::Ok));
}

#[test]
fn growing_batches_change_the_status_once() {
    for partitions in [1, 3, 8] {
        for commits in [CommitHabit::InPoll(seconds(5)), CommitHabit::AfterEachBatch] {
            let mut sim = thin(1, partitions, millis(200) * partitions as u32);
            let client = Client {
                drains_in_turn: true,
                ..java("one").committing(commits).taking(millis(400))
            };
            sim.kafka.join(GROUP, client);
            falls_behind_for_good(&mut sim, minutes(9));
        }
    }
}

#[test]
fn slow_handlers_are_judged_on_a_thin_topic_too() {
    // The time for one record, and between two on each partition.
    for (slow, interval, within) in [(5, 3, 6), (20, 10, 12), (120, 60, 40)] {
        for client in common_clients() {
            for (first, finding) in [(slow, UNDER_PROVISIONED), (0, FindingKind::SlowMember)] {
                let mut sim = quiet(2);
                let client = client.clone().in_batches_of(1);
                sim.kafka
                    .join(GROUP, client.named("one").taking(seconds(first)));
                sim.kafka
                    .join(GROUP, client.named("two").taking(seconds(slow)));
                sim.run(seconds(15));
                sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(interval)));
                sim.is_diagnosed_with(finding, minutes(within));
            }
        }
    }
}

#[test]
fn a_rewound_group_that_reads_too_slowly_is_found_without_probes() {
    let mut sim = busy(1);
    sim.restart_with(&[("lag.probe-budget", "0")]);
    sim.run(seconds(10));
    sim.commit_steadily(5, minutes(10));
    assert_eq!(sim.status(GROUP), Some(Status::Ok));

    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.commit_steadily(2, minutes(2));
    for _ in 0..100 {
        sim.commit_steadily(2, seconds(5));
        assert_ne!(sim.status(GROUP), Some(Status::Ok));
    }
    assert_eq!(
        (sim.age(), sim.status(GROUP)),
        (None, Some(Status::FallingBehind))
    );
}

#[test]
fn a_group_that_is_hours_behind_and_loses_ground_is_not_ok() {
    let mut sim = quiet(1);
    for age in (1..=36_000).rev() {
        sim.kafka.produce_dated(TOPIC, 1, seconds(age));
    }
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(1)));
    for _ in 0..200 {
        sim.commit_steadily(2, seconds(5));
        assert_ne!(sim.status(GROUP), Some(Status::Ok));
    }
}

#[test]
fn a_reader_that_retention_keeps_overtaking_is_never_ok() {
    let mut sim = busy(1);
    sim.kafka.topic(TOPIC).retention = Some(minutes(10));
    sim.kafka
        .join(GROUP, java("one").taking(seconds(2)).in_batches_of(2));
    sim.run(minutes(5));
    sim.run_while_checking(minutes(55), |sim| {
        assert_ne!(sim.status(GROUP), Some(Status::Ok))
    });
    assert_eq!(
        sim.subjects(EventKind::Status),
        ["falling_behind", "losing_data"]
    );
    sim.assert_raised_once(FindingKind::RetentionRisk);
}

#[test]
fn a_group_that_is_working_off_a_backlog_is_never_told_to_shrink() {
    let mut sim = busy(4);
    sim.kafka.produce(TOPIC, 6000);
    for name in ["one", "two", "three", "four"] {
        sim.kafka
            .join(GROUP, java(name).taking(millis(100)).in_batches_of(20));
    }
    sim.run(seconds(10));
    sim.run_while_checking(minutes(15), |sim| {
        let is_behind = sim.age() > Some(minutes(1));
        assert!(
            !is_behind
                || sim
                    .view(GROUP)
                    .members_needed
                    .is_none_or(|needed| needed >= 4)
        );
    });
    assert_eq!(sim.view(GROUP).members_needed, Some(1));
}
