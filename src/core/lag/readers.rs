//! A group's partitions by owner, with the rates at which they are written and read.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::Add;

use super::committed::CommittedOffset;
use super::offsets::TopicOffsets;
use super::rates::{Period, Travel};
use crate::core::Name;
use crate::core::membership::{Member, Membership, coverage};
use crate::core::partition::Context;
use crate::core::time::Span;

/// A smaller difference between two rates may be an error of measurement.
pub const NOTICEABLE: f64 = 1.1;
/// With fewer offsets in a period, one more or less changes a rate too much.
const ENOUGH_OFFSETS: i64 = 20;

/// Offsets a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    pub read: f64,
    pub written: f64,
}

impl Add for Rates {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            read: self.read + other.read,
            written: self.written + other.written,
        }
    }
}

impl Sum for Rates {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

/// One partition that a group has a commit on.
pub struct Flow<'a> {
    pub topic: &'a Name,
    pub committed: &'a CommittedOffset,
    pub travel: Travel,
    pub rates: Rates,
}

/// One member's partitions, or all those that have no owner.
pub struct Reader<'a> {
    pub member: Option<&'a Member>,
    pub flows: Vec<Flow<'a>>,
    /// False if its read rates may be too high, for want of a time at which the reading began.
    is_timed: bool,
}

impl Flow<'_> {
    pub fn is_working_on_a_backlog(&self) -> bool {
        self.travel.had_a_backlog() && self.travel.read() > 0
    }

    pub fn describe(&self) -> String {
        format!("{} {}", self.topic, self.committed.partition())
    }
}

impl Reader<'_> {
    pub fn rates(&self) -> Rates {
        self.flows.iter().map(|flow| flow.rates).sum()
    }

    /// Whether it had work all through the period, so that its rate is the most that it can do.
    pub fn is_saturated(&self) -> bool {
        let read: i64 = self.flows.iter().map(|flow| flow.travel.read()).sum();
        read >= ENOUGH_OFFSETS && self.flows.iter().any(Flow::is_working_on_a_backlog)
    }

    pub fn cannot_keep_up(&self) -> bool {
        let rates = self.rates();
        self.is_saturated() && rates.written > rates.read * NOTICEABLE
    }

    pub fn describe(&self) -> String {
        self.member
            .map_or("the group".into(), |member| member.who.describe())
    }

    /// Commits come in steps, so the time from one commit to another gives a truer rate than the
    /// period does. Time for which the next is overdue counts too. `None` if it cannot be told
    /// whether the reading began before the period.
    fn reading_time(&self, period: Period) -> Option<Span> {
        let whole = period.until.since(period.from);
        let moved = || self.flows.iter().filter(|flow| flow.travel.read() > 0);
        // Its last commit before the period may be on a partition that it has not read since.
        let began = self
            .flows
            .iter()
            .map(|flow| flow.travel.first.moved_at)
            .max();
        let latest = moved().max_by_key(|flow| flow.travel.latest.moved_at);
        let (Some(began), Some(latest)) = (began, latest) else {
            return Some(whole);
        };

        let usual_pause = latest.committed.commit_interval().unwrap_or(whole);
        let had_been_silent = period.from.since(began) > whole.max(usual_pause);
        if had_been_silent {
            let was_idle = !moved().any(|flow| flow.travel.had_a_backlog());
            return was_idle.then_some(whole);
        }
        let ended = latest.travel.latest.moved_at;
        let overdue = period.until.since(ended) - usual_pause * 2;
        Some((ended.since(began) + overdue).max(whole / 8))
    }
}

/// Empty unless every partition has been sampled up to the end of the period.
pub fn readers<'a>(
    topics: &[&'a TopicOffsets],
    period: Period,
    membership: Option<&'a Membership>,
    context: &Context<'a>,
) -> Vec<Reader<'a>> {
    let Context {
        cluster,
        rules,
        now,
        ..
    } = *context;
    let mut owners = BTreeMap::new();
    for (topic, partition, member) in membership
        .iter()
        .flat_map(|known| coverage::owners(known, cluster))
    {
        owners.insert((topic, partition), member);
    }

    let mut readers: BTreeMap<Option<&Name>, Reader> = BTreeMap::new();
    for topic in topics {
        for committed in topic.committed() {
            let is_current = committed.fresh_lag(rules, now).is_some_and(|lag| {
                period.until.since(lag.sampled_at()) <= rules.refresh * 2
                    && !committed.is_track_broken()
            });
            let (Some(travel), true) = (committed.travel(), is_current) else {
                return Vec::new();
            };
            let member = owners.get(&(topic.name(), committed.partition())).copied();
            let reader = readers
                .entry(member.map(|member| &member.who.member_id))
                .or_insert_with(|| Reader {
                    member,
                    flows: Vec::new(),
                    is_timed: false,
                });
            reader.flows.push(Flow {
                topic: topic.name(),
                committed,
                travel,
                rates: Rates::default(),
            });
        }
    }

    let writing_time = period.until.since(period.from);
    for reader in readers.values_mut() {
        let reading_time = reader.reading_time(period);
        reader.is_timed = reading_time.is_some();
        let reading_time = reading_time.unwrap_or(writing_time);
        for flow in &mut reader.flows {
            flow.rates = Rates {
                read: flow.travel.read() as f64 / reading_time.as_secs_f64(),
                written: flow.travel.written() as f64 / writing_time.as_secs_f64(),
            };
        }
    }
    readers.into_values().collect()
}

/// Empty unless every one's read rates can be trusted.
pub fn if_all_timed<'a, 'b>(readers: &'b [Reader<'a>]) -> &'b [Reader<'a>] {
    if readers.iter().all(|reader| reader.is_timed) {
        readers
    } else {
        &[]
    }
}

/// The higher of the two in the middle. `None` if there are none.
pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
