//! When members joined and left, with a lane for each.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::charts::Axis;
use crate::clock;
use crate::core::base::Name;
use crate::core::base::time::WallTime;
use crate::core::members::rebalance::{Departure, Reason};
use crate::core::record::member::Identity;
use crate::report::{Member, Rebalance};

const MOST_LANES: usize = 8;

/// One member's time in the group. An open end means before the history, or still there.
struct Stay<'a> {
    from: Option<WallTime>,
    until: Option<(WallTime, &'a Departure)>,
}

/// By client and host, so that a member's restarts share a lane. `history` is newest first.
fn lanes<'a>(members: &'a [Member], history: &'a [Rebalance]) -> Vec<(String, Vec<Stay<'a>>)> {
    let mut lanes = BTreeMap::<String, Vec<Stay>>::new();
    let mut present = BTreeMap::<&Name, WallTime>::new();
    let mut close = |who: &Identity, from, until| {
        lanes
            .entry(who.describe())
            .or_default()
            .push(Stay { from, until })
    };
    for rebalance in history.iter().rev() {
        let at = clock::parse(&rebalance.at).unwrap_or_default();
        present.extend(rebalance.joined.iter().map(|who| (who.key(), at)));
        for departure in &rebalance.left {
            let joined_at = present.remove(departure.who.key());
            close(&departure.who, joined_at, Some((at, departure)));
        }
    }
    for member in members {
        close(&member.who, present.remove(member.who.key()), None);
    }
    let mut lanes = Vec::from_iter(lanes);
    lanes.sort_by_key(|(_, stays)| std::cmp::Reverse(stays.len()));
    lanes
}

fn tone(reason: Reason) -> &'static str {
    match reason {
        Reason::Clean => "good",
        Reason::SessionTimeout => "bad",
        Reason::PollTimeout => "warn",
        Reason::Unknown => "unsure",
    }
}

/// Nothing if no rebalance falls on the axis. `history` is newest first.
pub fn draw(axis: &Axis, members: &[Member], history: &[Rebalance]) -> Markup {
    let on_the_axis =
        history.partition_point(|rebalance| clock::parse(&rebalance.at) >= Some(axis.from));
    if on_the_axis == 0 {
        return html! {};
    }
    let lanes = lanes(members, &history[..on_the_axis]);
    html! {
        .label {
            "Members, and the probable reason for leaving:"
            @for reason in Reason::ALL {
                " " span.key { span.(tone(*reason)) { "●" } " " (reason.label()) }
            }
        }
        @for (who, stays) in lanes.iter().take(MOST_LANES) { (lane(who, stays, axis)) }
        @if lanes.len() > MOST_LANES {
            .label { (lanes.len() - MOST_LANES) " more members are not drawn." }
        }
    }
}

fn lane(who: &str, stays: &[Stay], axis: &Axis) -> Markup {
    html! {
        .label { bdi { (who) } }
        .lane { @for stay in stays {
            @let from = stay.from.map_or(0.0, |at| axis.percent(at));
            @let until = stay.until.map_or(100.0, |(at, _)| axis.percent(at));
            span.stay style=(format!("left: {from:.2}%; width: {:.2}%", until - from)) {}
            @if let Some((_, departure)) = stay.until {
                span.mark.(tone(departure.probable_reason)) style=(format!("left: {until:.2}%")) {}
            }
        } }
    }
}
