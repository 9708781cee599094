//! All clusters, worst first, each with its groups that are in trouble.

use axum::extract::State;
use axum::response::Html;
use maud::{Markup, html};

use super::{badge, document};
use crate::clock;
use crate::core::humanize::count;
use crate::report::{ClusterList, ClusterSummary, group_path, or_dash, span};
use crate::web::{Stores, aside};

pub async fn clusters(State(stores): State<Stores>) -> Html<String> {
    let list = aside(move || ClusterList::of(&stores, clock::now())).await;
    let content = html! {
        h1 { (count(list.clusters.len(), "cluster")) }
        @for cluster in &list.clusters { (draw(cluster)) }
    };
    document("Clusters", html! { a href="./" { "lagtail" } }, content)
}

fn draw(cluster: &ClusterSummary) -> Markup {
    let home = format!("clusters/{}/", cluster.name);
    let counts = cluster.group_count.zip(cluster.groups_in_trouble);
    html! {
        h2 {
            a href=(home) { (cluster.name) } " "
            @if !cluster.up { span.badge.bad { "no answer" } }
            @else if let Some((all, in_trouble)) = counts {
                span.quiet { (count(all, "group")) ", " (in_trouble) " in trouble" }
            }
        }
        @if let Some(problem) = &cluster.problem { p.notice role="status" { (problem) } }
        @if !cluster.worst_groups.is_empty() {
            .scroll { table {
                thead { tr {
                    th { "Group" } th { "Status" } th.number { "Behind" } th.number { "Lag" }
                    th { "Findings" }
                } }
                tbody { @for group in &cluster.worst_groups { tr {
                    @let path = group_path(&group.name, "");
                    td.name { a href={ (home) (path.trim_end_matches(['?', '&'])) } {
                        bdi { @if group.name.is_empty() { "(empty name)" } @else { (group.name) } }
                    } }
                    td { (badge(group.status)) }
                    td.number { (span(group.lag_seconds)) }
                    td.number { (or_dash(group.lag)) }
                    td { @for finding in &group.findings {
                        span.badge.warn { (finding.finding.label()) } " "
                    } }
                } } }
            } }
        }
    }
}
