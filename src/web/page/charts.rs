//! Charts. Only their lines are SVG, which stretches. Their words are HTML, which does not shrink.

use maud::{Markup, html};

use crate::clock;
use crate::core::base::events::EventKind;
use crate::core::base::humanize::rate;
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::report::{Event, LagSample, span, to_the_second};

/// How many parts of the axis can be pointed at, or reached by keyboard.
const SLICES: u32 = 48;
/// How many times are written under the axis.
const TIMES: u32 = 4;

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
        let digits = match self.length {
            length if length < Span::from_mins(10) => 11..19,
            length if length < Span::from_hours(24) => 11..16,
            _ => 5..16,
        };
        html! { .axis { @for step in 0..TIMES {
            @let at = clock::format(self.from + self.length * step / (TIMES - 1));
            span { (at[digits.clone()].replace('T', " ")) @if step == TIMES - 1 { " UTC" } }
        } } }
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

/// The line breaks at each gap.
fn series(
    axis: &Axis,
    samples: &[LagSample],
    gaps: &[Gap],
    value: fn(&LagSample) -> Option<f64>,
) -> Series {
    let mut series = Series::new();
    for sample in samples {
        let x = axis.percent_of_text(&sample.at);
        series.push(value(sample).map(|value| (x, value)));
        if gaps.iter().any(|gap| gap.from == x) {
            series.push(None);
        }
    }
    series
}

/// From the last sample before a start of lagtail to that start, in percents of the axis.
struct Gap {
    from: f64,
    until: f64,
}

fn gaps(axis: &Axis, samples: &[LagSample], events: &[Event]) -> Vec<Gap> {
    let starts = events
        .iter()
        .filter(|it| it.kind == EventKind::LagtailStarted);
    let gap = |start: &Event| Gap {
        from: samples
            .iter()
            .rfind(|it| it.at < start.at)
            .map_or(0.0, |it| axis.percent_of_text(&it.at)),
        until: axis.percent_of_text(&start.at),
    };
    starts.map(gap).collect()
}

/// The least round number that is not below this one, and whose half is round too.
fn round_up(highest: f64) -> f64 {
    let power = 10f64.powf(highest.max(0.1).log10().floor());
    let mut steps = [1.0, 2.0, 4.0, 6.0, 8.0]
        .into_iter()
        .map(|step| step * power);
    steps.find(|&top| top >= highest).unwrap_or(power * 10.0)
}

fn highest_of(lines: &[(&Series, &str)]) -> f64 {
    lines
        .iter()
        .map(|(series, _)| highest(series))
        .fold(0.0, f64::max)
}

/// Nothing if no value is known. `unit` is its symbol, and how many of the values make one.
fn panel(title: Markup, lines: &[(&Series, &str)], (symbol, size): (&str, f64)) -> Markup {
    let top = round_up((highest_of(lines) / size).max(1.0));
    let is_known = lines
        .iter()
        .any(|(series, _)| series.iter().any(Option::is_some));
    html! { @if is_known {
        .label { (title) }
        .panel {
            .scale { @for value in [top, top / 2.0, 0.0] { span { (short(value)) (symbol) } } }
            (plot("plot", html! { @for (series, class) in lines { (line(series, top * size, class)) } }))
        }
    } }
}

fn short(number: f64) -> String {
    match number {
        1e9.. => format!("{}G", number / 1e9),
        1e6.. => format!("{}M", number / 1e6),
        1e3.. => format!("{}k", number / 1e3),
        _ => number.to_string(),
    }
}

fn unit_of_time(seconds: f64) -> (&'static str, f64) {
    match seconds {
        ..120.0 => (" s", 1.0),
        ..7200.0 => (" min", 60.0),
        ..172_800.0 => (" h", 3600.0),
        _ => (" d", 86_400.0),
    }
}

pub fn over_time(axis: &Axis, samples: &[LagSample], events: &[Event], lanes: Markup) -> Markup {
    let gaps = gaps(axis, samples, events);
    let series = |value| series(axis, samples, &gaps, value);
    let behind = series(|sample| sample.lag_seconds);
    let lag = series(|sample| sample.lag.map(|lag| lag as f64));
    let read = series(|sample| sample.read_per_second.map(f64::from));
    let written = series(|sample| sample.written_per_second.map(f64::from));
    let rates = html! { "Offsets a second: " span.key.good { "── read" } " " span.key.warn { "╌╌ written" } };
    html! { figure.chart {
        (panel(html! { "Time behind" }, &[(&behind, "behind")], unit_of_time(highest(&behind))))
        (panel(html! { "Lag in offsets" }, &[(&lag, "behind")], ("", 1.0)))
        (panel(rates, &[(&read, "read"), (&written, "written")], ("/s", 1.0)))
        @for Gap { from, until } in &gaps {
            .gap style=(format!("left: {from:.2}%; width: {:.2}%", until - from)) {}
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
        | EventKind::LagtailStarted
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
    html! { .slice tabindex=[has_any.then_some(0)] { @if has_any { .readout {
        @if let Some(sample) = worst { div {
            strong { (to_the_second(&sample.at)) " UTC" } " " (in_words(sample))
        } }
        @for event in events.iter().take(MOST_EVENTS) {
            div { strong { (&event.at[11..19]) } " " (event.summary) }
        }
        @if events.len() > MOST_EVENTS { div { "and " (events.len() - MOST_EVENTS) " more" } }
    } } } }
}

fn in_words(sample: &LagSample) -> String {
    let per_second =
        |figure: Option<f32>, what| figure.map(|it| format!("{} {what} a second", rate(it.into())));
    let known = [
        sample
            .lag_seconds
            .map(|seconds| format!("{} behind", span(Some(seconds)))),
        Some(
            sample
                .lag
                .map_or("lag unknown".into(), |lag| format!("lag {lag}")),
        ),
        per_second(sample.read_per_second, "read"),
        per_second(sample.written_per_second, "written"),
    ];
    Vec::from_iter(known.into_iter().flatten()).join(", ")
}

#[test]
fn a_scale_ends_on_a_round_number() {
    let tops = [1.0, 3.2, 41.0, 800.0, 801.0, 1_700_000.0].map(|it| short(round_up(it)));
    assert_eq!(tops, ["1", "4", "60", "800", "1k", "2M"]);
}
