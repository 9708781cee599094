//! How long it is until retention may delete a group's oldest unread record.
//!
//! Kafka deletes whole segments, some time after they are due. Each estimate is of the earliest
//! that this can happen.

use crate::core::Name;
use crate::core::cluster::deletions::Deletion;
use crate::core::cluster::samples::{PartitionSamples, TopicSamples};
use crate::core::cluster::timeline::tolerance;
use crate::core::lag::committed::CommittedOffset;
use crate::core::lag::offsets::TopicOffsets;
use crate::core::lag::partition_lag::PartitionLag;
use crate::core::lag::rates::Period;
use crate::core::lag::stamp::is_worth_measuring;
use crate::core::observation::{SizeLimit, TopicSettings};
use crate::core::rules::Rules;
use crate::core::time::{Instant, Now, Span};

/// How often a broker looks for segments to delete, by default.
const CHECK_INTERVAL: Span = Span::from_mins(5);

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
    pub topic: Name,
    pub partition: i32,
    pub deadline: Instant,
    pub limit: Limit,
    /// How long its oldest unread record has waited.
    pub age: Span,
    /// How long its commit has stood.
    pub stood_for: Span,
    /// False if a limit that cannot be estimated may strike sooner.
    pub is_complete: bool,
}

/// One partition's estimates.
#[derive(Default)]
struct Estimates {
    soonest: Option<(Instant, Limit)>,
    any_unknown: bool,
}

impl Estimates {
    fn add(&mut self, deadline: Option<Instant>, limit: Limit) {
        match deadline {
            Some(at) if self.soonest.is_none_or(|(soonest, _)| at < soonest) => {
                self.soonest = Some((at, limit))
            }
            Some(_) => {}
            None => self.any_unknown = true,
        }
    }
}

/// `None` if nothing has waited long, or nothing is known to delete it.
pub fn measure(
    topic: &TopicOffsets,
    samples: &TopicSamples,
    period: Option<Period>,
    rules: &Rules,
    now: Now,
) -> Option<Headroom> {
    let settings = samples.settings();
    if settings.is_some_and(|known| known.time_limit.is_none() && known.size_limit.is_none()) {
        return None;
    }

    let mut nearest: Option<Headroom> = None;
    let mut is_complete = true;
    for committed in topic.committed() {
        let lag = committed.served_lag(rules, now);
        let (Some(lag), Some(age)) = (lag, committed.age(rules, now)) else {
            is_complete &= lag.is_some_and(PartitionLag::may_be_nothing);
            continue;
        };
        if !is_worth_measuring(age, settings, rules) {
            continue;
        }
        let subject = Subject {
            lag,
            samples: samples.partition(committed.partition())?,
            written_per_second: write_rate(committed, period),
            rules,
            now,
        };
        let estimates = subject.estimate(topic.name(), settings);
        is_complete &= !estimates.any_unknown;
        if let Some((deadline, limit)) = estimates.soonest
            && nearest
                .as_ref()
                .is_none_or(|nearest| deadline < nearest.deadline)
        {
            nearest = Some(Headroom {
                topic: topic.name().clone(),
                partition: committed.partition(),
                deadline,
                limit,
                age,
                stood_for: lag.stood_for(),
                is_complete: true,
            });
        }
    }
    Some(Headroom {
        is_complete,
        ..nearest?
    })
}

fn write_rate(committed: &CommittedOffset, period: Option<Period>) -> Option<f64> {
    let period = period?;
    Some(committed.travel()?.written() as f64 / period.until.since(period.from).as_secs_f64())
}

struct Subject<'a> {
    lag: &'a PartitionLag,
    samples: &'a PartitionSamples,
    written_per_second: Option<f64>,
    rules: &'a Rules,
    now: Now,
}

impl Subject<'_> {
    fn estimate(&self, topic: &str, settings: Option<TopicSettings>) -> Estimates {
        let mut estimates = Estimates::default();
        let Some(settings) = settings else {
            // Kafka Streams deletes from these topics what it has read, and never more.
            if !topic.ends_with("-repartition") {
                estimates.add(self.by_observed_deletions(), Limit::Observed);
            }
            return estimates;
        };
        if let Some(retention) = settings.time_limit {
            estimates.add(self.by_time(retention), Limit::Time(retention));
        }
        // A log that does not grow does not outgrow its size.
        if let Some(limit) = settings.size_limit
            && self.written_per_second != Some(0.0)
        {
            estimates.add(self.by_size(limit), Limit::Size);
        }
        estimates
    }

    /// The broker goes by the record's timestamp, however recently it was written.
    fn by_time(&self, retention: Span) -> Option<Instant> {
        let stamped_at = self.lag.stamped_at()?;
        let error = tolerance(self.now.since(stamped_at), self.rules.refresh);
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
        let has_ceased = self.now.since(deletion.after) > interval * 3;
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
