//! The pieces that several pages share.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use maud::{Markup, html};

use super::parameters::Control;
use super::unknown::Why;
use crate::core::base::humanize::{count, pairs};
use crate::core::base::percent::escape;
use crate::core::group::view::GroupView;
use crate::core::judge::alerts::AlertState;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::status::Status;
use crate::report::{Alert, group_path};
use crate::store::Store;
use crate::web::api::ApiError;

/// A table's column. On a narrow screen each row is a card, and each cell shows its column's title.
pub struct Column {
    title: &'static str,
    class: &'static str,
    /// The link that sorts by it, and whether that is the order now.
    sort: Option<(String, bool)>,
}

impl Column {
    /// It has a line of the card to itself.
    pub fn wide(title: &'static str) -> Self {
        Self {
            title,
            class: "wide",
            sort: None,
        }
    }

    /// For text that may be long, and that makes no sense without its title.
    pub fn labelled(title: &'static str) -> Self {
        Self {
            title,
            class: "labelled",
            sort: None,
        }
    }

    pub fn word(title: &'static str) -> Self {
        Self {
            title,
            class: "word",
            sort: None,
        }
    }

    pub fn number(title: &'static str) -> Self {
        Self {
            title,
            class: "number",
            sort: None,
        }
    }

    pub fn sorted_by(mut self, link: String, is_current: bool) -> Self {
        self.sort = Some((link, is_current));
        self
    }
}

pub struct Row {
    /// By this the script follows a row that changes its place.
    pub key: String,
    pub cells: Vec<Markup>,
    pub why: Why,
}

pub fn text(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

/// The reports' words for an unknown figure, which the page replaces with a reason.
const DASH: &str = "-";

pub fn table(columns: &[Column], rows: &[Row]) -> Markup {
    folded_table(columns, rows, usize::MAX)
}

/// The rows after the first `shown` are hidden until they are asked for. They are in the same table,
/// so that one which the reader is at can cross the fold.
pub fn folded_table(columns: &[Column], rows: &[Row], shown: usize) -> Markup {
    let mut reasons = BTreeSet::new();
    for row in rows {
        let unknown = columns
            .iter()
            .zip(&row.cells)
            .filter(|(_, cell)| cell.0 == DASH);
        reasons.extend(unknown.map(|(column, _)| (column.title, row.why.unknown(column.title))));
    }
    html! { .rows {
        (draw_table(columns, rows, shown))
        @if rows.len() > shown { details { summary { (rows.len() - shown) " more" } } }
        @for (title, reason) in reasons { p.quiet.why { (title) " is unknown: " (reason) "." } }
    } }
}

fn draw_table(columns: &[Column], rows: &[Row], shown: usize) -> Markup {
    html! { table {
        thead { tr { @for column in columns {
            @match &column.sort {
                Some((link, is_current)) => th.sorts.(column.class) {
                    a href=(link) aria-current=[is_current.then_some("true")] { (column.title) }
                },
                None => th.(column.class) { (column.title) },
            }
        } } }
        tbody { @for (index, row) in rows.iter().enumerate() { tr.folded[index >= shown] data-key=(row.key) {
            @for (column, cell) in columns.iter().zip(&row.cells) {
                td.(column.class) data-title=(column.title) {
                    @if cell.0 == DASH {
                        abbr.quiet title=(row.why.unknown(column.title)) { "unknown" }
                    } @else { (cell) }
                }
            }
        } } }
    } }
}

pub fn facts(facts: impl IntoIterator<Item = (&'static str, String)>, why: Why) -> Markup {
    html! { dl { @for (name, value) in facts { div data-key=(name) {
        dt { (name) }
        @if value == DASH { dd.quiet { "unknown: " (why.unknown(name)) } } @else { dd { (value) } }
    } } } }
}

pub fn tone(status: Status) -> &'static str {
    match status {
        Status::Ok => "good",
        Status::FallingBehind => "warn",
        _ => "bad",
    }
}

/// A group with a finding is not called ok, although its lag is.
pub fn badges(status: Option<Status>, findings: impl IntoIterator<Item = FindingKind>) -> Markup {
    let findings = Vec::from_iter(findings);
    let status = status.filter(|&status| status != Status::Ok || findings.is_empty());
    html! {
        @if let Some(status) = status {
            span.badge.(tone(status)) { (status.label()) } " "
        } @else if findings.is_empty() {
            abbr.quiet title="A status takes commits, known lag, and some minutes of watching." { "no status yet" }
        }
        @for finding in findings { span.badge.warn { (finding.label()) } " " }
    }
}

pub fn alert_badges(alerts: &[Alert]) -> Markup {
    html! { @for alert in alerts {
        @let tone = if alert.state == AlertState::Firing { "bad" } else { "unsure" };
        span.badge.(tone) title=(alert.in_words()) { (alert.in_short()) } " "
    } }
}

pub fn group_link(home: &str, name: &str) -> Markup {
    let path = group_path(name, "");
    html! { a href={ (home.trim_start_matches("./")) (path.trim_end_matches(['?', '&'])) } {
        bdi { @if name.is_empty() { "(empty name)" } @else { (name) } }
    } }
}

pub fn topic_link(home: &str, name: &str) -> Markup {
    html! { a href={ (home) "topics/" (escape(name)) } { bdi { (name) } } }
}

pub fn missing(error: &ApiError, name: &str) -> Markup {
    let heading = match error.status {
        _ if error.is_elsewhere => "On another shard",
        StatusCode::NOT_FOUND => "Not found",
        _ => "Not known yet",
    };
    let is_not_known_yet = error.status == StatusCode::SERVICE_UNAVAILABLE;
    html! {
        h1 { (heading) }
        p.reason data-not-known-yet[is_not_known_yet] { (error.message) }
        form.controls action="../" {
            input type="search" name="search" value=(name) aria-label="Group or topic";
            button { "Search" }
        }
    }
}

/// A count in a heading, which must not read as 0 before Kafka has been read.
pub fn count_if_known(total: usize, what: &str, store: &Store) -> String {
    if store.is_ready() {
        count(total, what)
    } else {
        format!("The number of {what}s is unknown")
    }
}

/// Picks among the labels that policies give to these groups.
pub fn team_picker(groups: &[GroupView]) -> Control {
    let labels = groups.iter().filter_map(GroupView::labels);
    Control::picker("label", "Team", BTreeSet::from_iter(labels.flat_map(pairs)))
}
