//! When each offset of a partition was written, from sampled end offsets and look-ups by time.

use std::collections::VecDeque;

use super::answers::RecordTime;
use super::samples::Watermarks;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};

/// At the default refresh these reach back about an hour.
const MAX_STEPS: usize = 256;
const MAX_MARKS: usize = 2048;
/// The least by which two timestamps differ.
const STEP: Span = Span::from_millis(1);

/// The offsets since the step before were appended between two samples, by lagtail's clock.
#[derive(Clone, Copy)]
struct Step {
    until: i64,
    after: Instant,
    by: Instant,
}

/// One look-up's answer, by the records' own timestamps: all below `offset` are older than `asked`.
#[derive(Clone, Copy)]
struct Mark {
    offset: i64,
    asked: BrokerTime,
    /// The timestamp of the record at `offset`, or `END_OF_THE_LOG`.
    timestamp: BrokerTime,
    /// Which of the partition's answers set `asked`, and which last gave this offset.
    asked_in: u32,
    seen_in: u32,
}

impl Mark {
    /// An `Option` would make every mark a quarter larger.
    const END_OF_THE_LOG: BrokerTime = BrokerTime::from_unix_millis(i64::MIN);

    fn found(&self) -> Option<BrokerTime> {
        (self.timestamp != Self::END_OF_THE_LOG).then_some(self.timestamp)
    }
}

/// Both kinds of evidence for one partition, each in the order of its offsets.
#[derive(Clone, Default)]
pub struct Timeline {
    /// Where the first step begins.
    steps_from: i64,
    steps: VecDeque<Step>,
    marks: Vec<Mark>,
    answers: u32,
}

/// What the timeline can say of one offset.
#[derive(Debug, PartialEq)]
pub enum Search {
    /// When it was written, within the tolerance.
    Found(Instant),
    /// Records before it are stamped `about` then, and no record after it is known to be as old.
    /// It may be much newer, if it has no timestamp or an earlier one, or was compacted away. A
    /// fetch can tell, and so may a look-up of `ask`.
    Unconfirmed {
        about: Instant,
        ask: Option<BrokerTime>,
    },
    /// The time to look up next.
    Ask(BrokerTime),
    /// The records carry no timestamps, or have just been deleted.
    Hopeless,
}

/// The error allowed in an age: the larger of 1% and one refresh.
pub fn tolerance(age: Span, refresh: Span) -> Span {
    (age / 100).max(refresh)
}

/// The middle of a step is served, so the error is half its width. The rest allows for late
/// samples.
fn is_fine(after: Instant, by: Instant, now: Instant, refresh: Span) -> bool {
    by.since(after) <= widest(now.since(by), refresh)
}

fn widest(age: Span, refresh: Span) -> Span {
    tolerance(age, refresh) * 8 / 5
}

impl Timeline {
    pub fn observe(&mut self, old: &Watermarks, new: &Watermarks, refresh: Span) {
        if new.bounds.end == old.bounds.end {
            return;
        }
        if self.steps.is_empty() {
            self.steps_from = old.bounds.end;
        } else if self.steps.len() == MAX_STEPS {
            self.make_room(new.answered_at, refresh);
        }
        self.steps.reserve_exact(1);
        self.steps.push_back(Step {
            until: new.bounds.end,
            after: old.asked_at,
            by: new.answered_at,
        });
    }

    /// Merges two steps that are old enough to be fine as one, or else drops the oldest.
    fn make_room(&mut self, now: Instant, refresh: Span) {
        let can_merge = |&index: &usize| {
            is_fine(
                self.steps[index - 1].after,
                self.steps[index].by,
                now,
                refresh,
            )
        };
        let Some(index) = (1..self.steps.len()).find(can_merge) else {
            self.forget_oldest_steps(1);
            return;
        };
        let later = self.steps[index];
        self.steps[index - 1].until = later.until;
        self.steps[index - 1].by = later.by;
        self.steps.remove(index);
    }

    fn forget_oldest_steps(&mut self, count: usize) {
        if let Some(last) = self.steps.drain(..count).next_back() {
            self.steps_from = last.until;
        }
    }

    pub fn forget_below(&mut self, offset: i64) {
        let old_steps = self.steps.partition_point(|step| step.until <= offset);
        self.forget_oldest_steps(old_steps);

        // The last mark at or below the offset is its lower bound, and the one before gives a pace.
        let old_marks = self.marks.partition_point(|mark| mark.offset <= offset);
        self.marks.drain(..old_marks.saturating_sub(2));
        self.marks.shrink_to_fit();
    }

    /// Takes Kafka's answer to "the first record at or after `asked`". `end` was sampled before.
    pub fn answered(&mut self, asked: BrokerTime, record: Option<RecordTime>, end: i64) {
        let offset = record.map_or(end, |record| record.offset);
        let found = record.map(|record| record.timestamp);
        if self.marks.len() == MAX_MARKS || self.answers == u32::MAX {
            self.marks.clear();
            self.answers = 0;
        }
        self.answers += 1;

        // The answer bounds the earlier marks too. If their records have been deleted, no look-up
        // finds them again, and without this their search would ask the same for ever.
        let bounded = self.marks.partition_point(|mark| mark.offset <= offset);
        for mark in &mut self.marks[..bounded] {
            if asked < mark.asked {
                mark.asked = asked;
                mark.asked_in = self.answers;
            }
        }

        match self.marks.binary_search_by_key(&offset, |mark| mark.offset) {
            Ok(index) => {
                let known = &mut self.marks[index];
                known.timestamp = found.unwrap_or(known.timestamp);
                known.seen_in = self.answers;
            }
            Err(index) => {
                let mark = Mark {
                    offset,
                    asked,
                    timestamp: found.unwrap_or(Mark::END_OF_THE_LOG),
                    asked_in: self.answers,
                    seen_in: self.answers,
                };
                self.marks.reserve_exact(1);
                self.marks.insert(index, mark);
            }
        }
    }

