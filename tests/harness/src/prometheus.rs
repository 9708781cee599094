//! A real Prometheus.

use std::collections::BTreeMap;
use std::process::Command;

use crate::{Process, Value, free_port, get, json, scratch, until};

/// Each job's targets.
pub type Jobs = BTreeMap<String, Vec<String>>;

pub struct Prometheus {
    port: u16,
    _process: Process,
}

impl Prometheus {
    /// Scrapes every second, and returns once every target has answered.
    pub fn scraping(targets: &[&str]) -> Self {
        let prometheus = Self::start(
            &Jobs::from([(
                "lagtail".into(),
                targets.iter().map(|&target| target.into()).collect(),
            )]),
            "1s",
        );
        until(
            || prometheus.query("up == 1").unwrap_or_default(),
            |up| up.len() == targets.len(),
        );
        prometheus
    }

    /// Scrapes the jobs, and evaluates the shipped rules.
    pub fn start(jobs: &Jobs, interval: &str) -> Self {
        Self::with_config(json!({
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": [crate::repository().join("deploy/helm/lagtail/files/rules.yaml")],
            "scrape_configs": scrape_configs(jobs),
        }))
    }

    pub fn with_config(config: Value) -> Self {
        let folder = scratch();
        let port = free_port();
        std::fs::write(folder.join("prometheus.yml"), config.to_string()).unwrap();
        let mut command = Command::new("prometheus");
        command.args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address=127.0.0.1:{port}"),
        ]);
        Self {
            port,
            _process: Process::start(command.current_dir(folder)),
        }
    }

    pub fn values(&self, expression: &str) -> Vec<f64> {
        let series = self.query(expression).unwrap();
        series.into_iter().map(|(_, value)| value).collect()
    }

    /// Each series' labels and value.
    pub fn query(&self, expression: &str) -> Result<Vec<(Value, f64)>, String> {
        query(&format!("http://127.0.0.1:{}", self.port), expression, "")
    }
}

pub fn scrape_configs(jobs: &Jobs) -> Value {
    let config =
        |(job, targets)| json!({"job_name": job, "static_configs": [{"targets": targets}]});
    jobs.iter().map(config).collect()
}

/// Asks any server with Prometheus's API. `more` is the rest of the request's query.
pub fn query(url: &str, expression: &str, more: &str) -> Result<Vec<(Value, f64)>, String> {
    let encoded = String::from_iter(expression.bytes().map(|byte| format!("%{byte:02X}")));
    let (_, body) = get(&format!("{url}/api/v1/query?query={encoded}{more}"))
        .map_err(|error| error.to_string())?;
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    let series = reply["data"]["result"].as_array().ok_or(body)?;
    let read = |it: &Value| {
        let value = it["value"][1].as_str().unwrap().parse().unwrap();
        (it["metric"].clone(), value)
    };
    Ok(series.iter().map(read).collect())
}
