//! How long records may wait for a group: a window, or more by its policy or its habits.

use crate::core::base::time::Span;
use crate::core::judge::GroupFacts;
use crate::core::progress::cadence::{LONGEST_BEAT, patience_for};

/// For any of its partitions. Each may have shown a longer cadence of its own.
pub fn of_the_group(group: &GroupFacts, by_policy: Option<Span>) -> Span {
    let longer = by_policy.max(as_a_job(group)).unwrap_or_default();
    group.rules.status_window.max(longer)
}

/// For the partition that is committed most rarely.
pub fn longest(group: &GroupFacts) -> Span {
    let by_cadence = group
        .committed()
        .filter_map(|(_, committed)| committed.cadence().patience());
    by_cadence.fold(group.measures.patience, Span::max)
}

/// `None` unless it has started from empty three times, as a job does.
fn as_a_job(group: &GroupFacts) -> Option<Span> {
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
