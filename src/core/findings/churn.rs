//! Findings about members that keep coming and going.

use std::collections::{BTreeMap, BTreeSet};

use super::{Detection, FindingInput};
use crate::core::Name;
use crate::core::humanize::{count, list, span};
use crate::core::membership::Identity;
use crate::core::rebalance::{Cause, Departure, Reason, Rebalance};

pub(super) fn storm(input: &FindingInput) -> Detection {
    let recent = recent_rebalances(input);
    let counted = || recent.iter().filter(|rebalance| rebalance.members > 0);
    let with_cause = |cause| {
        counted()
            .filter(|rebalance| rebalance.cause == Some(cause))
            .count()
    };
    let departures = short_stays(&recent);

    // A short stay costs two rebalances, unless several members came or went together.
    let by_members = with_cause(Cause::MemberJoined)
        + with_cause(Cause::MemberLeft)
        + with_cause(Cause::MemberReplaced);
    let by_short_stays = by_members.min(departures.len() * 2);
    let needless =
        by_short_stays + with_cause(Cause::Unexplained) + with_cause(Cause::SubscriptionChanged);
    if needless < input.rules.storm_rebalances {
        return Detection::default();
    }

    let causes = Cause::ALL.iter().filter(|&&cause| with_cause(cause) > 0);
    let causes = list(causes.map(|&cause| format!("{} {}", with_cause(cause), cause.label())));
    let total = count(counted().count(), "rebalance");
    let window = span(input.rules.churn_window);
    let mut evidence = vec![format!("{total} in {window}: {causes}.")];
    if let Some(latest) = departures.last() {
        evidence.push(latest.explanation.clone());
    }
    Detection {
        evidence,
        advice: advice_for(&departures),
    }
}

/// One client on one host.
#[derive(Default)]
struct Visitor<'a> {
    /// The ends of its stays.
    departures: Vec<&'a Departure>,
    /// The members that have joined under its name since the last of those.
    arrivals: BTreeSet<&'a Name>,
}

pub(super) fn flapping(input: &FindingInput) -> Detection {
    // Replicas can share a client id and host, so only stays that follow one another count.
    let mut visitors: BTreeMap<String, Visitor> = BTreeMap::new();
    for rebalance in recent_rebalances(input) {
        for departure in &rebalance.left {
            let visitor = visitors.entry(departure.who.describe()).or_default();
            if visitor.arrivals.contains(departure.who.key()) {
                visitor.departures.push(departure);
                visitor.arrivals.clear();
            }
        }
        for who in &rebalance.joined {
            visitors
                .entry(who.describe())
                .or_default()
                .arrivals
                .insert(who.key());
        }
    }
    visitors.retain(|_, visitor| visitor.departures.len() >= input.rules.flapping_departures);

    let mut evidence = Vec::new();
    let mut departures = Vec::new();
    for (who, visitor) in visitors {
        let times = count(visitor.departures.len(), "time");
        let window = span(input.rules.churn_window);
        evidence.push(format!("{who} joined and left {times} in {window}."));
        if let Some(latest) = visitor.departures.last() {
            evidence.push(latest.explanation.clone());
        }
        departures.extend(visitor.departures);
    }
    Detection {
        evidence,
        advice: advice_for(&departures),
    }
}

fn recent_rebalances<'a>(input: &FindingInput<'a>) -> Vec<&'a Rebalance> {
    let window_began = input.now.broker_time() - input.rules.churn_window;
    let history = input.history.into_iter().flatten().map(AsRef::as_ref);
    history
        .filter(|rebalance| rebalance.at >= window_began)
        .collect()
}

/// Departures of members that had also joined within the window. A rolling deploy has none.
fn short_stays<'a>(recent: &[&'a Rebalance]) -> Vec<&'a Departure> {
    let mut arrived = BTreeSet::new();
    let mut departures = Vec::new();
    for rebalance in recent {
        arrived.extend(rebalance.joined.iter().map(Identity::key));
        departures.extend(
            rebalance
                .left
                .iter()
                .filter(|departure| arrived.contains(departure.who.key())),
        );
    }
    departures
}

fn advice_for(departures: &[&Departure]) -> &'static str {
    let mostly = |reason| {
        let matching = departures
            .iter()
            .filter(|departure| departure.probable_reason == reason);
        matching.count() * 2 > departures.len()
    };
    if mostly(Reason::PollTimeout) {
        "Handlers outlast the poll limit. Lower max.poll.records, or raise max.poll.interval.ms."
    } else if mostly(Reason::SessionTimeout) {
        "Members die or lose the network. Look for out-of-memory kills, failed probes and long \
         pauses."
    } else {
        "Find why members keep restarting or rejoining. A group.instance.id on each lets it \
         restart without a rebalance."
    }
}
