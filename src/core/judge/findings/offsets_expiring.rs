//! The group has no members, and the broker may [delete its offsets](behind.md#offsets) within a
//! day, or within a third of a shorter retention.
//!
//! Start it, or raise `offsets.retention.minutes`.

use crate::core::base::Name;
use crate::core::base::humanize::span;
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Hold, Rule, Verdict};

const MOST_NOTICE: Span = Span::from_hours(24);
/// A short retention gets this part of itself as notice.
const NOTICE_PART: u32 = 3;

#[derive(Debug)]
pub struct OffsetsExpiring {
    topic: Name,
    left: Span,
}

impl Rule for OffsetsExpiring {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        // A group with members loses only the offsets of topics that it has given up.
        if group.has_members() == Some(true) {
            return Verdict::Clear;
        }
        group.expiry.as_ref().and_then(|expiry| {
            let left = expiry.at.since(group.now.broker_time());
            let is_near = left <= MOST_NOTICE.min(expiry.retention / NOTICE_PART);
            Verdict::of(is_near).map(|()| Self {
                topic: expiry.topic.clone(),
                left,
            })
        })
    }

    fn evidence(&self) -> Vec<String> {
        let Self { topic, left } = self;
        let when = if *left == Span::ZERO {
            "at its next sweep".into()
        } else {
            format!("in {}", span(*left))
        };
        vec![format!(
            "The group has no members, and the broker may delete its offsets on {topic} {when}."
        )]
    }

    fn advice(&self) -> &'static str {
        "It would then start from auto.offset.reset, and its alerts would resolve. Unless it \
         is retired, have it commit before then, or raise offsets.retention.minutes."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::judge::examples::*;
    use crate::core::judge::measures::expiry::Expiry;

    #[test]
    fn a_short_retention_gets_a_third_of_itself_as_notice() {
        let holds = |left| {
            let mut group = with_members([]);
            let at = group.now.broker_time() + seconds(left);
            group.expiry = Verdict::Holds(Expiry {
                at,
                topic: "orders".into(),
                retention: seconds(3600),
            });
            OffsetsExpiring::check(&group).holds()
        };
        assert_eq!([1200, 1201].map(holds), [true, false]);
        assert!(OffsetsExpiring::check(&with_members([])).is_unknown());
    }
}
