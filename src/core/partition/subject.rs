//! What may be served of a group, for judging it by.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Context;
use crate::core::diagnosis::CommitLoad;
use crate::core::diagnosis::expiry::Expiry;
use crate::core::lag::offsets::{Offsets, TopicOffsets};
use crate::core::lag::readers::{self, Reader};
use crate::core::membership::{GroupType, Membership};
use crate::core::rebalance::{Rebalance, Tracker};
use crate::core::share::Redelivery;

pub struct Subject<'a> {
    pub name: &'a str,
    pub offsets: &'a Offsets,
    pub uncommitted: &'a Offsets,
    pub redeliveries: &'a [Redelivery],
    pub membership: Option<Arc<Membership>>,
    pub tracker: &'a Tracker,
    pub may_use_log: bool,
    pub expiry: Option<Expiry>,
    pub commit_load: Option<CommitLoad>,
}

/// The topics that count against a group.
pub struct CountedTopics<'a> {
    pub committed: Vec<&'a TopicOffsets>,
    /// The stand-ins for the commits that owned partitions lack.
    pub uncommitted: Vec<&'a TopicOffsets>,
}

impl<'a> Subject<'a> {
    pub fn history(&self) -> Option<&'a VecDeque<Arc<Rebalance>>> {
        self.may_use_log.then(|| self.tracker.history())
    }

    /// The members of a share group read the same partitions, so none has a rate of its own.
    pub fn has_sole_owners(&self) -> bool {
        let membership = self.membership.as_ref();
        membership.is_none_or(|known| known.group_type != GroupType::Share)
    }

    pub fn has_members(&self) -> Option<bool> {
        Some(!self.membership.as_ref()?.members.is_empty())
    }

    pub fn counted_topics(&self, context: &Context) -> CountedTopics<'a> {
        let cluster = context.cluster;
        let counts = |topic: &&TopicOffsets| {
            let membership = self.membership.as_ref();
            let subscribed = membership.and_then(|known| known.subscribes_to(topic.name()));
            subscribed != Some(false)
                && topic.is_current(cluster)
                && !cluster.denied.contains(topic.name())
        };
        CountedTopics {
            committed: self.offsets.topics().iter().filter(counts).collect(),
            uncommitted: self.uncommitted.topics().iter().filter(counts).collect(),
        }
    }

    /// Empty if there are no rates.
    pub fn readers<'b>(
        &'b self,
        topics: &[&'b TopicOffsets],
        context: &Context<'b>,
    ) -> Vec<Reader<'b>> {
        match self.offsets.period() {
            Some(period) if self.has_sole_owners() => {
                readers::readers(topics, period, self.membership.as_deref(), context)
            }
            _ => Vec::new(),
        }
    }
}
