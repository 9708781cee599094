//! Everything that is known about one group.

mod judging;
mod records;

use std::sync::Arc;

use super::Context;
use super::verdicts::Verdicts;
use crate::core::diagnosis::expiry::ExpiryClues;
use crate::core::lag::commit_rate::CommitRate;
use crate::core::lag::committed::{CommitValue, CommittedOffset, NewCommit};
use crate::core::lag::offsets::Offsets;
use crate::core::lag::pairing::{Commits, Pairing};
use crate::core::lag::skips::Skips;
use crate::core::lag::survey::Survey;
use crate::core::lag::uncommitted;
use crate::core::membership::records::{Logged, MembershipRecords};
use crate::core::membership::{GroupType, Membership, State};
use crate::core::observation::PolledGroup;
use crate::core::rebalance::Tracker;
use crate::core::time::{BrokerTime, Instant};
use crate::core::view::LoggedView;

/// What the log says of a group, what polling says, and the verdicts on both.
#[derive(Default)]
pub struct Group {
    logged_offsets: Offsets,
    records: MembershipRecords,
    /// As of the last whole operation in the log.
    logged_members: Logged,
    last_write: BrokerTime,
    commits: u64,
    rewinds: u64,
    commit_rate: CommitRate,
    tracker: Tracker,
    overlay: Option<Box<Overlay>>,
    /// The stand-ins for the commits that owned partitions lack.
    uncommitted: Offsets,
    skips: Skips,
    expiry_clues: ExpiryClues,
    verdicts: Verdicts,
}

/// The latest poll, which stands in for the log while the tail cannot be trusted.
struct Overlay {
    polled_at: Instant,
    offsets: Offsets,
    membership: Option<Arc<Membership>>,
    coordinator: Option<i32>,
}

impl Overlay {
    fn group_exists(&self) -> bool {
        !self.offsets.is_empty() || self.coordinator.is_some()
    }
}

impl Group {
    /// Whether nothing is left to remember.
    pub fn is_empty(&self) -> bool {
        let is_polled = self
            .overlay
            .as_ref()
            .is_some_and(|overlay| overlay.group_exists());
        self.logged_offsets.is_empty() && self.records.is_empty() && !is_polled
    }

    pub fn exists(&self) -> bool {
        match &self.overlay {
            Some(overlay) => overlay.group_exists(),
            None => {
                !self.logged_offsets.is_empty() || !matches!(self.logged_members, Logged::Nothing)
            }
        }
    }

    pub fn offsets(&self) -> &Offsets {
        self.overlay
            .as_ref()
            .map_or(&self.logged_offsets, |overlay| &overlay.offsets)
    }

    fn offsets_mut(&mut self) -> &mut Offsets {
        self.overlay
            .as_mut()
            .map_or(&mut self.logged_offsets, |overlay| &mut overlay.offsets)
    }

    /// The membership by the log alone; `None` if one of its records was unreadable.
    pub fn logged_membership(&self) -> Option<Arc<Membership>> {
        match &self.logged_members {
            Logged::Nothing => Some(Membership::simple()),
            Logged::Unreadable => None,
            Logged::Known(membership) => Some(membership.clone()),
        }
    }

    /// The polled membership, or else the log's if `may_use_log`.
    pub fn membership(&self, may_use_log: bool) -> Option<Arc<Membership>> {
        match self
            .overlay
            .as_ref()
            .and_then(|overlay| overlay.membership.clone())
        {
            None if may_use_log => self.logged_membership(),
            polled => polled,
        }
    }

    pub fn polled_at(&self) -> Option<Instant> {
        self.overlay.as_ref().map(|overlay| overlay.polled_at)
    }

    pub fn polled_coordinator(&self) -> Option<i32> {
        self.overlay.as_ref()?.coordinator
    }

    pub fn last_write(&self) -> BrokerTime {
        self.last_write
    }

    pub fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    pub fn uncommitted(&self) -> &Offsets {
        &self.uncommitted
    }

    pub fn verdicts(&self) -> &Verdicts {
        &self.verdicts
    }

    pub fn logged_view(&self, now: BrokerTime) -> LoggedView {
        let membership = self.logged_membership();
        let has_members_to_count = membership
            .as_ref()
            .is_some_and(|membership| membership.group_type != GroupType::Simple);
        let mut view = LoggedView {
            commits: self.commits,
            rewinds: self.rewinds,
            skipped: self.skips.counts(),
            commit_rate: self.commit_rate.per_second(now),
            generation: membership.and_then(|membership| membership.generation),
            rebalances: None,
            last_rebalance: None,
        };
        if has_members_to_count {
            view.rebalances = Some(self.tracker.counters());
            view.last_rebalance = self.tracker.last_completed().cloned();
        }
        view
    }

    pub fn observe_listed_state(&mut self, state: State, asked_at: Instant, context: &Context) {
        self.tracker
            .observe_listed_state(state, asked_at, context.rules, context.now);
    }

    pub fn overlay(&mut self, poll: PolledGroup, asked_at: Instant, context: &Context) {
        if let Some(state) = poll
            .membership
            .as_ref()
            .and_then(|membership| membership.state)
        {
            self.observe_listed_state(state, asked_at, context);
        }

        let mut offsets = Offsets::default();
        for (target, offset) in poll.offsets {
            let commit = NewCommit {
                value: CommitValue::new(offset),
                at: context.now.broker_time(),
                round: None,
            };
            offsets.commit(&target.topic, None, target.partition, commit);
        }
        offsets.inherit(self.offsets_mut(), CommittedOffset::follow_by_poll);

        let membership = poll
            .membership
            .map(|membership| match membership.group_type {
                GroupType::Simple => Membership::simple(),
                _ => Arc::new(membership),
            });
        self.overlay = Some(Box::new(Overlay {
            polled_at: context.now.instant,
            offsets,
            membership,
            coordinator: poll.coordinator,
        }));
    }

    pub fn drop_overlay(&mut self) {
        if let Some(mut overlay) = self.overlay.take() {
            self.logged_offsets
                .inherit(&mut overlay.offsets, CommittedOffset::inherit);
        }
    }

    pub fn pair(
        &mut self,
        pairing: &mut Pairing,
        commits: Commits,
        may_use_log: bool,
        context: &Context,
    ) {
        let newly_lost = pairing.pair(self.offsets_mut(), commits);
        self.skips.count_lost(newly_lost);

        if let Some(membership) = self.membership(may_use_log) {
            let mut baselines = std::mem::take(&mut self.uncommitted);
            uncommitted::track(
                &mut baselines,
                self.offsets(),
                &membership,
                pairing.samples(),
                context,
            );
            self.uncommitted = baselines;
        }
        pairing.pair(&mut self.uncommitted, commits);
    }

    fn has_members(&self) -> bool {
        self.membership(true)
            .is_some_and(|membership| !membership.members.is_empty())
    }

    pub fn survey(&mut self, survey: &mut Survey) {
        let has_members = self.has_members();
        for topic in self.offsets_mut().topics_mut() {
            survey.visit(topic, has_members);
        }
        for topic in self.uncommitted.topics_mut() {
            survey.visit(topic, has_members);
        }
    }
}
