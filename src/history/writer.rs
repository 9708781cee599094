//! The thread that carries events and lag from the store to the file.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::MutexGuard;
use rusqlite::ErrorCode;
use tracing::{info, warn};

use super::file::{HistoryFile, ROWS_AT_ONCE, SEEN_BY_BOTH_WITHIN, open_beside};
use super::pruning::Pruning;
use super::{History, HistoryConfig, recall};
use crate::clock;
use crate::core::base::Name;
use crate::core::base::events::{Event, EventFilter, EventKind, POLLED};
use crate::core::base::time::{Now, Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::store::Store;

const EVERY: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(5);
/// A minute by default.
const REFRESHES_PER_POINT: u32 = 12;
/// A group that stands still gets a point this often.
const STILL_POINT: Span = Span::from_hours(1);
/// On a full volume, the file is pruned to this many percent of its size.
const FULL_AT_PERCENT: i64 = 90;

/// When there is more to do.
enum More {
    Now,
    Later,
}

pub struct Writer {
    config: HistoryConfig,
    history: Arc<History>,
    store: Arc<Store>,
    /// The id that the open file has been compared with.
    cluster_id: Option<String>,
    /// A connection that opened read-only, or whose file has been moved, never writes again.
    must_reopen: bool,
    /// Only the lagtail that holds this writes.
    lock: Option<File>,
    /// When another lagtail was last seen to hold it.
    other_wrote_at: Option<WallTime>,
    pruning: Pruning,
    is_pruning: bool,
    /// The size to prune to, from when the volume was full until a write succeeds.
    room: Option<i64>,
    points_taken_at: Option<Now>,
    /// Taken from the store, and not yet in the file.
    points: Vec<(Name, LagPoint)>,
    last_points: BTreeMap<Name, LagPoint>,
}

impl Writer {
    pub fn new(config: HistoryConfig, history: Arc<History>, store: Arc<Store>) -> Self {
        Self {
            room: None,
            config,
            history,
            store,
            cluster_id: None,
            must_reopen: false,
            lock: None,
            other_wrote_at: None,
            pruning: Pruning::default(),
            is_pruning: false,
            points_taken_at: None,
            points: Vec::new(),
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
            let pause = match outcome {
                Ok(More::Now) => Duration::ZERO,
                Ok(More::Later) => EVERY,
                Err(_) => RETRY,
            };
            let outcome = outcome.map(drop);
            let is_news = self.store.note_history(outcome.clone());
            match &outcome {
                Ok(()) if is_news => info!(path, "keeping the history"),
                Err(why) if is_news => warn!("{why}"),
                _ => {}
            }
            std::thread::sleep(pause);
        }
    }

    fn recall(&self) {
        let recalled = self.history.file.lock().as_ref().map(recall::read);
        if let Some(Err(error)) = &recalled {
            warn!("cannot take up the runs and alerts in the history: {error}");
        }
        self.store
            .recall(recalled.and_then(Result::ok).unwrap_or_default());
    }

    fn step(&mut self) -> Result<More> {
        let history = self.history.clone();
        if self.must_reopen || history.file.lock().is_none() {
            // Checking a large file takes a while, and readers need not wait for it.
            let file = HistoryFile::open(&self.config.path)?;
            (self.cluster_id, self.lock, self.must_reopen) = (None, None, false);
            self.pruning = Pruning::default();
            self.claim(&file)?;
            *history.file.lock() = Some(file);
            // It may be another file, which lacks the points of groups that stand still.
            self.last_points.clear();
        }

        let mut slot = history.file.lock();
        let Some(mut file) = slot.take() else {
            return Ok(More::Later);
        };
        self.claim(&file)?;
        let outcome = self.write_making_room(&mut file, clock::now());
        let failure = outcome.as_ref().err().and_then(sqlite_code);
        self.must_reopen = matches!(
            failure,
            Some(ErrorCode::ReadOnly | ErrorCode::SystemIoFailure)
        );
        // What is full, locked or read-only can still be read, but a corrupt file is left alone.
        if !matches!(
            failure,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
        ) {
            *slot = Some(file);
        }
        MutexGuard::unlock_fair(slot);
        *history.cuts.lock() = self.pruning.cuts;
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

    fn write_making_room(&mut self, file: &mut HistoryFile, now: Now) -> Result<More> {
        if self.cluster_id.is_none() {
            return Ok(More::Later);
        }
        self.take_the_lock(file, now)?;
        let outcome = self.write(file, now);
        let is_full = outcome.as_ref().err().and_then(sqlite_code) == Some(ErrorCode::DiskFull);
        if is_full && self.room.is_none() {
            warn!("the history's volume is full; making room within the file");
            self.room = Some(file.bytes()? * FULL_AT_PERCENT / 100);
            return Ok(More::Now);
        }
        outcome
    }

    /// During a rolling update, the old lagtail keeps the history until it ends.
    fn take_the_lock(&mut self, file: &HistoryFile, now: Now) -> Result<()> {
        if self.lock.is_some() {
            return Ok(());
        }
        let lock = open_beside(&self.config.path, "-lock")?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                self.other_wrote_at = Some(now.wall);
                *self.history.is_another_s.lock() = true;
                // It has told of all that is this old.
                let waiting = self
                    .store
                    .unsaved_events(&EventFilter::default(), usize::MAX);
                let is_old = |it: &&Arc<Event>| it.key.at < now.wall - SEEN_BY_BOTH_WITHIN;
                self.store
                    .mark_events_saved(waiting.iter().take_while(is_old).count());
                self.points_taken_at = Some(now);
                bail!("another lagtail is writing to it");
            }
            outcome => outcome?,
        }
        file.set_aside_a_journal(&self.config.path)?;
        self.lock = Some(lock);
        Ok(())
    }

    /// Makes one transaction's worth of progress.
    fn write(&mut self, file: &mut HistoryFile, now: Now) -> Result<More> {
        self.take_points_if_due(now);
        let mut events = self
            .store
            .unsaved_events(&EventFilter::default(), ROWS_AT_ONCE);
        let taken = events.len();
        if taken == 0 && self.points.is_empty() && !self.is_pruning {
            return Ok(More::Later);
        }
        let retention = self.config.retention;
        let most_bytes = self.room.unwrap_or(i64::MAX).min(self.config.most_bytes);
        self.is_pruning = self.pruning.step(file, retention, most_bytes, now.wall)?;
        if self.is_pruning && file.used_bytes()? > most_bytes {
            return Ok(More::Now);
        }

        events.retain(|event| event.key.at >= now.wall - retention);
        let events = self.without_the_other_lagtail_s(events, file)?;
        let rest = self
            .points
            .len()
            .saturating_sub(ROWS_AT_ONCE - events.len());
        file.add(&events, &self.points[rest..])?;
        self.store.mark_events_saved(taken);
        self.room = None;
        *self.history.is_another_s.lock() = false;
        self.last_points.extend(self.points.drain(rest..));
        Ok(More::Now)
    }

    fn take_points_if_due(&mut self, now: Now) {
        let interval = self.store.rules().refresh * REFRESHES_PER_POINT;
        let is_due = self
            .points_taken_at
            .is_none_or(|at| now.since(at.instant) >= interval);
        if !is_due || !self.points.is_empty() || !self.store.is_ready() {
            return;
        }
        let mut points = self
            .store
            .worst_lag_points(self.points_taken_at.map(|at| at.wall));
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
        (self.points, self.points_taken_at, self.is_pruning) = (points, Some(now), true);
    }

    /// Each of the two dates most events by its own clock and its own turns.
    fn without_the_other_lagtail_s(
        &self,
        events: Vec<Arc<Event>>,
        file: &HistoryFile,
    ) -> Result<Vec<Arc<Event>>> {
        let overlap_ends = self.other_wrote_at.map(|at| at + SEEN_BY_BOTH_WITHIN);
        let mut own = Vec::new();
        for event in events {
            let may_be_both = Some(event.key.at) <= overlap_ends && is_dated_by_lagtail(&event);
            if !may_be_both || !file.has_the_like_of(&event)? {
                own.push(event);
            }
        }
        Ok(own)
    }
}

/// One with the log's time has the same key whoever finds it, and a start is each lagtail's own.
fn is_dated_by_lagtail(event: &Event) -> bool {
    match event.key.kind {
        EventKind::Rebalance => event.key.distinction == POLLED,
        EventKind::StaticRestart | EventKind::LagtailStarted => false,
        _ => true,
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
