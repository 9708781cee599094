//! lagtail beside each peer, on the living cluster.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cluster::Cluster;
use crate::cost::percent_of_a_core;
use crate::living::{LivingCluster, a_few_behind};
use crate::program::Program;
use crate::running::Running;
use crate::{Targets, median, minutes, sleep_until};

const SCRAPE_INTERVAL: Duration = Duration::from_secs(15);
/// For the work of starting to end, and for measuring the broker alone.
const PAUSE: Duration = Duration::from_secs(30);

struct Figures {
    name: &'static str,
    first_right: f64,
    scrape: f64,
    peak_megabytes: f64,
    own_cpu: f64,
    broker_cpu: f64,
}

impl Figures {
    fn of(program: &Program, cluster: &Cluster) -> Self {
        let running = Running::start(program, cluster);
        sleep(PAUSE);

        let mut scrapes = Vec::new();
        let processes = [running.process_id(), cluster.kafka.process_id(1)];
        let [own_cpu, broker_cpu] = percent_of_a_core(processes, || {
            let began = Instant::now();
            while began.elapsed() < minutes(5) {
                scrapes.push(running.scrape("gzip"));
                sleep_until(began + SCRAPE_INTERVAL * scrapes.len() as u32);
            }
        });
        Self {
            name: program.name(),
            first_right: running.first_right,
            scrape: median(scrapes),
            peak_megabytes: running.peak_megabytes(),
            own_cpu,
            broker_cpu,
        }
    }

    fn row(&self, broker_alone: f64) -> String {
        format!(
            "| {} | {:.1} s | {:.3} s | {:.0} MB | {:.1}% | {:.1}% |",
            self.name,
            self.first_right,
            self.scrape,
            self.peak_megabytes,
            self.own_cpu,
            self.broker_cpu - broker_alone
        )
    }
}

pub fn living(targets: &mut Targets) {
    let living = LivingCluster::start(a_few_behind, 50);
    let cluster = &living.cluster;
    let mut alone = Vec::new();
    let mut all = Vec::new();
    for program in [Program::Lagtail].into_iter().chain(Program::peers()) {
        let figures = Figures::of(&program, cluster);
        let [broker] = percent_of_a_core([cluster.kafka.process_id(1)], || sleep(PAUSE));
        eprintln!("{}", figures.row(broker));
        alone.push(broker);
        all.push(figures);
        living.assert_alive();
    }

    println!("The broker alone took {alone:.1?}% of a core.\n");
    let broker_alone = median(alone);
    println!("| | First right scrape | Scrape | Peak memory | Its CPU | The broker's added CPU |");
    println!("|---|--:|--:|--:|--:|--:|");
    for figures in &all {
        println!("{}", figures.row(broker_alone));
    }
    println!();

    let mut against_best = |what, figure: &dyn Fn(&Figures) -> f64, unit, limit| {
        if let Some(best) = all[1..].iter().map(figure).reduce(f64::min) {
            targets.ratio(what, [figure(&all[0]), best], unit, limit);
        }
    };
    against_best("Scrape / fastest peer's", &|it| it.scrape, "s", 0.05);
    against_best(
        "Peak memory / leanest peer's",
        &|it| it.peak_megabytes,
        "MB",
        0.2,
    );
    against_best(
        "CPU with the broker's / cheapest peer's",
        &|it| it.own_cpu + it.broker_cpu - broker_alone,
        "% of a core",
        0.5,
    );
}
