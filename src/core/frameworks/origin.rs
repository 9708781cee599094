//! What a group's records have shown of who writes them. It outlasts the members.

use super::Framework;
use crate::core::record::{Commit, Metadata};

#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    by_members: Option<Framework>,
    by_commits: Option<Framework>,
    /// Whether it has had a commit since it last had members.
    pub was_last_committed_from_outside: bool,
    /// Whether it has had a commit with neither a member nor a leader epoch.
    had_a_bare_commit: bool,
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

    pub fn observe_outside_commit(&mut self, commit: &Commit, is_repeated: bool) {
        self.was_last_committed_from_outside = true;
        self.repeats_outside_commits |= is_repeated;
        self.had_a_bare_commit |= !commit.has_leader_epoch;
    }

    /// `is_on_a_standby` says that MirrorMaker 2 mirrors groups to its cluster.
    pub fn looks_mirrored(&self, is_on_a_standby: bool) -> bool {
        is_on_a_standby && self.had_a_bare_commit && !self.repeats_outside_commits
    }
}
