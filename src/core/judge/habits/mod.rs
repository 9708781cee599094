//! How long records may wait for a group: a window, or more by its policy or its habits.

mod runs;

pub use self::runs::Runs;
use super::GroupFacts;
use crate::core::base::time::Span;
use crate::core::progress::cadence::{LONGEST_BEAT, patience_for};

/// For any of its partitions. Each may have shown a longer cadence of its own.
pub fn patience(group: &GroupFacts, runs: &Runs) -> Span {
    let by_policy = group.policy.and_then(|policy| policy.quiet_for);
    // A job that hangs must not be excused until its next run is due.
    let is_overlong = group.has_members() == Some(true) && runs.is_overlong(group.now.wall);
    let as_a_rare_job = runs.patience(group.now.wall).filter(|_| !is_overlong);
    let longer = by_policy.max(as_a_frequent_job(group)).max(as_a_rare_job);
    group.rules.status_window.max(longer.unwrap_or_default())
}

/// For the partition that is committed most rarely.
pub fn longest_patience(group: &GroupFacts) -> Span {
    let by_cadence = group
        .committed()
        .filter_map(|(_, committed)| committed.cadence().patience());
    by_cadence.fold(group.measures.patience, Span::max)
}

/// `None` unless it has started from empty three times, at most about an hour apart.
fn as_a_frequent_job(group: &GroupFacts) -> Option<Span> {
    let newest_first = group.rebalances?.iter().rev();
    let mut starts = newest_first.filter(|rebalance| rebalance.starts_from_empty());
    let latest = starts.next()?.at;
    let second = starts.next()?.at;
    let third = starts.next()?.at;

    let beat = latest.since(second).min(second.since(third));
    let patience = patience_for(beat);
    let is_current = group.log_time.since(latest) <= beat + patience;
    (beat <= LONGEST_BEAT && is_current).then_some(patience)
}
