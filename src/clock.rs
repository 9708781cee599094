//! The one place that reads the clocks for the store.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::core::time::{Instant, Now, Span, WallTime};

pub fn now() -> Now {
    static ORIGIN: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);
    let elapsed = Span::from_millis(ORIGIN.elapsed().as_millis() as i64);
    Now {
        instant: Instant::ORIGIN + elapsed,
        wall: wall_time(SystemTime::now()),
    }
}

/// Zero for a deadline that has passed.
pub fn time_until(deadline: Instant) -> Duration {
    deadline.since(now().instant).into()
}

/// RFC 3339, in UTC.
pub fn format(at: WallTime) -> String {
    const END_OF_YEAR_9999: WallTime = WallTime::from_unix_millis(253_402_300_799_999);
    let since_epoch = at
        .min(END_OF_YEAR_9999)
        .since(WallTime::from_unix_millis(0));
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from(since_epoch)).to_string()
}

pub fn parse(text: &str) -> Option<WallTime> {
    humantime::parse_rfc3339(text).ok().map(wall_time)
}

fn wall_time(time: SystemTime) -> WallTime {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    WallTime::from_unix_millis(since_epoch.as_millis() as i64)
}
