//! One group's committed offsets.

use super::committed::{CommitKind, CommittedOffset, NewCommit};
use super::low_points::{LowPoint, LowPoints};
use super::rates::{self, Period};
use super::trend::Trend;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::base::{Name, TopicId, TopicPartition};
use crate::core::cluster::{Cluster, known_to_differ};
use crate::core::record::member::Member;

/// How one partition's offset takes over from its earlier self.
pub type TakeOver = fn(&mut CommittedOffset, &mut CommittedOffset);

/// A group's offsets, sorted by topic.
#[derive(Default)]
pub struct Offsets {
    topics: Vec<TopicOffsets>,
    /// Over which its rates are measured.
    period: Option<Period>,
    /// As a share group's are. They then show no habit of a client's.
    are_kept_by_the_broker: bool,
}

/// A group's offsets on one topic, sorted by partition.
pub struct TopicOffsets {
    name: Name,
    /// The topic that these offsets belong to, which tells it from a later one of the same name.
    id: Option<TopicId>,
    /// False when the id comes from metadata, because the commits carry none.
    id_is_committed: bool,
    partitions: Vec<CommittedOffset>,
    trend: Trend,
    low_points: LowPoints,
    /// False once probes are known to have nothing to tell of its latest lags.
    may_need_probes: bool,
}

impl Offsets {
    pub fn kept_by_the_broker() -> Self {
        Self {
            are_kept_by_the_broker: true,
            ..Self::default()
        }
    }

    pub fn last_commit(&self) -> Option<BrokerTime> {
        let all = self.topics.iter().flat_map(TopicOffsets::committed);
        all.map(CommittedOffset::committed_at).max()
    }

    pub fn is_empty(&self) -> bool {
        self.topics.is_empty()
    }

    pub fn topics(&self) -> &[TopicOffsets] {
        &self.topics
    }

    pub fn topics_mut(&mut self) -> &mut [TopicOffsets] {
        &mut self.topics
    }

    pub fn topic(&self, name: &str) -> Option<&TopicOffsets> {
        self.position(name).ok().map(|index| &self.topics[index])
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.topics
            .binary_search_by(|topic| (*topic.name).cmp(name))
    }

    pub fn commit(
        &mut self,
        topic: &str,
        id: Option<TopicId>,
        partition: i32,
        commit: NewCommit,
    ) -> CommitKind {
        let index = match self.position(topic) {
            Ok(index) => index,
            Err(index) => {
                self.topics.reserve_exact(1);
                self.topics.insert(index, TopicOffsets::new(topic));
                index
            }
        };
        self.topics[index].commit(id, partition, commit)
    }

    pub fn has_commit(&self, topic: &str, partition: i32) -> bool {
        self.get(topic, partition)
            .is_some_and(CommittedOffset::exists)
    }

    pub fn retain(&mut self, keep: impl Fn(&Name, i32) -> bool) {
        for topic in &mut self.topics {
            topic
                .partitions
                .retain(|committed| keep(&topic.name, committed.partition()));
        }
        self.topics.retain(|topic| !topic.partitions.is_empty());
    }

    /// Learns from the latest lags where each topic is heading, and where the commits come to rest.
    pub fn learn_from_lags(&mut self, has_members: bool, rules: &Rules, now: Now) {
        let mut one_short = 0;
        for topic in &mut self.topics {
            for committed in &mut topic.partitions {
                if !self.are_kept_by_the_broker {
                    one_short += usize::from(committed.detect_off_by_one(has_members, rules, now));
                }
                if has_members && let Some(lag) = committed.lag_mut() {
                    lag.suspect_aborts(rules);
                }
            }
            topic.extend_trend(rules, now);
            topic.extend_low_points(rules, now);
        }
        // One partition may be stuck on its last record. Two at once are a habit.
        if one_short > 1 {
            for committed in self.all_mut() {
                committed.confirm_off_by_one();
            }
        }
        self.extend_period(rules);
    }

