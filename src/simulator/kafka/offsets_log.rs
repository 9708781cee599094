//! One partition of the simulated offsets topic.

use std::collections::BTreeMap;

use super::encode::KeyValue;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::cluster::answers::Bounds;
use crate::core::record::{Fetched, RawRecord};
use crate::simulator::truth::Content;

struct Stored {
    offset: i64,
    timestamp: BrokerTime,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
    content: Content,
}

#[derive(Default)]
pub struct OffsetsLog {
    /// In order. Compaction leaves holes.
    records: Vec<Stored>,
    start: i64,
    end: i64,
    open_transaction: Option<i64>,
    last_timestamp: BrokerTime,
}

impl OffsetsLog {
    pub fn bounds(&self) -> Bounds {
        Bounds {
            start: self.start,
            stable: self.open_transaction.unwrap_or(self.end),
            end: self.end,
        }
    }

    /// As if so many records had been written, and compacted away.
    pub fn leave_a_hole(&mut self, offsets: i64) {
        self.end += offsets;
    }

    pub fn forget_last_timestamp(&mut self) {
        self.last_timestamp = BrokerTime::EPOCH;
    }

    /// Writes one operation. The simulator's steps are coarse, so it keeps operations apart by a
    /// millisecond.
    pub fn append(&mut self, records: Vec<KeyValue>, content: Content, now: BrokerTime) {
        self.last_timestamp = now.max(self.last_timestamp + Span::from_millis(1));
        if content == Content::InOpenTransaction {
            self.open_transaction.get_or_insert(self.end);
        }
        for (key, value) in records {
            self.records.push(Stored {
                offset: self.end,
                timestamp: self.last_timestamp,
                key,
                value,
                content,
            });
            self.end += 1;
        }
    }

    /// `outcome` is what the transaction's records become.
    pub fn end_transaction(&mut self, outcome: Content, now: BrokerTime) {
        let first = self.open_transaction.take().unwrap();
        for record in self
            .records
            .iter_mut()
            .rev()
            .take_while(|record| record.offset >= first)
        {
            if record.content == Content::InOpenTransaction {
                record.content = outcome;
            }
        }
        self.append(vec![(Vec::new(), None)], Content::Marker, now);
    }

    /// Keeps only each key's latest record among those below `limit`, and no tombstones either if
    /// `tombstones_expired`.
    pub fn compact(&mut self, limit: i64, tombstones_expired: bool) {
        let limit = limit.min(self.bounds().stable);
        let mut latest = BTreeMap::new();
        for record in &self.records {
            if record.offset < limit && record.content == Content::Record {
                latest.insert(record.key.clone(), record.offset);
            }
        }
        self.records.retain(|record| {
            let is_latest = latest.get(&record.key) == Some(&record.offset);
            record.offset >= limit || (is_latest && (record.value.is_some() || !tombstones_expired))
        });
    }

    /// As an operator's mistake with the topic's retention does.
    pub fn delete_everything(&mut self) {
        self.records.clear();
        self.start = self.end;
    }

    /// What a read_committed fetch gets, and the offset to fetch next.
    pub fn fetch(&self, from: i64, at_most: usize) -> (Vec<Fetched<'_>>, i64) {
        let stable = self.bounds().stable;
        let first = self.records.partition_point(|record| record.offset < from);
        let mut fetched = Vec::new();
        for record in &self.records[first..] {
            if record.offset >= stable {
                break;
            }
            if fetched.len() == at_most {
                return (fetched, record.offset);
            }
            match record.content {
                Content::Record => fetched.push(Fetched::Record(RawRecord {
                    offset: record.offset,
                    timestamp: record.timestamp,
                    key: &record.key,
                    value: record.value.as_deref(),
                })),
                Content::Marker => fetched.push(Fetched::Marker {
                    next: record.offset + 1,
                }),
                Content::Aborted | Content::InOpenTransaction | Content::Compacted => {}
            }
        }
        (fetched, stable)
    }
}
