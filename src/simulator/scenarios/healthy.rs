//! Healthy groups that look like trouble.

use super::*;

#[test]
fn a_consumer_that_commits_rarely_is_well_until_it_misses_its_beat() {
    for beat in [3, 10].map(minutes) {
        for (mut sim, client) in sweep(1) {
            let habit = match client.library {
                Library::Java | Library::KafkaJs => CommitHabit::InPoll(beat),
                Library::Librdkafka => CommitHabit::InBackground(beat),
            };
            let patient = Client {
                poll_limit: hours(1),
                ..client
            };
            sim.kafka.join(GROUP, patient.committing(habit));
            sim.run(beat * 3 + seconds(20));
            sim.stays_well_for(beat * 3);
            assert_eq!(sim.status(GROUP), Some(Status::Ok));

            sim.kafka.crash("one");
            assert!(sim.time_until_status(Status::Stopped) < beat * 2);
        }
    }
}

#[test]
fn a_job_is_well_until_it_misses_its_run() {
    for beat in [1, 4, 15].map(minutes) {
        for (mut sim, client) in sweep(1) {
            for run in 0..6 {
                let wait = |sim: &mut Simulation, length| {
                    if run < 2 {
                        sim.run(length)
                    } else {
                        sim.stays_well_for(length)
                    }
                };
                sim.kafka.join(GROUP, client.clone());
                sim.run(seconds(12));
                wait(&mut sim, seconds(8));
                sim.kafka.close("one");
                wait(&mut sim, beat - seconds(20));
            }
            assert!(sim.time_until_status(Status::Stopped) <= beat / 4 + minutes(2));
        }
    }
}

/// Replaces four pods one by one, with this long between a start or stop and the next.
fn deploy(sim: &mut Simulation, protocol: Protocol, version: u32, step: Span) {
    for number in 0..4 {
        let name = format!("v{version}-{number}");
        sim.kafka.join(GROUP, java(&name).using(protocol));
        sim.stays_well_for(step);
        sim.kafka.close(&format!("v{}-{number}", version - 1));
        sim.stays_well_for(step);
    }
}

fn first_pods(protocol: Protocol) -> impl Iterator<Item = Client> {
    (0..4).map(move |number| java(&format!("v0-{number}")).using(protocol))
}

const PROTOCOLS: [Protocol; 3] = [Protocol::Eager, Protocol::Cooperative, Protocol::Kip848];

#[test]
fn two_deploys_in_five_minutes_are_no_storm() {
    for protocol in PROTOCOLS {
        for step in [4, 9, 17].map(seconds) {
            let mut sim = settled(first_pods(protocol));
            deploy(&mut sim, protocol, 1, step);
            deploy(&mut sim, protocol, 2, step);
            sim.stays_well_for(minutes(6));
        }
    }
}

#[test]
fn a_deploy_of_young_pods_is_no_storm() {
    for protocol in PROTOCOLS {
        let mut sim = busy(4);
        for pod in first_pods(protocol) {
            sim.kafka.join(GROUP, pod);
            sim.run(seconds(10));
        }
        deploy(&mut sim, protocol, 1, seconds(12));
        sim.stays_well_for(minutes(6));
    }
}

#[test]
fn an_autoscaler_on_a_four_minute_cycle_is_no_storm() {
    let extras = ["extra-1", "extra-2", "extra-3"];
    for protocol in PROTOCOLS {
        let mut sim = settled([java("one").using(protocol)]);
        for _ in 0..5 {
            for name in extras {
                sim.kafka.join(GROUP, java(name).using(protocol));
                sim.stays_well_for(seconds(15));
            }
            sim.stays_well_for(seconds(75));
            for name in extras {
                sim.kafka.close(name);
                sim.stays_well_for(seconds(15));
            }
            sim.stays_well_for(seconds(75));
        }
    }
}

#[test]
fn a_quick_kip848_deploy_is_counted_and_not_stuck() {
    let pod = |name: String| java(&name).using(Protocol::Kip848);
    let mut sim = busy(60);
    for number in 0..20 {
        sim.kafka.join(GROUP, pod(format!("old-{number}")));
    }
    sim.run(minutes(6));
    let before = sim.detail(GROUP).history.len();

    for number in 0..20 {
        sim.kafka.join(GROUP, pod(format!("new-{number}")));
        sim.stays_well_for(seconds(4));
        sim.kafka.close(&format!("old-{number}"));
        sim.stays_well_for(seconds(4));
    }
    assert!(sim.detail(GROUP).history.len() >= before + 5);
    sim.stays_well_for(minutes(3));
}

