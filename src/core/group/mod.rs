//! Everything that is known about one group.

mod baselines;
mod judging;
mod polls;
mod records;
pub mod trends;
pub mod view;
mod zookeeper;

use std::sync::Arc;

pub use self::judging::{ClusterFacts, PartitionFacts};
use self::polls::Overlay;
use self::view::LoggedView;
use self::zookeeper::InZooKeeper;
use crate::core::base::Name;
use crate::core::base::events::{Event, EventKind};
use crate::core::base::time::{BrokerTime, Instant, WallTime};
use crate::core::cluster::context::Context;
use crate::core::frameworks::Origin;
use crate::core::judge::Judge;
use crate::core::judge::measures::expiry::ExpiryClues;
use crate::core::members::membership::Membership;
use crate::core::members::membership::records::{Logged, MembershipRecords};
use crate::core::members::rebalance::Tracker;
use crate::core::progress::commit_rate::CommitRate;
use crate::core::progress::jumps::Jumps;
use crate::core::progress::offsets::{Offsets, TopicOffsets};
use crate::core::progress::pairing::{Commits, Pairing};
use crate::core::progress::read_topics::ReadTopics;
use crate::core::progress::rewinds::Rewinds;
use crate::core::progress::skips::Skips;
use crate::core::record::member::{GroupType, State};
use crate::core::sources::share::{Redelivery, ShareProgress, ShareSources};

/// What the log, polling and any other source say of a group, and the verdicts on it.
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
    described: Option<Box<Described>>,
    share: Option<Box<ShareProgress>>,
    zookeeper: Option<Box<InZooKeeper>>,
    /// For the owned partitions that have no commit.
    baselines: Offsets,
    skips: Skips,
    jumps: Jumps,
    rewound: Rewinds,
    read_topics: ReadTopics,
    origin: Origin,
    /// What its last members read, while it has no commit.
    last_subscription: Box<[Name]>,
    expiry_clues: ExpiryClues,
    judge: Judge,
}

/// The members as the coordinator last gave them, in place of a record that cannot be read.
struct Described {
    membership: Arc<Membership>,
    at: Instant,
}

impl Group {
    /// Whether nothing is left to remember.
    pub fn is_empty(&self) -> bool {
        let is_polled = self
            .overlay
            .as_ref()
            .is_some_and(|overlay| overlay.group_exists());
        let is_elsewhere =
            self.zookeeper.is_some() || self.share.as_ref().is_some_and(|share| share.has_topics());
        self.logged_offsets.is_empty() && self.records.is_empty() && !is_polled && !is_elsewhere
    }

    pub fn exists_in_kafka(&self) -> bool {
        match &self.overlay {
            Some(overlay) => overlay.group_exists(),
            None => {
                !self.logged_offsets.is_empty() || !matches!(self.logged_members, Logged::Nothing)
            }
        }
    }

    pub fn is_share_group(&self) -> bool {
        matches!(&self.logged_members, Logged::Known(known) if known.group_type == GroupType::Share)
    }

    /// Those that are served, from wherever the group keeps them.
    pub fn offsets(&self) -> &Offsets {
        match (&self.share, &self.zookeeper) {
            (Some(share), _) if self.is_share_group() => share.offsets(),
            (_, Some(zookeeper)) if zookeeper.holds_offsets => &zookeeper.offsets,
            _ => self.offsets_in_kafka(),
        }
    }

    fn offsets_mut(&mut self) -> &mut Offsets {
        let is_share_group = self.is_share_group();
        match (&mut self.share, &mut self.zookeeper, &mut self.overlay) {
            (Some(share), ..) if is_share_group => share.offsets_mut(),
            (_, Some(zookeeper), _) if zookeeper.holds_offsets => &mut zookeeper.offsets,
            (.., Some(overlay)) => &mut overlay.offsets,
            _ => &mut self.logged_offsets,
        }
    }

    fn offsets_in_kafka(&self) -> &Offsets {
        self.overlay
            .as_ref()
            .map_or(&self.logged_offsets, |overlay| &overlay.offsets)
    }

    fn offsets_in_kafka_mut(&mut self) -> &mut Offsets {
        self.overlay
            .as_mut()
            .map_or(&mut self.logged_offsets, |overlay| &mut overlay.offsets)
    }

    fn has_offsets_elsewhere(&self) -> bool {
        self.is_share_group() || self.has_offsets_from_zookeeper().is_some()
    }

    /// Whether its commits are seen only by polling, which does not show their times.
    pub fn has_polled_offsets(&self) -> bool {
        self.overlay.is_some() && !self.has_offsets_elsewhere()
    }

    /// Whether its commits are being counted.
    pub fn is_logged(&self, may_use_log: bool) -> bool {
        self.has_offsets_from_zookeeper().unwrap_or(may_use_log)
    }

    /// Whether its members' comings and goings are being followed, in the log or by polling.
    pub fn has_history(&self, may_use_log: bool) -> bool {
        self.is_logged(may_use_log) || self.tracker.is_inferring()
    }

    fn members_in_zookeeper(&self) -> Option<&InZooKeeper> {
        self.zookeeper
            .as_deref()
            .filter(|zookeeper| zookeeper.holds_members)
    }

