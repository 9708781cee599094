//! A simulated topic: who leads it, what is written to it, and what expires.

use super::encode;
use super::storage::Storage;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicId};
use crate::core::cluster::answers::{SizeLimit, TopicSettings};
use crate::simulator::truth::Content;

/// What a producer writes to every partition.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    pub interval: Span,
    records: usize,
    /// How many times as much the first partition gets.
    skew: usize,
    transactions: Option<Transactions>,
}

/// Each write is a transaction, which stays open for a while.
#[derive(Clone, Copy, Debug)]
pub struct Transactions {
    pub open_for: Span,
    pub share_aborted: f64,
}

impl Traffic {
    pub fn every(interval: Span) -> Self {
        Self {
            interval,
            records: 1,
            skew: 1,
            transactions: None,
        }
    }

    pub fn in_bursts_of(self, records: usize) -> Self {
        Self { records, ..self }
    }

    pub fn skewed(self, skew: usize) -> Self {
        Self { skew, ..self }
    }

    pub fn in_transactions(self, transactions: Transactions) -> Self {
        Self {
            transactions: Some(transactions),
            ..self
        }
    }
}

pub struct Topic {
    name: Name,
    pub id: TopicId,
    pub leader: i32,
    pub retention: Option<Span>,
    /// Here each record takes one byte.
    pub size_limit: Option<SizeLimit>,
    pub settings: TopicSettings,
    pub traffic: Option<Traffic>,
    next_write: BrokerTime,
    /// When the open transaction ends, and what its records then become.
    transaction_ends: Option<(BrokerTime, Content)>,
    next_expiry: BrokerTime,
}

impl Topic {
    pub fn new(name: Name, leader: i32) -> Self {
        Self {
            id: encode::topic_id(&name),
            name,
            leader,
            retention: None,
            size_limit: None,
            settings: TopicSettings::default(),
            traffic: None,
            next_write: BrokerTime::EPOCH,
            transaction_ends: None,
            next_expiry: BrokerTime::EPOCH,
        }
    }

    pub fn step(&mut self, storage: &mut Storage, random: &mut fastrand::Rng) {
        let now = storage.now;
        if let Some((at, outcome)) = self.transaction_ends
            && now >= at
        {
            self.transaction_ends = None;
            for target in storage.partitions(&self.name) {
                storage.end_transaction(&target, outcome);
            }
        }

        if let Some(traffic) = self.traffic
            && now >= self.next_write
            && self.transaction_ends.is_none()
        {
            self.next_write = now + traffic.interval;
            self.write(traffic, storage, random);
        }

        if now >= self.next_expiry && (self.retention.is_some() || self.size_limit.is_some()) {
            self.next_expiry = now + Span::from_secs(30);
            self.expire(storage);
        }
    }

    fn expire(&self, storage: &mut Storage) {
        for target in storage.partitions(&self.name) {
            if let Some(retention) = self.retention {
                let entries = &storage.log(&target).entries;
                let expired =
                    entries.partition_point(|entry| entry.timestamp < storage.now - retention);
                storage.delete_records(&target, expired as i64);
            }
            if let Some(limit) = self.size_limit {
                let surplus = (storage.log(&target).end() as u64).saturating_sub(limit.bytes);
                let whole_segments = surplus - surplus % limit.segment_bytes;
                storage.delete_records(&target, whole_segments as i64);
            }
        }
    }

    fn write(&mut self, traffic: Traffic, storage: &mut Storage, random: &mut fastrand::Rng) {
        let mut content = Content::Record;
        if let Some(transactions) = traffic.transactions {
            content = Content::InOpenTransaction;
            let aborts = random.f64() < transactions.share_aborted;
            let outcome = if aborts {
                Content::Aborted
            } else {
                Content::Record
            };
            self.transaction_ends = Some((storage.now + transactions.open_for, outcome));
        }
        for target in storage.partitions(&self.name) {
            let skew = if target.partition == 0 {
                traffic.skew
            } else {
                1
            };
            for _ in 0..traffic.records * skew {
                storage.append(&target, content, storage.now);
            }
        }
    }
}
