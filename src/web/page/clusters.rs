//! All clusters, worst first, each with its groups that are in trouble.

use axum::extract::State;
use axum::response::Html;
use maud::{Markup, html};

use super::document;
use super::parts::{Column, Row, alert_badges, badges, group_link, table, text};
use super::unknown::Why;
use crate::clock;
use crate::core::base::humanize::count;
use crate::report::{ClusterList, ClusterSummary, or_dash, span};
use crate::web::{Stores, aside};

pub async fn clusters(State(stores): State<Stores>) -> Html<String> {
    let refresh = stores[0].rules().refresh;
    let list = aside(move || ClusterList::of(&stores, clock::now())).await;
    let content = html! {
        h1 { (count(list.clusters.len(), "cluster")) }
        @for cluster in &list.clusters { section data-key=(cluster.name) { (draw(cluster)) } }
    };
    document(
        "Clusters",
        "./",
        refresh,
        html! { a.brand href="./" { "lagtail" } },
        content,
    )
}

fn draw(cluster: &ClusterSummary) -> Markup {
    let home = format!("clusters/{}/", cluster.name);
    let counts = cluster.group_count.zip(cluster.groups_in_trouble);
    let columns = [
        Column::wide("Group"),
        Column::wide("Status"),
        Column::number("Behind"),
        Column::number("Lag"),
    ];
    let rows = cluster.worst_groups.iter().map(|group| Row {
        key: group.name.to_string(),
        why: Why {
            has_lag: group.lag.is_some(),
            source: Some(group.source),
            ..Why::default()
        },
        cells: vec![
            group_link(&home, &group.name),
            html! {
                (alert_badges(&group.alerts))
                (badges(group.status, group.findings.iter().map(|finding| finding.finding)))
            },
            text(span(group.lag_seconds)),
            text(or_dash(group.lag)),
        ],
    });
    html! {
        h2 {
            a href=(home) { (cluster.name) } " "
            @if !cluster.up { span.badge.bad { "no answer" } " " }
            span.quiet { @match counts {
                Some((all, in_trouble)) => { (count(all, "group")) ", " (in_trouble) " in trouble" },
                None => "its groups are unknown",
            } }
        }
        @if let Some(problem) = &cluster.problem { p.notice role="status" { (problem) } }
        @if !cluster.worst_groups.is_empty() { (table(&columns, &Vec::from_iter(rows))) }
        @if let Some(more @ 1..) = cluster.groups_in_trouble.map(|all| all - cluster.worst_groups.len()) {
            p { a href=(home) { (more) " more in trouble" } }
        }
    }
}
