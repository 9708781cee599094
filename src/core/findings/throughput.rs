//! Findings about members that read as fast as they can, and do not keep up.

use std::collections::BTreeSet;

use super::{Detection, FindingInput};
use crate::core::Name;
use crate::core::diagnosis::capacity::{self, HotPartition};
use crate::core::humanize::{count, exact_span, rate};
use crate::core::lag::readers::{NOTICEABLE, Rates, Reader, median};

/// How much faster than a member its peers must be.
const SLOWER_BY: f64 = 1.25;

pub(super) fn hot_partition(input: &FindingInput) -> Detection {
    let sentence = |HotPartition { owner, flow, share }| {
        format!(
            "{} gets {:.0}% of its topic's writes, {} offsets a second, and {} reads {} in all.",
            flow.describe(),
            share * 100.0,
            rate(flow.rates.written),
            owner.describe(),
            rate(owner.rates().read)
        )
    };
    let hot = capacity::hot_partitions(input.settled_readers());
    Detection {
        evidence: hot.into_iter().map(sentence).collect(),
        advice: "More members will not help, since a partition has one owner. Spread the hot key \
                 over partitions, or make the handler faster.",
    }
}

fn members<'a, 'b>(
    input: &'b FindingInput<'a>,
) -> impl Iterator<Item = &'a Reader<'a>> + use<'a, 'b> {
    input
        .settled_readers()
        .iter()
        .filter(|reader| reader.member.is_some())
}

fn topics<'a>(reader: &Reader<'a>) -> BTreeSet<&'a Name> {
    reader.flows.iter().map(|flow| flow.topic).collect()
}

fn host<'a>(reader: &Reader<'a>) -> Option<&'a Name> {
    Some(&reader.member?.who.client_host)
}

/// The other members that do the same work.
fn peers<'a>(reader: &Reader, input: &FindingInput<'a>) -> Vec<&'a Reader<'a>> {
    let own_topics = topics(reader);
    members(input)
        .filter(|other| !std::ptr::addr_eq(*other, reader) && topics(other) == own_topics)
        .collect()
}

/// Each slow member, with the rate of its peers.
fn slow_members<'a>(input: &FindingInput<'a>) -> Vec<(&'a Reader<'a>, f64)> {
    let hot = capacity::hot_partitions(input.settled_readers());
    let mut slow = Vec::new();
    for reader in members(input).filter(|reader| reader.cannot_keep_up()) {
        let usual = median(peers(reader, input).iter().map(|peer| peer.rates().read));
        if let Some(usual) = usual
            && usual >= reader.rates().read * SLOWER_BY
            && !hot.iter().any(|hot| std::ptr::eq(hot.owner, reader))
        {
            slow.push((reader, usual));
        }
    }
    slow
}

pub(super) fn slow_member(input: &FindingInput) -> Detection {
    let slow = slow_members(input);
    let is_slow = |reader: &Reader| {
        slow.iter()
            .any(|(other, _)| std::ptr::addr_eq(*other, reader))
    };

    let mut evidence = Vec::new();
    for &(reader, usual) in &slow {
        let mut neighbours = peers(reader, input);
        neighbours.retain(|peer| host(peer) == host(reader));
        let about_the_host = if neighbours.is_empty() {
            "No peer shares its host, so the host may be the cause."
        } else if neighbours.iter().all(|neighbour| is_slow(neighbour)) {
            "Every member on that host is slow, so the slowness follows the host."
        } else {
            "A peer on the same host is not slow, so the slowness does not follow the host."
        };
        evidence.push(format!(
            "{} reads {} offsets a second, and its peers read {}. {about_the_host}",
            reader.describe(),
            rate(reader.rates().read),
            rate(usual)
        ));
    }
    Detection {
        evidence,
        advice: "Restart or move that member, and compare its CPU, memory and network with its \
                 peers'.",
    }
}

pub(super) fn under_provisioned(input: &FindingInput) -> Detection {
    let total = members(input).count();
    let Some(needed) = input
        .diagnosis
        .outlook
        .members_needed
        .filter(|&needed| needed > total)
    else {
        return Detection::default();
    };
    let losing = Vec::from_iter(members(input).filter(|reader| reader.cannot_keep_up()));
    let slow = slow_members(input).len();
    let all: Rates = members(input).map(Reader::rates).sum();

    let is_short_throughout =
        members(input).all(Reader::is_saturated) && all.written > all.read * NOTICEABLE;
    let sentence = if is_short_throughout && losing.len() > slow {
        format!(
            "Every member is saturated. With {}, it reads {} offsets a second, and {} are written.",
            count(total, "member"),
            rate(all.read),
            rate(all.written)
        )
    } else if !losing.is_empty() && slow == 0 && losing.iter().all(|reader| reader.flows.len() > 1)
    {
        // Partitions that do not divide evenly leave some members with more.
        let Rates { read, written } = losing.iter().map(|reader| reader.rates()).sum();
        format!(
            "Too many partitions fall to {} of its {total} members. There it reads {} offsets a \
             second, and {} are written.",
            losing.len(),
            rate(read),
            rate(written)
        )
    } else {
        return Detection::default();
    };

    let partitions = capacity::flows(input.settled_readers()).count();
    let mut evidence = vec![sentence];
    let advice = if needed > partitions {
        let partitions = count(partitions, "partition");
        evidence.push(format!(
            "It would take {needed} members, and there is work for no more than its {partitions}."
        ));
        "The partitions are too few for that many members. Add partitions, or make the handler \
         faster."
    } else {
        evidence.push(format!("It would take {needed} members to keep up."));
        "Add members, and a few more to work off the backlog."
    };
    Detection { evidence, advice }
}

pub(super) fn near_poll_limit(input: &FindingInput) -> Detection {
    let mut evidence = Vec::new();
    for reader in input.diagnosis.readers {
        let limit = reader.member.and_then(|member| member.poll_timeout);
        let batch = input.diagnosis.commit_gaps.batch_time(reader, input.now);
        // A member that outlasts its limit and stays is polling, and only commits rarely.
        if let (Some(limit), Some(batch)) = (limit, batch)
            && (limit * 3 / 4..=limit).contains(&batch.length)
        {
            evidence.push(format!(
                "{} {} {} without a commit while records waited, and its poll limit is {}.",
                reader.describe(),
                if batch.is_open { "has gone" } else { "went" },
                exact_span(batch.length),
                exact_span(limit)
            ));
        }
    }
    Detection {
        evidence,
        advice: "A slightly longer batch will get it evicted. Lower max.poll.records, or raise \
                 max.poll.interval.ms.",
    }
}
