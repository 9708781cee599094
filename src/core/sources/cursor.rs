//! Where the tail is in one offsets partition.

use serde::{Deserialize, Serialize};

/// The tail's position, and the point at which the replay ends and news begins.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// The next offset to read.
    position: i64,
    /// The high watermark when the replay began.
    replay_end: Option<i64>,
    holes: u64,
}

impl Cursor {
    pub fn position(&self) -> i64 {
        self.position
    }

    /// How many holes it has passed, from compaction or aborted transactions.
    pub fn holes(&self) -> u64 {
        self.holes
    }

    pub fn has_replayed(&self) -> bool {
        self.replay_end.is_some_and(|end| self.position >= end)
    }

    /// Whether the record passed last was written after the replay began.
    pub fn is_live(&self) -> bool {
        self.replay_end.is_some_and(|end| self.position > end)
    }

    /// Only the first known end counts.
    pub fn propose_replay_end(&mut self, end: Option<i64>) {
        self.replay_end = self.replay_end.or(end);
    }

    pub fn pass_record(&mut self, offset: i64) {
        if offset > self.position {
            self.holes += 1;
        }
        self.position = offset + 1;
    }

    /// Moves past offsets that hold no record. One alone is a transaction's marker, and no hole.
    pub fn skip_to(&mut self, offset: i64) {
        if offset > self.position + 1 {
            self.holes += 1;
        }
        self.position = self.position.max(offset);
    }
}

/// A fetch that should be running.
#[derive(Clone, Copy)]
pub struct PartitionRead {
    /// Differs each time that the partition is started from nothing, which needs a new fetch.
    pub incarnation: u64,
    pub from: FetchFrom,
}

/// Where a new fetch starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FetchFrom {
    Offset(i64),
    /// Wherever the log starts.
    Beginning,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TailFailure {
    Denied,
    /// The offset that was asked for is not in the log.
    OutOfRange,
    /// A new leader's log ends before what was already read.
    Truncated,
}
