//! Finds which ways of leaving fit the clues. A reason is given only if just one does.

use super::clues::{Clues, Witness};
use super::{Evidence, Reason, Verdict};
use crate::core::base::humanize::exact_span;
use crate::core::base::time::Span;
use crate::core::cluster::broker_log::Exit;
use crate::core::frameworks::{Client, Habits};
use crate::core::record::member::Identity;

/// The others hear of a departure at their next heartbeat, 3 seconds by default, and then rejoin.
const NOTICE: Span = Span::from_secs(5);
/// The same with nothing to spare, where a poll limit is so short that it must be.
const LEAST_NOTICE: Span = Span::from_millis(3300);

/// Which ways of leaving could have caused a silence.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub clean: bool,
    pub session_timeout: bool,
    pub poll_timeout: bool,
}

impl Fit {
    /// The member stopped working at some time between its last sign of life and the commit that
    /// it failed to make. It was gone at once, or a timeout later.
    pub fn of(clues: &Clues) -> Self {
        let earliest = clues.silence - clues.hidden;
        let due = clues.commit_due.unwrap_or(Span::FOREVER);
        let stopped_by = due + NOTICE;
        let least_notice = clues
            .poll_limit
            .map_or(NOTICE, |limit| (limit / 2).clamp(LEAST_NOTICE, NOTICE));
        let follows = |timeout: Span, at_most_sooner: Span| {
            clues.silence >= timeout - at_most_sooner && earliest <= timeout + stopped_by
        };

        // A session runs from the last heartbeat, which can be before the last commit.
        let session = clues.session_timeout;
        let heartbeat = (session / 3).min(NOTICE);
        let mut fit = Self {
            clean: earliest <= due + least_notice,
            session_timeout: follows(session, heartbeat),
            poll_timeout: clues.commits_without_polling,
        };
        if let Some(limit) = clues.poll_limit {
            // A handler can commit part of a batch before it hangs, so the limit may strike early.
            let interval = clues.commit_interval.unwrap_or_default();
            let early = (limit / 10).max(interval).min(limit / 3);
            fit.poll_timeout |= follows(limit, early);
            fit.poll_timeout |= clues.may_linger && follows(limit + session, heartbeat * 2);
        }
        // Before either timeout could strike, only the member itself can have ended its stay.
        fit.clean |= !fit.session_timeout && !fit.poll_timeout && clues.silence < session;
        fit.clean &= !clues.never_says_goodbye;
        fit
    }
}

pub(super) fn judge(clues: &Clues) -> Verdict {
    let fit = Fit::of(clues);
    let (evidence, (reason, because)) = match clues.witness {
        None => (Evidence::Timing, by_timing(clues, fit)),
        Some(Witness::Record) => (
            Evidence::Record,
            after_a_goodbye(clues, fit, "its record shows"),
        ),
        Some(Witness::BrokerLog(exit)) => (Evidence::BrokerLog, by_the_broker(clues, fit, exit)),
    };
    Verdict {
        reason,
        evidence,
        because,
    }
}

pub(super) fn session_words(clues: &Clues) -> String {
    format!("its {} session timeout", exact_span(clues.session_timeout))
}

fn limit_words(clues: &Clues) -> String {
    let name = Client::name_of_the_limit(clues.client);
    match clues.poll_limit {
        Some(limit) => format!("its {} {name}", exact_span(limit)),
        None => format!("a {name}"),
    }
}

pub(super) fn poll_words(clues: &Clues) -> String {
    let words = limit_words(clues);
    let has_lingered = |limit| clues.silence >= limit + clues.session_timeout * 3 / 4;
    if clues.may_linger && clues.poll_limit.is_some_and(has_lingered) {
        format!("{words} and then {}", session_words(clues))
    } else {
        words
    }
}

