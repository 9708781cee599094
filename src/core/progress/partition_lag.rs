//! A partition's watermarks beside a commit. Lag is computed here and nowhere else.

use std::sync::Arc;

use super::stamp::{Stamp, Unread};
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::cluster::samples::{PartitionSamples, Watermarks};
use crate::core::cluster::timeline::Search;

/// A lag up to this size that stands still is worth a fetch at once.
const SMALL_LAG: i64 = 100;
/// Each transactional producer can leave a marker at the end of a partition.
const MOST_MARKERS: i64 = 10;
/// More transactions than this in a row are not taken to have all been aborted.
const MOST_ABORTS: u8 = 3;

/// What is known of the first offset that may hold an unread record.
#[derive(Clone, Copy, Debug, PartialEq)]
enum NextOffset {
    /// It is taken for a record, unless so few are left that all may be markers.
    Unverified,
    /// It is no marker: it was written while no transaction was open, or the partition has none.
    NoMarker,
    /// It may have been a marker through a quiet spell, and now others follow. As a record it is as
    /// old as the spell, and as a marker it does not count. So the age is unknown.
    MarkerBeforeAPause,
    /// A fetch showed a record there.
    Record,
    /// The client seems to commit the offset that it has just read, and this is the last record. Or
    /// a late commit has gone back from the end.
    ProbablyRead,
}

/// What a share group has finished beyond its first unfinished offset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finished {
    pub count: i64,
    /// How many offsets retention has deleted before they were finished.
    pub deleted_unfinished: i64,
    /// The first that is neither finished nor deleted.
    pub next_unfinished: i64,
}

/// How far behind one commit was at one sample.
#[derive(Clone, Debug)]
pub struct PartitionLag {
    /// Shared by all the groups that read the partition.
    watermarks: Arc<Watermarks>,
    commit: i64,
    /// Negative while in doubt. See `doubt_a_new_loss`.
    lost: i64,
    /// The first offset that may hold an unread record: past what was deleted, and known markers.
    next: i64,
    next_is: NextOffset,
    /// When that offset was written. While it may be a marker, the earliest that it can have been.
    written_at: Option<Instant>,
    /// Whether look-ups left that in doubt. See `Search::Unconfirmed`.
    is_unconfirmed: bool,
    /// Since when it has been readable.
    readable_since: Option<Instant>,
    readable_from_the_start: bool,
    /// For how much of that time Kafka was out of reach.
    blind_millis: u32,
    /// Whether Kafka was out of reach while this commit stood, or just before lagtail first saw it.
    met_an_outage: bool,
    /// How long the commit had stood when the sample came.
    stood_millis: u32,
    /// Whether neither the commit nor the end moved since the previous sample.
    still: bool,
    shortfall_noted: bool,
    /// Whether a transaction was seen open while this commit stood.
    saw_transaction: bool,
    /// At how many samples more had become readable while this commit stood.
    arrivals: u8,
    /// Whether members have long left alone what may be aborted transactions.
    is_left_alone: bool,
    /// How many owners have given the partition up while records waited at this commit.
    former_owners: u8,
    /// How many offsets past the commit a share group has finished.
    finished_ahead: i32,
    stamp: Stamp,
    previous: Option<Box<Self>>,
}

