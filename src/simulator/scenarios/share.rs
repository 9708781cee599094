//! Share groups, whose progress each scenario writes itself.

use super::*;
use crate::core::base::SHARE_TOPIC;
use crate::core::record::{Batch, Fetched, RawRecord};
use crate::core::schedule::observation::Observation;
use crate::core::sources::cursor::TailFailure;
use crate::simulator::kafka::encode::{self, KeyValue};

const AVAILABLE: u8 = 0;
const ACCEPTED: u8 = 2;
const ARCHIVED: u8 = 4;
const REDELIVERED: FindingKind = FindingKind::RedeliveredRecords;

type Batches<'a> = &'a [(RangeInclusive<i64>, u8, i16)];

/// A share group with one member, which has finished none of a partition's 150 records.
fn queue() -> Simulation {
    let mut sim = quiet(1);
    sim.kafka.create_topic(SHARE_TOPIC, 1);
    sim.kafka.produce(TOPIC, 150);
    sim.kafka
        .write_group_records(GROUP, encode::share_group(GROUP, TOPIC, 1, true));
    sim.run(seconds(6));
    sim.snapshot(0, &[]);
    sim.run(seconds(6));
    sim
}

impl Simulation {
    fn write_share_record(&mut self, (key, value): KeyValue) {
        let offset = self.kafka.end(SHARE_TOPIC);
        self.kafka.produce(SHARE_TOPIC, 1);
        let mut batch = Batch::new(0, Some(offset + 1));
        batch.push(Fetched::Record(RawRecord {
            offset,
            timestamp: self.kafka.now(),
            key: &key,
            value: value.as_deref(),
        }));
        let lagtail = &mut self.lagtails[0];
        let incarnation = lagtail.store().plan_share_tail(lagtail.now())[&0].incarnation;
        lagtail.hand_over(Observation::ShareRecords { batch, incarnation });
    }

    fn snapshot(&mut self, start: i64, batches: Batches) {
        self.write_share_record(encode::share_state(GROUP, TOPIC, true, start, batches));
    }

    fn update(&mut self, start: i64, batches: Batches) {
        self.write_share_record(encode::share_state(GROUP, TOPIC, false, start, batches));
    }

    fn offset_and_lag_after_a_refresh(&mut self) -> (Option<i64>, Option<i64>) {
        self.run(seconds(6));
        (self.topic().offset_sum, self.lag())
    }
}

#[test]
fn lag_leaves_out_what_is_finished_in_any_order() {
    let mut sim = queue();
    assert_eq!(sim.lag(), Some(150));
    sim.update(0, &[(0..=59, ACCEPTED, 1)]);
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (Some(60), Some(90)));
    sim.update(
        -1,
        &[
            (60..=60, AVAILABLE, 1),
            (61..=99, ACCEPTED, 1),
            (110..=119, ARCHIVED, 1),
        ],
    );
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (Some(60), Some(41)));
    sim.snapshot(60, &[(60..=149, ACCEPTED, 1)]);
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (Some(150), Some(0)));
    assert_eq!(sim.age(), Some(Span::ZERO));
}

#[test]
fn seconds_are_the_age_of_the_oldest_unfinished_record() {
    let mut sim = queue();
    sim.run(minutes(1));
    sim.kafka.produce(TOPIC, 50);
    sim.update(0, &[(0..=6, ACCEPTED, 1), (8..=180, ACCEPTED, 1)]);
    sim.run(seconds(30));
    assert_within(sim.age(), 97..=107);
    sim.update(7, &[(7..=7, ACCEPTED, 1)]);
    sim.run(seconds(10));
    assert_within(sim.age(), 35..=45);
}

#[test]
fn it_is_stalled_with_members_and_stopped_without() {
    let mut sim = queue();
    assert_within(sim.time_until_status(Status::Stalled), 100..=125);
    assert_eq!(sim.findings(GROUP), []);
    sim.kafka
        .write_group_records(GROUP, encode::share_group(GROUP, TOPIC, 2, false));
    assert_within(sim.time_until_status(Status::Stopped), 0..=10);
}

#[test]
fn one_record_that_is_still_out_does_not_stall_a_group_that_finishes_the_rest() {
    let mut sim = queue();
    for _ in 0..60 {
        sim.kafka.produce(TOPIC, 5);
        sim.update(0, &[(1..=sim.kafka.end(TOPIC) - 1, ACCEPTED, 1)]);
        sim.stays_well_for(seconds(5));
    }
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (Some(0), Some(1)));
    assert_within(sim.age(), 310..=325);
}

