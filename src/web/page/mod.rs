//! The page. It is plain HTML with no script, and maud escapes all text. Links are relative, to
//! work behind a proxy.

mod charts;
mod clusters;
mod group;
mod list;

use axum::response::Html;
pub use clusters::clusters;
pub use group::group;
pub use list::list;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::clock;
use crate::core::lag::status::Status;
use crate::core::zookeeper::Link;
use crate::store::Store;

/// `home` leads to the cluster's list of groups.
fn frame(store: &Store, title: &str, home: &str, content: Markup) -> Html<String> {
    let health = store.health();
    let trail = html! {
        @if let Some(name) = store.name() {
            a href={ (home) "../../" } { "lagtail" } " / " a href=(home) { (name) }
        } @else {
            a href=(home) { "lagtail" }
        }
    };
    let content = html! {
        @if let Some(problem) = health.problem {
            p.notice role="alert" {
                "Kafka does not answer, so what is here may be out of date: " (problem)
            }
        } @else if let Some(reason) = store.unready_reason() {
            p.notice role="status" { "Still starting: " (reason) }
        }
        @if let Link::Lost(why) = health.zookeeper {
            p.notice role="alert" { "The groups in ZooKeeper are missing: " (why) }
        }
        (content)
    };
    match store.name() {
        Some(name) => document(&format!("{title} · {name}"), trail, content),
        None => document(title, trail, content),
    }
}

fn document(title: &str, trail: Markup, content: Markup) -> Html<String> {
    let date_and_time = clock::format(clock::now().wall);
    let time = &date_and_time[11..19];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · lagtail" }
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { nav { (trail) } span.quiet { "as of " (time) " UTC" } }
                main { (content) }
            }
        }
    };
    Html(page.into_string())
}

fn badge(status: Option<Status>) -> Markup {
    let tone = match status {
        None => "",
        Some(Status::Ok) => "good",
        Some(Status::FallingBehind) => "warn",
        Some(_) => "bad",
    };
    html! {
        @if let Some(status) = status {
            span.badge.(tone) { (status.label()) }
        } @else {
            span.quiet { "-" }
        }
    }
}
