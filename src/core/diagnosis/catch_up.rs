//! When a backlog that is really shrinking will be gone.

use crate::core::lag::offsets::TopicOffsets;
use crate::core::lag::readers::{Flow, NOTICEABLE, Rates, Reader};
use crate::core::rules::Rules;
use crate::core::time::Span;

/// The time that the slowest owner needs. `None` unless every owner of a backlog is gaining on it.
pub fn estimate(topic: &TopicOffsets, readers: &[Reader], rules: &Rules) -> Option<Span> {
    if readers.is_empty() || !topic.trend().is_shrinking(rules.status_window) {
        return None;
    }
    let mut longest = None;
    for reader in readers {
        let flows = || {
            reader
                .flows
                .iter()
                .filter(|flow| flow.topic == topic.name())
        };
        if !flows().any(|flow| flow.travel.had_a_backlog()) {
            continue;
        }
        let rates: Rates = flows().map(|flow| flow.rates).sum();
        if !flows().any(Flow::is_working_on_a_backlog) || rates.read <= rates.written * NOTICEABLE {
            return None;
        }
        let lag: i64 = flows()
            .map(|flow| flow.travel.latest.end - flow.travel.latest.commit)
            .sum();
        let seconds = lag as f64 / (rates.read - rates.written);
        longest = longest.max(Some(Span::from_secs_f64(seconds)));
    }
    longest
}
