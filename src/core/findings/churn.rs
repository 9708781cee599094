//! Findings about members that keep coming and going.
//!
//! Deploys, autoscalers and jobs do that too. What marks trouble is one stay after another, each of
//! which ends in a timeout or disturbs members that stay on.

use std::collections::BTreeMap;

use super::{Detection, FindingInput};
use crate::core::Name;
use crate::core::humanize::{count, list, span};
use crate::core::membership::GroupType;
use crate::core::rebalance::{Cause, Departure, Reason, Rebalance};
use crate::core::time::{BrokerTime, Span};

/// One member's time in the group, from a join to a departure that are both in the history.
#[derive(Clone, Copy)]
struct Stay<'a> {
    from: BrokerTime,
    until: BrokerTime,
    departure: &'a Departure,
}

impl Stay<'_> {
    fn poll_limit(&self) -> Span {
        Span::from_secs_f64(self.departure.poll_timeout_seconds.unwrap_or(0.0))
    }

    /// A member that hangs on its first batch makes no commit to time it by, but its stay is as
    /// long as its poll limit. Some clients then take a session timeout more to be removed.
    fn ended_in_a_timeout(&self) -> bool {
        match self.departure.probable_reason {
            Reason::PollTimeout | Reason::SessionTimeout => true,
            Reason::Clean => false,
            Reason::Unknown => {
                let limit = self.poll_limit();
                let session =
                    Span::from_secs_f64(self.departure.session_timeout_seconds.unwrap_or(0.0));
                (limit - limit / 20..=limit + limit / 20 + session)
                    .contains(&self.until.since(self.from))
            }
        }
    }

    /// How long it can take such a member to join, run into its limit, and come back.
    fn cycle(&self) -> Span {
        self.poll_limit() * 3 / 2
    }
}

/// In the order in which they ended. Those of a run that ended with the whole group, as a job's
/// does, are left out unless they ended in a timeout.
fn stays<'a>(input: &FindingInput<'a>) -> Vec<Stay<'a>> {
    let mut joined_at: BTreeMap<&Name, BrokerTime> = BTreeMap::new();
    let mut stays = Vec::new();
    for rebalance in input.rebalances() {
        for who in &rebalance.joined {
            joined_at.insert(who.key(), rebalance.at);
        }
        for departure in &rebalance.left {
            if let Some(from) = joined_at.remove(departure.who.key()) {
                stays.push(Stay {
                    from,
                    until: rebalance.at,
                    departure,
                });
            }
        }
        if rebalance.members == 0 {
            stays.retain(Stay::ended_in_a_timeout);
        }
    }
    stays
}

/// The longest run of stays of which each began after the one before had ended. Replicas that came
/// and went together count once.
fn one_after_another<'a>(stays: impl IntoIterator<Item = Stay<'a>>) -> Vec<Stay<'a>> {
    let mut run: Vec<Stay> = Vec::new();
    for stay in stays {
        if run
            .last()
            .is_none_or(|last| stay.from >= last.until && stay.until > last.until)
        {
            run.push(stay);
        }
    }
    run
}

pub(super) fn storm(input: &FindingInput) -> Detection {
    let window_began = input.now.broker_time() - input.rules.churn_window;
    let is_counted = |rebalance: &&Rebalance| rebalance.at >= window_began && rebalance.members > 0;
    let recent: Vec<&Rebalance> = input.rebalances().filter(is_counted).collect();
    if recent.len() < input.rules.storm_rebalances {
        return Detection::default();
    }
    let with_cause = |cause| {
        recent
            .iter()
            .filter(|rebalance| rebalance.cause == Some(cause))
            .count()
    };
    let run = one_after_another(
        stays(input)
            .into_iter()
            .filter(|stay| stay.from >= window_began),
    );

    // A stay costs two rebalances, unless one member's leaving and the next one's joining share
    // one.
    let by_members = with_cause(Cause::MemberJoined)
        + with_cause(Cause::MemberLeft)
        + with_cause(Cause::MemberReplaced);
    let by_stays = by_members.min(run.len() * 2);
    let needless =
        by_stays + with_cause(Cause::Unexplained) + with_cause(Cause::SubscriptionChanged);
    if needless < input.rules.storm_rebalances {
        return Detection::default();
    }

    let causes = Cause::ALL.iter().filter(|&&cause| with_cause(cause) > 0);
    let causes = list(causes.map(|&cause| format!("{} {}", with_cause(cause), cause.label())));
    let total = count(recent.len(), "rebalance");
    let window = span(input.rules.churn_window);
    let mut evidence = vec![format!("{total} in {window}: {causes}.")];
    if let Some(latest) = run.last() {
        evidence.push(latest.departure.explanation.clone());
    }
    Detection {
        evidence,
        advice: advice_for(&run, input.membership.group_type),
    }
}

