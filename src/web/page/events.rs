//! The timeline: every group's events.

use std::collections::BTreeSet;

use axum::extract::State;
use maud::{Markup, html};

use super::parameters::Control;
use super::parts::{Column, Row, group_link, table, team_picker, text};
use super::past::periods;
use super::unknown::Why;
use super::{Page, Visit};
use crate::clock;
use crate::core::base::events::EventKind;
use crate::core::base::humanize::count;
use crate::history::History;
use crate::report::{Event, EventList, EventQuery, to_the_second};
use crate::store::Store;
use crate::web::Served;

pub async fn timeline(State(served): State<Served>, visit: Visit) -> Page {
    let work = move |store: &Store, history: Option<&History>| {
        visit.page(store, "Timeline", "./", draw(store, history, &visit))
    };
    served.with_the_history(work).await
}

fn draw(store: &Store, history: Option<&History>, visit: &Visit) -> Result<Markup, Markup> {
    let (parameters, now) = (&visit.parameters, clock::now());
    let query: EventQuery = parameters.read()?;
    let list = EventList::of(Some(store), history, &query, now.wall);
    let list = visit
        .hosts
        .report(list.map_err(|why| parameters.refusal(&why))?);
    let controls = [
        Control::text("group", "Exact group"),
        team_picker(&store.group_totals(now)),
        Control::picker("kind", "Kind", EventKind::ALL.iter().map(|it| it.label())),
        Control::text("since", "Since, as in 90m"),
        Control::text("until", "Until"),
    ];
    Ok(html! {
        .title {
            h1 { "Timeline" }
            (periods(query.since.as_deref().unwrap_or_default(), history, parameters))
        }
        (parameters.form(&controls))
        (parameters.filters())
        (history_problem(list.history_problem.as_deref()))
        @if list.events.is_empty() { p.quiet { "There are no such events." } }
        @for events in list.events.chunk_by(|a, b| minute_of(a) == minute_of(b)) { (minute(events)) }
        (parameters.page_links(list.next_offset))
    })
}

pub fn history_problem(problem: Option<&str>) -> Markup {
    html! { @if let Some(problem) = problem {
        p.notice.history role="status" { "The past may be incomplete: " (problem) }
    } }
}

fn minute_of(event: &Event) -> &str {
    &event.at[..16]
}

/// Many groups in one minute point to one cause.
fn minute(events: &[Event]) -> Markup {
    let groups = BTreeSet::from_iter(events.iter().flat_map(|event| &event.group));
    let columns = [
        Column::word("When (UTC)"),
        Column::word("Kind"),
        Column::wide("Group"),
        Column::wide("What happened"),
    ];
    let rows = events.iter().map(|event| Row {
        key: key(event),
        why: Why::default(),
        cells: vec![
            text(&event.at[11..19]),
            text(event.kind_in_words()),
            match &event.group {
                Some(group) => group_link("", group),
                None => html! { span.badge.gap { "gap" } },
            },
            text(&event.summary),
        ],
    });
    let minute = minute_of(&events[0]);
    html! { section.minute data-key=(minute) {
        h2 {
            (to_the_second(minute)) " UTC "
            span.quiet { (count(events.len(), "event")) " in " (count(groups.len(), "group")) }
        }
        (table(&columns, &Vec::from_iter(rows)))
    } }
}

pub fn key(event: &Event) -> String {
    let [group, subject] =
        [event.group.as_deref(), event.subject.as_deref()].map(Option::unwrap_or_default);
    format!("{} {} {subject} {group}", event.at, event.kind.label())
}
