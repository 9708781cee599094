//! An end offset paired with the commit that was held when it was sampled. Lag is computed here and nowhere else.

use super::Millis;
use super::logs::{PartitionLog, Sample};
use super::rules::Rules;
use super::timeline::Search;

/// A lag up to this size may be nothing but transaction markers and aborted records, and is worth a fetch.
const SMALL_LAG: i64 = 100;

#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub at: Millis,
    pub commit: i64,
    start: i64,
    stable: i64,
    end: i64,
    /// The first offset that may hold an unread record: past what was deleted, and past known markers.
    pub next: i64,
    /// When the record at `next` was written; 0 until known. Sentinels keep this struct small.
    written_at: Millis,
    /// Since when records have been seen waiting at this commit; 0 if none are.
    waiting_since: Millis,
    /// The previous reading's age in seconds, served for one refresh while probes look for this one's; or NaN.
    previous_age: f32,
    /// Whether a fetch showed a record at `next`.
    confirmed: bool,
    /// Whether neither the commit nor the end moved since the previous reading.
    still: bool,
    /// Whether records were already waiting at this commit when lagtail first looked.
    pub waiting_from_the_start: bool,
}

impl Reading {
    /// `standing` says that the commit is more than a refresh old.
    pub fn pair(commit: i64, sample: Sample, previous: Option<&Self>, standing: bool) -> Self {
        let mut reading = Self {
            at: sample.at,
            commit,
            start: sample.start,
            stable: sample.stable,
            end: sample.end,
            next: commit,
            written_at: 0,
            waiting_since: 0,
            previous_age: f32::NAN,
            confirmed: false,
            still: standing && previous.is_none_or(|previous| previous.end == sample.end),
            waiting_from_the_start: previous.is_none(),
        };
        match previous {
            Some(previous) if previous.commit == commit => {
                reading.next = previous.next;
                reading.written_at = previous.written_at;
                reading.waiting_since = previous.waiting_since;
                reading.confirmed = previous.confirmed;
                reading.waiting_from_the_start = previous.waiting_from_the_start;
                // Timing a lone offset that may be a marker would charge a whole quiet spell to the records after it.
                if previous.may_be_marker() && previous.still && sample.end > previous.end {
                    reading.skip_to(previous.next + 1);
                }
            }
            Some(previous) if previous.written_at != 0 && previous.commit < commit => {
                reading.previous_age = (previous.at - previous.written_at).max(0) as f32 / 1000.0;
            }
            _ => {}
        }
        reading.skip_to(sample.start);
        reading
    }

    fn skip_to(&mut self, offset: i64) {
        if offset > self.next {
            self.next = offset;
            self.written_at = 0;
            self.confirmed = false;
        }
    }

    /// Takes in whatever the partition's samples, probes and fetches now tell about this offset.
    /// Returns the time to look up next, if that would help.
    pub fn learn(&mut self, log: &PartitionLog, rules: &Rules, now: Millis) -> Option<Millis> {
        while let Some(inspection) = log.inspection(self.next).filter(|_| !self.confirmed) {
            self.skip_to(inspection.until);
            if let Some(timestamp) = inspection.record_timestamp {
                self.written_at = timestamp.max(0);
                self.confirmed = true;
            }
        }
        if self.waiting() == 0 {
            self.waiting_since = 0;
            self.waiting_from_the_start = false;
        } else if self.waiting_since == 0 {
            self.waiting_since = self.at;
        }
        match self
            .needs_time()
            .then(|| log.timeline.search(self.next, now, rules.refresh))?
        {
            Search::Found(at) => self.written_at = at.max(1),
            Search::Ask(time) => return Some(time),
            Search::Hopeless => {}
        }
        None
    }

    pub fn lag(&self) -> i64 {
        (self.end - self.commit).max(0)
    }

    pub fn lost(&self) -> i64 {
        (self.start - self.commit).max(0)
    }

    pub fn end(&self) -> i64 {
        self.end
    }

    /// Offsets that even a read_committed consumer could read now.
    pub fn waiting(&self) -> i64 {
        if self.may_be_marker() {
            0
        } else {
            (self.stable - self.next).max(0)
        }
    }

    pub fn waiting_since(&self) -> Option<Millis> {
        (self.waiting_since != 0).then_some(self.waiting_since)
    }

    pub fn may_be_marker(&self) -> bool {
        self.end - self.next == 1 && !self.confirmed
    }

    pub fn needs_time(&self) -> bool {
        self.written_at == 0 && self.next < self.end && !self.may_be_marker()
    }

    pub fn needs_fetch(&self) -> bool {
        self.still
            && !self.confirmed
            && self.next < self.stable
            && self.end - self.next <= SMALL_LAG
    }

    /// The age of the oldest unread record. It grows with the clock only while the group is still at this commit.
    pub fn age(&self, latest_commit: i64, now: Millis) -> Option<Millis> {
        let as_of = if latest_commit == self.commit {
            now
        } else {
            self.at
        };
        match self.written_at {
            _ if self.next >= self.end => Some(0),
            _ if self.may_be_marker() => None,
            0 => self
                .previous_age
                .is_finite()
                .then_some((f64::from(self.previous_age) * 1000.0) as Millis),
            written_at => Some((as_of - written_at).max(0)),
        }
    }
}
