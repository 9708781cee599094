//! The scale benchmark: `make bench`. docs/performance.md gives the method.
//!
//! With `hold` as its argument it only sets the cluster up, and keeps it running for a profiler.

mod cluster;
mod exporter;
mod steady;

use std::process::Command;
use std::time::Instant;

use cluster::{Cluster, GROUPS};
use exporter::{Figures, Program};

const RUNS: usize = 5;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

#[derive(Default)]
struct Targets(Vec<String>);

impl Targets {
    fn add(&mut self, what: &str, figures: String, measured: f64, limit: f64) {
        let verdict = if measured <= limit { "met" } else { "**missed**" };
        self.0.push(format!("| {what} | {figures} | {measured:.2} | {limit} | {verdict} |"));
        eprintln!("{}", self.0.last().unwrap());
    }

    fn ratio(&mut self, what: &str, (ours, theirs): (f64, f64), unit: &str, limit: f64) {
        let digits = if unit == "s" { 3 } else { 0 };
        // A peer that was not given leaves nothing to compare with.
        if theirs.is_finite() {
            self.add(what, format!("{ours:.digits$} / {theirs:.digits$} {unit}"), ours / theirs, limit);
        }
    }
}

/// Medians, taken in turns: lagtail until it is ready, kcat as it comes, and kcat at its quickest.
fn replay_and_bare_reads(cluster: &Cluster) -> [f64; 3] {
    let kcat = |settings: &[&str]| {
        let mut kcat = Command::new("kcat");
        kcat.args(["-C", "-e", "-q", "-t", "__consumer_offsets", "-f", "", "-b", &cluster.kafka.bootstrap]);
        seconds(|| assert!(kcat.args(settings).status().unwrap().success()))
    };
    let replay = || exporter::lagtail(cluster, &[]).process.logs(" seconds=").parse().unwrap();
    let run = |_| [replay(), kcat(&[]), kcat(&["-Xfetch.wait.max.ms=10", "-Xfetch.max.bytes=1000000"])];
    let runs: Vec<_> = (0..=2 * RUNS).map(run).collect();
    [0, 1, 2].map(|index| median(runs.iter().map(|run| run[index]).collect()))
}

fn main() {
    let (cluster, mut targets) = (Cluster::start(), Targets::default());
    if std::env::args().any(|argument| argument == "hold") {
        cluster.fill_log(50, 10);
        println!("Kafka is at {}. Ctrl-C ends it.", cluster.kafka.bootstrap);
        loop {
            std::thread::park();
        }
    }
    steady::requests(&cluster, &mut targets);
    cluster.fill_log(49, 10);
    let [replay, bare, tuned] = replay_and_bare_reads(&cluster);
    targets.ratio("Replay / bare read", (replay, bare), "s", 1.25);
    targets.ratio("Replay / bare read with kcat tuned", (replay, tuned), "s", 1.25);

    let ours = Program::Lagtail.measure(&cluster, GROUPS);
    let peers: Vec<_> = Program::peers().map(|peer| (peer.measure(&cluster, GROUPS), peer)).collect();
    let best = |figure: fn(&Figures) -> f64, tailing_only: bool| {
        let rivals = peers.iter().filter(|(_, peer)| !tailing_only || peer.tails());
        (figure(&ours), rivals.map(|(figures, _)| figure(figures)).fold(f64::INFINITY, f64::min))
    };
    targets.ratio("First right scrape / fastest tailing peer's", best(|it| it.first_right, true), "s", 0.2);
    targets.ratio("Scrape / fastest peer's", best(|it| it.scrape, false), "s", 0.1);
    targets.ratio("Scrape with gzip / fastest peer's", best(|it| it.gzip_scrape, false), "s", 0.25);
    targets.ratio("Peak memory / leanest peer's", best(|it| it.peak_megabytes, false), "MB", 0.33);

    let timing = steady::timing_every_offset(&cluster);
    steady::sidecar(&cluster, &mut targets);
    steady::freshness(&cluster, &mut targets);

    cluster.fill_log(450, 50);
    let long = Program::Lagtail.measure(&cluster, GROUPS);
    targets.ratio("Ten times the log: first right scrape", (long.first_right, ours.first_right), "s", 2.0);
    targets.ratio("Ten times the log: peak memory", (long.peak_megabytes, ours.peak_megabytes), "MB", 1.5);

    // A new cluster, as a long log would bring polling into these figures.
    drop(cluster);
    let cluster = Cluster::start();
    cluster.fill_log(50, 10);
    cluster.commit_finals(GROUPS..10 * GROUPS, 50);
    let wide = Program::Lagtail.measure(&cluster, 10 * GROUPS);
    targets.ratio("Ten times the groups: scrape", (wide.scrape, ours.scrape), "s", 11.0);
    targets.ratio("Ten times the groups: peak memory", (wide.peak_megabytes, ours.peak_megabytes), "MB", 11.0);
    steady::churn(&cluster, &mut targets);

    println!("| | First right scrape | Scrape | With gzip | Peak memory |\n|---|--:|--:|--:|--:|");
    println!("{}", ours.row("lagtail"));
    peers.iter().for_each(|(figures, peer)| println!("{}", figures.row(peer.name())));
    println!("\n| | Figures | Result | At most | |\n|---|---|--:|--:|---|\n{}\n\n{timing}", targets.0.join("\n"));
}
