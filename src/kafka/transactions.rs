//! Finds the producers that have a transaction open. librdkafka has no request for that, so this
//! reads the coordinators' own topic.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Client, LogReader, REQUEST_TIMEOUT};
use crate::clock;
use crate::core::base::TRANSACTION_TOPIC;
use crate::core::base::time::Span;
use crate::core::record::Fetched;
use crate::core::record::transaction::Producers;
use crate::core::sources::cursor::{FetchFrom, PartitionRead};

const LONGEST_READING: Span = Span::from_mins(1);
const ONE_TURN: Duration = Duration::from_millis(500);

impl Client {
    /// `None` unless the whole topic could be read in time.
    pub fn open_producers(&self) -> Option<Producers> {
        let deadline = clock::now().instant + LONGEST_READING;
        let metadata = self
            .metadata(Some(TRANSACTION_TOPIC), REQUEST_TIMEOUT)
            .ok()?;
        let partitions = metadata.topics().first()?.partitions();
        let whole = PartitionRead {
            incarnation: 0,
            from: FetchFrom::Beginning,
        };
        let mut unread = BTreeMap::from_iter(partitions.iter().map(|it| (it.id(), whole)));
        let mut reader = LogReader::new(self, TRANSACTION_TOPIC).filter(|_| !unread.is_empty())?;

        let mut producers = Producers::default();
        while !unread.is_empty() {
            reader.follow(&unread);
            let failures = reader.read(ONE_TURN, |batch| {
                for fetched in batch.iter() {
                    match fetched {
                        Fetched::Record(record) => producers.apply(&record),
                        Fetched::Marker { .. } => {}
                        Fetched::End { .. } => {
                            unread.remove(&batch.partition());
                        }
                    }
                }
            });
            if !failures.is_empty() || clock::now().instant > deadline {
                return None;
            }
        }
        Some(producers)
    }
}
