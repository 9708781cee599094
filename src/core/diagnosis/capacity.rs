//! How much one member can read, and so how many a group needs.

use crate::core::lag::readers::{Flow, Reader, median};
use crate::core::time::{Instant, Span};

/// After this, the code or the machines have probably changed.
const PACE_REMEMBERED: Span = Span::from_hours(24);
/// Keeps a member that only just holds its own from being counted as too slow.
const MEASURING_ERROR: f64 = 1.05;

/// The offsets a second that a member reads when it has no time to spare.
#[derive(Clone, Copy)]
pub struct Pace {
    pub per_second: f64,
    seen_at: Instant,
}

impl Pace {
    /// `readers` must have had their partitions all through the period.
    pub fn learn(known: Option<Self>, readers: &[Reader], now: Instant) -> Option<Self> {
        let members = || readers.iter().filter(|reader| reader.member.is_some());
        let saturated = members().filter(|reader| reader.is_saturated());
        let mut pace = match median(saturated.map(|reader| reader.rates().read)) {
            Some(per_second) => Self {
                per_second,
                seen_at: now,
            },
            None => known?,
        };
        // What most members do with time to spare, a member can do.
        let usual = median(members().map(|reader| reader.rates().read));
        pace.per_second = pace.per_second.max(usual.unwrap_or_default());
        Some(pace)
    }

    pub fn is_current(&self, now: Instant) -> bool {
        now.since(self.seen_at) <= PACE_REMEMBERED
    }

    /// Assignors deal out whole partitions, evenly by number. If one member cannot keep up with
    /// even one, the result is more than there are partitions.
    pub fn members_needed(&self, readers: &[Reader]) -> usize {
        let active = || flows(readers).filter(|flow| flow.rates.written > 0.0);
        let partitions = active().count();
        if partitions == 0 {
            return 1;
        }
        let written: f64 = active().map(|flow| flow.rates.written).sum();
        let whole_members = written / (self.per_second * MEASURING_ERROR);
        match (partitions as f64 / whole_members) as usize {
            0 => whole_members.ceil() as usize,
            partitions_each => partitions.div_ceil(partitions_each),
        }
    }
}

pub fn flows<'a, 'b>(readers: &'b [Reader<'a>]) -> impl Iterator<Item = &'b Flow<'a>> {
    readers.iter().flat_map(|reader| &reader.flows)
}

/// A partition that gets far more than its share, and more than any member has been seen to read.
pub struct HotPartition<'a, 'b> {
    pub owner: &'b Reader<'a>,
    pub flow: &'b Flow<'a>,
    /// Of its topic's writes.
    pub share: f64,
}

pub fn hot_partitions<'a, 'b>(readers: &'b [Reader<'a>]) -> Vec<HotPartition<'a, 'b>> {
    const TIMES_THE_OTHERS: f64 = 3.0;
    let fastest = readers
        .iter()
        .map(|reader| reader.rates().read)
        .fold(0.0, f64::max);

    let mut hot = Vec::new();
    for owner in readers.iter().filter(|reader| reader.cannot_keep_up()) {
        let is_too_much = |flow: &&Flow| {
            flow.travel.had_a_backlog() && flow.rates.written > fastest * MEASURING_ERROR
        };
        for flow in owner.flows.iter().filter(is_too_much) {
            let topic = || flows(readers).filter(|other| other.topic == flow.topic);
            let total: f64 = topic().map(|other| other.rates.written).sum();
            let others = topic().count() - 1;
            let written = flow.rates.written;
            if others > 0 && written >= TIMES_THE_OTHERS * (total - written) / others as f64 {
                hot.push(HotPartition {
                    owner,
                    flow,
                    share: written / total,
                });
            }
        }
    }
    hot
}
