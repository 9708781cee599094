//! Status.

use super::*;

#[test]
fn a_group_that_keeps_up_is_ok() {
    for (library, protocol) in COMMON_CLIENTS {
        let mut sim = settled([Client::new(library, protocol, "one", TOPIC)]);
        sim.stays_ok_for(minutes(10));
    }
}

#[test]
fn a_commit_below_the_start_is_losing_data() {
    let mut sim = quiet(1);
    sim.kafka.produce(TOPIC, 100);
    sim.kafka.commit(GROUP, TOPIC, 50);
    sim.kafka.delete_records(TOPIC, 50);
    sim.run(seconds(12));
    assert_eq!(sim.status(GROUP), Some(Status::Ok));

    sim.kafka.delete_records(TOPIC, 51);
    assert_within(sim.time_until_status(Status::LosingData), 0..=5);
    sim.run(minutes(5));
    assert_eq!(
        sim.status(GROUP),
        Some(Status::LosingData),
        "it comes before stopped"
    );
}

#[test]
fn records_that_wait_a_window_without_members_are_stopped() {
    for (library, protocol) in COMMON_CLIENTS {
        let mut sim = settled([Client::new(library, protocol, "one", TOPIC)]);
        sim.kafka.close("one");
        assert_within(sim.time_until_status(Status::Stopped), 120..=135);
    }
}

#[test]
fn records_that_wait_a_window_for_a_member_are_stalled() {
    for (library, protocol) in COMMON_CLIENTS {
        let mut sim = settled([Client::new(library, protocol, "one", TOPIC)]);
        sim.kafka.hang("one");
        assert_within(sim.time_until_status(Status::Stalled), 115..=135);
    }
}

/// Its one member has crashed, ten minutes ago.
fn stopped(client: &Client) -> Simulation {
    let mut sim = settled([client.clone()]);
    sim.kafka.crash("one");
    sim.run(minutes(10));
    assert_eq!(sim.status(GROUP), Some(Status::Stopped));
    sim
}

#[test]
fn a_member_that_joins_a_stopped_group_is_not_blamed_for_the_wait() {
    for client in common_clients() {
        let client = client.committing(CommitHabit::BetweenRecords(minutes(1)));
        let mut sim = stopped(&client);
        sim.kafka.join(GROUP, client.named("two"));
        sim.run_while_checking(minutes(5), |sim| {
            assert_ne!(sim.status(GROUP), Some(Status::Stalled));
        });
        assert_eq!(sim.status(GROUP), Some(Status::Ok));
    }
}

#[test]
fn a_member_that_joins_a_stopped_group_and_commits_nothing_is_stalled_after_a_window() {
    for client in common_clients() {
        let mut sim = stopped(&client);
        let newcomer = client.named("two").committing(CommitHabit::Never);
        sim.kafka.join(GROUP, newcomer);
        sim.run(seconds(15));
        assert_eq!(sim.status(GROUP), None);
        assert_within(sim.time_until_status(Status::Stalled), 100..=120);
    }
}

#[test]
fn standing_still_with_nothing_to_read_is_ok() {
    let mut sim = settled([java("one")]);
    sim.kafka.topic(TOPIC).traffic = None;
    sim.kafka.close("one");
    sim.stays_ok_for(minutes(10));
}

#[test]
fn a_pause_shorter_than_the_window_is_ok() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(5));
    sim.kafka.produce(TOPIC, 50);
    sim.stays_ok_for(seconds(115));
    sim.kafka.commit(GROUP, TOPIC, 50);
    sim.stays_ok_for(minutes(5));
}

#[test]
fn a_group_that_only_commits_is_judged_by_its_progress() {
    for (gain, status) in [
        (5, Status::Ok),
        (2, Status::FallingBehind),
        (0, Status::Stalled),
    ] {
        let mut sim = busy(1);
        sim.run(seconds(10));
        sim.commit_steadily(gain, minutes(5));
        assert_eq!(sim.status(GROUP), Some(status));
    }
}

#[test]
fn falling_behind_takes_a_window_of_watching() {
    let slow = Client::new(Library::Librdkafka, Protocol::Eager, "slow", TOPIC);
    let mut sim = busy(1);
    sim.kafka.join(GROUP, slow.taking(seconds(2)));
    sim.run(minutes(5));
    assert_eq!(sim.status(GROUP), Some(Status::FallingBehind));

    sim.restart_lagtail();
    sim.run(seconds(1));
    assert_within(sim.time_until_status(Status::FallingBehind), 115..=130);
}

#[test]
fn lag_that_rises_with_the_traffic_is_not_falling_behind() {
    let mut sim = quiet(1);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(seconds(12));
    // Always ten seconds behind, on a topic that gets ever busier.
    for records in 1..30 {
        sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
        sim.kafka.produce(TOPIC, records * 10);
        sim.stays_ok_for(seconds(10));
    }
}

