//! The same cluster beside one with ten times the log, or ten times the groups.

use crate::cluster::Cluster;
use crate::program::Program::Lagtail;
use crate::running::Running;
use crate::{RUNS, Targets, in_turns};

pub fn long_log(usual: &Cluster, targets: &mut Targets) {
    let both = [&Cluster::with_long_log(), usual];
    let first_right = in_turns(RUNS, &both, |cluster| {
        Running::start(&Lagtail, cluster).first_right
    });
    targets.ratio(
        "Ten times the log: first right scrape",
        first_right,
        "s",
        2.0,
    );
    let peak = in_turns(3, &both, |cluster| {
        Running::settled(&Lagtail, cluster).peak_megabytes()
    });
    targets.ratio("Ten times the log: peak memory", peak, "MB", 1.5);
}

pub fn many_groups(usual: &Cluster, targets: &mut Targets) {
    let many = Cluster::with_many_groups();
    let both = [&many, usual].map(|cluster| Running::settled(&Lagtail, cluster));
    for (encoding, what) in [("identity", "scrape"), ("gzip", "scrape with gzip")] {
        let scrape = in_turns(5 * RUNS, &both, |running| running.scrape(encoding));
        targets.ratio(&format!("Ten times the groups: {what}"), scrape, "s", 11.0);
    }
    targets.ratio(
        "Ten times the groups: peak memory",
        both.each_ref().map(Running::peak_megabytes),
        "MB",
        11.0,
    );
}
