//! Answers a question by reading Kafka, with no daemon.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::progress::ProgressLine;
use super::{Answer, Command, Question, Task};
use crate::clock;
use crate::config::ClusterConfig;
use crate::core::base::time::Span;
use crate::core::cluster::scope::Shard;
use crate::core::group::view::GroupDetail;
use crate::history::History;
use crate::monitor::Monitor;
use crate::report::{
    EventList, EventQuery, Group, GroupList, Location, RebalanceList, TopicDetail, TopicList,
};
use crate::store::{Store, Worker};

/// How long the probes may take. Offsets that they have not reached by then show no seconds.
const TIMING_PATIENCE: Duration = Duration::from_secs(10);

pub fn monitor(config: &ClusterConfig) -> Arc<Monitor> {
    let store = Arc::new(config.new_store(clock::now()));
    Monitor::new(config.inputs(), store)
}

/// A lagtail that lasts as long as one command.
pub struct Direct {
    monitor: Arc<Monitor>,
    /// Events come from this alone if there is one, so that they can be read while Kafka is down.
    history: Option<History>,
    timeout: Duration,
    has_started: Cell<bool>,
}

impl Direct {
    pub fn new(mut config: ClusterConfig, command: &Command) -> Result<Self> {
        if let Task::Ask(_) = command.task {
            // One look cannot wait out a hold time.
            config.rules.hold = Span::ZERO;
        }
        if let Some(name) = command.task.group() {
            config.scope.named = vec![name.into()];
            config.scope.shard = Shard::Whole;
        }
        let wants_events = matches!(
            command.task,
            Task::Ask(Question::Events(_)) | Task::Follow(_)
        );
        let file = config.history.as_ref().filter(|_| wants_events);
        Ok(Self {
            monitor: monitor(&config),
            history: file
                .map(|file| History::open_to_read(&file.path))
                .transpose()?,
            timeout: command.timeout,
            has_started: Cell::new(false),
        })
    }

    pub fn ask(&self, question: &Question) -> Result<Answer> {
        let store = self.monitor.store();
        Ok(match question {
            Question::Locate(name) => Answer::Location(locate(&self.monitor, name, self.timeout)?),
            Question::Events(query) => Answer::Events(self.events(query)?),
            Question::Rebalances(name, query) => {
                read_the_log(&self.monitor, self.timeout)?;
                store.assess(clock::now());
                let history = match name {
                    Some(name) => self.detail(name)?.named_history().collect(),
                    None => store.history(),
                };
                let list = RebalanceList::of(history, query, clock::now().wall);
                Answer::Rebalances(list.map_err(|why| anyhow!(why))?)
            }
            Question::Groups(query) => {
                self.look()?;
                Answer::Groups(GroupList::of(store, query, clock::now()))
            }
            Question::Describe(name) => {
                self.look()?;
                Answer::Group(self.group_now(name)?.into())
            }
            Question::Topics(query) => {
                self.look()?;
                Answer::Topics(TopicList::of(store, query, clock::now()))
            }
            Question::Topic(name) => {
                self.look()?;
                let topic = TopicDetail::of(name, store, clock::now());
                Answer::Topic(topic.with_context(|| format!("no topic is named {name}"))?)
            }
        })
    }

    pub fn events(&self, query: &EventQuery) -> Result<EventList> {
        let store = self.history.is_none().then(|| self.monitor.store());
        if store.is_some() {
            self.look()?;
        }
        EventList::of(store, self.history.as_ref(), query, clock::now().wall)
            .map_err(|why| anyhow!(why))
    }

    pub fn group_now(&self, name: &str) -> Result<Group> {
        if !self.has_started.replace(true) {
            self.monitor.start();
        }
        Ok(Group::of(
            &self.detail(name)?,
            self.monitor.store(),
            clock::now(),
        ))
    }

    /// Only the first look has to wait.
    fn look(&self) -> Result<()> {
        if self.has_started.replace(true) {
            return Ok(());
        }
        read_the_log(&self.monitor, self.timeout)?;
        time_the_lag(&self.monitor, self.timeout)
    }

    fn detail(&self, name: &str) -> Result<GroupDetail> {
        let store = self.monitor.store();
        let unready = store.unready_reason();
        let detail = store.group(name, clock::now());
        detail.with_context(|| unready.unwrap_or(format!("no group is named {name}")))
    }
}

pub fn locate(monitor: &Arc<Monitor>, name: &str, timeout: Duration) -> Result<Location> {
    let store = monitor.store();
    monitor.start_worker(Worker::Discovery);
    wait(store, timeout, || store.cluster().seen_at.is_some())?;
    Location::of(name, None, &store.cluster()).map_err(|why| anyhow!(why))
}

/// Also waits for the settings by which its contents are judged.
pub fn read_the_log(monitor: &Arc<Monitor>, timeout: Duration) -> Result<()> {
    let store = monitor.store();
    monitor.start();
    wait(store, timeout, || store.is_ready())?;

    let ready_at = Some(clock::now().instant);
    let began = Instant::now();
    monitor.wake(Worker::Settings);
    wait(store, timeout, || {
        store.health().activity.settings_asked_at >= ready_at || began.elapsed() > TIMING_PATIENCE
    })
}

/// Waits for the probes and for the groups' states, and then judges the groups by them.
fn time_the_lag(monitor: &Monitor, timeout: Duration) -> Result<()> {
    let store = monitor.store();
    let ready_at = Some(clock::now().instant);
    let began = Instant::now();
    monitor.wake(Worker::States);
    monitor.wake(Worker::Prober);
    wait(store, timeout, || {
        let health = store.health();
        let is_timed = health.probes.surveyed_at >= ready_at && health.probes.pending == 0;
        let has_states = health.activity.states_asked_at >= ready_at;
        (is_timed && has_states) || began.elapsed() > TIMING_PATIENCE
    })?;
    store.assess(clock::now());
    Ok(())
}

/// Shows progress on a terminal, and gives up once Kafka has been silent for `timeout`.
fn wait(store: &Store, timeout: Duration, is_done: impl Fn() -> bool) -> Result<()> {
    let mut heard_at = Instant::now();
    let mut progress = ProgressLine::default();
    while !is_done() {
        if store.health().up {
            heard_at = Instant::now();
        }
        let reason = store.unready_reason().unwrap_or("timing the lag".into());
        if heard_at.elapsed() > timeout {
            bail!(reason);
        }
        progress.show(reason);
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
