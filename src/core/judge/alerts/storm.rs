//! Whether a storm of rebalances still goes on. Its finding outlasts it by up to a whole window.

use crate::core::base::time::Span;
use crate::core::judge::GroupFacts;

/// How many of the gaps between the latest rebalances show the storm's pace. A member that comes
/// and goes makes long and short ones in turn.
const GAPS: usize = 3;
/// A storm has ended after a calm of this many percent of its longest gap.
const CALM_PERCENT: u32 = 150;
/// A quick storm has lulls, which should not resolve its alert.
const SHORTEST_CALM: Span = Span::from_secs(90);
/// A rebalance is seen up to this many refreshes after it ends.
const REFRESHES_TO_SEE: u32 = 2;
/// Members have come and gone twice. One member's eviction and return makes fewer.
const REBALANCES_OF_CHURN: usize = 4;

pub struct Pace {
    pub longest_gap: Span,
    pub has_just_rebalanced: bool,
}

/// `None` once the storm has ended, and while rebalances cannot be seen.
pub fn pace(group: &GroupFacts) -> Option<Pace> {
    let newest_first = || group.rebalances.into_iter().flatten().rev();
    let gaps = newest_first().zip(newest_first().skip(1)).take(GAPS);
    let longest_gap = gaps
        .map(|(later, earlier)| later.at.since(earlier.at))
        .max()?;
    let calm = if group.is_rebalancing() {
        Span::ZERO
    } else {
        group.log_time.since(newest_first().next()?.at)
    };
    let goes_on = calm <= SHORTEST_CALM.max(longest_gap * CALM_PERCENT / 100);
    goes_on.then_some(Pace {
        longest_gap,
        has_just_rebalanced: calm <= group.rules.refresh * REFRESHES_TO_SEE,
    })
}

pub fn has_churned_within(length: Span, group: &GroupFacts) -> bool {
    let mut newest_first = group.rebalances.into_iter().flatten().rev();
    newest_first
        .nth(REBALANCES_OF_CHURN - 1)
        .is_some_and(|rebalance| group.log_time.since(rebalance.at) < length)
}
