//! Infers rebalances from what the coordinator says of a group, where the log cannot be read.
//!
//! A rebalance counts only if it changed something, or if a classic one was seen open. So some are missed, and
//! several can pass for one, but none is made up.

use std::sync::Arc;

use super::departure::Stint;
use super::pending::Pending;
use super::presence::Presences;
use super::{Counters, Departure, OperationContext, Rebalance};
use crate::core::base::time::{BrokerTime, Instant};
use crate::core::base::{Name, TopicPartition};
use crate::core::members::membership::{Members, Membership};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::{GroupType, Member, State, TopicAssignment};

/// A classic member's id is its instance id or its client id, a dash, and a UUID of this length.
const UUID_LENGTH: usize = 36;
/// The last commit of a partition's former owner can be seen this many refreshes late.
const REFRESHES_TO_SEE_A_COMMIT: u32 = 2;

/// One answer of the coordinator's, with the offsets as they were before it.
pub struct Poll<'a> {
    pub membership: &'a Arc<Membership>,
    pub offsets: &'a [(TopicPartition, i64)],
    pub earlier_offsets: &'a Offsets,
    pub asked_at: Instant,
}

/// An unbroken run of polls.
pub struct Inference {
    pub began: Instant,
    pub polled_at: Instant,
    /// When the group was last asked about, and found not to be rebalancing.
    settled_at: Instant,
    /// When the rebalance under way was first seen.
    opened_at: Option<Instant>,
    previous: Arc<Membership>,
    presences: Presences,
    pending: Pending,
}

impl Inference {
    /// Takes these members as they are, with nothing known of how they came to be so.
    pub fn starting_from(
        membership: &Arc<Membership>,
        asked_at: Instant,
        context: &OperationContext,
    ) -> Self {
        Self {
            began: context.now.instant,
            polled_at: context.now.instant,
            settled_at: asked_at,
            opened_at: None,
            previous: membership.clone(),
            presences: Presences::of(&membership.members, context.at),
            pending: Pending::from_baseline(membership),
        }
    }

    /// Whether a rebalance that is still open has got further since the last poll, may have given
    /// way to another, or waits for no partition.
    pub fn shows_movement(&self, after: &Membership) -> bool {
        let (before, is_classic) = (&self.previous, after.group_type == GroupType::Classic);
        // What brokers say of a classic member's partitions in mid-rebalance means nothing.
        if is_classic {
            !member_ids(before).eq(member_ids(after))
        } else {
            after.converged || before.members != after.members
        }
    }

    /// Returns the rebalance that has ended since the last poll.
    pub fn observe(
        &mut self,
        poll: &Poll,
        counters: &mut Counters,
        context: &OperationContext,
    ) -> Option<Rebalance> {
        let after = poll.membership;
        let is_open = after.state.is_some_and(State::is_rebalancing);
        let before = std::mem::replace(&mut self.previous, after.clone());
        self.polled_at = context.now.instant;
        if !is_open && self.opened_at.is_none() && may_be_static_restarts(&before, after) {
            self.presences = Presences::of(&after.members, context.at);
            self.pending.baseline = Some(after.clone());
        } else {
            self.note_comings_and_goings(&before.members, poll, counters, context);
        }

        if is_open {
            self.opened_at.get_or_insert(context.now.instant);
            return None;
        }
        // Without subscriptions the cause cannot be told, and the next whole poll has them.
        if !self.pending.has_turnover() && lacks_subscriptions(after) {
            return None;
        }
        let settled_at = std::mem::replace(&mut self.settled_at, poll.asked_at);
        let opened_at = self.opened_at.take();
        // A KIP-848 group also counts as reconciling while a static member is away.
        let was_seen_open = opened_at.is_some() && after.group_type == GroupType::Classic;
        if !was_seen_open && !self.pending.differs_from(after, context.cluster) {
            self.pending.baseline = Some(after.clone());
            return None;
        }
        let duration = opened_at.map(|at| context.now.since(at));
        Some(Rebalance {
            polled_between: Some((settled_at, context.now.instant)),
            ..self.pending.close(after, duration, context)
        })
    }

    fn note_comings_and_goings(
        &mut self,
        before: &Members,
        poll: &Poll,
        counters: &mut Counters,
        context: &OperationContext,
    ) {
        let difference = before.difference(&poll.membership.members);
        let turnover = self.presences.follow(&difference, context.at);
        for who in turnover.joined {
            counters.joined += 1;
            self.pending.add_arrival(who);
        }
        for (member, presence) in turnover.left {
            // It may have lost its partitions in the rebalance that it did not see out.
            let settled = self.pending.baseline.as_ref();
            let as_settled = settled.and_then(|it| it.members.get(&member.who.member_id));
            let stint = as_settled.map_or(Stint::Unknown, |member| {
                judge_stint(member, presence.since, poll, context)
            });
            let client = poll.membership.client(member);
            let departure = Departure::from_a_poll(member.who.clone(), stint, client);
            counters.left[departure.probable_reason as usize] += 1;
            self.pending.add_departure(departure);
        }
    }
}

fn member_ids(membership: &Membership) -> impl Iterator<Item = &Name> {
    membership.members.iter().map(|it| &it.who.member_id)
}

fn lacks_subscriptions(membership: &Membership) -> bool {
    let mut members = membership.members.iter();
    membership.group_type == GroupType::Classic
        && members.any(|it| it.assignment.is_some() && it.subscription.is_none())
}

/// A poll gives no instance id for a classic member. A static one that restarts causes no
/// rebalance, and differs only in the end of its member id.
fn may_be_static_restarts(before: &Membership, after: &Membership) -> bool {
    fn places(membership: &Membership) -> Vec<(&str, &[TopicAssignment])> {
        let mut places = Vec::new();
        for member in membership.members.iter() {
            let id = &*member.who.member_id;
            let stem = id
                .len()
                .checked_sub(UUID_LENGTH)
                .and_then(|end| id.get(..end));
            places.push((stem.unwrap_or(id), member.owned()));
        }
        places.sort();
        places
    }
    after.group_type == GroupType::Classic
        && !member_ids(before).eq(member_ids(after))
        && places(before) == places(after)
}

/// What a member did with its partitions, from when it was first seen until now.
fn judge_stint(
    member: &Member,
    since: BrokerTime,
    poll: &Poll,
    context: &OperationContext,
) -> Stint {
    if poll.offsets.is_empty() && member.is_idle() == Some(false) {
        return Stint::WithoutCommits;
    }
    let settled_in = since + context.rules.refresh * REFRESHES_TO_SEE_A_COMMIT;
    let owned = poll.earlier_offsets.owned_by(member, context.cluster);
    let has_just_moved = |(target, offset): &(TopicPartition, i64)| {
        let earlier = poll.earlier_offsets.get(&target.topic, target.partition);
        member.owns(target) && earlier.and_then(CommittedOffset::offset) != Some(*offset)
    };
    if owned.iter().any(|it| it.moved_at() > settled_in) || poll.offsets.iter().any(has_just_moved)
    {
        return Stint::MadeProgress;
    }
    let halfway = context.now.instant_at(since.midpoint(context.at));
    let mut waits = owned.iter().filter_map(|it| it.waiting_since());
    if waits.any(|waiting_since| waiting_since <= halfway) {
        Stint::LeftRecordsWaiting
    } else {
        Stint::Unknown
    }
}
