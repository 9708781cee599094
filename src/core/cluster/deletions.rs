//! How the start of a partition's log has moved.

use super::answers::Bounds;
use crate::core::base::time::{Instant, Span};

/// The latest move of a log's start.
#[derive(Clone, Copy)]
pub struct Deletion {
    /// The last time at which it was known not to have happened.
    pub after: Instant,
    pub offsets: i64,
    /// How many offsets it left.
    pub kept: i64,
    /// The time since the one before, if that was seen too.
    pub interval: Option<Span>,
    /// Whether it took records that were too young for `retention.ms`. `None` if that is unknown.
    pub was_for_size: Option<bool>,
}

impl Deletion {
    pub fn between(old: Bounds, new: Bounds, after: Instant, previous: Option<Self>) -> Self {
        Self {
            after,
            offsets: new.start - old.start,
            kept: (old.end - new.start).max(0),
            interval: previous.map(|previous| after.since(previous.after)),
            was_for_size: None,
        }
    }
}