fn by_timing(clues: &Clues, fit: Fit) -> (Reason, String) {
    let unknown = |why: &str| (Reason::Unknown, why.to_owned());
    if clues.commits_without_polling {
        return unknown("but may have been committing without polling");
    }
    match (fit.clean, fit.session_timeout, fit.poll_timeout) {
        (true, false, false) => (Reason::Clean, "too soon for either timeout".into()),
        (false, true, false) => (
            Reason::SessionTimeout,
            format!("which matches {}", session_words(clues)),
        ),
        (false, false, true) => (
            Reason::PollTimeout,
            format!("which matches {}", poll_words(clues)),
        ),
        (false, false, false) => {
            let limit = limit_words(clues);
            unknown(&format!(
                "which matches neither {} nor {limit}",
                session_words(clues)
            ))
        }
        _ if clues.commit_interval.is_none() => unknown("and had not been committing steadily"),
        _ if clues.hidden > NOTICE => unknown("during a long rebalance that hides when it went"),
        (true, ..) if clues.commit_due <= clues.commit_interval && clues.commit_due.is_some() => {
            unknown("which fits both a clean shutdown and a timeout")
        }
        (true, ..) => unknown("but may simply have had nothing to read"),
        (false, true, true) => unknown("which matches both its session timeout and its poll limit"),
    }
}

/// Clients also say goodbye when they outlast their poll limit.
fn after_a_goodbye(clues: &Clues, fit: Fit, source: &str) -> (Reason, String) {
    let said_goodbye = format!("and {source} that it said goodbye");
    if !fit.poll_timeout {
        (Reason::Clean, said_goodbye)
    } else if !fit.clean && !clues.commits_without_polling {
        (
            Reason::PollTimeout,
            format!("which matches {}, {said_goodbye}", poll_words(clues)),
        )
    } else {
        (
            Reason::Unknown,
            format!("{said_goodbye}, which it would also do at its poll limit"),
        )
    }
}

fn by_the_broker(clues: &Clues, fit: Fit, exit: Exit) -> (Reason, String) {
    let logged = |what: &str| format!("and the broker logged that {what}");
    let expired = logged("its session expired");
    match exit {
        Exit::Closed => (Reason::Clean, logged("it was being closed")),
        Exit::PollTimeout => (Reason::PollTimeout, logged("its poll limit expired")),
        Exit::HeldUpARebalance => (
            Reason::PollTimeout,
            logged("a rebalance gave up waiting for it"),
        ),
        Exit::Left => after_a_goodbye(clues, fit, "the broker logged"),
        Exit::SessionExpired => {
            let limit = clues.poll_limit.unwrap_or(Span::FOREVER);
            let may_have_hung = clues.may_linger && fit.poll_timeout && clues.silence > limit;
            match (may_have_hung, fit.session_timeout) {
                (false, _) => (Reason::SessionTimeout, expired),
                (true, false) => (
                    Reason::PollTimeout,
                    format!("which matches {}, {expired}", poll_words(clues)),
                ),
                (true, true) => (
                    Reason::Unknown,
                    format!("{expired}, which can also follow a hang"),
                ),
            }
        }
    }
}

pub(super) fn sentence(who: &Identity, clues: &Clues, verdict: &Verdict) -> String {
    let is_stated = matches!(
        clues.witness,
        Some(Witness::BrokerLog(Exit::Closed | Exit::PollTimeout))
    );
    let habits = Habits::of(clues.framework, false);
    let conclusion = match verdict.reason {
        Reason::Clean if let Some(words) = habits.closing_means => words,
        Reason::SessionTimeout if let Some(words) = habits.silence_means => words,
        Reason::SessionTimeout if Client::heartbeats_between_records(clues.client) => {
            "a slow handler, during which this client sends no heartbeat, or else a crash"
        }
        Reason::Clean if is_stated => "a clean shutdown",
        Reason::Clean => "probably a clean shutdown",
        Reason::PollTimeout if is_stated => "a slow handler",
        Reason::PollTimeout => "probably a slow handler",
        Reason::SessionTimeout if clues.never_says_goodbye => {
            "it stopped and was not back in time, and a static member does not say whether it \
             crashed"
        }
        Reason::SessionTimeout if clues.witness.is_some() => "a crash, a kill or a lost network",
        Reason::SessionTimeout => {
            "probably a crash, a kill or a lost network, unless a handler held it up for that long \
             before it closed"
        }
        Reason::Unknown => "the reason is unknown",
    };
    let since = if clues.has_committed {
        "its last commit"
    } else {
        "it joined, without a commit"
    };
    format!(
        "{} left {} after {since}, {}: {conclusion}.",
        who.describe(),
        exact_span(clues.silence),
        verdict.because
    )
}
