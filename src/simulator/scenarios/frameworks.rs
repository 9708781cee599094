//! What frameworks do by design, each beside a twin that is broken.

use super::*;
use crate::core::frameworks::Framework;
use crate::simulator::client::Poison;

/// A record a minute, and ten a second.
const EXTREMES: [Span; 2] = [minutes(1), millis(100)];

fn written_every(interval: Span) -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
    sim
}

fn checkpoint(sim: &mut Simulation) {
    sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
}

#[test]
fn a_job_with_rare_checkpoints_is_well_from_its_first_until_it_dies() {
    for (interval, beat) in EXTREMES.into_iter().zip([10, 3]).chain([(seconds(1), 10)]) {
        let mut sim = written_every(interval);
        for _ in 0..4 {
            checkpoint(&mut sim);
            sim.run(minutes(beat));
        }
        checkpoint(&mut sim);
        sim.assert_nothing_was_wrong();
        sim.pages_within_twenty_minutes(AlertKind::Stopped);
    }
}

#[test]
fn so_is_one_that_reads_thousands_a_second() {
    let mut sim = quiet(1);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(millis(100)).skewed(200));
    for _ in 0..3 {
        checkpoint(&mut sim);
        sim.run(minutes(3));
    }
    sim.assert_nothing_was_wrong();
}

#[test]
fn a_job_that_commits_once_and_dies_pages_with_both_readings() {
    for interval in EXTREMES {
        let mut sim = written_every(interval);
        checkpoint(&mut sim);
        sim.pages_within_twenty_minutes(AlertKind::Stopped);
        let words = sim.words_of_the_status();
        assert_says(&words, "look at its checkpoints");
        assert_says(&words, "Otherwise start the program");
    }
}

#[test]
fn a_job_that_dies_with_a_backlog_just_before_lagtail_comes_pages_once() {
    let mut sim = busy(1);
    sim.run(minutes(10));
    sim.kafka.commit(GROUP, TOPIC, 0);
    sim.restart_lagtail_after(seconds(1));
    sim.pages_within_twenty_minutes(AlertKind::Stopped);
}

#[test]
fn one_cycle_shows_that_a_job_is_quick_or_that_it_is_slow() {
    for (beat, stopped_after) in [(seconds(10), 120..=135), (minutes(30), 2310..=2325)] {
        let mut sim = busy(1);
        checkpoint(&mut sim);
        sim.run(beat);
        checkpoint(&mut sim);
        sim.run_until(|sim| sim.status(GROUP) != Some(Status::Stopped));
        assert_within(
            sim.time_until_status(Status::Stopped) + seconds(5),
            stopped_after,
        );
    }
}

/// Checkpoints queue up behind a late one, and then all complete within seconds.
#[test]
fn a_job_under_back_pressure_is_steadily_behind_and_pages_once() {
    for cycle in [seconds(170), seconds(270), seconds(330)] {
        let mut sim = busy(4);
        while sim.elapsed() < minutes(40) {
            sim.run(cycle);
            let half = sim.kafka.end(TOPIC) / 2;
            for offset in [half - 60, half - 40, half - 2, half - 1, half] {
                sim.kafka.commit(GROUP, TOPIC, offset);
                sim.run(seconds(2));
            }
            assert!(sim.is_paging() || sim.elapsed() + cycle < minutes(20));
        }
        sim.assert_pages_only(AlertKind::Behind);
        // Until a second checkpoint, nothing tells it from a quick job that has died.
        let mut statuses = sim.subjects(EventKind::Status);
        statuses.pop_if(|last| last == "falling_behind").unwrap();
        assert!(
            statuses.is_empty() || statuses == ["stopped"],
            "{statuses:?}"
        );
    }
}

#[test]
fn a_job_keeps_its_patience_through_a_restart_on_a_compacted_log() {
    let mut sim = busy(1);
    for _ in 0..3 {
        checkpoint(&mut sim);
        sim.run(minutes(5));
        sim.kafka.compact_offsets(1.0, false);
        sim.restart_lagtail();
        sim.run(minutes(5));
        sim.assert_nothing_was_wrong();
    }
}

fn with_a_retry_topic(topic: &str, group: &str, back_off: Span, interval: Span) -> Simulation {
    let mut sim = busy(1);
    sim.kafka.create_topic(topic, 1).traffic = Some(Traffic::every(interval));
    sim.kafka.join(GROUP, java("main"));
    let retrier = Client::java("retrier", topic).committing(CommitHabit::AfterEachBatch);
    sim.kafka.join(
        group,
        Client {
            back_off,
            ..retrier
        },
    );
    sim
}

#[test]
fn records_that_wait_for_their_retry_are_no_trouble() {
    for (topic, back_off) in [
        ("orders-retry", minutes(10)),
        ("orders-retry-1800000", minutes(30)),
    ] {
        for group in [GROUP, "billing-retry"] {
            for interval in [seconds(1), minutes(7)] {
                let mut sim = with_a_retry_topic(topic, group, back_off, interval);
                sim.run(minutes(50));
                sim.assert_nothing_was_wrong();
                assert_eq!(sim.status(group), Some(Status::Ok));
            }
        }
    }
}

