//! Two writers at one commit, and two processes with one instance id.

use super::*;

const COMPETING: FindingKind = FindingKind::CompetingCommits;
const DUPLICATE: FindingKind = FindingKind::DuplicateInstanceId;

#[test]
fn two_readers_that_overwrite_each_other_s_commits_are_named_until_one_stops() {
    for (interval, turn) in [(millis(100), seconds(3)), (minutes(1), minutes(1))] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 10);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
        while sim.elapsed() < minutes(25) {
            for part in [1, 2] {
                sim.kafka
                    .commit_with_epoch(GROUP, TOPIC, sim.kafka.end(TOPIC) / part);
                sim.run(turn);
            }
        }
        sim.assert_raised_once(COMPETING);
        assert_says(&sim.words_of(COMPETING), "the commit on orders 0");
        assert!(sim.is_paging());

        for _ in 0..40 {
            sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
            sim.run(seconds(10));
        }
        assert_eq!(sim.findings(GROUP), []);
    }
}

#[test]
fn a_reader_that_starts_over_again_and_again_has_no_rival() {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 1000);
    for _ in 0..10 {
        for offset in (0..=1000).step_by(200) {
            sim.kafka.commit_with_epoch(GROUP, TOPIC, offset);
            sim.run(seconds(5));
        }
    }
    assert_eq!(sim.subjects(EventKind::FindingRaised), [""; 0]);
}

#[test]
fn nor_has_a_group_with_a_late_commit_after_each_rebalance() {
    let mut sim = settled([java("one")]);
    for number in 0..5 {
        sim.kafka.join(GROUP, java(&format!("more-{number}")));
        sim.run(seconds(20));
        sim.kafka.commit_with_epoch(GROUP, TOPIC, 300);
        sim.run(seconds(40));
    }
    assert!(
        !sim.subjects(EventKind::FindingRaised)
            .contains(&COMPETING.label().into())
    );
}

/// Its owner has read all of two partitions, and then both commits go back.
fn overwritten() -> Simulation {
    let mut sim = quiet(2);
    sim.kafka.produce(TOPIC, 100);
    sim.kafka
        .join(GROUP, java("one").committing(CommitHabit::AfterEachBatch));
    sim.run(minutes(3));
    sim.kafka.commit(GROUP, TOPIC, 60);
    sim
}

#[test]
fn a_late_commit_on_a_partition_that_goes_quiet_is_told_and_blames_nobody() {
    let mut sim = overwritten();
    sim.stays_well_for(minutes(30));
    assert_eq!(sim.lag(), Some(80));
    assert_eq!(sim.subjects(EventKind::Rewind), [TOPIC, TOPIC]);

    sim.kafka.set_time_per_batch("one", seconds(20));
    sim.kafka.produce(TOPIC, 1);
    sim.stays_well_for(minutes(5));
    assert_eq!((sim.status(GROUP), sim.pages()), (Some(Status::Ok), vec![]));
}

#[test]
fn a_late_commit_excuses_neither_new_records_nor_a_group_that_stops() {
    let mut sim = overwritten();
    sim.run(minutes(5));
    sim.kafka.hang("one");
    sim.kafka.produce(TOPIC, 5);
    sim.pages_within_twenty_minutes(AlertKind::Stopped);

    let mut sim = overwritten();
    sim.run(minutes(5));
    sim.kafka.close("one");
    sim.pages_within_twenty_minutes(AlertKind::Stopped);
}

/// The process with the one instance id ends after ten seconds, and another starts this much later.
fn taking_turns(turns: usize, protocol: Protocol, absence: Span) -> Simulation {
    let worker = java("worker").using(protocol).with_static_id();
    let mut sim = settled([worker.clone()]);
    for _ in 0..turns {
        sim.kafka.close("worker");
        sim.run(absence);
        sim.kafka.join(GROUP, worker.clone());
        sim.run(seconds(10));
    }
    sim
}

#[test]
fn two_pods_that_fence_each_other_are_named_until_one_goes() {
    let mut sim = taking_turns(120, Protocol::Eager, Span::ZERO);
    sim.assert_raised_once(DUPLICATE);
    sim.assert_pages_only(AlertKind::Misconfigured);
    assert_says(&sim.words_of(DUPLICATE), "The instance id worker was taken");
    assert_within(sim.run_until(|sim| sim.findings(GROUP).is_empty()), 0..=300);
}

#[test]
fn a_pod_that_restarts_is_no_duplicate() {
    let cases = [
        (3, Protocol::Eager, Span::ZERO),
        (30, Protocol::Eager, seconds(10)),
        // Here a member says goodbye, and nobody can take its id before that.
        (30, Protocol::Kip848, Span::ZERO),
    ];
    for (turns, protocol, absence) in cases {
        let mut sim = taking_turns(turns, protocol, absence);
        sim.run(minutes(5));
        sim.assert_nothing_was_wrong();
    }
}
