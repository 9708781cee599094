//! Partitions that change hands, and how long each then goes unread.

use std::collections::{BTreeMap, BTreeSet};

use super::OperationContext;
use crate::core::base::time::{BrokerTime, Instant, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::Cluster;
use crate::core::cluster::context::Context;
use crate::core::members::membership::Difference;
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::Member;

/// Tells each offset what one operation did to its reading. Returns those with a new owner.
pub fn mark_offsets(
    difference: &Difference,
    offsets: &mut Offsets,
    context: &OperationContext,
) -> Vec<TopicPartition> {
    let Difference { before, after } = difference;
    if context.live {
        for target in owned_only_in(before, after, context.cluster) {
            if let Some(committed) = offsets.get_mut(&target) {
                committed.note_loss_of_owner(context.rules, context.now);
            }
        }
    }

    let mut gained = Vec::new();
    for target in owned_only_in(after, before, context.cluster) {
        if let Some(committed) = offsets.get_mut(&target) {
            committed.note_interruption();
            gained.push(target);
        }
    }
    gained
}

/// The partitions that members of `these` own, and that the same members do not own in `those`.
fn owned_only_in(these: &[&Member], those: &[&Member], cluster: &Cluster) -> Vec<TopicPartition> {
    let counterparts: BTreeMap<&Name, &Member> = those
        .iter()
        .map(|&member| (&member.who.member_id, member))
        .collect();
    let mut partitions = Vec::new();
    for member in these {
        match counterparts.get(&member.who.member_id) {
            Some(counterpart) if member.assignment == counterpart.assignment => {}
            Some(counterpart) => {
                partitions.extend(&owned(member, cluster) - &owned(counterpart, cluster))
            }
            None => partitions.extend(owned(member, cluster)),
        }
    }
    partitions
}

fn owned(member: &Member, cluster: &Cluster) -> BTreeSet<TopicPartition> {
    let mut partitions = BTreeSet::new();
    for owned in member.owned() {
        if let Some(topic) = owned.topic.name(cluster) {
            partitions.extend(
                owned
                    .partitions
                    .iter()
                    .map(|&number| TopicPartition::new(topic, number)),
            );
        }
    }
    partitions
}

/// A moved partition whose new owner has yet to commit progress.
struct Handover {
    at: Instant,
    /// When its rebalance ended. `None` while that is open.
    rebalance: Option<BrokerTime>,
}

/// A partition is being read again.
pub struct Resumption {
    pub pause: Span,
    pub rebalance: Option<BrokerTime>,
}

#[derive(Default)]
pub struct Handovers(BTreeMap<TopicPartition, Handover>);

impl Handovers {
    pub fn begin(&mut self, targets: Vec<TopicPartition>, at: Instant) {
        for target in targets {
            self.0.entry(target).or_insert(Handover {
                at,
                rebalance: None,
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rebalance_ended(&mut self, at: BrokerTime) {
        for handover in self.0.values_mut() {
            handover.rebalance.get_or_insert(at);
        }
    }

    /// `committed` is about to move, by a commit at this time.
    pub fn resume(
        &mut self,
        topic: &str,
        committed: &CommittedOffset,
        at: Instant,
        context: &Context,
    ) -> Option<Resumption> {
        let handover = self
            .0
            .remove(&TopicPartition::new(&topic.into(), committed.partition()))?;
        let mut unread_since = context.now.instant_at(committed.moved_at());
        // A partition goes unread only while records wait on it.
        if committed.lag()?.sampled_at() > unread_since {
            let arrived = committed
                .waiting_since()
                .map(|seen| seen - context.rules.refresh);
            unread_since = match arrived {
                Some(arrived) if arrived <= handover.at => unread_since.max(arrived),
                _ => at,
            };
        }
        // Even without a rebalance, one commit would have come this long after the other.
        let usual_gap = committed.cadence().interval()?;
        Some(Resumption {
            pause: at.since(unread_since) - usual_gap,
            rebalance: handover.rebalance,
        })
    }
}
