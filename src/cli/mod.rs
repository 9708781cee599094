//! The command line, and the commands that print something and end.

mod arguments;
mod check;
mod direct;
mod remote;
mod tables;

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
pub use arguments::{Invocation, parse};
use serde::Serialize;

use crate::config::ClusterConfig;
use crate::report::{Group, GroupList, GroupQuery, Location, RebalanceList, RebalanceQuery};

/// What a command wants to know.
pub enum Question {
    Groups(GroupQuery),
    Describe(String),
    Rebalances(Option<String>, RebalanceQuery),
    Locate(String),
}

impl Question {
    /// The one group that it is about, if it is about one.
    fn group(&self) -> Option<&str> {
        match self {
            Self::Groups(_) => None,
            Self::Describe(name) | Self::Locate(name) => Some(name),
            Self::Rebalances(name, _) => name.as_deref(),
        }
    }
}

/// A subcommand, with its own options.
pub struct Command {
    /// `None` for `check`.
    question: Option<Question>,
    json: bool,
    url: Option<String>,
    cluster: Option<String>,
    timeout: Duration,
}

/// As JSON, each is what the API would reply.
#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Groups(GroupList),
    Group(Box<Group>),
    Rebalances(RebalanceList),
    Location(Location),
}

pub fn run(command: &Command, clusters: Vec<ClusterConfig>) -> Result<()> {
    let Some(question) = &command.question else {
        return check::run(command, choose(clusters, command.cluster.as_deref())?);
    };
    let answer = match &command.url {
        Some(url) => remote::ask(url, command.cluster.as_deref(), question, command.timeout)?,
        None => {
            let mut chosen = choose(clusters, command.cluster.as_deref())?;
            ensure!(
                chosen.len() == 1,
                "choose a cluster with --cluster: {}",
                names(&chosen)
            );
            direct::ask(chosen.remove(0), question, command.timeout)?
        }
    };
    print(&if command.json {
        serde_json::to_string_pretty(&answer)?
    } else {
        tables::draw(&answer)
    })
}

/// The one with this name, or all if none is given.
fn choose(mut clusters: Vec<ClusterConfig>, name: Option<&str>) -> Result<Vec<ClusterConfig>> {
    if let Some(name) = name {
        let known = names(&clusters);
        ensure!(
            !known.is_empty(),
            "--cluster needs a configuration file that lists clusters"
        );
        clusters.retain(|cluster| cluster.name.as_deref() == Some(name));
        ensure!(
            !clusters.is_empty(),
            "no cluster is named {name}; there are {known}"
        );
    }
    Ok(clusters)
}

fn names(clusters: &[ClusterConfig]) -> String {
    let names: Vec<_> = clusters
        .iter()
        .filter_map(|cluster| cluster.name.as_deref())
        .collect();
    names.join(", ")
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
    let mut safe = String::new();
    for letter in text.chars() {
        let is_override = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if letter.is_control() || is_override {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}
