//! A partition's watermarks beside a commit. Lag is computed here and nowhere else.

use crate::core::cluster::samples::{PartitionSamples, Watermarks};
use crate::core::cluster::timeline::Search;
use crate::core::observation::Bounds;
use crate::core::rules::Rules;
use crate::core::time::{BrokerTime, Instant, Now, Span};

/// A lag up to this size may be nothing but markers and aborted records, and is worth a fetch.
const SMALL_LAG: i64 = 100;

/// What is known of the first offset that may hold an unread record.
#[derive(Clone, Copy, Debug, PartialEq)]
enum NextOffset {
    /// It is taken for a record, unless it is the last and so may be a transaction's marker.
    Unverified,
    /// It stood alone through a quiet spell, and now others follow. As a record it is as old as
    /// the spell; as a marker it does not count. So the age is unknown.
    Doubtful,
    /// A fetch showed a record there.
    Record,
}

/// How far behind one commit was at one sample.
#[derive(Clone, Debug)]
pub struct PartitionLag {
    sampled_at: Instant,
    commit: i64,
    bounds: Bounds,
    /// The first offset that may hold an unread record: past what was deleted, and known markers.
    next: i64,
    next_is: NextOffset,
    written_at: Option<Instant>,
    waiting_since: Option<Instant>,
    waiting_from_the_start: bool,
    /// Whether neither the commit nor the end moved since the previous sample.
    still: bool,
    stand_in: Option<Box<Self>>,
}

impl PartitionLag {
    /// `standing` says that the commit is more than a refresh old.
    pub fn new(
        commit: i64,
        watermarks: &Watermarks,
        previous: Option<&Self>,
        standing: bool,
    ) -> Self {
        let bounds = watermarks.bounds;
        let end_moved = previous.is_some_and(|previous| previous.bounds.end != bounds.end);
        let mut lag = Self {
            sampled_at: watermarks.answered_at,
            commit,
            bounds,
            next: commit,
            next_is: NextOffset::Unverified,
            written_at: None,
            waiting_since: None,
            waiting_from_the_start: previous.is_none(),
            still: standing && !end_moved,
            stand_in: None,
        };

        if let Some(previous) = previous
            && previous.commit == commit
        {
            lag.next = previous.next;
            lag.next_is = previous.next_is;
            lag.written_at = previous.written_at;
            lag.waiting_since = previous.waiting_since;
            lag.waiting_from_the_start = previous.waiting_from_the_start;
            if previous.may_be_marker() && previous.still && bounds.end > previous.bounds.end {
                lag.next_is = NextOffset::Doubtful;
                lag.written_at = None;
            }
        }
        lag.skip_to(bounds.start);
        lag
    }

    /// Makes `previous` the stand-in, if the commit has moved on to an offset that is not timed.
    pub fn stand_on(&mut self, previous: Option<&Self>) {
        if let Some(previous) = previous
            && previous.written_at.is_some()
            && previous.commit < self.commit
            && self.needs_time()
        {
            self.stand_in = Some(Box::new(previous.clone()));
        }
    }

    /// The previous sample's lag. It is served until probes have timed this one, for one refresh
    /// at most, so that seconds have no gaps and always belong to the offsets beside them.
    pub fn stand_in(&self) -> Option<&Self> {
        self.stand_in.as_deref()
    }

    /// Takes in whatever the partition's samples and probes now tell about this offset. Returns
    /// the time to look up next, if that would help.
    pub fn learn(
        &mut self,
        samples: &PartitionSamples,
        rules: &Rules,
        now: Now,
    ) -> Option<BrokerTime> {
        self.learn_from_fetches(samples, now);
        if self.next_is == NextOffset::Doubtful && samples.has_plain_writes() {
            self.next_is = NextOffset::Unverified;
        }

        if self.waiting() == 0 {
            self.waiting_since = None;
            self.waiting_from_the_start = false;
        } else if self.waiting_since.is_none() {
            self.waiting_since = Some(self.sampled_at);
        }

        if self.needs_time() {
            match samples.timeline().search(self.next, now, rules.refresh) {
                Search::Found(at) => self.written_at = Some(at),
                Search::Ask(time) => return Some(time),
                Search::Hopeless => {}
            }
        }
        self.stand_in = None;
        None
    }

    fn learn_from_fetches(&mut self, samples: &PartitionSamples, now: Now) {
        while self.next_is != NextOffset::Record
            && let Some(gap) = samples.gap_at(self.next)
        {
            self.skip_to(gap.until);
            if let Some(timestamp) = gap.next_record {
                self.next_is = NextOffset::Record;
                self.written_at = timestamp.is_set().then(|| now.instant_at(timestamp));
            }
        }
    }

    fn skip_to(&mut self, offset: i64) {
        if offset > self.next {
            self.next = offset;
            self.next_is = NextOffset::Unverified;
            self.written_at = None;
        }
    }

    pub fn sampled_at(&self) -> Instant {
        self.sampled_at
    }

    pub fn commit(&self) -> i64 {
        self.commit
    }

    pub fn end(&self) -> i64 {
        self.bounds.end
    }

    pub fn next_offset(&self) -> i64 {
        self.next
    }

    /// The lag, as Kafka's own tool counts it.
    pub fn offsets(&self) -> i64 {
        (self.bounds.end - self.commit).max(0)
    }

    /// Offsets that were deleted before they were read.
    pub fn lost(&self) -> i64 {
        (self.bounds.start - self.commit).max(0)
    }

    /// Offsets that even a read_committed consumer could read now. One alone may be a marker.
    pub fn waiting(&self) -> i64 {
        match self.bounds.stable - self.next {
            1 if self.next_is != NextOffset::Record => 0,
            readable => readable.max(0),
        }
    }

    /// Since when records have been seen waiting at this commit.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.waiting_since
    }

    /// Whether records were already waiting at this commit when lagtail first looked.
    pub fn was_waiting_from_the_start(&self) -> bool {
        self.waiting_from_the_start
    }

    /// Whether all that is unread is one offset, which may be a transaction's marker.
    pub fn may_be_marker(&self) -> bool {
        self.bounds.end - self.next == 1 && self.next_is != NextOffset::Record
    }

    /// Whether the age is known.
    pub fn is_timed(&self) -> bool {
        self.next >= self.bounds.end || (self.written_at.is_some() && !self.may_be_marker())
    }

    /// Whether the timeline, or a look-up for it, can give the age.
    pub fn needs_time(&self) -> bool {
        !self.is_timed() && !self.may_be_marker() && self.next_is != NextOffset::Doubtful
    }

    /// Whether a fetch should tell records from markers.
    pub fn needs_fetch(&self) -> bool {
        let is_readable = self.next < self.bounds.stable;
        match self.next_is {
            NextOffset::Unverified => {
                is_readable && self.still && self.bounds.end - self.next <= SMALL_LAG
            }
            NextOffset::Doubtful => is_readable,
            NextOffset::Record => false,
        }
    }

    /// The age of the oldest unread record. It grows only while the group is still at this commit.
    pub fn age(&self, latest_commit: Option<i64>, now: Now) -> Option<Span> {
        if self.next >= self.bounds.end {
            return Some(Span::ZERO);
        }
        if self.may_be_marker() {
            return None;
        }
        let as_of = if latest_commit == Some(self.commit) {
            now.instant
        } else {
            self.sampled_at
        };
        Some(as_of.since(self.written_at?))
    }
}
