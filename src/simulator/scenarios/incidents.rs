//! Trouble that must not go unnoticed.

use super::*;

#[test]
fn a_member_stuck_on_the_first_record_of_a_partition_is_stalled() {
    for (mut sim, client) in sweep(2) {
        let client = client.committing(CommitHabit::AfterEachBatch);
        sim.kafka.join(GROUP, client.stuck_on(1));
        sim.run(seconds(30));
        assert_within(sim.time_until_status(Status::Stalled), 90..=140);
        sim.run(minutes(3));

        assert_eq!(sim.findings(GROUP), [FindingKind::BlockedPartition]);
        let unread = sim.topic().uncommitted_lag.unwrap().lag.unwrap();
        let written = sim.kafka.end(TOPIC);
        assert!((written * 8 / 10..=written).contains(&unread));
        assert!(sim.lag().unwrap() >= unread);
        assert_within(sim.age(), 270..=350);
        assert_eq!(sim.topic().partitions.len(), 1, "as Kafka's tool has it");
    }
}

#[test]
fn records_from_before_a_member_took_the_partition_may_have_been_skipped() {
    let mut sim = quiet(2);
    sim.kafka.produce(TOPIC, 100);
    let client = java("one").committing(CommitHabit::AfterEachBatch);
    sim.kafka.join(GROUP, client.stuck_on(1));
    sim.run(minutes(3));
    sim.stays_ok_for(minutes(10));
    assert_eq!(sim.lag(), Some(0));
}

#[test]
fn a_live_group_that_never_commits_is_named_once_records_arrive() {
    for (mut sim, client) in sweep(2) {
        let traffic = sim.kafka.topic(TOPIC).traffic.take();
        sim.kafka.join(GROUP, client.committing(CommitHabit::Never));
        sim.run(seconds(10));
        sim.stays_well_for(minutes(5));

        sim.kafka.topic(TOPIC).traffic = traffic;
        assert_within(
            sim.time_until_raised(FindingKind::NeverCommitted),
            360..=390,
        );
    }
}

#[test]
fn a_dead_group_on_a_sparse_topic_is_stopped_without_read() {
    for interval in [7, 15, 40, 90] {
        let mut sim = quiet(1);
        sim.kafka.revoke(Right::ReadTopics);
        sim.kafka.commit_twice(GROUP, TOPIC, 0);
        sim.run(seconds(12));
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(seconds(interval)));
        let waited = sim.time_until_status(Status::Stopped);
        assert_within(waited, 120..=130);
        assert_within(sim.age(), 115..=135);
    }
}

#[test]
fn a_member_that_is_evicted_at_each_batch_is_flapping_from_the_second_time() {
    for protocol in [Protocol::Eager, Protocol::Cooperative, Protocol::Kip848] {
        let mut sim = settled(["a", "b"].map(|name| java(name).using(protocol)));
        let slow = java("slow").using(protocol).taking_per_batch(seconds(320));
        sim.kafka.join(GROUP, slow);
        let waited = sim.time_until_raised(FindingKind::MemberFlapping);
        // Each stay lasts the poll limit, and the next begins when the batch is done.
        assert_within(waited, 600..=680);
        sim.run_while_checking(minutes(30), |sim| {
            assert!(sim.findings(GROUP).contains(&FindingKind::MemberFlapping));
        });
    }
}

#[test]
fn a_member_that_reads_at_half_the_rate_is_steadily_falling_behind() {
    for (mut sim, client) in sweep(1) {
        let interval = sim.kafka.topic(TOPIC).traffic.unwrap().interval;
        // Batches grow with the backlog, up to what fits well within the poll limit.
        let fitting = (200_000 / (interval * 2).as_millis()) as usize;
        let batch = client.max_poll_records.min(fitting);
        sim.kafka
            .join(GROUP, client.taking(interval * 2).in_batches_of(batch));
        sim.run(seconds(20));

        let waited = sim.run_until(|sim| {
            let is_ok = sim.status(GROUP) == Some(Status::Ok);
            // The beginning of its delay is no different from a burst.
            assert!(!is_ok || sim.age() < Some(seconds(90)), "{:?}", sim.age());
            sim.status(GROUP) == Some(Status::FallingBehind)
        });
        assert_within(waited, 100..=460);
        sim.run_while_checking(minutes(30), |sim| {
            assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));
        });
    }
}

