//! Kafka Connect, whose status records each scenario writes itself.

use serde_json::json;

use super::*;
use crate::core::record::{Batch, Error, Fetched, RawRecord};
use crate::core::schedule::observation::Observation;
use crate::core::sources::cursor::TailFailure;

const STATUS_TOPIC: &str = "connect-status";
const SINK: &str = "connect-archive";

fn task(number: u32) -> Client {
    let each_minute = CommitHabit::BetweenRecords(minutes(1));
    java(&format!("connector-consumer-archive-{number}")).committing(each_minute)
}

/// A sink with two tasks that run.
fn sink() -> Simulation {
    let mut sim = busy(4);
    sim.kafka.create_topic(STATUS_TOPIC, 1);
    sim.run(seconds(6));
    sim.set_state("connector-archive", Some("RUNNING"));
    for number in 0..2 {
        sim.kafka.join(SINK, task(number));
        sim.set_state(&format!("task-archive-{number}"), Some("RUNNING"));
    }
    sim.run(minutes(5));
    sim
}

impl Simulation {
    fn set_state(&mut self, whose: &str, state: Option<&str>) {
        let trace = "ConnectException: Exiting\nCaused by: SQLException: the table is gone";
        let value =
            state.map(|state| json!({"state": state, "trace": trace, "worker_id": "w:8083"}));
        self.write_status(whose, value.map(|it| it.to_string()).as_deref());
    }

    fn write_status(&mut self, whose: &str, value: Option<&str>) {
        let offset = self.kafka.end(STATUS_TOPIC);
        self.kafka.produce(STATUS_TOPIC, 1);
        let mut batch = Batch::new(0, Some(offset + 1));
        batch.push(Fetched::Record(RawRecord {
            offset,
            timestamp: self.kafka.now(),
            key: format!("status-{whose}").as_bytes(),
            value: value.map(str::as_bytes),
        }));
        self.lagtails[0].hand_over(Observation::ConnectRecords {
            topic: STATUS_TOPIC.into(),
            batch,
            incarnation: 0,
        });
    }

    fn task_count(&self) -> usize {
        let connectors = self.lagtail().store().connectors();
        connectors.iter().map(|(_, it)| it.tasks().count()).sum()
    }
}

#[test]
fn a_failed_task_is_found_although_its_peer_keeps_up() {
    let mut sim = sink();
    sim.kafka.close(&task(1).name);
    sim.set_state("task-archive-1", Some("FAILED"));
    sim.run(minutes(20));
    let [finding] = &sim.view(SINK).findings[..] else {
        panic!("{:?}", sim.findings(SINK));
    };
    assert_eq!(
        finding.rule.evidence()[0],
        "Task 1 failed on w:8083: SQLException: the table is gone"
    );
    assert_eq!(sim.status(SINK), Some(Status::Ok));

    sim.set_state("task-archive-1", Some("RUNNING"));
    sim.run(seconds(6));
    assert_eq!(sim.findings(SINK), []);
}

#[test]
fn a_sink_whose_tasks_have_all_failed_raises_no_second_alert() {
    let mut sim = sink();
    for number in 0..2 {
        sim.kafka.close(&task(number).name);
        sim.set_state(&format!("task-archive-{number}"), Some("FAILED"));
    }
    sim.run(minutes(30));
    assert_eq!(
        (sim.status(SINK), sim.pages()),
        (Some(Status::Stopped), vec![])
    );
}

#[test]
fn lowering_tasks_max_and_deleting_the_connector_raise_nothing() {
    let mut sim = sink();
    sim.kafka.close(&task(1).name);
    sim.set_state("task-archive-1", Some("FAILED"));
    sim.run(seconds(10));
    sim.set_state("task-archive-1", None);
    sim.run(minutes(10));
    assert_eq!(sim.task_count(), 1);

    sim.kafka.close(&task(0).name);
    sim.set_state("connector-archive", None);
    sim.run(minutes(30));
    assert_eq!(sim.task_count(), 0);
    sim.assert_nothing_was_wrong();
}

#[test]
fn a_sink_whose_workers_have_died_pages() {
    let mut sim = sink();
    for number in 0..2 {
        sim.kafka.crash(&task(number).name);
    }
    sim.pages_within_twenty_minutes(AlertKind::Stopped);
}

#[test]
fn a_sink_may_hold_its_commits_back_but_not_for_ever() {
    let rotating = |commits| {
        let mut sim = busy(2);
        sim.kafka.join(SINK, task(0).committing(commits));
        sim
    };
    let mut sim = rotating(CommitHabit::BetweenRecords(minutes(10)));
    sim.run(minutes(45));
    sim.assert_nothing_was_wrong();
    rotating(CommitHabit::Never).pages_within_twenty_minutes(AlertKind::NeverCommitted);
}

/// Each new connector costs the workers a rebalance, in which nobody comes or goes.
fn deploy_connectors_for(length: Span) -> Simulation {
    let mut sim = quiet(1);
    for worker in ["worker-1", "worker-2"] {
        sim.kafka
            .join("workers", java(worker).using(Protocol::Connect));
    }
    sim.run(minutes(1));
    while sim.elapsed() < length + minutes(1) {
        sim.kafka.subscribe("worker-1", &[TOPIC]);
        sim.run(seconds(15));
    }
    assert!(sim.kafka.rebalances("workers").len() > 12);
    sim
}

#[test]
fn a_burst_of_rebalances_among_workers_is_a_storm_only_if_it_goes_on() {
    let mut sim = deploy_connectors_for(minutes(5));
    sim.run(minutes(15));
    sim.assert_nothing_was_wrong();
    deploy_connectors_for(minutes(20)).assert_pages_only(AlertKind::RebalanceStorm);
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let mut sim = sink();
    sim.write_status("task-archive-1", Some(r#"{"state": "MELTED""#));
    assert_eq!(sim.task_count(), 1);
    let skipped = sim.lagtail().store().health().activity.skipped;
    assert_eq!(skipped[Error::Malformed as usize], 1);

    let refusal = Observation::ConnectTailFailed(STATUS_TOPIC.into(), TailFailure::Denied);
    sim.lagtails[0].hand_over(refusal);
    sim.run(minutes(1));
    assert_eq!((sim.task_count(), sim.status(SINK)), (0, Some(Status::Ok)));
    assert!(
        sim.lagtail()
            .store()
            .plan_connect_tail(sim.lagtail().now())
            .is_empty()
    );
}