impl PartitionLag {
    pub fn new(
        commit: i64,
        stood_for: Span,
        watermarks: &Arc<Watermarks>,
        previous: Option<&Self>,
        rules: &Rules,
    ) -> Self {
        let bounds = watermarks.bounds;
        let end_moved = previous.is_some_and(|previous| previous.end() != bounds.end);
        let mut lag = Self {
            watermarks: watermarks.clone(),
            commit,
            lost: 0,
            next: commit,
            next_is: NextOffset::Unverified,
            written_at: None,
            is_unconfirmed: false,
            readable_since: None,
            blind_millis: 0,
            met_an_outage: false,
            readable_from_the_start: previous.is_none(),
            stood_millis: stood_for.as_u32_millis(),
            still: stood_for >= rules.refresh && !end_moved,
            shortfall_noted: false,
            saw_transaction: bounds.stable < bounds.end,
            arrivals: 0,
            is_left_alone: false,
            former_owners: 0,
            finished_ahead: 0,
            stamp: Stamp::default(),
            previous: None,
        };

        if let Some(previous) = previous {
            lag.met_an_outage =
                lag.sampled_at().since(previous.sampled_at()) > rules.max_sample_age;
            if previous.commit == commit {
                lag.continue_from(previous, rules);
            } else if previous.commit < commit {
                lag.stamp = previous.stamp.carried_on();
            }
            if lag.next == previous.end() && previous.stable() == previous.end() {
                lag.next_is = NextOffset::NoMarker;
            }
        }
        lag.pass_deleted_offsets(bounds.start);
        lag
    }

    fn continue_from(&mut self, previous: &Self, rules: &Rules) {
        self.blind_millis = previous.blind_millis;
        if self.met_an_outage {
            let blind = self.sampled_at().since(previous.sampled_at()) - rules.refresh;
            self.blind_millis = self.blind_millis.saturating_add(blind.as_u32_millis());
        }
        self.met_an_outage |= previous.met_an_outage;

        self.lost = previous.lost.abs();
        self.next = previous.next;
        self.next_is = previous.next_is;
        self.readable_since = previous.readable_since;
        self.readable_from_the_start = previous.readable_from_the_start;
        self.shortfall_noted = previous.shortfall_noted;
        self.former_owners = previous.former_owners;
        self.is_left_alone = previous.is_left_alone && self.end() == previous.end();
        self.stamp = previous.stamp;
        self.saw_transaction |= previous.saw_transaction;
        self.arrivals = previous
            .arrivals
            .saturating_add(u8::from(self.stable() > previous.stable()));
        if !previous.may_be_marker() {
            self.written_at = previous.written_at;
        }

        if self.end() > previous.end() && previous.may_be_nothing() {
            // Whatever was there, the wait for real records begins now.
            self.readable_since = None;
            self.readable_from_the_start = false;
            if previous.next_is == NextOffset::ProbablyRead {
                self.next_is = NextOffset::Record;
            } else if previous.still {
                self.next_is = NextOffset::MarkerBeforeAPause;
            }
        }
    }

    fn pass_deleted_offsets(&mut self, start: i64) {
        let deleted = start - self.next;
        let first_may_be_marker = matches!(
            self.next_is,
            NextOffset::Unverified | NextOffset::MarkerBeforeAPause
        );
        let may_be_no_loss =
            self.lost == 0 && (self.may_be_nothing() || (deleted == 1 && first_may_be_marker));
        if deleted > 0 && !may_be_no_loss {
            self.lost += deleted;
        }
        self.skip_to(start);
    }

    /// A share group finishes records in any order, so these neither wait nor can be lost.
    pub fn leave_out(&mut self, finished: Finished, previous: Option<&Self>) {
        self.finished_ahead = finished.count.try_into().unwrap_or(i32::MAX);
        self.lost = self.lost.min(finished.deleted_unfinished);
        self.skip_to(finished.next_unfinished);
        if self.offsets() == 0 {
            self.skip_to(self.end());
        }
        // It has not stood still, although one record is still out.
        if previous.is_some_and(|previous| previous.finished_ahead < self.finished_ahead) {
            self.readable_since = None;
            self.readable_from_the_start = false;
        }
    }

    /// For a topic whose readers delete what they have just committed. The sample can show that
    /// deletion before the commit is known, so a loss counts only if the next sample confirms it.
    pub fn doubt_a_new_loss(&mut self, previous: Option<&Self>) {
        let is_confirmed = previous.is_some_and(|it| it.lost != 0 && self.commit < it.next);
        if !is_confirmed {
            self.lost = -self.lost;
        }
    }

