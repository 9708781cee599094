//! lagtail beside each peer, on the living cluster.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::broker_cpu::BrokerCpu;
use crate::cost::percent_of_a_core;
use crate::living::{LivingCluster, a_few_behind};
use crate::program::Program;
use crate::running::Running;
use crate::{RUNS, Targets, median, minutes, sleep_until};

const SCRAPE_INTERVAL: Duration = Duration::from_secs(15);
/// For the work of starting to end.
const SETTLING: Duration = Duration::from_secs(30);
/// By then the group that is furthest behind has reached records that lagtail saw arrive.
const UNTIL_PROBES_END: Duration = Duration::from_mins(21);
/// In each, every program has one period to itself, between two of the broker alone.
const ROUNDS: usize = 3;
const MINUTES_IN_A_PERIOD: u64 = 3;

/// All that was measured of one program.
struct Figures {
    program: Program,
    title: String,
    first_right: Vec<f64>,
    scrapes: Vec<f64>,
    peak_megabytes: Vec<f64>,
    own_cpu: Vec<f64>,
    added_cpu: Vec<f64>,
}

/// A program's own CPU in one period, and the broker's beside it.
struct Period {
    own: f64,
    cpu: BrokerCpu,
}

impl Figures {
    fn new(program: Program) -> Self {
        Self {
            title: program.name().into(),
            program,
            first_right: Vec::new(),
            scrapes: Vec::new(),
            peak_megabytes: Vec::new(),
            own_cpu: Vec::new(),
            added_cpu: Vec::new(),
        }
    }

    fn run_for_a_period(&mut self, living: &LivingCluster) -> Period {
        let running = Running::ready(&self.program, &living.cluster);
        sleep(SETTLING);
        self.measure_a_period(&running, living)
    }

    fn measure_a_period(&mut self, running: &Running, living: &LivingCluster) -> Period {
        let (own, cpu) = percent_of_a_core(running.process_id(), || {
            BrokerCpu::during(living, || self.scrape_for_a_period(running))
        });
        self.peak_megabytes.push(running.peak_megabytes());
        Period { own, cpu }
    }

    /// `alone` are the broker's periods so far, of which the last two enclose this one.
    fn add_cpu(&mut self, Period { own, cpu }: Period, alone: &[BrokerCpu]) {
        let [before, after] = *alone.last_chunk().unwrap();
        // Every period is counted as if the machine had kept its first speed.
        let speed = alone[0].load / cpu.load;
        self.own_cpu.push(own * speed);
        self.added_cpu.push(cpu.above(before.mean(after)) * speed);
        eprintln!("{}", self.row());
    }

    fn scrape_for_a_period(&mut self, running: &Running) {
        let mut next = Instant::now();
        let end = next + minutes(MINUTES_IN_A_PERIOD);
        while next < end {
            // The interval is three refreshes, so all would meet the same part of a round.
            sleep(Duration::from_secs(self.scrapes.len() as u64 % 5));
            self.scrapes.push(running.scrape("gzip"));
            next += SCRAPE_INTERVAL;
            sleep_until(next);
        }
    }

    fn whole_cpu(&self) -> Vec<f64> {
        let periods = self.own_cpu.iter().zip(&self.added_cpu);
        periods.map(|(own, added)| own + added).collect()
    }

    fn row(&self) -> String {
        let cells = [
            self.title.clone(),
            with_spread(&self.first_right, 1, " s"),
            with_spread(&self.scrapes, 3, " s"),
            with_spread(&self.peak_megabytes, 0, " MB"),
            with_spread(&self.own_cpu, 1, "%"),
            with_spread(&self.added_cpu, 1, "%"),
        ];
        format!("| {} |", cells.join(" | "))
    }
}

/// The median, and then the least and the most.
fn with_spread(values: &[f64], digits: usize, unit: &str) -> String {
    if values.is_empty() {
        return String::new();
    }
    let least = values.iter().copied().fold(f64::MAX, f64::min);
    let most = values.iter().copied().fold(f64::MIN, f64::max);
    let median = median(values.into());
    format!("{median:.digits$}{unit} ({least:.digits$} to {most:.digits$})")
}

fn broker_alone(living: &LivingCluster) -> BrokerCpu {
    BrokerCpu::during(living, || sleep(minutes(MINUTES_IN_A_PERIOD)))
}

pub fn living(targets: &mut Targets) {
    let living = LivingCluster::start(a_few_behind, 50);
    let cluster = &living.cluster;
    let own = [Program::Lagtail, Program::PollingLagtail];
    let mut all = Vec::from_iter(own.into_iter().chain(Program::peers()).map(Figures::new));

    for _ in 0..RUNS {
        for figures in &mut all {
            let first_right = Running::start(&figures.program, cluster).first_right;
            figures.first_right.push(first_right);
        }
    }
    let mut alone = vec![broker_alone(&living)];
    for _ in 0..ROUNDS {
        let beside = Vec::from_iter(all.iter_mut().map(|it| it.run_for_a_period(&living)));
        alone.push(broker_alone(&living));
        for (figures, period) in all.iter_mut().zip(beside) {
            figures.add_cpu(period, &alone);
        }
        living.assert_alive();
    }
    let settled = run_until_settled(&living, &mut alone);

    let taken = Vec::from_iter(alone.iter().map(|cpu| cpu.broker));
    let errors = Vec::from_iter(alone.windows(2).map(|pair| pair[1].above(pair[0])));
    println!(
        "The broker alone took {}, and {} more than in its previous period.\n",
        with_spread(&taken, 1, "%"),
        with_spread(&errors, 1, "%")
    );
    println!("| | First right scrape | Scrape | Peak memory | Its CPU | The broker's added CPU |");
    println!("|---|--:|--:|--:|--:|--:|");
    for figures in all.iter().chain([&settled]) {
        println!("{}", figures.row());
    }
    println!();
    for own in [&all[0], &settled] {
        compare_with_the_best_peer(own, &all, targets);
    }
}

/// A restart would bring the probes back, so these periods follow one another.
fn run_until_settled(living: &LivingCluster, alone: &mut Vec<BrokerCpu>) -> Figures {
    let mut figures = Figures::new(Program::Lagtail);
    figures.title += ", settled";
    let running = Running::ready(&figures.program, &living.cluster);
    eprintln!("Waiting for the probes to end.");
    sleep(UNTIL_PROBES_END);

    let periods = [(); ROUNDS].map(|()| figures.measure_a_period(&running, living));
    drop(running);
    alone.push(broker_alone(living));
    for period in periods {
        figures.add_cpu(period, alone);
    }
    living.assert_alive();
    figures
}

fn compare_with_the_best_peer(own: &Figures, all: &[Figures], targets: &mut Targets) {
    let mut compare = |what, values: fn(&Figures) -> Vec<f64>, unit, limit| {
        let peers = all.iter().filter(|it| !it.program.is_lagtail());
        if let Some(best) = peers.map(values).map(median).reduce(f64::min)
            && !values(own).is_empty()
        {
            let what = format!("{what}: {} / the best peer", own.title);
            targets.ratio(&what, [median(values(own)), best], unit, limit);
        }
    };
    compare("First right scrape", |it| it.first_right.clone(), "s", 1.0);
    compare("Scrape", |it| it.scrapes.clone(), "s", 0.04);
    compare("Peak memory", |it| it.peak_megabytes.clone(), "MB", 0.15);
    compare("CPU with the broker's", Figures::whole_cpu, "%", 0.6);
}