#[test]
fn growing_batches_are_noticed_whenever_lagtail_starts() {
    for start in (5..200).step_by(20) {
        let mut sim = quiet(1);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(millis(300)));
        sim.kafka.join(GROUP, java("slow").taking(millis(500)));
        sim.run(seconds(start));
        sim.restart_lagtail();
        sim.run(minutes(5) - sim.elapsed());
        sim.run_while_checking(minutes(15), |sim| {
            assert_ne!(sim.status(GROUP), Some(Status::Ok))
        });
        assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));
    }
}

#[test]
fn a_group_that_catches_up_in_one_last_commit_is_ok_again() {
    for length in (240..280).step_by(10) {
        let mut sim = busy(1);
        sim.run(seconds(10));
        sim.commit_steadily(2, seconds(length));
        assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));

        sim.kafka.topic(TOPIC).traffic = None;
        sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
        assert_within(sim.time_until_status(Status::Ok), 0..=45);
    }
}

#[test]
fn what_retention_took_from_a_group_is_counted_for_good() {
    for (mut sim, client) in sweep(1) {
        sim.kafka.topic(TOPIC).retention = Some(minutes(3));
        sim.kafka.join(GROUP, client.clone());
        sim.run(minutes(4));
        sim.kafka.close("one");
        assert_eq!(sim.skipped(Skip::Retention), 0);

        sim.run(minutes(6) + seconds(10));
        let truth = sim.kafka.truth();
        let start = truth.topics[TOPIC][0].start_at(sim.kafka.now());
        let lost = start - truth.latest_commit(GROUP, TOPIC, 0).unwrap();
        sim.kafka.join(GROUP, client.resetting_to_latest());
        sim.time_until_status(Status::Ok);
        sim.stays_ok_for(minutes(5));
        assert_eq!(sim.skipped(Skip::Retention), lost as u64);
    }
}

/// Its member has read 100 records and left, and 5,000 more have come.
fn stopped_with_a_backlog(client: Client) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 100);
    sim.kafka.join(GROUP, client);
    sim.run(seconds(30));
    sim.kafka.close("one");
    sim.kafka.produce(TOPIC, 5000);
    sim.run(minutes(1));
    sim
}

#[test]
fn a_reset_counts_what_it_passed_over() {
    for (library, protocol) in COMMON_CLIENTS {
        for comes_back in [true, false] {
            let client = Client::new(library, protocol, "one", TOPIC);
            let mut sim = stopped_with_a_backlog(client.clone());
            sim.kafka.commit(GROUP, TOPIC, 5100);
            sim.run(seconds(10));
            if comes_back {
                sim.kafka.join(GROUP, client);
            }
            sim.run(minutes(3));
            assert_eq!(sim.skipped(Skip::Reset), 5000);

            sim.restart_lagtail();
            sim.run(minutes(3));
            assert_eq!(sim.skipped(Skip::Reset), 0, "a replay counts nothing");
        }
    }
}

#[test]
fn reading_without_members_or_going_back_is_no_reset() {
    let mut sim = stopped_with_a_backlog(java("one"));
    sim.commit_steadily(100, minutes(4));
    sim.run(minutes(3));
    assert_eq!(sim.skipped(Skip::Reset), 0);

    let mut sim = stopped_with_a_backlog(java("one"));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(3));
    assert_eq!(sim.skipped(Skip::Reset), 0);
}

#[test]
fn a_commit_past_the_end_has_no_lag_and_is_named() {
    for (commit, findings) in [(1300, vec![]), (5000, vec![FindingKind::CommitPastEnd])] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 1300);
        sim.kafka.commit(GROUP, TOPIC, commit);
        sim.run(seconds(80));
        assert_eq!(sim.lag(), Some(0));
        assert_eq!(sim.findings(GROUP), findings);
    }
}
