//! Partitions that get far more than their share, and more than any member has been seen to read.

use std::collections::BTreeMap;

use super::capacity::MEASURING_ERROR;
use crate::core::base::{Name, TopicPartition};
use crate::core::judge::measures::rates::{MemberRates, NOTICEABLE, all_partitions};
use crate::core::record::member::Identity;

/// A hot partition gets this many times the mean of its topic's other partitions.
const HOTTER_BY: f64 = 3.0;

#[derive(Clone, Debug)]
pub struct HotPartition {
    pub partition: TopicPartition,
    pub written: f64,
    /// Of its topic's writes.
    pub share: f64,
    pub owner: Option<Identity>,
    pub owner_reads: f64,
}

pub fn find(members: &[MemberRates]) -> Vec<HotPartition> {
    let fastest = members.iter().map(|it| it.rates().read).fold(0.0, f64::max);
    let mut topics: BTreeMap<&Name, (f64, f64)> = BTreeMap::new();
    for partition in all_partitions(members) {
        let (written, count) = topics.entry(partition.topic).or_default();
        *written += partition.rates.written;
        *count += 1.0;
    }

    let mut hot = Vec::new();
    for owner in members {
        let own = owner.rates();
        let is_losing_ground = own.read > 0.0 && own.written > own.read * NOTICEABLE;
        for it in &owner.partitions {
            let (written, (total, count)) = (it.rates.written, topics[it.topic]);
            let is_skewed = count > 1.0 && written >= HOTTER_BY * (total - written) / (count - 1.0);
            let is_too_much = written > fastest * MEASURING_ERROR && it.window.had_a_backlog();
            if is_skewed && is_too_much && is_losing_ground {
                hot.push(HotPartition {
                    partition: TopicPartition::new(it.topic, it.committed.partition()),
                    written,
                    share: written / total,
                    owner: owner.member.map(|member| member.who.clone()),
                    owner_reads: own.read,
                });
            }
        }
    }
    hot
}