    /// `None` until there are rates.
    pub fn period(&self) -> Option<Period> {
        self.period.filter(Period::is_long_enough)
    }

    fn extend_period(&mut self, rules: &Rules) {
        let mut sampled_at = None;
        let mut is_broken = false;
        for committed in self.topics.iter().flat_map(TopicOffsets::committed) {
            sampled_at = sampled_at.max(committed.lag().map(|lag| lag.sampled_at()));
            is_broken |= committed.is_track_broken();
        }
        let all = self.topics.iter().flat_map(TopicOffsets::committed);
        let is_too_little =
            rates::is_too_little_to_measure(all.filter_map(CommittedOffset::offset_window));
        let Some(sampled_at) = sampled_at else { return };

        match &mut self.period {
            Some(period) if !is_broken => {
                let begins_a_part = period.extend(sampled_at, is_too_little, rules);
                if begins_a_part {
                    for committed in self.all_mut() {
                        committed.begin_next_part();
                    }
                }
            }
            _ => {
                self.period = Some(Period::starting(sampled_at));
                for committed in self.all_mut() {
                    committed.restart_track();
                }
            }
        }
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut CommittedOffset> {
        self.topics
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
    }

    pub fn get(&self, topic: &str, partition: i32) -> Option<&CommittedOffset> {
        self.topic(topic)?.partition(partition)
    }

    pub fn owned_by(&self, member: &Member, cluster: &Cluster) -> Vec<&CommittedOffset> {
        let mut offsets = Vec::new();
        for owned in member.owned() {
            if let Some(topic) = owned.topic.name(cluster).and_then(|name| self.topic(name)) {
                offsets.extend(
                    owned
                        .partitions
                        .iter()
                        .filter_map(|&it| topic.partition(it)),
                );
            }
        }
        offsets
    }

    pub fn get_mut(&mut self, target: &TopicPartition) -> Option<&mut CommittedOffset> {
        let index = self.position(&target.topic).ok()?;
        let topic = &mut self.topics[index];
        let index = topic.position(target.partition).ok()?;
        Some(&mut topic.partitions[index])
    }

    pub fn remove(&mut self, topic: &str, partition: i32) {
        let Ok(topic_index) = self.position(topic) else {
            return;
        };
        let topic = &mut self.topics[topic_index];
        if let Ok(index) = topic.position(partition) {
            topic.partitions.remove(index);
        }
        if topic.partitions.is_empty() {
            self.topics.remove(topic_index);
        }
    }

    /// Takes over what was observed of the same partitions, when the source of offsets changes.
    pub fn inherit(&mut self, earlier: &mut Self, take_over: TakeOver) {
        self.period = earlier.period;
        for topic in &mut self.topics {
            if let Ok(index) = earlier.position(&topic.name) {
                topic.inherit(&mut earlier.topics[index], take_over);
            }
        }
    }
}

impl TopicOffsets {
    fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            id: None,
            id_is_committed: false,
            partitions: Vec::new(),
            trend: Trend::default(),
            low_points: LowPoints::default(),
            may_need_probes: true,
        }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn id(&self) -> Option<TopicId> {
        self.id
    }

    pub fn trend(&self) -> &Trend {
        &self.trend
    }

    pub fn partitions(&self) -> &[CommittedOffset] {
        &self.partitions
    }

    pub fn partitions_mut(&mut self) -> &mut [CommittedOffset] {
        &mut self.partitions
    }

    pub fn may_need_probes(&self) -> bool {
        self.may_need_probes
    }

    /// Call it after the lags have changed. It spares each round of probes a pass over all of them.
    pub fn review_need_for_probes(&mut self, rules: &Rules) {
        let mut lags = self.partitions.iter().filter_map(CommittedOffset::lag);
        self.may_need_probes = lags.any(|lag| lag.may_need_probes(rules));
    }

    /// The partitions that have a commit, even one that cannot be trusted.
    pub fn committed(&self) -> impl Iterator<Item = &CommittedOffset> {
        self.partitions
            .iter()
            .filter(|committed| committed.exists())
    }

