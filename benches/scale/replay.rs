//! How soon lagtail has read the log, and how soon it is right without having read it.

use std::process::Command;

use crate::cluster::Cluster;
use crate::program::{Program, lagtail};
use crate::running::Running;
use crate::{RUNS, Targets, in_turns, seconds};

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
            lagtail(&cluster.kafka, &[])
                .process
                .logs(" seconds=")
                .parse()
                .unwrap()
        },
        &|| kcat(&[]),
        &|| kcat(&["-Xfetch.wait.max.ms=10", "-Xfetch.max.bytes=1000000"]),
    ];
    let [replay, bare, tuned] = in_turns(RUNS, &readers, |read| read());
    targets.ratio("Replay / bare read", [replay, bare], "s", 1.25);
    targets.ratio(
        "Replay / bare read with kcat tuned",
        [replay, tuned],
        "s",
        1.25,
    );
}

pub fn first_right_scrape(still: &Cluster, targets: &mut Targets) {
    let long = Cluster::with_long_log();
    let kminion =
        Program::peers().find(|peer| matches!(peer, Program::Kminion { tails: false, .. }));
    if let Some(kminion) = &kminion {
        for (records, cluster) in [("5", still), ("50", &long)] {
            let times = in_turns(RUNS, &[&Program::Lagtail, kminion], |program| {
                Running::start(program, cluster).first_right
            });
            let what =
                format!("First right scrape on {records} million records / polling kminion's");
            targets.ratio(&what, times, "s", 1.0);
        }
    }

    let both = [&long, still];
    let times = in_turns(RUNS, &both, |cluster| {
        Running::start(&Program::Lagtail, cluster).first_right
    });
    targets.ratio("Ten times the log: first right scrape", times, "s", 2.0);
    let peaks = in_turns(1, &both, |cluster| {
        Running::settled(&Program::Lagtail, cluster).peak_megabytes()
    });
    targets.ratio("Ten times the log: peak memory", peaks, "MB", 1.5);
    let figures = "with four scrapes at once".into();
    targets.add("The still cluster: peak MB", figures, peaks[1], 60.0);
}
