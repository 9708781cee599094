//! Misconfigurations and bad patterns, each with its evidence and what to change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::cluster::Cluster;
use super::membership::{Member, Membership};
use super::rebalance::{Cause, Departure, Reason, Rebalance, Tracker};
use super::rules::Rules;
use super::words::{count, list, span};
use super::{Millis, Name, coverage, labelled};

labelled! {
    FindingKind {
        MixedSubscriptions = "mixed_subscriptions",
        AssignedNotSubscribed = "assigned_not_subscribed",
        RebalanceStorm = "rebalance_storm",
        MemberFlapping = "member_flapping",
        StuckRebalance = "stuck_rebalance",
        IdleMembers = "idle_members",
        UnassignedPartitions = "unassigned_partitions",
    }
}

const MAX_EVIDENCE: usize = 20;

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub since: Millis,
    pub evidence: Vec<String>,
    pub advice: &'static str,
    /// False while it waits out its hold time.
    pub raised: bool,
}

pub struct Facts<'a> {
    pub membership: &'a Membership,
    pub tracker: Option<&'a Tracker>,
    pub rebalancing_for: Option<Millis>,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    pub now: Millis,
}

type Detected = Option<(Vec<String>, &'static str)>;

pub fn advance(previous: &[Arc<Finding>], facts: &Facts) -> Vec<Arc<Finding>> {
    use FindingKind::*;
    let recent: Vec<&Rebalance> = (facts.tracker.iter().flat_map(|tracker| &tracker.history))
        .filter(|rebalance| facts.now - rebalance.at <= facts.rules.churn_window)
        .map(|rebalance| &**rebalance)
        .collect();
    let advance_one = |&kind: &FindingKind| {
        let (mut evidence, advice) = match kind {
            MixedSubscriptions => mixed_subscriptions(facts.membership),
            AssignedNotSubscribed => assigned_not_subscribed(facts),
            RebalanceStorm => storm(&recent, facts.rules),
            MemberFlapping => flapping(&recent, facts.rules),
            StuckRebalance => stuck(facts),
            IdleMembers => idle_members(facts.membership),
            UnassignedPartitions => unassigned_partitions(facts),
        }?;
        evidence.truncate(MAX_EVIDENCE);
        // Each step of a rolling deploy changes who is involved, which starts the hold again.
        let is_pattern = matches!(kind, RebalanceStorm | MemberFlapping | StuckRebalance);
        let continues = |it: &&Arc<Finding>| {
            it.kind == kind && (it.raised || is_pattern || it.evidence == evidence)
        };
        let since = previous
            .iter()
            .find(continues)
            .map_or(facts.now, |finding| finding.since);
        let raised = kind == StuckRebalance || facts.now - since >= facts.rules.hold;
        Some(Arc::new(Finding {
            kind,
            since,
            evidence,
            advice,
            raised,
        }))
    };
    FindingKind::ALL.iter().filter_map(advance_one).collect()
}

fn names(members: &[&Member]) -> String {
    let mut names: Vec<_> = members.iter().map(|member| member.who.describe()).collect();
    names.sort();
    list(names)
}

fn mixed_subscriptions(membership: &Membership) -> Detected {
    let mut readers: BTreeMap<&[Name], Vec<&Member>> = BTreeMap::new();
    for member in &membership.members {
        readers
            .entry(member.subscription.as_deref()?)
            .or_default()
            .push(member);
    }
    let line = |(topics, members): (&&[Name], &Vec<&Member>)| {
        let topics = if topics.is_empty() {
            "nothing".into()
        } else {
            list(*topics)
        };
        let verb = if members.len() == 1 { "reads" } else { "read" };
        format!("{} {verb} {topics}.", names(members))
    };
    let advice = "These consumers read different topics under one group id, so restarting one of them rebalances the \
                  others. Give each its own group id.";
    (readers.len() > 1).then(|| (readers.iter().map(line).collect(), advice))
}

fn assigned_not_subscribed(facts: &Facts) -> Detected {
    let mut strays: BTreeMap<(String, &Name), Vec<String>> = BTreeMap::new();
    for (topic, partition, member) in coverage::owners(facts.membership, facts.cluster) {
        if member.subscribes_to(topic) == Some(false) {
            strays
                .entry((member.who.describe(), topic))
                .or_default()
                .push(partition.to_string());
        }
    }
    let lines = strays.into_iter().map(|((who, topic), partitions)| {
        let amount = count(partitions.len(), "partition");
        format!(
            "{who} owns {amount} of {topic} ({}) and does not subscribe to it.",
            list(partitions)
        )
    });
    let advice = "Nobody reads these partitions: the client's assignor assumes that all members subscribe alike. Give \
                  each subscription its own group id.";
    Some((lines.collect::<Vec<_>>(), advice)).filter(|(lines, _)| !lines.is_empty())
}

fn idle_members(membership: &Membership) -> Detected {
    let idle: Vec<&Member> = membership
        .members
        .iter()
        .map(|it| &**it)
        .filter(|it| it.is_idle() == Some(true))
        .collect();
    let advice = "A member without partitions adds no throughput, and still causes a rebalance when it restarts. Run \
                  fewer members or add partitions, unless these are meant as standbys.";
    let total = count(membership.members.len(), "member");
    (!idle.is_empty()).then(|| {
        (
            vec![format!(
                "Idle, {} of {total}: {}.",
                idle.len(),
                names(&idle)
            )],
            advice,
        )
    })
}

fn unassigned_partitions(facts: &Facts) -> Detected {
    let lines = coverage::unassigned(facts.membership, facts.cluster)
        .into_iter()
        .filter_map(|(topic, gaps)| {
            let gaps = gaps.filter(|gaps| !gaps.is_empty())?;
            let numbers = list(gaps.iter().map(i32::to_string));
            Some(format!(
                "No subscriber owns {} of {topic} ({numbers}).",
                count(gaps.len(), "partition")
            ))
        });
    let advice = "Nobody reads these partitions. If they are new, lower the clients' metadata.max.age.ms; otherwise \
                  make every member subscribe to the same topics.";
    Some((lines.collect::<Vec<_>>(), advice)).filter(|(lines, _)| !lines.is_empty())
}

fn stuck(facts: &Facts) -> Detected {
    let open_for = facts
        .rebalancing_for
        .filter(|&open_for| open_for >= facts.rules.stuck_after)?;
    let mut evidence = vec![format!(
        "The rebalance has been open for {}.",
        span(open_for)
    )];
    if !facts.membership.waiting_for.is_empty() {
        evidence.push(format!(
            "It waits for {}.",
            list(
                facts
                    .membership
                    .waiting_for
                    .iter()
                    .map(|who| who.describe())
            )
        ));
    }
    let advice = "A member is not polling, and the group waits for it up to max.poll.interval.ms. Find the handler \
                  that hangs, or lower max.poll.records.";
    Some((evidence, advice))
}

/// Departures of members that had also joined within the window. A rolling deploy has none.
fn short_stays<'a>(recent: &[&'a Rebalance]) -> Vec<&'a Departure> {
    let mut arrived = BTreeSet::new();
    let mut departures = Vec::new();
    for rebalance in recent {
        arrived.extend(rebalance.joined.iter().map(|who| who.key()));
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
        departures
            .iter()
            .filter(|it| it.probable_reason == reason)
            .count()
            * 2
            > departures.len()
    };
    if mostly(Reason::PollTimeout) {
        "Handlers outlast the poll limit. Lower max.poll.records, or raise max.poll.interval.ms."
    } else if mostly(Reason::SessionTimeout) {
        "Members die or lose the network. Look for out-of-memory kills, failed probes and long pauses."
    } else {
        "Find why members keep restarting or rejoining. A group.instance.id on each lets it restart without a rebalance."
    }
}

