//! How far one share group has got on one partition.

use std::collections::VecDeque;

use crate::core::base::time::BrokerTime;
use crate::core::progress::partition_lag::Finished;
use crate::core::record::share::{Delivery, ShareWrite, StateBatch};

/// One redelivery follows any restart of a member. A second is a pattern.
const MANY_DELIVERIES: i16 = 3;
/// The lowest delivery limit that Kafka allows. A record that is archived sooner was rejected.
const LOWEST_LIMIT: i16 = 2;
const MOST_GIVEN_UP: usize = 200;

/// The last snapshot, with the updates since.
#[derive(Clone, Debug)]
pub struct ShareState {
    /// It can trail far behind what is finished, as the broker moves it only with a later write.
    start: Option<i64>,
    finished: Option<i64>,
    /// Sorted, and apart from each other. An offset in none of them is unfinished.
    batches: Vec<StateBatch>,
    moved_at: BrokerTime,
    /// The latest batches that were archived after a redelivery, and when.
    given_up: VecDeque<(StateBatch, BrokerTime)>,
}

impl ShareState {
    pub fn new(snapshot: ShareWrite, at: BrokerTime) -> Self {
        let mut state = Self {
            start: None,
            finished: None,
            batches: Vec::new(),
            moved_at: at,
            given_up: VecDeque::new(),
        };
        state.lay_over(snapshot);
        state
    }

    pub fn apply(&mut self, write: ShareWrite, is_snapshot: bool, at: BrokerTime) {
        let before = self.first_unfinished();
        self.note_given_up(&write.batches, at);
        if is_snapshot {
            self.start = None;
            self.batches.clear();
        }
        self.lay_over(write);
        if self.first_unfinished() != before {
            self.moved_at = at;
        }
    }

    /// An idle state is written again every few minutes, and that is no news.
    fn note_given_up(&mut self, batches: &[StateBatch], at: BrokerTime) {
        for batch in batches {
            if batch.delivery == Delivery::Archived
                && batch.deliveries >= LOWEST_LIMIT
                && Some(batch.first) >= self.start
                && self.next_unfinished(batch.first) == batch.first
            {
                if self.given_up.len() == MOST_GIVEN_UP {
                    self.given_up.pop_front();
                }
                self.given_up.push_back((*batch, at));
            }
        }
    }

    fn lay_over(&mut self, write: ShareWrite) {
        self.start = write.start.or(self.start);
        self.finished = write.finished;
        for new in write.batches {
            let from = self.batches.partition_point(|old| old.end <= new.first);
            let until = self.batches.partition_point(|old| old.first < new.end);
            let covered = &self.batches[from..until];
            let head = covered.first().filter(|old| old.first < new.first);
            let head = head.map(|&old| StateBatch {
                end: new.first,
                ..old
            });
            let tail = covered.last().filter(|old| old.end > new.end);
            let tail = tail.map(|&old| StateBatch {
                first: new.end,
                ..old
            });
            self.batches
                .splice(from..until, [head, Some(new), tail].into_iter().flatten());
        }

        let start = self.start.unwrap_or(0);
        self.batches.retain(|batch| batch.end > start);
        if let Some(first) = self.batches.first_mut() {
            first.first = first.first.max(start);
        }
    }

    /// `None` until the group has begun on the partition.
    pub fn first_unfinished(&self) -> Option<i64> {
        Some(self.next_unfinished(self.start?))
    }

    pub fn moved_at(&self) -> BrokerTime {
        self.moved_at
    }

    /// What is finished beyond the first unfinished offset, given where the partition now starts.
    pub fn finished_ahead(&self, log_start: i64) -> Option<Finished> {
        let start = self.start?;
        let first = self.next_unfinished(start);
        // The broker's own count is what Kafka's tool subtracts.
        let in_all = self
            .finished
            .unwrap_or_else(|| self.finished_within(start, i64::MAX));
        let kept_from = log_start.max(first);
        Some(Finished {
            count: in_all - (first - start),
            deleted_unfinished: kept_from - first - self.finished_within(first, kept_from),
            next_unfinished: self.next_unfinished(kept_from),
        })
    }

    /// Batches that have been delivered many times: those that still wait, and those that have been
    /// given up on since this time. `limit` is the group's delivery limit, if that is known.
    pub fn redelivered(
        &self,
        since: BrokerTime,
        limit: Option<i64>,
    ) -> impl Iterator<Item = &StateBatch> {
        let is_enough = move |deliveries: i16| {
            deliveries >= MANY_DELIVERIES || Some(deliveries.into()) >= limit
        };
        let waiting = self.batches.iter().filter(|batch| {
            batch.delivery == Delivery::Unfinished && batch.deliveries >= MANY_DELIVERIES
        });
        let given_up = self
            .given_up
            .iter()
            .filter(move |(batch, at)| *at >= since && is_enough(batch.deliveries));
        waiting.chain(given_up.map(|(batch, _)| batch))
    }

    fn finished_batches(&self) -> impl Iterator<Item = &StateBatch> {
        self.batches
            .iter()
            .filter(|batch| batch.delivery != Delivery::Unfinished)
    }

    fn next_unfinished(&self, from: i64) -> i64 {
        let mut offset = from;
        for batch in self.finished_batches() {
            if (batch.first..batch.end).contains(&offset) {
                offset = batch.end;
            }
        }
        offset
    }

    fn finished_within(&self, from: i64, until: i64) -> i64 {
        let overlap = |batch: &StateBatch| (batch.end.min(until) - batch.first.max(from)).max(0);
        self.finished_batches().map(overlap).sum()
    }
}
