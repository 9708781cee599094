//! The command line, and the commands that print something and end.

mod arguments;
mod check;
mod direct;
mod remote;
mod tables;

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
pub use arguments::{Invocation, parse};
use serde::Serialize;

use crate::config::Config;
use crate::report::{Group, GroupList, GroupQuery, Location, RebalanceList, RebalanceQuery};

pub enum Question {
    Groups(GroupQuery),
    Describe(String),
    Rebalances(Option<String>, RebalanceQuery),
    Locate(String),
}

pub struct Command {
    /// `None` for `check`.
    question: Option<Question>,
    json: bool,
    url: Option<String>,
    timeout: Duration,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Groups(GroupList),
    Group(Box<Group>),
    Rebalances(RebalanceList),
    Location(Location),
}

pub fn run(command: Command, config: Config) -> Result<()> {
    let Some(question) = &command.question else {
        return check::run(&command, config);
    };
    let answer = match &command.url {
        Some(url) => remote::ask(url, question, command.timeout)?,
        None => direct::ask(config, question, command.timeout)?,
    };
    print(&if command.json {
        serde_json::to_string_pretty(&answer)?
    } else {
        tables::draw(&answer)
    })
}

fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        // As when piped into `head`.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Control characters and bidirectional overrides would let a name command the terminal.
pub fn printable(text: &str) -> String {
    let risky = |it: char| {
        it.is_control() || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars()
        .map(|it| {
            if risky(it) {
                it.escape_default().to_string()
            } else {
                it.into()
            }
        })
        .collect()
}
