//! One group's nodes, and the rebalances that their changes amount to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::members::membership::Membership;
use crate::core::progress::committed::CommitValue;
use crate::core::record::member::{GroupType, Member, State, TopicAssignment, TopicRef};

/// Nothing marks the end of a rebalance. Members that fail to claim a partition try again after 2
/// seconds by default, so it is over once the owners have been still for longer.
const SETTLED_AFTER: Span = Span::from_secs(3);

#[derive(Clone, Copy)]
pub struct StoredOffset {
    pub value: CommitValue,
    pub at: BrokerTime,
    pub version: i32,
}

/// The membership from one moment on.
#[derive(Clone)]
pub struct Step {
    pub membership: Arc<Membership>,
    pub at: BrokerTime,
}

impl Step {
    /// Whether nothing was known of any member before it.
    pub fn is_a_first_join(&self) -> bool {
        self.membership.generation == Some(1) && !self.membership.converged
    }
}

#[derive(Clone, Default)]
pub struct Registration {
    members: BTreeMap<Name, Member>,
    owners: BTreeMap<TopicPartition, Name>,
    offsets: BTreeMap<TopicPartition, StoredOffset>,
    /// The paths that hold members or owners, and may not be read.
    hidden: BTreeSet<String>,
    commits: u64,
    /// ZooKeeper has no generations, so this counts the joins and departures that were seen.
    generation: i32,
    /// When the open rebalance last changed anything.
    stirred_at: Option<Now>,
    /// When the owners last changed outside a rebalance, if no step says so yet.
    reassigned_at: Option<Now>,
    steps: Vec<Step>,
}

impl Registration {
    pub fn offsets(&self) -> &BTreeMap<TopicPartition, StoredOffset> {
        &self.offsets
    }

    /// Since the tree was read.
    pub fn commits(&self) -> u64 {
        self.commits
    }

    pub fn has_hidden_members(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub(super) fn set_hidden(&mut self, path: &str, is_hidden: bool) {
        if is_hidden {
            self.hidden.insert(path.into());
        } else {
            self.hidden.remove(path);
        }
    }

    pub(super) fn set_member(&mut self, id: &str, member: Option<Member>, now: Now) {
        if self.members.get(id) == member.as_ref() {
            return;
        }
        self.end_rebalance();
        match member {
            Some(member) => self.members.insert(id.into(), member),
            None => self.members.remove(id),
        };
        self.generation += 1;
        self.stirred_at = (!self.members.is_empty()).then_some(now);
        self.reassigned_at = None;
        self.add_step(now);
    }

    /// For a member that was there before lagtail came.
    pub(super) fn add_earlier_member(&mut self, member: Member) {
        self.members.insert(member.who.member_id.clone(), member);
        self.generation = 1;
    }

    pub(super) fn set_owner(&mut self, target: TopicPartition, owner: Option<Name>, now: Now) {
        match owner {
            Some(owner) => self.owners.insert(target, owner),
            None => self.owners.remove(&target),
        };
        match &mut self.stirred_at {
            Some(at) => *at = now,
            None => self.reassigned_at = Some(now),
        }
    }

    pub(super) fn set_offset(&mut self, target: TopicPartition, offset: Option<StoredOffset>) {
        let Some(offset) = offset else {
            self.offsets.remove(&target);
            return;
        };
        // A watch tells of one change, and there may have been more before the node was read.
        let earlier = self.offsets.insert(target, offset);
        let writes = earlier.map_or(1, |earlier| offset.version.saturating_sub(earlier.version));
        self.commits += writes.max(0) as u64;
    }

    /// The changes of membership since the last call, oldest first.
    pub(super) fn take_steps(&mut self, now: Now) -> Vec<Step> {
        let has_settled = |at: &mut Now| now.since(at.instant) >= SETTLED_AFTER;
        if self.stirred_at.as_mut().is_some_and(has_settled) {
            self.end_rebalance();
        }
        if let Some(at) = self.reassigned_at.take_if(has_settled) {
            self.add_step(at);
        }
        std::mem::take(&mut self.steps)
    }

    fn end_rebalance(&mut self) {
        if let Some(at) = self.stirred_at.take() {
            self.add_step(at);
        }
    }

    fn add_step(&mut self, at: Now) {
        /// Steps are taken at each refresh, unless the sampler has stopped.
        const MOST_STEPS: usize = 2000;
        if self.steps.len() < MOST_STEPS {
            self.steps.push(Step {
                membership: self.membership(),
                at: at.broker_time(),
            });
        }
    }

    pub fn membership(&self) -> Arc<Membership> {
        let mut owned: BTreeMap<&Name, BTreeMap<&Name, Vec<i32>>> = BTreeMap::new();
        for (target, owner) in &self.owners {
            let topics = owned.entry(owner).or_default();
            topics
                .entry(&target.topic)
                .or_default()
                .push(target.partition);
        }
        let mut members = Vec::new();
        for (id, member) in &self.members {
            let topics = owned.remove(id).into_iter().flatten();
            let assignment = topics.map(|(topic, partitions)| TopicAssignment {
                topic: TopicRef::Name(topic.clone()),
                partitions,
            });
            members.push(Arc::new(Member {
                assignment: Some(assignment.collect()),
                ..member.clone()
            }));
        }

        let state = if members.is_empty() {
            State::Empty
        } else if self.stirred_at.is_some() {
            State::PreparingRebalance
        } else {
            State::Stable
        };
        Arc::new(Membership {
            generation: Some(self.generation),
            state: Some(state),
            converged: !state.is_rebalancing(),
            ..Membership::new(GroupType::ZooKeeper, "consumer", "", members)
        })
    }
}
