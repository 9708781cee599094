//! All topics, and one topic with the groups that read it.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use maud::{Markup, html};

use super::frame;
use super::parameters::Parameters;
use super::parts::{Column, Row, badges, facts, group_link, missing, table, text, topic_link};
use crate::clock;
use crate::core::base::humanize::count;
use crate::core::base::percent::escape;
use crate::report::{TopicDetail, TopicList, TopicQuery, TopicSummary, page_size};
use crate::store::Store;
use crate::web::api::find_topic;
use crate::web::aside;

pub async fn topics(State(store): State<Arc<Store>>, parameters: Parameters) -> Html<String> {
    aside(move || frame(&store, "Topics", "./", draw_all(&store, &parameters))).await
}

fn draw_all(store: &Store, parameters: &Parameters) -> Markup {
    let query = TopicQuery {
        search: parameters.text("search"),
        limit: parameters.parsed("limit"),
        offset: parameters.parsed("offset"),
    };
    let list = TopicList::of(store, &query, clock::now());
    let mut columns = vec![Column::wide("Topic")];
    columns.extend(TopicSummary::TITLES.map(Column::number));
    let rows = list.topics.iter().map(|topic| {
        let mut cells = vec![topic_link("", &topic.topic)];
        cells.extend(topic.cells().map(text));
        Row {
            key: topic.topic.to_string(),
            cells,
        }
    });
    html! {
        .title { h1 { (count(list.total, "topic")) } (parameters.search_form("Topic")) }
        (parameters.filters(&[("search", query.search.is_some())]))
        (table(&columns, &Vec::from_iter(rows)))
        (parameters.pager(list.next_offset))
    }
}

pub async fn topic(
    State(store): State<Arc<Store>>,
    Path(name): Path<String>,
) -> (StatusCode, Html<String>) {
    aside(move || {
        let (status, content) = match find_topic(&store, &name) {
            Ok(topic) => (StatusCode::OK, draw_one(&topic)),
            Err(error) => (error.status, missing(&error)),
        };
        (status, frame(&store, &name, "../", content))
    })
    .await
}

fn draw_one(topic: &TopicDetail) -> Markup {
    let name = &topic.summary.topic;
    let mut columns = vec![Column::wide("Group"), Column::wide("Status")];
    columns.extend(["Behind", "Lag", "Lost", "Safe from retention"].map(Column::number));
    let shown = topic.groups.iter().take(page_size(None));
    let rows = shown.map(|reader| {
        let status = html! {
            (badges(reader.status, reader.findings.iter().copied()))
            @if reader.subscribed == Some(false) { span.quiet { "no longer subscribed" } }
        };
        let mut cells = vec![group_link("../", &reader.group), status];
        cells.extend(reader.cells().map(text));
        Row {
            key: reader.group.to_string(),
            cells,
        }
    });
    html! {
        .title { h1 { "Topic " bdi { (name) } } }
        (facts(TopicSummary::TITLES.into_iter().zip(topic.summary.cells())))
        @if topic.groups.is_empty() {
            p.quiet { "No group reads it." }
        } @else {
            (table(&columns, &Vec::from_iter(rows)))
            p { a href={ "../?topic=" (escape(name)) } { "Search and sort all of its groups" } }
        }
    }
}
