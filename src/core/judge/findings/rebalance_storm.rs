//! There were 6 needless rebalances in 5 minutes: for members that came and went one after another,
//! for changed subscriptions, or for no visible cause.
//!
//! See [why members leave](rebalancing.md#why-members-leave), and the
//! [causes](rebalancing.md#causes).

use std::collections::BTreeMap;

use crate::core::base::humanize::{count, list, span};
use crate::core::base::time::{BrokerTime, Span};
use crate::core::judge::measures::stays::{advice, hold_for_a_burst, one_after_another, stays};
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};
use crate::core::members::rebalance::{Cause, Departure, Rebalance};

#[derive(Debug)]
pub struct RebalanceStorm {
    causes: BTreeMap<Option<Cause>, usize>,
    window: Span,
    last_departure: Option<Departure>,
    advice: &'static str,
    hold: Hold,
}

impl RebalanceStorm {
    /// The storm in the window that ends at this time, if there was one.
    fn until(time: BrokerTime, group: &GroupFacts) -> Option<Self> {
        let window = group.rules.churn_window;
        let all = || group.rebalances.into_iter().flatten().map(AsRef::as_ref);
        let known = || all().filter(|it: &&Rebalance| it.at <= time);
        let mut causes = BTreeMap::new();
        for rebalance in known().filter(|it| it.at >= time - window && it.members > 0) {
            *causes.entry(rebalance.cause).or_default() += 1;
        }
        if causes.values().sum::<usize>() < group.rules.storm_rebalances {
            return None;
        }

        let recent = stays(known())
            .into_iter()
            .filter(|stay| stay.from >= time - window);
        let run = one_after_another(recent);
        let caused_by = |these: &[Cause]| -> usize {
            these.iter().filter_map(|&it| causes.get(&Some(it))).sum()
        };
        // A stay costs two rebalances, unless one member's leaving and the next one's joining share one.
        let by_members = caused_by(&[
            Cause::MemberJoined,
            Cause::MemberLeft,
            Cause::MemberReplaced,
        ]);
        let needless = by_members.min(run.len() * 2)
            + caused_by(&[Cause::Unexplained, Cause::SubscriptionChanged]);
        (needless >= group.rules.storm_rebalances).then(|| Self {
            causes,
            window,
            last_departure: run.last().map(|stay| stay.departure.clone()),
            advice: advice(&run, group),
            hold: hold_for_a_burst(&run, group).unwrap_or(Hold::Watched),
        })
    }
}

impl Rule for RebalanceStorm {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        if group.rebalances.is_none() {
            return Verdict::Unknown;
        }
        let now = group.log_time;
        let Some(mut storm) = Self::until(now, group) else {
            return group.clear_if_polled_for(group.rules.churn_window);
        };
        if storm.hold == Hold::Watched && Self::until(now - group.rules.hold, group).is_some() {
            storm.hold = Hold::Logged(group.rules.hold);
        }
        Verdict::Holds(storm)
    }

    fn evidence(&self) -> Vec<String> {
        let total = count(self.causes.values().sum(), "rebalance");
        let known = self
            .causes
            .iter()
            .filter_map(|(cause, times)| Some(format!("{times} {}", (*cause)?.label())));
        let mut evidence = vec![format!(
            "{total} in {}: {}.",
            span(self.window),
            list(known)
        )];
        evidence.extend(self.last_departure.iter().map(|it| it.explanation.clone()));
        evidence
    }

    fn advice(&self) -> &'static str {
        self.advice
    }

    fn hold(&self) -> Hold {
        self.hold
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn it_takes_three_stays_one_after_another_within_the_window() {
        let check = |stays: &[(i64, i64)]| RebalanceStorm::check(&with_stays(stays));
        assert!(words(check(&[(90, 80), (70, 60), (50, 40)])).starts_with("6 rebalances in 5 min"));
        assert!(check(&[(310, 80), (70, 60), (50, 40)]).is_clear());
        assert!(check(&[(90, 60), (80, 50), (70, 40)]).is_clear());
        assert!(RebalanceStorm::check(&facts()).is_unknown());
    }
}
