//! An exporter that has been started, and what can be measured of it from outside.

use std::io::Write;
use std::time::{Duration, Instant};

use harness::{Process, free_port};

use crate::cluster::Cluster;
use crate::program::Program;
use crate::seconds;

pub struct Running {
    /// Seconds from the start to the end of the first scrape in which every lag is right.
    pub first_right: f64,
    began: Instant,
    process: Process,
    url: String,
}

/// `field` is VmHWM for the peak, or VmRSS.
pub fn megabytes(process: &Process, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace()
        .nth(1)
        .unwrap()
        .parse::<f64>()
        .unwrap()
        * 1024.0
        / 1e6
}

/// The body is not decompressed.
pub fn download(url: &str, encoding: &str, to: &mut impl Write) -> Result<u64, ureq::Error> {
    let reply = ureq::get(url)
        .config()
        .proxy(None)
        .build()
        .header("accept-encoding", encoding)
        .call()?;
    Ok(std::io::copy(
        &mut std::io::BufReader::with_capacity(1 << 17, reply.into_body().into_reader()),
        to,
    )?)
}

impl Running {
    /// Returns once every lag is right.
    pub fn start(program: &Program, cluster: &Cluster) -> Self {
        let port = free_port();
        let (mut command, series) = program.command(&cluster.kafka.bootstrap, port);
        let url = format!("http://127.0.0.1:{port}/metrics");
        let running = Self {
            first_right: f64::NAN,
            began: Instant::now(),
            process: Process::start(&mut command),
            url,
        };
        let first_right = running.scrape_until(|text| {
            let lags = text
                .lines()
                .filter(|line| line.starts_with(series) && line.contains("\"group-"));
            let lags: Vec<f64> = lags
                .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
                .collect();
            (lags.len(), lags.iter().sum()) == (cluster.offsets(), cluster.total_lag() as f64)
        });
        Self {
            first_right,
            ..running
        }
    }

    /// As `start`, but lagtail has also finished its replay and timed every offset, so its scrapes
    /// are at their largest.
    pub fn settled(program: &Program, cluster: &Cluster) -> Self {
        let running = Self::start(program, cluster);
        if matches!(program, Program::Lagtail) {
            let timed = |text: &str| text.matches("\nkafka_consumergroup_lag_seconds{").count();
            running.scrape_until(|text| {
                text.contains("lagtail_ready 1") && timed(text) == cluster.offsets()
            });
        }
        running
    }

    /// Returns the seconds from the start to the end of the first scrape that passes.
    fn scrape_until(&self, passes: impl Fn(&str) -> bool) -> f64 {
        let mut body = Vec::new();
        loop {
            body.clear();
            match download(&self.url, "identity", &mut body)
                .map(|_| self.began.elapsed().as_secs_f64())
            {
                Ok(at) if passes(str::from_utf8(&body).unwrap()) => return at,
                _ if self.began.elapsed() > Duration::from_secs(900) => {
                    panic!("gave up:\n{}", self.process.log())
                }
                _ => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    /// Returns how many seconds it took.
    pub fn scrape(&self, encoding: &str) -> f64 {
        seconds(|| {
            download(&self.url, encoding, &mut std::io::sink()).unwrap();
        })
    }

    /// The most that it has had resident, after four scrapes at once.
    pub fn peak_megabytes(&self) -> f64 {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| self.scrape("gzip"));
            }
        });
        megabytes(&self.process, "VmHWM")
    }
}
