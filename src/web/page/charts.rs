//! The page's two pictures, as SVG.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::clock;
use crate::core::Name;
use crate::core::humanize::span;
use crate::core::membership::Identity;
use crate::core::rebalance::{Departure, Reason};
use crate::core::time::{Span, WallTime};
use crate::report::{Group, Rebalance, Topic};

const WIDTH: i64 = 1100;
const LEFT: i64 = 210;
const RIGHT: i64 = WIDTH - 20;
const LANE: i64 = 24;
const MAX_LANES: usize = 16;

/// The time that the width of a picture stands for.
struct Axis {
    from: WallTime,
    to: WallTime,
}

impl Axis {
    fn x(&self, at: WallTime) -> i64 {
        let length = self.to.since(self.from).as_millis().max(1);
        LEFT + at.since(self.from).as_millis() * (RIGHT - LEFT) / length
    }

    fn draw(&self, y: i64) -> Markup {
        html! {
            line.axis x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) {}
            @for (quarter, anchor) in (0..).zip(["start", "middle", "middle", "middle", "end"]) {
                @let at = self.from + self.to.since(self.from) * quarter / 4;
                text x=(self.x(at)) y=(y + 16) text-anchor=(anchor) {
                    @if quarter == 4 { "now" } @else { (span(self.to.since(at))) " ago" }
                }
            }
        }
    }
}

/// One member's time in the group. An open end means before the history, or still there.
struct Stay<'a> {
    from: Option<WallTime>,
    until: Option<(WallTime, &'a Departure)>,
}

/// By client and host, so that a member's restarts share a lane. `history` is newest first.
fn lanes<'a>(group: &'a Group, history: &'a [Rebalance]) -> Vec<(String, Vec<Stay<'a>>)> {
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
    for member in group.members.iter() {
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

pub fn timeline(group: &Group, history: &[Rebalance], now: WallTime) -> Markup {
    let time_of = |rebalance: &Rebalance| clock::parse(&rebalance.at).unwrap_or(now);
    let first = history.last().map_or(now, time_of);
    let last = history.first().map_or(now, time_of).max(now);
    let margin = last.since(first) / 20 + Span::from_millis(1);
    let axis = Axis {
        from: first - margin,
        to: last,
    };
    let lanes = lanes(group, history);
    let bottom = 8 + LANE * lanes.len().clamp(1, MAX_LANES) as i64;
    let view_box = format!("0 0 {WIDTH} {}", bottom + 22);

    html! { figure {
        svg.timeline viewBox=(view_box) role="img" aria-label="When members joined and left" {
            @for rebalance in history {
                @let took = Span::from_secs_f64(rebalance.duration_seconds.unwrap_or(0.0));
                @let from = axis.x(time_of(rebalance) - took);
                @let until = axis.x(time_of(rebalance));
                rect.rebalance x=(from - 1) y="0" width=(until - from + 2) height=(bottom) {
                    title { (rebalance.cells().join("  ")) }
                }
            }
            @for (row, (who, stays)) in (0..).zip(lanes.iter().take(MAX_LANES)) {
                (lane(who, stays, 16 + row * LANE, &axis))
            }
            (axis.draw(bottom))
        }
        figcaption {
            "A bar is a member's stay, and an upright line a rebalance. "
            "Probable reason for leaving: "
            @for reason in Reason::ALL {
                span.key.(tone(*reason)) { "●" } " " (reason.label()) " "
            }
            @if lanes.len() > MAX_LANES {
                "(" (lanes.len() - MAX_LANES) " more members are not drawn)"
            }
        }
    } }
}

fn lane(who: &str, stays: &[Stay], y: i64, axis: &Axis) -> Markup {
    const LABEL_LETTERS: usize = 28;
    let mut label: String = who.chars().take(LABEL_LETTERS).collect();
    if label != who {
        label.push('…');
    }
    html! {
        text x=(LEFT - 10) y=(y + 4) text-anchor="end" { (label) title { (who) } }
        @for stay in stays {
            @let from = stay.from.map_or(LEFT, |at| axis.x(at));
            @let until = stay.until.map_or(RIGHT, |(at, _)| axis.x(at));
            rect.stay x=(from) y=(y - 4) width=((until - from).max(1)) height="8" rx="4" {}
            @if let Some((_, departure)) = stay.until {
                circle.(tone(departure.probable_reason)) cx=(until) cy=(y) r="6" {
                    title { (departure.explanation) }
                }
            }
        }
    }
}

pub fn recent_lag(topic: &Topic) -> Markup {
    const HEIGHT: i64 = 70;
    let points: Vec<_> = topic
        .recent_lag
        .iter()
        .filter_map(|point| Some((clock::parse(&point.at)?, point.lag)))
        .collect();
    let [(from, _), .., _] = points[..] else {
        return html! {};
    };
    let axis = Axis {
        from,
        to: clock::now().wall,
    };
    let top = points.iter().map(|&(_, lag)| lag).max().unwrap_or(0).max(1);
    let y = |lag: i64| HEIGHT - (lag as f64 / top as f64 * (HEIGHT - 8) as f64) as i64;
    let line: Vec<_> = points
        .iter()
        .map(|&(at, lag)| format!("{},{}", axis.x(at), y(lag)))
        .collect();
    let view_box = format!("0 0 {WIDTH} {}", HEIGHT + 22);

    html! { figure {
        svg.chart viewBox=(view_box) role="img" aria-label="Recent lag in offsets" {
            text x=(LEFT - 10) y="12" text-anchor="end" { "lag " (top) }
            text x=(LEFT - 10) y=(HEIGHT) text-anchor="end" { "0" }
            (axis.draw(HEIGHT))
            polyline points=(line.join(" ")) {}
        }
    } }
}
