//! A simulated consumer process: how it polls, handles records and commits.

use std::collections::{BTreeMap, BTreeSet};

use super::storage::Storage;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicPartition};
use crate::simulator::client::{Client, CommitHabit};
use crate::simulator::truth::Content;

#[derive(Clone, Copy, PartialEq)]
pub enum Process {
    Running,
    /// Its handler never returns, while its other threads carry on.
    Hung,
    Gone,
}

/// What the coordinator knows of a member.
#[derive(Clone, Default)]
pub struct Seat {
    pub id: String,
    pub last_heartbeat: BrokerTime,
    pub owned: BTreeSet<TopicPartition>,
    /// Classic: a heartbeat has told it of the open rebalance.
    pub must_rejoin: bool,
    /// Classic: it waits for the open rebalance to end.
    pub has_rejoined: bool,
    /// KIP-848, as are the fields below.
    pub epoch: i32,
    pub target: BTreeSet<TopicPartition>,
    pub revoking: BTreeSet<TopicPartition>,
}

pub struct Member {
    pub client: Client,
    pub process: Process,
    /// `None` while it is not in the group.
    pub seat: Option<Seat>,
    pub last_poll: BrokerTime,
    /// When its handler returns.
    pub busy_until: BrokerTime,
    /// The next offset to fetch, for each partition that it is reading.
    positions: BTreeMap<TopicPartition, i64>,
    /// For each partition in the batch being handled, the last record's offset plus one.
    batch: BTreeMap<TopicPartition, i64>,
    /// Where it was reset to the end, and has read nothing since. It then knows no leader epoch.
    only_reset: BTreeSet<TopicPartition>,
    next_commit: BrokerTime,
    polls: usize,
    /// Up to where it has fetched each partition, if it drains them in turn.
    fetched: BTreeMap<TopicPartition, i64>,
    fetched_at: BrokerTime,
    has_met_poison: bool,
}

impl Member {
    pub fn new(client: Client, now: BrokerTime) -> Self {
        Self {
            client,
            process: Process::Running,
            seat: None,
            last_poll: now,
            busy_until: now,
            positions: BTreeMap::new(),
            batch: BTreeMap::new(),
            only_reset: BTreeSet::new(),
            next_commit: now,
            polls: 0,
            fetched: BTreeMap::new(),
            fetched_at: now,
            has_met_poison: false,
        }
    }

    pub fn is_free_to_poll(&self, now: BrokerTime) -> bool {
        self.process == Process::Running && now >= self.busy_until
    }

    /// A broker that comes back starts every session afresh, so none of its timers runs meanwhile.
    pub fn wait_for_the_broker(&mut self, length: Span) {
        self.last_poll = self.last_poll + length;
        self.busy_until = self.busy_until + length;
        if let Some(seat) = &mut self.seat {
            seat.last_heartbeat = seat.last_heartbeat + length;
        }
    }

    /// The handler has returned.
    pub fn finish_batch(&mut self, group: &str, storage: &mut Storage) {
        for (target, offset) in std::mem::take(&mut self.batch) {
            let offset = match self.client.commits {
                CommitHabit::AfterEachBatch => offset,
                CommitHabit::OneShort => offset - 1,
                _ => continue,
            };
            if self.seat.is_some() {
                storage.commit_as_consumer(group, &target, offset);
            }
        }
    }

    /// Makes the commit that a timer calls for, if one does. `in_poll` says which thread is
    /// running.
    pub fn commit_if_due(&mut self, group: &str, in_poll: bool, storage: &mut Storage) {
        let interval = match self.client.commits {
            CommitHabit::InPoll(interval) | CommitHabit::BetweenRecords(interval) if in_poll => {
                interval
            }
            CommitHabit::InBackground(interval) => interval,
            _ => return,
        };
        if storage.now >= self.next_commit {
            self.next_commit = storage.now + interval;
            self.auto_commit(group, storage);
        }
    }

    /// Clients that commit by themselves also do so when they close, or give partitions up.
    pub fn auto_commit(&self, group: &str, storage: &mut Storage) {
        for (target, &position) in &self.positions {
            let is_wanted = match self.client.commits {
                CommitHabit::InPoll(_) => true,
                CommitHabit::InBackground(_) | CommitHabit::BetweenRecords(_) => {
                    position != storage.committed(group, target).unwrap_or(0)
                }
                CommitHabit::AfterEachBatch | CommitHabit::OneShort | CommitHabit::Never => false,
            };
            if !self.only_reset.contains(target) {
                if is_wanted {
                    storage.commit_as_consumer(group, target, position);
                }
            } else if matches!(self.client.commits, CommitHabit::InPoll(_)) {
                storage.commit(group, target, Some(position));
            }
        }
    }

