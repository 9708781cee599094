//! Jobs that run every few hours, or once a day.

use super::*;

const RUN: Span = minutes(5);

/// It gets a record a minute.
fn thin_topic() -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.topic(TOPIC).traffic = Some(Traffic::every(minutes(1)));
    sim
}

fn run_as_a_member(sim: &mut Simulation) {
    sim.kafka.join(GROUP, java("job"));
    sim.run(RUN);
    sim.kafka.close("job");
}

/// As a Spark batch does.
fn run_without_joining(sim: &mut Simulation) {
    sim.run(RUN);
    sim.kafka.commit(GROUP, TOPIC, sim.kafka.end(TOPIC));
}

/// It is at the end of its third run, and the pages of the two rests before that are forgotten.
fn learnt(mut sim: Simulation, beat: Span, run: fn(&mut Simulation)) -> Simulation {
    run(&mut sim);
    for _ in 0..2 {
        sim.run(beat - RUN);
        run(&mut sim);
    }
    sim.run(seconds(20));
    assert!(!sim.is_paging());
    sim.pager.pages.clear();
    sim
}

fn is_quiet_until_it_misses_a_run(mut sim: Simulation, beat: Span, run: fn(&mut Simulation)) {
    sim.stays_well_for(beat - RUN);
    run(&mut sim);
    sim.stays_well_for(beat);
    assert_eq!(sim.pages(), []);

    sim.run((beat / 4).min(hours(2)) + minutes(7));
    sim.assert_pages_only(AlertKind::Stopped);
}

#[test]
fn one_that_runs_every_two_hours_pages_only_for_a_missed_run() {
    for run in [run_as_a_member, run_without_joining] {
        is_quiet_until_it_misses_a_run(learnt(thin_topic(), hours(2), run), hours(2), run);
    }
}

#[test]
fn so_does_one_that_is_polled() {
    let mut sim = thin_topic();
    sim.kafka.revoke(Right::ReadOffsetsTopic);
    let sim = learnt(sim, hours(2), run_as_a_member);
    is_quiet_until_it_misses_a_run(sim, hours(2), run_as_a_member);
}

#[test]
fn so_does_one_that_runs_daily() {
    let sim = learnt(thin_topic(), hours(24), run_as_a_member);
    is_quiet_until_it_misses_a_run(sim, hours(24), run_as_a_member);
}

#[test]
fn its_rhythm_is_learnt_from_the_log() {
    let mut sim = learnt(thin_topic(), hours(2), run_as_a_member);
    sim.run(minutes(40));
    sim.restart_lagtail();
    sim.run(seconds(2));
    sim.stays_well_for(hours(1));
}

#[test]
fn one_that_hangs_in_its_run_pages_within_twenty_minutes() {
    let mut sim = learnt(thin_topic(), hours(2), run_as_a_member);
    sim.run(hours(2) - RUN);
    let hung = java("job").committing(CommitHabit::AfterEachBatch);
    sim.kafka.join(GROUP, hung.stuck_on(0));
    assert_within(sim.run_until(Simulation::is_paging), 600..=1200);
    sim.assert_pages_only(AlertKind::Stalled);
}

#[test]
fn a_service_on_a_topic_that_is_written_every_two_hours_is_no_job() {
    let mut sim = quiet(1);
    let client = Client::new(Library::Librdkafka, Protocol::Eager, "service", TOPIC);
    sim.kafka.join(GROUP, client);
    for _ in 0..4 {
        sim.kafka.produce(TOPIC, 100);
        sim.run(hours(2));
    }
    sim.kafka.close("service");
    sim.kafka.produce(TOPIC, 100);
    assert_within(sim.run_until(Simulation::is_paging), 400..=440);
}
