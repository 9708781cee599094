//! The scale benchmark: `make bench`. docs/performance.md gives the method.
//!
//! Its arguments name the workloads to run, and without any it runs all.

mod broker_cpu;
mod cluster;
mod clusters;
mod cost;
mod growth;
mod headline;
mod large;
mod living;
mod moving_lag;
mod program;
mod readers;
mod replay;
mod running;
mod steady;

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use Workload::{Alone, OnStill};
use cluster::Cluster;

const RUNS: usize = 5;

enum Workload {
    /// It starts whatever it needs.
    Alone(fn(&mut Targets)),
    /// These share one still cluster.
    OnStill(fn(&Cluster, &mut Targets)),
}

/// The last two come last as they lengthen the still cluster's log.
const WORKLOADS: [(&str, Workload); 14] = [
    ("living", Alone(headline::living)),
    ("moving-lag", Alone(moving_lag::cold_start)),
    ("rolling-restart", Alone(large::rolling_restart)),
    ("partitions", Alone(large::idle_partitions)),
    ("clusters", Alone(clusters::fifty)),
    ("config", Alone(large::unknown_keys)),
    ("histories", Alone(readers::full_histories)),
    ("requests", Alone(steady::requests)),
    ("replay", OnStill(replay::bare_read)),
    ("first-scrape", OnStill(replay::first_right_scrape)),
    ("many-groups", OnStill(growth::many_groups)),
    ("sidecar", OnStill(steady::sidecar)),
    ("freshness", OnStill(steady::freshness)),
    ("churn", OnStill(steady::churn)),
];

/// How long a long measurement lasts, unless MINUTES shortens it for a quick look.
fn minutes(usual: u64) -> Duration {
    let chosen = std::env::var("MINUTES").map_or(usual, |text| text.parse().expect("MINUTES"));
    Duration::from_mins(chosen)
}

fn sleep_until(moment: Instant) {
    std::thread::sleep(moment.saturating_duration_since(Instant::now()));
}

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
        let digits = match unit {
            "s" => 3,
            "MB" | "requests" => 0,
            _ => 1,
        };
        self.add(
            what,
            format!("{ours:.digits$} / {theirs:.digits$} {unit}"),
            ours / theirs,
            limit,
        );
    }
}

fn main() {
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
        .collect();
    let names = WORKLOADS.map(|(name, _)| name);
    for name in &chosen {
        assert!(
            names.contains(&name.as_str()),
            "{name} is not one of {names:?}"
        );
    }
    let is_chosen = |name| chosen.is_empty() || chosen.iter().any(|other| other == name);

    let still = LazyCell::new(Cluster::still);
    let mut targets = Targets::default();
    for (name, workload) in WORKLOADS {
        match workload {
            _ if !is_chosen(name) => {}
            Alone(run) => run(&mut targets),
            OnStill(run) => run(&still, &mut targets),
        }
    }
    println!(
        "| | Figures | Result | At most | |\n|---|---|--:|--:|---|\n{}",
        targets.0.join("\n")
    );
}
