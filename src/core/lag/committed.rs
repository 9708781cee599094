//! One group's committed offset on one partition.

use std::num::NonZeroU32;

use super::partition_lag::PartitionLag;
use super::rates::{Track, Travel};
use super::rhythm::{LONG_PAUSE, Rhythm};
use super::sampling::Round;
use crate::core::rules::Rules;
use crate::core::time::{BrokerTime, Instant, Now, Span};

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

/// Where a client's commits come to rest when the partition goes quiet.
#[derive(Clone, Copy, PartialEq)]
enum RestingPlace {
    Unknown,
    AtTheEnd,
    /// It used to reach the end, and has now stopped one short.
    ShortOnce,
    OneShort,
}

/// The latest commit, the rhythm in which commits come, and the lag as of the latest sample.
pub struct CommittedOffset {
    partition: i32,
    value: CommitValue,
    committed_at: BrokerTime,
    moved_at: BrokerTime,
    interval_millis: u32,
    /// How many commits have been seen, up to 255.
    commits: u8,
    took_one_step: bool,
    /// Whether a rebalance came since the last commit, so that the next pause shows no habit.
    was_interrupted: bool,
    rhythm: Rhythm,
    rests: RestingPlace,
    /// The latest round of sampling during which the value changed, and the value before that.
    overtaken_in: Option<NonZeroU32>,
    overtaken_value: CommitValue,
    /// Boxed, so that the log's copy of an offset stays small while a polled one is served.
    lag: Option<Box<PartitionLag>>,
    track: Track,
}