    pub fn partition(&self, number: i32) -> Option<&CommittedOffset> {
        self.position(number)
            .ok()
            .map(|index| &self.partitions[index])
    }

    fn position(&self, number: i32) -> Result<usize, usize> {
        // Most groups commit on every partition, so that the number is the index.
        match self.partitions.get(number as usize) {
            Some(committed) if committed.partition() == number => Ok(number as usize),
            _ => self
                .partitions
                .binary_search_by_key(&number, CommittedOffset::partition),
        }
    }

    /// False once the topic that these offsets belong to has been deleted.
    pub fn is_current(&self, cluster: &Cluster) -> bool {
        let recreated =
            self.id_is_committed && known_to_differ(self.id, cluster.topic_id(&self.name));
        !recreated && !cluster.missing.contains(&self.name)
    }

    /// Compares these offsets' topic with the one that now has its name. Returns false if none of
    /// them can be meant for that one.
    pub fn follow_topic(&mut self, live_id: Option<TopicId>, now: Now) -> bool {
        if live_id.is_none() || live_id == self.id {
            return true;
        }
        if self.id_is_committed {
            return false;
        }
        if self.id.is_some() {
            for committed in &mut self.partitions {
                committed.disown_if_older_than_its_lag(now);
            }
        }
        self.id = live_id;
        true
    }

    /// Adds the topic's lag to its trend, if that of every partition is known.
    fn extend_trend(&mut self, rules: &Rules, now: Now) {
        let mut sum = 0i64;
        let mut sampled_at = None;
        for committed in self.committed() {
            let Some(lag) = committed.fresh_lag(rules, now) else {
                return;
            };
            sum = sum.saturating_add(lag.offsets());
            sampled_at = sampled_at.max(Some(lag.sampled_at()));
        }
        if let Some(at) = sampled_at {
            self.trend.record(at, sum, rules.status_window, now);
        }
    }

    /// Adds a low point, if every partition's lag is known.
    fn extend_low_points(&mut self, rules: &Rules, now: Now) {
        let mut point = LowPoint {
            delay: Some(Span::ZERO),
            lag: 0,
            ends: 0,
        };
        let mut commits = 0i64;
        let mut sampled_at = now.instant;
        for committed in self.committed() {
            let Some(lag) = committed.served_lag(rules, now) else {
                return;
            };
            sampled_at = sampled_at.min(lag.sampled_at());
            let delays = point.delay.zip(lag.delay_at_commit());
            point.delay = delays.map(|(so_far, delay)| so_far.max(delay));
            point.lag = point.lag.saturating_add(lag.offsets());
            point.ends = point.ends.saturating_add(lag.end());
            commits = commits.wrapping_add(lag.commit());
        }
        self.low_points.record(sampled_at, point, commits, rules);
    }

    pub fn low_points(&self) -> &LowPoints {
        &self.low_points
    }

    fn commit(&mut self, id: Option<TopicId>, partition: i32, commit: NewCommit) -> CommitKind {
        if known_to_differ(self.id, id) {
            self.partitions.clear();
        }
        if id.is_some() {
            self.id = id;
            self.id_is_committed = true;
        }

        match self.position(partition) {
            Ok(index) => self.partitions[index].record(commit),
            Err(index) => {
                // These are most of lagtail's memory. The allocator rounds up, so few are moved.
                self.partitions.reserve_exact(1);
                self.partitions
                    .insert(index, CommittedOffset::new(partition, commit));
                CommitKind::First
            }
        }
    }

    fn inherit(&mut self, earlier: &mut Self, take_over: TakeOver) {
        self.may_need_probes = earlier.may_need_probes;
        self.trend = std::mem::take(&mut earlier.trend);
        self.low_points = std::mem::take(&mut earlier.low_points);
        for committed in &mut self.partitions {
            if let Ok(index) = earlier.position(committed.partition()) {
                take_over(committed, &mut earlier.partitions[index]);
            }
        }
    }
}
