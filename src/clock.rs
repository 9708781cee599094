//! The one place that reads the clocks for the store.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::core::base::time::{Instant, Now, Span, WallTime};

pub fn now() -> Now {
    static ORIGIN: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);
    let elapsed = Span::from_millis(ORIGIN.elapsed().as_millis() as i64);
    Now::new(Instant::ORIGIN + elapsed, wall_time(SystemTime::now()))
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

/// A duration as people give it, such as `1h 30m`. `None` if it is not one.
pub fn parse_duration(text: &str) -> Option<Span> {
    // humantime panics where the parts add up to 2^64 seconds, which no text this short can.
    const MOST_DIGITS: usize = 11;
    const MOST_BYTES: usize = 48;

    let text = text.trim();
    let mut numbers =
        text.split(|letter: char| !letter.is_ascii_digit() && !letter.is_whitespace());
    if text.len() > MOST_BYTES || numbers.any(|number| number.trim().len() > MOST_DIGITS) {
        return None;
    }
    let millis = humantime::parse_duration(text).ok()?.as_millis();
    Some(Span::from_millis(millis.try_into().ok()?))
}

/// A time as people give it: RFC 3339, or a duration that means "ago".
pub fn parse_moment(text: &str, now: WallTime) -> Result<WallTime, String> {
    const LONGEST_AGO: Span = Span::from_hours(100 * 366 * 24);

    let text = text.trim();
    if let Ok(at) = text.parse::<jiff::Timestamp>() {
        return Ok(WallTime::from_unix_millis(at.as_millisecond()));
    }
    match parse_duration(text) {
        Some(ago) if ago <= LONGEST_AGO => Ok(now - ago),
        _ => Err(format!(
            "expected a time with its zone, such as 2026-03-01T14:30:00Z, or a duration of up to \
             100 years, such as 90m, not {text:?}"
        )),
    }
}

fn wall_time(time: SystemTime) -> WallTime {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    WallTime::from_unix_millis(since_epoch.as_millis() as i64)
}

#[test]
fn a_moment_is_a_time_in_any_zone_or_a_while_ago() {
    let now = parse("2026-03-01T14:30:00Z").unwrap();
    for text in ["2026-03-01T13:00:00Z", "2026-03-01 15:00+02:00", " 1h 30m "] {
        assert_eq!(parse_moment(text, now), Ok(now - Span::from_mins(90)));
    }
    for ambiguous in ["2026-03-01T13:00:00", "90"] {
        assert!(parse_moment(ambiguous, now).is_err());
    }
}

#[test]
fn an_absurd_duration_is_refused() {
    for text in [
        "18446744073709551615s 1000ms",
        "1844674407 3709551615s 1000ms",
        "584542046090y 19782015s 1000ms",
        "99999999999y",
        "101y",
    ] {
        assert!(parse_moment(text, now().wall).is_err(), "{text}");
    }
}
