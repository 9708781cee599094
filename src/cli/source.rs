//! Where a command gets its answers.

use std::time::Duration;

use anyhow::Result;

use super::direct::Direct;
use super::remote::Api;
use super::{Answer, Command, Question, Task, the_one};
use crate::config::ClusterConfig;
use crate::report::{EventList, EventQuery, Group};

/// One slow reply must not use up the whole of a long wait.
const LONGEST_LOOK: Duration = Duration::from_secs(15);

pub enum Source {
    Daemon(Api),
    Kafka(Direct),
}

impl Source {
    pub fn open(command: &Command, clusters: Vec<ClusterConfig>) -> Result<Self> {
        if let Some(url) = &command.url {
            let timeout = match command.task {
                Task::Wait(..) => command.timeout.min(LONGEST_LOOK),
                _ => command.timeout,
            };
            return Ok(Self::Daemon(Api::new(
                url,
                command.cluster.as_deref(),
                timeout,
            )));
        }
        Direct::new(the_one(clusters, command)?, command).map(Self::Kafka)
    }

    pub fn ask(&self, question: &Question) -> Result<Answer> {
        match self {
            Self::Daemon(api) => api.ask(question),
            Self::Kafka(direct) => direct.ask(question),
        }
    }

    pub fn events(&self, query: &EventQuery) -> Result<EventList> {
        match self {
            Self::Daemon(api) => api.events(query),
            Self::Kafka(direct) => direct.events(query),
        }
    }

    /// It does not wait for the group to be known.
    pub fn group_now(&self, name: &str) -> Result<Group> {
        match self {
            Self::Daemon(api) => api.group(name),
            Self::Kafka(direct) => direct.group_now(name),
        }
    }
}