    /// How many offsets were deleted unread between the two samples.
    pub fn lost_since(&self, previous: &Self) -> i64 {
        if previous.lost().is_none() {
            self.lost.max(0)
        } else if self.commit == previous.commit {
            (self.lost - previous.lost).max(0)
        } else {
            self.lost.min(self.next - previous.next).max(0)
        }
    }

    /// Keeps `previous` for serving, if the commit has moved on to an offset that is not timed.
    pub fn keep_previous_until_timed(&mut self, previous: Option<&Self>) {
        if let Some(previous) = previous
            && previous.is_timed()
            && previous.written_at.is_some()
            && previous.commit < self.commit
            && self.needs_time()
        {
            self.previous = Some(Box::new(previous.clone()));
        }
    }

    /// The previous sample's lag. It is served until probes have timed this one, for one refresh
    /// at most, so that seconds have no gaps and always belong to the offsets beside them.
    pub fn previous(&self) -> Option<&Self> {
        self.previous.as_deref()
    }

    /// Takes in whatever the partition's samples and probes now tell about this offset. Returns
    /// the time to look up next, if that would help.
    pub fn learn(
        &mut self,
        samples: &PartitionSamples,
        rules: &Rules,
        now: Now,
    ) -> Option<BrokerTime> {
        self.learn_from_fetches(samples, rules, now);
        if samples.has_plain_writes()
            && matches!(
                self.next_is,
                NextOffset::Unverified | NextOffset::MarkerBeforeAPause
            )
        {
            self.next_is = NextOffset::NoMarker;
            self.written_at = None;
        }

        if self.next >= self.stable() {
            self.readable_since = None;
            self.readable_from_the_start = false;
        } else if self.readable_since.is_none() {
            self.readable_since = Some(self.sampled_at());
            self.blind_millis = 0;
        }

        self.is_unconfirmed = false;
        if self.may_be_marker() {
            self.written_at = samples.timeline().arrived_after(self.next);
        } else if self.needs_time() {
            match samples.timeline().search(self.next, now, rules.refresh) {
                Search::Found(at) => self.written_at = Some(at),
                Search::Unconfirmed { ask, .. } if self.next_is != NextOffset::Record => {
                    self.is_unconfirmed = true;
                    return ask;
                }
                Search::Ask(time) => return Some(time),
                Search::Unconfirmed { .. } | Search::Hopeless => {}
            }
        }
        self.previous = None;

        let unread = match self.written_at {
            Some(written_at) if !self.may_be_marker() => Some(Unread {
                offset: self.next,
                written_at,
                stood_for: self.stood_for(),
            }),
            _ => None,
        };
        self.stamp.learn(unread, samples, rules, now)
    }

    /// The earliest that the oldest unread record's own timestamp can be.
    pub fn stamped_at(&self) -> Option<Instant> {
        self.stamp.earliest(self.written_at?)
    }

    /// Whether a look-up should give that timestamp.
    pub fn wants_stamp(&self) -> bool {
        self.stamp.is_wanted()
    }

    fn learn_from_fetches(&mut self, samples: &PartitionSamples, rules: &Rules, now: Now) {
        while !matches!(self.next_is, NextOffset::Record | NextOffset::ProbablyRead)
            && let Some(gap) = samples.gap_at(self.next)
        {
            self.skip_to(gap.until);
            if let Some(timestamp) = gap.next_record {
                self.next_is = NextOffset::Record;
                let is_usable =
                    timestamp.is_set() && timestamp <= now.broker_time() + rules.refresh;
                self.written_at = is_usable.then(|| now.instant_at(timestamp));
                if let Some(at) = self.written_at {
                    self.stamp = Stamp::exact(at, at);
                }
            }
        }
    }

    fn skip_to(&mut self, offset: i64) {
        if offset > self.next {
            self.next = offset;
            self.next_is = NextOffset::Unverified;
            self.written_at = None;
            self.stamp = self.stamp.carried_on();
        }
    }

    pub fn watermarks(&self) -> &Arc<Watermarks> {
        &self.watermarks
    }

