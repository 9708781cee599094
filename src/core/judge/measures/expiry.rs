//! When the broker may delete a group's offsets. docs/behind.md gives its rules.

use std::collections::BTreeMap;

use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::members::membership::Membership;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::GroupType;

/// The first offset to expire.
#[derive(Clone, Debug)]
pub struct Expiry {
    pub at: BrokerTime,
    pub topic: Name,
    /// The broker's setting.
    pub retention: Span,
}

/// What the log says of expiry, beyond the times of the commits.
#[derive(Default)]
pub struct ExpiryClues {
    /// When a classic group lost its last member.
    emptied_at: Option<BrokerTime>,
    /// Very old clients choose the time themselves.
    chosen: BTreeMap<TopicPartition, BrokerTime>,
}

impl ExpiryClues {
    pub fn observe_classic_record(&mut self, state_changed_at: Option<BrokerTime>) {
        self.emptied_at = state_changed_at;
    }

    pub fn observe_commit(&mut self, topic: &str, partition: i32, expires_at: Option<BrokerTime>) {
        if expires_at.is_none() && self.chosen.is_empty() {
            return;
        }
        let target = TopicPartition::new(&topic.into(), partition);
        match expires_at {
            Some(at) => self.chosen.insert(target, at),
            None => self.chosen.remove(&target),
        };
    }

    /// `None` if nothing expires while the group stays as it is.
    pub fn first_expiry(
        &self,
        offsets: &Offsets,
        membership: &Membership,
        retention: Span,
    ) -> Option<Expiry> {
        let is_empty = membership.members.is_empty();
        let counted_from = match membership.group_type {
            GroupType::Share => return None,
            GroupType::Classic if is_empty => self.emptied_at,
            _ => None,
        };

        let mut first: Option<Expiry> = None;
        for topic in offsets.topics() {
            if !is_empty && membership.subscribes_to(topic.name()) != Some(false) {
                continue;
            }
            let times = topic.committed().map(|committed| {
                let target = TopicPartition::new(topic.name(), committed.partition());
                let by_rule = counted_from.unwrap_or(committed.committed_at()) + retention;
                self.chosen.get(&target).copied().unwrap_or(by_rule)
            });
            if let Some(at) = times.min()
                && first.as_ref().is_none_or(|first| at < first.at)
            {
                let topic = topic.name().clone();
                first = Some(Expiry {
                    at,
                    topic,
                    retention,
                });
            }
        }
        first
    }
}
