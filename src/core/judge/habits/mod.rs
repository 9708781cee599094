//! How long records may wait for a group: a window, or more by its policy or its habits.

mod excuses;
mod runs;

pub use self::excuses::{leave_out_excused_topics, time_to_restore};
pub use self::runs::Runs;
use super::GroupFacts;
use super::measures::stays::{Stay, stays};
use crate::core::base::time::Span;
use crate::core::frameworks::{Framework, Habits};
use crate::core::members::rebalance::Rebalance;
use crate::core::progress::cadence::{LONG_PAUSE, LONGEST_BEAT, patience_for};
use crate::core::progress::committed::CommittedOffset;
use crate::core::record::member::GroupType;

/// Ten minutes by default: the rarest that checkpoints, file rotations and retries commonly are.
const WINDOWS_IN_A_LONG_CYCLE: u32 = 5;

/// How long to wait for something that takes a cycle of unknown length: 12.5 minutes by default,
/// so that a group which is broken still alerts within 20.
pub fn first_patience(group: &GroupFacts) -> Span {
    let cycle = group.rules.status_window * WINDOWS_IN_A_LONG_CYCLE;
    cycle + cycle / 4
}

/// Sets the group's habits, and returns the framework that they are from.
pub fn recognise(group: &mut GroupFacts) -> Option<Framework> {
    let topics = group.topics.iter().chain(&group.baselines);
    let framework = (group.policy.and_then(|policy| policy.framework))
        .or(group.origin.framework())
        .or(group.connector.holds().then_some(Framework::Connect))
        .or_else(|| Framework::of_a_name(group.name, topics.map(|it| &**it.name())));
    let never_joins = group.is_of_type(GroupType::Simple)
        || (group.has_members() == Some(false) && group.origin.was_last_committed_from_outside);
    group.habits = Habits::of(framework, never_joins);
    framework
}

/// For any of its partitions. Each may have shown a longer cadence of its own.
pub fn patience(group: &GroupFacts, runs: &Runs) -> Span {
    let by_policy = group.policy.and_then(|policy| policy.quiet_for);
    // A job that hangs must not be excused until its next run is due.
    let is_overlong = group.has_members() == Some(true) && runs.is_overlong(group.now.wall);
    let as_a_rare_job = runs.patience(group.now.wall).filter(|_| !is_overlong);
    let habits = group.habits;
    let awaits_a_checkpoint = habits.commits_at_checkpoints && group.offsets.is_empty();
    let by_habit =
        (awaits_a_checkpoint || habits.works_out_of_order).then(|| first_patience(group));
    let longer = by_policy
        .max(by_habit)
        .max(as_a_frequent_job(group))
        .max(as_a_rare_job);
    group.rules.status_window.max(longer.unwrap_or_default())
}

/// By how often this partition is committed. `None` if that is nothing unusual.
pub fn patience_by_cadence(committed: &CommittedOffset, group: &GroupFacts) -> Option<Span> {
    let cadence = committed.cadence();
    if !group.habits.commits_at_checkpoints {
        return cadence.patience();
    }
    // One cycle is enough here. Another consumer's one long pause is more likely a stall.
    match cadence.beat(group.rules.status_window * WINDOWS_IN_A_LONG_CYCLE) {
        Some(beat) => cadence
            .patience()
            .max((beat >= LONG_PAUSE).then(|| patience_for(beat))),
        None => Some(first_patience(group)),
    }
}

/// For the partition that is committed most rarely.
pub fn longest_patience(group: &GroupFacts) -> Span {
    let by_cadence = group
        .committed()
        .filter_map(|(_, committed)| patience_by_cadence(committed, group));
    by_cadence.fold(group.measures.patience, Span::max)
}

/// `None` unless it has started from empty three times, at most about an hour apart.
fn as_a_frequent_job(group: &GroupFacts) -> Option<Span> {
    let rebalances = || group.rebalances.into_iter().flatten().map(AsRef::as_ref);
    let mut starts = rebalances()
        .rev()
        .filter(|it: &&Rebalance| it.starts_from_empty());
    let latest = starts.next()?.at;
    let second = starts.next()?.at;
    let third = starts.next()?.at;

    let beat = latest.since(second).min(second.since(third));
    let patience = patience_for(beat);
    let is_current = group.log_time.since(latest) <= beat + patience;
    // Members that are evicted together also start from empty, again and again.
    let is_an_eviction = |stay: &Stay| {
        stay.from >= third && stay.ended_in_a_slow_handler() && !stay.departure.made_progress()
    };
    (beat <= LONGEST_BEAT && is_current && !stays(rebalances()).iter().any(is_an_eviction))
        .then_some(patience)
}
