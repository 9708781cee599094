//! All topics, and one topic with the groups that read it.

use std::sync::Arc;

use axum::extract::{Path, State};
use maud::{Markup, html};
use serde::Deserialize;

use super::parameters::{Control, Parameters};
use super::parts::{
    Column, Row, badges, count_if_known, facts, group_link, missing, table, text, topic_link,
};
use super::unknown::Why;
use super::{Page, Visit};
use crate::clock;
use crate::core::base::percent::escape;
use crate::report::{TopicDetail, TopicList, TopicQuery, TopicSummary, page_size};
use crate::store::Store;
use crate::web::api::find_topic;
use crate::web::aside;

/// Which of a topic's groups to show.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Paging {
    limit: Option<usize>,
    offset: Option<usize>,
}

pub async fn topics(State(store): State<Arc<Store>>, visit: Visit) -> Page {
    aside(move || visit.page(&store, "Topics", "./", draw_all(&store, &visit.parameters))).await
}

fn draw_all(store: &Store, parameters: &Parameters) -> Result<Markup, Markup> {
    let query: TopicQuery = parameters.read()?;
    let list = TopicList::of(store, &query, clock::now());
    let mut columns = vec![Column::wide("Topic")];
    columns.extend(TopicSummary::TITLES.map(Column::number));
    let rows = list.topics.iter().map(|topic| {
        let mut cells = vec![topic_link("", &topic.topic)];
        cells.extend(topic.cells().map(text));
        Row {
            key: topic.topic.to_string(),
            why: Why::default(),
            cells,
        }
    });
    Ok(html! {
        .title {
            h1 { (count_if_known(list.total, "topic", store)) }
            (parameters.form(&[Control::text("search", "Topic")]))
        }
        (parameters.filters())
        (table(&columns, &Vec::from_iter(rows)))
        (parameters.pager(query.offset, list.topics.len(), list.total))
    })
}

pub async fn topic(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
    visit: Visit,
) -> Page {
    aside(move || match find_topic(&store, &name) {
        Ok(topic) => visit.page(&store, &name, "../", draw_one(&topic, &visit.parameters)),
        Err(error) => (
            error.status,
            visit.frame(&store, &name, "../", missing(&error, &name)),
        ),
    })
    .await
}

fn draw_one(topic: &TopicDetail, parameters: &Parameters) -> Result<Markup, Markup> {
    let Paging { limit, offset } = parameters.read()?;
    let name = &topic.summary.topic;
    let mut columns = vec![Column::wide("Group"), Column::wide("Status")];
    columns.extend(["Behind", "Lag", "Lost", "Safe from retention"].map(Column::number));
    let shown = topic
        .groups
        .iter()
        .skip(offset.unwrap_or(0))
        .take(page_size(limit));
    let rows = shown.map(|reader| {
        let status = html! {
            (badges(reader.status, reader.findings.iter().copied()))
            @if reader.subscribed == Some(false) { span.quiet { "no longer subscribed" } }
        };
        let mut cells = vec![group_link("../", &reader.group), status];
        cells.extend(reader.cells().map(text));
        Row {
            key: reader.group.to_string(),
            why: Why {
                has_lag: reader.lag.is_some(),
                ..Why::default()
            },
            cells,
        }
    });
    let rows = Vec::from_iter(rows);
    Ok(html! {
        .title { h1 { "Topic " bdi { (name) } } }
        (facts(TopicSummary::TITLES.into_iter().zip(topic.summary.cells()), Why::default()))
        @if topic.groups.is_empty() {
            p.quiet { "No group reads it." }
        } @else {
            (table(&columns, &rows))
            (parameters.pager(offset, rows.len(), topic.groups.len()))
            p { a href={ "../?topic=" (escape(name)) } { "Search and sort all of its groups" } }
        }
    })
}
