//! Asks one broker for the start, last stable offset and end of the partitions that it leads.

use std::time::Duration;

use foldhash::HashMap;

use super::ffi::{Isolation, ListedOffset, OffsetSpec, Pending};
use super::{Client, REQUEST_TIMEOUT};
use crate::clock;
use crate::core::base::TopicPartition;
use crate::core::base::time::Instant;
use crate::core::cluster::answers::Bounds;
use crate::core::schedule::observation::WatermarkAnswer;

/// In this order, so that each answer is at least the one before.
const QUESTIONS: [(OffsetSpec, Isolation); 3] = [
    (OffsetSpec::Start, Isolation::Uncommitted),
    (OffsetSpec::End, Isolation::Committed),
    (OffsetSpec::End, Isolation::Uncommitted),
];

/// librdkafka's work grows with the square of a request's size.
const PARTITIONS_PER_REQUEST: usize = 250;

/// One broker's requests in flight.
pub struct BrokerRequests {
    broker: i32,
    asked_at: Instant,
    /// The three questions for each chunk of partitions in turn.
    requests: Vec<Pending<Vec<ListedOffset>>>,
    /// For as many of them as have ended. One that failed has an empty answer.
    answers: Vec<Vec<ListedOffset>>,
}

impl BrokerRequests {
    /// With no client, the answer is empty.
    pub fn send(
        client: Option<&Client>,
        broker: i32,
        partitions: &[TopicPartition],
        asked_at: Instant,
    ) -> Self {
        let mut requests = Vec::new();
        if let Some(client) = client {
            for chunk in partitions.chunks(PARTITIONS_PER_REQUEST) {
                for (spec, isolation) in QUESTIONS {
                    let questions = chunk.iter().map(|target| (target, spec));
                    requests.push(client.list_offsets(questions, isolation, REQUEST_TIMEOUT));
                }
            }
        }
        Self {
            broker,
            asked_at,
            requests,
            answers: Vec::new(),
        }
    }

    /// `None` while a request is still out. It waits for at most one reply.
    pub fn poll(&mut self, mut patience: Duration) -> Option<WatermarkAnswer> {
        while let Some(next) = self.requests.get(self.answers.len())
            && let Some(answer) = next.poll(patience)
        {
            self.answers.push(answer.unwrap_or_default());
            patience = Duration::ZERO;
        }

        let partitions = if self.answers.len() == self.requests.len() {
            self.bounds()
        } else if Duration::from(clock::now().since(self.asked_at)) >= 2 * REQUEST_TIMEOUT {
            Vec::new()
        } else {
            return None;
        };
        Some(WatermarkAnswer {
            broker: self.broker,
            asked_at: self.asked_at,
            partitions,
        })
    }

    /// For each partition that answered all three questions.
    fn bounds(&self) -> Vec<(TopicPartition, Bounds)> {
        let mut partitions = Vec::new();
        let (chunks, _) = self.answers.as_chunks();
        for [starts, stables, ends] in chunks {
            let starts = by_partition(starts);
            let stables = by_partition(stables);
            for listed in ends {
                if let Some(end) = listed.offset
                    && let Some(&start) = starts.get(&listed.target)
                    && let Some(&stable) = stables.get(&listed.target)
                {
                    let bounds = Bounds {
                        start: start.min(end),
                        stable: stable.min(end),
                        end,
                    };
                    partitions.push((listed.target.clone(), bounds));
                }
            }
        }
        partitions
    }
}

fn by_partition(answers: &[ListedOffset]) -> HashMap<&TopicPartition, i64> {
    answers
        .iter()
        .filter_map(|listed| Some((&listed.target, listed.offset?)))
        .collect()
}
