//! Where one offsets partition's figures come from: the tail, polling, or nowhere.
//!
//! `SourceState::handle` is the only way to change it, and `SourceState::serving` the only judge of
//! what may be served. docs/architecture.md draws the states.

#[cfg(test)]
mod tests;

use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::cluster::samples::Watermarks;
use crate::core::progress::round::{PairingAttempt, RoundSummary};
use crate::core::sources::Source;
use crate::core::sources::cursor::{Cursor, FetchFrom, TailFailure};

const RETRY_DENIED: Span = Span::from_secs(15);
/// A fetch that brings nothing for this long, while records wait, gets a new client.
const STUCK: Span = Span::from_secs(10);
/// Half of Kafka's default `delete.retention.ms`.
const OUT_OF_TOUCH: Span = Span::from_hours(12);
/// A tail that was blocked at the last refresh probably still is, and is not waited for long.
const BLOCKED_PATIENCE: Span = Span::from_millis(100);
const CLOCK_SKEW: Span = Span::from_secs(5);

/// What the tail is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Tail {
    /// The topic is hidden, or the configuration says to poll.
    Off,
    Denied {
        at: Instant,
    },
    /// Reading what was written before lagtail came.
    Replaying,
    /// The same, but it will take long enough to be worth polling meanwhile.
    ReplayingSlowly,
    Following,
    /// It cannot reach the high watermark, usually because of an open transaction.
    Blocked,
}

/// Polled offsets, which stand in for the log's until the tail has overtaken them.
#[derive(Clone, Copy, Debug)]
struct Overlay {
    polled_at: Instant,
    /// Whether watermarks have been sampled since the first poll, so that it has lag.
    has_lag: bool,
}

/// Something that happened to the partition.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A fetch delivered something. The three events after this one say what.
    Fetched {
        first_timestamp: Option<BrokerTime>,
        high_watermark: Option<i64>,
    },
    Record {
        offset: i64,
    },
    Marker {
        next: i64,
    },
    End {
        stable: i64,
    },
    FetchFailed(TailFailure),
    /// The tail has a new client.
    Reconnected,
    ReplayIsSlow,
    Polled,
    PollFailed,
    /// A round of sampling wants to pair. `is_recent` is about this partition's own watermarks.
    Pairing {
        attempt: &'a PairingAttempt,
        watermarks: Option<Watermarks>,
        is_recent: bool,
    },
    /// `silence_limit` is how long the partition may go without watermarks.
    RoundEnded {
        round: &'a RoundSummary,
        silence_limit: Span,
    },
    Tick,
}

/// What an event calls for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    StartPolling,
    ReplayEnded,
    /// The tail holds all that was written before this moment, and is no older than any poll.
    Synced {
        as_of: Instant,
    },
    /// The tail is behind, and may yet catch up in this round.
    WaitForTail,
    Reconnect,
    /// Only reading the partition again from nothing can make its state right, for this reason.
    Rebuild(&'static str),
}

/// What may be served of the partition's groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Serving {
    pub source: Source,
    pub logged_offsets: bool,
    /// Members, generations, rebalances and counters.
    pub logged_membership: bool,
    pub polled_offsets: bool,
}

/// What the threads should do for the partition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orders {
    pub fetch_from: Option<FetchFrom>,
    pub poll: bool,
}

/// How far the partition has got, for readiness and for lagtail's own metrics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub stage: Stage,
    /// Offsets up to the high watermark that are not yet applied.
    pub tail_lag: Option<i64>,
    /// The same, but 0 once the replay has ended.
    pub left_to_replay: i64,
    pub denied: bool,
    pub has_overlay: bool,
}

/// The steps of start-up. Polling through a long replay does not end it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Replaying,
    AwaitingLag,
    /// There is nothing more to wait for: lag is served, or cannot be.
    Done,
}

/// One offsets partition's state machine.
#[derive(Clone, Debug)]
pub struct SourceState {
    tail: Tail,
    cursor: Cursor,
    may_poll: bool,
    overlay: Option<Overlay>,
    poll_failed: bool,
    /// The latest sample of this partition itself.
    watermarks: Option<Watermarks>,
    /// No leader has answered for it lately.
    leaderless: bool,
    added_at: Instant,
    /// When the offsets topic was last seen not to exist, if it appeared while lagtail watched.
    topic_absent_at: Option<Now>,
    /// Whether offset 0 turned out to be deleted.
    starts_later: bool,
    /// When the tail last received something, or had nothing to receive.
    active_at: Instant,
    synced_at: Option<Now>,
}

