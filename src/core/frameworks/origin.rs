//! What a group's records have shown of who writes them. It outlasts the members.

use super::Framework;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::record::{Commit, Metadata};

/// The commits of one request are written within this time.
const ONE_REQUEST: Span = Span::from_secs(1);

#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    by_members: Option<Framework>,
    by_commits: Option<Framework>,
    /// Whether it has had a commit since it last had members.
    pub was_last_committed_from_outside: bool,
    /// How many requests have committed for it without a member or a leader epoch, up to 255.
    outside_requests: u8,
    last_outside_at: BrokerTime,
    /// Flink commits an offset again, and a mirror never does.
    repeats_outside_commits: bool,
}

impl Origin {
    pub fn framework(&self) -> Option<Framework> {
        self.by_commits.or(self.by_members)
    }

    pub fn observe_members(&mut self, framework: Option<Framework>) {
        self.by_members = framework;
        self.was_last_committed_from_outside = false;
    }

    /// Compaction leaves the commits of members before the record that says they have gone.
    pub fn observe_emptying(&mut self) {
        self.was_last_committed_from_outside = false;
    }

    pub fn observe_commit(&mut self, commit: &Commit) {
        self.by_commits = match commit.metadata {
            Metadata::StreamTime => Some(Framework::KafkaStreams),
            Metadata::UnfinishedOffsets => Some(Framework::ParallelConsumer),
            // Parallel Consumer writes none while no work is open.
            Metadata::Empty => self.by_commits,
            Metadata::Other => None,
        };
    }

    pub fn observe_outside_commit(&mut self, commit: &Commit, is_repeated: bool, at: BrokerTime) {
        self.was_last_committed_from_outside = true;
        self.repeats_outside_commits |= is_repeated;
        if !commit.has_leader_epoch && at.since(self.last_outside_at) > ONE_REQUEST {
            self.outside_requests = self.outside_requests.saturating_add(1);
            self.last_outside_at = at;
        }
    }

    /// How many requests a mirror may have made for it, on a cluster that has one.
    pub fn requests_like_a_mirrors(&self) -> u8 {
        if self.repeats_outside_commits {
            0
        } else {
            self.outside_requests
        }
    }
}
