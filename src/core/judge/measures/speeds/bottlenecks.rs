//! The topics on which a group is furthest behind, and how much it would have to read of them.
//!
//! Other topics are left out, since their records may cost next to nothing, as those do that Kafka
//! Streams only copies to a repartition topic.

use std::collections::BTreeSet;

use super::estimate::{Average, Estimate};
use super::fan_out::FanOut;
use crate::core::base::time::Span;
use crate::core::base::{Name, TopicPartition};
use crate::core::frameworks::topics::is_repartition;
use crate::core::judge::GroupFacts;
use crate::core::judge::measures::rates::{MemberRates, all_partitions};
use crate::core::progress::offsets::TopicOffsets;

/// A topic becomes a bottleneck once its delay is this part of the largest.
const ENTERS_AT_PART: u32 = 2;
/// It stays one down to this part, since each change starts the measuring again.
const LEAVES_AT_PART: u32 = 4;

#[derive(Default)]
pub struct Bottlenecks {
    pub topics: BTreeSet<Name>,
    /// The partitions that have been written to.
    active: BTreeSet<TopicPartition>,
    written: Average,
    /// Only if they are repartition topics.
    fan_out: Option<FanOut>,
}

pub struct Demand {
    pub written: Estimate,
    /// Set where a partition's own write rate would understate its share.
    pub on_each_partition: Option<f64>,
    /// Whether more watching will make it no finer.
    pub is_final: bool,
    /// The time over which the rates were measured.
    pub period: Span,
    pub partitions: usize,
    pub active_partitions: usize,
}

impl Bottlenecks {
    /// `None` if they are the same. A group that has caught up keeps its last ones.
    pub fn changed(&self, group: &GroupFacts) -> Option<Self> {
        let largest = group.topics.iter().map(|topic| delay(topic)).max()?;
        let mut topics = BTreeSet::new();
        for topic in &group.topics {
            let is_one = if self.topics.contains(topic.name()) {
                largest < group.rules.backlog_delay() || delay(topic) * LEAVES_AT_PART >= largest
            } else if self.topics.is_empty() {
                delay(topic) * ENTERS_AT_PART >= largest
            } else {
                delay(topic) * ENTERS_AT_PART >= largest.max(group.rules.status_window)
            };
            topics.extend(is_one.then(|| topic.name().clone()));
        }

        // A Streams thread gives each task a turn, so a costly one holds back its source too.
        let is_streams = topics.iter().any(|topic| is_repartition(topic));
        topics.retain(|topic| is_repartition(topic) == is_streams);
        (topics != self.topics).then(|| Self {
            topics,
            fan_out: is_streams.then(FanOut::default),
            ..Self::default()
        })
    }

    /// The offsets may have moved by other means than reading and writing.
    pub fn note_a_break(&mut self) {
        if let Some(fan_out) = &mut self.fan_out {
            *fan_out = FanOut::default();
        }
    }

    pub fn measure_demand(
        &mut self,
        rates: &[MemberRates],
        period: Span,
        group: &GroupFacts,
    ) -> Option<Demand> {
        let (mut partitions, mut written) = (0, 0.0);
        for it in all_partitions(rates) {
            let is_bottleneck = self.topics.contains(it.topic);
            partitions += usize::from(is_bottleneck);
            if is_bottleneck && it.rates.written > 0.0 {
                self.active
                    .insert(TopicPartition::new(it.topic, it.committed.partition()));
            }
            let is_input = match self.fan_out {
                Some(_) => !is_repartition(it.topic),
                None => is_bottleneck,
            };
            if is_input {
                written += it.rates.written;
            }
        }

        let mut demand = Demand {
            written: self
                .written
                .add(written, period, group.now.instant, group.rules),
            on_each_partition: None,
            is_final: self.written.is_full(),
            period,
            partitions,
            active_partitions: self.active.len(),
        };
        if let Some(fan_out) = &mut self.fan_out {
            fan_out.observe(rates, &self.topics);
            demand.written = fan_out.demand(demand.written)?;
            demand.on_each_partition = Some(demand.written.value / partitions as f64);
            demand.is_final &= fan_out.is_fine();
        }
        Some(demand)
    }
}

/// Without seconds, it is taken to be large.
pub fn delay(topic: &TopicOffsets) -> Span {
    let mut newest_first = topic.low_points().series.iter().rev();
    newest_first
        .find_map(|point| point.value.delay)
        .unwrap_or(Span::FOREVER)
}