impl SourceState {
    pub fn new(may_tail: bool, may_poll: bool, topic_absent_at: Option<Now>, now: Now) -> Self {
        Self {
            tail: if may_tail { Tail::Replaying } else { Tail::Off },
            cursor: Cursor::default(),
            may_poll,
            overlay: None,
            poll_failed: false,
            watermarks: None,
            leaderless: false,
            added_at: now.instant,
            topic_absent_at,
            starts_later: false,
            active_at: now.instant,
            synced_at: None,
        }
    }

    #[inline]
    pub fn handle(&mut self, event: Event, now: Now) -> Option<Effect> {
        let had_replayed = self.cursor.has_replayed();
        match event {
            Event::Fetched {
                first_timestamp,
                high_watermark,
            } => self.fetched(first_timestamp, high_watermark, now),
            Event::Record { offset } => self.cursor.pass_record(offset),
            Event::Marker { next } => self.cursor.skip_to(next),
            Event::End { stable } => {
                self.cursor.skip_to(stable);
                if !self.cursor.has_replayed() {
                    // The replay has met an open transaction.
                    return self.block();
                }
            }
            Event::FetchFailed(failure) => return self.fetch_failed(failure, now),
            Event::Reconnected => self.active_at = now.instant,
            Event::ReplayIsSlow => {
                if self.tail == Tail::Replaying {
                    self.tail = Tail::ReplayingSlowly;
                    return Some(Effect::StartPolling);
                }
            }
            Event::Polled => self.polled(now),
            Event::PollFailed => self.poll_failed = true,
            Event::Pairing {
                attempt,
                watermarks,
                is_recent,
            } => {
                self.watermarks = watermarks;
                if let Some(watermarks) = watermarks
                    && is_recent
                {
                    return self.try_to_sync(&watermarks, attempt, now);
                }
            }
            Event::RoundEnded {
                round,
                silence_limit,
            } => self.round_ended(round, silence_limit, now),
            Event::Tick => return self.tick(now),
        }

        if had_replayed || !self.cursor.has_replayed() {
            return None;
        }
        if matches!(self.tail, Tail::Replaying | Tail::ReplayingSlowly) {
            self.tail = Tail::Following;
        }
        Some(Effect::ReplayEnded)
    }

    /// Nothing is served from the middle of a replay, and no members once the log is unreadable.
    pub fn serving(&self) -> Serving {
        let source = if self.leaderless {
            Source::Unavailable
        } else if self.overlay.is_some() && !self.poll_failed {
            Source::Poll
        } else if self.cannot_tail() {
            Source::Unavailable
        } else {
            Source::Tail
        };
        Serving {
            source,
            logged_offsets: self.synced_at.is_some(),
            logged_membership: self.synced_at.is_some() && self.is_readable(),
            polled_offsets: self.overlay.is_some_and(|overlay| overlay.has_lag),
        }
    }

    /// The moment up to which the tail has read the log. `None` unless that is served, and recent.
    pub fn log_read_at(&self, rules: &Rules, now: Now) -> Option<Now> {
        let read_at = self.synced_at?.instant;
        let is_current =
            self.is_readable() && self.overlay.is_none() && rules.is_fresh(read_at, now);
        is_current.then(|| now - now.since(read_at))
    }

    pub fn orders(&self, now: Now) -> Orders {
        let position = self.cursor.position();
        let fetch_from = match self.tail {
            Tail::Off => None,
            Tail::Denied { at } if now.since(at) <= RETRY_DENIED => None,
            _ if self.starts_later && position == 0 => Some(FetchFrom::Beginning),
            _ => Some(FetchFrom::Offset(position)),
        };
        let needs_polling =
            self.cannot_tail() || self.tail == Tail::ReplayingSlowly || self.overlay.is_some();
        Orders {
            fetch_from,
            poll: self.may_poll && needs_polling,
        }
    }

    pub fn progress(&self) -> Progress {
        let serving = self.serving();
        let polling_is_done = serving.polled_offsets || self.poll_failed || !self.may_poll;
        let stage =
            if serving.logged_offsets || self.leaderless || (self.cannot_tail() && polling_is_done)
            {
                Stage::Done
            } else if self.cannot_tail() || self.cursor.has_replayed() {
                Stage::AwaitingLag
            } else {
                Stage::Replaying
            };

        let mut tail_lag = None;
        if let Some(Watermarks { bounds, .. }) = self.watermarks
            && self.is_readable()
        {
            tail_lag = Some((bounds.end - self.cursor.position().max(bounds.start)).max(0));
        }
        Progress {
            stage,
            tail_lag,
            left_to_replay: if self.cursor.has_replayed() {
                0
            } else {
                tail_lag.unwrap_or(0)
            },
            denied: matches!(self.tail, Tail::Denied { .. }),
            has_overlay: self.overlay.is_some(),
        }
    }

    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    pub fn is_readable(&self) -> bool {
        !matches!(self.tail, Tail::Off | Tail::Denied { .. })
    }

