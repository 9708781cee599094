//! The one place that reads the wall clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::core::Millis;

pub fn now() -> Millis {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as Millis)
}

pub fn duration(length: Millis) -> Duration {
    Duration::from_millis(length.max(0) as u64)
}

/// RFC 3339, in UTC.
pub fn format(at: Millis) -> String {
    const YEAR_10000: Millis = 253_402_300_800_000;
    humantime::format_rfc3339_millis(UNIX_EPOCH + duration(at.min(YEAR_10000 - 1))).to_string()
}

pub fn parse(text: &str) -> Option<Millis> {
    Some(
        humantime::parse_rfc3339(text)
            .ok()?
            .duration_since(UNIX_EPOCH)
            .ok()?
            .as_millis() as Millis,
    )
}
