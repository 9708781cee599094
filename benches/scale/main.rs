//! The scale benchmark: `make bench`. docs/performance.md gives the method.
//!
//! With `hold` as its argument it only sets up its three clusters, and keeps them running for a
//! profiler.

mod cluster;
mod growth;
mod program;
mod rivals;
mod running;
mod steady;

use std::time::Instant;

use cluster::Cluster;

const RUNS: usize = 5;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each subject's median. They take turns, because a machine's speed drifts by more than the ratios
/// allow.
fn in_turns<T, const N: usize>(
    runs: usize,
    subjects: &[T; N],
    measure: impl Fn(&T) -> f64,
) -> [f64; N] {
    let rounds: Vec<_> = (0..runs)
        .map(|_| subjects.each_ref().map(&measure))
        .collect();
    std::array::from_fn(|subject| median(rounds.iter().map(|round| round[subject]).collect()))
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
        let verdict = if measured <= limit {
            "met"
        } else {
            "**missed**"
        };
        self.0.push(format!(
            "| {what} | {figures} | {measured:.2} | {limit} | {verdict} |"
        ));
        eprintln!("{}", self.0.last().unwrap());
    }

    fn ratio(&mut self, what: &str, [ours, theirs]: [f64; 2], unit: &str, limit: f64) {
        let digits = if unit == "s" { 3 } else { 0 };
        self.add(
            what,
            format!("{ours:.digits$} / {theirs:.digits$} {unit}"),
            ours / theirs,
            limit,
        );
    }
}

fn hold(usual: Cluster) -> ! {
    usual.fill_log(50, 10);
    let all = [
        ("usual", usual),
        ("long log", Cluster::with_long_log()),
        ("many groups", Cluster::with_many_groups()),
    ];
    for (name, cluster) in all.iter() {
        println!("{name}: {}", cluster.kafka.bootstrap);
    }
    println!("Ctrl-C ends them.");
    loop {
        std::thread::park();
    }
}

fn main() {
    let cluster = Cluster::start();
    let mut targets = Targets::default();
    if std::env::args().any(|argument| argument == "hold") {
        hold(cluster);
    }
    // This writes the log's first round.
    steady::requests(&cluster, &mut targets);
    cluster.fill_log(49, 10);
    rivals::bare_read(&cluster, &mut targets);
    let peers = rivals::peers(&cluster, &mut targets);
    growth::long_log(&cluster, &mut targets);
    growth::many_groups(&cluster, &mut targets);
    let timing = steady::timing_every_offset(&cluster);
    steady::sidecar(&cluster, &mut targets);
    // These two come last, as they lengthen the log.
    steady::freshness(&cluster, &mut targets);
    steady::churn(&cluster, &mut targets);
    println!(
        "{peers}\n| | Figures | Result | At most | |\n|---|---|--:|--:|---|\n{}\n\n{timing}",
        targets.0.join("\n")
    );
}
