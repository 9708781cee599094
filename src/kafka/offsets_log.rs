//! Reads partitions of the offsets topic, or of the share groups' one.

use std::collections::BTreeMap;
use std::time::Duration;

use tracing::debug;

use super::ffi::Fetcher;
use super::{Client, Code};
use crate::core::record::Batch;
use crate::core::sources::cursor::{PartitionRead, TailFailure};

/// The fetches of one client.
pub struct LogReader {
    fetcher: Fetcher,
    /// The partitions that are being read, and for which incarnation.
    reading: BTreeMap<i32, u64>,
}

impl LogReader {
    pub fn new(client: &Client, topic: &str) -> Option<Self> {
        Some(Self {
            fetcher: Fetcher::new(client, topic)?,
            reading: BTreeMap::new(),
        })
    }

    pub fn uses(&self, client: &Client) -> bool {
        self.fetcher.uses(client)
    }

    /// Starts and stops fetches until just these are running.
    pub fn follow(&mut self, reads: &BTreeMap<i32, PartitionRead>) {
        for (partition, incarnation) in self.reading.clone() {
            if reads
                .get(&partition)
                .is_none_or(|read| read.incarnation != incarnation)
            {
                self.stop(partition);
            }
        }
        for (&partition, read) in reads {
            if self.reading.contains_key(&partition) {
                continue;
            }
            let started = self.fetcher.start(partition, read.from);
            if started {
                self.reading.insert(partition, read.incarnation);
            }
        }
    }

    /// Hands over all that has been fetched, and waits if nothing has. Returns the partitions that
    /// failed, which are no longer read.
    pub fn read(
        &mut self,
        patience: Duration,
        mut take: impl FnMut(Batch),
    ) -> Vec<(i32, TailFailure)> {
        let mut open: Option<Batch> = None;
        let mut failures = Vec::new();
        self.fetcher
            .deliver(patience, |partition, fetched| match fetched {
                Ok(fetched) => {
                    if let Some(batch) =
                        open.take_if(|batch| batch.partition() != partition || batch.is_full())
                    {
                        take(batch);
                    }
                    let new_batch =
                        || Batch::new(partition, self.fetcher.high_watermark(partition));
                    open.get_or_insert_with(new_batch).push(fetched);
                }
                Err(Code::TopicAuthorizationFailed) => {
                    failures.push((partition, TailFailure::Denied))
                }
                Err(Code::AutoOffsetReset) => failures.push((partition, TailFailure::OutOfRange)),
                Err(Code::LogTruncation) => failures.push((partition, TailFailure::Truncated)),
                // librdkafka tries again by itself.
                Err(code) => debug!(partition, %code, "a fetch failed"),
            });
        if let Some(batch) = open {
            take(batch);
        }

        for &(partition, _) in &failures {
            self.stop(partition);
        }
        failures
    }

    fn stop(&mut self, partition: i32) {
        self.fetcher.stop(partition);
        self.reading.remove(&partition);
    }
}
