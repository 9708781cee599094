//! Takes in what coordinators say: group states, and offsets wherever the log cannot be tailed.

use std::collections::{BTreeMap, BTreeSet};

use tracing::warn;

use super::{Action, Actions, Store, Worker};
use crate::core::base::time::{Instant, Now};
use crate::core::base::{Name, OFFSETS_TOPIC, PartitionId};
use crate::core::members::membership::Membership;
use crate::core::partition::polling::{GroupsToPoll, place_listed_groups};
use crate::core::partition::states::{Census, StatesRequest};
use crate::core::record::member::State;
use crate::core::schedule::polls::PollTurns;
use crate::core::sources::polled::{Listing, PollAnswer, PolledGroup};

impl Store {
    /// `None` if no group needs its state asked for.
    pub fn plan_states(&self, now: Now) -> Option<StatesRequest> {
        let hash_trusted = self
            .learnt()
            .placement
            .with(|placement| placement.hash_trusted());
        let request = self.census().request(hash_trusted);
        if request.is_some() && self.cluster().seen_at.is_some() {
            return request;
        }
        self.activity
            .with(|activity| activity.states_asked_at = Some(now.instant));
        None
    }

    pub(super) fn observe_states(
        &self,
        states: &BTreeMap<Name, State>,
        asked_at: Instant,
        now: Now,
        actions: &mut Actions,
    ) {
        self.each_partition_at(now, |partition, context| {
            partition.observe_states(states, asked_at, context)
        });
        self.activity
            .with(|activity| activity.states_asked_at = Some(asked_at));

        if self.scope.named.is_empty() {
            return;
        }
        let unfound = self.census().into_unfound();
        if let Some(group) = self
            .learnt()
            .placement
            .with(|placement| placement.compare(unfound, states))
        {
            warn!(
                group = &*group,
                "this group exists, and is not where Apache Kafka would put it; reading every \
                 offsets partition"
            );
            actions.insert(Action::Wake(Worker::Tail));
        }
    }

    /// The groups whose members must be asked for, as the log's record of them cannot be read.
    pub fn plan_members(&self) -> BTreeSet<Name> {
        let mut names = BTreeSet::new();
        let has_skipped_records = self
            .activity
            .with(|activity| activity.skipped.iter().any(|&count| count > 0));
        if self.permissions.may_poll && has_skipped_records {
            self.each_partition(|partition| {
                partition.add_groups_with_unreadable_members(&mut names)
            });
        }
        names
    }

    pub(super) fn observe_members(
        &self,
        memberships: &BTreeMap<Name, Membership>,
        asked_at: Instant,
        now: Now,
    ) {
        self.each_partition_at(now, |partition, context| {
            partition.observe_members(memberships, asked_at, context)
        });
    }

    /// The groups to ask the brokers about even if they do not list them.
    pub fn groups_to_look_for(&self, now: Now) -> BTreeSet<Name> {
        let mut names = BTreeSet::new();
        self.each_partition_at(now, |partition, context| {
            partition.add_groups_to_look_for(&mut names, context)
        });
        names
    }

    fn census(&self) -> Census {
        let mut census = Census::new(&self.scope);
        self.each_partition(|partition| census.add(partition));
        census
    }

    pub fn partitions_to_poll(&self, now: Now) -> Vec<PartitionId> {
        let mut ids = Vec::new();
        self.each_partition(|partition| {
            if partition.source().orders(now).poll {
                ids.push(partition.id());
            }
        });
        ids
    }

    pub fn new_poll_turns(&self) -> PollTurns {
        PollTurns::new(
            self.permissions.polls_per_second,
            self.rules.refresh,
            self.rules.churn_window,
        )
    }

    /// The groups to ask about for each of these partitions.
    pub fn plan_poll(
        &self,
        partitions: &[PartitionId],
        listed: &Listing,
        turns: &mut PollTurns,
        now: Now,
    ) -> Vec<(PartitionId, GroupsToPoll)> {
        let mut placed = self.in_context(now, |context| place_listed_groups(listed, context));
        let mut plan = Vec::new();
        // A tail that is only behind will tell of every rebalance.
        let mut wants_looks = false;
        for &id in partitions {
            let mut groups = placed.remove(&id).unwrap_or_default();
            self.with_partition(id, now, |partition, context| {
                partition.add_groups_to_poll(&mut groups, context);
                wants_looks |= !partition.source().is_readable();
            });
            plan.push((id, groups));
        }
        turns.choose(&mut plan, listed, wants_looks, now.instant);
        plan
    }

    /// Whether its groups should also be asked for their pending commits.
    pub fn is_held_by_a_transaction(&self, id: PartitionId) -> bool {
        let transaction = id.and_then(|it| self.samples().open_transaction(OFFSETS_TOPIC, it));
        transaction.is_some_and(|it| it.seen_for >= self.rules.backlog_delay())
    }

    pub(super) fn observe_look(&self, groups: &[(Name, PolledGroup)], asked_at: Instant, now: Now) {
        self.each_partition_at(now, |partition, context| {
            partition.observe_look(groups, asked_at, context)
        });
    }

    pub(super) fn observe_poll(&self, answer: PollAnswer, now: Now) {
        self.with_partition(answer.partition, now, |partition, context| {
            partition.observe_poll(answer, context)
        });
    }
}