#[test]
fn a_retry_consumer_that_never_resumes_pages() {
    let cases = [
        (GROUP, AlertKind::Stalled),
        ("billing-retry", AlertKind::NeverCommitted),
    ];
    for (group, kind) in cases {
        let mut sim = with_a_retry_topic("orders-retry", group, hours(10), seconds(5));
        sim.pages_within_twenty_minutes(kind);
    }
}

#[test]
fn a_retry_topic_excuses_nothing_on_the_main_one() {
    let mut sim = with_a_retry_topic("orders-retry", GROUP, minutes(5), seconds(5));
    sim.run(minutes(8));
    sim.kafka.hang("main");
    assert_within(sim.time_until_status(Status::Stalled), 115..=135);
}

/// Its first member is replaced by one that reads nothing for this long.
fn restoring_for(length: Span, changelog_records: usize) -> Simulation {
    let mut sim = settled([java("one")]);
    sim.set_policy(|policy| policy.framework = Some(Framework::KafkaStreams));
    sim.kafka.create_topic("billing-counts-changelog", 1);
    sim.kafka
        .produce("billing-counts-changelog", changelog_records);
    sim.kafka.close("one");
    let restorer = java("two").committing(CommitHabit::AfterEachBatch);
    sim.kafka.join(
        GROUP,
        Client {
            back_off: length,
            ..restorer
        },
    );
    sim
}

#[test]
fn a_restore_is_named_and_raises_no_alert() {
    let mut sim = restoring_for(hours(1), 1000);
    sim.is_diagnosed_with(FindingKind::RestoringState, seconds(140));
    sim.run(minutes(4));
    sim.kafka.close("two");
    sim.kafka.join(GROUP, java("restored"));
    sim.run(minutes(10));
    assert_eq!(
        (sim.pages(), sim.subjects(EventKind::Status)),
        (vec![], vec![])
    );
}

#[test]
fn a_restore_that_never_ends_pages_and_so_does_an_application_without_state() {
    restoring_for(hours(1), 1000).pages_within_twenty_minutes(AlertKind::Stalled);
    let mut stateless = restoring_for(hours(1), 0);
    assert_within(stateless.run_until(Simulation::is_paging), 415..=440);
}

fn dead_on_its_first_record(framework: Option<Framework>) -> Simulation {
    let thread = java("billing-StreamThread-1-consumer").committing(CommitHabit::AfterEachBatch);
    let poison = Poison {
        partition: 0,
        offset: 0,
        is_fatal: true,
    };
    let mut sim = busy(1);
    sim.set_policy(|policy| policy.framework = framework);
    sim.kafka.join(GROUP, thread.poisoned_by(poison));
    sim
}

#[test]
fn a_streams_application_that_dies_on_its_first_record_has_a_finding() {
    for (framework, expected) in [
        (
            Some(Framework::KafkaStreams),
            vec![AlertKind::NeverCommitted],
        ),
        (None, vec![]),
    ] {
        let mut sim = dead_on_its_first_record(framework);
        sim.run(minutes(8));
        assert_eq!(sim.pages(), expected);
    }
}

#[test]
fn a_dead_streams_application_keeps_its_finding_while_its_topic_cannot_be_sampled() {
    let mut sim = dead_on_its_first_record(Some(Framework::KafkaStreams));
    sim.run(minutes(4));
    sim.kafka.set_link(DATA_BROKER, Link::Silent);
    sim.run(seconds(40));
    assert_eq!(sim.findings(GROUP), [FindingKind::NeverCommitted]);

    sim.kafka.set_link(DATA_BROKER, Link::Prompt);
    sim.run(minutes(4));
    assert!(sim.subjects(EventKind::FindingCleared).is_empty());
    assert_eq!(sim.pages(), [AlertKind::NeverCommitted]);
}

#[test]
fn an_unfinished_record_of_parallel_consumer_waits_long_but_not_for_ever() {
    let stuck = java("one").poisoned_by(Poison {
        partition: 1,
        offset: 20,
        is_fatal: false,
    });
    let mut sim = busy(4);
    sim.set_policy(|policy| policy.framework = Some(Framework::ParallelConsumer));
    sim.kafka.join(GROUP, stuck);
    sim.run(minutes(12));
    sim.assert_nothing_was_wrong();
    assert_within(sim.run_until(Simulation::is_paging), 0..=480);
    assert_says(
        &sim.words_of(FindingKind::BlockedPartition),
        "give up on it",
    );
}

#[test]
fn an_anonymous_group_is_judged_only_while_it_has_members() {
    const ANONYMOUS: &str = "anonymous.3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b";
    let mut sim = busy(1);
    sim.kafka.join(ANONYMOUS, java("one"));
    sim.run(minutes(2));
    sim.kafka.close("one");
    sim.run(minutes(30));
    sim.assert_nothing_was_wrong();

    sim.kafka.join(ANONYMOUS, java("two").stuck_on(0));
    sim.pages_within_twenty_minutes(AlertKind::Stalled);
}

