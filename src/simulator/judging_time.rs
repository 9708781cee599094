//! A benchmark, `make bench-judging`: how the time to judge one group grows with its size.

use std::time::{Duration, Instant};

use super::Simulation;
use super::client::Client;
use super::kafka::Traffic;
use crate::core::base::time::Span;
use crate::core::judge::findings::FindingKind;

const RUNS: usize = 31;

/// Each member owns two partitions. A third of them are slow, and a third are stuck on one.
fn troubled_group(members: usize) -> Simulation {
    let mut sim = Simulation::new(1);
    let traffic = Traffic::every(Span::from_secs(4));
    sim.kafka.create_topic("orders", members * 2).traffic = Some(traffic);
    let names = Vec::from_iter((0..members).map(|number| format!("pod-{number:05}")));
    for (number, name) in (0..).zip(&names) {
        let client = Client::java(name, "orders").in_batches_of(1);
        let client = match number % 3 {
            0 => client.taking(Span::from_secs(10)),
            1 => client.stuck_on(number * 2),
            _ => client,
        };
        sim.kafka.join("billing", client);
    }
    sim.run(Span::from_mins(5));
    sim
}

fn time_to_judge(sim: &Simulation) -> Duration {
    let mut times = [(); RUNS].map(|()| {
        let began = Instant::now();
        sim.lagtail().store().assess(sim.lagtail().now());
        began.elapsed()
    });
    times.sort();
    times[RUNS / 2]
}

#[test]
#[ignore = "it is a benchmark: make bench-judging"]
fn by_the_size_of_the_group() {
    println!("| Members | Partitions | One judging | For each member |\n|--:|--:|--:|--:|");
    for members in [30, 300, 3000] {
        let sim = troubled_group(members);
        assert_eq!(
            sim.findings("billing"),
            [FindingKind::BlockedPartition, FindingKind::SlowMember]
        );
        let time = time_to_judge(&sim);
        println!(
            "| {members} | {} | {time:.2?} | {:.1?} |",
            members * 2,
            time / members as u32
        );
    }
}
