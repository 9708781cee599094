//! How fast each partition is written and read.
//!
//! All of a group's partitions are measured over one period, so that their rates add up. It has two
//! parts: when the second is long enough, it becomes the first.

use std::sync::Arc;

use super::partition_lag::PartitionLag;
use crate::core::base::rules::Rules;
use crate::core::base::time::{Instant, Span};
use crate::core::cluster::samples::Watermarks;

/// With fewer in a part, one more or less changes a rate too much.
const ENOUGH_OFFSETS: i64 = 10;
/// A part that holds too little can be this many times as long.
const LONGEST_PART: u32 = 5;

/// Where a commit and its partition were at one sample.
#[derive(Clone, Copy)]
pub struct Position {
    pub commit: i64,
    pub stable: i64,
    pub end: i64,
    /// When the commit was made.
    pub moved_at: Instant,
}

impl Position {
    pub fn of(lag: &PartitionLag) -> Self {
        Self {
            commit: lag.commit(),
            stable: lag.stable(),
            end: lag.end(),
            moved_at: lag.moved_at(),
        }
    }

    fn differs_from(&self, other: &Self) -> bool {
        self.commit != other.commit || self.end != other.end
    }
}

/// A position as it is kept, with the watermarks that the partition's other readers keep too.
#[derive(Clone)]
struct Start {
    commit: i64,
    moved_at: Instant,
    watermarks: Arc<Watermarks>,
}

impl Start {
    fn at(lag: &PartitionLag) -> Self {
        Self {
            commit: lag.commit(),
            moved_at: lag.moved_at(),
            watermarks: lag.watermarks().clone(),
        }
    }

    fn position(&self) -> Position {
        Position {
            commit: self.commit,
            stable: self.watermarks.bounds.stable,
            end: self.watermarks.bounds.end,
            moved_at: self.moved_at,
        }
    }
}

/// One partition's positions at the start of each part of the period.
#[derive(Default)]
pub struct Track {
    /// `None` while nothing has moved, which keeps an idle offset small.
    starts: Option<Box<[Start; 2]>>,
    /// Whether something other than reading and writing has moved it, so that it gives no rate.
    is_broken: bool,
}

/// What one partition did over the period.
#[derive(Clone, Copy)]
pub struct OffsetWindow {
    pub first: Position,
    pub middle: Position,
    pub latest: Position,
}

impl Track {
    /// A first sample follows no other.
    pub fn broken() -> Self {
        Self {
            starts: None,
            is_broken: true,
        }
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn observe(&mut self, previous: &PartitionLag, next: &PartitionLag, rules: &Rules) {
        if !follows_smoothly(previous, next, rules) {
            self.is_broken = true;
            return;
        }
        if self.starts.is_none() && Position::of(previous).differs_from(&Position::of(next)) {
            self.starts = Some(Box::new([Start::at(previous), Start::at(previous)]));
        }
    }

    pub fn offset_window(&self, lag: &PartitionLag) -> OffsetWindow {
        let latest = Position::of(lag);
        let [first, middle] = match self.starts.as_deref() {
            Some([first, middle]) => [first.position(), middle.position()],
            None => [latest; 2],
        };
        OffsetWindow {
            first,
            middle,
            latest,
        }
    }

    pub fn begin_next_part(&mut self, lag: &PartitionLag) {
        let Some([first, middle]) = self.starts.as_deref_mut() else {
            return;
        };
        if middle.position().differs_from(&Position::of(lag)) {
            *first = std::mem::replace(middle, Start::at(lag));
        } else {
            self.starts = None;
        }
    }
}

fn follows_smoothly(previous: &PartitionLag, next: &PartitionLag, rules: &Rules) -> bool {
    let went_back = next.commit() < previous.commit() || next.end() < previous.end();
    let passed_deleted_offsets = previous.lost() > Some(0) && next.commit() > previous.commit();
    let is_prompt = next.sampled_at().since(previous.sampled_at()) <= rules.refresh * 3;
    is_prompt && !went_back && !passed_deleted_offsets
}

impl OffsetWindow {
    pub fn read(&self) -> i64 {
        self.latest.commit - self.first.commit
    }

    pub fn written(&self) -> i64 {
        self.latest.end - self.first.end
    }

    /// Whether records waited all through the period: by the end of each part, the group had not
    /// yet read what was there at its start.
    pub fn had_a_backlog(&self) -> bool {
        self.middle.commit < self.first.stable && self.latest.commit < self.middle.stable
    }
}

/// Whether a group with a backlog has read so little in the second part that it should go on.
pub fn is_too_little_to_measure(windows: impl Iterator<Item = OffsetWindow>) -> bool {
    let (mut read, mut read_in_this_part, mut has_backlog) = (0i64, 0i64, false);
    for OffsetWindow {
        first,
        middle,
        latest,
    } in windows
    {
        read = read.saturating_add(latest.commit - first.commit);
        read_in_this_part = read_in_this_part.saturating_add(latest.commit - middle.commit);
        has_backlog |= latest.commit < middle.stable;
        let owes_a_commit = first.commit != middle.commit && middle.commit == latest.commit;
        if owes_a_commit && latest.commit < latest.stable {
            return true;
        }
    }
    has_backlog && read > 0 && read_in_this_part < ENOUGH_OFFSETS
}

/// When each part began, and the time of the latest sample.
#[derive(Clone, Copy)]
pub struct Period {
    pub from: Instant,
    middle: Instant,
    pub until: Instant,
}

impl Period {
    pub fn starting(at: Instant) -> Self {
        Self {
            from: at,
            middle: at,
            until: at,
        }
    }

    pub fn length(&self) -> Span {
        self.until.since(self.from)
    }

    /// Rates are known once there is a first part.
    pub fn is_long_enough(&self) -> bool {
        self.from < self.middle
    }

    /// Returns whether a new part begins.
    pub fn extend(&mut self, until: Instant, is_too_little: bool, rules: &Rules) -> bool {
        self.until = until;
        let needed = rules.short_watch() * if is_too_little { LONGEST_PART } else { 1 };
        let is_complete = until.since(self.middle) >= needed;
        if is_complete {
            self.from = self.middle;
            self.middle = until;
        }
        is_complete
    }
}
