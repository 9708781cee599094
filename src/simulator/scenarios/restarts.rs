//! What a restart of lagtail does to its verdicts.

use super::*;

/// Until it says `status`, it must say nothing.
#[track_caller]
fn time_until_back(sim: &mut Simulation, status: Status) -> Span {
    let began = sim.elapsed();
    sim.restart_lagtail();
    sim.run_until(|sim| sim.is_served(GROUP) && sim.status(GROUP).is_some());
    assert_eq!(sim.status(GROUP), Some(status));
    sim.elapsed() - began
}

#[test]
fn a_stopped_group_is_never_ok_after_a_restart() {
    for is_polled in [false, true] {
        for (mut sim, client) in sweep(2) {
            if is_polled {
                sim.kafka.revoke(Right::ReadOffsetsTopic);
            }
            sim.kafka.join(GROUP, client);
            sim.run(minutes(1));
            sim.kafka.close("one");
            sim.run(minutes(5));
            let longest = if is_polled { 140 } else { 15 };
            assert_within(time_until_back(&mut sim, Status::Stopped), 0..=longest);
        }
    }
}

#[test]
fn a_group_that_is_falling_behind_is_never_ok_after_a_restart() {
    let slow = Client::new(Library::Librdkafka, Protocol::Eager, "slow", TOPIC);
    let mut sim = busy(1);
    sim.kafka.join(GROUP, slow.taking(seconds(2)));
    sim.run(minutes(10));
    assert_within(time_until_back(&mut sim, Status::FallingBehind), 120..=170);
}

#[test]
fn a_group_stuck_on_a_first_record_is_never_ok_after_a_restart() {
    let client = java("one").committing(CommitHabit::AfterEachBatch);
    let mut sim = settled([client.stuck_on(1)]);
    assert_within(time_until_back(&mut sim, Status::Stalled), 120..=140);
}

#[test]
fn a_healthy_group_is_ok_at_once() {
    for (library, protocol) in COMMON_CLIENTS {
        let mut sim = settled([Client::new(library, protocol, "one", TOPIC)]);
        assert_within(time_until_back(&mut sim, Status::Ok), 0..=10);
    }
}

#[test]
fn a_group_that_loses_ground_slowly_is_never_ok_after_a_restart() {
    let mut sim = busy(1);
    sim.kafka
        .join(GROUP, java("slow").in_batches_of(2).taking(millis(1120)));
    sim.run(minutes(30));
    assert_within(time_until_back(&mut sim, Status::FallingBehind), 120..=480);
}

#[test]
fn a_rhythm_is_learnt_from_the_log() {
    let mut sim = busy(1);
    sim.kafka.join(
        GROUP,
        java("one").committing(CommitHabit::InPoll(minutes(8))),
    );
    sim.run(minutes(29));
    sim.restart_lagtail();
    sim.run(seconds(2));
    sim.stays_well_for(minutes(20));
}

#[test]
fn a_finding_that_the_log_supports_has_served_its_hold() {
    let mut sim = settled(["a", "b", "c", "d", "e"].map(java));
    sim.restart_lagtail();
    sim.run(seconds(6));
    assert_eq!(sim.findings(GROUP), [FindingKind::IdleMembers]);
}
