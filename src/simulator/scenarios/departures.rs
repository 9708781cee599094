//! Why members leave. The core's own tests have the exact bounds of each reason.

use super::*;
use crate::core::members::rebalance::{Departure, Evidence, Reason};

/// A group in which `leaves` has been reading beside a member that stays.
fn pair(leaves: Client) -> Simulation {
    settled([
        Client {
            name: "stays".into(),
            ..leaves.clone()
        },
        leaves,
    ])
}

#[track_caller]
fn departure(sim: &mut Simulation) -> Departure {
    sim.run_until(|sim| !sim.newest_rebalance().left.is_empty());
    sim.newest_rebalance().left[0].clone()
}

#[track_caller]
fn assert_unknown(sim: &mut Simulation, because: &str) {
    let departure = departure(sim);
    assert_eq!(departure.probable_reason, Reason::Unknown);
    assert!(
        departure.explanation.contains(because),
        "{}",
        departure.explanation
    );
}

#[test]
fn each_ending_has_its_reason_live_and_in_a_replay() {
    for (library, protocol) in COMMON_CLIENTS {
        for (end, reason) in ENDINGS {
            let client = Client::new(library, protocol, "leaves", TOPIC);
            let mut sim = pair(client);
            end(&mut sim.kafka, "leaves");
            let live = departure(&mut sim);
            assert_eq!(
                live.probable_reason, reason,
                "{library:?}, {protocol:?}: {live:?}"
            );
            let counters = sim.view(GROUP).rebalances.unwrap();
            assert_eq!(counters.left[reason as usize], 1);

            sim.restart_lagtail();
            sim.run(seconds(1));
            assert_eq!(departure(&mut sim).explanation, live.explanation);
        }
    }
}

#[test]
fn the_sentence_gives_the_evidence() {
    let mut sim = pair(java("leaves"));
    sim.kafka.hang("leaves");
    let expected = "leaves on 10.0.0.1 left 5 min 5 s after its last commit, which matches its 5 \
        min \
                    poll limit: probably a slow handler.";
    assert_eq!(departure(&mut sim).explanation, expected);
}

#[test]
fn a_member_that_never_committed_is_unknown() {
    let mut sim = pair(java("leaves").committing(CommitHabit::Never));
    sim.kafka.crash("leaves");
    assert_unknown(&mut sim, "after it joined, without a commit");
}

#[test]
fn a_member_that_left_too_soon_for_a_timeout_closed_however_rarely_it_committed() {
    let mut sim = quiet(1);
    sim.kafka.join(
        GROUP,
        java("leaves").committing(CommitHabit::AfterEachBatch),
    );
    for _ in 0..2 {
        sim.kafka.produce(TOPIC, 1);
        sim.run(seconds(10));
    }
    sim.kafka.close("leaves");
    assert_eq!(departure(&mut sim).probable_reason, Reason::Clean);
}

#[test]
fn silence_on_a_quiet_topic_proves_nothing_unless_it_commits_on_a_timer() {
    let crash_when_quiet = |client| {
        let mut sim = pair(client);
        sim.kafka.topic(TOPIC).traffic = None;
        sim
    };
    let mut sim = crash_when_quiet(java("leaves").committing(CommitHabit::AfterEachBatch));
    sim.kafka.crash("leaves");
    assert_unknown(&mut sim, "may simply have had nothing to read");

    let mut sim = crash_when_quiet(java("leaves"));
    sim.run(seconds(20));
    sim.kafka.crash("leaves");
    assert_eq!(departure(&mut sim).probable_reason, Reason::SessionTimeout);
}

#[test]
fn in_a_replay_only_others_reading_on_shows_that_records_waited() {
    let mut sim = settled([java("alone").committing(CommitHabit::AfterEachBatch)]);
    sim.kafka.crash("alone");
    assert_eq!(departure(&mut sim).probable_reason, Reason::SessionTimeout);

    sim.restart_lagtail();
    sim.run(seconds(1));
    assert_unknown(&mut sim, "may simply have had nothing to read");
}

#[test]
fn a_gap_that_fits_both_timeouts_or_neither_is_unknown() {
    let mut sim = pair(Client {
        poll_limit: seconds(45),
        ..java("leaves")
    });
    sim.kafka.crash("leaves");
    assert_unknown(&mut sim, "matches both");

    let mut sim = pair(java("leaves"));
    sim.kafka.hang("leaves");
    sim.run(minutes(2));
    sim.kafka.crash("leaves");
    assert_unknown(&mut sim, "matches neither");
}

#[test]
fn a_member_that_went_on_committing_in_one_place_is_unknown() {
    let mut sim = pair(java("leaves"));
    sim.kafka.hang("leaves");
    sim.run(seconds(10));
    // As a client's commit timer does, in a thread of its own.
    for _ in 0..12 {
        sim.kafka.repeat_commits(GROUP);
        sim.run(seconds(5));
    }
    sim.kafka.crash("leaves");
    assert_unknown(&mut sim, "may have been committing without polling");
}

#[test]
fn a_slow_survivor_hides_when_a_member_went() {
    let mut sim = pair(java("leaves"));
    sim.kafka.set_time_per_record("stays", seconds(22));
    sim.run(seconds(1));
    sim.kafka.close("leaves");
    assert_unknown(&mut sim, "long rebalance");
}

#[test]
fn the_newer_protocol_s_session_timeout_comes_from_the_settings_or_the_flag() {
    let crash = |may_read_settings: bool, flags| {
        let client = Client {
            session_timeout: seconds(90),
            ..java("leaves")
        };
        let mut sim = pair(client.using(Protocol::Kip848));
        if !may_read_settings {
            sim.kafka.revoke(Right::DescribeConfigs);
        }
        sim.restart_with(flags);
        sim.run(seconds(20));
        sim.kafka.crash("leaves");
        let live = departure(&mut sim).probable_reason;

        sim.restart_lagtail();
        sim.run(seconds(15));
        assert_eq!(departure(&mut sim).probable_reason, live);
        live
    };
    assert_eq!(crash(true, &[]), Reason::SessionTimeout);
    assert_eq!(crash(false, &[]), Reason::Unknown);
    assert_eq!(
        crash(false, &[("rebalance.session-timeout", "90s")]),
        Reason::SessionTimeout
    );
    assert_eq!(
        crash(true, &[("rebalance.session-timeout", "10s")]),
        Reason::Unknown
    );
}

#[test]
fn a_static_member_of_the_newer_protocol_shows_its_goodbye_in_a_record() {
    let client = java("leaves").using(Protocol::Kip848).with_static_id();
    let mut sim = pair(client.clone());
    sim.kafka.close("leaves");
    let closed = departure(&mut sim);
    assert_eq!(
        (closed.probable_reason, closed.evidence),
        (Reason::Clean, Some(Evidence::Record))
    );

    let mut sim = pair(client);
    sim.kafka.crash("leaves");
    assert_eq!(departure(&mut sim).probable_reason, Reason::SessionTimeout);
}

#[test]
fn a_clean_close_on_a_topic_that_went_quiet_a_session_ago_is_no_crash() {
    let mut sim = pair(java("leaves").committing(CommitHabit::AfterEachBatch));
    sim.kafka.topic(TOPIC).traffic = None;
    sim.run(seconds(50));
    sim.kafka.close("leaves");
    assert_unknown(&mut sim, "may simply have had nothing to read");
}
