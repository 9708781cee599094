//! `lagtail wait`.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::progress::ProgressLine;
use super::source::Source;
use super::{Command, print, printable};
use crate::core::base::humanize;
use crate::core::base::time::Span;
use crate::report::{Group, Partition};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

/// How much may be left. Without either, nothing may.
pub struct Limits {
    pub lag: Option<i64>,
    pub age: Option<Span>,
}

/// The time ran out, and this is why.
#[derive(Debug)]
pub struct NotDrained(String);

impl fmt::Display for NotDrained {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "not drained: {}", self.0)
    }
}

impl std::error::Error for NotDrained {}

pub fn run(command: &Command, source: &Source, name: &str, limits: &Limits) -> Result<()> {
    let began = Instant::now();
    let mut progress = ProgressLine::default();
    let outcome = loop {
        // Taken before asking, so that a slow reply cannot make a sample look newer.
        let waited = began.elapsed();
        let group = source.group_now(name).map_err(|error| format!("{error:#}"));
        match group.and_then(|group| limits.check(&group, waited)) {
            Err(reason) if began.elapsed() < command.timeout => progress.show(reason),
            outcome => break outcome,
        }
        std::thread::sleep(BETWEEN_LOOKS);
    };
    drop(progress);

    if command.json {
        let reason = outcome.as_ref().err();
        print(
            &serde_json::json!({"group": name, "drained": reason.is_none(), "reason": reason})
                .to_string(),
        )?;
    } else if outcome.is_ok() {
        print(&format!("{} has drained.", printable(name)))?;
    }
    Ok(outcome.map_err(NotDrained)?)
}

impl Limits {
    /// The error says why the group has not drained.
    fn check(&self, group: &Group, waited: Duration) -> Result<(), String> {
        let (dropped, topics): (Vec<_>, Vec<_>) = group
            .topics
            .iter()
            .partition(|topic| topic.subscribed == Some(false));
        if topics.is_empty() {
            return Err("it reads no topic that lagtail can see".into());
        }
        let mut subscribed = group
            .members
            .iter()
            .flat_map(|member| member.subscription.iter().flatten());
        if let Some(name) = subscribed.find(|&name| topics.iter().all(|topic| topic.topic != *name))
        {
            return Err(format!("its lag on {name} is unknown"));
        }

        let mut partitions = Vec::new();
        for topic in topics {
            if topic.partitions.is_empty() {
                return Err(format!("its lag on {} is unknown", topic.topic));
            }
            partitions.extend(
                topic
                    .partitions
                    .iter()
                    .map(|partition| (&*topic.topic, partition)),
            );
        }
        self.check_partitions(&partitions, waited)?;

        for topic in dropped {
            let committed = topic.partitions.iter().filter(|row| row.offset.is_some());
            partitions.extend(committed.map(|row| (&*topic.topic, row)));
            self.check_partitions(&partitions, waited).map_err(|why| {
                format!(
                    "its members no longer read {}, and with that {why}",
                    topic.topic
                )
            })?;
        }
        Ok(())
    }

    fn check_partitions(
        &self,
        partitions: &[(&str, &Partition)],
        waited: Duration,
    ) -> Result<(), String> {
        let mut total: i64 = 0;
        for &(topic, row) in partitions {
            let place = format!("{topic} {}", row.partition);
            let lag = match (row.offset, row.lag, row.start_offset.zip(row.end_offset)) {
                (Some(_), Some(lag), _) => lag,
                (None, _, Some((start, end))) if start == end => 0,
                (None, _, Some(_)) => {
                    return Err(format!("{place} holds records, and has no commit"));
                }
                _ => return Err(format!("its lag on {place} is unknown")),
            };
            total = total.saturating_add(lag);
            if let Some(most) = self.age.filter(|_| lag > 0) {
                match row.lag_seconds.map(Span::from_secs_f64) {
                    None => return Err(format!("its lag in seconds on {place} is unknown")),
                    Some(age) if age > most => {
                        return Err(format!("it is {} behind on {place}", humanize::span(age)));
                    }
                    Some(_) => {}
                }
            }
        }

        let most = self
            .lag
            .unwrap_or(if self.age.is_some() { i64::MAX } else { 0 });
        if total > most {
            return Err(format!("its lag is {total}"));
        }
        let is_new = |row: &Partition| {
            row.sample_age_seconds
                .is_some_and(|age| age < waited.as_secs_f64())
        };
        if !partitions.iter().all(|(_, row)| is_new(row)) {
            return Err("its lag has not been sampled since the command began".into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTHING_LEFT: Limits = Limits {
        lag: None,
        age: None,
    };

    fn behind(lag: i64, seconds: Option<f64>) -> Partition {
        Partition {
            offset: Some(100 - lag),
            start_offset: Some(0),
            end_offset: Some(100),
            lag: Some(lag),
            lag_seconds: seconds,
            sample_age_seconds: Some(1.0),
            ..Partition::default()
        }
    }

    /// Empty if it has drained, two seconds after the command began.
    fn reason(limits: &Limits, row: Partition) -> String {
        let rows = [("orders", &behind(0, Some(0.0))), ("orders", &row)];
        limits
            .check_partitions(&rows, Duration::from_secs(2))
            .err()
            .unwrap_or_default()
    }

    #[test]
    fn only_a_known_and_new_zero_is_drained() {
        let drained = || behind(0, Some(0.0));
        let uncommitted = |start| Partition {
            offset: None,
            lag: None,
            start_offset: Some(start),
            ..drained()
        };
        let cases = [
            (drained(), ""),
            (behind(1, Some(0.1)), "its lag is 1"),
            (
                Partition {
                    lag: None,
                    ..drained()
                },
                "its lag on orders 0 is unknown",
            ),
            (uncommitted(100), ""),
            (uncommitted(99), "orders 0 holds records, and has no commit"),
            (
                Partition {
                    sample_age_seconds: Some(2.1),
                    ..drained()
                },
                "its lag has not been sampled since the command began",
            ),
        ];
        for (row, expected) in cases {
            assert_eq!(reason(&NOTHING_LEFT, row), expected);
        }
    }

    #[test]
    fn each_limit_that_is_given_must_hold() {
        let age = Some(Span::from_secs(30));
        let seconds = Limits { lag: None, age };
        let both = Limits { lag: Some(10), age };
        assert_eq!(reason(&seconds, behind(90, Some(30.0))), "");
        assert_eq!(
            reason(&seconds, behind(1, None)),
            "its lag in seconds on orders 0 is unknown"
        );
        assert_eq!(reason(&both, behind(10, Some(30.0))), "");
        assert_eq!(reason(&both, behind(11, Some(30.0))), "its lag is 11");
        assert_eq!(
            reason(&both, behind(10, Some(31.0))),
            "it is 31 s behind on orders 0"
        );
    }
}
