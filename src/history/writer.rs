//! The thread that carries events and lag from the store to the file.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rusqlite::ErrorCode;
use tracing::{info, warn};

use super::file::HistoryFile;
use super::{History, HistoryConfig, recall};
use crate::clock;
use crate::core::base::Name;
use crate::core::base::events::Event;
use crate::core::base::time::{Now, Span};
use crate::core::group::trends::LagPoint;
use crate::store::Store;

const EVERY: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(5);
/// A minute by default.
const REFRESHES_PER_POINT: u32 = 12;
/// A group that stands still gets a point this often.
const STILL_POINT: Span = Span::from_hours(1);

pub struct Writer {
    config: HistoryConfig,
    history: Arc<History>,
    store: Arc<Store>,
    /// The id that the open file has been compared with.
    cluster_id: Option<String>,
    /// A connection that opened read-only, or whose file has been moved, never writes again.
    must_reopen: bool,
    /// Taken from the store, and not yet in the file. More wait in the store meanwhile.
    events: Vec<Arc<Event>>,
    points_written_at: Option<Now>,
    last_points: BTreeMap<Name, LagPoint>,
}

impl Writer {
    pub fn new(config: HistoryConfig, history: Arc<History>, store: Arc<Store>) -> Self {
        Self {
            config,
            history,
            store,
            cluster_id: None,
            must_reopen: false,
            events: Vec::new(),
            points_written_at: None,
            last_points: BTreeMap::new(),
        }
    }

    pub fn run(mut self) {
        let path = self.config.path.display().to_string();
        let mut is_first = true;
        loop {
            let outcome = self
                .step()
                .map_err(|error| format!("cannot keep the history in {path}: {error}"));
            if std::mem::take(&mut is_first) {
                self.recall();
            }
            let is_news = self.store.note_history(outcome.clone());
            match &outcome {
                Ok(()) if is_news => info!(path, "keeping the history"),
                Err(why) if is_news => warn!("{why}"),
                _ => {}
            }
            std::thread::sleep(if outcome.is_ok() { EVERY } else { RETRY });
        }
    }

    fn recall(&self) {
        let recalled = self.history.0.lock().as_ref().map(recall::read);
        if let Some(Err(error)) = &recalled {
            warn!("cannot take up the runs and alerts in the history: {error}");
        }
        self.store
            .recall(recalled.and_then(Result::ok).unwrap_or_default());
    }

    fn step(&mut self) -> Result<()> {
        let history = self.history.clone();
        if self.must_reopen || history.0.lock().is_none() {
            // Checking a large file takes a while, and readers need not wait for it.
            let file = HistoryFile::open(&self.config.path)?;
            self.cluster_id = None;
            self.claim(&file)?;
            *history.0.lock() = Some(file);
            // It may be another file, which lacks the points of groups that stand still.
            self.last_points.clear();
        }

        let mut slot = history.0.lock();
        let Some(mut file) = slot.take() else {
            return Ok(());
        };
        self.claim(&file)?;
        let outcome = self.write(&mut file, clock::now());
        let failure = outcome.as_ref().err().and_then(sqlite_code);
        self.must_reopen = failure == Some(ErrorCode::ReadOnly);
        // What is full, locked or read-only can still be read, but a corrupt file is left alone.
        if !matches!(
            failure,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ) {
            *slot = Some(file);
        }
        outcome
    }

    /// Until Kafka answers, the file is read and not written.
    fn claim(&mut self, file: &HistoryFile) -> Result<()> {
        let cluster = self.store.cluster();
        let id = cluster
            .seen_at
            .map(|_| cluster.id.clone().unwrap_or_default());
        if let Some(id) = id.filter(|id| self.cluster_id.as_ref() != Some(id)) {
            file.claim(&id)?;
            self.cluster_id = Some(id);
        }
        Ok(())
    }

    fn write(&mut self, file: &mut HistoryFile, now: Now) -> Result<()> {
        if self.cluster_id.is_none() {
            return Ok(());
        }
        let oldest = now.wall - self.config.retention;
        if self.events.is_empty() {
            self.events = self.store.take_unsaved_events();
            self.events.retain(|event| event.key.at >= oldest);
        }
        let interval = self.store.rules().refresh * REFRESHES_PER_POINT;
        let points_are_due = self.store.is_ready()
            && self
                .points_written_at
                .is_none_or(|at| now.since(at.instant) >= interval);
        if self.events.is_empty() && !points_are_due {
            return Ok(());
        }

        let mut points = Vec::new();
        if points_are_due {
            points = self.store.latest_lag_points();
            self.last_points.retain(|name, _| {
                points
                    .binary_search_by(|(other, _)| other.cmp(name))
                    .is_ok()
            });
            points.retain(|(name, point)| {
                self.last_points
                    .get(name)
                    .is_none_or(|last| adds_to(last, point))
            });
        }
        if points_are_due || file.used_bytes()? > self.config.most_bytes {
            file.prune(oldest, self.config.most_bytes)?;
        }
        file.add(&self.events, &points)?;

        self.events.clear();
        self.last_points.extend(points);
        if points_are_due {
            self.points_written_at = Some(now);
        }
        Ok(())
    }
}

fn adds_to(last: &LagPoint, point: &LagPoint) -> bool {
    let is_busy = |point: &LagPoint| point.read > Some(0.0) || point.written > Some(0.0);
    last.lag != point.lag
        || last.age.is_some() != point.age.is_some()
        || is_busy(last)
        || is_busy(point)
        || point.at.since(last.at) >= STILL_POINT
}

fn sqlite_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code)
}
