//! What polling costs the broker, where the offsets topic cannot be read.

use std::thread::sleep;

use crate::cluster::GROUPS;
use crate::cost::percent_of_a_core;
use crate::living::{LivingCluster, a_few_behind};
use crate::program::lagtail;
use crate::{Targets, median, minutes};

const ROUNDS: usize = 3;

/// Periods with and without a lagtail take turns, as the broker's own load drifts.
pub fn cost(targets: &mut Targets) {
    let living = LivingCluster::start(a_few_behind, 1);
    let kafka = &living.cluster.kafka;
    let (mut added, mut own, mut fewest_with_lag) = (Vec::new(), Vec::new(), GROUPS);
    for _ in 0..ROUNDS {
        let [alone] = percent_of_a_core([kafka.process_id(1)], || sleep(minutes(1)));
        let polling = lagtail(kafka, &["--offsets.source=poll"]).ready();
        polling.refreshes(4);
        let processes = [kafka.process_id(1), polling.process.id()];
        let [broker, lagtail] = percent_of_a_core(processes, || sleep(minutes(1)));
        eprintln!("the broker took {alone:.1}% alone, and {broker:.1}% while polled");
        added.push(broker - alone);
        own.push(lagtail);
        fewest_with_lag = fewest_with_lag.min(polling.scrape().all("group_lag", &[]).len());
    }
    living.assert_alive();
    let (added, own) = (median(added), median(own));
    let figures = format!("lagtail itself takes {own:.1}%");
    targets.add(
        "Polling 2,000 groups: % of a core added to the broker",
        figures,
        added,
        20.0,
    );
    let without = (GROUPS - fewest_with_lag) as f64;
    targets.add(
        "Polling 2,000 groups: groups without lag",
        String::new(),
        without,
        0.0,
    );
}
