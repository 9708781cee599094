//! When a backlog that is really shrinking will be gone.

use super::rates::{MemberRates, NOTICEABLE, Rates};
use crate::core::base::Name;
use crate::core::base::time::Span;
use crate::core::judge::GroupFacts;

pub fn estimate(members: &[MemberRates], group: &GroupFacts) -> Vec<(Name, Span)> {
    let window = group.rules.status_window;
    let shrinking = group
        .topics
        .iter()
        .filter(|topic| topic.trend().is_shrinking(window));
    shrinking
        .filter_map(|topic| Some((topic.name().clone(), longest(topic.name(), members)?)))
        .collect()
}

/// The time that the slowest owner needs. `None` unless every owner of a backlog is gaining on it.
fn longest(topic: &Name, members: &[MemberRates]) -> Option<Span> {
    let mut longest = None;
    for member in members {
        let partitions = || member.partitions.iter().filter(|it| it.topic == topic);
        let backlogs = || partitions().filter(|it| it.window.had_a_backlog());
        if backlogs().next().is_none() {
            continue;
        }
        let rates: Rates = partitions().map(|it| it.rates).sum();
        if backlogs().all(|it| it.window.read() == 0) || rates.read <= rates.written * NOTICEABLE {
            return None;
        }
        let lag: i64 = partitions()
            .map(|it| it.window.latest.end - it.window.latest.commit)
            .sum();
        longest = longest.max(Some(Span::from_secs_f64(
            lag as f64 / (rates.read - rates.written),
        )));
    }
    longest
}
