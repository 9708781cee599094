//! What is known of each partition's offsets. Groups that read the same partition share it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::answers::{Bounds, Inspection, InspectionOutcome, Lookup, LookupOutcome, TopicSettings};
use super::deletions::Deletion;
use super::timeline::Timeline;
use super::writes::{Transaction, Writes};
use super::{Cluster, known_to_differ};
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{Name, TopicId, TopicPartition};

const MAX_GAPS: usize = 8;

/// A partition's bounds, as they were at some moment between two others.
#[derive(Clone, Copy, Debug)]
pub struct Watermarks {
    pub asked_at: Instant,
    pub answered_at: Instant,
    pub bounds: Bounds,
}

/// What a fetch showed: no record in `from..until`, and then a record or the last stable offset.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub from: i64,
    pub until: i64,
    /// The timestamp of the record at `until`, if there is one.
    pub next_record: Option<BrokerTime>,
}

impl Gap {
    /// `None` if the fetch failed, or showed nothing.
    pub fn shown_by(inspection: &Inspection, outcome: InspectionOutcome) -> Option<Self> {
        let from = inspection.from;
        match outcome {
            InspectionOutcome::Record(record) => Some(Self {
                from,
                until: record.offset,
                next_record: Some(record.timestamp),
            }),
            InspectionOutcome::NothingBefore(until) if until > from => Some(Self {
                from,
                until,
                next_record: None,
            }),
            _ => None,
        }
    }
}

/// The record at the start of the log, as a look-up last showed it.
#[derive(Clone, Copy)]
struct FirstRecord {
    start: i64,
    stamped_at: Option<Instant>,
}

/// One partition's latest watermarks, and what is known of the offsets below them.
#[derive(Clone, Default)]
pub struct PartitionSamples {
    watermarks: Option<Arc<Watermarks>>,
    timeline: Timeline,
    writes: Writes,
    gaps: Vec<Gap>,
    has_plain_writes: bool,
    has_transactions: bool,
    /// Its topic's. `None` if they may not be read, or have yet to be.
    settings: Option<TopicSettings>,
    deletion: Option<Deletion>,
    first_record: Option<FirstRecord>,
    /// Where the timeline may be cut at the next sample.
    needed_from: Option<i64>,
}

impl PartitionSamples {
    pub fn shared_watermarks(&self) -> Option<&Arc<Watermarks>> {
        self.watermarks.as_ref()
    }

