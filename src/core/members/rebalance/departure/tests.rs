use super::clues::Witness;
use super::*;
use crate::core::cluster::broker_log::Exit;
use crate::core::record::member::Member;

/// Of a member with default timeouts, which committed every 5 seconds while records kept coming.
fn silent_for(seconds: i64) -> Clues {
    Clues {
        has_committed: true,
        silence: Span::from_secs(seconds),
        commit_due: Some(Span::from_secs(5)),
        commit_interval: Some(Span::from_secs(5)),
        session_timeout: Span::from_secs(45),
        poll_limit: Some(Span::from_secs(300)),
        ..Clues::default()
    }
}

fn departure(clues: Clues) -> Departure {
    Departure::new(Member::new("pod-1", None, "pod", "/10.0.0.1").who, clues)
}

fn reason(clues: Clues) -> Reason {
    departure(clues).probable_reason
}

#[test]
fn a_silence_matches_the_timeout_that_caused_it() {
    let cases = [
        (1, Reason::Clean),
        (39, Reason::Clean),
        (40, Reason::SessionTimeout),
        (55, Reason::SessionTimeout),
        (56, Reason::Unknown),
        (269, Reason::Unknown),
        (270, Reason::PollTimeout),
        (310, Reason::PollTimeout),
        (311, Reason::Unknown),
    ];
    for (seconds, expected) in cases {
        assert_eq!(reason(silent_for(seconds)), expected, "after {seconds} s");
    }
}

#[test]
fn no_sentence_contradicts_itself_through_rounding() {
    assert_eq!(
        departure(silent_for(311)).explanation,
        "pod on 10.0.0.1 left 5 min 11 s after its last commit, which matches neither its 45 s \
         session timeout nor its 5 min poll limit: the reason is unknown."
    );
}

#[test]
fn timing_alone_allows_for_a_handler_that_retried_and_then_closed() {
    let explanation = departure(silent_for(47)).explanation;
    assert!(explanation.ends_with("unless a handler held it up for that long before it closed."));
}

#[test]
fn a_member_that_may_linger_can_take_both_timeouts() {
    let lingering = Clues {
        may_linger: true,
        ..silent_for(347)
    };
    assert_eq!(reason(lingering), Reason::PollTimeout);
    assert_eq!(reason(silent_for(347)), Reason::Unknown);
}

#[test]
fn a_short_poll_limit_is_told_from_a_close_if_commits_are_frequent() {
    let committing_every = |millis| Clues {
        commit_due: Some(Span::from_millis(millis)),
        commit_interval: Some(Span::from_millis(millis)),
        poll_limit: Some(Span::from_secs(5)),
        ..silent_for(5)
    };
    assert_eq!(reason(committing_every(200)), Reason::PollTimeout);
    let explanation = departure(committing_every(5000)).explanation;
    assert!(explanation.contains("fits both a clean shutdown and a timeout"));
}

#[test]
fn only_a_long_rebalance_hides_the_moment() {
    let after_rebalancing_for = |seconds| Clues {
        hidden: Span::from_secs(seconds),
        ..silent_for(47)
    };
    assert_eq!(reason(after_rebalancing_for(44)), Reason::Unknown);
    assert_eq!(reason(after_rebalancing_for(3)), Reason::SessionTimeout);
}

#[test]
fn the_broker_s_line_is_weighed_with_the_timing() {
    let cases = [
        (Exit::Closed, 47, Reason::Clean),
        (Exit::PollTimeout, 3, Reason::PollTimeout),
        (Exit::Left, 47, Reason::Clean),
        (Exit::Left, 302, Reason::PollTimeout),
        (Exit::SessionExpired, 47, Reason::SessionTimeout),
        (Exit::SessionExpired, 347, Reason::PollTimeout),
    ];
    for (exit, seconds, expected) in cases {
        let judged = departure(Clues {
            witness: Some(Witness::BrokerLog(exit)),
            may_linger: true,
            ..silent_for(seconds)
        });
        assert_eq!(judged.probable_reason, expected, "{}", judged.explanation);
        assert_eq!(judged.evidence, Some(Evidence::BrokerLog));
    }
}

#[test]
fn three_doubtful_departures_alike_are_a_loop() {
    let doubtful = |seconds| {
        departure(Clues {
            hidden: Span::from_secs(40),
            ..silent_for(seconds)
        })
    };
    let [first, second, third, unlike] = [46, 49, 47, 20].map(doubtful);
    assert_eq!(judge_as_a_loop(&[&second, &first]), []);
    assert_eq!(judge_as_a_loop(&[&third, &unlike, &first]), []);

    let judged = judge_as_a_loop(&[&third, &second, &first]);
    let reasons: Vec<_> = judged
        .iter()
        .map(|(_, again)| again.probable_reason)
        .collect();
    assert_eq!(reasons, [Reason::SessionTimeout; 3]);
}
