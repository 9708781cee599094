//! Answers a question by reading Kafka, with no daemon.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::{Answer, Question, printable};
use crate::clock;
use crate::config::Config;
use crate::core::scope::Shard;
use crate::core::store::Store;
use crate::core::viewer::Viewer;
use crate::kafka::Engine;
use crate::report::{Group, GroupList, Location, RebalanceList};

/// How long the probes may take. Offsets that they have not reached by then show no seconds.
const TIMING_PATIENCE: Duration = Duration::from_secs(10);

pub fn engine(config: Config) -> Arc<Engine> {
    Engine::new(
        config.connection,
        config.reading,
        Arc::new(Store::new(config.scope, config.rules, clock::now())),
    )
}

/// Shows progress on a terminal, and gives up once Kafka has been silent for `timeout`.
pub fn wait(store: &Store, timeout: Duration, done: impl Fn() -> bool) -> Result<()> {
    let mut heard_at = Instant::now();
    let mut shown = String::new();
    let mut show = |line: String| {
        if std::io::stderr().is_terminal() && line != shown {
            eprint!(
                "\r\x1b[K{}",
                printable(&line).chars().take(78).collect::<String>()
            );
            shown = line;
        }
    };
    while !done() {
        if store.health.lock().up {
            heard_at = Instant::now();
        }
        let reason = store.unready_reason().unwrap_or("timing the lag".into());
        if heard_at.elapsed() > timeout {
            show(String::new());
            bail!(reason);
        }
        show(reason);
        std::thread::sleep(Duration::from_millis(20));
    }
    show(String::new());
    Ok(())
}

pub fn ask(mut config: Config, question: &Question, timeout: Duration) -> Result<Answer> {
    // One look cannot wait out a hold time.
    config.rules.hold = 0;
    if let Question::Describe(name) | Question::Rebalances(Some(name), _) | Question::Locate(name) =
        question
    {
        config.scope.named = vec![name.clone()];
        config.scope.shard = Shard::Whole;
    }
    let engine = engine(config);
    let store = &*engine.store;
    if let Question::Locate(name) = question {
        engine.start_discovery();
        wait(store, timeout, || store.cluster().seen_at.is_some())?;
        return Location::of(name, None, &store.cluster())
            .map(Answer::Location)
            .map_err(|why| anyhow!(why));
    }
    engine.start();
    wait(store, timeout, || store.is_ready())?;
    if !matches!(question, Question::Rebalances(..)) {
        let ready_at = clock::now();
        let began = Instant::now();
        engine.ask_again();
        wait(store, timeout, || {
            let health = store.health.lock();
            let timed = health.probes.surveyed_at >= ready_at && health.probes.pending == 0;
            (timed && health.states_asked_at >= ready_at) || began.elapsed() > TIMING_PATIENCE
        })?;
    }
    store.assess(clock::now());
    let viewer = Viewer::new(store, clock::now());
    let detail = |name: &str| {
        viewer
            .detail(name)
            .with_context(|| format!("no group is named {name}"))
    };
    Ok(match question {
        Question::Groups(query) => Answer::Groups(GroupList::of(store, query, clock::now())),
        Question::Rebalances(None, query) => {
            Answer::Rebalances(RebalanceList::of(viewer.history(), query))
        }
        Question::Rebalances(Some(name), query) => {
            Answer::Rebalances(RebalanceList::of(detail(name)?.named_history(), query))
        }
        Question::Describe(name) | Question::Locate(name) => {
            Answer::Group(Group::of(&detail(name)?, &viewer.cluster).into())
        }
    })
}
