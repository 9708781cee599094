//! Small pieces of the sentences that lagtail writes.

use super::Millis;

/// A length of time in the unit that a person would pick.
pub fn span(length: Millis) -> String {
    let seconds = length.max(0) as f64 / 1000.0;
    match seconds {
        _ if length <= 0 => "0 s".into(),
        ..9.95 => format!("{seconds:.1} s").replace(".0 ", " "),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} d", seconds / 86_400.0),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many were left out.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 5;
    let mut items = items.into_iter();
    let shown: Vec<String> = items
        .by_ref()
        .take(SHOWN)
        .map(|item| item.as_ref().to_owned())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

#[test]
fn spans_use_a_readable_unit() {
    let spans = [0, 1200, 4000, 29_000, 600_000, 10_800_000, 259_200_000].map(span);
    assert_eq!(
        spans,
        ["0 s", "1.2 s", "4 s", "29 s", "10 min", "3.0 h", "3.0 d"]
    );
}