    fn step_with(&self, offset: i64) -> Option<&Step> {
        let is_earlier = |step: &Step| step.until <= offset;
        // Most groups are caught up, and a search of all steps would miss the cache many times.
        let index = match self.steps.iter().rev().take(3).position(is_earlier) {
            Some(later_steps) => self.steps.len() - later_steps,
            None => self.steps.partition_point(is_earlier),
        };
        self.steps.get(index).filter(|_| self.steps_from <= offset)
    }

    /// The earliest that an offset can have been written, if that was while lagtail watched.
    pub fn arrived_after(&self, offset: i64) -> Option<Instant> {
        self.step_with(offset).map(|step| step.after)
    }

    pub fn search(&self, offset: i64, now: Now, refresh: Span) -> Search {
        if let Some(step) = self.step_with(offset)
            && is_fine(step.after, step.by, now.instant, refresh)
        {
            return Search::Found(step.after.midpoint(step.by));
        }
        self.search_timestamps(offset, now, refresh)
    }

    /// The same by the records' own timestamps, which can be older than their writing.
    pub fn search_timestamps(&self, offset: i64, now: Now, refresh: Span) -> Search {
        let present = now.broker_time();
        let unconfirmed = |about, ask| Search::Unconfirmed {
            about: now.instant_at(about),
            ask,
        };
        let found = |time| {
            if time > present + refresh {
                unconfirmed(time, None)
            } else {
                Search::Found(now.instant_at(time))
            }
        };
        let split = self.marks.partition_point(|mark| mark.offset <= offset);
        let (below, above) = self.marks.split_at(split);

        let lower = below
            .iter()
            .rev()
            .find_map(|mark| Some((mark, mark.found()?)));
        let Some((lower, earliest)) = lower else {
            return match above.first() {
                // The look-up passed over it, so it has no timestamp or is gone.
                Some(first) if first.asked == BrokerTime::EPOCH => first
                    .found()
                    .map_or(Search::Hopeless, |time| unconfirmed(time, None)),
                _ => Search::Ask(BrokerTime::EPOCH),
            };
        };
        if lower.offset == offset {
            return found(earliest);
        }

        // On a busy partition, two records that were seen pin down all that lie between them.
        if let Some(next_seen) = above.first().and_then(Mark::found)
            && next_seen >= earliest
            && next_seen.since(earliest) <= widest(present.since(next_seen), refresh)
        {
            return found(earliest.midpoint(next_seen));
        }

        let latest = above
            .first()
            .map_or(present, |mark| mark.asked.min(present));
        if latest.since(earliest) > tolerance(present.since(latest), refresh) {
            let next = one_step_on(below, offset, present, refresh).filter(|&time| time < latest);
            return Search::Ask(next.unwrap_or_else(|| bisect(earliest, latest, present, refresh)));
        }

        let estimate = earliest.midpoint(latest.max(earliest));
        let limit = estimate + tolerance(present.since(latest), refresh) * 9 / 10;
        // A look-up skips deleted records as if they were old. So the upper bound holds only if the
        // record below has been seen since.
        match above.first() {
            Some(upper) if upper.asked <= earliest => Search::Hopeless,
            Some(upper) if upper.asked_in > lower.seen_in => Search::Ask(earliest),
            Some(upper) if limit < present && upper.found().is_none_or(|time| time > limit) => {
                let has_room = latest.since(earliest) > STEP;
                unconfirmed(estimate, has_room.then_some(estimate))
            }
            _ => found(estimate),
        }
    }
}

/// The furthest time whose answer can pin down the offset, if the pace of the two marks below it
/// puts it before that time. A group that reads on then needs a quarter fewer look-ups than halving
/// takes. A wrong guess is only repeated if it halved the offsets left, so a search stays short.
fn one_step_on(
    below: &[Mark],
    offset: i64,
    present: BrokerTime,
    refresh: Span,
) -> Option<BrokerTime> {
    let [before, last] = below.last_chunk()?;
    let from = last.found()?;
    let seconds_per_offset =
        from.since(before.found()?).as_secs_f64() / (last.offset - before.offset) as f64;
    let expected = Span::from_secs_f64(seconds_per_offset * (offset - last.offset) as f64);
    // The rest is for the gap between the time that is asked for and the next record.
    let step = widest(present.since(from), refresh) * 9 / 10;
    (expected < step).then_some(from + step)
}

/// A time strictly between the two. The tolerance is relative, so halving on a log scale takes
/// about half the rounds of halving the interval.
fn bisect(
    earliest: BrokerTime,
    latest: BrokerTime,
    present: BrokerTime,
    refresh: Span,
) -> BrokerTime {
    // Up to this age the tolerance is constant.
    let pivot = (refresh * 100).as_secs_f64();
    let oldest = present.since(earliest).as_secs_f64() + pivot;
    let youngest = present.since(latest).as_secs_f64() + pivot;
    let age = Span::from_secs_f64((oldest * youngest).sqrt() - pivot);
    (present - age).clamp(earliest + STEP, latest - STEP)
}

#[cfg(test)]
mod tests;
