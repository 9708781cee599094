//! How far one offsets partition has been read, and whether its groups need polling meanwhile.

use super::logs::Sample;
use super::{Millis, labelled};

/// Half of Kafka's default `delete.retention.ms`.
const OUT_OF_TOUCH: Millis = 12 * 3_600_000;

labelled! {
    Source { Tail = "tail", Poll = "poll", Unavailable = "unavailable" }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Access {
    #[default]
    Readable,
    Denied,
    /// The topic is hidden, or the configuration says to poll.
    Off,
}

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub access: Access,
    pub taken_up_at: Millis,
    /// When the offsets topic was last seen not to exist, if it appeared while lagtail watched.
    pub absent_at: Option<Millis>,
    /// The next offset to read.
    pub position: i64,
    /// The high watermark when the replay began. Records from there on are live.
    pub replay_end: Option<i64>,
    pub gaps: u64,
    /// The latest sample of this offsets partition itself.
    pub log: Option<Sample>,
    /// The tail cannot reach the high watermark, usually because of an open transaction.
    pub held: bool,
    pub slow_replay: bool,
    /// No leader answers for this partition.
    pub stranded: bool,
    /// When polling last finished; set only while polled offsets overlay the log's.
    pub polled_at: Option<Millis>,
    pub poll_failed: bool,
    /// When the tail was last level with a sample. Until then the log's offsets are not served.
    pub level_at: Option<Millis>,
    /// Whether lag has been computed from polled offsets.
    pub polled_lag_served: bool,
}

impl Progress {
    pub fn caught_up(&self) -> bool {
        self.replay_end.is_some_and(|end| self.position >= end)
    }

    /// Whether the partition's first record was written while lagtail watched. Then none of it is history.
    pub fn is_news(&self, written_at: Millis) -> bool {
        const CLOCK_SKEW: Millis = 5000;
        self.absent_at
            .is_some_and(|absent_at| written_at >= absent_at - CLOCK_SKEW)
    }

    pub fn cannot_tail(&self) -> bool {
        self.access != Access::Readable || self.held
    }

    pub fn wants_poll(&self) -> bool {
        self.cannot_tail() || self.polled_at.is_some() || (self.slow_replay && !self.caught_up())
    }

    /// Whether deletions may have been compacted away unread. Only a new replay mends that, however soon it catches up.
    pub fn is_out_of_touch(&self, now: Millis) -> bool {
        self.level_at.is_some_and(|at| now - at > OUT_OF_TOUCH)
    }

    /// Whether the tail has applied everything up to the latest sample, and so is no older than any poll.
    pub fn is_level(&self, now: Millis) -> bool {
        let passed = |log: Sample| {
            self.position >= log.end && self.polled_at.is_none_or(|at| log.asked_at >= at)
        };
        self.access == Access::Readable
            && self.caught_up()
            && self.log.is_some_and(passed)
            && !self.is_out_of_touch(now)
    }

    pub fn tail_lag(&self) -> Option<i64> {
        let log = self.log.filter(|_| self.access == Access::Readable)?;
        Some((log.end - self.position.max(log.start)).max(0))
    }

    pub fn source(&self) -> Source {
        match () {
            () if self.stranded => Source::Unavailable,
            () if self.polled_at.is_some() && !self.poll_failed => Source::Poll,
            () if self.cannot_tail() => Source::Unavailable,
            () => Source::Tail,
        }
    }

    /// Whether start-up has nothing more to wait for here. Polling through a long replay does not count.
    pub fn is_settled(&self, may_poll: bool) -> bool {
        let polling_done = self.polled_lag_served || self.poll_failed || !may_poll;
        self.level_at.is_some() || self.stranded || (self.cannot_tail() && polling_done)
    }
}

#[test]
fn catching_up_after_half_a_day_away_does_not_count() {
    const HOUR: Millis = 3_600_000;
    let back_after = |away: Millis| {
        let log = Some(Sample {
            asked_at: away,
            at: away,
            start: 0,
            stable: 9,
            end: 9,
        });
        let progress = Progress {
            position: 9,
            replay_end: Some(0),
            log,
            level_at: Some(0),
            ..Progress::default()
        };
        (progress.is_level(away), progress.is_out_of_touch(away))
    };
    assert_eq!(
        [back_after(11 * HOUR), back_after(13 * HOUR)],
        [(true, false), (false, true)]
    );
}
