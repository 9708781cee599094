//! One group's committed offset on one partition.

use std::num::NonZeroU32;

use super::cadence::{Cadence, LONG_PAUSE};
use super::partition_lag::PartitionLag;
use super::rates::{OffsetWindow, Track};
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::cluster::context::Round;

/// What a commit says: an offset, that there is none, or nothing that can be trusted.
///
/// It is packed into one number, since these are most of lagtail's memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CommitValue(i64);

impl CommitValue {
    pub const NONE: Self = Self(-1);
    pub const UNKNOWN: Self = Self(-2);

    /// Any negative offset means "none", as it does to Kafka.
    pub fn new(offset: i64) -> Self {
        if offset < 0 { Self::NONE } else { Self(offset) }
    }

    fn offset(self) -> Option<i64> {
        (self.0 >= 0).then_some(self.0)
    }
}

/// A commit as it is written, and the round of sampling in which it arrived.
#[derive(Clone, Copy)]
pub struct NewCommit {
    pub value: CommitValue,
    pub at: BrokerTime,
    pub round: Option<Round>,
}

/// How a commit relates to the one before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommitKind {
    First,
    Rewind {
        from: i64,
        to: i64,
    },
    /// It moved on, or stayed. What was unread began at `from`.
    Ordinary {
        from: i64,
    },
}

/// Whether a client's commits stop one short of the end when the partition goes quiet.
#[derive(Clone, Copy, PartialEq)]
enum OffByOne {
    Unknown,
    No,
    /// It used to reach the end, and has now stopped one short.
    Once,
    /// It has stopped one short, as any client does if it and the producers pause together.
    Probably,
    Yes,
}

/// The latest commit, how often commits come, and the lag as of the latest sample.
pub struct CommittedOffset {
    partition: i32,
    value: CommitValue,
    committed_at: BrokerTime,
    moved_at: BrokerTime,
    cadence: Cadence,
    took_one_step: bool,
    off_by_one: OffByOne,
    /// The latest round of sampling during which the value changed, and the value before that.
    overtaken_in: Option<NonZeroU32>,
    overtaken_value: CommitValue,
    /// Boxed, so that the log's copy of an offset stays small while a polled one is served.
    sampled: Option<Box<Sampled>>,
}

/// What the samples of its partition have shown of a committed offset.
struct Sampled {
    lag: PartitionLag,
    track: Track,
}

impl CommittedOffset {
    pub fn new(partition: i32, commit: NewCommit) -> Self {
        let mut committed = Self {
            partition,
            value: CommitValue::NONE,
            committed_at: commit.at,
            moved_at: commit.at,
            cadence: Cadence::default(),
            took_one_step: false,
            off_by_one: OffByOne::Unknown,
            overtaken_in: None,
            overtaken_value: CommitValue::NONE,
            sampled: None,
        };
        committed.record(commit);
        committed
    }

    pub fn record(&mut self, commit: NewCommit) -> CommitKind {
        let kind = match (self.offset(), commit.value.offset()) {
            (None, _) => CommitKind::First,
            (Some(old), Some(new)) if new < old => CommitKind::Rewind { from: old, to: new },
            (Some(old), _) => {
                let passed_over = self.lag().filter(|lag| lag.commit() == old);
                CommitKind::Ordinary {
                    from: passed_over.map_or(old, PartitionLag::next_offset),
                }
            }
        };

        let is_repeated = commit.value == self.value;
        let pause = commit.at.since(self.committed_at);
        self.cadence
            .observe(pause, !is_repeated && self.was_idle(), commit.at);
        self.committed_at = commit.at;

        if !is_repeated {
            self.move_to(commit);
        }
        kind
    }

    /// Whether the samples show that no record has been waiting long at this commit.
    fn was_idle(&self) -> bool {
        self.lag().is_some_and(|lag| {
            let waited = lag
                .waiting_since()
                .map(|since| lag.sampled_at().since(since));
            waited < Some(LONG_PAUSE / 2) && !lag.was_waiting_from_the_start()
        })
    }

