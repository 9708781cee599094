//! Ties the simulator to reality. One script runs on a real broker and in the simulator, and the
//! same verdicts must come of both. A recording of the real run is replayed as a unit test.

mod alerts;
mod expectations;
mod faults;
mod frameworks;
mod oracle;
mod real;
mod recording;
mod script;

use self::alerts::{Fired, UNSEEN_BY_POLLING};
use self::recording::{Recording, Verdicts};
use self::script::Action;
use super::Simulation;
use super::kafka::{Right, Traffic};
use crate::core::base::time::Span;

#[test]
#[ignore = "it takes over 20 minutes of real time: make field-test"]
fn on_a_real_broker() {
    let real::Outcome {
        recording,
        polled,
        fired,
        faults,
    } = real::run_script();
    let path = harness::repository().join("target/field-test.json.gz");
    recording.save(&path);
    println!("The recording is in {}.", path.display());
    polled.save(&path.with_file_name("field-test-polled.json.gz"));
    let wrong_alerts = fired.report();
    let failed_faults = faults.report();
    println!("Through a proxy that hides the offsets topic:");
    let wrong_by_polling = polled.replay_as_polled(&recording);
    recording.replay();
    assert_eq!((wrong_alerts, failed_faults, wrong_by_polling), (0, 0, 0));
}

#[test]
fn in_the_kept_recording() {
    let path = harness::repository().join("tests/fixtures/field-test.json.gz");
    Recording::load(&path).replay();
}

#[test]
fn in_the_simulator() {
    let mut verdicts = Verdicts::new();
    let sim = simulate(Simulation::new(1), |sim| {
        verdicts.check(sim.lagtail().store(), sim.elapsed(), sim.lagtail().now())
    });
    verdicts.finish();
    assert_eq!(Fired::by(&sim.pager, sim.lagtail().store()).report(), 0);
}

#[test]
fn in_the_simulator_by_polling() {
    // With one poll in two or three refreshes and no looks, a stay cannot be timed.
    for (budget, also_unseen) in [("250", &[][..]), ("5", &["evicted"])] {
        let mut sim = Simulation::with_flags(1, &[("offsets.poll-budget", budget)]);
        sim.kafka.revoke(Right::DescribeOffsetsTopic);
        let sim = simulate(sim, |_| {});
        let fired = Fired::by(&sim.pager, sim.lagtail().store());
        let unseen = [&UNSEEN_BY_POLLING, also_unseen].concat();
        assert_eq!(fired.without_incidents_of(&unseen).report(), 0, "{budget}");
    }
}

fn simulate(mut sim: Simulation, mut check: impl FnMut(&Simulation)) -> Simulation {
    for topic in script::topics() {
        let created = sim
            .kafka
            .create_topic(topic.name, topic.partitions as usize);
        created.traffic = topic
            .interval
            .map(|interval| Traffic::every(interval).skewed(topic.skew));
        created.retention = topic.retention;
        for age in topic.ages() {
            sim.kafka.produce_dated(topic.name, 1, age);
        }
    }

    let mut run_to = |sim: &mut Simulation, time: Span| {
        sim.run_while_checking(time - sim.elapsed(), &mut check);
    };
    for (at, action) in script::actions() {
        if sim.elapsed() < script::LAGTAIL_STARTS && at >= script::LAGTAIL_STARTS {
            run_to(&mut sim, script::LAGTAIL_STARTS);
            sim.restart_lagtail();
        }
        run_to(&mut sim, at);
        match action {
            Action::Join { group, client } => sim.kafka.join(&group, client),
            Action::Close(name) => sim.kafka.close(&name),
            Action::Crash(name) => sim.kafka.crash(&name),
            Action::Hang(name) => sim.kafka.hang(&name),
            Action::Commit {
                group,
                topic,
                offset,
            } => sim.kafka.commit(group, topic, offset),
            Action::ResetToLatest(group) => {
                let end = sim.kafka.end(script::BUSY_TOPIC);
                sim.kafka.commit(group, script::BUSY_TOPIC, end);
            }
            Action::LeaveATransactionOpen => {
                sim.kafka.produce_in_transaction(script::HELD_TOPIC, 1)
            }
            Action::ExpireRecordsBefore(offset) => {
                sim.kafka.delete_records(script::EXPIRING_TOPIC, offset)
            }
        }
    }
    run_to(&mut sim, script::LENGTH);
    sim
}
