//! The timeline: every group's events.

use std::collections::BTreeSet;

use axum::Extension;
use axum::extract::State;
use axum::response::Html;
use maud::{Markup, html};

use super::frame;
use super::parameters::Parameters;
use super::parts::{Column, Row, group_link, table, text};
use crate::clock;
use crate::core::base::events::EventKind;
use crate::core::base::humanize::count;
use crate::hosts::Hosts;
use crate::report::{Event, EventList, EventQuery, to_the_second};
use crate::web::{Served, aside};

pub async fn timeline(
    State(served): State<Served>,
    Extension(hosts): Extension<Hosts>,
    parameters: Parameters,
) -> Html<String> {
    aside(move || {
        frame(
            &served.store,
            "Timeline",
            "./",
            draw(&served, &hosts, &parameters),
        )
    })
    .await
}

fn draw(served: &Served, hosts: &Hosts, parameters: &Parameters) -> Markup {
    let query = EventQuery {
        since: parameters.time("since"),
        until: parameters.time("until"),
        group: parameters.text("group"),
        kind: parameters.choice("kind"),
        limit: parameters.parsed("limit"),
        offset: parameters.parsed("offset"),
    };
    let filters = [
        ("since", query.since.is_some()),
        ("until", query.until.is_some()),
        ("group", query.group.is_some()),
        ("kind", query.kind.is_some()),
    ];
    let list = EventList::of(
        Some(&served.store),
        served.history.as_deref(),
        &query,
        clock::now().wall,
    );
    html! {
        .title {
            h1 { "Timeline" }
            (parameters.periods(query.since.as_deref().unwrap_or_default()))
        }
        p.chips.kinds { @for &kind in EventKind::ALL {
            a.chip.on[query.kind == Some(kind)] href=(parameters.with("kind", kind.label())) {
                (kind.label())
            }
        } }
        (parameters.filters(&filters))
        @match list.map(|list| hosts.report(list)) {
            Ok(list) => {
                (history_problem(list.history_problem.as_deref()))
                @if list.events.is_empty() { p.quiet { "There are no such events." } }
                @for events in list.events.chunk_by(|a, b| minute_of(a) == minute_of(b)) {
                    (minute(events))
                }
                (parameters.pager(list.next_offset))
            }
            Err(why) => p.notice { (why) },
        }
    }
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
    let groups = BTreeSet::from_iter(events.iter().map(|event| &event.group));
    let columns = [
        Column::word("When (UTC)"),
        Column::word("Kind"),
        Column::wide("Group"),
        Column::wide("What happened"),
    ];
    let rows = events.iter().map(|event| Row {
        key: key(event),
        cells: vec![
            text(&event.at[11..19]),
            text(event.kind_in_words()),
            group_link("", &event.group),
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
    format!("{} {} {}", event.at, event.kind.label(), event.group)
}
