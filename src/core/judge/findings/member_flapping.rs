//! One client on one host joined and left 3 times in 5 minutes. Timeouts cannot come that fast, so
//! for them it is 3 times in 4.5 times its poll limit, or twice in 3 times if it outlasted that
//! limit.
//!
//! See [why it leaves](rebalancing.md#why-members-leave).

use std::collections::BTreeMap;

use crate::core::base::humanize::{count, span};
use crate::core::base::time::{BrokerTime, Span};
use crate::core::judge::measures::stays::{
    Stay, advice, hold_for_a_burst, one_after_another, stays,
};
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::members::rebalance::Departure;

/// A member joins, runs into its poll limit and comes back within this many percent of that limit.
const CYCLE_PERCENT: u32 = 150;

#[derive(Debug)]
pub struct MemberFlapping {
    /// Each client's last departure, how often it left, and in what time.
    clients: Vec<(Departure, usize, Span)>,
    advice: &'static str,
    hold: Hold,
}

fn cycle(stay: &Stay) -> Span {
    stay.poll_limit() * CYCLE_PERCENT / 100
}

/// Whether the client's next departure would not yet be overdue.
fn is_recent(stay: &Stay, now: BrokerTime, group: &GroupFacts) -> bool {
    now.since(stay.until) <= group.rules.churn_window.max(cycle(stay))
}

/// One client's stays that make it flapping at this time, and the window that they fall in.
fn flapping<'a>(
    stays: &[Stay<'a>],
    now: BrokerTime,
    group: &GroupFacts,
) -> Option<(Vec<Stay<'a>>, Span)> {
    let (needed, window) = (group.rules.flapping_departures, group.rules.churn_window);
    let ended = || stays.iter().copied().filter(|stay| stay.until <= now);
    let run = one_after_another(ended().filter(|stay| stay.from >= now - window));
    if run.len() >= needed {
        return Some((run, window));
    }

    let slow_run = |ending: fn(&Stay<'a>) -> bool, needed: usize| {
        let latest = ended().rfind(ending)?;
        let longer = window.max(cycle(&latest) * needed as u32);
        let run =
            one_after_another(ended().filter(|it| ending(it) && it.until >= latest.until - longer));
        (run.len() >= needed && is_recent(&latest, now, group)).then_some((run, longer))
    };
    // No deploy evicts a member at its poll limit, so that takes one repeat fewer.
    slow_run(Stay::ended_in_a_timeout, needed)
        .or_else(|| slow_run(Stay::outlasted_its_poll_limit, (needed - 1).max(2)))
}

impl Rule for MemberFlapping {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let Some(rebalances) = group.rebalances else {
            return Verdict::Unknown;
        };
        let now = group.log_time;
        let stays = stays(rebalances.iter().map(AsRef::as_ref));
        // A history reaches back for days, and naming its clients is most of this rule's work.
        if !stays.iter().any(|stay| is_recent(stay, now, group)) {
            return group.clear_if_polled_for(group.rules.churn_window);
        }

        let mut by_client: BTreeMap<String, Vec<Stay>> = BTreeMap::new();
        for stay in stays {
            by_client
                .entry(stay.departure.who.describe())
                .or_default()
                .push(stay);
        }

        let (mut clients, mut all, mut hold) = (Vec::new(), Vec::new(), Hold::Watched);
        for stays in by_client.values() {
            let Some((run, window)) = flapping(stays, now, group) else {
                continue;
            };
            let held_before = flapping(stays, now - group.rules.hold, group).is_some();
            if held_before || run.iter().all(Stay::outlasted_its_poll_limit) {
                hold = Hold::Logged(group.rules.hold);
            }
            clients.push(Verdict::Holds((
                run[run.len() - 1].departure.clone(),
                run.len(),
                window,
            )));
            all.extend(run);
        }
        clients.push(group.clear_if_polled_for(group.rules.churn_window));
        Verdict::from_iter(clients).map(|clients| Self {
            clients,
            advice: advice(&all, group),
            hold: hold_for_a_burst(&all, group).unwrap_or(hold),
        })
    }

    fn evidence(&self) -> Vec<String> {
        let sentences = |(last, times, window): &(Departure, usize, Span)| {
            let (who, times) = (last.who.describe(), count(*times, "time"));
            [
                format!("{who} joined and left {times} in {}.", span(*window)),
                last.explanation.clone(),
            ]
        };
        self.clients.iter().flat_map(sentences).collect()
    }

    fn advice(&self) -> &'static str {
        self.advice
    }

    fn hold(&self) -> Hold {
        self.hold
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_three_short_stays_or_two_that_last_the_poll_limit() {
        let check = |stays: &[(i64, i64)]| MemberFlapping::check(&with_stays(stays));
        assert!(words(check(&[(90, 80), (70, 60), (50, 40)])).contains("3 times in 5 min"));
        assert!(check(&[(70, 60), (50, 40)]).is_clear());
        assert!(words(check(&[(630, 330), (310, 10)])).contains("2 times in 15 min"));
        assert!(check(&[(630, 430), (310, 110)]).is_clear());
    }
}