    fn move_to(&mut self, commit: NewCommit) {
        if let Some(round) = commit.round
            && self.overtaken_in != Some(round.number)
            && commit.at > round.began.broker_time()
        {
            self.overtaken_in = Some(round.number);
            self.overtaken_value = self.value;
        }
        if !self.lag().is_some_and(PartitionLag::fell_short) {
            match self.off_by_one {
                OffByOne::Once => self.off_by_one = OffByOne::No,
                OffByOne::Probably => self.off_by_one = OffByOne::Unknown,
                _ => {}
            }
        }
        self.took_one_step = self.value.0.checked_add(1) == commit.value.offset();
        self.value = commit.value;
        self.moved_at = commit.at;
        if self.offset().is_none() {
            self.sampled = None;
        }
    }

    pub fn partition(&self) -> i32 {
        self.partition
    }

    /// Whether there is a commit, even one that cannot be trusted.
    pub fn exists(&self) -> bool {
        self.value != CommitValue::NONE
    }

    pub fn value(&self) -> CommitValue {
        self.value
    }

    pub fn offset(&self) -> Option<i64> {
        self.value.offset()
    }

    /// The offset that was committed when the current round of sampling began.
    pub fn offset_at_start_of(&self, round: Round) -> Option<i64> {
        if self.overtaken_in == Some(round.number) {
            self.overtaken_value.offset()
        } else {
            self.offset()
        }
    }

    pub fn committed_at(&self) -> BrokerTime {
        self.committed_at
    }

    /// When the offset last changed, or the earliest time at which it is known to have been this.
    pub fn moved_at(&self) -> BrokerTime {
        self.moved_at
    }

    pub fn cadence(&self) -> &Cadence {
        &self.cadence
    }

    /// Whether the client commits the offset that it has just read, and not the next.
    pub fn is_off_by_one(&self) -> bool {
        // With commits on a slow timer, a record that came just before one looks the same.
        self.off_by_one == OffByOne::Yes && self.cadence.patience().is_none()
    }

    /// Learns from the latest lag where the commits come to rest. Returns whether this one rests
    /// one short.
    pub fn detect_off_by_one(&mut self, has_members: bool, rules: &Rules, now: Now) -> bool {
        let is_steady = self.cadence.interval().is_some();
        let Some(Sampled { lag, .. }) = self.sampled.as_deref_mut() else {
            return false;
        };
        lag.withdraw_excuse();
        if lag.commit() == lag.end() && lag.end() > 0 {
            self.off_by_one = OffByOne::No;
        }

        // One commit from outside the group shows no habit.
        let fell_short = (has_members || is_steady) && lag.note_shortfall(rules, now);
        if fell_short {
            self.off_by_one = match self.off_by_one {
                OffByOne::No => OffByOne::Once,
                // Before lagtail came, it may well have reached the end.
                OffByOne::Unknown if lag.was_waiting_from_the_start() || !is_steady => {
                    OffByOne::Unknown
                }
                OffByOne::Unknown => OffByOne::Probably,
                _ => OffByOne::Yes,
            };
            if self.off_by_one != OffByOne::Once {
                lag.take_as_read();
            }
        }
        let has_rested = lag.has_rested_one_short(rules);
        if has_rested && self.off_by_one == OffByOne::Probably {
            self.off_by_one = OffByOne::Yes;
        }
        has_rested
    }

    pub fn confirm_off_by_one(&mut self) {
        if self.lag().is_some_and(PartitionLag::is_probably_read) {
            self.off_by_one = OffByOne::Yes;
        }
    }

    /// As of the latest sample, however old that is.
    pub fn lag(&self) -> Option<&PartitionLag> {
        Some(&self.sampled.as_ref()?.lag)
    }

    pub fn lag_mut(&mut self) -> Option<&mut PartitionLag> {
        Some(&mut self.sampled.as_mut()?.lag)
    }

    pub fn fresh_lag(&self, rules: &Rules, now: Now) -> Option<&PartitionLag> {
        self.lag()
            .filter(|lag| rules.is_fresh(lag.sampled_at(), now))
    }

