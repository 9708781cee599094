//! What lies ahead of a group if nothing changes.

use super::expiry::Expiry;
use super::headroom::Headroom;
use crate::core::Name;
use crate::core::time::{Now, Span};

/// The figures of the latest look, which are served until the next.
#[derive(Default)]
pub struct Outlook {
    pub members_needed: Option<usize>,
    /// For each topic whose backlog is shrinking, how long it will last.
    pub catch_ups: Vec<(Name, Span)>,
    pub headrooms: Vec<Headroom>,
    pub expiry: Option<Expiry>,
}

impl Outlook {
    pub fn catch_up(&self, topic: &Name) -> Option<Span> {
        let found = self.catch_ups.iter().find(|(name, _)| name == topic);
        found.map(|&(_, length)| length)
    }

    /// `None` if a limit that cannot be estimated may strike sooner.
    pub fn headroom(&self, topic: &Name, now: Now) -> Option<Span> {
        let headroom = self
            .headrooms
            .iter()
            .find(|headroom| headroom.topic == *topic)?;
        headroom
            .is_complete
            .then(|| headroom.deadline.since(now.instant))
    }
}
