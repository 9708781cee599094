//! One group: the diagnosis first, and then what it rests on.

use std::cmp::Reverse;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use maud::{Markup, html};

use super::charts::{self, Axis};
use super::parameters::Parameters;
use super::parts::{Column, Row, badges, facts, folded_table, missing, text};
use super::{events, frame, lanes, partitions};
use crate::clock;
use crate::core::base::humanize::list;
use crate::core::base::percent::escape;
use crate::core::base::time::{Now, Span};
use crate::core::group::view::GroupDetail;
use crate::hosts::Hosts;
use crate::report::{
    Event, EventList, EventQuery, Group, LagHistory, LagQuery, Member, Rebalance, RebalanceList,
    RebalanceQuery, or_dash, span, to_the_second,
};
use crate::web::api::{GroupName, find};
use crate::web::{Served, aside};

pub async fn group(
    State(served): State<Served>,
    Extension(hosts): Extension<Hosts>,
    GroupName(name): GroupName,
    parameters: Parameters,
) -> (StatusCode, Html<String>) {
    aside(move || {
        let page = GroupPage {
            served: &served,
            hosts,
            name: &name,
            parameters: &parameters,
            now: clock::now(),
        };
        let (status, content) = match find(&served.store, &name) {
            Ok(detail) => (StatusCode::OK, page.draw(&detail)),
            // A group that was deleted can still have its past.
            Err(error) => (
                error.status,
                html! { (missing(&error)) (page.past(&[], &[])) },
            ),
        };
        (status, frame(&served.store, &name, "../", content))
    })
    .await
}

struct GroupPage<'a> {
    served: &'a Served,
    hosts: Hosts,
    name: &'a str,
    parameters: &'a Parameters,
    now: Now,
}

impl GroupPage<'_> {
    fn draw(&self, detail: &GroupDetail) -> Markup {
        let group = self
            .hosts
            .report(Group::of(detail, &self.served.store, self.now));
        let history = RebalanceList::of(
            detail.named_history(),
            &RebalanceQuery::default(),
            self.now.wall,
        );
        let history = history.map_or(Vec::new(), |list| self.hosts.report(list.rebalances));
        let findings = group.summary.findings.iter().map(|finding| finding.finding);
        html! {
            h1 { bdi { (group.summary.name) } " " (badges(group.summary.status, findings)) }
            (diagnosis(&group))
            (facts(group.facts()))
            (self.past(&group.members, &history))
            @for topic in &group.topics { (partitions::section(topic, self.parameters)) }
            @if !history.is_empty() { (rebalances(&history)) }
            @if !group.members.is_empty() { (members(&group.members)) }
        }
    }

    /// Lag, rates, events and members on one time axis, and the events in words.
    fn past(&self, members: &[Member], rebalances: &[Rebalance]) -> Markup {
        let Served { store, history } = self.served;
        let now = self.now.wall;
        let period = self.parameters.time("since").unwrap_or("1h".into());
        let since = Some(period.clone());
        let event_query = EventQuery {
            since: since.clone(),
            group: Some(self.name.into()),
            ..EventQuery::default()
        };
        let events = EventList::of(Some(store), history.as_deref(), &event_query, now);
        let lag = LagHistory::of(
            self.name,
            store,
            history.as_deref(),
            &LagQuery { since },
            now,
        );
        let (Ok(EventList { events, .. }), Ok(lag)) = (events, lag) else {
            return html! {};
        };

        let events = self.hosts.report(events);
        let first_times = [
            events.last().map(|event| &event.at),
            lag.samples.first().map(|sample| &sample.at),
        ];
        let first = first_times
            .into_iter()
            .flatten()
            .min()
            .and_then(|at| clock::parse(at));
        html! { section data-key="past" {
            .title { h2 { "Over time" } (self.parameters.periods(&period)) }
            (events::history_problem(lag.history_problem.as_deref()))
            @if let Some(first) = first {
                @let axis = Axis::new(first, now);
                @let lanes = lanes::draw(&axis, members, rebalances);
                (charts::over_time(&axis, &lag.samples, &events, lanes))
            } @else {
                p.quiet { "Nothing is known of this period." }
            }
            @if !events.is_empty() {
                (event_table(&events))
                p { a href={ "../events?group=" (escape(self.name)) } { "All of its events" } }
            }
        } }
    }
}

fn diagnosis(group: &Group) -> Markup {
    html! {
        @for alert in &group.summary.alerts {
            p.notice.alert data-key=(alert.alert.label()) { (alert.in_words()) }
        }
        @for note in group.notes() {
            section.finding data-key=(note.title) {
                h2 { (note.title) }
                @for line in note.evidence { p { (line) } }
                @if let Some(advice) = note.advice { p.advice { (advice) } }
            }
        }
        @if !group.rebalance_waits_for.is_empty() {
            @let names = list(group.rebalance_waits_for.iter().map(|who| who.describe()));
            p.notice.waits { "The open rebalance waits for " (names) "." }
        }
    }
}

fn event_table(events: &[Event]) -> Markup {
    let columns = [
        Column::word("When (UTC)"),
        Column::word("Kind"),
        Column::wide("What happened"),
    ];
    let rows = events.iter().map(|event| Row {
        key: events::key(event),
        cells: vec![
            text(to_the_second(&event.at)),
            text(event.kind_in_words()),
            text(&event.summary),
        ],
    });
    folded_table(&columns, &Vec::from_iter(rows), 5)
}

fn rebalances(history: &[Rebalance]) -> Markup {
    let mut columns = Vec::from(["When (UTC)", "Generation", "Cause", "Took"].map(Column::word));
    columns.push(Column::wide("What happened"));
    let rows = history.iter().map(|rebalance| {
        let mut cells = Vec::from(rebalance.cells().map(text));
        cells.push(html! { @for line in rebalance.story() { div { (line) } } });
        Row {
            key: rebalance.at.clone(),
            cells,
        }
    });
    html! { section data-key="rebalances" {
        h2 { "Rebalances" }
        (folded_table(&columns, &Vec::from_iter(rows), 4))
    } }
}

/// Furthest behind first.
fn members(members: &[Member]) -> Markup {
    let mut columns = Vec::from(["Member", "Subscribes to", "Owns"].map(Column::labelled));
    columns.extend(["Behind", "Lag", "Read/s", "Written/s"].map(Column::number));
    let mut members = Vec::from_iter(members);
    members
        .sort_by_key(|member| Reverse((member.lag_seconds.map(Span::from_secs_f64), member.lag)));
    let rows = members.iter().map(|member| {
        let mut cells = vec![html! { (member.who.describe()) .quiet { (member.who.member_id) } }];
        cells.extend(member.duties().map(text));
        cells.extend([span(member.lag_seconds), or_dash(member.lag)].map(text));
        cells.extend(member.throughput.cells().map(text));
        Row {
            key: member.who.member_id.to_string(),
            cells,
        }
    });
    html! { section data-key="members" {
        h2 { "Members" }
        (folded_table(&columns, &Vec::from_iter(rows), 20))
    } }
}
