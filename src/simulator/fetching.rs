//! The simulated tail's fetches, which librdkafka keeps going by itself.

use std::collections::BTreeMap;

use super::kafka::{COORDINATOR, Kafka, Link, Right};
use super::lagtail::Lagtail;
use crate::core::record::{Batch, Fetched};
use crate::core::schedule::observation::Observation;
use crate::core::sources::cursor::{FetchFrom, PartitionRead, TailFailure};

/// How the records that a fetch brings reach the store.
pub struct FetchHabits {
    pub records_per_fetch: usize,
    /// If set, it cuts each fetch into batches at random places.
    pub splitter: Option<fastrand::Rng>,
}

impl Default for FetchHabits {
    fn default() -> Self {
        Self {
            records_per_fetch: 10_000,
            splitter: None,
        }
    }
}

/// One partition that is being read.
pub struct Fetch {
    /// Tells its replies from those of an earlier fetch of the same partition.
    id: u64,
    incarnation: u64,
    next: i64,
    in_flight: bool,
    /// The end that was last reported.
    reported_end: Option<i64>,
}

/// A fetch's reply, on its way.
pub struct FetchReply {
    partition: i32,
    fetch_id: u64,
    observations: Vec<Observation>,
}

impl Lagtail {
    pub(super) fn follow(&mut self, reads: &BTreeMap<i32, PartitionRead>, kafka: &Kafka) {
        self.fetches.retain(|partition, fetch| {
            reads
                .get(partition)
                .is_some_and(|read| read.incarnation == fetch.incarnation)
        });
        for (&partition, read) in reads {
            if self.fetches.contains_key(&partition) {
                continue;
            }
            let next = match read.from {
                FetchFrom::Offset(offset) => offset,
                FetchFrom::Beginning => kafka.offsets_log(partition).bounds().start,
            };
            let fetch = Fetch {
                id: self.next_number(),
                incarnation: read.incarnation,
                next,
                in_flight: false,
                reported_end: None,
            };
            self.fetches.insert(partition, fetch);
        }
        self.fetch(kafka);
    }

    /// Sends a reply on its way for each idle fetch that the broker has something to say to.
    pub(super) fn fetch(&mut self, kafka: &Kafka) {
        let link = kafka.link(COORDINATOR);
        if link == Link::Silent || kafka.has_hung(self.tail_connected_at) {
            return;
        }
        let mut replies = Vec::new();
        for (&partition, fetch) in &mut self.fetches {
            if fetch.in_flight {
                continue;
            }
            let observations = fetch.answer(partition, kafka, &mut self.habits);
            if !observations.is_empty() {
                fetch.in_flight = true;
                replies.push(FetchReply {
                    partition,
                    fetch_id: fetch.id,
                    observations,
                });
            }
        }
        for reply in replies {
            self.send_fetch_reply(link, reply);
        }
    }

    pub(super) fn receive(&mut self, reply: FetchReply, kafka: &Kafka) {
        match self.fetches.get_mut(&reply.partition) {
            Some(fetch) if fetch.id == reply.fetch_id => fetch.in_flight = false,
            _ => return,
        }
        self.read_broker_log(kafka);
        for observation in reply.observations {
            if matches!(observation, Observation::TailFailed { .. }) {
                self.fetches.remove(&reply.partition);
            }
            self.hand_over(observation);
        }
        self.fetch(kafka);
    }
}

impl Fetch {
    fn answer(
        &mut self,
        partition: i32,
        kafka: &Kafka,
        habits: &mut FetchHabits,
    ) -> Vec<Observation> {
        let log = kafka.offsets_log(partition);
        let bounds = log.bounds();
        let fail = |failure| vec![Observation::TailFailed { partition, failure }];
        if !kafka.allows(Right::ReadOffsetsTopic) {
            return fail(TailFailure::Denied);
        }
        if self.next < bounds.start {
            return fail(TailFailure::OutOfRange);
        }
        if self.reported_end == Some(bounds.stable) {
            return Vec::new();
        }

        let (mut fetched, next) = log.fetch(self.next, habits.records_per_fetch);
        self.next = next;
        if fetched.is_empty() {
            self.reported_end = Some(bounds.stable);
            fetched.push(Fetched::End {
                stable: bounds.stable,
            });
        }

        let mut observations = Vec::new();
        let mut rest = &fetched[..];
        while !rest.is_empty() {
            let length = habits
                .splitter
                .as_mut()
                .map_or(rest.len(), |random| random.usize(1..=rest.len().min(4)));
            let mut batch = Batch::new(partition, Some(bounds.end));
            for &item in rest.split_off(..length).unwrap() {
                batch.push(item);
            }
            observations.push(Observation::Records(batch));
        }
        observations
    }
}
