//! How fast each of a group's partitions was written and read in the last period, by owner.

use std::iter::Sum;
use std::ops::Add;

use crate::core::base::Name;
use crate::core::base::time::Span;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::rates::{OffsetWindow, Period};
use crate::core::record::member::{GroupType, Member};

/// A smaller ratio between two rates may be an error of measurement.
pub const NOTICEABLE: f64 = 1.1;
/// A commit is overdue after this many of its usual pauses.
const OVERDUE: u32 = 2;
/// Two commits that are closer than this part of the period say too little of the rate.
const SHORTEST_READING: u32 = 8;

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

pub struct PartitionRates<'a> {
    pub topic: &'a Name,
    pub committed: &'a CommittedOffset,
    pub window: OffsetWindow,
    pub rates: Rates,
}

/// One member's partitions, or all those that have no owner.
pub struct MemberRates<'a> {
    pub member: Option<&'a Member>,
    pub partitions: Vec<PartitionRates<'a>>,
    /// False if its read rates may be too high, for want of a time at which the reading began.
    pub is_timed: bool,
}

impl MemberRates<'_> {
    pub fn rates(&self) -> Rates {
        self.partitions
            .iter()
            .map(|partition| partition.rates)
            .sum()
    }
}

pub fn all_partitions<'a, 'b>(
    members: &'b [MemberRates<'a>],
) -> impl Iterator<Item = &'b PartitionRates<'a>> {
    members.iter().flat_map(|member| &member.partitions)
}

/// Whether the group has members or reads without, and records wait for more than a moment.
pub fn is_working_and_behind(group: &GroupFacts) -> Verdict {
    let windows = || {
        group
            .committed()
            .filter_map(|(_, committed)| committed.offset_window())
    };
    if group.has_members() == Some(false) && !windows().any(|window| window.read() > 0) {
        return Verdict::clear_unless(group.is_blind());
    }
    let is_old = |committed: &CommittedOffset| {
        committed.age(group.rules, group.now) >= Some(group.rules.noticeable_delay())
    };
    if group.committed().any(|(_, it)| is_old(it)) || windows().any(|it| it.had_a_backlog()) {
        return Verdict::Holds(());
    }
    let is_untimed =
        |committed: &CommittedOffset| committed.lag().is_some_and(|lag| lag.needs_time());
    Verdict::clear_unless(group.is_blind() || group.committed().any(|(_, it)| is_untimed(it)))
}

/// Empty unless every partition has been sampled up to the end of the period.
pub fn measure<'a>(group: &GroupFacts<'a>) -> Vec<MemberRates<'a>> {
    let Some(period) = group
        .offsets
        .period()
        .filter(|_| !group.is_of_type(GroupType::Share))
    else {
        return Vec::new();
    };
    let window_of = |committed: &CommittedOffset| {
        let is_current =
            period.until.since(group.lag(committed)?.sampled_at()) <= group.rules.refresh * 2;
        committed
            .offset_window()
            .filter(|_| is_current && !committed.is_track_broken())
    };

    let mut members = Vec::new();
    for (member, owned) in group.by_owner(group.committed()) {
        let mut partitions = Vec::new();
        for (topic, committed) in owned {
            let Some(window) = window_of(committed) else {
                return Vec::new();
            };
            partitions.push(PartitionRates {
                topic,
                committed,
                window,
                rates: Rates::default(),
            });
        }
        let reading_time = reading_time(&partitions, period);
        for PartitionRates { window, rates, .. } in &mut partitions {
            rates.read =
                window.read() as f64 / reading_time.unwrap_or(period.length()).as_secs_f64();
            rates.written = window.written() as f64 / period.length().as_secs_f64();
        }
        members.push(MemberRates {
            member,
            partitions,
            is_timed: reading_time.is_some(),
        });
    }
    members
}

/// Commits come in steps, so the time from one commit to another gives a truer rate than the period
/// does. Time for which the next is overdue counts too. `None` if it cannot be told whether the
/// reading began before the period.
fn reading_time(partitions: &[PartitionRates], period: Period) -> Option<Span> {
    let whole = period.length();
    let moved = || partitions.iter().filter(|it| it.window.read() > 0);
    // Its last commit before the period may be on a partition that it has not read since.
    let began = partitions.iter().map(|it| it.window.first.moved_at).max();
    let latest = moved().max_by_key(|it| it.window.latest.moved_at);
    let (Some(began), Some(latest)) = (began, latest) else {
        return Some(whole);
    };

    let usual_pause = latest.committed.cadence().interval().unwrap_or(whole);
    let had_been_silent = period.from.since(began) > whole.max(usual_pause);
    if had_been_silent {
        let was_idle = !moved().any(|it| it.window.had_a_backlog());
        return was_idle.then_some(whole);
    }
    let ended = latest.window.latest.moved_at;
    let overdue = period.until.since(ended) - usual_pause * OVERDUE;
    Some((ended.since(began) + overdue).max(whole / SHORTEST_READING))
}
