//! Lengths of time, and a type for each of the three clocks. All count milliseconds.
//!
//! Arithmetic saturates, because a record's timestamp can be any number at all.

use std::num::NonZeroU64;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How far two sightings of one event may differ, where one is timed by a broker's clock.
pub const CLOCK_SKEW: Span = Span::from_secs(1);

/// A length of time, which is never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(i64);

impl Span {
    pub const ZERO: Self = Self(0);
    pub const FOREVER: Self = Self(i64::MAX);

    pub const fn from_millis(millis: i64) -> Self {
        if millis < 0 { Self::ZERO } else { Self(millis) }
    }

    pub const fn from_secs(seconds: i64) -> Self {
        Self::from_millis(seconds.saturating_mul(1000))
    }

    pub const fn from_mins(minutes: i64) -> Self {
        Self::from_secs(minutes.saturating_mul(60))
    }

    pub const fn from_hours(hours: i64) -> Self {
        Self::from_mins(hours.saturating_mul(60))
    }

    pub fn from_secs_f64(seconds: f64) -> Self {
        Self::from_millis((seconds * 1000.0) as i64)
    }

    pub const fn as_millis(self) -> i64 {
        self.0
    }

    /// For keeping many in little room. It saturates at 49 days.
    pub fn as_u32_millis(self) -> u32 {
        self.0.try_into().unwrap_or(u32::MAX)
    }

    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.0.unsigned_abs())
    }
}

impl Add for Span {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Span {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Span {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_millis(self.0 - other.0)
    }
}

impl Mul<u32> for Span {
    type Output = Self;

    fn mul(self, factor: u32) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl Div<u32> for Span {
    type Output = Self;

    fn div(self, divisor: u32) -> Self {
        Self(self.0 / i64::from(divisor))
    }
}

/// A moment on lagtail's monotonic clock. Freshness, ages and deadlines are measured on it, so
/// that setting the system's clock changes none of them.
///
/// It is never zero, which makes an `Option<Instant>` no larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instant(NonZeroU64);

impl Instant {
    /// Where the clock starts. It leaves room for records from long before then.
    pub const ORIGIN: Self = Self(NonZeroU64::new(1_000_000_000_000_000).unwrap());

    /// Zero if `earlier` is not earlier.
    pub fn since(self, earlier: Self) -> Span {
        let millis = self.0.get().saturating_sub(earlier.0.get());
        Span(millis.try_into().unwrap_or(i64::MAX))
    }

    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }
}

impl Add<Span> for Instant {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0.unsigned_abs()))
    }
}

impl Sub<Span> for Instant {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        let millis = self.0.get().saturating_sub(span.0.unsigned_abs());
        Self(NonZeroU64::new(millis).unwrap_or(NonZeroU64::MIN))
    }
}

macro_rules! unix_time {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(i64);

        impl $name {
            pub const fn from_unix_millis(millis: i64) -> Self {
                Self(millis)
            }

            pub const fn unix_millis(self) -> i64 {
                self.0
            }

            /// Zero if `earlier` is not earlier.
            pub fn since(self, earlier: Self) -> Span {
                Span::from_millis(self.0.saturating_sub(earlier.0))
            }
        }

        impl Add<Span> for $name {
            type Output = Self;

            fn add(self, span: Span) -> Self {
                Self(self.0.saturating_add(span.0))
            }
        }

        impl Sub<Span> for $name {
            type Output = Self;

            fn sub(self, span: Span) -> Self {
                Self(self.0.saturating_sub(span.0))
            }
        }
    };
}

unix_time! {
    /// A moment on lagtail's wall clock, which can be set back or forward. It is for showing.
    WallTime
}

unix_time! {
    /// A record's timestamp: the broker's clock in the offsets topic, and elsewhere usually the
    /// producer's.
    BrokerTime
}

impl BrokerTime {
    pub const EPOCH: Self = Self(0);

    /// Kafka gives -1 for a record without a timestamp.
    pub fn is_set(self) -> bool {
        self > Self::EPOCH
    }

    pub fn midpoint(self, other: Self) -> Self {
        Self(self.0.midpoint(other.0))
    }

    /// For showing.
    pub fn as_wall_time(self) -> WallTime {
        WallTime(self.0)
    }
}

/// One reading of both of lagtail's clocks. It is the only bridge from one clock to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Now {
    pub instant: Instant,
    pub wall: WallTime,
    /// How far the broker at hand is ahead of the wall clock. It is negative if that is behind.
    #[serde(skip)]
    pub broker_skew_millis: i64,
}

impl Now {
    pub fn new(instant: Instant, wall: WallTime) -> Self {
        Self {
            instant,
            wall,
            broker_skew_millis: 0,
        }
    }

    pub fn since(self, earlier: Instant) -> Span {
        self.instant.since(earlier)
    }

    /// What the broker's clock says.
    pub fn broker_time(self) -> BrokerTime {
        BrokerTime(self.wall.0.saturating_add(self.broker_skew_millis))
    }

    pub fn instant_at(self, time: BrokerTime) -> Instant {
        let now = self.broker_time();
        self.instant + time.since(now) - now.since(time)
    }

    pub fn wall_time_at(self, instant: Instant) -> WallTime {
        self.wall + instant.since(self.instant) - self.since(instant)
    }
}

impl Add<Span> for Now {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self {
            instant: self.instant + span,
            wall: self.wall + span,
            ..self
        }
    }
}

impl Sub<Span> for Now {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self {
            instant: self.instant - span,
            wall: self.wall - span,
            ..self
        }
    }
}

#[cfg(test)]
impl Now {
    /// This many seconds into a test.
    pub fn at_second(second: i64) -> Self {
        let start = Self::new(Instant::ORIGIN, WallTime(1_800_000_000_000));
        start + Span::from_secs(second)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clocks_convert_both_ways() {
        let now = Now::at_second(100);
        for other in [Now::at_second(40), Now::at_second(160)] {
            assert_eq!(now.instant_at(other.broker_time()), other.instant);
            assert_eq!(now.wall_time_at(other.instant), other.wall);
        }
    }

    #[test]
    fn absurd_timestamps_saturate() {
        let now = Now::at_second(0);
        let far_future = now.instant_at(BrokerTime(i64::MAX));
        let far_past = now.instant_at(BrokerTime(i64::MIN));
        assert_eq!(now.since(far_future), Span::ZERO);
        assert!(now.since(far_past) > Span::from_hours(1_000_000));
    }
}
