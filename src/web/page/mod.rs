//! The page. It is plain HTML with no script, and maud escapes all text. Links are relative, to
//! work behind a proxy.

mod charts;
mod group;
mod list;

pub use group::group;
pub use list::list;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::clock;
use crate::core::lag::status::Status;
use crate::store::Store;

fn frame(store: &Store, title: &str, home: &str, content: Markup) -> axum::response::Html<String> {
    let problem = store.health().problem;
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
                header { a href=(home) { "lagtail" } span.quiet { "as of " (time) " UTC" } }
                main {
                    @if let Some(problem) = problem {
                        p.notice role="alert" {
                            "Kafka does not answer, so what is here may be out of date: " (problem)
                        }
                    } @else if let Some(reason) = store.unready_reason() {
                        p.notice role="status" { "Still starting: " (reason) }
                    }
                    (content)
                }
            }
        }
    };
    axum::response::Html(page.into_string())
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