#[test]
fn a_steady_backlog_is_not_falling_behind() {
    let mut sim = busy(1);
    sim.run(minutes(5));
    sim.commit_steadily(5, minutes(5));
    assert_within(sim.age(), 285..=305);
    assert_eq!(sim.status(GROUP), Some(Status::Ok));
    assert_eq!(sim.topic().catch_up, None);
}

#[test]
fn catch_up_is_given_while_a_backlog_shrinks() {
    let mut sim = busy(1);
    sim.run(minutes(10));
    // It gains one offset a second on a backlog of 600.
    sim.commit_steadily(10, minutes(3));
    assert_within(sim.topic().catch_up, 405..=430);
}

#[test]
fn records_behind_an_open_transaction_are_not_waiting() {
    let mut sim = quiet(1);
    sim.kafka.commit_twice(GROUP, TOPIC, 0);
    sim.kafka.produce_in_transaction(TOPIC, 20);
    sim.run(seconds(12));
    sim.stays_ok_for(minutes(10));
    assert_eq!(sim.lag(), Some(20));

    sim.kafka.end_transaction(TOPIC, Content::Record);
    assert_within(sim.time_until_status(Status::Stopped), 120..=130);
}

#[test]
fn a_marker_before_an_open_transaction_is_not_waiting_either() {
    let mut sim = quiet(1);
    sim.kafka.revoke(Right::ReadTopics);
    sim.kafka.produce_in_transaction(TOPIC, 5);
    sim.kafka.end_transaction(TOPIC, Content::Record);
    sim.kafka.produce_in_transaction(TOPIC, 5);
    sim.kafka.commit(GROUP, TOPIC, 5);
    sim.run(seconds(12));
    sim.stays_ok_for(minutes(10));
}

#[test]
fn a_topic_that_the_members_no_longer_read_does_not_count() {
    let mut sim = quiet(1);
    sim.kafka.create_topic("retired", 1);
    sim.kafka.produce("retired", 50);
    sim.kafka.commit(GROUP, "retired", 0);
    sim.kafka.join(GROUP, java("one"));
    sim.run(seconds(10));
    sim.stays_ok_for(minutes(5));
    assert_eq!((sim.lag(), sim.age()), (Some(0), Some(Span::ZERO)));

    sim.kafka.close("one");
    sim.time_until_status(Status::Stopped);
    assert_eq!(sim.lag(), Some(50), "without members, every topic counts");
}

#[test]
fn a_stuck_group_is_still_stuck_just_after_a_start() {
    let mut sim = busy(1);
    sim.kafka.commit_twice(GROUP, TOPIC, 0);
    sim.run(minutes(5));
    sim.restart_lagtail();
    sim.run(seconds(1));
    let mut waited = Span::ZERO;
    while sim.status(GROUP).is_none() {
        sim.run(millis(500));
        waited += millis(500);
    }
    assert_eq!(sim.status(GROUP), Some(Status::Stopped));
    assert_within(waited, 0..=10);
}

#[test]
fn an_old_commit_with_young_records_is_not_stuck_just_after_a_start() {
    let mut sim = quiet(1);
    sim.kafka.commit_twice(GROUP, TOPIC, 0);
    sim.run(minutes(10));
    sim.kafka.produce(TOPIC, 5);
    sim.restart_lagtail();
    sim.run(seconds(12));
    sim.stays_ok_for(seconds(100));
}

#[test]
fn a_group_without_commits_has_no_status() {
    let sim = settled([java("one").committing(CommitHabit::Never)]);
    assert_eq!(sim.status(GROUP), None);
}

#[test]
fn unknown_lag_hides_a_good_status_but_not_a_bad_one() {
    for (unread, status) in [(0, None), (50, Some(Status::Stopped))] {
        let mut sim = quiet(1);
        sim.kafka.create_topic("refunds", 1).leader = SPARE_BROKER;
        sim.kafka.produce(TOPIC, unread);
        sim.kafka.commit_twice(GROUP, TOPIC, 0);
        sim.kafka.commit_twice(GROUP, "refunds", 0);
        sim.run(seconds(2));
        sim.kafka.set_link(SPARE_BROKER, Link::Silent);
        sim.run(minutes(3));
        assert_eq!(sim.status(GROUP), status);
    }
}

#[test]
fn a_member_that_never_starts_on_an_old_backlog_is_stalled_within_a_window() {
    let mut sim = quiet(1);
    for age in (3000..3600).rev() {
        sim.kafka.produce_dated(TOPIC, 1, seconds(age));
    }
    sim.kafka.commit(GROUP, TOPIC, 100);
    sim.kafka
        .join(GROUP, java("one").committing(CommitHabit::Never));
    sim.run(seconds(10));
    assert_within(sim.time_until_status(Status::Stalled), 100..=130);
}
