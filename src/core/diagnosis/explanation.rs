//! The evidence for a bad status, and what to do about it.

use std::collections::BTreeMap;

use crate::core::Name;
use crate::core::cluster::Cluster;
use crate::core::humanize::{count, list, rate, span};
use crate::core::lag::committed::CommittedOffset;
use crate::core::lag::offsets::TopicOffsets;
use crate::core::lag::readers::{Rates, Reader};
use crate::core::lag::status::{Status, Stuck};
use crate::core::membership::{Membership, coverage};
use crate::core::rules::Rules;
use crate::core::time::Now;

/// How many members or topics a status names.
const MOST_LINES: usize = 5;

#[derive(Debug)]
pub struct Explanation {
    pub evidence: Vec<String>,
    pub advice: &'static str,
}

/// What a status was judged from.
pub struct Grounds<'a> {
    pub status: Status,
    pub stuck: &'a [Stuck<'a>],
    pub topics: &'a [&'a TopicOffsets],
    pub readers: &'a [Reader<'a>],
    pub membership: Option<&'a Membership>,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    pub now: Now,
}

/// `None` unless the status is bad.
pub fn explain(grounds: &Grounds) -> Option<Explanation> {
    let (mut evidence, advice) = match grounds.status {
        Status::Ok => return None,
        // It has moved since it was judged.
        Status::Stopped | Status::Stalled if grounds.stuck.is_empty() => return None,
        Status::LosingData => (
            losses(grounds),
            "Raise the topic's retention to stop the loss, and then get the group reading faster \
             than the topic is written.",
        ),
        Status::Stopped => (
            vec![format!(
                "It has no members, and {}.",
                waiting(&Vec::from_iter(grounds.stuck), grounds)
            )],
            "Start the application, or delete the group if it is retired.",
        ),
        Status::Stalled => (
            stalls(grounds),
            "Look in that consumer's log and threads for a handler that hangs or keeps retrying.",
        ),
        Status::FallingBehind => (
            shortfalls(grounds),
            "Unless a finding names one partition or member, add members or make the handler \
             faster.",
        ),
    };
    evidence.truncate(MOST_LINES);
    Some(Explanation { evidence, advice })
}

fn losses(grounds: &Grounds) -> Vec<String> {
    let mut evidence = Vec::new();
    for topic in grounds.topics {
        let lost_on = |committed: &CommittedOffset| committed.lag().map_or(0, |lag| lag.lost());
        let lost: i64 = topic.committed().map(lost_on).sum();
        if lost > 0 {
            let losers = topic.committed().filter(|committed| lost_on(committed) > 0);
            evidence.push(format!(
                "{} of {} {} went unread, and can no longer be read.",
                count(lost as usize, "offset"),
                topic.name(),
                list(losers.map(|committed| committed.partition().to_string()))
            ));
        }
    }
    if evidence.is_empty() {
        evidence.push("Records were deleted from a partition that it has yet to commit on.".into());
    }
    evidence
}

fn waiting(stuck: &[&Stuck], grounds: &Grounds) -> String {
    let names = list(
        stuck
            .iter()
            .map(|stuck| format!("{} {}", stuck.topic, stuck.committed.partition())),
    );
    let ages = stuck
        .iter()
        .filter_map(|stuck| stuck.committed.age(grounds.rules, grounds.now));
    match ages.max() {
        Some(age) => format!("records have waited up to {} on {names}", span(age)),
        None => format!("records are waiting on {names}"),
    }
}

fn stalls(grounds: &Grounds) -> Vec<String> {
    let mut owners: BTreeMap<(&Name, i32), String> = BTreeMap::new();
    if let Some(membership) = grounds.membership {
        for (topic, partition, member) in coverage::owners(membership, grounds.cluster) {
            owners.insert((topic, partition), member.who.describe());
        }
    }
    let mut by_owner: BTreeMap<Option<&String>, Vec<&Stuck>> = BTreeMap::new();
    for stuck in grounds.stuck {
        let owner = owners.get(&(stuck.topic, stuck.committed.partition()));
        by_owner.entry(owner).or_default().push(stuck);
    }

    let sentence = |(owner, stuck): (Option<&String>, Vec<&Stuck>)| {
        let waiting = waiting(&stuck, grounds);
        let who = owner.map_or("The group", String::as_str);
        format!("{who} commits no progress where {waiting}.")
    };
    by_owner.into_iter().map(sentence).collect()
}

fn shortfalls(grounds: &Grounds) -> Vec<String> {
    let mut evidence = Vec::new();
    for topic in grounds.topics {
        if topic.is_losing_ground(grounds.rules) != Some(true) {
            continue;
        }
        let name = topic.name();
        let flows = super::capacity::flows(grounds.readers).filter(|flow| flow.topic == name);
        let Rates { read, written } = flows.map(|flow| flow.rates).sum();
        evidence.push(if written > read && rate(written) != rate(read) {
            format!(
                "It reads {} offsets a second of {name}, and {} are written.",
                rate(read),
                rate(written)
            )
        } else {
            format!("Its delay on {name} keeps rising.")
        });
    }
    evidence
}
