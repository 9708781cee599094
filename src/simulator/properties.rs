//! What must hold whatever happens. Each test runs clusters that a seed makes up.
//!
//! `SEEDS=500..600 cargo test --lib properties` tries other seeds than the usual few.

use std::ops::Range;

use super::Simulation;
use super::chaos::Chaos;
use super::fetching::FetchHabits;
use super::lagtail::Lagtail;
use crate::core::base::time::Span;
use crate::core::group::view::GroupView;

pub(super) fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else {
        return usual;
    };
    let (first, end) = text
        .split_once("..")
        .expect("SEEDS is a range, such as 7..8");
    first.parse().unwrap()..end.parse().unwrap()
}

fn views(lagtail: &Lagtail) -> Vec<GroupView> {
    lagtail.store().groups(lagtail.now())
}

/// All that it says of all groups, as text that can be compared.
fn everything(lagtail: &Lagtail) -> String {
    let detail = |view: &GroupView| lagtail.store().group(&view.name, lagtail.now());
    format!(
        "{:#?}",
        views(lagtail).iter().map(detail).collect::<Vec<_>>()
    )
}

#[track_caller]
fn assert_same(one: &str, other: &str) {
    let difference = one
        .lines()
        .zip(other.lines())
        .find(|(one, other)| one != other);
    assert!(one == other, "they first differ at {difference:?}");
}

/// The simulation compares every figure with the truth as it runs. What is left to show here is
/// that lagtail does not get by on saying nothing.
#[test]
fn lag_and_seconds_are_right_or_absent() {
    for seed in seeds(0..12) {
        let mut sim = Simulation::new(seed);
        let mut chaos = Chaos::new(seed, &mut sim);
        chaos.run_with_faults(&mut sim, Span::from_mins(20));

        chaos.heal(&mut sim);
        sim.run(Span::from_secs(90));
        sim.run_frozen(Span::from_secs(20));
        for view in views(sim.lagtail()) {
            for topic in &view.topics {
                for partition in &topic.partitions {
                    let commit = sim.kafka.truth().latest_commit(
                        &view.name,
                        &topic.name,
                        partition.number(),
                    );
                    let end =
                        sim.kafka.truth().topics[&topic.name][partition.number() as usize].end();
                    assert_eq!(partition.commit(), commit);
                    assert_eq!(partition.lag(), Some((end - commit.unwrap()).max(0)));
                }
            }
        }
        for name in sim.kafka.group_names() {
            assert!(
                sim.is_served(&name) || sim.kafka.is_rebalancing(&name),
                "{name}"
            );
        }
        assert!(
            sim.tally.ages > sim.tally.absent_ages + sim.tally.absent_lags,
            "{:?}",
            sim.tally
        );
    }
}

#[test]
fn a_compacted_log_gives_the_same_offsets_and_members() {
    let offsets_and_members = |sim: &mut Simulation| {
        sim.restart_lagtail();
        sim.run_frozen(Span::from_secs(2));
        assert!(sim.lagtail().store().is_ready());
        let mut text = String::new();
        for view in views(sim.lagtail()) {
            text += &format!("{}: {:#?}\n", view.name, view.membership);
            for topic in &view.topics {
                let commits = topic
                    .partitions
                    .iter()
                    .map(|partition| (partition.number(), partition.commit()));
                text += &format!("{}: {:?}\n", topic.name, commits.collect::<Vec<_>>());
            }
        }
        text
    };

    for seed in seeds(100..110) {
        let mut sim = Simulation::new(seed);
        let mut chaos = Chaos::new(seed, &mut sim);
        chaos.run(&mut sim, Span::from_mins(8));
        chaos.heal(&mut sim);

        let from_the_full_log = offsets_and_members(&mut sim);
        for view in views(sim.lagtail()) {
            let members = &view.membership.unwrap().members;
            let mut ids: Vec<_> = members
                .iter()
                .map(|member| member.who.member_id.to_string())
                .collect();
            ids.sort();
            assert!(
                ids == sim.kafka.member_ids(&view.name) || sim.kafka.is_rebalancing(&view.name)
            );
        }
        for (share, tombstones_expired) in [(0.3, false), (0.7, true), (1.0, false), (1.0, true)] {
            sim.kafka.compact_offsets(share, tombstones_expired);
            assert_same(&offsets_and_members(&mut sim), &from_the_full_log);
        }
    }
}

#[test]
fn how_records_are_split_into_batches_changes_nothing() {
    for seed in seeds(200..206) {
        let mut sim = Simulation::new(seed);
        let mut chaos = Chaos::new(seed, &mut sim);
        // The second time round, both replay what the first left in the log.
        for _ in 0..2 {
            let mut splitting = sim.new_lagtail();
            splitting.habits = FetchHabits {
                splitter: Some(fastrand::Rng::with_seed(seed)),
                ..FetchHabits::default()
            };
            sim.lagtails = vec![sim.new_lagtail(), splitting];
            for _ in 0..10 {
                chaos.run(&mut sim, Span::from_secs(30));
                assert_same(&everything(&sim.lagtails[0]), &everything(&sim.lagtails[1]));
            }
        }
    }
}

/// A group's counters. Those of departures and causes are summed, since a replay may judge them
/// otherwise.
fn counters(view: &GroupView) -> [u64; 6] {
    let logged = view.logged.as_ref().unwrap();
    let rebalances = view.rebalances.unwrap_or_default();
    [
        logged.commits,
        logged.rewinds,
        rebalances.rebalances(),
        rebalances.joined,
        rebalances.left.iter().sum(),
        rebalances.partitions_moved,
    ]
}

#[test]
fn a_restart_at_any_moment_moves_no_counter() {
    for seed in seeds(300..310) {
        let mut sim = Simulation::new(seed);
        let mut chaos = Chaos::new(seed, &mut sim).without_deletions();
        let witness = sim.new_lagtail();
        sim.lagtails.push(witness);
        let mut random = fastrand::Rng::with_seed(seed);
        chaos.run(&mut sim, Span::from_secs(20));

        for _ in 0..5 {
            chaos.heal(&mut sim);
            sim.restart_lagtail();
            sim.run_frozen(Span::from_secs(15));
            let restarted_at = sim.kafka.now();
            for view in views(sim.lagtail()) {
                assert_eq!(counters(&view), [0; 6], "{}", view.name);
            }
            let before = views(&sim.lagtails[1]);

            // From here it must count what a lagtail that never stopped counts, and what happened.
            chaos.run(&mut sim, Span::from_millis(random.i64(1000..120_000)));
            chaos.heal(&mut sim);
            sim.run_frozen(Span::from_secs(15));
            for witnessed in views(&sim.lagtails[1]) {
                let name = &witnessed.name;
                let earlier = before
                    .iter()
                    .find(|view| view.name == *name)
                    .map_or([0; 6], counters);
                let expected: [u64; 6] =
                    std::array::from_fn(|index| counters(&witnessed)[index] - earlier[index]);
                let view = sim.view(name);
                assert_eq!(counters(&view), expected, "{name}");

                let happened = sim
                    .kafka
                    .rebalances(name)
                    .iter()
                    .filter(|&&at| at >= restarted_at)
                    .count();
                assert_eq!(
                    view.rebalances.unwrap_or_default().rebalances(),
                    happened as u64,
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let run = || {
        let mut sim = Simulation::new(400);
        Chaos::new(400, &mut sim).run_with_faults(&mut sim, Span::from_mins(5));
        everything(sim.lagtail()) + &format!("{:?}", sim.tally)
    };
    assert_same(&run(), &run());
}
