//! Answers a question by reading Kafka, with no daemon.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::{Answer, Question, printable};
use crate::clock;
use crate::config::ClusterConfig;
use crate::core::scope::Shard;
use crate::core::time::Span;
use crate::monitor::Monitor;
use crate::report::{Group, GroupList, Location, RebalanceList};
use crate::store::{Store, Worker};

/// How long the probes may take. Offsets that they have not reached by then show no seconds.
const TIMING_PATIENCE: Duration = Duration::from_secs(10);

pub fn monitor(config: &ClusterConfig) -> Arc<Monitor> {
    let store = Arc::new(config.new_store(clock::now()));
    Monitor::new(config.inputs(), store)
}

pub fn ask(mut config: ClusterConfig, question: &Question, timeout: Duration) -> Result<Answer> {
    // One look cannot wait out a hold time.
    config.rules.hold = Span::ZERO;
    if let Some(name) = question.group() {
        config.scope.named = vec![name.into()];
        config.scope.shard = Shard::Whole;
    }
    let monitor = monitor(&config);
    let store = monitor.store();
    let detail = |name: &str| {
        store
            .group(name, clock::now())
            .with_context(|| format!("no group is named {name}"))
    };

    match question {
        Question::Locate(name) => {
            monitor.start_worker(Worker::Discovery);
            wait(store, timeout, || store.cluster().seen_at.is_some())?;
            let location =
                Location::of(name, None, &store.cluster()).map_err(|why| anyhow!(why))?;
            Ok(Answer::Location(location))
        }
        Question::Rebalances(name, query) => {
            read_the_log(&monitor, timeout)?;
            store.assess(clock::now());
            let history = match name {
                Some(name) => detail(name)?.named_history().collect(),
                None => store.history(),
            };
            Ok(Answer::Rebalances(RebalanceList::of(history, query)))
        }
        Question::Groups(query) => {
            read_the_log(&monitor, timeout)?;
            time_the_lag(&monitor, timeout)?;
            Ok(Answer::Groups(GroupList::of(store, query, clock::now())))
        }
        Question::Describe(name) => {
            read_the_log(&monitor, timeout)?;
            time_the_lag(&monitor, timeout)?;
            Ok(Answer::Group(
                Group::of(&detail(name)?, &store.cluster()).into(),
            ))
        }
    }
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

/// One line on a terminal, which is rewritten in place and cleared at the end.
#[derive(Default)]
struct ProgressLine {
    shown: String,
}

impl ProgressLine {
    fn show(&mut self, line: String) {
        if std::io::stderr().is_terminal() && line != self.shown {
            let fitting: String = printable(&line).chars().take(78).collect();
            eprint!("\r\x1b[K{fitting}");
            self.shown = line;
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.show(String::new());
    }
}