    /// The lag to serve. See `PartitionLag::previous`.
    pub fn served_lag(&self, rules: &Rules, now: Now) -> Option<&PartitionLag> {
        let latest = self.fresh_lag(rules, now)?;
        let previous = latest
            .previous()
            .filter(|lag| rules.is_fresh(lag.sampled_at(), now));
        Some(previous.unwrap_or(latest))
    }

    /// The age of the oldest unread record.
    pub fn age(&self, rules: &Rules, now: Now) -> Option<Span> {
        self.served_lag(rules, now)?.age(self.offset(), rules, now)
    }

    /// Since when records have waited at the latest commit, as far as the samples show.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.lag_at_this_commit()?.waiting_since()
    }

    /// `None` if the commit has moved since the last sample.
    pub fn lag_at_this_commit(&self) -> Option<&PartitionLag> {
        self.lag().filter(|lag| self.offset() == Some(lag.commit()))
    }

    /// Whether its last move was over a single offset.
    pub fn took_one_step(&self) -> bool {
        self.took_one_step
    }

    pub fn note_interruption(&mut self) {
        self.cadence.note_interruption();
    }

    /// Counts an owner only if records had waited at least one refresh.
    pub fn note_loss_of_owner(&mut self, rules: &Rules, now: Now) {
        if self
            .waiting_since()
            .is_some_and(|since| now.since(since) >= rules.refresh)
            && let Some(lag) = self.lag_mut()
        {
            lag.count_former_owner();
        }
    }

    pub fn offset_window(&self) -> Option<OffsetWindow> {
        let Sampled { lag, track } = self.sampled.as_deref()?;
        Some(track.offset_window(lag))
    }

    pub fn is_track_broken(&self) -> bool {
        self.sampled.as_ref().is_some_and(|it| it.track.is_broken())
    }

    pub fn restart_track(&mut self) {
        if let Some(sampled) = &mut self.sampled {
            sampled.track = Track::default();
        }
    }

    pub fn begin_next_part(&mut self) {
        if let Some(Sampled { lag, track }) = self.sampled.as_deref_mut() {
            track.begin_next_part(lag);
        }
    }

    pub fn set_lag(&mut self, lag: PartitionLag, rules: &Rules) {
        match &mut self.sampled {
            Some(sampled) => {
                sampled.track.observe(&sampled.lag, &lag, rules);
                sampled.lag = lag;
            }
            None => {
                let track = Track::broken();
                self.sampled = Some(Box::new(Sampled { lag, track }));
            }
        }
    }

    /// Its topic was recreated, and a commit from before that says nothing about the new one.
    pub fn disown_if_older_than_its_lag(&mut self, now: Now) {
        if let Some(sampled) = self.sampled.take()
            && now.instant_at(self.committed_at) <= sampled.lag.sampled_at()
        {
            self.value = CommitValue::UNKNOWN;
        }
    }

    /// Takes over what was observed of the same partition, when the source of offsets changes.
    pub fn inherit(&mut self, earlier: &mut Self) {
        if self.offset().is_none() {
            return;
        }
        self.sampled = earlier.sampled.take();
        self.off_by_one = earlier.off_by_one;
        if earlier.value == self.value {
            self.moved_at = self.moved_at.min(earlier.moved_at);
        }
    }

    /// A poll shows no commit times, so a polled commit is dated by when it was seen to move.
    pub fn follow_by_poll(&mut self, earlier: &mut Self) {
        self.cadence = earlier.cadence;
        if self.value != earlier.value {
            let pause = self.moved_at.since(earlier.moved_at);
            self.cadence
                .observe(pause, earlier.was_idle(), self.moved_at);
        }
        self.inherit(earlier);
        self.committed_at = self.moved_at;
    }
}

/// These are most of lagtail's memory, and the allocator rounds 113 bytes up to 128.
#[test]
fn an_offset_with_its_lag_takes_176_bytes() {
    assert_eq!(size_of::<CommittedOffset>(), 64);
    assert_eq!(size_of::<Sampled>(), 112);
}