    pub fn sampled_at(&self) -> Instant {
        self.watermarks.answered_at
    }

    pub fn commit(&self) -> i64 {
        self.commit
    }

    pub fn stable(&self) -> i64 {
        self.watermarks.bounds.stable
    }

    pub fn former_owners(&self) -> u8 {
        self.former_owners
    }

    pub fn count_former_owner(&mut self) {
        self.former_owners = self.former_owners.saturating_add(1);
    }

    pub fn end(&self) -> i64 {
        self.watermarks.bounds.end
    }

    pub fn next_offset(&self) -> i64 {
        self.next
    }

    /// How long the commit had stood when the sample came.
    pub fn stood_for(&self) -> Span {
        Span::from_millis(self.stood_millis.into())
    }

    /// When the commit was made.
    pub fn moved_at(&self) -> Instant {
        self.sampled_at() - self.stood_for()
    }

    /// The lag, as Kafka's own tool counts it.
    pub fn offsets(&self) -> i64 {
        (self.end() - self.commit)
            .saturating_sub(self.finished_ahead.into())
            .max(0)
    }

    /// Offsets that were deleted before they were read. `None` while that is in doubt.
    pub fn lost(&self) -> Option<i64> {
        (self.lost >= 0).then_some(self.lost)
    }

    /// Since when there have been records that even a read_committed consumer could read.
    pub fn waiting_since(&self) -> Option<Instant> {
        let may_be_nothing =
            self.next_is == NextOffset::ProbablyRead || self.may_be_markers_up_to(self.stable());
        if may_be_nothing {
            None
        } else {
            self.readable_since
        }
    }

    /// How long they have waited, less the time in which Kafka was out of reach.
    pub fn waited(&self, rules: &Rules, now: Now) -> Option<Span> {
        let seen_until = now.instant.min(self.sampled_at() + rules.refresh);
        Some(seen_until.since(self.waiting_since()?) - Span::from_millis(self.blind_millis.into()))
    }

    pub fn met_an_outage(&self) -> bool {
        self.met_an_outage
    }

    pub fn note_outage(&mut self) {
        self.met_an_outage = true;
    }

    /// Whether all that waits may be a few aborted transactions. Only a fetch can tell.
    pub fn may_be_aborted(&self) -> bool {
        self.saw_transaction && self.arrivals <= MOST_ABORTS && self.next_is != NextOffset::Record
    }

    /// The group has members, which would never commit past aborted records.
    pub fn suspect_aborts(&mut self, rules: &Rules) {
        let waited = self
            .readable_since
            .map(|since| self.sampled_at().since(since));
        self.is_left_alone |= waited >= Some(rules.status_window) && self.may_be_aborted();
    }

    fn is_probably_aborted(&self) -> bool {
        self.is_left_alone && self.may_be_aborted()
    }

    /// Whether they were already waiting at this commit when lagtail first looked.
    pub fn was_waiting_from_the_start(&self) -> bool {
        self.readable_from_the_start
    }

    fn may_be_markers_up_to(&self, end: i64) -> bool {
        let most = if self.still { MOST_MARKERS } else { 1 };
        self.next_is == NextOffset::Unverified && (1..=most).contains(&(end - self.next))
    }

    fn may_be_marker(&self) -> bool {
        self.may_be_markers_up_to(self.end())
    }

    /// Whether there is lag, but perhaps no record that the group has yet to read.
    pub fn may_be_nothing(&self) -> bool {
        self.may_be_marker() || self.is_probably_read() || self.is_probably_aborted()
    }

    pub fn is_probably_read(&self) -> bool {
        self.next_is == NextOffset::ProbablyRead
    }

