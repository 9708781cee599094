//! The scale benchmark: `make bench`. docs/performance.md gives the method.
//!
//! Its arguments name the workloads to run, and without any it runs all. With `hold` it only sets
//! up its three clusters, and keeps them running for a profiler.

mod cluster;
mod growth;
mod program;
mod rivals;
mod running;
mod steady;

use std::time::Instant;

use cluster::Cluster;

const RUNS: usize = 5;

type Workload = fn(&Cluster, &mut Targets);

/// The last two come last as they lengthen the log.
const WORKLOADS: [(&str, Workload); 8] = [
    ("replay", rivals::bare_read),
    ("peers", |cluster, targets| {
        println!("{}", rivals::peers(cluster, targets))
    }),
    ("long-log", growth::long_log),
    ("many-groups", growth::many_groups),
    ("probes", |cluster, _| {
        println!("{}\n", steady::timing_every_offset(cluster))
    }),
    ("sidecar", steady::sidecar),
    ("freshness", steady::freshness),
    ("churn", steady::churn),
];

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
    // Cargo adds `--bench`.
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"))
        .collect();
    if chosen == ["hold"] {
        hold(Cluster::start());
    }
    let mut names = vec!["requests"];
    names.extend(WORKLOADS.map(|(name, _)| name));
    for name in &chosen {
        assert!(
            names.contains(&name.as_str()),
            "{name} is not one of {names:?}"
        );
    }
    let is_chosen = |name| chosen.is_empty() || chosen.iter().any(|other| other == name);

    let cluster = Cluster::start();
    let mut targets = Targets::default();
    if is_chosen("requests") {
        // This writes the log's first round.
        steady::requests(&cluster, &mut targets);
        cluster.fill_log(49, 10);
    } else {
        cluster.fill_log(50, 10);
    }
    for (name, run) in WORKLOADS {
        if is_chosen(name) {
            run(&cluster, &mut targets);
        }
    }
    println!(
        "| | Figures | Result | At most | |\n|---|---|--:|--:|---|\n{}",
        targets.0.join("\n")
    );
}
