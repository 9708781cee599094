//! What members pass over by `auto.offset.reset=latest`, and the fast reading that looks the same.

use super::*;

const JUMP: Skip = Skip::AutoOffsetReset;

/// The member stops, 5,000 records come, retention deletes 50 of them, and it starts again.
fn back_after_a_loss(client: Client) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.join(GROUP, client.clone());
    sim.run(seconds(20));
    sim.kafka.produce(TOPIC, 100);
    sim.run(seconds(20));
    sim.kafka.close("one");
    sim.kafka.produce(TOPIC, 5000);
    sim.run(seconds(20));
    sim.kafka.delete_records(TOPIC, 150);
    sim.run(seconds(20));
    sim.kafka.join(GROUP, client);
    sim.run(minutes(2));
    sim
}

#[test]
fn a_jump_to_the_end_counts_all_that_waited() {
    let sim = back_after_a_loss(java("one").resetting_to_latest());
    assert_eq!(
        [Skip::Retention, JUMP].map(|how| sim.skipped(how)),
        [50, 4950]
    );
    assert_eq!(
        sim.pages(),
        [AlertKind::LosingData, AlertKind::SkippedOffsets]
    );
    assert_eq!(
        sim.subjects(EventKind::Skip),
        ["retention", "auto_offset_reset"]
    );
}

#[test]
fn reading_it_all_at_once_counts_only_what_was_deleted() {
    for client in common_clients() {
        let sim = back_after_a_loss(client);
        assert_eq!([Skip::Retention, JUMP].map(|how| sim.skipped(how)), [50, 0]);
    }
}

#[test]
fn a_member_that_is_known_to_be_slow_cannot_have_read_it_and_the_count_is_no_more_than_the_truth() {
    for client in common_clients() {
        let mut sim = quiet(1);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(millis(100)));
        let slow = client.in_batches_of(1).taking(millis(500));
        sim.kafka.join(GROUP, slow.resetting_to_latest());
        sim.run(minutes(11));
        let commit = sim.kafka.truth().latest_commit(GROUP, TOPIC, 0).unwrap();
        let passed_over = (sim.kafka.end(TOPIC) - commit - 50) as u64;
        sim.kafka.delete_records(TOPIC, commit + 50);
        sim.run(minutes(1));
        let counted = sim.skipped(JUMP);
        assert!(
            (passed_over * 95 / 100..=passed_over).contains(&counted),
            "{counted} of {passed_over}"
        );
    }
}

/// Its second partition gets 300 records in the five minutes before the member finds it.
fn finding_a_partition_late(client: Client) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.join(GROUP, client);
    sim.run(seconds(20));
    sim.kafka.produce(TOPIC, 100);
    sim.run(minutes(1));
    sim.kafka.add_partitions_unnoticed(TOPIC, 1);
    sim.kafka.produce(TOPIC, 300);
    sim.run(minutes(5));
    sim.kafka.add_partitions(TOPIC, 0);
    sim.run(minutes(1));
    sim
}

#[test]
fn starting_late_on_a_new_partition_is_counted_and_alerts() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        let sim = finding_a_partition_late(java("one").using(protocol).resetting_to_latest());
        assert_eq!(sim.skipped(JUMP), 300);
        sim.assert_pages_only(AlertKind::SkippedOffsets);
    }
}

#[test]
fn reading_a_new_partition_quickly_is_no_skip() {
    for client in common_clients() {
        let sim = finding_a_partition_late(client);
        assert_eq!((sim.skipped(JUMP), sim.pages()), (0, vec![]));
    }
}

#[test]
fn nor_is_a_group_s_first_start_on_a_topic() {
    let mut sim = busy(1);
    sim.kafka.create_topic("refunds", 2);
    sim.kafka.produce("refunds", 300);
    sim.kafka.join(GROUP, java("one").resetting_to_latest());
    sim.run(minutes(1));
    sim.kafka.subscribe("one", &[TOPIC, "refunds"]);
    sim.run(minutes(3));
    assert_eq!((sim.lag().is_some(), sim.skipped(JUMP)), (true, 0));
}

#[test]
fn nor_is_the_progress_of_a_client_that_gives_epochs_never_or_only_at_times() {
    for gives_some in [false, true] {
        let mut sim = quiet(1);
        sim.kafka.produce(TOPIC, 100);
        sim.kafka
            .join(GROUP, java("one").committing(CommitHabit::Never));
        for offset in [25, 50, 75] {
            sim.run(seconds(20));
            if gives_some && offset != 50 {
                sim.kafka.commit_with_epoch(GROUP, TOPIC, offset);
            } else {
                sim.kafka.commit(GROUP, TOPIC, offset);
            }
        }
        sim.kafka.produce(TOPIC, 5000);
        sim.kafka.delete_records(TOPIC, 150);
        sim.run(seconds(20));
        sim.kafka.commit(GROUP, TOPIC, 5100);
        sim.run(minutes(1));
        assert_eq!(sim.skipped(JUMP), 0);
    }
}
