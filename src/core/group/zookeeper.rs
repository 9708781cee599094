//! What ZooKeeper says of one group, and whether that or Kafka's word is served.

use std::sync::Arc;

use super::Group;
use crate::core::base::events::Rewind;
use crate::core::base::time::Span;
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::context::Context;
use crate::core::members::membership::Membership;
use crate::core::members::rebalance::{OperationContext, Tracker};
use crate::core::progress::commit_rate::CommitRate;
use crate::core::progress::committed::{CommitKind, NewCommit};
use crate::core::progress::offsets::Offsets;
use crate::core::progress::pairing::{Commits, Pairing};
use crate::core::record::member::GroupType;
use crate::core::sources::zookeeper::{Registration, Step};

/// A consumer that commits to both places writes to ZooKeeper second.
const DUAL_COMMIT: Span = Span::from_secs(10);

#[derive(Default)]
pub(super) struct InZooKeeper {
    /// The session that all this is from. `None` once that is lost.
    session: Option<u64>,
    pub offsets: Offsets,
    /// `None` while there is no session, or they may not be read.
    pub membership: Option<Arc<Membership>>,
    pub tracker: Tracker,
    pub commits: u64,
    pub rewinds: u64,
    pub commit_rate: CommitRate,
    /// The registration's own count, when it was last followed.
    commits_of_the_session: u64,
    pub holds_offsets: bool,
    pub holds_members: bool,
}

impl InZooKeeper {
    pub fn is_current(&self) -> bool {
        self.session.is_some()
    }

    fn follow_members(&mut self, name: &Name, steps: &[Step], context: &Context) {
        for step in steps {
            let operation = OperationContext::outside_the_log(name, step.at, context);
            self.tracker
                .observe(&step.membership, &mut self.offsets, &operation);
            self.membership = Some(step.membership.clone());
        }
    }

    fn follow_offsets(
        &mut self,
        name: &Name,
        registration: &Registration,
        is_news: bool,
        context: &Context,
    ) {
        let stored = registration.offsets();
        self.offsets
            .retain(|topic, partition| stored.contains_key(&TopicPartition::new(topic, partition)));
        let mut rewound_at = None;
        for (target, offset) in stored {
            let TopicPartition { topic, partition } = target;
            if let Some(known) = self.offsets.get(topic, *partition) {
                if known.committed_at() == offset.at {
                    continue;
                }
                if self.tracker.awaits_progress() && known.value() != offset.value {
                    self.tracker
                        .observe_progress(topic, known, offset.at, context);
                }
            }
            let commit = NewCommit {
                value: offset.value,
                at: offset.at,
                round: context.round,
            };
            let kind = self.offsets.commit(topic, None, *partition, commit);
            if let CommitKind::Rewind { from, to } = kind {
                self.rewinds += u64::from(is_news);
                context.events.add_rewind(Rewind {
                    group: name.clone(),
                    // Each node is written on its own, and one reset should be one event.
                    at: *rewound_at.get_or_insert(offset.at.as_wall_time()),
                    target: target.clone(),
                    from,
                    to,
                    replayed: !is_news,
                });
            }
            self.commit_rate.count(offset.at);
        }

        if is_news {
            self.commits += registration
                .commits()
                .saturating_sub(self.commits_of_the_session);
        }
        self.commits_of_the_session = registration.commits();
    }
}

impl Group {
    pub fn follow_zookeeper(
        &mut self,
        name: &Name,
        registration: &Registration,
        steps: &[Step],
        session: u64,
        context: &Context,
    ) {
        let own = self.zookeeper.get_or_insert_default();
        let is_same_session = own.session == Some(session);
        own.session = Some(session);
        if registration.has_hidden_members() {
            own.membership = None;
        } else if is_same_session && own.membership.is_some() {
            own.follow_members(name, steps, context);
        } else if steps.first().is_some_and(Step::is_a_first_join) {
            own.tracker.forget_members();
            own.follow_members(name, steps, context);
        } else {
            // Whatever happened while lagtail was not watching is no rebalance of its knowing.
            let membership = registration.membership();
            own.tracker
                .resume_from(&membership, context.now.broker_time());
            own.membership = Some(membership);
        }
        own.follow_offsets(name, registration, is_same_session, context);
        self.choose_between_kafka_and_zookeeper();
    }

    /// A group can keep its members in ZooKeeper and its offsets in either place or both, or have
    /// moved to Kafka and left its nodes behind.
    fn choose_between_kafka_and_zookeeper(&mut self) {
        let in_kafka = self.membership_in_kafka(true);
        let has_moved = in_kafka
            .as_ref()
            .is_some_and(|known| !known.members.is_empty());
        let only_commits = in_kafka.is_some_and(|known| known.group_type == GroupType::Simple);
        let is_only_here = !self.exists_in_kafka();
        let last_in_kafka = self.offsets_in_kafka().last_commit();
        let Some(own) = &mut self.zookeeper else {
            return;
        };

        let is_newer = own.offsets.last_commit() > last_in_kafka.map(|at| at + DUAL_COMMIT);
        let has_members = own
            .membership
            .as_ref()
            .is_some_and(|known| !known.members.is_empty());
        own.holds_offsets = !has_moved && (is_newer || is_only_here);
        own.holds_members = !has_moved && (own.holds_offsets || has_members || only_commits);
    }

    pub fn lose_zookeeper(&mut self) {
        if let Some(own) = &mut self.zookeeper {
            own.session = None;
            own.membership = None;
        }
    }

    pub fn leave_zookeeper(&mut self) {
        self.zookeeper = None;
    }

    pub fn is_in_zookeeper(&self) -> bool {
        self.zookeeper.is_some()
    }

    /// Whether they can be served now. `None` if its offsets are Kafka's.
    pub fn has_offsets_from_zookeeper(&self) -> Option<bool> {
        let own = self.zookeeper.as_ref().filter(|own| own.holds_offsets)?;
        Some(own.is_current())
    }

    /// Also where Kafka's are served in their place.
    pub fn offsets_in_zookeeper(&self) -> Option<&Offsets> {
        let own = self.zookeeper.as_ref().filter(|own| own.is_current())?;
        Some(&own.offsets)
    }

    pub fn pair_zookeeper(&mut self, pairing: &mut Pairing, context: &Context) {
        let Some(own) = self.zookeeper.as_mut().filter(|own| own.is_current()) else {
            return;
        };
        let commits = Commits::Tailed {
            complete_as_of: context.now.instant,
        };
        let newly_lost = pairing.pair(&mut own.offsets, commits, context);
        if own.holds_offsets {
            self.skips.count_lost(newly_lost, context.now);
            self.pair_baselines(pairing, commits, true, context);
        }
    }
}