    pub fn watermarks(&self) -> Option<Watermarks> {
        self.watermarks.as_deref().copied()
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// Whether a record was seen to be written outside any transaction, and none inside one.
    pub fn has_plain_writes(&self) -> bool {
        self.has_plain_writes && !self.has_transactions
    }

    /// Under two limits, only the age of the first record tells which of them trims the log.
    pub fn wants_first_record(&self) -> bool {
        let has_two_limits = self
            .settings
            .is_some_and(|known| known.time_limit.is_some() && known.size_limit.is_some());
        has_two_limits && self.first_record.map(|first| first.start) != self.start()
    }

    /// Whether the first record is older than `retention.ms`. `None` if that is unknown.
    pub fn first_record_has_expired(&self, now: Instant) -> Option<bool> {
        let first = self.first_record?;
        let has_expired = now.since(first.stamped_at?) >= self.settings?.time_limit?;
        // Once it has been deleted, all that it shows is that later records are younger.
        (!has_expired || Some(first.start) == self.start()).then_some(has_expired)
    }

    fn start(&self) -> Option<i64> {
        Some(self.watermarks()?.bounds.start)
    }

    pub fn settings(&self) -> Option<TopicSettings> {
        self.settings
    }

    pub fn deletion(&self) -> Option<Deletion> {
        self.deletion
    }

    /// Returns false for an answer that is out of date, as a former leader's can be.
    pub fn record(&mut self, new: Watermarks, refresh: Span) -> bool {
        match self.watermarks() {
            Some(old) if new.asked_at < old.asked_at => return false,
            // The log was truncated, so its offsets may now hold other records.
            Some(old) if new.bounds.end < old.bounds.end => *self = Self::default(),
            Some(old) => {
                let needed_from = self.needed_from.take().unwrap_or(old.bounds.end);
                self.timeline.forget_below(needed_from);
                self.timeline.observe(&old, &new, refresh);
                self.writes.observe(&old, &new, refresh);
                self.has_plain_writes |= shows_plain_write(old.bounds, new.bounds);
                if new.bounds.start > old.bounds.start {
                    let had_expired = self.first_record_has_expired(new.answered_at);
                    self.deletion = Some(Deletion {
                        was_for_size: had_expired.map(|had_expired| !had_expired),
                        ..Deletion::between(old.bounds, new.bounds, old.asked_at, self.deletion)
                    });
                }
            }
            None => {}
        }
        self.has_transactions |= new.bounds.stable < new.bounds.end;
        self.watermarks = Some(Arc::new(new));
        true
    }

    fn record_gap(&mut self, gap: Gap) {
        if self.gaps.len() == MAX_GAPS {
            self.gaps.remove(0);
        }
        self.gaps.push(gap);
    }

    /// The fetch that says what follows this offset, if there was one.
    pub fn gap_at(&self, offset: i64) -> Option<Gap> {
        let covers = |gap: &&Gap| {
            (gap.from..gap.until).contains(&offset)
                || (offset == gap.until && gap.next_record.is_some())
        };
        self.gaps.iter().find(covers).copied()
    }
}

/// A transaction takes at least two offsets, so a single one with none open on either side is a
/// plain record.
fn shows_plain_write(old: Bounds, new: Bounds) -> bool {
    old.stable == old.end && new.stable == new.end && new.end == old.end + 1
}

#[derive(Clone, Default)]
pub struct TopicSamples {
    id: Option<TopicId>,
    id_is_remembered: bool,
    partitions: Vec<Arc<PartitionSamples>>,
}

impl TopicSamples {
    /// `None` unless Kafka has just confirmed it.
    pub fn id(&self) -> Option<TopicId> {
        if self.id_is_remembered { None } else { self.id }
    }

    pub fn settings(&self) -> Option<TopicSettings> {
        self.partition(0)?.settings
    }

    pub fn partition(&self, number: i32) -> Option<&PartitionSamples> {
        self.partitions.get(number as usize).map(Arc::as_ref)
    }

    fn partition_mut(&mut self, number: i32) -> Option<&mut PartitionSamples> {
        self.partitions.get_mut(number as usize).map(Arc::make_mut)
    }
}

/// Every partition's samples. A copy is cheap, as it shares the partitions until one changes.
#[derive(Clone, Default)]
pub struct Samples {
    topics: HashMap<Name, TopicSamples>,
}

impl Samples {
    /// Drops topics that are gone or were recreated, and makes room for new partitions.
    pub fn follow(&mut self, cluster: &Cluster) {
        self.topics.retain(|name, samples| {
            cluster
                .topics
                .get(name)
                .is_some_and(|topic| !known_to_differ(samples.id, topic.id))
        });
        for (name, topic) in &cluster.topics {
            let samples = self.topics.entry(name.clone()).or_default();
            samples.id = topic.id.or(samples.id);
            samples.id_is_remembered = topic.id_is_remembered;
            samples
                .partitions
                .resize_with(topic.partitions.len(), Arc::default);
        }
    }

    pub fn topic(&self, name: &str) -> Option<&TopicSamples> {
        self.topics.get(name)
    }

    pub fn watermarks(&self, topic: &str, partition: i32) -> Option<Watermarks> {
        self.topic(topic)?.partition(partition)?.watermarks()
    }

    pub fn open_transaction(&self, topic: &str, partition: i32) -> Option<Transaction> {
        let samples = self.topic(topic)?.partition(partition)?;
        samples.writes.open_transaction(&samples.watermarks()?)
    }

    /// When an end last moved. `None` unless lagtail saw that, and sees every partition now.
    pub fn last_write(&self, topic: &str, rules: &Rules, now: Now) -> Option<Instant> {
        let mut latest = None;
        for partition in &self.topic(topic)?.partitions {
            if !rules.is_fresh(partition.watermarks()?.answered_at, now) {
                return None;
            }
            latest = latest.max(partition.writes.last());
        }
        latest?.at()
    }