#[test]
fn slow_work_on_each_last_record_is_no_habit_of_committing_one_short() {
    let mut sim = queue();
    for _ in 0..10 {
        let last = sim.kafka.end(TOPIC) + 1;
        sim.kafka.produce(TOPIC, 2);
        sim.stays_well_for(seconds(5));
        sim.update(0, &[(0..=last - 1, ACCEPTED, 1)]);
        sim.stays_well_for(seconds(25));
        assert_within(sim.age(), 25..=35);
    }
}

#[test]
fn only_unfinished_records_are_lost_to_retention() {
    let mut sim = queue();
    sim.update(0, &[(0..=49, ACCEPTED, 1), (55..=99, ACCEPTED, 1)]);
    sim.run(seconds(6));
    sim.kafka.delete_records(TOPIC, 50);
    sim.stays_well_for(seconds(12));

    sim.kafka.delete_records(TOPIC, 102);
    sim.run(seconds(20));
    assert_eq!((sim.topic().lost, sim.lag()), (Some(7), Some(55)));
    assert_eq!(
        (sim.status(GROUP), sim.skipped(Skip::Retention)),
        (Some(Status::LosingData), 7)
    );
}

#[test]
fn a_record_that_keeps_coming_back_is_named_and_one_redelivery_is_not() {
    let mut sim = queue();
    sim.update(
        0,
        &[
            (0..=16, ACCEPTED, 3),
            (17..=17, AVAILABLE, 2),
            (18..=149, ARCHIVED, 1),
        ],
    );
    sim.raises_only_for(&[], seconds(20));
    assert_eq!(sim.topic().redelivered, Some(0));

    sim.update(17, &[(17..=17, AVAILABLE, 3)]);
    assert_within(sim.time_until_raised(REDELIVERED), 0..=6);
    assert_says(
        &sim.words_of(REDELIVERED),
        "Offset 17 of orders 0 was delivered 3 times, and not yet",
    );

    let given_up = [(17..=17, ARCHIVED, 5), (18..=149, ARCHIVED, 1)];
    sim.update(17, &given_up);
    sim.run(minutes(4));
    assert_says(&sim.words_of(REDELIVERED), "5 times, and then given up on");
    assert_eq!(sim.topic().redelivered, Some(1));

    // The broker writes an idle state again every five minutes.
    sim.snapshot(17, &given_up);
    assert_within(sim.run_until(|sim| sim.findings(GROUP).is_empty()), 55..=66);
}

#[test]
fn a_record_that_is_given_up_on_is_named_at_any_limit_and_a_rejected_one_is_not() {
    for (limit, findings) in [(2, &[REDELIVERED][..]), (5, &[])] {
        let mut sim = queue();
        sim.kafka.delivery_limit = limit;
        // The brokers' settings are asked for again after ten minutes.
        sim.run(minutes(11));
        sim.update(0, &[(0..=0, ARCHIVED, 2), (1..=149, ACCEPTED, 1)]);
        sim.run(seconds(20));
        assert_eq!(sim.findings(GROUP), findings);
    }
}

#[test]
fn an_unreadable_state_is_unknown_until_the_next_snapshot() {
    let mut sim = queue();
    let (key, _) = encode::share_state(GROUP, TOPIC, true, 0, &[]);
    sim.write_share_record((key.clone(), Some(vec![0, 9])));
    sim.update(0, &[(0..=9, ACCEPTED, 1)]);
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (None, None));
    assert_eq!(sim.view(GROUP).unknown_lag(), Some(1));

    sim.snapshot(20, &[]);
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (Some(20), Some(130)));
    sim.write_share_record((key, None));
    assert_eq!(sim.offset_and_lag_after_a_refresh(), (None, None));
    assert_eq!(sim.view(GROUP).unknown_lag(), None);
}

#[test]
fn lag_goes_when_the_tail_falls_behind_or_is_refused() {
    let faults: [fn(&mut Simulation); 2] = [
        |sim| sim.kafka.produce(SHARE_TOPIC, 1),
        |sim| sim.lagtails[0].hand_over(Observation::ShareTailFailed(TailFailure::Denied)),
    ];
    for fault in faults {
        let mut sim = queue();
        fault(&mut sim);
        sim.kafka.produce(TOPIC, 10);
        let until_absent = sim.run_until(|sim| {
            assert_ne!(sim.lag(), Some(160));
            sim.lag().is_none() && sim.status(GROUP).is_none()
        });
        assert_within(until_absent, 25..=40);
    }
}

#[test]
fn the_topic_is_not_read_without_a_share_group() {
    let mut sim = settled([java("one")]);
    sim.kafka.create_topic(SHARE_TOPIC, 1);
    sim.run(seconds(20));
    assert!(
        sim.lagtail()
            .store()
            .plan_share_tail(sim.lagtail().now())
            .is_empty()
    );
}
