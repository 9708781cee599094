//! `lagtail events --follow`.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::printable;
use super::source::Source;
use crate::report::{Event, EventQuery, or_dash, to_the_second};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

/// Prints the events so far, oldest first, and then each new one. It ends when its reader does.
pub fn run(source: &Source, query: &EventQuery, json: bool) -> Result<()> {
    // An event can be found some time after it happened, so each look overlaps the last.
    let recent = EventQuery {
        since: Some("10m".into()),
        limit: Some(usize::MAX),
        ..query.clone()
    };
    let mut known = BTreeSet::from_iter(source.events(&recent)?.events);
    let mut news = source.events(query)?.events;
    known.extend(news.iter().cloned());

    let mut is_cut_off = false;
    loop {
        for event in news.drain(..).rev() {
            let line = if json {
                serde_json::to_string(&event)?
            } else {
                line(&event)
            };
            if writeln!(std::io::stdout(), "{line}").is_err() {
                return Ok(());
            }
        }

        std::thread::sleep(BETWEEN_LOOKS);
        let outcome = source.events(&recent).map(|list| list.events);
        match &outcome {
            Ok(latest) => {
                news.extend(
                    latest
                        .iter()
                        .filter(|event| !known.contains(event))
                        .cloned(),
                );
                known = latest.iter().cloned().collect();
            }
            Err(error) if !is_cut_off => {
                eprintln!("note: {}; trying again", printable(&error.to_string()))
            }
            Err(_) => {}
        }
        is_cut_off = outcome.is_err();
    }
}

fn line(event: &Event) -> String {
    let when = to_the_second(&event.at);
    printable(&format!(
        "{when}  {}  {}  {}",
        or_dash(event.group.as_ref()),
        event.kind_in_words(),
        event.summary
    ))
}
