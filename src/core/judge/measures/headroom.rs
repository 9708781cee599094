//! How long it is until retention may delete a group's oldest unread record.
//!
//! Kafka deletes whole segments, some time after they are due. Each estimate is of the earliest
//! that this can happen.

use super::drift;
use crate::core::base::TopicPartition;
use crate::core::base::time::{Instant, Span};
use crate::core::cluster::answers::SizeLimit;
use crate::core::cluster::deletions::Deletion;
use crate::core::cluster::samples::{PartitionSamples, Samples};
use crate::core::cluster::timeline::tolerance;
use crate::core::frameworks::topics::is_repartition;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::offsets::TopicOffsets;
use crate::core::progress::partition_lag::PartitionLag;
use crate::core::progress::stamp::is_worth_measuring;

/// How often a broker looks for segments to delete, by default.
const CHECK_INTERVAL: Span = Span::from_mins(5);
/// A log's start has ceased to move after this many of its usual intervals.
const CEASED_AFTER: u32 = 3;

/// What will delete the record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Time(Span),
    Size,
    /// The topic's settings may not be read, and this is how its start has been moving.
    Observed,
}

/// The partition of one topic that is nearest to losing a record.
#[derive(Clone, Debug)]
pub struct Headroom {
    pub partition: TopicPartition,
    pub deadline: Instant,
    pub limit: Limit,
    /// How long its oldest unread record has waited.
    pub age: Span,
    /// Whether the group stands still or loses ground. One that starts at the beginning of a log
    /// has no headroom either, but soon gains some.
    pub is_shrinking: Verdict,
    /// False if a limit that cannot be estimated may strike sooner.
    pub is_complete: bool,
}

impl Headroom {
    pub fn is_in_its_last_third(&self, now: Instant) -> bool {
        self.deadline.since(now) * 2 <= self.age
    }
}

/// Whether retention is taking the group's records, which it does only at each of its checks.
pub fn has_lost_lately(group: &GroupFacts) -> bool {
    let has_a_loss = |(_, committed)| group.lag(committed).is_some_and(|lag| lag.lost() > Some(0));
    group
        .last_loss_at
        .is_some_and(|at| group.now.since(at) <= CHECK_INTERVAL * 2)
        || group.committed().any(has_a_loss)
}

/// Clear if nothing has waited long, or nothing deletes it.
pub fn measure(topic: &TopicOffsets, samples: &Samples, group: &GroupFacts) -> Verdict<Headroom> {
    let GroupFacts { rules, now, .. } = *group;
    let Some(samples) = samples.topic(topic.name()) else {
        return Verdict::Unknown;
    };
    let settings = samples.settings();
    let deletes_nothing = match settings {
        Some(known) => known.time_limit.is_none() && known.size_limit.is_none(),
        // Kafka Streams deletes from these topics what it has read, and never more.
        None => is_repartition(topic.name()),
    };
    if deletes_nothing {
        return Verdict::Clear;
    }

    let mut nearest: Option<Headroom> = None;
    let mut is_complete = true;
    for committed in topic.committed() {
        let lag = committed.served_lag(rules, now);
        let samples = samples.partition(committed.partition());
        let (Some(lag), Some(age), Some(samples)) = (lag, committed.age(rules, now), samples)
        else {
            is_complete &= lag.is_some_and(PartitionLag::may_be_nothing);
            continue;
        };
        if !is_worth_measuring(age, settings, rules) {
            continue;
        }
        let measured = committed.offset_window().zip(group.offsets.period());
        let written_per_second =
            measured.map(|(it, period)| it.written() as f64 / period.length().as_secs_f64());
        let unread = Unread {
            lag,
            samples,
            written_per_second,
            group,
        };
        for (limit, deadline) in unread.deadlines() {
            is_complete &= deadline.is_some();
            if let Some(deadline) = deadline
                && nearest
                    .as_ref()
                    .is_none_or(|nearest| deadline < nearest.deadline)
            {
                nearest = Some(Headroom {
                    partition: TopicPartition::new(topic.name(), committed.partition()),
                    deadline,
                    limit,
                    age,
                    is_shrinking: Verdict::of(lag.stood_for() >= rules.status_window),
                    is_complete: true,
                });
            }
        }
    }

    let Some(mut nearest) = nearest else {
        return Verdict::clear_unless(!is_complete);
    };
    nearest.is_complete = is_complete;
    if !nearest.is_shrinking.holds() {
        nearest.is_shrinking = drift::is_losing_ground(topic, group).map(drop);
    }
    Verdict::Holds(nearest)
}

