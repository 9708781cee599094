//! Keeps events and lag in a file, so that they outlast a restart. It only adds to what the log
//! holds: whatever goes wrong with it is reported, and stops nothing else.

mod file;
mod pruning;
mod recall;
#[cfg(test)]
mod tests;
mod writer;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use self::file::HistoryFile;
pub use self::pruning::Cuts;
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

#[derive(Default)]
pub struct History {
    /// For as long as it can be used.
    file: Mutex<Option<HistoryFile>>,
    cuts: Mutex<Cuts>,
    is_another_s: Mutex<bool>,
    retention: Span,
}

impl History {
    /// Call it before the store observes anything.
    pub fn start(config: HistoryConfig, store: Arc<Store>) -> Arc<Self> {
        store.expect_history();
        let history = Arc::new(Self {
            retention: config.retention,
            ..Self::default()
        });
        let writer = Writer::new(config, history.clone(), store);
        crate::spawn("history", move || writer.run());
        history
    }

    pub fn open_to_read(path: &Path) -> Result<Self> {
        let file = HistoryFile::open_to_read(path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            file: Mutex::new(Some(file)),
            ..Self::default()
        })
    }

    /// Newest first. Returns false while the file cannot be used.
    pub fn visit_events(
        &self,
        filter: &EventFilter,
        visit: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<bool> {
        let file = self.file.lock();
        let visited = file.as_ref().map(|file| file.visit_events(filter, visit));
        Ok(visited.transpose()?.is_some())
    }

    /// Whether another lagtail writes the file, and so tells of what this one has yet to save.
    pub fn is_another_s(&self) -> bool {
        *self.is_another_s.lock()
    }

    pub fn retention(&self) -> Span {
        self.retention
    }

    pub fn cuts(&self) -> Cuts {
        *self.cuts.lock()
    }

    /// Oldest first. Empty while the file cannot be used.
    pub fn lag_points(&self, group: &str, since: WallTime) -> Result<Vec<LagPoint>> {
        self.file
            .lock()
            .as_ref()
            .map_or(Ok(Vec::new()), |file| file.lag_points(group, since))
    }
}