    /// `None` unless every partition was sampled in the latest round.
    pub fn sum_of_ends(
        &self,
        topic: &str,
        cluster: &Cluster,
        rules: &Rules,
        now: Now,
    ) -> Option<i64> {
        let end = |number| {
            let watermarks = self.watermarks(topic, number as i32)?;
            (now.since(watermarks.answered_at) <= rules.refresh).then_some(watermarks.bounds.end)
        };
        (0..cluster.partitions(topic)?.len())
            .try_fold(0i64, |sum, number| sum.checked_add(end(number)?))
    }

    pub fn partition_mut(&mut self, target: &TopicPartition) -> Option<&mut PartitionSamples> {
        self.topics
            .get_mut(&target.topic)?
            .partition_mut(target.partition)
    }

    pub fn record_settings(&mut self, topics: &BTreeMap<Name, Option<TopicSettings>>) {
        for (name, settings) in topics {
            let Some(topic) = self.topics.get_mut(name) else {
                continue;
            };
            for partition in &mut topic.partitions {
                Arc::make_mut(partition).settings = *settings;
            }
        }
    }

    pub fn record_lookups(&mut self, answers: &[(Lookup, LookupOutcome)], now: Now) {
        for (lookup, outcome) in answers {
            let found = match *outcome {
                LookupOutcome::Record(record) => Some(record),
                LookupOutcome::NothingSoNew => None,
                LookupOutcome::Failed => continue,
            };
            if let Some(partition) = self.partition_mut(&lookup.target) {
                partition
                    .timeline
                    .answered(lookup.time, found, lookup.known_end);
                if lookup.time == BrokerTime::EPOCH {
                    let stamped_at = found.map(|record| now.instant_at(record.timestamp));
                    partition.first_record = partition
                        .start()
                        .map(|start| FirstRecord { start, stamped_at });
                }
            }
        }
    }

    pub fn record_inspections(&mut self, answers: &[(Inspection, InspectionOutcome)]) {
        for (inspection, outcome) in answers {
            if let Some(gap) = Gap::shown_by(inspection, *outcome)
                && let Some(partition) = self.partition_mut(&inspection.target)
            {
                partition.record_gap(gap);
            }
        }
    }

    /// Keeps these parts of the timelines through the next sample. The rest is then forgotten.
    pub fn keep(&mut self, needed: NeededOffsets) {
        for (name, offsets) in needed.topics {
            let Some(topic) = self.topics.get_mut(&name) else {
                continue;
            };
            for (number, offset) in (0..).zip(offsets.lowest) {
                if let Some(offset) = offset
                    && let Some(partition) = topic.partition_mut(number)
                {
                    lower_to(&mut partition.needed_from, offset);
                }
            }
        }
    }
}

/// For each partition, the lowest offset whose time some group may yet need.
#[derive(Default)]
pub struct NeededOffsets {
    topics: HashMap<Name, NeededInTopic>,
}

#[derive(Default)]
pub struct NeededInTopic {
    /// By partition number.
    lowest: Vec<Option<i64>>,
}

impl NeededOffsets {
    pub fn topic(&mut self, name: &Name) -> &mut NeededInTopic {
        self.topics.entry(name.clone()).or_default()
    }
}

impl NeededInTopic {
    pub fn add(&mut self, partition: i32, offset: i64) {
        let index = partition as usize;
        if self.lowest.len() <= index {
            self.lowest.resize(index + 1, None);
        }
        lower_to(&mut self.lowest[index], offset);
    }
}

fn lower_to(lowest: &mut Option<i64>, offset: i64) {
    *lowest = Some(lowest.map_or(offset, |lowest| lowest.min(offset)));
}

#[cfg(test)]
impl Watermarks {
    /// An answer that took no time, for a log with no open transaction and nothing deleted.
    pub fn at_second(second: i64, end: i64) -> Self {
        let at = crate::core::base::time::Now::at_second(second).instant;
        Self {
            asked_at: at,
            answered_at: at,
            bounds: Bounds {
                start: 0,
                stable: end,
                end,
            },
        }
    }
}
