//! Members have timed out twice, one time after another, and no offset has moved since the first.
//! For a session timeout it takes three times. The group is then `stalled`.
//!
//! Make the work between two polls shorter, or raise the timeout that it names.

use crate::core::base::humanize::{count, exact_span, span};
use crate::core::base::time::Span;
use crate::core::frameworks::Client;
use crate::core::judge::measures::stays::{Stay, advice, one_after_another, stays};
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::members::rebalance::Departure;

/// The loop has ended once this many percent of its cycle have passed without a timeout.
const OVERDUE_PERCENT: u32 = 200;

#[derive(Debug)]
pub struct NoProgressLoop {
    times: usize,
    /// From the first of those timeouts to the last.
    length: Span,
    /// Each timeout that fits, with its name. There are two where they are close to each other, and
    /// none where members are polled.
    timeouts: Vec<(Span, &'static str)>,
    last_stay: Span,
    /// Otherwise the members die, which a poison record can cause.
    is_a_slow_handler: bool,
    advice: &'static str,
}

fn timeouts_that_fit(stay: &Stay) -> Vec<(Span, &'static str)> {
    if stay.looks_timed_out {
        return Vec::new();
    }
    let mut timeouts = Vec::new();
    if stay.outlasted_its_poll_limit() {
        let name = Client::name_of_the_limit(stay.departure.client());
        timeouts.push((stay.poll_limit(), name));
    }
    if stay.may_have_outlasted_its_session() {
        timeouts.push((stay.session_timeout(), "session timeout"));
    }
    timeouts
}

/// A group without commits cannot show that.
fn records_waited_through(stay: &Stay, group: &GroupFacts) -> bool {
    let began = group.now.instant_at(stay.from);
    let mut lags = group
        .committed()
        .filter_map(|(_, it)| it.lag_at_this_commit());
    group.offsets.is_empty()
        || lags.any(|lag| {
            let waiting_since = lag.waiting_since();
            waiting_since.is_some_and(|since| since <= began || lag.was_waiting_from_the_start())
        })
}

impl Rule for NoProgressLoop {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(rebalances) = group.rebalances else {
            return Verdict::Unknown;
        };
        let moves = || group.committed().map(|(_, it)| it.moved_at());
        let Some(last_rebalance) = rebalances.back() else {
            return group.clear_if_polled_for(group.rules.churn_window);
        };
        if moves().any(|at| at >= last_rebalance.at) {
            return Verdict::Clear;
        }
        let progress_at = moves().max();
        let all = stays(rebalances.iter().map(AsRef::as_ref)).into_iter();
        let run = one_after_another(
            all.filter(|it| Some(it.until) > progress_at && it.ended_in_a_timeout()),
        );
        let [.., before, last] = &run[..] else {
            // Polling does not show whether the members that have left so far timed out.
            let is_a_doubt = |it: &Departure| it.stint.is_some() && !it.made_progress();
            return Verdict::clear_unless(last_rebalance.left.iter().any(is_a_doubt));
        };

        // Two crashes can be chance. Nothing but a slow handler outlasts a poll limit.
        let needed = if last.outlasted_its_poll_limit() {
            2
        } else {
            3
        };
        let cycle = last.until.since(before.until);
        let overdue = (cycle * OVERDUE_PERCENT / 100).max(group.rules.status_window);
        let longest_cycle = (last.poll_limit() + group.rules.churn_window) * 2;
        if run.len() < needed || cycle > longest_cycle || group.log_time.since(last.until) > overdue
        {
            return Verdict::Clear;
        }
        if !records_waited_through(last, group) {
            return Verdict::clear_unless(group.is_blind());
        }
        Verdict::Holds(Self {
            times: run.len(),
            length: last.until.since(run[0].until),
            timeouts: timeouts_that_fit(last),
            last_stay: last.length(),
            is_a_slow_handler: last.ended_in_a_slow_handler(),
            advice: advice(&run, group),
        })
    }

    fn evidence(&self) -> Vec<String> {
        let (times, length) = (count(self.times, "time"), span(self.length));
        let named = |(length, name): &(Span, &str)| format!("their {} {name}", exact_span(*length));
        let timeouts = Vec::from_iter(self.timeouts.iter().map(named)).join(" or ");
        let what = if timeouts.is_empty() {
            format!("left {} after they joined,", span(self.last_stay))
        } else {
            format!("run into {timeouts}")
        };
        vec![
            format!("Members have {what} {times} in {length}, and no offset has moved."),
            "Each time, they come back and start on the same records again.".into(),
        ]
    }

    fn advice(&self) -> &'static str {
        self.advice
    }

    fn hold(&self) -> Hold {
        Hold::None
    }

    fn stops_the_members(&self) -> bool {
        self.is_a_slow_handler
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_two_stays_as_long_as_the_poll_limit_and_ends_when_the_next_is_overdue() {
        let check = |stays: &[(i64, i64)]| NoProgressLoop::check(&with_stays(stays));
        assert!(words(check(&[(670, 370), (310, 10)])).contains("poll limit 2 times in 6 min"));
        assert!(check(&[(310, 10)]).is_clear());
        assert!(check(&[(670, 570), (310, 210)]).is_clear());
        assert!(check(&[(1390, 1090), (1030, 730)]).is_clear());
        assert!(NoProgressLoop::check(&facts()).is_unknown());
    }
}
