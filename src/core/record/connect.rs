//! The records of Kafka Connect's status topic, whose keys are text and whose values are JSON.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::core::base::labelled;
use crate::core::base::time::BrokerTime;

/// No real connector's name or worker's id is longer.
const LONGEST_NAME: usize = 1000;
const MOST_LETTERS_OF_AN_ERROR: usize = 300;

labelled! {
    /// The state of a connector or a task, in Connect's words.
    ConnectState {
        Unassigned = "UNASSIGNED",
        Running = "RUNNING",
        Paused = "PAUSED",
        Failed = "FAILED",
        Restarting = "RESTARTING",
        Stopped = "STOPPED",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ConnectStatus {
    pub state: ConnectState,
    pub worker: String,
    /// One line of its trace: the root cause.
    pub error: Option<String>,
    #[serde(skip)]
    pub written_at: BrokerTime,
}

/// Whose status a record holds.
#[derive(Debug, PartialEq)]
pub struct StatusKey<'a> {
    pub connector: &'a str,
    /// `None` for the connector's own.
    pub task: Option<u32>,
}

impl<'a> StatusKey<'a> {
    /// `None` for a record that only says which topics a connector uses.
    pub fn parse(key: &'a [u8]) -> Result<Option<Self>, Error> {
        let key = str::from_utf8(key).map_err(|_| Error::Malformed)?;
        let (connector, task) = if let Some(connector) = key.strip_prefix("status-connector-") {
            (connector, None)
        } else if let Some(task) = key.strip_prefix("status-task-") {
            let (connector, number) = task.rsplit_once('-').ok_or(Error::Malformed)?;
            (
                connector,
                Some(number.parse().map_err(|_| Error::Malformed)?),
            )
        } else if key.starts_with("status-topic-") {
            return Ok(None);
        } else {
            return Err(Error::UnknownType);
        };
        if connector.len() > LONGEST_NAME {
            return Err(Error::Malformed);
        }
        Ok(Some(Self { connector, task }))
    }
}

impl ConnectStatus {
    pub fn decode(value: &[u8], written_at: BrokerTime) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Stored {
            state: ConnectState,
            worker_id: String,
            trace: Option<String>,
        }
        let stored: Stored = serde_json::from_slice(value).map_err(|_| Error::Malformed)?;
        if stored.worker_id.len() > LONGEST_NAME {
            return Err(Error::Malformed);
        }
        Ok(Self {
            state: stored.state,
            worker: stored.worker_id,
            error: stored.trace.as_deref().and_then(root_cause),
            written_at,
        })
    }
}

/// A Java trace begins with Connect's own wrapper, and names the first exception last.
fn root_cause(trace: &str) -> Option<String> {
    let last_cause = trace
        .lines()
        .rev()
        .find_map(|it| it.strip_prefix("Caused by: "));
    let line = without_secrets(last_cause.or(trace.lines().next())?);
    Some(line.chars().take(MOST_LETTERS_OF_AN_ERROR).collect())
}

/// Drivers print their connection strings, with the passwords in them. Where a value ends cannot be
/// told, so the rest of the line goes with it.
fn without_secrets(line: &str) -> String {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let in_an_address = r"(://[^/:@\s]*:|:thin:[^/@\s]*/)\S*(@)";
        let after_a_key = r#"((?i:password|passwd|pwd|secret|token|credential|signature|key)[\w.-]*["']?\s*[=:]\s*|(?i:bearer|basic) ).*"#;
        Regex::new(&format!("{in_an_address}|{after_a_key}")).expect("the pattern is valid")
    });
    SECRET.replace_all(line, "${1}${3}***${2}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connectors_name_may_hold_dashes_and_numbers() {
        let key = |text: &'static str| StatusKey::parse(text.as_bytes());
        let task = StatusKey {
            connector: "s3-sink-2",
            task: Some(10),
        };
        assert_eq!(key("status-task-s3-sink-2-10"), Ok(Some(task)));
        assert_eq!(key("status-topic-orders:connector-s3"), Ok(None));
        assert_eq!(key("status-task-s3"), Err(Error::Malformed));
        assert_eq!(key("orders"), Err(Error::UnknownType));
    }

    #[test]
    fn the_error_is_the_root_cause() {
        let trace =
            "ConnectException: Exiting\n\tat A.b\nCaused by: Wrapper\nCaused by: Refused\n\tat C.d";
        assert_eq!(root_cause(trace).unwrap(), "Refused");
        assert_eq!(root_cause("Plain\n\tat A.b").unwrap(), "Plain");
        assert_eq!(root_cause(&"é".repeat(9000)).unwrap().chars().count(), 300);
    }

    #[test]
    fn the_error_holds_no_password() {
        for line in [
            "No suitable driver for jdbc:postgresql://db/orders?user=app&password=hunter2",
            "Cannot reach mongodb://app:hunter2@db:27017",
            "jdbc:oracle:thin:app/hunter2@db is down",
            r#"Bad config {"api.key": "hunter2"}"#,
            "401 for Authorization: Bearer hunter2",
            "Server=db;Pwd = a b hunter2;",
        ] {
            let shown = root_cause(line).unwrap();
            assert!(
                !shown.contains("hunter2") && shown.contains("***"),
                "{shown}"
            );
        }
        let harmless = "Connection to http://db:9200/orders refused";
        assert_eq!(root_cause(harmless).unwrap(), harmless);
    }
}
