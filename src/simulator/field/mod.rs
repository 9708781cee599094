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

use self::alerts::Fired;
use self::recording::{Recording, Verdicts};
use self::script::Action;
use super::Simulation;
use super::kafka::Traffic;
use crate::core::base::time::Span;

#[test]
#[ignore = "it takes over 20 minutes of real time: make field-test"]
fn on_a_real_broker() {
    let real::Outcome {
        recording,
        fired,
        faults,
    } = real::run_script();
    let path = harness::repository().join("target/field-test.json.gz");
    recording.save(&path);
    println!("The recording is in {}.", path.display());
    let wrong_alerts = fired.report();
    let failed_faults = faults.report();
    recording.replay();
    assert_eq!((wrong_alerts, failed_faults), (0, 0));
}

#[test]
fn in_the_kept_recording() {
    let path = harness::repository().join("tests/fixtures/field-test.json.gz");
    Recording::load(&path).replay();
}

#[test]
fn in_the_simulator() {
    let mut sim = Simulation::new(1);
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

    let mut verdicts = Verdicts::new();
    let mut run_to = |sim: &mut Simulation, time: Span| {
        sim.run_while_checking(time - sim.elapsed(), |sim| {
            verdicts.check(sim.lagtail().store(), sim.elapsed(), sim.lagtail().now())
        });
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
    verdicts.finish();
    assert_eq!(Fired::by(&sim.pager, sim.lagtail().store()).report(), 0);
}
