//! The same cluster beside one with ten times the groups.

use crate::cluster::Cluster;
use crate::program::Program::Lagtail;
use crate::running::Running;
use crate::{RUNS, Targets, in_turns, readers};

pub fn many_groups(usual: &Cluster, targets: &mut Targets) {
    let many = Cluster::with_many_groups();
    readers::a_million_offsets(&many, targets);

    let both = [&many, usual].map(|cluster| Running::settled(&Lagtail, cluster));
    for (encoding, what) in [("identity", "scrape"), ("gzip", "scrape with gzip")] {
        let scrape = in_turns(3 * RUNS, &both, |running| running.scrape(encoding));
        targets.ratio(&format!("Ten times the groups: {what}"), scrape, "s", 11.0);
    }
    targets.ratio(
        "Ten times the groups: peak memory",
        both.each_ref().map(Running::peak_megabytes),
        "MB",
        11.0,
    );
}
