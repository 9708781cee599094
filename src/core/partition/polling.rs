//! Which groups to poll where the log cannot be tailed, and what to keep of their answers.

use std::collections::{BTreeMap, BTreeSet};

use super::OffsetsPartition;
use super::admission::Seen;
use super::source::Event;
use crate::core::base::events;
use crate::core::base::time::Instant;
use crate::core::base::{Name, PartitionId};
use crate::core::cluster::context::Context;
use crate::core::cluster::placement::partition_for;
use crate::core::sources::polled::{Listing, PollAnswer, PolledGroup};

/// Groups, each with the broker to ask about it if one is known.
pub type GroupsToPoll = BTreeMap<Name, Option<i32>>;

/// Sorts the groups that the brokers list, with their coordinators, by where they would be kept.
pub fn place_listed_groups(
    listed: &Listing,
    context: &Context,
) -> BTreeMap<PartitionId, GroupsToPoll> {
    let partitions = context.cluster.offsets_partitions().len();
    let mut placed: BTreeMap<PartitionId, GroupsToPoll> = BTreeMap::new();
    for (name, group) in listed {
        let coordinator = group.coordinator;
        if !context.scope.admits_group(name) {
            continue;
        }
        let mut place = |partition| {
            placed
                .entry(partition)
                .or_default()
                .insert(name.clone(), Some(coordinator))
        };
        place(Some(partition_for(name, partitions)));
        if context.scope.polls_unplaced_group(name, coordinator) {
            place(None);
        }
    }
    placed
}

impl OffsetsPartition {
    /// Adds the groups that are known here. A failed broker's groups are missing from the list
    /// too, so only their own answer shows that they are gone.
    pub fn add_groups_to_poll(&self, groups: &mut GroupsToPoll, context: &Context) {
        let leader = self.coordinator(context);
        for (name, group) in &self.groups {
            if group.exists_in_kafka() {
                groups
                    .entry(name.clone())
                    .or_insert(leader.or(group.polled_coordinator()));
            }
        }
    }

    /// Adds the groups that brokers may answer for without listing them. Azure Event Hubs, which
    /// has no offsets topic, lists only those that are running.
    pub fn add_groups_to_look_for(&self, names: &mut BTreeSet<Name>, context: &Context) {
        if self.id.is_some() {
            return;
        }
        names.extend(self.names_of_groups_in_kafka().cloned());
        names.extend(context.scope.named.iter().map(|name| name.as_str().into()));
    }

    /// Takes a look between two polls, which serves only to infer rebalances.
    pub fn observe_look(
        &mut self,
        groups: &[(Name, PolledGroup)],
        asked_at: Instant,
        context: &Context,
    ) {
        if self.source.is_readable() {
            return;
        }
        for (name, look) in groups {
            if let Some(group) = self.groups.get_mut(name)
                && let Some(state) = look.membership.as_ref().and_then(|it| it.state)
            {
                group.infer_rebalances(name, look, false, asked_at, context);
                group.observe_listed_state(state, asked_at, context);
            }
        }
    }

    pub fn observe_poll(&mut self, answer: PollAnswer, context: &Context) {
        let Some(groups) = answer.groups else {
            self.source.handle(Event::PollFailed, context.now);
            return;
        };
        self.source.handle(Event::Polled, context.now);
        if !self.source.progress().has_overlay {
            return;
        }

        // Where the tail is only behind, it will tell the same, and with the true time.
        let progress = self.source.progress();
        let is_the_only_witness =
            self.source.serving().polled_offsets && progress.tail_lag.is_none();
        let is_log_readable = self.source.is_readable();
        for (name, mut poll) in groups {
            poll.offsets
                .retain(|(target, _)| context.scope.topics.admits(&target.topic));
            let is_another_shards = self.id.is_none()
                && poll
                    .coordinator
                    .is_some_and(|broker| !context.scope.polls_unplaced_group(&name, broker));
            if is_another_shards {
                poll = PolledGroup::default();
            }

            let is_new = !self.groups.contains_key(&name);
            let group = match self.groups.get_mut(&name) {
                Some(group) => Some(group),
                None => self.admit(&name, Seen::Whole, context.rules),
            };
            if let Some(group) = group {
                if is_the_only_witness {
                    group.announce_polled_rewinds(&name, &poll, context);
                }
                if !is_log_readable {
                    let is_new = is_new && is_the_only_witness;
                    group.infer_rebalances(&name, &poll, is_new, answer.asked_at, context);
                }
                group.overlay(poll, answer.asked_at, context);
                if is_the_only_witness && is_new && !group.is_empty() {
                    group.announce_creation(&name, context.now.wall, context);
                }
                let was_forgotten = self.forget_if_empty(&name);
                if is_the_only_witness && was_forgotten && !is_new && !is_another_shards {
                    context
                        .events
                        .add(events::Event::deletion(&name, context.now.wall));
                }
            }
        }
    }
}
