//! The transitions one by one. The simulator's scenarios show them working together.

use std::num::NonZeroU32;

use super::*;
use crate::core::cluster::context::Round;
use crate::core::progress::round::Asked;

fn at(second: i64) -> Now {
    Now::at_second(second)
}

/// It has fetched up to `position`, in a log that ended at 10 when it began.
fn replayed_to(position: i64) -> SourceState {
    let mut state = SourceState::new(true, true, None, at(0));
    state.handle(
        Event::Fetched {
            first_timestamp: None,
            high_watermark: Some(10),
        },
        at(0),
    );
    state.handle(
        Event::Record {
            offset: position - 1,
        },
        at(0),
    );
    state
}

fn synced() -> SourceState {
    let mut state = replayed_to(10);
    pair(&mut state, 0, 10, false);
    state
}

/// Tries to pair, with watermarks from this second.
fn pair(state: &mut SourceState, second: i64, end: i64, is_last: bool) -> Option<Effect> {
    let round = Round {
        number: NonZeroU32::MIN,
        began: at(second),
    };
    let attempt = PairingAttempt {
        round,
        only: None,
        waited: Span::ZERO,
        is_last,
    };
    let watermarks = Some(Watermarks::at_second(second, end));
    state.handle(
        Event::Pairing {
            attempt: &attempt,
            watermarks,
            is_recent: true,
        },
        at(second),
    )
}

fn end_round(state: &mut SourceState, second: i64) {
    let round = RoundSummary {
        began: at(second).instant,
        asked: Asked::Brokers,
        all_answered: true,
        topics: Default::default(),
    };
    let event = Event::RoundEnded {
        round: &round,
        silence_limit: Span::from_secs(30),
    };
    state.handle(event, at(second));
}

#[test]
fn the_log_is_served_once_the_replay_has_reached_a_sample() {
    let mut state = replayed_to(9);
    assert_eq!(pair(&mut state, 0, 10, true), None);
    assert_eq!(
        (state.progress().stage, state.progress().left_to_replay),
        (Stage::Replaying, 1)
    );

    assert_eq!(
        state.handle(Event::Marker { next: 10 }, at(1)),
        Some(Effect::ReplayEnded)
    );
    assert_eq!(state.progress().stage, Stage::AwaitingLag);
    assert!(!state.serving().logged_offsets);

    assert_eq!(
        pair(&mut state, 1, 10, false),
        Some(Effect::Synced {
            as_of: at(1).instant
        })
    );
    assert_eq!(state.progress().stage, Stage::Done);
    assert!(state.serving().logged_offsets && state.serving().logged_membership);
}

#[test]
fn a_replay_that_meets_an_open_transaction_is_polled() {
    let mut state = replayed_to(7);
    assert_eq!(
        state.handle(Event::End { stable: 7 }, at(1)),
        Some(Effect::StartPolling)
    );
    assert_eq!(state.serving().source, Source::Unavailable);

    state.handle(Event::Polled, at(2));
    assert!(!state.serving().polled_offsets, "it has no lag yet");
    end_round(&mut state, 2);
    assert!(state.serving().polled_offsets && !state.serving().logged_membership);
    assert_eq!(
        (state.serving().source, state.progress().stage),
        (Source::Poll, Stage::Done)
    );
}

#[test]
fn a_tail_that_stays_behind_its_sample_is_blocked() {
    let mut state = synced();
    assert_eq!(pair(&mut state, 5, 11, false), Some(Effect::WaitForTail));
    assert!(!state.orders(at(5)).poll);
    assert_eq!(pair(&mut state, 5, 11, true), Some(Effect::StartPolling));
    assert!(state.orders(at(5)).poll);
}

#[test]
fn the_tail_takes_over_only_at_a_sample_from_after_the_poll() {
    let mut state = synced();
    pair(&mut state, 5, 11, true);
    state.handle(Event::Polled, at(7));
    state.handle(Event::Record { offset: 10 }, at(8));

    assert_eq!(pair(&mut state, 6, 11, false), Some(Effect::WaitForTail));
    assert_eq!(
        pair(&mut state, 8, 11, false),
        Some(Effect::Synced {
            as_of: at(8).instant
        })
    );

    // A poll that was still under way is then dropped.
    state.handle(Event::Polled, at(9));
    assert_eq!(state.serving().source, Source::Tail);
}

#[test]
fn a_denied_fetch_is_tried_again_after_15_seconds() {
    let mut state = synced();
    let denial = Event::FetchFailed(TailFailure::Denied);
    assert_eq!(state.handle(denial, at(10)), Some(Effect::StartPolling));
    assert!(state.serving().logged_offsets && !state.serving().logged_membership);
    assert_eq!(state.orders(at(25)).fetch_from, None);
    assert_eq!(state.orders(at(26)).fetch_from, Some(FetchFrom::Offset(10)));

    state.handle(
        Event::Fetched {
            first_timestamp: None,
            high_watermark: Some(10),
        },
        at(26),
    );
    assert!(state.serving().logged_membership && !state.progress().denied);
}

#[test]
fn an_offset_out_of_range_is_a_loss_unless_nothing_was_read() {
    let out_of_range = Event::FetchFailed(TailFailure::OutOfRange);
    let mut fresh = SourceState::new(true, true, None, at(0));
    assert_eq!(fresh.handle(out_of_range, at(0)), None);
    assert_eq!(fresh.orders(at(0)).fetch_from, Some(FetchFrom::Beginning));

    assert!(matches!(
        synced().handle(out_of_range, at(1)),
        Some(Effect::Rebuild(_))
    ));
}

#[test]
fn a_tail_is_stuck_after_ten_seconds_only_if_records_wait() {
    for (end, expected) in [(10, None), (11, Some(Effect::Reconnect))] {
        let mut state = synced();
        pair(&mut state, 5, end, false);
        assert_eq!(state.handle(Event::Tick, at(10)), None);
        assert_eq!(state.handle(Event::Tick, at(11)), expected);

        state.handle(Event::Reconnected, at(11));
        assert_eq!(state.handle(Event::Tick, at(12)), None);
    }
}

#[test]
fn a_long_suspension_shows_on_the_wall_clock_alone() {
    let resumed = Now {
        wall: at(13 * 3600).wall,
        ..at(5)
    };
    assert!(matches!(
        synced().handle(Event::Tick, resumed),
        Some(Effect::Rebuild(_))
    ));
}

#[test]
fn a_partition_without_watermarks_becomes_unavailable() {
    let mut state = synced();
    end_round(&mut state, 30);
    assert_eq!(state.serving().source, Source::Tail);
    end_round(&mut state, 31);
    assert_eq!(state.serving().source, Source::Unavailable);
}

#[test]
fn a_topic_that_was_created_while_lagtail_watched_has_no_history() {
    for (written_at, is_live) in [(100, true), (90, false)] {
        let mut state = SourceState::new(true, true, Some(at(100)), at(105));
        let first_timestamp = Some(at(written_at).broker_time());
        state.handle(
            Event::Fetched {
                first_timestamp,
                high_watermark: Some(3),
            },
            at(105),
        );
        state.handle(Event::Record { offset: 0 }, at(105));
        assert_eq!(state.cursor().is_live(), is_live);
    }
}
