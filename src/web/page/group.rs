//! One group: its findings, its lag and its rebalances.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Html;
use maud::{Markup, html};

use super::{badge, charts, frame};
use crate::clock;
use crate::core::humanize::list;
use crate::report::{Group, Rebalance, RebalanceList, RebalanceQuery, Topic};
use crate::store::Store;
use crate::web::api::{ApiError, GroupName, find};

pub async fn group(
    State(store): State<Arc<Store>>,
    GroupName(name): GroupName,
) -> (StatusCode, Html<String>) {
    let (status, content) = match find(&store, &name) {
        Ok(detail) => {
            let history = RebalanceList::of(detail.named_history(), &RebalanceQuery::default());
            (
                StatusCode::OK,
                draw(&Group::of(&detail, &store.cluster()), &history.rebalances),
            )
        }
        Err(ApiError { status, message }) => (status, html! { h1 { "Not found" } p { (message) } }),
    };
    (status, frame(&store, &name, "../", content))
}

fn draw(group: &Group, history: &[Rebalance]) -> Markup {
    html! {
        .title { h1 { bdi { (group.summary.name) } " " (badge(group.summary.status)) } }
        dl { @for (name, value) in group.facts() { div { dt { (name) } dd { (value) } } } }
        @if !group.rebalance_waits_for.is_empty() {
            @let names = list(group.rebalance_waits_for.iter().map(|who| who.describe()));
            p.notice { "The open rebalance waits for " (names) "." }
        }
        @for note in group.notes() {
            section.finding {
                h3 { (note.title) }
                @for line in note.evidence { p { (line) } }
                p { strong { (note.advice) } }
            }
        }
        @if !history.is_empty() {
            h2 { "Rebalances" }
            (charts::timeline(group, history, clock::now().wall))
            @let (newest, earlier) = history.split_at(history.len().min(4));
            (rebalances(newest))
            @if !earlier.is_empty() {
                details { summary { (earlier.len()) " earlier" } (rebalances(earlier)) }
            }
        }
        @for topic in &group.topics { (lag(topic, group.topics.len() <= 3)) }
        @if !group.members.is_empty() {
            h2 { "Members" }
            .scroll { table {
                thead { tr {
                    @for name in ["Member", "Subscribes to", "Owns"] { th { (name) } }
                    @for name in ["Read/s", "Written/s"] { th.number { (name) } }
                    th { "Member id" }
                } }
                tbody { @for member in &group.members { tr {
                    td.name { (member.who.describe()) }
                    @for duty in member.duties() { td { (duty) } }
                    @for cell in member.throughput.cells() { td.number { (cell) } }
                    td.name.quiet { (member.who.member_id) }
                } } }
            } }
        }
    }
}

fn rebalances(history: &[Rebalance]) -> Markup {
    html! { .scroll { table.history {
        thead { tr {
            @for name in ["When (UTC)", "Generation", "Cause", "Took", "What happened"] {
                th { (name) }
            }
        } }
        tbody { @for rebalance in history { tr {
            @for cell in rebalance.cells() { td { (cell) } }
            td.story { @for line in rebalance.story() { div { (line) } } }
        } } }
    } } }
}

fn lag(topic: &Topic, open: bool) -> Markup {
    html! {
        h2 { "Topic " bdi { (topic.topic) } " " span.quiet { (topic.digest()) } }
        (charts::recent_lag(topic))
        details open[open] {
            summary { "Partitions" }
            .scroll { table {
                thead { tr {
                    @for name in ["Partition", "Commit", "End", "Lag", "Behind"] {
                        th.number { (name) }
                    }
                    @for name in ["Read/s", "Written/s"] { th.number { (name) } }
                    th { "Owner" }
                } }
                tbody { @for partition in &topic.partitions { tr {
                    @let [numbers @ .., owner] = partition.cells();
                    @for cell in numbers { td.number { (cell) } }
                    td.name { (owner) }
                } } }
            } }
        }
    }
}
