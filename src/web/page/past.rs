//! A group's lag, rates, events and members on one time axis, and its events in words.

use std::sync::Arc;
use std::time::Duration;

use maud::{Markup, html};

use super::charts::{self, Axis};
use super::parameters::Parameters;
use super::parts::{Column, Row, folded_table, text};
use super::unknown::Why;
use super::{Visit, events, lanes};
use crate::clock;
use crate::core::base::events::EventKind;
use crate::core::base::percent::escape;
use crate::core::base::time::Span;
use crate::history::History;
use crate::report::{
    Event, EventList, EventQuery, LagHistory, LagQuery, Member, Rebalance, to_the_second,
};
use crate::store::Store;
use crate::web::{Served, aside};

/// The rest of the page waits no longer than this for a slow disk.
const PATIENCE: Duration = Duration::from_secs(2);
const PERIODS: [&str; 6] = ["15m", "1h", "6h", "1d", "7d", "30d"];

pub struct Past {
    group: String,
    period: String,
    history: Option<Arc<History>>,
    /// Newest first, with the starts of lagtail among them.
    events: Vec<Event>,
    lag: LagHistory,
}

impl Past {
    /// The error begins with the parameter's name.
    pub async fn read(group: &str, since: Option<String>, served: &Served) -> Result<Self, String> {
        let (group, period) = (group.to_owned(), since.unwrap_or("1h".into()));
        let reading = || {
            let (group, period) = (group.clone(), period.clone());
            move |store: &Store, history: Option<&History>| {
                read_from(store, history, &group, &period)
            }
        };
        let (events, lag) =
            match tokio::time::timeout(PATIENCE, served.with_the_history(reading())).await {
                Ok(outcome) => outcome?,
                Err(_) => {
                    let (read, store) = (reading(), served.store.clone());
                    let (events, mut lag) = aside(move || read(&store, None)).await?;
                    lag.history_problem = Some("the history file is slow to answer".into());
                    (events, lag)
                }
            };
        let history = served.history.clone();
        Ok(Self {
            group,
            period,
            history,
            events,
            lag,
        })
    }

    pub fn draw(self, members: &[Member], rebalances: &[Rebalance], visit: &Visit) -> Markup {
        let (events, samples) = (visit.hosts.report(self.events), &self.lag.samples);
        let first_times = [
            events
                .iter()
                .rfind(|event| event.group.is_some())
                .map(|event| &event.at),
            samples.first().map(|sample| &sample.at),
        ];
        let first = first_times.into_iter().flatten().min();
        let events = &events
            [..events.partition_point(|event| first.is_some_and(|first| event.at >= *first))];
        html! { section data-key="past" {
            .title { h2 { "Over time" } (periods(&self.period, self.history.as_deref(), &visit.parameters)) }
            (events::history_problem(self.lag.history_problem.as_deref()))
            @if let Some(first) = first.and_then(|at| clock::parse(at)) {
                @let axis = Axis::new(first, clock::now().wall);
                (charts::over_time(&axis, samples, events, lanes::draw(&axis, members, rebalances)))
            } @else {
                p.quiet { "Nothing is known of this period." }
            }
            @if !events.is_empty() {
                (event_table(events))
                p { a href={ "../events?group=" (escape(&self.group)) "&since=" (escape(&self.period)) } {
                    "Its events on the timeline"
                } }
            }
        } }
    }
}

fn read_from(
    store: &Store,
    history: Option<&History>,
    group: &str,
    period: &str,
) -> Result<(Vec<Event>, LagHistory), String> {
    let (now, since) = (clock::now().wall, Some(period.to_owned()));
    let mut events = Vec::new();
    for (group, kind) in [
        (Some(group.into()), None),
        (None, Some(EventKind::LagtailStarted)),
    ] {
        let query = EventQuery {
            since: since.clone(),
            group,
            kind,
            ..EventQuery::default()
        };
        events.extend(EventList::of(Some(store), history, &query, now)?.events);
    }
    events.sort_by(|one, other| other.at.cmp(&one.at));
    Ok((
        events,
        LagHistory::of(group, store, history, &LagQuery { since }, now)?,
    ))
}

/// Links that choose how far back a page looks, up to what is kept.
pub fn periods(current: &str, history: Option<&History>, parameters: &Parameters) -> Markup {
    let longest = history.map_or(Span::from_hours(24), History::retention);
    let mut periods = Vec::from(PERIODS.map(String::from));
    periods.retain(|period| clock::parse_duration(period) < Some(longest));
    let whole = humantime::format_duration(longest.into()).to_string();
    periods.push(whole.replace("days", "d").replace("day", "d"));
    html! { span.chips.periods {
        @for period in periods {
            a.chip.on[period == current] href=(parameters.with("since", &period)) { (period) }
        }
        @if history.is_none() { span.quiet { "Without a history file, lag is kept for 15 minutes." } }
    } }
}

fn event_table(events: &[Event]) -> Markup {
    let columns = [
        Column::word("When (UTC)"),
        Column::word("Kind"),
        Column::wide("What happened"),
    ];
    let rows = events.iter().map(|event| Row {
        key: events::key(event),
        why: Why::default(),
        cells: vec![
            text(to_the_second(&event.at)),
            text(event.kind_in_words()),
            text(&event.summary),
        ],
    });
    folded_table(&columns, &Vec::from_iter(rows), 5)
}
