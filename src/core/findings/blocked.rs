//! The finding for one offset that does not move while the rest do.

use super::{Detection, FindingInput};
use crate::core::diagnosis::capacity::flows;
use crate::core::humanize::{count, quoted, span};
use crate::core::lag::readers::{Flow, Reader};
use crate::core::membership::GroupType;
use crate::core::time::Span;

/// It takes this many owners to blame the record, where the owner at hand shows nothing.
const TELLING_OWNERS: usize = 2;
const DEFAULT_POLL_LIMIT: Span = Span::from_mins(5);

pub(super) fn blocked_partition(input: &FindingInput) -> Detection {
    let mut evidence = Vec::new();
    let mut any_poison = false;
    for owner in input.diagnosis.readers {
        for flow in &owner.flows {
            if !is_stuck(flow, input) || !is_blocked(flow, owner, input) {
                continue;
            }
            evidence.push(describe(flow, owner, input));
            if is_probably_poison(flow, input) {
                any_poison = true;
                evidence.extend(poison(flow, input));
            }
        }
    }
    let advice = if any_poison {
        "Find the record in the consumer's log: it is at that offset, or later in the same batch. \
         Mend the handler, or skip the record."
    } else {
        "Look in the owner's log for a record that it keeps retrying, or a partition that it has \
         paused."
    };
    Detection { evidence, advice }
}

fn is_stuck(flow: &Flow, input: &FindingInput) -> bool {
    let stuck = &input.diagnosis.judgement.stuck;
    let key = (flow.topic, flow.committed.partition());
    stuck
        .binary_search_by_key(&key, |stuck| (stuck.topic, stuck.committed.partition()))
        .is_ok()
}

/// How many owners have given the partition up while its records waited at this commit.
fn former_owners(flow: &Flow) -> usize {
    let lag = flow.committed.lag();
    lag.map_or(0, |lag| lag.former_owners().into())
}

fn is_blocked(flow: &Flow, owner: &Reader, input: &FindingInput) -> bool {
    let is_other = |other: &&Flow| !std::ptr::addr_eq(*other, flow);
    let mut rest = flows(input.diagnosis.readers).filter(is_other);
    let has_moved_on = |other: &Flow| {
        other.travel.latest.moved_at > flow.travel.latest.moved_at + input.patience / 2
    };
    if !rest.any(has_moved_on) {
        return false;
    }

    // A member that hangs stops on all its partitions. One with a backlog may leave a partition
    // waiting for a long time, since clients empty one partition's buffer before the next.
    let siblings = || owner.flows.iter().filter(is_other);
    let reads_on = siblings().any(has_moved_on);
    let is_held_up = |sibling: &Flow| {
        let committed = sibling.committed;
        let has_waited = committed
            .waiting_since()
            .is_some_and(|since| input.now.since(since) >= input.patience / 4);
        let delay = committed
            .served_lag(input.rules, input.now)
            .and_then(|lag| lag.delay_at_commit());
        let has_a_backlog = sibling.is_working_on_a_backlog() || delay >= Some(input.patience / 8);
        has_a_backlog || (has_waited && !(reads_on && is_stuck(sibling, input)))
    };
    let has_time_for_it =
        (reads_on || is_still_polled(flow, owner, input)) && !siblings().any(is_held_up);
    let is_being_read = owner.member.is_some() || input.membership.members.is_empty();
    if has_time_for_it && is_being_read && input.diagnosis.has_settled {
        return true;
    }
    let owners = former_owners(flow);
    owners >= TELLING_OWNERS && siblings().all(|sibling| former_owners(sibling) + 1 < owners)
}

/// A member that is deep in one long batch commits nothing, and is evicted at its limit.
fn is_still_polled(flow: &Flow, owner: &Reader, input: &FindingInput) -> bool {
    let committed = flow.committed;
    let commits_in_place =
        committed.committed_at().since(committed.moved_at()) >= input.patience / 2;
    let limit = owner
        .member
        .and_then(|member| member.poll_timeout)
        .unwrap_or(DEFAULT_POLL_LIMIT);
    let waited = committed
        .waiting_since()
        .map(|since| input.now.since(since));
    commits_in_place || waited > Some(limit + input.patience / 2)
}

/// One earlier owner is enough if the present one has had its chance too.
fn is_probably_poison(flow: &Flow, input: &FindingInput) -> bool {
    former_owners(flow) + usize::from(input.diagnosis.has_settled) >= TELLING_OWNERS
}

fn describe(flow: &Flow, owner: &Reader, input: &FindingInput) -> String {
    let latest = flow.travel.latest;
    let owned = match owner.member {
        Some(member) => format!("Its owner is {}.", member.who.describe()),
        None => "It has no owner.".into(),
    };
    format!(
        "{} has stood at offset {} for {}, while other partitions moved. {owned}",
        flow.describe(),
        latest.commit,
        span(input.now.since(latest.moved_at))
    )
}

fn poison(flow: &Flow, input: &FindingInput) -> [String; 2] {
    let first_unread = flow
        .committed
        .lag()
        .map_or(flow.travel.latest.commit, |lag| lag.next_offset());
    let owners = count(former_owners(flow), "earlier owner");
    let remedy = if input.membership.group_type == GroupType::ZooKeeper {
        // Kafka's tool no longer reaches offsets that are kept there.
        format!(
            "set its offset on {} to {}.",
            flow.describe(),
            first_unread + 1
        )
    } else {
        format!(
            "run: kafka-consumer-groups.sh --bootstrap-server BROKER --group={} --reset-offsets \
             --topic={}:{} --to-offset {} --execute",
            quoted(input.diagnosis.group),
            quoted(flow.topic),
            flow.committed.partition(),
            first_unread + 1
        )
    };
    [
        format!("It also stayed there under {owners}, so this is probably a poison record."),
        format!("To skip it, stop the group and {remedy}"),
    ]
}
