//! Everything that is known about one group.

use std::sync::Arc;

use super::Context;
use crate::core::findings::{self, Finding, FindingInput};
use crate::core::lag::commit_rate::CommitRate;
use crate::core::lag::committed::{CommitKind, CommitValue, NewCommit};
use crate::core::lag::offsets::{Offsets, TopicOffsets};
use crate::core::lag::status::{self, Status};
use crate::core::membership::records::{Logged, MembershipRecords};
use crate::core::membership::{GroupType, Membership, State};
use crate::core::observation::PolledGroup;
use crate::core::rebalance::{OperationContext, Tracker};
use crate::core::record::{Record, Value};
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
    status: Option<Status>,
    findings: Vec<Arc<Finding>>,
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

    pub fn offsets_mut(&mut self) -> &mut Offsets {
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

    pub fn status(&self) -> Option<Status> {
        self.status
    }

    pub fn raised_findings(&self) -> Vec<Arc<Finding>> {
        self.findings
            .iter()
            .filter(|finding| finding.raised)
            .cloned()
            .collect()
    }

    pub fn logged_view(&self, now: BrokerTime) -> LoggedView {
        let membership = self.logged_membership();
        let only_commits = membership
            .as_ref()
            .is_some_and(|membership| membership.group_type == GroupType::Simple);
        let mut view = LoggedView {
            commits: self.commits,
            rewinds: self.rewinds,
            commit_rate: self.commit_rate.per_second(now),
            generation: membership.and_then(|membership| membership.generation),
            rebalances: None,
            last_rebalance: None,
        };
        if !only_commits {
            view.rebalances = Some(self.tracker.counters());
            view.last_rebalance = self.tracker.last_completed().cloned();
        }
        view
    }

    /// Takes one record. If it is a commit, returns what kind.
    pub fn apply(
        &mut self,
        record: Record,
        at: BrokerTime,
        live: bool,
        context: &Context,
    ) -> Option<CommitKind> {
        self.last_write = at;
        match record {
            Record::Classic(value) => self.records.set_classic(value),
            Record::Modern(group_type, part) => self.records.set_modern(group_type, part),
            Record::Offset {
                topic,
                partition,
                value,
            } => {
                let (value, topic_id) = match value {
                    Value::Set(commit) => (CommitValue::new(commit.offset), commit.topic_id),
                    Value::Unreadable(_) => (CommitValue::UNKNOWN, None),
                    Value::Tombstone => {
                        self.logged_offsets.remove(topic, partition);
                        return None;
                    }
                };
                let commit = NewCommit {
                    value,
                    at,
                    round: context.round,
                };
                let kind = self
                    .logged_offsets
                    .commit(topic, topic_id, partition, commit);
                self.commit_rate.count(at);
                if live {
                    self.commits += 1;
                    self.rewinds += u64::from(kind == CommitKind::Rewind);
                }
                return Some(kind);
            }
        }
        None
    }

    /// Judges the membership records that were applied since the last call.
    pub fn end_operation(&mut self, context: &OperationContext) {
        self.logged_members = self.records.derive();
        match &self.logged_members {
            Logged::Known(membership) => {
                self.tracker
                    .observe(membership, &self.logged_offsets, context)
            }
            Logged::Unreadable => self.tracker.lose_track(),
            Logged::Nothing => self.tracker.forget_members(),
        }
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
        offsets.inherit(self.offsets_mut());
        for topic in offsets.topics_mut() {
            for committed in topic.partitions_mut() {
                committed.date_by_movement();
            }
        }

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
            self.logged_offsets.inherit(&mut overlay.offsets);
        }
    }

    /// Advances the lag's trend, the status and the findings.
    pub fn assess(&mut self, may_use_log: bool, context: &Context) {
        let Context {
            cluster,
            rules,
            now,
            ..
        } = *context;
        for topic in self.offsets_mut().topics_mut() {
            topic.extend_trend(rules, now);
        }

        let membership = self.membership(may_use_log);
        let counts_against_it = |topic: &&TopicOffsets| {
            let subscribed = membership
                .as_ref()
                .and_then(|membership| membership.subscribes_to(topic.name()));
            subscribed != Some(false)
                && topic.is_current(cluster)
                && !cluster.denied.contains(topic.name())
        };
        let topics: Vec<_> = self
            .offsets()
            .topics()
            .iter()
            .filter(counts_against_it)
            .collect();
        let has_members = membership
            .as_ref()
            .map(|membership| !membership.members.is_empty());
        self.status = status::judge(&topics, has_members, rules, now);

        let Some(membership) = membership else {
            self.findings.clear();
            return;
        };
        let state = self.tracker.state(&membership, rules, now);
        let input = FindingInput {
            membership: &membership,
            history: may_use_log.then(|| self.tracker.history()),
            rebalancing_for: state.map(|(_, open_for)| open_for),
            cluster,
            rules,
            now,
        };
        self.findings = findings::advance(&self.findings, &input);
    }
}