fn storm(recent: &[&Rebalance], rules: &Rules) -> Detected {
    let counts = |cause| {
        recent
            .iter()
            .filter(|it| it.members > 0 && it.cause == Some(cause))
            .count()
    };
    let departures = short_stays(recent);
    // A short stay costs two rebalances, unless several members came or went together.
    let by_members =
        counts(Cause::MemberJoined) + counts(Cause::MemberLeft) + counts(Cause::MemberReplaced);
    let needless = by_members.min(departures.len() * 2)
        + counts(Cause::Unexplained)
        + counts(Cause::SubscriptionChanged);
    if needless < rules.storm_rebalances {
        return None;
    }
    let causes = Cause::ALL
        .iter()
        .filter(|&&it| counts(it) > 0)
        .map(|&it| format!("{} {}", counts(it), it.label()));
    let total = count(
        recent
            .iter()
            .filter(|rebalance| rebalance.members > 0)
            .count(),
        "rebalance",
    );
    let mut evidence = vec![format!(
        "{total} in {}: {}.",
        span(rules.churn_window),
        list(causes)
    )];
    evidence.extend(
        departures
            .last()
            .map(|departure| departure.explanation.clone()),
    );
    Some((evidence, advice_for(&departures)))
}

fn flapping(recent: &[&Rebalance], rules: &Rules) -> Detected {
    // Replicas can share a client id and host, so only stays that follow one another count as one member's.
    let mut stays: BTreeMap<String, (Vec<&Departure>, BTreeSet<&Name>)> = BTreeMap::new();
    for rebalance in recent {
        for departure in &rebalance.left {
            let (departures, arrived) = stays.entry(departure.who.describe()).or_default();
            if arrived.contains(departure.who.key()) {
                departures.push(departure);
                arrived.clear();
            }
        }
        for who in &rebalance.joined {
            stays.entry(who.describe()).or_default().1.insert(who.key());
        }
    }
    let mut evidence = Vec::new();
    let mut all = Vec::new();
    for (who, (departures, _)) in stays
        .iter()
        .filter(|(_, (it, _))| it.len() >= rules.flapping_departures)
    {
        evidence.push(format!(
            "{who} joined and left {} in {}.",
            count(departures.len(), "time"),
            span(rules.churn_window)
        ));
        evidence.extend(
            departures
                .last()
                .map(|departure| departure.explanation.clone()),
        );
        all.extend(departures);
    }
    (!all.is_empty()).then(|| (evidence, advice_for(&all)))
}
