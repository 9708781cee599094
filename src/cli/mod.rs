//! The command line, and the commands that print something and end.

mod arguments;
mod check;
mod direct;
mod follow;
mod offsets;
mod progress;
mod remote;
mod settings;
mod source;
mod tables;
mod wait;

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
pub use arguments::{Invocation, parse};
use serde::Serialize;
pub use wait::NotDrained;

use self::source::Source;
use crate::config::{ClusterConfig, Flags};
pub use crate::core::base::humanize::printable;
use crate::core::base::time::WallTime;
use crate::report::{
    EventList, EventQuery, Group, GroupList, GroupQuery, Location, RebalanceList, RebalanceQuery,
    TopicDetail, TopicList, TopicQuery,
};

/// What a command wants to know.
pub enum Question {
    Groups(GroupQuery),
    Describe(String),
    Rebalances(Option<String>, RebalanceQuery),
    Locate(String),
    Events(EventQuery),
    Topics(TopicQuery),
    Topic(String),
}

enum Task {
    Ask(Question),
    Follow(EventQuery),
    Wait(String, wait::Limits),
    Offsets(String, WallTime),
    Check,
}

impl Task {
    /// The one group that it is about, if it is about one.
    fn group(&self) -> Option<&str> {
        match self {
            Self::Ask(Question::Describe(name) | Question::Locate(name)) => Some(name),
            Self::Wait(name, _) | Self::Offsets(name, _) => Some(name),
            Self::Ask(Question::Rebalances(name, _)) => name.as_deref(),
            Self::Ask(Question::Events(query)) | Self::Follow(query) => query.group.as_deref(),
            Self::Ask(Question::Groups(_) | Question::Topics(_) | Question::Topic(_)) => None,
            Self::Check => None,
        }
    }
}

/// A subcommand, with its own options.
pub struct Command {
    task: Task,
    json: bool,
    url: Option<String>,
    cluster: Option<String>,
    timeout: Duration,
}

impl Command {
    pub fn note_unused(&self, flags: &Flags) {
        if self.url.is_none() {
            return;
        }
        for flag in flags.keys().filter(|flag| !flag.starts_with("log.")) {
            eprintln!("note: --{flag} has no effect with --url; that lagtail has its own settings");
        }
    }
}

/// As JSON, each is what the API would reply.
#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Groups(GroupList),
    Group(Box<Group>),
    Rebalances(RebalanceList),
    Location(Location),
    Events(EventList),
    Topics(TopicList),
    Topic(TopicDetail),
}

pub fn run(command: &Command, clusters: Vec<ClusterConfig>) -> Result<()> {
    match &command.task {
        Task::Check => check::run(command, choose(clusters, command.cluster.as_deref())?),
        Task::Offsets(group, at) => offsets::run(command, &the_one(clusters, command)?, group, *at),
        Task::Follow(query) => follow::run(&Source::open(command, clusters)?, query, command.json),
        Task::Wait(group, limits) => {
            wait::run(command, &Source::open(command, clusters)?, group, limits)
        }
        Task::Ask(question) => {
            let answer = Source::open(command, clusters)?.ask(question)?;
            print(&if command.json {
                serde_json::to_string_pretty(&answer)?
            } else {
                tables::draw(&answer)
            })
        }
    }
}

fn the_one(clusters: Vec<ClusterConfig>, command: &Command) -> Result<ClusterConfig> {
    let mut chosen = choose(clusters, command.cluster.as_deref())?;
    ensure!(
        chosen.len() == 1,
        "choose a cluster with --cluster: {}",
        names(&chosen)
    );
    Ok(chosen.remove(0))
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
