//! Members that time out, come back, and start on the same records again.

use super::*;

const LOOP: FindingKind = FindingKind::NoProgressLoop;

/// These members read well, and then each batch takes this long.
fn slowed(members: &[Client], batch: Span, interval: Span) -> Simulation {
    let mut sim = quiet(3);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(interval));
    for client in members {
        sim.kafka.join(GROUP, client.clone());
    }
    sim.run(minutes(6));
    for client in members {
        sim.kafka.set_time_per_batch(&client.name, batch);
    }
    sim
}

/// Returns the finding's words.
#[track_caller]
fn loops_steadily(mut sim: Simulation) -> String {
    sim.pages_within_twenty_minutes(AlertKind::Stalled);
    sim.assert_raised_once(LOOP);
    let mut statuses = sim.subjects(EventKind::Status);
    statuses.retain(|it| it != "ok");
    assert_eq!(statuses, ["stalled"]);
    for kind in sim.findings(GROUP) {
        let words = sim.words_of(kind);
        assert!(
            !words.contains("exception") && !words.contains("reset"),
            "{words}"
        );
    }
    sim.words_of(LOOP)
}

#[test]
fn kafkajs_members_outlast_their_session() {
    for interval in [millis(100), minutes(1)] {
        let members = ["one", "two", "three"].map(|name| Client::kafkajs(name, TOPIC));
        let words = loops_steadily(slowed(&members, seconds(60), interval));
        assert_says(&words, "run into their 30 s session timeout");
        assert_says(&words, "raise sessionTimeout");
    }
}

#[test]
fn java_members_outlast_their_poll_limit() {
    for protocol in [Protocol::Eager, Protocol::Kip848] {
        for commits in [CommitHabit::AfterEachBatch, CommitHabit::InPoll(seconds(5))] {
            let members = ["consumer-billing-1", "consumer-billing-2"]
                .map(|name| java(name).using(protocol).committing(commits));
            for members in [&members[..1], &members] {
                let words = loops_steadily(slowed(members, minutes(6), seconds(1)));
                assert_says(&words, "run into their 5 min poll limit");
                assert_says(&words, "Lower max.poll.records");
            }
        }
    }
}

#[test]
fn two_timeouts_that_cannot_be_told_apart_are_both_named() {
    let client = Client {
        poll_limit: seconds(40),
        ..java("one").committing(CommitHabit::AfterEachBatch)
    };
    let words = loops_steadily(slowed(&[client], seconds(48), seconds(1)));
    assert_says(
        &words,
        "their 40 s poll limit or their 45 s session timeout",
    );
}

#[test]
fn a_group_that_has_never_got_through_a_batch_loops_too() {
    let mut sim = busy(1);
    let client = java("one").committing(CommitHabit::AfterEachBatch);
    sim.kafka.join(GROUP, client.taking_per_batch(minutes(6)));
    loops_steadily(sim);
}

#[test]
fn it_outlasts_a_restart_of_lagtail_and_ends_with_the_first_progress() {
    let client = java("one").committing(CommitHabit::AfterEachBatch);
    let mut sim = slowed(&[client], minutes(6), seconds(1));
    sim.run(minutes(20));
    sim.restart_lagtail();
    sim.run(seconds(30));
    assert!(sim.findings(GROUP).contains(&LOOP));

    sim.kafka.crash("one");
    sim.kafka.join(GROUP, java("mended"));
    assert_within(sim.run_until(|sim| !sim.is_paging()), 0..=120);
    assert!(!sim.findings(GROUP).contains(&LOOP));
}

#[test]
fn one_eviction_or_evictions_with_progress_are_no_loop() {
    let client = java("one").committing(CommitHabit::AfterEachBatch);
    let mut sim = slowed(&[client], Span::ZERO, seconds(1));
    for _ in 0..3 {
        sim.kafka.set_time_per_batch("one", minutes(6));
        sim.run(seconds(10));
        sim.kafka.set_time_per_batch("one", Span::ZERO);
        sim.run(minutes(7));
    }
    assert!(
        !sim.subjects(EventKind::FindingRaised)
            .contains(&LOOP.label().into())
    );
}

#[test]
fn a_member_that_hangs_for_good_leaves_its_group_stopped() {
    let mut sim = settled([java("one")]);
    sim.kafka.hang("one");
    sim.pages_within_twenty_minutes(AlertKind::Stopped);
    assert_eq!(sim.findings(GROUP), []);
}

#[test]
fn members_that_keep_crashing_on_their_first_batch_are_not_told_to_raise_a_limit() {
    let client = java("one").committing(CommitHabit::InPoll(seconds(5)));
    let mut sim = settled([client.clone()]);
    for _ in 0..10 {
        sim.kafka.crash("one");
        sim.run(minutes(1));
        sim.kafka
            .join(GROUP, client.clone().taking_per_batch(minutes(1)));
        sim.run(seconds(5));
    }
    sim.assert_pages_only(AlertKind::Stalled);
    for kind in sim.findings(GROUP) {
        assert!(!sim.words_of(kind).contains("max.poll"));
    }
}
