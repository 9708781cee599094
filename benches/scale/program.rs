//! Runs lagtail or a peer, and measures each in the same way.

use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use harness::{Lagtail, Process, free_port, json, scratch};

use crate::cluster::{Cluster, PARTITIONS, total_lag};
use crate::{RUNS, median, seconds};

const BINARY: &str = env!("CARGO_BIN_EXE_lagtail");

pub enum Program {
    Lagtail,
    Kminion { binary: String, tails: bool },
    KafkaExporter(String),
    Burrow(String),
}

pub struct Figures {
    pub first_right: f64,
    pub scrape: f64,
    pub gzip_scrape: f64,
    pub peak_megabytes: f64,
}

impl Figures {
    pub fn row(&self, name: &str) -> String {
        let Self { first_right, scrape, gzip_scrape, peak_megabytes } = self;
        format!("| {name} | {first_right:.1} s | {scrape:.3} s | {gzip_scrape:.3} s | {peak_megabytes:.0} MB |")
    }
}

pub fn lagtail(cluster: &Cluster, flags: &[&str]) -> Lagtail {
    Lagtail::start(Lagtail::command(BINARY).args(["--kafka.server", &cluster.kafka.bootstrap]).args(flags))
}

/// `field` is VmHWM for the peak, or VmRSS.
pub fn megabytes(process: &Process, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// The body is not decompressed.
pub fn download(url: &str, encoding: &str, to: &mut impl Write) -> Result<u64, ureq::Error> {
    let reply = ureq::get(url).config().proxy(None).build().header("accept-encoding", encoding).call()?;
    Ok(std::io::copy(&mut std::io::BufReader::with_capacity(1 << 17, reply.into_body().into_reader()), to)?)
}

impl Program {
    pub fn peers() -> impl Iterator<Item = Self> {
        let path = |variable| std::env::var(variable).ok().filter(|path| !path.is_empty());
        let kminion = [false, true].map(|tails| path("KMINION").map(|binary| Self::Kminion { binary, tails }));
        kminion
            .into_iter()
            .chain([path("KAFKA_EXPORTER").map(Self::KafkaExporter), path("BURROW").map(Self::Burrow)])
            .flatten()
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Lagtail => "lagtail",
            Self::Kminion { tails: false, .. } => "kminion, polling",
            Self::Kminion { tails: true, .. } => "kminion, tailing",
            Self::KafkaExporter(_) => "kafka_exporter",
            Self::Burrow(_) => "Burrow",
        }
    }

    pub fn tails(&self) -> bool {
        !matches!(self, Self::Kminion { tails: false, .. } | Self::KafkaExporter(_))
    }

    /// The command, and how its per-partition lag series start.
    fn command(&self, broker: &str, port: u16) -> (Command, &'static str) {
        let (folder, address) = (scratch(), format!("127.0.0.1:{port}"));
        let (Self::Kminion { binary, .. } | Self::KafkaExporter(binary) | Self::Burrow(binary)) = self else {
            return Self::KafkaExporter(BINARY.into()).command(broker, port);
        };
        let mut command = Command::new(binary);
        let series = match self {
            Self::Kminion { tails, .. } => {
                let mode = if *tails { "offsetsTopic" } else { "adminApi" };
                let config = json!({"kafka": {"brokers": [broker]}, "minion": {"consumerGroups": {"scrapeMode": mode}}, "exporter": {"host": "127.0.0.1", "port": port}});
                std::fs::write(folder.join("kminion.yaml"), config.to_string()).unwrap();
                command.env("CONFIG_FILEPATH", "kminion.yaml");
                "kminion_kafka_consumer_group_topic_partition_lag{"
            }
            Self::Burrow(_) => {
                let config = json!({
                    "client-profile": {"it": {"kafka-version": "2.1.0"}},
                    "cluster": {"it": {"class-name": "kafka", "servers": [broker], "client-profile": "it", "offset-refresh": 5}},
                    "consumer": {"it": {"class-name": "kafka", "cluster": "it", "servers": [broker], "client-profile": "it"}},
                    "httpserver": {"it": {"address": address}},
                });
                std::fs::write(folder.join("burrow.json"), config.to_string()).unwrap();
                command.args(["--config-dir", "."]);
                "burrow_kafka_consumer_partition_lag{"
            }
            _ => {
                command.args([format!("--kafka.server={broker}"), format!("--web.listen-address={address}")]);
                "kafka_consumergroup_lag{"
            }
        };
        command.current_dir(folder);
        (command, series)
    }

    fn start(&self, cluster: &Cluster, groups: usize) -> (Running, f64) {
        let port = free_port();
        let ((mut command, series), url) =
            (self.command(&cluster.kafka.bootstrap, port), format!("http://127.0.0.1:{port}/metrics"));
        let running = Running { began: Instant::now(), process: Process::start(&mut command), url };
        let first_right = running.scrape_until(|text| {
            let lags = text.lines().filter(|line| line.starts_with(series) && line.contains("\"group-"));
            let lags: Vec<f64> = lags.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
            (lags.len(), lags.iter().sum()) == (groups * PARTITIONS as usize, total_lag(groups) as f64)
        });
        (running, first_right)
    }

    pub fn measure(&self, cluster: &Cluster, groups: usize) -> Figures {
        eprintln!("measuring {}", self.name());
        // The others take so long that one start says enough.
        let more_starts = if matches!(self, Self::Lagtail | Self::Kminion { .. }) { RUNS - 1 } else { 0 };
        let earlier: Vec<_> = (0..more_starts).map(|_| self.start(cluster, groups).1).collect();
        let (running, last) = self.start(cluster, groups);
        if matches!(self, Self::Lagtail) {
            // Its scrapes are at their largest once every offset has its seconds.
            let timed = |text: &str| text.matches("\nkafka_consumergroup_lag_seconds{").count();
            running
                .scrape_until(|text| text.contains("lagtail_ready 1") && timed(text) == groups * PARTITIONS as usize);
        }
        let scrape = |encoding| seconds(|| _ = download(&running.url, encoding, &mut std::io::sink()).unwrap());
        let runs = if matches!(self, Self::Lagtail) { 3 * RUNS } else { 3 };
        let [plain, gzip_scrape] =
            ["identity", "gzip"].map(|encoding| median((0..runs).map(|_| scrape(encoding)).collect()));
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| scrape("gzip")))));
        let (first_right, peak_megabytes) =
            (median([earlier, vec![last]].concat()), megabytes(&running.process, "VmHWM"));
        let figures = Figures { first_right, scrape: plain, gzip_scrape, peak_megabytes };
        eprintln!("{}", figures.row(self.name()));
        figures
    }
}

struct Running {
    began: Instant,
    process: Process,
    url: String,
}

impl Running {
    /// Returns the seconds from the start to the end of the first scrape that passes.
    fn scrape_until(&self, passes: impl Fn(&str) -> bool) -> f64 {
        let mut body = Vec::new();
        loop {
            body.clear();
            match download(&self.url, "identity", &mut body).map(|_| self.began.elapsed().as_secs_f64()) {
                Ok(at) if passes(str::from_utf8(&body).unwrap()) => return at,
                _ => assert!(
                    self.began.elapsed() < Duration::from_secs(900),
                    "it never got there:\n{}",
                    self.process.log()
                ),
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
