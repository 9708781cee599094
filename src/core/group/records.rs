//! Applies the log's records to one group.

use super::Group;
use crate::core::base::TopicPartition;
use crate::core::base::events::Rewind;
use crate::core::base::time::BrokerTime;
use crate::core::cluster::context::Context;
use crate::core::cluster::known_to_differ;
use crate::core::members::membership::Membership;
use crate::core::members::membership::records::Logged;
use crate::core::members::rebalance::OperationContext;
use crate::core::progress::committed::{CommitKind, CommitValue, NewCommit};
use crate::core::progress::jumps::Step;
use crate::core::progress::rewinds::Rewinds;
use crate::core::record::member::GroupType;
use crate::core::record::{Commit, GroupPart, Record, Value};

impl Group {
    /// Takes one record. If it is a commit, returns what kind.
    pub fn apply(
        &mut self,
        name: &str,
        record: Record,
        at: BrokerTime,
        live: bool,
        context: &Context,
    ) -> Option<CommitKind> {
        self.last_write = at;
        match record {
            Record::Classic(value) => {
                if let Value::Set(group) = &value {
                    self.expiry_clues
                        .observe_classic_record(group.state_changed_at);
                }
                self.records.set_classic(value);
            }
            Record::Modern(_, GroupPart::ShareTopics(topics)) => {
                self.share.get_or_insert_default().set_topics(topics)
            }
            Record::Modern(group_type, part) => self.records.set_modern(group_type, part),
            Record::Offset {
                topic,
                partition,
                value,
            } => {
                let read = match value {
                    Value::Set(commit) => Some(commit),
                    Value::Unreadable(_) => None,
                    Value::Tombstone => {
                        self.logged_offsets.remove(topic, partition);
                        self.expiry_clues.observe_commit(topic, partition, None);
                        return None;
                    }
                };
                let kind = self.commit(topic, partition, read, live, context);
                if let CommitKind::Rewind { from, to } = kind {
                    context.events.add_rewind(Rewind {
                        group: name.into(),
                        at: at.as_wall_time(),
                        target: TopicPartition::new(&topic.into(), partition),
                        from,
                        to,
                        replayed: !live,
                    });
                }
                return Some(kind);
            }
        }
        None
    }

    /// `read` is `None` if the record's value was unreadable.
    fn commit(
        &mut self,
        topic: &str,
        partition: i32,
        read: Option<Commit>,
        live: bool,
        context: &Context,
    ) -> CommitKind {
        let at = self.last_write;
        if self.tracker.awaits_progress()
            && let Some(committed) = self.logged_offsets.get(topic, partition)
            && read.map(|read| read.offset) > committed.offset()
        {
            self.tracker.observe_progress(topic, committed, at, context);
        }

        if let Some(read) = &read {
            self.look_for_a_jump(topic, partition, read, live);
        }

        let commit = NewCommit {
            value: read.map_or(CommitValue::UNKNOWN, |read| CommitValue::new(read.offset)),
            at,
            round: context.round,
        };
        let is_repeated = !self.has_logged_members()
            && self
                .logged_offsets
                .get(topic, partition)
                .map(|it| it.value())
                == Some(commit.value);
        let topic_id = read.and_then(|read| read.topic_id);
        let kind = self
            .logged_offsets
            .commit(topic, topic_id, partition, commit);
        self.expiry_clues
            .observe_commit(topic, partition, read.and_then(|read| read.expires_at));
        if let Some(read) = read {
            self.rewound
                .observe(topic, partition, kind, read.offset, at, context.rules);
        }

        // After a failover, a mirror's commits would look like an operator's reset.
        let is_mirrored = self.origin.looks_mirrored(context.cluster.is_a_standby);
        if let Some(read) = &read {
            self.origin.observe_commit(read);
            if !self.has_logged_members() {
                self.origin.observe_outside_commit(read, is_repeated);
            }
        }
        if let Some(read) = read
            && self.all_members_have_left()
            && !is_mirrored
        {
            let jump = match kind {
                CommitKind::Ordinary { from } if live => Some((
                    TopicPartition::new(&topic.into(), partition),
                    from..read.offset,
                )),
                _ => None,
            };
            self.skips
                .observe_memberless_commit(jump, read.has_leader_epoch, at);
        }
        self.commit_rate.count(at);
        if live {
            self.commits += 1;
            self.rewinds += u64::from(matches!(kind, CommitKind::Rewind { .. }));
        }
        kind
    }

    /// Call it before the commit is applied.
    fn look_for_a_jump(&mut self, topic: &str, partition: i32, commit: &Commit, live: bool) {
        self.jumps.observe_epoch(commit);
        if !live || !self.has_logged_members() {
            return;
        }
        let offsets = self.logged_offsets.topic(topic);
        let offsets = offsets.filter(|it| !known_to_differ(it.id(), commit.topic_id));
        self.jumps.observe(&Step {
            topic,
            partition,
            before: offsets.and_then(|it| it.partition(partition)),
            commit,
            at: self.last_write,
            pace: self.judge.pace_on(topic),
        });
    }

    /// True too where its members' record is unreadable.
    fn has_logged_members(&self) -> bool {
        match &self.logged_members {
            Logged::Known(membership) => !membership.members.is_empty(),
            other => matches!(other, Logged::Unreadable),
        }
    }

    pub(super) fn note_origin(&mut self, membership: &Membership) {
        let Some(member) = membership.members.iter().next() else {
            self.origin.observe_emptying();
            return;
        };
        self.origin.observe_members(membership.framework());
        let has_commits = !self.offsets().is_empty();
        let subscription = member.subscription.as_deref().filter(|_| !has_commits);
        self.last_subscription = subscription.unwrap_or_default().into();
    }

    fn all_members_have_left(&self) -> bool {
        let Logged::Known(membership) = &self.logged_members else {
            return false;
        };
        membership.group_type != GroupType::Simple && membership.members.is_empty()
    }

    /// Judges the membership records that were applied since the last call.
    pub fn end_operation(&mut self, context: &OperationContext) {
        let generation = |group: &Self| group.logged_membership()?.generation;
        let before = generation(self);
        self.logged_members = self.records.derive();
        if generation(self) != before {
            // A new owner starts from the commit, wherever that went.
            self.rewound = Rewinds::default();
        }
        if let Logged::Known(membership) = &self.logged_members {
            self.note_origin(&membership.clone());
        }
        if !self.all_members_have_left() {
            self.skips.members_are_back(&self.logged_offsets);
        }
        match &self.logged_members {
            Logged::Known(membership) => {
                self.tracker
                    .observe(membership, &mut self.logged_offsets, context)
            }
            Logged::Unreadable => self.tracker.lose_track(),
            Logged::Nothing => self.tracker.forget_members(),
        }
    }
}
