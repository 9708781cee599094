//! One group: the diagnosis first, and then what it rests on.

use std::cmp::Reverse;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::partitions::{self, Order};
use super::parts::{Column, Row, badges, facts, folded_table, missing, text};
use super::past::Past;
use super::unknown::Why;
use super::{Page, Visit};
use crate::clock;
use crate::core::base::humanize::list;
use crate::core::base::time::Span;
use crate::core::group::view::GroupDetail;
use crate::core::sources::Source;
use crate::report::{
    Group, Member, Observed, Rebalance, RebalanceList, RebalanceQuery, or_dash, span,
};
use crate::store::Store;
use crate::web::api::{GroupName, find};
use crate::web::{Served, aside};

/// With more evidence above it, the advice would be off a phone's first screen.
const LINES_BEFORE_THE_ADVICE: usize = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    /// `GroupName` has read it.
    #[serde(rename = "name")]
    _name: Option<String>,
    since: Option<String>,
    sort: Option<Order>,
}

pub async fn group(State(served): State<Served>, GroupName(name): GroupName, visit: Visit) -> Page {
    let asked = async {
        let query: Query = visit.parameters.read()?;
        let past = Past::read(&name, query.since, &served).await;
        Ok((
            past.map_err(|why| visit.parameters.refusal(&why))?,
            query.sort.unwrap_or(Order::Worst),
        ))
    };
    let (asked, store) = (asked.await, served.store);
    aside(move || match (find(&store, &name), asked) {
        (_, Err(refusal)) => visit.page(&store, &name, "../", Err(refusal)),
        (Ok(detail), Ok((past, order))) => visit.page(
            &store,
            &name,
            "../",
            Ok(draw(&detail, past, order, &store, &visit)),
        ),
        // A group that was deleted can still have its past.
        (Err(error), Ok((past, _))) => {
            let content = html! { (missing(&error, &name)) (past.draw(&[], &[], &visit)) };
            (error.status, visit.frame(&store, &name, "../", content))
        }
    })
    .await
}

fn draw(detail: &GroupDetail, past: Past, order: Order, store: &Store, visit: &Visit) -> Markup {
    let (now, why) = (clock::now(), Why::of(&detail.view));
    let group = visit.hosts.report(Group::of(detail, store, now));
    let history = RebalanceList::of(detail.named_history(), &RebalanceQuery::default(), now.wall);
    let history = history.map_or(Vec::new(), |list| visit.hosts.report(list.rebalances));
    let findings = group.summary.findings.iter().map(|finding| finding.finding);
    html! {
        h1 { bdi { (group.summary.name) } " " (badges(group.summary.status, findings)) }
        (diagnosis(&group))
        (facts(group.facts(), why))
        (past.draw(&group.members, &history, visit))
        @for topic in &group.topics { (partitions::section(topic, order, why, &visit.parameters)) }
        @if !history.is_empty() { (rebalances(&history)) }
        @if !group.members.is_empty() { (members(&group.members, why)) }
    }
}

fn diagnosis(group: &Group) -> Markup {
    html! {
        @for alert in &group.summary.alerts {
            p.notice.alert data-key=(alert.alert.label()) { (alert.in_words()) }
        }
        @for note in group.notes() {
            @let (first, rest) = note.evidence.split_at(note.evidence.len().min(LINES_BEFORE_THE_ADVICE));
            section.finding data-key=(note.title) {
                h2 { (note.title) }
                @for line in first { p { (line) } }
                @if let Some(advice) = note.advice { p.advice { (advice) } }
                @for line in rest { p.further { (line) } }
            }
        }
        @if !group.rebalance_waits_for.is_empty() {
            @let names = list(group.rebalance_waits_for.iter().map(|who| who.describe()));
            p.notice.waits { "The open rebalance waits for " (names) "." }
        }
    }
}

fn rebalances(history: &[Rebalance]) -> Markup {
    let mut columns = Vec::from(["When (UTC)", "Generation", "Cause", "Took"].map(Column::word));
    columns.push(Column::wide("What happened"));
    let rows = history.iter().map(|rebalance| {
        let mut cells = Vec::from(rebalance.cells().map(text));
        cells.push(html! { @for line in rebalance.story() { div { (line) } } });
        Row {
            key: rebalance.at.clone(),
            why: Why {
                source: (rebalance.observed == Observed::Poll).then_some(Source::Poll),
                ..Why::default()
            },
            cells,
        }
    });
    html! { section data-key="rebalances" {
        h2 { "Rebalances" }
        (folded_table(&columns, &Vec::from_iter(rows), 4))
    } }
}

/// Furthest behind first.
fn members(members: &[Member], why: Why) -> Markup {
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
            why: Why {
                has_commits: None,
                has_lag: member.lag.is_some(),
                ..why
            },
            cells,
        }
    });
    html! { section data-key="members" {
        h2 { "Members" }
        (folded_table(&columns, &Vec::from_iter(rows), 20))
    } }
}