impl CommittedOffset {
    pub fn new(partition: i32, commit: NewCommit) -> Self {
        let mut committed = Self {
            partition,
            value: CommitValue::NONE,
            committed_at: commit.at,
            moved_at: commit.at,
            interval_millis: 0,
            commits: 0,
            took_one_step: false,
            was_interrupted: false,
            rhythm: Rhythm::default(),
            rests: RestingPlace::Unknown,
            overtaken_in: None,
            overtaken_value: CommitValue::NONE,
            lag: None,
            track: Track::default(),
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
        self.rhythm
            .observe(pause, !is_repeated && self.was_idle(), commit.at);

        if !self.was_interrupted {
            // A long pause fades by a quarter with each quicker commit.
            let faded = self.interval_millis - self.interval_millis / 4;
            self.interval_millis = faded.max(pause.as_millis().try_into().unwrap_or(u32::MAX));
            self.commits = self.commits.saturating_add(1);
        }
        self.was_interrupted = false;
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
        self.took_one_step = self.value.0.checked_add(1) == commit.value.offset();
        self.value = commit.value;
        self.moved_at = commit.at;
        if self.offset().is_none() {
            self.lag = None;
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

    /// The longest recent pause between commits, once there have been enough to show a rhythm.
    pub fn commit_interval(&self) -> Option<Span> {
        const STEADY_COMMITS: u8 = 3;
        (self.commits >= STEADY_COMMITS).then(|| Span::from_millis(self.interval_millis.into()))
    }

    pub fn rhythm(&self) -> &Rhythm {
        &self.rhythm
    }

    /// Whether the client commits the offset that it has just read, and not the next.
    pub fn is_off_by_one(&self) -> bool {
        // With commits on a slow timer, a record that came just before one looks the same.
        self.rests == RestingPlace::OneShort && self.rhythm.patience().is_none()
    }

    /// Learns from the latest lag where the commits come to rest. Returns whether this one is
    /// probably off by one.
    pub fn judge_resting_place(&mut self, has_members: bool) -> bool {
        let is_steady = self.commit_interval().is_some();
        let Some(lag) = self.lag.as_deref_mut() else {
            return false;
        };
        if lag.commit() == lag.end() && lag.end() > 0 {
            self.rests = RestingPlace::AtTheEnd;
        }

        // One commit from outside the group shows no habit.
        let fell_short = (has_members || is_steady) && lag.note_shortfall();
        if fell_short {
            self.rests = match self.rests {
                RestingPlace::AtTheEnd => RestingPlace::ShortOnce,
                // Before lagtail came, it may well have reached the end.
                RestingPlace::Unknown if lag.was_waiting_from_the_start() || !is_steady => {
                    RestingPlace::Unknown
                }
                _ => RestingPlace::OneShort,
            };
            if self.rests != RestingPlace::ShortOnce {
                lag.take_as_read();
            }
        }
        lag.is_probably_read()
    }

    pub fn confirm_off_by_one(&mut self) {
        if self.lag().is_some_and(PartitionLag::is_probably_read) {
            self.rests = RestingPlace::OneShort;
        }
    }

    /// As of the latest sample, however old that is.
    pub fn lag(&self) -> Option<&PartitionLag> {
        self.lag.as_deref()
    }

    pub fn lag_mut(&mut self) -> Option<&mut PartitionLag> {
        self.lag.as_deref_mut()
    }

    pub fn fresh_lag(&self, rules: &Rules, now: Now) -> Option<&PartitionLag> {
        self.lag()
            .filter(|lag| rules.is_fresh(lag.sampled_at(), now))
    }

    /// The lag to serve. See `PartitionLag::stand_in`.
    pub fn served_lag(&self, rules: &Rules, now: Now) -> Option<&PartitionLag> {
        let latest = self.fresh_lag(rules, now)?;
        let stand_in = latest
            .stand_in()
            .filter(|lag| rules.is_fresh(lag.sampled_at(), now));
        Some(stand_in.unwrap_or(latest))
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
        self.was_interrupted = true;
    }

    /// An owner that had no time to read what waited says nothing of it.
    pub fn note_loss_of_owner(&mut self, rules: &Rules, now: Now) {
        if self
            .waiting_since()
            .is_some_and(|since| now.since(since) >= rules.refresh)
            && let Some(lag) = self.lag_mut()
        {
            lag.count_former_owner();
        }
    }

    pub fn travel(&self) -> Option<Travel> {
        Some(self.track.travel(self.lag()?))
    }

    pub fn is_track_broken(&self) -> bool {
        self.track.is_broken()
    }

    pub fn restart_track(&mut self) {
        self.track = Track::default();
    }

    pub fn begin_next_part(&mut self) {
        if let Some(lag) = &self.lag {
            self.track.begin_next_part(lag);
        }
    }

    pub fn set_lag(&mut self, lag: PartitionLag, rules: &Rules) {
        self.track.observe(self.lag.as_deref(), &lag, rules);
        match &mut self.lag {
            Some(known) => **known = lag,
            None => self.lag = Some(Box::new(lag)),
        }
    }

    /// Its topic was recreated, and a commit from before that says nothing about the new one.
    pub fn disown_if_older_than_its_lag(&mut self, now: Now) {
        let Some(lag) = self.lag.take() else { return };
        if now.instant_at(self.committed_at) <= lag.sampled_at() {
            self.value = CommitValue::UNKNOWN;
        }
    }

    /// Takes over what was observed of the same partition, when the source of offsets changes.
    pub fn inherit(&mut self, earlier: &mut Self) {
        if self.offset().is_none() {
            return;
        }
        self.lag = earlier.lag.take();
        self.track = std::mem::take(&mut earlier.track);
        self.rests = earlier.rests;
        if earlier.value == self.value {
            self.moved_at = self.moved_at.min(earlier.moved_at);
        }
    }

    /// A poll shows no commit times, so a polled commit is dated by when it was seen to move.
    pub fn follow_by_poll(&mut self, earlier: &mut Self) {
        self.rhythm = earlier.rhythm;
        if self.value != earlier.value {
            let pause = self.moved_at.since(earlier.moved_at);
            self.rhythm
                .observe(pause, earlier.was_idle(), self.moved_at);
        }
        self.inherit(earlier);
        self.committed_at = self.moved_at;
    }
}
