//! The page. It is whole without its script, which only keeps it fresh. maud escapes all text.
//! Links are relative, to work behind a proxy.

mod charts;
mod clusters;
mod events;
mod group;
mod lanes;
mod list;
mod parameters;
mod partitions;
mod parts;
mod topics;

use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::{MethodRouter, get};
pub use clusters::clusters;
pub use list::list;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Served;
use crate::clock;
use crate::core::base::time::Span;
use crate::core::sources::zookeeper::Link;
use crate::store::Store;

pub const SCRIPT_PATH: &str = "/page.js";

/// A cluster's pages beside its list of groups.
pub fn routes() -> [(&'static str, MethodRouter<Served>); 4] {
    [
        ("/groups/{group}", get(group::group)),
        ("/events", get(events::timeline)),
        ("/topics", get(topics::topics)),
        ("/topics/{topic}", get(topics::topic)),
    ]
}

pub async fn script() -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "text/javascript")],
        include_str!("page.js"),
    )
}

/// `home` leads to the cluster's list of groups.
fn frame(store: &Store, title: &str, home: &str, content: Markup) -> Html<String> {
    let health = store.health();
    let navigation = html! {
        @if let Some(name) = store.name() {
            a.brand href={ (home) "../../" } { "lagtail" } a.brand href=(home) { (name) }
        } @else {
            a.brand href=(home) { "lagtail" }
        }
        a href=(home) { "Groups" }
        a href={ (home) "topics" } { "Topics" }
        a href={ (home) "events" } { "Timeline" }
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
    let title = store
        .name()
        .map_or(title.into(), |name| format!("{title} · {name}"));
    document(&title, home, store.rules().refresh, navigation, content)
}

fn document(
    title: &str,
    home: &str,
    refresh: Span,
    navigation: Markup,
    content: Markup,
) -> Html<String> {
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
                script type="module" src={ (home) "page.js" } {}
            }
            body {
                p #stale role="alert" hidden {}
                #live data-refresh-millis=(refresh.as_millis()) {
                    header { nav { (navigation) } span.quiet { "as of " time { (time) " UTC" } } }
                    main { (content) }
                }
            }
        }
    };
    Html(page.into_string())
}