#[test]
fn a_steady_delay_with_uneven_commits_is_not_falling_behind() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sim = quiet(1);
        sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(millis(100)));
        sim.run(minutes(5));
        for _ in 0..150 {
            sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC) - 3000);
            sim.run(millis(100));
            sim.stays_well_for(millis(random.i64(4400..5400)));
        }
        assert_eq!(sim.status(GROUP), Some(Status::Ok));
    }
}

#[test]
fn an_abandoned_console_consumer_is_muted() {
    let mut sim = busy(1);
    sim.kafka.commit("console-consumer-48213", TOPIC, 0);
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.run(minutes(3));
    assert!(sim.view("console-consumer-48213").is_muted());
    assert!(!sim.view(GROUP).is_muted());
}

/// The group has read the five records of a transaction, and its marker is left.
fn before_a_marker(may_read: bool) -> Simulation {
    let mut sim = quiet(1);
    if !may_read {
        sim.kafka.revoke(Right::ReadTopics);
    }
    sim.kafka.produce_in_transaction(TOPIC, 5);
    sim.kafka.end_transaction(TOPIC, Content::Record);
    sim.kafka
        .join(GROUP, java("one").committing(CommitHabit::AfterEachBatch));
    sim.run(seconds(30));
    assert_eq!(sim.lag(), Some(1));
    sim
}

#[test]
fn a_marker_that_retention_deletes_is_no_loss() {
    for may_read in [true, false] {
        let mut sim = before_a_marker(may_read);
        sim.kafka.delete_records(TOPIC, 6);
        sim.stays_well_for(minutes(5));
        sim.restart_lagtail();
        sim.run(seconds(2));
        sim.stays_well_for(minutes(5));
        assert_eq!(sim.skipped(Skip::Retention), 0);
    }
}

#[test]
fn aborted_records_after_the_last_commit_are_no_stall() {
    for may_read in [true, false] {
        for aborted in [1, 500] {
            let mut sim = before_a_marker(may_read);
            sim.kafka.produce_in_transaction(TOPIC, aborted);
            sim.run(seconds(10));
            sim.kafka.end_transaction(TOPIC, Content::Aborted);
            sim.stays_well_for(minutes(10));
            assert!(sim.age() <= Some(Span::ZERO), "it is not behind either");

            sim.kafka.delete_records(TOPIC, i64::MAX);
            sim.stays_well_for(minutes(1));
        }
    }
}

#[test]
fn a_client_that_commits_one_short_is_told_so_and_is_not_stalled() {
    for (mut sim, client) in sweep(2) {
        sim.kafka
            .join(GROUP, client.committing(CommitHabit::OneShort));
        sim.run(minutes(2));
        sim.kafka.topic(TOPIC).traffic = None;
        sim.run_while_checking(minutes(10), |sim| {
            assert_eq!(sim.status(GROUP).unwrap_or(Status::Ok), Status::Ok);
        });
        assert_eq!(sim.findings(GROUP), [FindingKind::OffByOneCommits]);
    }
}

#[test]
fn a_member_that_hangs_on_the_last_record_is_stalled_and_not_one_short() {
    let mut sim = settled([java("one").committing(CommitHabit::AfterEachBatch)]);
    sim.kafka.topic(TOPIC).traffic = None;
    sim.run(seconds(30));
    sim.kafka.hang("one");
    sim.kafka.produce(TOPIC, 1);
    assert_within(sim.time_until_status(Status::Stalled), 120..=135);
    assert_eq!(sim.findings(GROUP), []);
}

#[test]
fn a_first_commit_may_take_four_minutes() {
    let mut sim = busy(2);
    let client = java("one").committing(CommitHabit::InPoll(minutes(4)));
    sim.kafka.join(GROUP, client);
    sim.run(seconds(10));
    sim.raises_only_for(&[], minutes(15));
}

#[test]
fn a_first_commit_may_come_between_a_sample_and_its_judging() {
    for delay in (0..8).map(seconds) {
        let mut sim = busy(2);
        let client = java("one").committing(CommitHabit::InPoll(hours(1)));
        sim.kafka.join(GROUP, client);
        sim.run(minutes(4));
        // The next round waits two seconds for the tail of another offsets partition.
        sim.kafka.begin_transactional_commit("other", TOPIC, 0);
        sim.run(delay);
        sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
        sim.run(seconds(30));
        sim.assert_nothing_was_wrong();
    }
}
