//! A running lagtail.

use std::process::Command;

use crate::{Metrics, PATIENCE, Process, Value, until};

pub struct Lagtail {
    pub process: Process,
    pub address: String,
    pub url: String,
}

/// The status and the body.
pub fn get(url: &str) -> Result<(u16, String), ureq::Error> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(PATIENCE))
        .build()
        .into();
    let mut reply = agent.get(url).call()?;
    Ok((
        reply.status().as_u16(),
        reply
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_string()?,
    ))
}

impl Lagtail {
    /// A command that inherits no settings, proxies or cloud credentials, and looks up no instance
    /// metadata.
    pub fn command(binary: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(binary);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("LAGTAIL_WEB_LISTEN_ADDRESS", "127.0.0.1:0");
        command
    }

    pub fn start(command: &mut Command) -> Self {
        let process = Process::start(command);
        let address = process.logs(" address=");
        Self {
            url: format!("http://{address}"),
            address,
            process,
        }
    }

    #[track_caller]
    pub fn ready(self) -> Self {
        until(|| self.get("/readyz"), |(status, _)| *status == 200);
        self
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        get(&format!("{}{path}", self.url))
            .unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.process.log()))
    }

    pub fn api(&self, path: &str) -> Value {
        serde_json::from_str(&self.get(&format!("/api/v1/{path}")).1).unwrap()
    }

    pub fn scrape(&self) -> Metrics {
        let (status, text) = self.get("/metrics");
        assert_eq!(status, 200);
        Metrics::parse(&text)
    }

    /// Waits for a series to have this value, or to be absent, and returns that scrape. See
    /// `Metrics::all`.
    #[track_caller]
    pub fn shows(&self, name: &str, labels: &[&str], wanted: impl Into<Option<i64>>) -> Metrics {
        let wanted = wanted.into().map(|value| value as f64);
        self.shows_that(name, labels, |value| value == wanted)
    }

    #[track_caller]
    pub fn shows_that(
        &self,
        name: &str,
        labels: &[&str],
        passes: impl Fn(Option<f64>) -> bool,
    ) -> Metrics {
        crate::eventually(|| {
            let metrics = self.scrape();
            let seen = metrics.get(name, labels);
            let log = || {
                self.process
                    .log()
                    .lines()
                    .rev()
                    .take(15)
                    .map(String::from)
                    .collect::<Vec<_>>()
            };
            if passes(seen) {
                Ok(metrics)
            } else {
                Err((format!("{name} {labels:?} is {seen:?}"), log()))
            }
        })
    }

    /// Waits for this many more samples of the end offsets, for tests that something does not
    /// happen.
    pub fn refreshes(&self, count: usize) -> Metrics {
        let sampled_at = || {
            self.scrape()
                .all("lagtail_last_refresh_timestamp_seconds", &[])
                .iter()
                .fold(0.0, |latest, it| it.1.max(latest))
        };
        (0..count).fold(sampled_at(), |last, _| until(sampled_at, |&at| at > last));
        self.scrape()
    }
}

impl Drop for Lagtail {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("lagtail's log:\n{}", self.process.log());
        }
    }
}
