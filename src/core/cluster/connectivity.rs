//! Whether Kafka answers, and what to tell the operator when it does not.

use std::collections::BTreeSet;

use crate::core::base::time::{Instant, Span};

/// The outcomes of the recent requests for metadata.
#[derive(Default)]
pub struct Connectivity {
    up: bool,
    failures_in_a_row: u32,
    problem: Option<String>,
    outage_at: Option<Instant>,
    /// The problems that were logged during this outage.
    reported: BTreeSet<String>,
}

/// How to make the next request for metadata.
#[derive(Debug, PartialEq)]
pub struct Attempt {
    pub timeout: Span,
    /// Whether to use a new client, which starts again from the configured addresses.
    pub reconnect: bool,
}

impl Connectivity {
    pub fn is_up(&self) -> bool {
        self.up
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// The last time at which Kafka, or a part of it, was out of reach.
    pub fn outage_at(&self) -> Option<Instant> {
        self.outage_at
    }

    pub fn note_outage(&mut self, at: Instant) {
        self.outage_at = Some(at);
    }

    pub fn next_attempt(&self) -> Attempt {
        // A short first try gets past a frozen broker. Longer ones give a large cluster time.
        let seconds = match self.failures_in_a_row {
            0 => 2,
            1 => 4,
            2 => 8,
            _ => 10,
        };
        Attempt {
            timeout: Span::from_secs(seconds),
            reconnect: self.failures_in_a_row > 1,
        }
    }

    pub fn answered(&mut self) {
        *self = Self {
            up: true,
            outage_at: self.outage_at,
            ..Self::default()
        };
    }

    /// Returns the problem, if it is worth a line in the log.
    pub fn failed(&mut self, cause: Option<&str>, servers: &str) -> Option<String> {
        self.failures_in_a_row += 1;
        let repeated = self.failures_in_a_row > 1;
        if self.up && !repeated {
            return None;
        }
        self.up = false;

        if let Some(cause) = cause {
            self.problem = Some(cause.into());
        }
        let problem = self
            .problem
            .get_or_insert_with(|| format!("no answer from Kafka at {servers}"));

        // The cause often comes with the second failure, and one clear message beats two.
        if cause.is_none() && !repeated {
            return None;
        }
        let is_new = self.reported.insert(problem.clone());
        is_new.then(|| problem.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_failure_is_not_an_outage() {
        let mut connectivity = Connectivity::default();
        connectivity.answered();

        assert_eq!(connectivity.failed(Some("timed out"), "a:9092"), None);
        assert!(connectivity.is_up());
        assert!(!connectivity.next_attempt().reconnect);

        let logged = connectivity.failed(None, "a:9092");
        assert_eq!(logged.as_deref(), Some("no answer from Kafka at a:9092"));
        assert!(!connectivity.is_up());
        assert_eq!(
            connectivity.next_attempt(),
            Attempt {
                timeout: Span::from_secs(8),
                reconnect: true
            }
        );
    }

    #[test]
    fn a_cause_is_logged_once_and_outlasts_silence() {
        let mut connectivity = Connectivity::default();
        assert!(connectivity.failed(Some("refused"), "a:9092").is_some());
        assert_eq!(connectivity.failed(Some("refused"), "a:9092"), None);
        assert_eq!(connectivity.failed(None, "a:9092"), None);
        assert_eq!(connectivity.problem(), Some("refused"));

        connectivity.answered();
        assert_eq!(connectivity.problem(), None);
    }
}
