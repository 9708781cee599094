//! The oldest unread record is in the last third of [its life](behind.md#records), and the group
//! stands still, falls behind or is losing data.
//!
//! Raise the topic's retention until the group has caught up.

use std::cell::LazyCell;

use crate::core::base::humanize::span;
use crate::core::base::time::Span;
use crate::core::judge::measures::headroom::{Headroom, Limit, has_lost_lately};
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

/// Each headroom, with the time that is left of it.
#[derive(Debug)]
pub struct RetentionRisk(Vec<(Headroom, Span)>);

impl Rule for RetentionRisk {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let now = group.now.instant;
        let is_losing = LazyCell::new(|| has_lost_lately(group));
        let at_risk = |headroom: &Headroom| {
            let draws_near = match (headroom.is_in_its_last_third(now), *is_losing) {
                (false, false) => Verdict::Clear,
                // Once retention deletes what is unread, the delay rises no further.
                (true, true) => Verdict::Holds(()),
                _ => headroom.is_shrinking,
            };
            draws_near.map(|()| (headroom.clone(), headroom.deadline.since(now)))
        };
        let headrooms = group.measures.headrooms.iter();
        Verdict::from_iter(headrooms.map(|it| it.as_ref().and_then(at_risk))).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(headroom, left): &(Headroom, Span)| {
            let limit = match headroom.limit {
                Limit::Time(retention) => {
                    format!("The topic keeps records for {}", span(retention))
                }
                Limit::Size => "The topic is at its size limit".into(),
                Limit::Observed => "The start of the log keeps moving up".into(),
            };
            let when = if *left == Span::ZERO {
                "at any moment".into()
            } else {
                format!("in {}", span(*left))
            };
            let (partition, age) = (&headroom.partition, span(headroom.age));
            format!(
                "The oldest unread record of {partition} is {age} old. {limit}, so it may be deleted {when}."
            )
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Raise the topic's retention now, and lower it again once the group has caught up."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;

    #[test]
    fn the_record_must_be_near_its_end_and_drawing_nearer() {
        let check = |left, is_shrinking| {
            let mut group = facts();
            group.measures.headrooms.push(Verdict::Holds(Headroom {
                partition: orders(0),
                deadline: group.now.instant + seconds(left),
                limit: Limit::Size,
                age: seconds(600),
                is_shrinking,
                is_complete: true,
            }));
            RetentionRisk::check(&group)
        };
        assert!(words(check(300, Verdict::Holds(()))).ends_with("it may be deleted in 5 min."));
        assert!(check(301, Verdict::Holds(())).is_clear());
        assert!(check(300, Verdict::Clear).is_clear());
        assert!(check(300, Verdict::Unknown).is_unknown());
    }
}