pub(super) fn flapping(input: &FindingInput) -> Detection {
    let mut by_client: BTreeMap<String, Vec<Stay>> = BTreeMap::new();
    for stay in stays(input) {
        by_client
            .entry(stay.departure.who.describe())
            .or_default()
            .push(stay);
    }

    let mut evidence = Vec::new();
    let mut all = Vec::new();
    for (who, stays) in by_client {
        let Some((run, window)) = flapping_run(&stays, input) else {
            continue;
        };
        let times = count(run.len(), "time");
        evidence.push(format!(
            "{who} joined and left {times} in {}.",
            span(window)
        ));
        if let Some(latest) = run.last() {
            evidence.push(latest.departure.explanation.clone());
        }
        all.extend(run);
    }
    Detection {
        evidence,
        advice: advice_for(&all, input.membership.group_type),
    }
}

/// One client's stays that make it flapping, and the window that they fall in.
fn flapping_run<'a>(stays: &[Stay<'a>], input: &FindingInput) -> Option<(Vec<Stay<'a>>, Span)> {
    let now = input.now.broker_time();
    let needed = input.rules.flapping_departures;
    let window = input.rules.churn_window;
    let run = one_after_another(
        stays
            .iter()
            .copied()
            .filter(|stay| stay.from >= now - window),
    );
    if run.len() >= needed {
        return Some((run, window));
    }

    // Evictions cannot come faster than the member's own limit allows, so their window fits that.
    let evictions = || stays.iter().copied().filter(Stay::ended_in_a_timeout);
    let latest = evictions().next_back()?;
    let longer_window = window.max(latest.cycle() * needed.try_into().unwrap_or(u32::MAX));
    let run =
        one_after_another(evictions().filter(|stay| stay.until >= latest.until - longer_window));
    let goes_on = now.since(latest.until) <= window.max(latest.cycle());
    (run.len() >= needed && goes_on).then_some((run, longer_window))
}

fn holds_for_most(stays: &[Stay], test: impl Fn(&Stay) -> bool) -> bool {
    stays.iter().filter(|stay| test(stay)).count() * 2 > stays.len()
}

/// A static id would only hide such a loop.
fn is_failing_at_once(stays: &[Stay]) -> bool {
    holds_for_most(stays, |stay| !stay.departure.made_progress())
}

fn advice_for(stays: &[Stay], group_type: GroupType) -> &'static str {
    let mostly = |reason| holds_for_most(stays, |stay| stay.departure.probable_reason == reason);
    if group_type == GroupType::ZooKeeper {
        "Members restart, or lose their ZooKeeper session. Look for crashes and long pauses, or \
         raise zookeeper.session.timeout.ms."
    } else if mostly(Reason::PollTimeout) {
        "Handlers outlast the poll limit. Lower max.poll.records, or raise max.poll.interval.ms."
    } else if mostly(Reason::SessionTimeout) {
        "Members die or lose the network. Look for out-of-memory kills, failed probes and long \
         pauses."
    } else if is_failing_at_once(stays) {
        "Members close soon after they join, having read nothing. Look in their logs for an \
         exception at start or on the first record."
    } else {
        "Find why members keep restarting or rejoining. A group.instance.id on each lets it \
         restart without a rebalance."
    }
}
