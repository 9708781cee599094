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
mod past;
mod topics;
mod unknown;

use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse};
use axum::routing::{MethodRouter, get};
pub use clusters::clusters;
pub use list::list;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::parameters::Parameters;
use super::{Served, Stores};
use crate::clock;
use crate::core::base::time::Span;
use crate::core::sources::zookeeper::Link;
use crate::hosts::Hosts;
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

type Page = (StatusCode, Html<String>);

/// What every page takes from its request.
#[derive(Clone)]
pub struct Visit {
    parameters: Parameters,
    hosts: Hosts,
    stores: Stores,
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let extensions = &parts.extensions;
        Ok(Self {
            parameters: Parameters::of(parts.uri.query().unwrap_or_default()),
            hosts: extensions.get().cloned().expect("a layer adds the hosts"),
            stores: extensions.get().cloned().expect("a layer adds the stores"),
        })
    }
}

impl Visit {
    /// `content` is an error if the query was refused.
    fn page(
        &self,
        store: &Store,
        title: &str,
        home: &str,
        content: Result<Markup, Markup>,
    ) -> Page {
        match content {
            Ok(content) => (StatusCode::OK, self.frame(store, title, home, content)),
            Err(refusal) => (
                StatusCode::BAD_REQUEST,
                self.frame(store, title, home, refusal),
            ),
        }
    }

    fn navigation(&self, store: &Store, home: &str) -> Markup {
        html! {
            @if let Some(name) = store.name() {
                a.brand href={ (home) "../../" } { "All clusters" }
                details.picker { summary.brand { (name) } .menu {
                    @for other in self.stores.iter().filter_map(|it| it.name()) {
                        a href={ (home) "../" (other) "/" } { (other) }
                    }
                } }
            } @else {
                a.brand href=(home) { "lagtail" }
            }
            a href=(home) { "Groups" }
            a href={ (home) "topics" } { "Topics" }
            a href={ (home) "events" } { "Timeline" }
        }
    }

    /// `home` leads to the cluster's list of groups.
    fn frame(&self, store: &Store, title: &str, home: &str, content: Markup) -> Html<String> {
        let health = store.health();
        let navigation = self.navigation(store, home);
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
}

pub async fn wrong_address(visit: Visit, uri: Uri) -> Page {
    let root = format!(
        "./{}",
        "../".repeat(uri.path().matches('/').count().saturating_sub(1))
    );
    let content = html! {
        h1 { "There is no such page" }
        form.controls action=(root) {
            input type="search" name="search" placeholder="Group or topic" aria-label="Group or topic";
            @for store in visit.stores.iter() { @match store.name() {
                Some(name) => button formaction={ (root) "clusters/" (name) "/" } { "Search " (name) },
                None => button { "Search" },
            } }
        }
    };
    let navigation = html! { a.brand href=(root) { "lagtail" } };
    let refresh = visit.stores[0].rules().refresh;
    (
        StatusCode::NOT_FOUND,
        document("Not found", &root, refresh, navigation, content),
    )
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
