//! All groups, worst first.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Html;
use maud::html;

use super::{badge, frame};
use crate::clock;
use crate::core::humanize::{self, count};
use crate::percent::escape;
use crate::report::{GroupList, GroupQuery, Sort, group_path, or_dash, span};
use crate::store::Store;

const FIRST_PAGE: usize = 200;

pub async fn list(
    State(store): State<Arc<Store>>,
    Query(mut query): Query<GroupQuery>,
) -> Html<String> {
    query.limit.get_or_insert(FIRST_PAGE);
    crate::web::aside(move || draw(&store, &query)).await
}

fn draw(store: &Store, query: &GroupQuery) -> Html<String> {
    let now = clock::now();
    let list = GroupList::of(store, query, now);
    let search = query.search.as_deref().unwrap_or_default();
    let mut filter = String::new();
    if let Some(label) = &query.label {
        filter += &format!("&label={}", escape(label));
    }
    if let Some(muted) = query.muted {
        filter += &format!("&muted={muted}");
    }
    let sorted = |sort: Sort| format!("?search={}&sort={}{filter}", escape(search), sort.label());
    let ago = |at: &String| {
        clock::parse(at).map(|at| format!("{} ago", humanize::span(now.wall.since(at))))
    };
    let content = html! {
        .title {
            h1 { (count(list.total, "group")) }
            form role="search" {
                input type="search" name="search" value=(search)
                    placeholder="Group or topic" aria-label="Group or topic";
                @if let Some(label) = &query.label {
                    input type="hidden" name="label" value=(label);
                }
                @if let Some(muted) = query.muted {
                    input type="hidden" name="muted" value=(muted);
                }
                button { "Search" }
            }
        }
        @if !filter.is_empty() {
            p { "Only groups "
                @if let Some(label) = &query.label { "with " bdi { (label) } " " }
                @if let Some(muted) = query.muted {
                    @if muted { "that are muted " } @else { "that are not muted " }
                }
                "are shown. " a href="./" { "Show every group" } }
        }
        .scroll { table {
            thead { tr {
                th { a href=(sorted(Sort::Name)) { "Group" } }
                th { a href=(sorted(Sort::Worst)) { "Status" } }
                th.number { a href=(sorted(Sort::Seconds)) { "Behind" } }
                th.number { a href=(sorted(Sort::Lag)) { "Lag" } }
                th.number { "Members" }
                th.number { a href=(sorted(Sort::CommitRate)) { "Commits/s" } }
                th { "State" }
                th { "Last rebalance" }
                th { "Findings" }
            } }
            tbody { @for group in &list.groups { tr {
                td.name { a href=(group_path(&group.name, "").trim_end_matches(['?', '&'])) {
                    bdi { @if group.name.is_empty() { "(empty name)" } @else { (group.name) } }
                }
                    @for label in humanize::pairs(&group.labels) {
                        " " a.badge href={ "?label=" (escape(&label)) } { bdi { (label) } }
                    }
                    @if group.muted { " " a.badge href="?muted=true" { "muted" } }
                }
                td { (badge(group.status)) }
                td.number { (span(group.lag_seconds)) }
                td.number { (or_dash(group.lag)) }
                td.number { (or_dash(group.member_count)) }
                td.number { (or_dash(group.commits_per_second.map(|rate| format!("{rate:.1}")))) }
                td { (or_dash(group.state.map(|state| state.label()))) }
                td { (or_dash(group.last_rebalance_at.as_ref().and_then(ago))) }
                td { @for finding in &group.findings {
                    span.badge.warn { (finding.finding.label()) } " "
                } }
            } } }
        } }
        @if list.groups.len() < list.total {
            @let same_order = sorted(query.sort.unwrap_or(Sort::Worst));
            p { "These are the first " (list.groups.len()) ". "
                a href={ (same_order) "&limit=" (list.total) } { "Show all" } }
        }
    };
    frame(store, "Groups", "./", content)
}
