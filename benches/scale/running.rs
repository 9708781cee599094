//! An exporter that has been started, and what can be measured of it from outside.

use std::io::Write;
use std::time::{Duration, Instant};

use harness::{Process, free_port};

use crate::cluster::Cluster;
use crate::program::Program;
use crate::{cost, seconds};

const PATIENCE: Duration = Duration::from_mins(15);
/// Between two tries.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Running {
    /// Seconds from the start to the end of the first scrape in which every lag is right.
    pub first_right: f64,
    pub address: String,
    began: Instant,
    process: Process,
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

fn group_and_value(series: &str) -> Option<(usize, i64)> {
    let (_, from_the_number) = series.split_once("\"group-")?;
    let (group, _) = from_the_number.split_once('"')?;
    let (_, value) = series.rsplit_once(' ')?;
    Some((group.parse().ok()?, value.parse::<f64>().ok()? as i64))
}

impl Running {
    /// Returns once every lag is right.
    pub fn start(program: &Program, cluster: &Cluster) -> Self {
        let port = free_port();
        let (mut command, series) = program.command(&cluster.kafka.bootstrap, port);
        let running = Self {
            first_right: f64::NAN,
            address: format!("127.0.0.1:{port}"),
            began: Instant::now(),
            process: Process::start(&mut command),
        };
        let first_right = running.scrape_until(|text| {
            let right = text
                .lines()
                .filter_map(|line| group_and_value(line.strip_prefix(series)?))
                .filter(|(group, lag)| (cluster.right_lag)(*group).contains(lag));
            right.count() == cluster.offsets()
        });
        Self {
            first_right,
            ..running
        }
    }

    /// As `start`, but lagtail has also finished its replay.
    pub fn ready(program: &Program, cluster: &Cluster) -> Self {
        let running = Self::start(program, cluster);
        if program.is_lagtail() {
            let url = format!("http://{}/readyz", running.address);
            let asked = || download(&url, "identity", &mut std::io::sink());
            while asked().is_err() {
                assert!(running.began.elapsed() < PATIENCE, "it never became ready");
                std::thread::sleep(PAUSE);
            }
        }
        running
    }

    /// As `ready`, but lagtail has also timed every offset, so its scrapes
    /// are at their largest.
    pub fn settled(program: &Program, cluster: &Cluster) -> Self {
        let running = Self::ready(program, cluster);
        if program.is_lagtail() {
            let timed = |text: &str| text.matches("\nkafka_consumergroup_lag_seconds{").count();
            running.scrape_until(|text| timed(text) == cluster.offsets());
        }
        running
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    fn url(&self) -> String {
        format!("http://{}/metrics", self.address)
    }

    /// Returns the seconds from the start to the end of the first scrape that passes.
    fn scrape_until(&self, passes: impl Fn(&str) -> bool) -> f64 {
        let mut body = Vec::new();
        loop {
            body.clear();
            match download(&self.url(), "identity", &mut body)
                .map(|_| self.began.elapsed().as_secs_f64())
            {
                Ok(at) if passes(str::from_utf8(&body).unwrap()) => return at,
                _ if self.began.elapsed() > PATIENCE => {
                    panic!("gave up:\n{}", self.process.log())
                }
                _ => std::thread::sleep(PAUSE),
            }
        }
    }

    /// Returns how many seconds it took.
    pub fn scrape(&self, encoding: &str) -> f64 {
        seconds(|| {
            download(&self.url(), encoding, &mut std::io::sink()).unwrap();
        })
    }

    /// The most that it has had resident, after four scrapes at once.
    pub fn peak_megabytes(&self) -> f64 {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| self.scrape("gzip"));
            }
        });
        cost::peak_megabytes(self.process.id())
    }
}
