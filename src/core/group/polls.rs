//! Takes in what a group's coordinator says, where the log cannot be tailed.

use std::sync::Arc;

use super::Group;
use crate::core::base::events::Rewind;
use crate::core::base::time::Instant;
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::context::Context;
use crate::core::members::membership::Membership;
use crate::core::members::rebalance::{OperationContext, Poll};
use crate::core::progress::committed::{CommitValue, CommittedOffset, NewCommit};
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::GroupType;
use crate::core::sources::polled::PolledGroup;

/// The latest poll, which is served in place of the log while the tail cannot be trusted.
pub(super) struct Overlay {
    polled_at: Instant,
    pub offsets: Offsets,
    pub pending: Option<Vec<TopicPartition>>,
    pub membership: Option<Arc<Membership>>,
    coordinator: Option<i32>,
}

impl Overlay {
    pub fn group_exists(&self) -> bool {
        !self.offsets.is_empty() || self.coordinator.is_some()
    }
}

impl Group {
    pub fn polled_at(&self) -> Option<Instant> {
        self.overlay.as_ref().map(|overlay| overlay.polled_at)
    }

    pub fn polled_coordinator(&self) -> Option<i32> {
        self.overlay.as_ref()?.coordinator
    }

    /// Call it before `overlay`. Only two polls in a row are sure to be in order.
    pub fn announce_polled_rewinds(&self, name: &Name, poll: &PolledGroup, context: &Context) {
        let Some(overlay) = &self.overlay else { return };
        for (target, to) in &poll.offsets {
            let before = overlay.offsets.get(&target.topic, target.partition);
            if let Some(from) = before.and_then(CommittedOffset::offset)
                && (0..from).contains(to)
            {
                context.events.add_rewind(Rewind {
                    group: name.clone(),
                    at: context.now.wall,
                    target: target.clone(),
                    from,
                    to: *to,
                    replayed: false,
                });
            }
        }
    }

    /// Call it before `overlay`, and only where the log cannot be read.
    pub fn infer_rebalances(
        &mut self,
        name: &Name,
        poll: &PolledGroup,
        is_new: bool,
        asked_at: Instant,
        context: &Context,
    ) {
        let Some(membership) = poll.membership.as_ref().filter(|it| it.state.is_some()) else {
            return;
        };
        let poll = Poll {
            membership: &Arc::new(membership.clone()),
            offsets: &poll.offsets,
            earlier_offsets: self
                .overlay
                .as_ref()
                .map_or(&self.logged_offsets, |it| &it.offsets),
            asked_at,
        };
        // One that has offsets may only have come into sight.
        let is_new = is_new && poll.offsets.is_empty();
        let operation = OperationContext::outside_the_log(name, context.now.broker_time(), context);
        if self.tracker.infer(&poll, is_new, &operation) {
            for committed in self.offsets_in_kafka_mut().all_mut() {
                committed.note_interruption();
            }
        }
    }

    pub fn overlay(&mut self, poll: PolledGroup, asked_at: Instant, context: &Context) {
        if let Some(state) = poll
            .membership
            .as_ref()
            .and_then(|membership| membership.state)
        {
            self.observe_listed_state(state, asked_at, context);
        }

        if let Some(membership) = &poll.membership {
            self.note_origin(membership);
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
        offsets.inherit(self.offsets_in_kafka_mut(), CommittedOffset::follow_by_poll);

        let membership = poll
            .membership
            .map(|membership| match membership.group_type {
                GroupType::Simple => Membership::simple(),
                _ => Arc::new(membership),
            });
        self.overlay = Some(Box::new(Overlay {
            polled_at: context.now.instant,
            offsets,
            pending: poll.pending,
            membership,
            coordinator: poll.coordinator,
        }));
    }

    pub fn drop_overlay(&mut self) {
        self.tracker.stop_inferring();
        if let Some(mut overlay) = self.overlay.take() {
            self.logged_offsets
                .inherit(&mut overlay.offsets, CommittedOffset::inherit);
        }
    }
}
