//! Findings about what a group is about to lose.

use super::{Detection, FindingInput};
use crate::core::diagnosis::headroom::Limit;
use crate::core::humanize::span;
use crate::core::lag::status::Status;
use crate::core::time::Span;

/// The most notice that is given of offsets that will expire.
const EXPIRY_NOTICE: Span = Span::from_hours(24);

pub(super) fn retention_risk(input: &FindingInput) -> Detection {
    let is_losing_ground = input.diagnosis.judgement.status == Some(Status::FallingBehind);
    let mut evidence = Vec::new();
    for headroom in &input.diagnosis.outlook.headrooms {
        let left = headroom.deadline.since(input.now.instant);
        // A group that starts at the beginning of a log has no headroom, and soon gains some.
        let is_drawing_near = is_losing_ground || headroom.stood_for >= input.rules.status_window;
        let is_in_its_last_third = left * 2 <= headroom.age;
        if !is_drawing_near || !is_in_its_last_third {
            continue;
        }

        let limit = match headroom.limit {
            Limit::Time(retention) => format!("The topic keeps records for {}", span(retention)),
            Limit::Size => "The topic is at its size limit".into(),
            Limit::Observed => "The start of the log keeps moving up".into(),
        };
        let when = if left == Span::ZERO {
            "at any moment".into()
        } else {
            format!("in {}", span(left))
        };
        evidence.push(format!(
            "The oldest unread record of {} {} is {} old. {limit}, so it may be deleted {when}.",
            headroom.topic,
            headroom.partition,
            span(headroom.age)
        ));
    }
    Detection {
        evidence,
        advice: "Raise the topic's retention now, and lower it again once the group has caught up.",
    }
}

pub(super) fn offsets_expiring(input: &FindingInput) -> Detection {
    let Some(expiry) = &input.diagnosis.outlook.expiry else {
        return Detection::default();
    };
    let left = expiry.at.since(input.now.broker_time());
    // A group with members loses only the offsets of topics that it has given up.
    if !input.membership.members.is_empty() || left > EXPIRY_NOTICE.min(expiry.retention / 3) {
        return Detection::default();
    }
    let when = if left == Span::ZERO {
        "at its next sweep".into()
    } else {
        format!("in {}", span(left))
    };
    let evidence = vec![format!(
        "The group has no members, and the broker may delete its offsets on {} {when}.",
        expiry.topic
    )];
    let advice = "It would then start from auto.offset.reset, and its alerts would resolve. Start \
                  it before then, raise offsets.retention.minutes, or delete it if it is retired.";
    Detection { evidence, advice }
}
