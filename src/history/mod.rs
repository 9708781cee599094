//! Keeps events and lag in a file, so that they outlast a restart. It only adds to what the log
//! holds: whatever goes wrong with it is reported, and stops nothing else.

mod file;
mod recall;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use self::file::HistoryFile;
use self::writer::Writer;
use crate::core::base::events::{Event, EventFilter};
use crate::core::base::time::{Span, WallTime};
use crate::core::group::trends::LagPoint;
use crate::store::Store;

/// Where the file is, and how much it keeps.
#[derive(Clone)]
pub struct HistoryConfig {
    pub path: PathBuf,
    pub retention: Span,
    pub most_bytes: i64,
}

/// The file, for as long as it can be used.
pub struct History(Mutex<Option<HistoryFile>>);

impl History {
    /// Call it before the store observes anything.
    pub fn start(config: HistoryConfig, store: Arc<Store>) -> Arc<Self> {
        store.expect_history();
        let history = Arc::new(Self(Mutex::new(None)));
        let writer = Writer::new(config, history.clone(), store);
        crate::spawn("history", move || writer.run());
        history
    }

    pub fn open_to_read(path: &Path) -> Result<Self> {
        let file = HistoryFile::open_to_read(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self(Mutex::new(Some(file))))
    }

    /// Newest first. Empty while the file cannot be used.
    pub fn events(&self, filter: &EventFilter, limit: usize) -> Result<Vec<Event>> {
        self.0
            .lock()
            .as_ref()
            .map_or(Ok(Vec::new()), |file| file.events(filter, limit))
    }

    /// Oldest first. Empty while the file cannot be used.
    pub fn lag_points(&self, group: &str, since: WallTime) -> Result<Vec<LagPoint>> {
        self.0
            .lock()
            .as_ref()
            .map_or(Ok(Vec::new()), |file| file.lag_points(group, since))
    }
}