/// Once a minute it commits the source's offset, rounded down to a hundred, if that is news.
fn mirror_for(sim: &mut Simulation, length: i64) {
    for _ in 0..length {
        let translated = sim.kafka.end(TOPIC) / 100 * 100 + 1;
        if sim.kafka.truth().latest_commit(GROUP, TOPIC, 0) < Some(translated) {
            sim.kafka.commit(GROUP, TOPIC, translated);
        }
        sim.run(minutes(1));
    }
}

fn standby(interval: Span) -> Simulation {
    let mut sim = written_every(interval);
    sim.kafka.create_topic("primary.checkpoints.internal", 1);
    sim.kafka.produce(TOPIC, 10);
    sim.run(seconds(10));
    sim
}

#[test]
fn a_mirrored_group_is_well_through_a_failover_drill() {
    for interval in [minutes(1), seconds(10), seconds(1), millis(100)] {
        let mut sim = standby(interval);
        mirror_for(&mut sim, 30);
        sim.kafka.join(GROUP, java("drill"));
        sim.run(minutes(5));
        sim.kafka.close("drill");
        mirror_for(&mut sim, 30);
        sim.assert_nothing_was_wrong();
        assert_eq!(sim.skipped(Skip::Reset), 0);
    }
}

#[test]
fn an_application_that_dies_after_a_failover_pages() {
    let mut sim = standby(seconds(1));
    mirror_for(&mut sim, 5);
    sim.kafka.join(GROUP, java("one"));
    sim.run(minutes(5));
    sim.kafka.close("one");
    sim.pages_within_twenty_minutes(AlertKind::Stopped);
}

#[test]
fn a_member_that_polls_and_takes_nothing_may_be_paused() {
    // Only Java's own timer commits in place. Otherwise it must outlast its poll limit.
    for (commits, after) in [
        (CommitHabit::InPoll(seconds(5)), 140),
        (CommitHabit::AfterEachBatch, 380),
    ] {
        let mut sim = settled([java("one")]);
        sim.kafka.close("one");
        let paused = Client {
            back_off: hours(10),
            ..java("two").committing(commits)
        };
        sim.kafka.join(GROUP, paused);
        sim.is_diagnosed_with(FindingKind::Paused, seconds(after));
        assert_says(
            &sim.words_of(FindingKind::Paused),
            "two on 10.0.0.1 polls and takes nothing",
        );
    }
}

#[test]
fn the_commits_of_a_go_client_do_not_prove_that_it_polls() {
    let mut sim = settled([java("one")]);
    sim.kafka.close("one");
    let hung = Client {
        back_off: hours(10),
        poll_limit: seconds(60),
        ..java("kgo")
    };
    sim.kafka.join(GROUP, hung);
    sim.raises_only_for(&[], minutes(10));
    sim.assert_pages_only(AlertKind::Stalled);
}

#[test]
fn a_slow_member_is_told_of_its_own_clients_settings() {
    let cases = [
        ("consumer-billing-1", "max.poll.interval.ms"),
        ("sarama", "Consumer.Group.Rebalance.Timeout"),
        ("kafkajs", "heartbeat()"),
    ];
    for (name, setting) in cases {
        let slow = java(name).committing(CommitHabit::AfterEachBatch);
        let mut sim = written_every(seconds(5));
        let client = Client {
            poll_limit: seconds(60),
            ..slow.taking_per_batch(seconds(50))
        };
        sim.kafka.join(GROUP, client);
        sim.run(seconds(20));
        sim.time_until_raised(FindingKind::NearPollLimit);
        let words = sim.words_of(FindingKind::NearPollLimit);
        assert_says(&words, setting);
        assert_eq!(
            words.contains("poll"),
            name.starts_with("consumer-"),
            "{words}"
        );
    }
}

#[test]
fn the_ratio_of_dead_letters_follows_the_writes_at_any_pace() {
    for interval in EXTREMES {
        for (one_in, expected) in [(1, 900..=1100), (20, 0..=100)] {
            let mut sim = written_every(interval);
            sim.kafka.create_topic("orders-dlt", 1).traffic =
                Some(Traffic::every(interval * one_in));
            sim.run(minutes(13));
            let ratios = sim
                .lagtail()
                .store()
                .dead_letter_ratios(sim.lagtail().now());
            let [(pair, thousandths)] = &ratios[..] else {
                panic!("there are {} ratios", ratios.len());
            };
            assert_eq!(&*pair.topic, TOPIC);
            assert!(expected.contains(thousandths), "{thousandths}");
        }
    }
}

#[test]
fn a_few_dead_letters_on_a_quiet_topic_give_no_ratio() {
    let mut sim = quiet(1);
    sim.kafka.create_topic("orders-dlt", 1);
    sim.run(minutes(2));
    for topic in [TOPIC, "orders-dlt"] {
        sim.kafka.produce(topic, 9);
    }
    sim.run_while_checking(minutes(10), |sim| {
        assert!(
            sim.lagtail()
                .store()
                .dead_letter_ratios(sim.lagtail().now())
                .is_empty()
        )
    });
}
