//! A real VictoriaMetrics, and its vmalert.

use std::process::Command;

use crate::prometheus::query;
use crate::{Jobs, Process, Value, eventually, free_port, get, json, scrape_configs, scratch};

pub struct Victoria {
    url: String,
    _process: Process,
}

impl Victoria {
    /// Scrapes every second.
    pub fn scraping(jobs: &Jobs) -> Self {
        let folder = scratch();
        let config = json!({
            "global": {"scrape_interval": "1s"},
            "scrape_configs": scrape_configs(jobs),
        });
        std::fs::write(folder.join("scrape.yml"), config.to_string()).unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new("victoria-metrics");
        command.current_dir(folder).args([
            "-storageDataPath=data",
            "-promscrape.config=scrape.yml",
            "-search.disableCache",
            "-search.latencyOffset=1s",
            &format!("-httpListenAddr={address}"),
        ]);
        let victoria = Self {
            url: format!("http://{address}"),
            _process: Process::start(&mut command),
        };
        victoria.flush();
        victoria
    }

    /// Takes lines of Prometheus's text format, each with its time.
    pub fn import(&self, lines: &str) {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let url = format!("{}/api/v1/import/prometheus", self.url);
        agent.post(url).send(lines).unwrap();
        self.flush();
    }

    /// Lets queries see all that it has been given.
    pub fn flush(&self) {
        eventually(|| get(&format!("{}/internal/force_flush", self.url)));
    }

    pub fn query_at(&self, expression: &str, unix_seconds: i64) -> Vec<(Value, f64)> {
        query(&self.url, expression, &format!("&time={unix_seconds}")).unwrap()
    }

    /// The command that evaluates these rules on it, and stores their alerts there.
    pub fn vmalert(&self, rules: &str) -> Command {
        let mut command = Command::new("vmalert");
        command.args([
            format!("-rule={rules}"),
            format!("-datasource.url={}", self.url),
            format!("-remoteWrite.url={}", self.url),
            format!("-httpListenAddr=127.0.0.1:{}", free_port()),
        ]);
        command
    }
}
