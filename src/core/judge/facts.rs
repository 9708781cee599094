//! All that a rule may know of a group.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::Verdict;
use super::alerts::AlertKind;
use super::habits::Runs;
use super::measures::Measures;
use super::measures::expiry::Expiry;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{Name, PartitionId, TopicPartition};
use crate::core::cluster::Cluster;
use crate::core::cluster::policy::GroupPolicy;
use crate::core::cluster::samples::Samples;
use crate::core::frameworks::{Client, Habits, Origin};
use crate::core::members::membership::{Membership, coverage};
use crate::core::members::rebalance::{Fencing, Rebalance};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::{Offsets, TopicOffsets};
use crate::core::progress::partition_lag::PartitionLag;
use crate::core::progress::rewinds::Rewinds;
use crate::core::record::member::{GroupType, Member};
use crate::core::record::transaction::Producers;
use crate::core::sources::connect::Connector;
use crate::core::sources::share::Redelivery;

/// Whatever is unknown, or too old to go by, is `None` or `Unknown`.
pub struct GroupFacts<'a> {
    pub name: &'a str,
    /// Whether its log or its polls are current.
    pub is_seen: bool,
    /// Whether Kafka, or one of its brokers, has stopped answering lagtail.
    pub is_cut_off: bool,
    pub offsets: &'a Offsets,
    /// A poll does not show when they were committed.
    pub are_offsets_polled: bool,
    /// Where an open transaction holds a commit. That is asked only while one blocks the tail.
    pub pending_commits: Option<&'a [TopicPartition]>,
    pub offsets_partition: PartitionId,
    /// Those that had a transaction open, and when.
    pub producers: Option<(Instant, &'a Producers)>,
    /// Those of its offsets that count against it: of topics that exist, and that it still reads.
    pub topics: Vec<&'a TopicOffsets>,
    /// The same for the owned partitions that have no commit.
    pub baselines: Vec<&'a TopicOffsets>,
    pub membership: Option<&'a Membership>,
    /// Oldest first.
    pub rebalances: Option<&'a VecDeque<Arc<Rebalance>>>,
    /// Only where they are inferred from polls, which know nothing from before lagtail came.
    pub rebalances_polled_for: Option<Span>,
    pub fencings: Option<&'a VecDeque<Fencing>>,
    pub rewinds: Option<&'a Rewinds>,
    /// Up to when those are known, by the clock that dates them.
    pub log_time: BrokerTime,
    /// Zero if no rebalance is open.
    pub rebalancing_for: Option<Span>,
    pub commit_load: Option<CommitLoad>,
    pub expiry: Verdict<Expiry>,
    pub redeliveries: &'a [Redelivery],
    /// When retention last deleted something that it had not read.
    pub last_loss_at: Option<Instant>,
    /// When a reset last moved it past something that it had not read.
    pub last_reset_at: Option<BrokerTime>,
    pub origin: Origin,
    /// Those of its framework.
    pub habits: &'static Habits,
    /// The Kafka Connect sink that it belongs to.
    pub connector: Verdict<&'a Connector>,
    /// What its last members read, while it has no commit.
    pub last_subscription: &'a [Name],
    pub policy: Option<&'a GroupPolicy>,
    pub recalled: Option<&'a Recollection>,
    pub measures: Measures<'a>,
    pub samples: Option<&'a Samples>,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    pub now: Now,
}

/// What the history file says of a group from before lagtail started.
#[derive(Clone, Debug, Default)]
pub struct Recollection {
    pub runs: Runs,
    /// Those that were not seen to end.
    pub alerts: Vec<AlertKind>,
}

/// Commits a second.
#[derive(Clone, Copy, Debug)]
pub struct CommitLoad {
    pub of_the_group: f64,
    pub of_its_offsets_partition: f64,
}

/// A partition, with the group's commit or baseline on it.
pub type Partition<'a> = (&'a Name, &'a CommittedOffset);

