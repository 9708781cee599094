//! lagtail beside a bare read of the log, and beside each peer.

use std::process::Command;

use crate::cluster::Cluster;
use crate::program::{Program, lagtail};
use crate::running::Running;
use crate::{RUNS, Targets, in_turns, median, seconds};

pub fn bare_read(cluster: &Cluster, targets: &mut Targets) {
    let kcat = |settings: &[&str]| {
        let mut kcat = Command::new("kcat");
        kcat.args([
            "-C",
            "-e",
            "-q",
            "-t",
            "__consumer_offsets",
            "-f",
            "",
            "-b",
            &cluster.kafka.bootstrap,
        ]);
        seconds(|| assert!(kcat.args(settings).status().unwrap().success()))
    };
    let readers: [&dyn Fn() -> f64; 3] = [
        &|| {
            lagtail(cluster, &[])
                .process
                .logs(" seconds=")
                .parse()
                .unwrap()
        },
        &|| kcat(&[]),
        &|| kcat(&["-Xfetch.wait.max.ms=10", "-Xfetch.max.bytes=1000000"]),
    ];
    let [replay, bare, tuned] = in_turns(2 * RUNS + 1, &readers, |read| read());
    targets.ratio("Replay / bare read", [replay, bare], "s", 1.25);
    targets.ratio(
        "Replay / bare read with kcat tuned",
        [replay, tuned],
        "s",
        1.25,
    );
}

struct Figures {
    program: Program,
    first_right: f64,
    scrape: f64,
    gzip_scrape: f64,
    peak_megabytes: f64,
}

impl Figures {
    fn of(program: Program, cluster: &Cluster) -> Self {
        let (starts, scrapes) = match program {
            Program::Lagtail => (RUNS, 3 * RUNS),
            Program::Kminion { .. } | Program::KlagExporter(_) => (RUNS, 3),
            // These take so long that one start says enough.
            Program::KafkaExporter(_) | Program::Burrow(_) => (1, 3),
        };
        let mut first_rights: Vec<_> = (1..starts)
            .map(|_| Running::start(&program, cluster).first_right)
            .collect();
        let running = Running::settled(&program, cluster);
        first_rights.push(running.first_right);
        let [scrape, gzip_scrape] = in_turns(scrapes, &["identity", "gzip"], |encoding| {
            running.scrape(encoding)
        });
        let first_right = median(first_rights);
        let peak_megabytes = running.peak_megabytes();
        let figures = Self {
            program,
            first_right,
            scrape,
            gzip_scrape,
            peak_megabytes,
        };
        eprint!("{}", figures.row());
        figures
    }

    fn row(&self) -> String {
        let name = self.program.name();
        let Self {
            first_right,
            scrape,
            gzip_scrape,
            peak_megabytes,
            ..
        } = self;
        format!(
            "| {name} | {first_right:.1} s | {scrape:.3} s | {gzip_scrape:.3} s | \
             {peak_megabytes:.0} MB |\n"
        )
    }
}

/// Returns the table of all their figures.
pub fn peers(cluster: &Cluster, targets: &mut Targets) -> String {
    let ours = Figures::of(Program::Lagtail, cluster);
    let peers: Vec<_> = Program::peers()
        .map(|peer| Figures::of(peer, cluster))
        .collect();
    let mut against_best = |what, figure: fn(&Figures) -> f64, tailing_only: bool, unit, limit| {
        let rivals = peers
            .iter()
            .filter(|peer| !tailing_only || peer.program.tails());
        if let Some(best) = rivals.map(figure).reduce(f64::min) {
            targets.ratio(what, [figure(&ours), best], unit, limit);
        }
    };
    against_best(
        "First right scrape / fastest tailing peer's",
        |it| it.first_right,
        true,
        "s",
        0.2,
    );
    against_best("Scrape / fastest peer's", |it| it.scrape, false, "s", 0.1);
    against_best(
        "Scrape with gzip / fastest peer's",
        |it| it.gzip_scrape,
        false,
        "s",
        0.25,
    );
    against_best(
        "Peak memory / leanest peer's",
        |it| it.peak_megabytes,
        false,
        "MB",
        0.33,
    );
    let rows: String = [&ours]
        .into_iter()
        .chain(&peers)
        .map(Figures::row)
        .collect();
    format!(
        "| | First right scrape | Scrape | With gzip | Peak memory |\n|---|--:|--:|--:|--:|\n{rows}"
    )
}
