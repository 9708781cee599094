//! A cold start on the living cluster, with every group minutes behind and moving.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use harness::{Lagtail, now};

use crate::broker_cpu::BrokerCpu;
use crate::cluster::GROUPS;
use crate::cost::{percent_of_a_core, resident_megabytes};
use crate::living::{LivingCluster, all_behind};
use crate::program::lagtail;
use crate::running::download;
use crate::{Targets, minutes, sleep_until};

const SCRAPE_INTERVAL: Duration = Duration::from_secs(5);
const PERIOD: Duration = Duration::from_secs(30);
const REFRESH_SECONDS: f64 = 5.0;

/// What was measured over one `PERIOD`, or at its end.
#[derive(Debug)]
struct Period {
    broker_cpu: BrokerCpu,
    probed_partitions: f64,
    resident_megabytes: f64,
    percent_not_right: f64,
}

pub fn cold_start(targets: &mut Targets) {
    let living = LivingCluster::start(all_behind, 1);
    let before = broker_cpu_without_probes(&living);

    let began = Instant::now();
    let lagtail = lagtail(&living.cluster.kafka, &[]);
    let mut all_timed_after = f64::INFINITY;
    let mut periods = Vec::new();
    let mut probed_before = 0.0;
    while began.elapsed() < minutes(30).max(4 * PERIOD) {
        let broker_cpu = BrokerCpu::during(&living, || {
            let end = began + PERIOD * (periods.len() as u32 + 1);
            while Instant::now() < end {
                sleep_until(end.min(Instant::now() + SCRAPE_INTERVAL));
                let text = lagtail.get("/metrics").1;
                if series(&text, "kafka_consumergroup_group_lag_seconds").len() == GROUPS {
                    all_timed_after = all_timed_after.min(began.elapsed().as_secs_f64());
                }
            }
        });
        let probed = probed_partitions(&lagtail);
        let period = Period {
            broker_cpu,
            probed_partitions: probed - probed_before,
            resident_megabytes: resident_megabytes(lagtail.process.id()),
            percent_not_right: percent_not_right(&lagtail, &living),
        };
        probed_before = probed;
        eprintln!("{:.0} s: {period:.2?}", began.elapsed().as_secs_f64());
        periods.push(period);
        living.assert_alive();
    }
    print_settled_cost(lagtail, &living);

    // The broker's own CPU goes on falling as its JVM compiles more, so the lower one counts.
    let after = broker_cpu_without_probes(&living);
    let without_probes = if after.above(before) < 0.0 {
        after
    } else {
        before
    };
    judge(all_timed_after, &periods, without_probes, targets);
}

/// As `living` measures it, but long after the start.
fn print_settled_cost(lagtail: Lagtail, living: &LivingCluster) {
    let url = format!("{}/metrics", lagtail.url);
    let scrape_for_a_minute = || {
        for _ in 0..4 {
            download(&url, "gzip", &mut std::io::sink()).unwrap();
            sleep(PERIOD / 2);
        }
    };
    let (own, beside) = percent_of_a_core(lagtail.process.id(), || {
        BrokerCpu::during(living, scrape_for_a_minute)
    });
    drop(lagtail);
    let alone = BrokerCpu::during(living, || sleep(2 * PERIOD));
    println!(
        "At the end lagtail took {own:.1}%, and added {:.1}% to a broker that took {:.1}% with it.\n",
        beside.above(alone),
        beside.broker
    );
}

fn broker_cpu_without_probes(living: &LivingCluster) -> BrokerCpu {
    let _lagtail = lagtail(&living.cluster.kafka, &["--lag.probe-budget=0"]).ready();
    sleep(PERIOD);
    BrokerCpu::during(living, || sleep(2 * PERIOD))
}

fn judge(
    all_timed_after: f64,
    periods: &[Period],
    without_probes: BrokerCpu,
    targets: &mut Targets,
) {
    let for_probes = |period: &Period| period.broker_cpu.above(without_probes);
    let most = |periods: &[Period], figure: fn(&Period) -> f64| {
        periods.iter().map(figure).fold(f64::MIN, f64::max)
    };
    let sum = |periods: &[Period], figure: fn(&Period) -> f64| -> f64 {
        periods.iter().map(figure).sum()
    };
    let sixth = periods.len().div_ceil(6);
    let first_sixth = &periods[..sixth];
    let (before_the_last, last_sixth) = periods.split_at(periods.len() - sixth);
    let fifth_sixth = &before_the_last[before_the_last.len() - sixth..];

    targets.add(
        "Moving lag: seconds until every group has its seconds",
        format!(
            "{} partitions probed in 90 s",
            sum(&periods[..3], |it| it.probed_partitions)
        ),
        all_timed_after,
        90.0,
    );
    targets.add(
        "Moving lag: % of offsets untimed or out of tolerance",
        "the worst scrape from 90 s on".into(),
        most(&periods[2..], |it| it.percent_not_right),
        1.0,
    );
    targets.add(
        "Moving lag: % of the broker's core for probes",
        "the worst 30 s".into(),
        periods.iter().map(for_probes).fold(f64::MIN, f64::max),
        25.0,
    );
    let count = last_sixth.len() as f64;
    let per_second = sum(last_sixth, |it| it.probed_partitions) / count / PERIOD.as_secs_f64();
    targets.add(
        "Moving lag: the same once settled",
        format!("{per_second:.0} partitions a second"),
        last_sixth.iter().map(for_probes).sum::<f64>() / count,
        2.0,
    );
    for (what, earlier, limit) in [
        ("the first five", first_sixth, 1.1),
        ("the five before", fifth_sixth, 1.02),
    ] {
        targets.ratio(
            &format!("Moving lag: memory in the last five minutes / {what}"),
            [last_sixth, earlier].map(|part| most(part, |it| it.resident_megabytes)),
            "MB",
            limit,
        );
    }
}

fn probed_partitions(lagtail: &Lagtail) -> f64 {
    let text = lagtail.get("/metrics").1;
    series(&text, "lagtail_probed_partitions_total")
        .values()
        .sum()
}

fn percent_not_right(lagtail: &Lagtail, living: &LivingCluster) -> f64 {
    let scraped_at = now();
    let text = lagtail.get("/metrics").1;
    let commits = series(&text, "kafka_consumergroup_current_offset");
    let lags = series(&text, "kafka_consumergroup_lag");

    let mut right = 0;
    for (labels, age) in series(&text, "kafka_consumergroup_lag_seconds") {
        // The age is as of now while the commit stands, and else as of the sample that gave the
        // lag. At a record a second, it was then the lag less half a second.
        let truths = [
            living.age_of(commits[labels] as i64, scraped_at),
            lags[labels] - 0.5,
        ];
        let is_close_to = |truth: &f64| (age - truth).abs() <= REFRESH_SECONDS.max(truth / 100.0);
        right += usize::from(truths.iter().any(is_close_to));
    }
    100.0 - right as f64 / living.cluster.offsets() as f64 * 100.0
}

/// One family's values, by the text of their labels.
fn series<'a>(text: &'a str, family: &str) -> HashMap<&'a str, f64> {
    text.lines()
        .filter_map(|line| line.strip_prefix(family)?.rsplit_once(' '))
        .filter(|(labels, _)| labels.is_empty() || labels.starts_with('{'))
        .map(|(labels, value)| (labels, value.parse().unwrap()))
        .collect()
}
