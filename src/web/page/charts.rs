//! Charts. Only their lines are SVG, which stretches. Their words are HTML, which does not shrink.

use maud::{Markup, html};

use crate::clock;
use crate::core::base::events::EventKind;
use crate::core::base::humanize::{self, rate};
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::report::{Event, LagSample, or_dash, span, to_the_second};

/// How many parts of the axis can be pointed at, or reached by keyboard.
const SLICES: u32 = 24;
/// A sample without rates after this long means that lagtail was not watching in between.
const OUTAGE: Span = Span::from_mins(3);

/// The time that the width of a chart stands for.
pub struct Axis {
    pub from: WallTime,
    length: Span,
}

impl Axis {
    pub fn new(first: WallTime, last: WallTime) -> Self {
        let length = last.since(first).max(Span::from_secs(10));
        Self {
            from: last - length,
            length,
        }
    }

    pub fn percent(&self, at: WallTime) -> f64 {
        (at.since(self.from).as_secs_f64() / self.length.as_secs_f64() * 100.0).clamp(0.0, 100.0)
    }

    fn percent_of_text(&self, at: &str) -> f64 {
        self.percent(clock::parse(at).unwrap_or(self.from))
    }

    fn slice_of(&self, at: &str) -> u32 {
        ((self.percent_of_text(at) / 100.0 * f64::from(SLICES)) as u32).min(SLICES - 1)
    }

    fn draw(&self) -> Markup {
        html! { .axis {
            span { (humanize::span(self.length)) " ago" }
            span { (humanize::span(self.length / 2)) " ago" }
            span { "now" }
        } }
    }
}

/// Percents of the axis with their values. `None` breaks the line.
type Series = Vec<Option<(f64, f64)>>;

fn highest(series: &Series) -> f64 {
    series
        .iter()
        .flatten()
        .map(|&(_, value)| value)
        .fold(0.0, f64::max)
}

fn line(series: &Series, top: f64, class: &str) -> Markup {
    let mut path = String::new();
    for run in series.split(Option::is_none) {
        for (index, (x, value)) in run.iter().flatten().enumerate() {
            let y = 100.0 - 100.0 * value / top.max(f64::MIN_POSITIVE);
            // A step of no length makes a lone point visible.
            path += &match index {
                0 => format!("M{x:.2} {y:.1}h0"),
                _ => format!("L{x:.2} {y:.1}"),
            };
        }
    }
    html! { path.(class) d=(path) {} }
}

fn plot(class: &str, lines: Markup) -> Markup {
    html! {
        svg.(class) viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true" { (lines) }
    }
}

/// How far behind a group has been, for its row in the list.
pub fn trend(points: &[LagPoint]) -> Markup {
    let [first, .., last] = points else {
        return html! {};
    };
    let axis = Axis::new(first.at, last.at);
    let place = |point: &LagPoint| Some((axis.percent(point.at), point.age?.as_secs_f64()));
    let series: Series = points.iter().map(place).collect();
    // A few seconds between commits should not look like a mountain.
    plot("trend", line(&series, highest(&series).max(30.0), "behind"))
}

fn series(axis: &Axis, samples: &[LagSample], value: fn(&LagSample) -> Option<f64>) -> Series {
    let mut series = Series::new();
    let mut previous = None;
    for sample in samples {
        let at = clock::parse(&sample.at).unwrap_or(axis.from);
        let is_after_a_gap = previous
            .replace(at)
            .is_some_and(|previous| at.since(previous) > OUTAGE);
        if is_after_a_gap && sample.read_per_second.is_none() {
            series.push(None);
        }
        series.push(value(sample).map(|value| (axis.percent(at), value)));
    }
    series
}

pub fn over_time(axis: &Axis, samples: &[LagSample], events: &[Event], lanes: Markup) -> Markup {
    let behind = series(axis, samples, |sample| sample.lag_seconds);
    let read = series(axis, samples, |sample| {
        sample.read_per_second.map(f64::from)
    });
    let written = series(axis, samples, |sample| {
        sample.written_per_second.map(f64::from)
    });
    let top_rate = highest(&read).max(highest(&written));
    let is_known = |series: &Series| series.iter().any(Option::is_some);
    html! { figure.chart {
        @if is_known(&behind) {
            .label { "Behind, up to " (span(Some(highest(&behind)))) }
            (plot("plot", line(&behind, highest(&behind), "behind")))
        }
        @if is_known(&read) || is_known(&written) {
            .label {
                "Offsets a second, up to " (rate(top_rate)) ": "
                span.key.good { "── read" } " " span.key.warn { "╌╌ written" }
            }
            (plot("plot", html! {
                (line(&read, top_rate, "read"))
                (line(&written, top_rate, "written"))
            }))
        }
        .label { "Events" }
        .lane { @for event in events {
            @let left = axis.percent_of_text(&event.at);
            span.mark.event.(tone(event)) style=(format!("left: {left:.2}%")) {}
        } }
        (lanes)
        (axis.draw())
        .slices { @for slice in 0..SLICES { (readout(slice, axis, samples, events)) } }
    } }
}

fn tone(event: &Event) -> &'static str {
    match event.kind {
        EventKind::Skip | EventKind::Rewind | EventKind::GroupDeleted | EventKind::AlertRaised => {
            "bad"
        }
        EventKind::Status if event.subject.as_deref() == Some("ok") => "good",
        EventKind::Status if event.subject.as_deref() == Some("unknown") => "unsure",
        EventKind::Status | EventKind::FindingRaised | EventKind::TopicRecreated => "warn",
        EventKind::FindingCleared | EventKind::AlertCleared => "good",
        EventKind::FindingLapsed
        | EventKind::AlertLapsed
        | EventKind::Rebalance
        | EventKind::StaticRestart
        | EventKind::GroupCreated => "unsure",
    }
}

/// What one slice of the axis shows under the pointer or with the focus: its worst sample, and its
/// newest events.
fn readout(slice: u32, axis: &Axis, samples: &[LagSample], events: &[Event]) -> Markup {
    const MOST_EVENTS: usize = 3;
    let inside = samples
        .iter()
        .filter(|sample| axis.slice_of(&sample.at) == slice);
    let worst = inside.max_by_key(|sample| sample.lag_seconds.map(Span::from_secs_f64));
    let events = Vec::from_iter(
        events
            .iter()
            .filter(|event| axis.slice_of(&event.at) == slice),
    );
    let has_any = worst.is_some() || !events.is_empty();
    let per_second = |figure: Option<f32>| or_dash(figure.map(|figure| rate(figure.into())));
    html! { .slice tabindex=[has_any.then_some(0)] { @if has_any { .readout {
        @if let Some(sample) = worst { div {
            strong { (to_the_second(&sample.at)) " UTC" } " "
            (span(sample.lag_seconds)) " behind, lag "
            (or_dash(sample.lag)) ", " (per_second(sample.read_per_second)) " read and "
            (per_second(sample.written_per_second)) " written a second"
        } }
        @for event in events.iter().take(MOST_EVENTS) {
            div { strong { (&event.at[11..19]) } " " (event.summary) }
        }
        @if events.len() > MOST_EVENTS { div { "and " (events.len() - MOST_EVENTS) " more" } }
    } } } }
}
