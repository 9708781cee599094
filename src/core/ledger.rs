//! The groups of one offsets partition, built by applying its records in order.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};

use super::cluster::Cluster;
use super::group::{Group, Poll};
use super::logs::Logs;
use super::offsets::UNKNOWN;
use super::placement::partition_for;
use super::progress::{Access, Progress};
use super::rebalance::Moment;
use super::record::{Commit, Error, Keyed, Record, RecordType, Value};
use super::rules::Rules;
use super::scope::{LastVerdict, Scope};
use super::{Millis, Name, OFFSETS_TOPIC};

/// Past this many refused groups, their names are no longer remembered and no new group is admitted.
const MAX_REFUSED: usize = 1_000_000;

pub struct Ledger {
    /// `None` when there is no offsets topic to be seen, and this one ledger holds every polled group.
    pub partition: Option<i32>,
    pub progress: Progress,
    pub groups: HashMap<Name, Box<Group>>,
    /// A first commit is waiting for its first end offset.
    pub needs_sample: bool,
    /// A group here would be on another partition by Apache Kafka's rule.
    pub misplaced: bool,
    /// Hashes of the groups that came past the limit. Admitting one later would serve a part of its offsets as all.
    pub refused: HashSet<u64>,
    /// The group and timestamp of the membership records being applied. One operation's records share both.
    operation: Option<(Name, Millis)>,
    last_group: LastVerdict,
    last_topic: LastVerdict,
    groups_in_all_ledgers: Arc<AtomicUsize>,
}

pub struct Entry<'a> {
    pub offset: i64,
    pub timestamp: Millis,
    pub key: &'a [u8],
    pub value: Option<&'a [u8]>,
}

pub struct Context<'a> {
    pub scope: &'a Scope,
    pub rules: &'a Rules,
    pub cluster: &'a Cluster,
    pub now: Millis,
}

impl Ledger {
    pub fn new(
        partition: Option<i32>,
        progress: Progress,
        groups_in_all_ledgers: Arc<AtomicUsize>,
    ) -> Self {
        let (groups, refused, last_group, last_topic) = Default::default();
        let needs_sample = false;
        let misplaced = false;
        let operation = None;
        Self {
            partition,
            progress,
            groups,
            needs_sample,
            misplaced,
            refused,
            operation,
            last_group,
            last_topic,
            groups_in_all_ledgers,
        }
    }

    /// Whether what the log says of members and rebalances can be served.
    pub fn log_served(&self) -> bool {
        self.progress.level_at.is_some() && self.progress.access == Access::Readable
    }

    pub fn serves(&self, group: &Group) -> bool {
        let polled = group.polled.is_some() && self.progress.polled_lag_served;
        group.exists() && (polled || self.progress.level_at.is_some())
    }

    pub fn apply(&mut self, entry: &Entry, context: &Context) -> Result<RecordType, Error> {
        let keyed = Keyed::parse(entry.key);
        let continues = |(group, at): &(Name, Millis)| {
            let same_group =
                |keyed: &Keyed| keyed.group == &**group && keyed.record_type != RecordType::Commit;
            *at == entry.timestamp && keyed.as_ref().is_ok_and(same_group)
        };
        if self
            .operation
            .as_ref()
            .is_some_and(|operation| !continues(operation))
        {
            self.end_operation(context);
        }
        self.progress.gaps += u64::from(entry.offset > self.progress.position);
        self.progress.position = entry.offset + 1;
        let keyed = keyed?;
        let name = keyed.group;
        let record_type = keyed.record_type;
        if !self
            .last_group
            .of(name, |name| context.scope.admits_group(name))
        {
            if !context.scope.named.is_empty() {
                let expected = partition_for(name, context.cluster.offsets_partitions().len());
                self.misplaced |= Some(expected) != self.partition;
            }
            return Ok(record_type);
        }
        let record = keyed.decode(entry.value)?;
        let outcome = record.error().map_or(Ok(record_type), Err);
        if let Record::Offset { topic, .. } = record
            && !self
                .last_topic
                .of(topic, |topic| context.scope.topics.admits(topic))
        {
            return outcome;
        }
        let live = self.is_live();
        let group = match self.groups.get_mut(name) {
            Some(group) => group,
            None if entry.value.is_none() => {
                // A group's own tombstone comes after those of its offsets, so nothing of it is left.
                if record_type != RecordType::Commit {
                    self.refused.remove(&self.refused.hasher().hash_one(name));
                }
                return outcome;
            }
            None => match self.admit(name, context.rules) {
                Some(group) => group,
                None => return outcome,
            },
        };
        group.last_write = entry.timestamp;
        let mut commit = |topic, partition, commit| {
            group.commit(topic, partition, commit, entry.timestamp, live)
        };
        match record {
            Record::Offset {
                topic,
                partition,
                value: Value::Set(value),
            } => {
                self.needs_sample |= commit(topic, partition, value) && live;
            }
            Record::Offset {
                topic,
                partition,
                value: Value::Unreadable(_),
            } => {
                commit(
                    topic,
                    partition,
                    Commit {
                        offset: UNKNOWN,
                        topic_id: None,
                    },
                );
            }
            Record::Offset {
                topic,
                partition,
                value: Value::Tombstone,
            } => {
                group.logged.remove(topic, partition);
                self.forget_if_empty(name);
            }
            Record::Classic(value) => group.roster.set_classic(value),
            Record::Modern(group_type, part) => group.roster.set_modern(group_type, part),
        }
        if record_type != RecordType::Commit {
            self.operation
                .get_or_insert_with(|| (name.into(), entry.timestamp));
        }
        outcome
    }

