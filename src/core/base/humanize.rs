//! Small pieces of the sentences that lagtail writes.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::time::Span;

/// A length of time in the unit that a person would pick.
pub fn span(length: Span) -> String {
    if length == Span::ZERO {
        return "0 s".into();
    }
    let seconds = length.as_secs_f64();
    match seconds {
        ..9.95 => format!("{seconds:.1} s").replace(".0 ", " "),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} d", seconds / 86_400.0),
    }
}

/// A length of time to the second, for a sentence that compares it with a limit.
pub fn exact_span(length: Span) -> String {
    let seconds = length.as_secs_f64().round() as i64;
    match (seconds / 60, seconds % 60) {
        (..2, _) => span(length),
        (minutes, 0) => format!("{minutes} min"),
        (minutes, seconds) => format!("{minutes} min {seconds} s"),
    }
}

/// So many a second, to two digits at least.
pub fn rate(per_second: f64) -> String {
    match per_second {
        0.0 => "0".into(),
        ..0.995 => format!("{per_second:.2}"),
        ..9.95 => format!("{per_second:.1}"),
        _ => format!("{per_second:.0}"),
    }
}

/// Quotes for a shell. Group names can hold anything, and a terminal or a browser changes spaces and
/// control characters, so those are written as bytes.
pub fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !name.is_empty() && name.bytes().all(is_plain) {
        return name.into();
    }
    if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        return format!("'{}'", name.replace('\'', r"'\''"));
    }
    // Octal, since some shells take any number of hexadecimal digits.
    let escaped = |byte: u8| match is_plain(byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("$'{}'", String::from_iter(name.bytes().map(escaped)))
}

pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The first few items, and how many were left out.
#[derive(Debug)]
pub struct Few<T> {
    shown: Vec<T>,
    left_out: usize,
}

impl<T> FromIterator<T> for Few<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        const SHOWN: usize = 5;
        let mut items = items.into_iter();
        Self {
            shown: items.by_ref().take(SHOWN).collect(),
            left_out: items.count(),
        }
    }
}

impl<T: Display> Display for Few<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let shown = Vec::from_iter(self.shown.iter().map(T::to_string)).join(", ");
        match self.left_out {
            0 => write!(out, "{shown}"),
            rest => write!(out, "{shown} and {rest} more"),
        }
    }
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    Few::from_iter(items).to_string()
}

/// Each label as `name=value`.
pub fn pairs(labels: &BTreeMap<String, String>) -> Vec<String> {
    labels
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// An ending for an error message that names the nearest known word, or nothing if none is near.
pub fn suggestion<T: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = T>) -> String {
    let scored = known.into_iter().map(|word| {
        (
            strsim::normalized_damerau_levenshtein(wrong, word.as_ref()),
            word,
        )
    });
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, best)) if score >= 0.6 => format!("; did you mean {}?", best.as_ref()),
        _ => String::new(),
    }
}

/// The start of a finding's evidence, as one line. It can take two sentences to show what differs.
pub fn gist(evidence: &[String]) -> String {
    evidence[..evidence.len().min(2)].join(" ")
}

/// Control characters and bidirectional overrides would let a name command the terminal.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    let mut safe = String::new();
    for letter in text.chars() {
        if is_unprintable(letter) {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

#[test]
fn spans_use_a_readable_unit() {
    let millis = [0, 1200, 4000, 29_000, 600_000, 10_800_000, 259_200_000];
    let spans = millis.map(Span::from_millis).map(span);
    assert_eq!(
        spans,
        ["0 s", "1.2 s", "4 s", "29 s", "10 min", "3.0 h", "3.0 d"]
    );
}

#[test]
fn exact_spans_tell_a_limit_from_a_near_miss() {
    let spans = [45, 119, 300, 311].map(Span::from_secs).map(exact_span);
    assert_eq!(spans, ["45 s", "119 s", "5 min", "5 min 11 s"]);
}

#[test]
fn a_shell_reads_a_quoted_name_as_it_was() {
    for name in [
        "billing",
        "",
        "it's $(x)",
        "tab\there",
        r"tab\there",
        "two  spaces\n1",
        "é\u{202e}",
    ] {
        let printed = quoted(name);
        assert!(
            printed.bytes().all(|byte| byte.is_ascii_graphic()),
            "{printed}"
        );
        let mut shell = std::process::Command::new("bash");
        assert_eq!(
            harness::output(shell.args(["-c", &format!("printf %s {printed}")])),
            name
        );
    }
}