    /// The membership by the log alone; `None` if one of its records was unreadable.
    pub fn logged_membership(&self) -> Option<Arc<Membership>> {
        match &self.logged_members {
            Logged::Nothing => Some(Membership::simple()),
            Logged::Unreadable => None,
            Logged::Known(membership) => Some(membership.clone()),
        }
    }

    /// False where the log has a record of them that cannot be read.
    pub fn has_readable_members(&self) -> bool {
        self.members_in_zookeeper().is_some() || !matches!(self.logged_members, Logged::Unreadable)
    }

    pub fn membership(&self, may_use_log: bool) -> Option<Arc<Membership>> {
        match self.members_in_zookeeper() {
            Some(zookeeper) => zookeeper.membership.clone(),
            None => self.membership_in_kafka(may_use_log),
        }
    }

    /// The polled membership, or else the log's if `may_use_log`.
    fn membership_in_kafka(&self, may_use_log: bool) -> Option<Arc<Membership>> {
        let polled = self
            .overlay
            .as_ref()
            .and_then(|overlay| overlay.membership.clone());
        if polled.is_some() || !may_use_log {
            return polled;
        }
        let described = || Some(self.described.as_ref()?.membership.clone());
        self.logged_membership().or_else(described)
    }

    /// For a group whose members cannot be read from the log.
    pub fn observe_members(
        &mut self,
        membership: Membership,
        asked_at: Instant,
        context: &Context,
    ) {
        if let Some(state) = membership.state {
            self.observe_listed_state(state, asked_at, context);
        }
        self.described = Some(Box::new(Described {
            membership: Arc::new(membership),
            at: context.now.instant,
        }));
    }

    pub fn announce_creation(&mut self, name: &str, at: WallTime, context: &Context) {
        self.judge.note_creation();
        let summary = "The group was created.".into();
        context
            .events
            .add(Event::new(name, EventKind::GroupCreated, at, summary));
    }

    pub fn last_write(&self) -> BrokerTime {
        self.last_write
    }

    pub fn tracker(&self) -> &Tracker {
        self.members_in_zookeeper()
            .map_or(&self.tracker, |zookeeper| &zookeeper.tracker)
    }

    pub fn baselines(&self) -> &Offsets {
        &self.baselines
    }

    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    pub fn redeliveries(&self) -> &[Redelivery] {
        self.share
            .as_ref()
            .map_or(&[], |share| share.redeliveries())
    }

    pub fn logged_view(&self, now: BrokerTime) -> LoggedView {
        let membership = match self.members_in_zookeeper() {
            Some(zookeeper) => zookeeper.membership.clone(),
            None => self.logged_membership(),
        };
        let (commits, rewinds, commit_rate) = match &self.zookeeper {
            Some(own) if own.holds_offsets => (own.commits, own.rewinds, own.commit_rate),
            _ => (self.commits, self.rewinds, self.commit_rate),
        };
        LoggedView {
            commits,
            rewinds,
            skipped: self.skips.counts(),
            commit_rate: commit_rate.per_second(now),
            generation: membership
                .filter(|membership| membership.group_type != GroupType::ZooKeeper)
                .and_then(|membership| membership.generation),
        }
    }

    pub fn observe_listed_state(&mut self, state: State, asked_at: Instant, context: &Context) {
        self.tracker
            .observe_listed_state(state, asked_at, context.rules, context.now);
    }

    pub fn pair(
        &mut self,
        pairing: &mut Pairing,
        commits: Commits,
        may_use_log: bool,
        context: &Context,
    ) {
        if self.has_offsets_elsewhere() {
            return;
        }
        let newly_lost = pairing.pair(self.offsets_in_kafka_mut(), commits, context);
        self.skips.count_lost(newly_lost, context.now);
        self.pair_baselines(pairing, commits, may_use_log, context);
    }

    pub fn pair_share_group(
        &mut self,
        name: &str,
        sources: &ShareSources,
        pairing: &mut Pairing,
        context: &Context,
    ) {
        let share = self.share.get_or_insert_default();
        let newly_lost = share.pair(name, sources, pairing, context);
        self.skips.count_lost(newly_lost, context.now);
        self.baselines = Offsets::default();
    }

    fn pair_baselines(
        &mut self,
        pairing: &mut Pairing,
        commits: Commits,
        may_use_log: bool,
        context: &Context,
    ) {
        if let Some(membership) = self.membership(may_use_log) {
            let mut baselines = std::mem::take(&mut self.baselines);
            baselines::track(
                &mut baselines,
                self.offsets(),
                &membership,
                pairing.samples(),
                context,
            );
            self.baselines = baselines;
        }
        pairing.pair(&mut self.baselines, commits, context);
    }

    fn has_members(&self) -> bool {
        self.membership(true)
            .is_some_and(|membership| !membership.members.is_empty())
    }

    /// `visit` is also told whether the group has members.
    pub fn visit_topics(&mut self, visit: &mut impl FnMut(&mut TopicOffsets, bool)) {
        let has_members = self.has_members();
        for topic in self.offsets_mut().topics_mut() {
            visit(topic, has_members);
        }
        for topic in self.baselines.topics_mut() {
            visit(topic, has_members);
        }
    }
}
