//! A week in which groups, members and topics come and go: `make week`.

use super::client::{Client, Protocol};
use super::kafka::{Kafka, STEP, Traffic};
use super::lagtail::Lagtail;
use crate::core::base::time::{Now, Span};

const MINUTES_IN_A_DAY: usize = 24 * 60;
const RESIDENT: &str = "resident";
/// Minutes after an application began. It lives long enough to get findings and alerts.
const MEMBERS_GO: usize = 8;
const GROUP_GOES: usize = 10;
const TOPIC_GOES: usize = 11;

/// Its group and its topic have the same name, which no later one has.
fn application(began: usize) -> String {
    format!("app-{began:05}")
}

fn members(began: usize) -> [String; 2] {
    ["a", "b"].map(|letter| format!("{}-{letter}", application(began)))
}

/// Some are healthy, some are slow, and some are stuck.
fn begin_application(minute: usize, kafka: &mut Kafka) {
    let name = application(minute);
    kafka.create_topic(&name, 2).traffic = Some(Traffic::every(Span::from_secs(5)));
    for member in members(minute) {
        let client = Client::java(&member, &name);
        let client = match minute % 4 {
            0 => client.taking(Span::from_secs(10)),
            1 => client.stuck_on(0),
            2 => client.using(Protocol::Kip848),
            _ => client,
        };
        kafka.join(&name, client);
    }
}

/// One application begins and one ends, and a group that always stays gets a new member.
fn change(minute: usize, kafka: &mut Kafka) {
    begin_application(minute, kafka);
    if let Some(began) = minute.checked_sub(MEMBERS_GO) {
        let [closing, crashing] = members(began);
        kafka.close(&closing);
        kafka.crash(&crashing);
    }
    if let Some(began) = minute.checked_sub(GROUP_GOES) {
        kafka.delete_group(&application(began));
    }
    if let Some(began) = minute.checked_sub(TOPIC_GOES) {
        kafka.delete_topic(&application(began));
    }

    let resident = |minute| format!("{RESIDENT}-{minute:05}");
    kafka.join(RESIDENT, Client::java(&resident(minute), RESIDENT));
    if let Some(earlier) = minute.checked_sub(2) {
        kafka.close(&resident(earlier));
    }
}

/// The most bytes that lagtail held on each day.
fn daily_peaks(flags: &[(&'static str, &str)]) -> [i64; 7] {
    let start = Now::at_second(0).broker_time();
    let mut kafka = Kafka::new(start, fastrand::Rng::with_seed(1));
    kafka.create_topic(RESIDENT, 4).traffic = Some(Traffic::every(Span::from_secs(5)));
    let mut lagtail = Lagtail::start(flags, start, 1);

    let (mut held, mut peaks) = (0, [0; 7]);
    for minute in 0..peaks.len() * MINUTES_IN_A_DAY {
        change(minute, &mut kafka);
        let until = kafka.now() + Span::from_mins(1);
        while kafka.now() < until {
            kafka.step();
            let step = || lagtail.run(kafka.now() + STEP, &kafka);
            held += allocation_counter::measure(step).bytes_current;
            kafka.wait(STEP);
        }
        let peak = &mut peaks[minute / MINUTES_IN_A_DAY];
        *peak = held.max(*peak);
    }
    assert_eq!(lagtail.store().group_names().len(), GROUP_GOES + 1);
    peaks
}

#[track_caller]
fn assert_steady(peaks: [i64; 7]) {
    println!("The most bytes on each day: {peaks:?}");
    let (second, last) = (peaks[1], peaks[6]);
    assert!(last <= second + second / 100, "{peaks:?}");
}

#[test]
#[ignore = "it takes minutes"]
fn a_tail_holds_no_more_on_the_last_day_than_on_the_second() {
    assert_steady(daily_peaks(&[]));
}

#[test]
#[ignore = "it takes minutes"]
fn a_poller_holds_no_more_on_the_last_day_than_on_the_second() {
    assert_steady(daily_peaks(&[("offsets.source", "poll")]));
}