    pub fn stop_reading(&mut self, partitions: &BTreeSet<TopicPartition>) {
        self.positions
            .retain(|target, _| !partitions.contains(target));
    }

    pub fn stop_reading_everything(&mut self) {
        self.positions.clear();
    }

    /// Takes batches of committed records until the handler is busy, or nothing is left.
    pub fn read(&mut self, group: &str, storage: &mut Storage) {
        let Some(seat) = &self.seat else { return };
        if self.positions.len() != seat.owned.len() {
            for target in seat
                .owned
                .iter()
                .filter(|target| self.client.topics.contains(&target.topic))
            {
                let no_commit = if self.client.resets_to_latest { -1 } else { 0 };
                let committed = storage.committed(group, target).unwrap_or(no_commit);
                self.positions.entry(target.clone()).or_insert(committed);
            }
        }

        // A handler that kept up has been idle since the last step.
        self.busy_until = self.busy_until.max(storage.now - super::STEP);
        while self.busy_until <= storage.now {
            let records = self.take_batch(storage);
            if records == 0 {
                break;
            }
            self.busy_until = self.busy_until
                + self.client.time_per_batch
                + self.client.time_per_record * records as u32;
        }
    }

    fn is_drained(&self) -> bool {
        let is_drained = |(target, position)| self.fetched.get(target) <= Some(position);
        self.positions.iter().all(is_drained)
    }

    fn fetch(&mut self, storage: &Storage) {
        let ends = self
            .positions
            .keys()
            .map(|target| (target.clone(), storage.bounds(target).stable));
        self.fetched = ends.collect();
        self.fetched_at = storage.now;
    }

    /// Kafka Streams works through its buffers, and fetches again only after half its poll limit.
    /// So a slow application writes to its repartition topic in bursts.
    fn repartition_if_due(&mut self, copies: &Name, storage: &mut Storage) {
        if !self.is_drained() && storage.now.since(self.fetched_at) < self.client.poll_limit / 2 {
            return;
        }
        self.fetch(storage);
        let partitions = storage.partitions(copies);
        for (source, position) in &mut self.positions {
            while source.topic != *copies && *position < self.fetched[source] {
                let key = *position as u64 * 1000 + source.partition as u64;
                let target = &partitions[fastrand::Rng::with_seed(key).usize(..partitions.len())];
                storage.append(target, Content::Record, storage.now);
                *position += 1;
            }
        }
    }

    fn take_batch(&mut self, storage: &mut Storage) -> usize {
        if let Some(copies) = self.client.repartition_topic.clone() {
            self.repartition_if_due(&copies, storage);
        }
        if !self.client.drains_in_turn {
            // Each poll starts at another partition, so that none is starved.
            self.polls += 1;
        } else if self.is_drained() {
            self.fetch(storage);
        }
        let mut partitions = Vec::from_iter(&mut self.positions);
        let first = self.polls % partitions.len().max(1);
        partitions.rotate_left(first);

        let mut records = 0;
        for (target, position) in partitions {
            if self.client.skipped_partition == Some(target.partition) {
                continue;
            }
            let bounds = storage.bounds(target);
            if *position < bounds.start {
                *position = if self.client.resets_to_latest {
                    self.only_reset.insert(target.clone());
                    bounds.stable
                } else {
                    bounds.start
                };
            }
            let fetched = self.fetched.get(target);
            let limit = fetched.map_or(bounds.stable, |&until| until.min(bounds.stable));
            while *position < limit && records < self.client.max_poll_records {
                if self.client.poison.is_some_and(|poison| {
                    (poison.partition, poison.offset) == (target.partition, *position)
                }) {
                    self.has_met_poison = true;
                    break;
                }
                let entry = storage.log(target).entries[*position as usize];
                if storage.now.since(entry.appended_at) < self.client.back_off {
                    break;
                }
                *position += 1;
                if entry.content == Content::Record {
                    records += 1;
                    self.only_reset.remove(target);
                    self.batch.insert(target.clone(), *position);
                }
            }
            if self.client.prefetches {
                // A fetch at the end of the log waits for one more record.
                self.fetched
                    .insert(target.clone(), bounds.stable.max(*position + 1));
            }
        }
        records
    }

    pub fn has_thrown(&self) -> bool {
        self.has_met_poison && self.client.poison.is_some_and(|poison| poison.is_fatal)
    }

    pub fn has_outlasted_its_poll_limit(&self, now: BrokerTime) -> bool {
        now.since(self.last_poll) > self.client.poll_limit
    }

    /// How long the coordinator has not heard from it.
    pub fn silent_for(&self, now: BrokerTime) -> Span {
        self.seat
            .as_ref()
            .map_or(Span::ZERO, |seat| now.since(seat.last_heartbeat))
    }
}