    /// True once for a commit that points at the last record, and was made after that was written.
    pub fn note_shortfall(&mut self, rules: &Rules, now: Now) -> bool {
        // An outage stops a sound client anywhere, and it needs a while to come back.
        if self.met_an_outage && self.waited(rules, now) < Some(rules.short_watch()) {
            return false;
        }
        let is_at_the_last_record = self.next_is == NextOffset::Record
            && self.commit == self.next
            && self.end() == self.next + 1;
        let is_new = !self.shortfall_noted
            && is_at_the_last_record
            && self.written_at.is_some_and(|at| at <= self.moved_at());
        self.shortfall_noted |= is_new;
        is_new
    }

    pub fn fell_short(&self) -> bool {
        self.shortfall_noted
    }

    /// Whether the commit has been seen to stay one short for longer than any hiccup.
    pub fn has_rested_one_short(&self, rules: &Rules) -> bool {
        let rested = match self.readable_since {
            _ if self.readable_from_the_start && !self.met_an_outage => self.stood_for(),
            Some(since) => {
                self.sampled_at().since(since) - Span::from_millis(self.blind_millis.into())
            }
            None => Span::ZERO,
        };
        self.is_probably_read() && rested >= rules.short_watch()
    }

    pub fn take_as_read(&mut self) {
        self.next_is = NextOffset::ProbablyRead;
    }

    /// A late commit excuses its records only while their reader stays, so that is decided anew.
    pub fn withdraw_excuse(&mut self) {
        if self.is_probably_read() && !self.shortfall_noted {
            self.next_is = NextOffset::Unverified;
        }
    }

    /// Whether the age is known for good.
    pub fn is_timed(&self) -> bool {
        self.next >= self.end() || (self.written_at.is_some() && !self.may_be_marker())
    }

    /// Whether it needs any before the next sample, or would if its group had members or its excuse
    /// were withdrawn.
    pub fn may_need_probes(&self, rules: &Rules) -> bool {
        !self.is_timed()
            || self.wants_stamp()
            || self.needs_fetch(true, rules)
            || self.is_probably_read()
    }

    /// Whether the timeline, or a look-up for it, can give the age.
    pub fn needs_time(&self) -> bool {
        let takes_a_fetch = self.next_is == NextOffset::MarkerBeforeAPause;
        !self.is_timed() && !self.may_be_marker() && !takes_a_fetch
    }

    /// Whether a fetch should tell records from markers, aborted records and holes. For a group
    /// with members that is done for any lag, before it would be called stalled.
    pub fn needs_fetch(&self, has_members: bool, rules: &Rules) -> bool {
        let Some(readable_since) = self.readable_since else {
            return false;
        };
        match self.next_is {
            NextOffset::Record | NextOffset::ProbablyRead => false,
            NextOffset::MarkerBeforeAPause => true,
            _ if self.is_unconfirmed => true,
            NextOffset::Unverified | NextOffset::NoMarker => {
                let waited = if self.readable_from_the_start {
                    self.stood_for()
                } else {
                    self.sampled_at().since(readable_since)
                };
                let is_small = self.end() - self.next <= SMALL_LAG;
                (self.still && is_small) || (has_members && waited >= rules.short_watch())
            }
        }
    }

    /// The age of the oldest unread record. It grows only while the group is still at this commit.
    pub fn age(&self, latest_commit: Option<i64>, rules: &Rules, now: Now) -> Option<Span> {
        if self.next >= self.end() {
            return Some(Span::ZERO);
        }
        if self.is_probably_read() || self.is_probably_aborted() {
            return None;
        }
        let as_of = if latest_commit == Some(self.commit) {
            now.instant
        } else {
            self.sampled_at()
        };
        let age = as_of.since(self.written_at?);
        if self.may_be_marker() {
            // The truth is between 0 and this, so the middle is right while that is short.
            return (age <= rules.refresh * 2).then_some(age / 2);
        }
        Some(age)
    }

    /// How old the oldest unread record was just after the commit was made.
    pub fn delay_at_commit(&self) -> Option<Span> {
        if self.waiting_since().is_none() {
            return Some(Span::ZERO);
        }
        Some(self.sampled_at().since(self.written_at?) - self.stood_for())
    }
}
