//! All groups, worst first.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};

use super::parameters::{Control, Parameters};
use super::parts::{
    Column, Row, alert_badges, badges, count_if_known, group_link, table, team_picker, text, tone,
};
use super::unknown::Why;
use super::{Page, Visit, charts};
use crate::clock;
use crate::core::base::humanize;
use crate::core::base::time::Now;
use crate::core::frameworks::Framework;
use crate::core::group::view::GroupView;
use crate::core::judge::alerts::AlertKind;
use crate::core::judge::status::Status;
use crate::report::{GroupList, GroupQuery, Sort, Summary, or_dash, page_size, span};
use crate::store::Store;
use crate::web::aside;

pub async fn list(State(store): State<Arc<Store>>, visit: Visit) -> Page {
    aside(move || visit.page(&store, "Groups", "./", draw(&store, &visit))).await
}

fn draw(store: &Store, visit: &Visit) -> Result<Markup, Markup> {
    let parameters = &visit.parameters;
    let mut query: GroupQuery = parameters.read()?;
    query.limit = Some(page_size(query.limit));

    let now = clock::now();
    let mut views = store.group_totals(now);
    let controls = [
        Control::text("search", "Group or topic"),
        team_picker(&views),
        Control::picker(
            "framework",
            "Framework",
            Framework::ALL.iter().map(|it| it.label()),
        ),
        Control::picker("alert", "Alert", AlertKind::ALL.iter().map(|it| it.label())),
    ];
    query.filter(&mut views);
    let troubles = troubles(&views, parameters);
    let whys = BTreeMap::from_iter(views.iter().map(|it| (it.name.clone(), Why::of(it))));
    let list = GroupList::from_views(views, store.is_ready(), &query);

    let sorting = |column: Column, sort: Sort| {
        let is_current = query.sort.unwrap_or(Sort::Worst) == sort;
        column.sorted_by(parameters.with("sort", sort.label()), is_current)
    };
    let columns = [
        sorting(Column::wide("Group"), Sort::Name),
        sorting(Column::wide("Trouble"), Sort::Worst),
        sorting(Column::number("Behind"), Sort::Seconds),
        Column::word("Trend"),
        sorting(Column::number("Lag"), Sort::Lag),
        Column::number("Members"),
        sorting(Column::number("Commits/s"), Sort::CommitRate),
        Column::number("Rebalanced"),
    ];
    let rows = list
        .groups
        .iter()
        .map(|group| row(group, whys[&group.name], store, visit, now));
    Ok(html! {
        .title { h1 { (count_if_known(list.total, "group", store)) } (parameters.form(&controls)) }
        (troubles)
        (parameters.filters())
        (table(&columns, &Vec::from_iter(rows)))
        (parameters.pager(query.offset, list.groups.len(), list.total))
    })
}

/// How many of the groups are in each kind of trouble.
fn troubles(views: &[GroupView], parameters: &Parameters) -> Markup {
    let mut statuses = BTreeMap::<_, usize>::new();
    let mut findings = BTreeMap::<_, usize>::new();
    for view in views {
        if let Some(status) = view.status.filter(|&status| status != Status::Ok) {
            *statuses.entry(status).or_default() += 1;
        }
        for finding in view.findings.iter() {
            *findings.entry(finding.kind).or_default() += 1;
        }
    }
    let chip = |parameter, label, tone: &str, groups: usize| {
        html! {
            a.chip.(tone) data-key=(label) href=(parameters.with(parameter, label)) {
                strong { (groups) } " " (label)
            }
        }
    };
    let firing = views.iter().filter(|view| view.is_firing()).count();
    html! { p.chips.troubles {
        @if firing > 0 {
            a.chip.bad data-key="alerting" href=(parameters.with("alerting", true)) {
                strong { (firing) } " alerting"
            }
        }
        @for (status, groups) in statuses { (chip("status", status.label(), tone(status), groups)) }
        @for (finding, groups) in findings { (chip("finding", finding.label(), "warn", groups)) }
    } }
}

fn row(group: &Summary, why: Why, store: &Store, visit: &Visit, now: Now) -> Row {
    let Visit {
        parameters, hosts, ..
    } = visit;
    let name = html! {
        (group_link("", &group.name))
        @for label in humanize::pairs(&group.labels) {
            " " a.badge href=(parameters.with("label", &label)) { bdi { (label) } }
        }
        @if group.muted { " " a.badge href=(parameters.with("muted", true)) { "muted" } }
    };
    let trouble = html! {
        (alert_badges(&group.alerts))
        (badges(group.status, group.findings.iter().map(|finding| finding.finding)))
        @if let Some(reason) = reason(group, store, now) { .reason { (hosts.sentence(&reason)) } }
    };
    let rebalanced_at = group.last_rebalance_at.as_deref().and_then(clock::parse);
    let ago = rebalanced_at.map(|at| format!("{} ago", humanize::span(now.wall.since(at))));
    Row {
        key: group.name.to_string(),
        why,
        cells: vec![
            name,
            trouble,
            text(span(group.lag_seconds)),
            charts::trend(&store.lag_points(&group.name)),
            text(or_dash(group.lag)),
            text(or_dash(group.member_count)),
            text(or_dash(
                group.commits_per_second.map(|rate| format!("{rate:.1}")),
            )),
            text(or_dash(ago)),
        ],
    }
}

/// A finding names a cause, so it comes before what the status rests on.
fn reason(group: &Summary, store: &Store, now: Now) -> Option<String> {
    if let Some(finding) = group.findings.first() {
        return Some(humanize::gist(&finding.evidence));
    }
    group.status.filter(|&status| status != Status::Ok)?;
    store
        .group(&group.name, now)?
        .explanation?
        .evidence()
        .into_iter()
        .next()
}
