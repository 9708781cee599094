//! Findings about what the members subscribe to and own.

use std::collections::BTreeMap;

use super::{Detection, FindingInput};
use crate::core::Name;
use crate::core::humanize::{count, list};
use crate::core::membership::{Member, coverage};

fn names(members: &[&Member]) -> String {
    let mut names: Vec<_> = members.iter().map(|member| member.who.describe()).collect();
    names.sort();
    list(names)
}

pub(super) fn mixed_subscriptions(input: &FindingInput) -> Detection {
    let mut readers: BTreeMap<&[Name], Vec<&Member>> = BTreeMap::new();
    for member in input.membership.members.iter() {
        let Some(topics) = &member.subscription else {
            return Detection::default();
        };
        readers.entry(topics).or_default().push(member);
    }
    if readers.len() <= 1 {
        return Detection::default();
    }

    let mut evidence = Vec::new();
    for (topics, members) in readers {
        let topics = if topics.is_empty() {
            "nothing".into()
        } else {
            list(topics)
        };
        let verb = if members.len() == 1 { "reads" } else { "read" };
        evidence.push(format!("{} {verb} {topics}.", names(&members)));
    }
    let advice = "These consumers read different topics under one group id, so restarting one of \
                  them rebalances the others. Give each its own group id.";
    Detection { evidence, advice }
}

pub(super) fn assigned_not_subscribed(input: &FindingInput) -> Detection {
    let mut strays: BTreeMap<(String, &Name), Vec<String>> = BTreeMap::new();
    for (topic, partition, member) in coverage::owners(input.membership, input.cluster) {
        if member.subscribes_to(topic) == Some(false) {
            strays
                .entry((member.who.describe(), topic))
                .or_default()
                .push(partition.to_string());
        }
    }

    let mut evidence = Vec::new();
    for ((who, topic), partitions) in strays {
        let amount = count(partitions.len(), "partition");
        let numbers = list(partitions);
        evidence.push(format!(
            "{who} owns {amount} of {topic} ({numbers}) and does not subscribe to it."
        ));
    }
    let advice = "Nobody reads these partitions: the client's assignor assumes that all members \
                  subscribe alike. Give each subscription its own group id.";
    Detection { evidence, advice }
}

pub(super) fn idle_members(input: &FindingInput) -> Detection {
    let members = &input.membership.members;
    let idle: Vec<&Member> = members
        .iter()
        .map(AsRef::as_ref)
        .filter(|member| member.is_idle() == Some(true))
        .collect();
    if idle.is_empty() {
        return Detection::default();
    }

    let total = count(members.len(), "member");
    let evidence = vec![format!(
        "Idle, {} of {total}: {}.",
        idle.len(),
        names(&idle)
    )];
    let advice = "A member without partitions adds no throughput, and still causes a rebalance \
                  when \
                  it restarts. Run fewer members or add partitions, unless these are meant as \
                  standbys.";
    Detection { evidence, advice }
}

pub(super) fn unassigned_partitions(input: &FindingInput) -> Detection {
    let mut evidence = Vec::new();
    for (topic, partitions) in coverage::unassigned(input.membership, input.cluster) {
        if let Some(partitions) = partitions
            && !partitions.is_empty()
        {
            let amount = count(partitions.len(), "partition");
            let numbers = list(partitions.iter().map(i32::to_string));
            evidence.push(format!(
                "No subscriber owns {amount} of {topic} ({numbers})."
            ));
        }
    }
    let advice = "Nobody reads these partitions. If they are new, lower the clients' \
                  metadata.max.age.ms; otherwise make every member subscribe to the same topics.";
    Detection { evidence, advice }
}