impl<'a> GroupFacts<'a> {
    pub fn new(
        name: &'a str,
        offsets: &'a Offsets,
        baselines: &'a Offsets,
        membership: Option<&'a Membership>,
        cluster: &'a Cluster,
        rules: &'a Rules,
        now: Now,
    ) -> Self {
        let counts = |topic: &&TopicOffsets| {
            let subscribed = membership.and_then(|known| known.subscribes_to(topic.name()));
            subscribed != Some(false) && topic.is_current(cluster)
        };
        Self {
            name,
            is_seen: true,
            is_cut_off: false,
            offsets,
            are_offsets_polled: false,
            pending_commits: None,
            offsets_partition: None,
            producers: None,
            topics: offsets.topics().iter().filter(counts).collect(),
            baselines: baselines.topics().iter().filter(counts).collect(),
            membership,
            rebalances: None,
            rebalances_polled_for: None,
            fencings: None,
            rewinds: None,
            log_time: now.broker_time(),
            rebalancing_for: None,
            commit_load: None,
            expiry: Verdict::Unknown,
            redeliveries: &[],
            last_loss_at: None,
            last_reset_at: None,
            origin: Origin::default(),
            habits: Habits::of(None, false),
            connector: Verdict::Clear,
            last_subscription: &[],
            policy: None,
            recalled: None,
            measures: Measures::default(),
            samples: None,
            cluster,
            rules,
            now,
        }
    }

    pub fn committed(&self) -> impl Iterator<Item = Partition<'a>> + use<'_, 'a> {
        self.topics.iter().flat_map(|topic| partitions(topic))
    }

    pub fn uncommitted(&self) -> impl Iterator<Item = Partition<'a>> + use<'_, 'a> {
        self.baselines.iter().flat_map(|topic| partitions(topic))
    }

    pub fn lag<'b>(&self, committed: &'b CommittedOffset) -> Option<&'b PartitionLag> {
        committed.fresh_lag(self.rules, self.now)
    }

    /// Whether Kafka does not show the group, or some part of its lag.
    pub fn is_blind(&self) -> bool {
        !self.is_seen || self.topics.iter().any(|topic| self.is_blind_on(topic))
    }

    pub fn is_blind_on(&self, topic: &TopicOffsets) -> bool {
        topic
            .committed()
            .any(|committed| self.lag(committed).is_none())
    }

    pub fn last_commit_at(&self) -> Option<BrokerTime> {
        self.committed().map(|(_, it)| it.committed_at()).max()
    }

    pub fn has_members(&self) -> Option<bool> {
        Some(!self.membership?.members.is_empty())
    }

    pub fn client(&self, member: &Member) -> Option<Client> {
        self.membership?.client(member)
    }

    pub fn is_rebalancing(&self) -> bool {
        self.rebalancing_for > Some(Span::ZERO) || self.membership.is_some_and(|it| !it.converged)
    }

    /// For a rule that has found nothing among the rebalances of this long a time.
    pub fn clear_if_polled_for<T>(&self, window: Span) -> Verdict<T> {
        Verdict::clear_unless(self.rebalances_polled_for.is_some_and(|it| it < window))
    }

    pub fn is_of_type(&self, group_type: GroupType) -> bool {
        self.membership
            .is_some_and(|known| known.group_type == group_type)
    }

    /// Sorts partitions by their owner, which is `None` for those without. The members of a share
    /// group read the same partitions, and so own none.
    pub fn by_owner(
        &self,
        partitions: impl Iterator<Item = Partition<'a>>,
    ) -> Vec<(Option<&'a Member>, Vec<Partition<'a>>)> {
        let mut owners = BTreeMap::new();
        if let Some(membership) = self
            .membership
            .filter(|_| !self.is_of_type(GroupType::Share))
        {
            let owned = coverage::owners(membership, self.cluster);
            owners.extend(owned.map(|(topic, number, member)| ((topic, number), member)));
        }
        let mut sorted = BTreeMap::new();
        for (topic, committed) in partitions {
            let owner = owners.get(&(topic, committed.partition())).copied();
            let id = owner.map(|member| &member.who.member_id);
            sorted
                .entry(id)
                .or_insert((owner, Vec::new()))
                .1
                .push((topic, committed));
        }
        sorted.into_values().collect()
    }
}

fn partitions(topic: &TopicOffsets) -> impl Iterator<Item = Partition<'_>> {
    topic.committed().map(|committed| (topic.name(), committed))
}
