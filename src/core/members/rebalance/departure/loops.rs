//! Repeats are evidence: a silence that matches a timeout once may be chance, and three times is
//! not.

use super::clues::Clues;
use super::judgement::{Fit, poll_words, session_words};
use super::{Departure, Evidence, Reason, Verdict};
use crate::core::base::time::Span;

const REPEATS: usize = 3;
/// How soon after its last sign of life a member in a loop is taken to stop working.
const PROMPTLY: Span = Span::from_secs(6);

/// The timeout that a departure would match, if the one doubt about it were set aside.
///
/// A client that had nothing to read proves nothing by repeating itself: jobs and autoscalers stop
/// after a fixed idle time too.
fn suspected(clues: &Clues) -> Option<Reason> {
    let commit_due = match clues.commit_due {
        Some(due) => due,
        None if !clues.has_committed => PROMPTLY,
        None => return None,
    };
    let fit = Fit::of(&Clues {
        hidden: Span::ZERO,
        commit_due: Some(commit_due),
        ..*clues
    });
    let could_be_a_short_job = clues.commit_due.is_none() && clues.hidden == Span::ZERO;
    match (fit.clean, fit.session_timeout, fit.poll_timeout) {
        _ if clues.commits_without_polling => None,
        (false, true, false) if !could_be_a_short_job && clues.witness.is_none() => {
            Some(Reason::SessionTimeout)
        }
        (false, false, true) => Some(Reason::PollTimeout),
        _ => None,
    }
}

/// Takes one client's departures, newest first. If the latest few form a loop, returns a new
/// judgement for each of them that was unknown, with its position.
pub fn judge_as_a_loop(departures: &[&Departure]) -> Vec<(usize, Departure)> {
    let Some(reason) = departures
        .first()
        .and_then(|latest| suspected(&latest.clues))
    else {
        return Vec::new();
    };
    let is_alike = |departure: &&&Departure| {
        suspected(&departure.clues) == Some(reason)
            && [reason, Reason::Unknown].contains(&departure.probable_reason)
    };
    let run: Vec<_> = departures.iter().take_while(is_alike).collect();
    if run.len() < REPEATS {
        return Vec::new();
    }

    let mut judged = Vec::new();
    for (position, departure) in run.iter().enumerate() {
        if departure.probable_reason != Reason::Unknown {
            continue;
        }
        let timeout = match reason {
            Reason::SessionTimeout => session_words(&departure.clues),
            _ => poll_words(&departure.clues),
        };
        let verdict = Verdict {
            reason,
            evidence: Evidence::Timing,
            because: format!("which matched {timeout} {} times in a row", run.len()),
        };
        let again = Departure::with_verdict(departure.who.clone(), departure.clues, verdict);
        judged.push((position, again));
    }
    judged
}
