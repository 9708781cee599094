//! A real Prometheus.

use std::process::Command;

use crate::{Process, Value, free_port, get, json, scratch, until};

pub struct Prometheus {
    port: u16,
    _process: Process,
}

impl Prometheus {
    /// Scrapes every second, and returns once every target has answered.
    pub fn scraping(targets: &[&str]) -> Self {
        let prometheus = Self::start(targets, "1s");
        until(
            || prometheus.query("up == 1").unwrap_or_default(),
            |up| up.len() == targets.len(),
        );
        prometheus
    }

    /// Scrapes the targets as the job `lagtail`, and evaluates the shipped rules.
    pub fn start(targets: &[&str], interval: &str) -> Self {
        let folder = scratch();
        let port = free_port();
        let config = json!({
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": [crate::repository().join("deploy/helm/lagtail/files/rules.yaml")],
            "scrape_configs": [{"job_name": "lagtail", "static_configs": [{"targets": targets}]}],
        });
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

    /// Each series' labels and value.
    pub fn query(&self, expression: &str) -> Result<Vec<(Value, f64)>, String> {
        let encoded: String = expression
            .bytes()
            .map(|byte| format!("%{byte:02X}"))
            .collect();
        let (_, body) = get(&format!(
            "http://127.0.0.1:{}/api/v1/query?query={encoded}",
            self.port
        ))
        .map_err(|error| error.to_string())?;
        let reply: Value = serde_json::from_str(&body).unwrap_or_default();
        let series = reply["data"]["result"].as_array().ok_or(body)?;
        Ok(series
            .iter()
            .map(|it| {
                (
                    it["metric"].clone(),
                    it["value"][1].as_str().unwrap().parse().unwrap(),
                )
            })
            .collect())
    }
}