    /// Moves past offsets that hold no record, such as transaction markers.
    pub fn skip_to(&mut self, position: i64, context: &Context) {
        self.end_operation(context);
        self.progress.gaps += u64::from(position > self.progress.position + 1);
        self.progress.position = self.progress.position.max(position);
    }

    /// Whether the record applied last was written after the replay began.
    fn is_live(&self) -> bool {
        self.progress
            .replay_end
            .is_some_and(|end| self.progress.position > end)
    }

    /// Judges the membership records applied since the last call. Call it whenever a whole batch has been applied.
    pub fn end_operation(&mut self, context: &Context) {
        let Some((name, at)) = self.operation.take() else {
            return;
        };
        let Context {
            now,
            cluster,
            rules,
            ..
        } = *context;
        let moment = Moment {
            at,
            now,
            live: self.is_live(),
            gaps: self.progress.gaps,
            cluster,
            rules,
        };
        if let Some(group) = self.groups.get_mut(&name) {
            group.end_operation(&moment);
        }
        self.forget_if_empty(&name);
    }

    fn admit(&mut self, name: &str, rules: &Rules) -> Option<&mut Box<Group>> {
        let hash = self.refused.hasher().hash_one(name);
        let full = self.groups_in_all_ledgers.load(Relaxed) >= rules.max_groups;
        if self.refused.len() >= MAX_REFUSED || self.refused.contains(&hash) {
            return None;
        }
        if full {
            self.refused.insert(hash);
            return None;
        }
        self.groups_in_all_ledgers.fetch_add(1, Relaxed);
        Some(self.groups.entry(name.into()).or_default())
    }

    fn forget_if_empty(&mut self, name: &str) {
        if self.groups.get(name).is_some_and(|group| group.is_empty()) {
            self.groups.remove(name);
            self.groups_in_all_ledgers.fetch_sub(1, Relaxed);
        }
    }

    /// Takes in one round of polling, unless the tail has taken over since it began.
    pub fn overlay(
        &mut self,
        answers: Vec<(Name, Poll)>,
        rules: &Rules,
        asked_at: Millis,
        now: Millis,
    ) {
        if !self.progress.wants_poll() {
            return;
        }
        self.progress.polled_at = Some(now);
        for (name, poll) in answers {
            let known = self.groups.contains_key(&name);
            let Some(group) = (if known {
                self.groups.get_mut(&name)
            } else {
                self.admit(&name, rules)
            }) else {
                continue;
            };
            if let Some(state) = poll
                .membership
                .as_ref()
                .and_then(|membership| membership.state)
            {
                group
                    .tracker
                    .watch
                    .polled(state, asked_at, now, rules.max_age);
            }
            group.overlay(poll, now);
            self.forget_if_empty(&name);
        }
    }

    /// Computes lag against the latest samples. Returns false while the tail has yet to reach its own sample.
    pub fn pair(&mut self, logs: &mut Logs, rules: &Rules, now: Millis) -> bool {
        // Pairing a commit with a much older sample would hide the lag in between.
        let recent = now - 2 * rules.refresh - 1000;
        self.progress.log = self
            .partition
            .and_then(|partition| logs.sample(OFFSETS_TOPIC, partition));
        if let Some(log) = self
            .progress
            .log
            .filter(|log| log.asked_at >= recent && self.progress.is_level(now))
        {
            if self.progress.polled_at.take().is_some() {
                for group in self.groups.values_mut() {
                    group.drop_overlay();
                }
                let before = self.groups.len();
                self.groups.retain(|_, group| !group.is_empty());
                self.groups_in_all_ledgers
                    .fetch_sub(before - self.groups.len(), Relaxed);
            }
            for group in self.groups.values_mut() {
                group.pair(logs, recent..=log.asked_at, rules);
            }
            let progress = &mut self.progress;
            progress.level_at = Some(now);
            progress.held = false;
            progress.poll_failed = false;
            return true;
        }
        for group in self.groups.values_mut() {
            if let Some(polled_at) = group
                .polled
                .as_ref()
                .map(|polled| polled.at)
                .filter(|&at| at >= recent)
            {
                group.pair(logs, polled_at..=polled_at + rules.refresh * 2, rules);
            }
        }
        let expected = self.progress.access == Access::Readable && self.progress.caught_up();
        !expected || self.progress.log.is_none_or(|log| log.asked_at < recent)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.groups_in_all_ledgers
            .fetch_sub(self.groups.len(), Relaxed);
    }
}