    fn cannot_tail(&self) -> bool {
        !self.is_readable() || self.tail == Tail::Blocked
    }

    /// Whether deletions may have been compacted away unread. The wall clock counts here too, as
    /// the monotonic one stands still while a machine is suspended.
    fn is_out_of_touch(&self, now: Now) -> bool {
        self.synced_at
            .is_some_and(|at| now.since(at.instant).max(now.wall.since(at.wall)) > OUT_OF_TOUCH)
    }

    fn fetched(
        &mut self,
        first_timestamp: Option<BrokerTime>,
        high_watermark: Option<i64>,
        now: Now,
    ) {
        self.active_at = now.instant;
        if matches!(self.tail, Tail::Denied { .. }) {
            self.tail = if self.cursor.has_replayed() {
                Tail::Following
            } else {
                Tail::Replaying
            };
        }

        // If the partition's first record was written while lagtail watched, none is history.
        let is_all_news = self
            .topic_absent_at
            .is_some_and(|absent_at| first_timestamp >= Some(absent_at.broker_time() - CLOCK_SKEW));
        self.cursor
            .propose_replay_end(if is_all_news { Some(0) } else { high_watermark });
    }

    fn fetch_failed(&mut self, failure: TailFailure, now: Now) -> Option<Effect> {
        match failure {
            TailFailure::Denied => {
                let was_readable = self.is_readable();
                self.tail = Tail::Denied { at: now.instant };
                was_readable.then_some(Effect::StartPolling)
            }
            TailFailure::OutOfRange if self.cursor.position() == 0 => {
                self.starts_later = true;
                None
            }
            TailFailure::OutOfRange | TailFailure::Truncated => {
                Some(Effect::Rebuild("its log no longer holds the next record"))
            }
        }
    }

    fn block(&mut self) -> Option<Effect> {
        let was_blocked = self.tail == Tail::Blocked;
        self.tail = Tail::Blocked;
        (!was_blocked).then_some(Effect::StartPolling)
    }

    fn polled(&mut self, now: Now) {
        self.poll_failed = false;
        // The tail may have taken over since the poll began.
        if self.orders(now).poll {
            let has_lag = self.serving().polled_offsets;
            self.overlay = Some(Overlay {
                polled_at: now.instant,
                has_lag,
            });
        }
    }

    fn try_to_sync(
        &mut self,
        watermarks: &Watermarks,
        attempt: &PairingAttempt,
        now: Now,
    ) -> Option<Effect> {
        if !self.is_readable() || !self.cursor.has_replayed() {
            return None;
        }

        let reached_the_end = self.cursor.position() >= watermarks.bounds.end;
        let is_after_the_poll = self
            .overlay
            .is_none_or(|overlay| watermarks.asked_at >= overlay.polled_at);
        if reached_the_end && is_after_the_poll && !self.is_out_of_touch(now) {
            self.tail = Tail::Following;
            self.overlay = None;
            self.poll_failed = false;
            self.synced_at = Some(now);
            return Some(Effect::Synced {
                as_of: watermarks.asked_at,
            });
        }

        if self.tail == Tail::Blocked && attempt.waited >= BLOCKED_PATIENCE {
            None
        } else if attempt.is_last {
            self.block()
        } else {
            Some(Effect::WaitForTail)
        }
    }

    fn round_ended(&mut self, round: &RoundSummary, silence_limit: Span, now: Now) {
        let heard_at = self
            .watermarks
            .map_or(self.added_at, |watermarks| watermarks.answered_at);
        self.leaderless = now.since(heard_at) > silence_limit;
        if let Some(overlay) = &mut self.overlay {
            overlay.has_lag |= round.sampled_since(overlay.polled_at);
        }
    }

    fn tick(&mut self, now: Now) -> Option<Effect> {
        if self.is_out_of_touch(now) {
            return Some(Effect::Rebuild(
                "it has not been read to its end for 12 hours",
            ));
        }

        let records_wait = self.watermarks.is_some_and(|watermarks| {
            watermarks.bounds.stable > self.cursor.position()
                && now.since(watermarks.answered_at) < STUCK
        });
        if !records_wait || !self.is_readable() {
            self.active_at = now.instant;
        } else if now.since(self.active_at) > STUCK {
            return Some(Effect::Reconnect);
        }
        None
    }
}
