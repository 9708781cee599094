//! When a partition was last written to, and how long its oldest transaction has been open.

use super::samples::Watermarks;
use crate::core::base::time::{Instant, Span};

/// Samples that are more refreshes apart than this leave lagtail blind in between.
const MOST_REFRESHES_APART: u32 = 3;

#[derive(Clone, Copy, Default)]
pub struct Writes {
    last: Option<LastWrite>,
    /// For how long the last stable offset has been seen to stand below the end.
    open_for: Span,
    /// Whether lagtail saw that begin.
    saw_it_open: bool,
}

/// The sample at which an end was last seen to have moved. They are in the order of time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastWrite {
    seen_at: Instant,
    /// False if it moved while lagtail was blind.
    is_timed: bool,
}

/// The oldest transaction that is open on a partition.
#[derive(Clone, Copy, Debug)]
pub struct Transaction {
    pub first_offset: i64,
    /// Time in which Kafka was out of reach does not count.
    pub seen_for: Span,
    pub began_unseen: bool,
}

impl LastWrite {
    pub fn at(self) -> Option<Instant> {
        self.is_timed.then_some(self.seen_at)
    }
}

impl Writes {
    pub fn observe(&mut self, old: &Watermarks, new: &Watermarks, refresh: Span) {
        let gap = new.answered_at.since(old.answered_at);
        let is_timed = gap <= refresh * MOST_REFRESHES_APART;
        if new.bounds.end > old.bounds.end {
            let seen_at = new.answered_at;
            self.last = Some(LastWrite { seen_at, is_timed });
        }
        if old.bounds.stable == old.bounds.end || new.bounds.stable != old.bounds.stable {
            self.open_for = Span::ZERO;
            self.saw_it_open = true;
        } else if is_timed {
            self.open_for += gap;
        }
    }

    pub fn last(&self) -> Option<LastWrite> {
        self.last
    }

    pub fn open_transaction(&self, latest: &Watermarks) -> Option<Transaction> {
        (latest.bounds.stable < latest.bounds.end).then_some(Transaction {
            first_offset: latest.bounds.stable,
            seen_for: self.open_for,
            began_unseen: !self.saw_it_open,
        })
    }
}