/// One partition's oldest unread record.
struct Unread<'a> {
    lag: &'a PartitionLag,
    samples: &'a PartitionSamples,
    written_per_second: Option<f64>,
    group: &'a GroupFacts<'a>,
}

impl Unread<'_> {
    /// Each limit that may delete it, and when, if that can be estimated.
    fn deadlines(&self) -> Vec<(Limit, Option<Instant>)> {
        let Some(settings) = self.samples.settings() else {
            return vec![(Limit::Observed, self.by_observed_deletions())];
        };
        let by_time = settings
            .time_limit
            .map(|limit| (Limit::Time(limit), self.by_time(limit)));
        // A log that does not grow does not outgrow its size.
        let size_limit = settings
            .size_limit
            .filter(|_| self.written_per_second != Some(0.0));
        let by_size = size_limit.and_then(|limit| match self.is_trimmed_by_size() {
            Some(true) => Some((Limit::Size, self.by_size(limit))),
            Some(false) => None,
            None => Some((Limit::Size, None)),
        });
        by_time.into_iter().chain(by_size).collect()
    }

    /// Beside a time limit, a log is full only if it has lost records that were not yet due.
    fn is_trimmed_by_size(&self) -> Option<bool> {
        if self.samples.settings()?.time_limit.is_none() {
            return Some(true);
        }
        let has_expired = self
            .samples
            .first_record_has_expired(self.group.now.instant);
        let seen = self
            .samples
            .deletion()
            .and_then(|deletion| deletion.was_for_size);
        seen.or((has_expired == Some(true)).then_some(false))
    }

    /// The broker goes by the record's timestamp, however recently it was written.
    fn by_time(&self, retention: Span) -> Option<Instant> {
        let stamped_at = self.lag.stamped_at()?;
        let error = tolerance(self.group.now.since(stamped_at), self.group.rules.refresh);
        Some(stamped_at + retention - error)
    }

    /// Brokers do not tell a consumer the size of a log. But one that is full holds its limit and
    /// at most a segment more, which gives the limit in offsets.
    fn by_size(&self, limit: SizeLimit) -> Option<Instant> {
        let rate = self.written_per_second?;
        let bounds = self.samples.watermarks()?.bounds;
        let share_within_limit =
            limit.bytes as f64 / (limit.bytes as f64 + limit.segment_bytes as f64);
        let capacity = match self.samples.deletion() {
            Some(Deletion { kept, offsets, .. }) => {
                (kept as f64 * share_within_limit).max((kept - offsets) as f64)
            }
            None if bounds.start > 0 => {
                let since_the_last_check = rate * CHECK_INTERVAL.as_secs_f64();
                ((bounds.end - bounds.start) as f64 - since_the_last_check) * share_within_limit
            }
            None => return None,
        };
        let unread = (self.lag.end() - self.lag.next_offset()) as f64;
        Some(self.lag.sampled_at() + Span::from_secs_f64((capacity - unread) / rate))
    }

    /// The start moves in steps, and can be a step behind what is due.
    fn by_observed_deletions(&self) -> Option<Instant> {
        let deletion = self.samples.deletion()?;
        let interval = deletion.interval?;
        let has_ceased = self.group.now.since(deletion.after) > interval * CEASED_AFTER;
        if has_ceased {
            return None;
        }
        let start = self.samples.watermarks()?.bounds.start;
        let speed =
            (deletion.offsets as f64 / interval.as_secs_f64()).max(self.written_per_second?);
        let distance = self.lag.next_offset() - start - deletion.offsets;
        Some(deletion.after + Span::from_secs_f64(distance as f64 / speed))
    }
}
