//! A run of records from one offsets partition, as a fetch delivered them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::core::base::time::BrokerTime;

/// Small enough to stay in the processor's cache between being filled and being applied.
const FULL_BYTES: usize = 128 * 1024;

/// One record, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct RawRecord<'a> {
    pub offset: i64,
    pub timestamp: BrokerTime,
    pub key: &'a [u8],
    /// `None` for a tombstone.
    pub value: Option<&'a [u8]>,
}

/// What a fetch can deliver.
#[derive(Clone, Copy, Debug)]
pub enum Fetched<'a> {
    Record(RawRecord<'a>),
    /// A transaction's marker was passed, and this is the offset after it.
    Marker {
        next: i64,
    },
    /// The last stable offset was reached.
    End {
        stable: i64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Item {
    Record {
        offset: i64,
        timestamp: BrokerTime,
        key: Range<usize>,
        value: Option<Range<usize>>,
    },
    Marker {
        next: i64,
    },
    End {
        stable: i64,
    },
}

/// It may begin and end anywhere, even within one of the coordinator's operations.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    partition: i32,
    high_watermark: Option<i64>,
    items: Vec<Item>,
    /// All keys and values, so that a record costs no allocation.
    bytes: Vec<u8>,
}

impl Batch {
    /// `high_watermark` is the partition's, as of the latest fetch.
    pub fn new(partition: i32, high_watermark: Option<i64>) -> Self {
        Self {
            partition,
            high_watermark,
            items: Vec::new(),
            bytes: Vec::new(),
        }
    }

    pub fn partition(&self) -> i32 {
        self.partition
    }

    pub fn high_watermark(&self) -> Option<i64> {
        self.high_watermark
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES
    }

    pub fn push(&mut self, fetched: Fetched) {
        let item = match fetched {
            Fetched::Record(record) => Item::Record {
                offset: record.offset,
                timestamp: record.timestamp,
                key: self.store(record.key),
                value: record.value.map(|value| self.store(value)),
            },
            Fetched::Marker { next } => Item::Marker { next },
            Fetched::End { stable } => Item::End { stable },
        };
        self.items.push(item);
    }

    fn store(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        start..self.bytes.len()
    }

    pub fn last_record(&self) -> Option<RawRecord<'_>> {
        self.records().next_back()
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = RawRecord<'_>> {
        self.iter().filter_map(|fetched| match fetched {
            Fetched::Record(record) => Some(record),
            Fetched::Marker { .. } | Fetched::End { .. } => None,
        })
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Fetched<'_>> {
        self.items.iter().map(|item| match item.clone() {
            Item::Record {
                offset,
                timestamp,
                key,
                value,
            } => Fetched::Record(RawRecord {
                offset,
                timestamp,
                key: &self.bytes[key],
                value: value.map(|value| &self.bytes[value]),
            }),
            Item::Marker { next } => Fetched::Marker { next },
            Item::End { stable } => Fetched::End { stable },
        })
    }
}
