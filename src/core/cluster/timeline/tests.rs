use proptest::prelude::*;
use proptest::sample::Index;

use super::*;

const REFRESH: Span = Span::from_secs(5);

fn now() -> Now {
    Now::at_second(0)
}

fn ago(seconds: i64) -> BrokerTime {
    now().broker_time() - Span::from_secs(seconds)
}

/// A log whose offsets count from 0.
fn dense(timestamps: &[BrokerTime]) -> Vec<RecordTime> {
    (0..)
        .zip(timestamps)
        .map(|(offset, &timestamp)| RecordTime { offset, timestamp })
        .collect()
}

/// Answers look-ups as a broker would. Returns the offset's age, and how many look-ups it took.
fn resolve(timeline: &mut Timeline, log: &[RecordTime], offset: i64) -> (Option<Span>, usize) {
    let end = log.last().unwrap().offset + 1;
    for lookups in 0..40 {
        match timeline.search(offset, now(), REFRESH) {
            Search::Found(at) | Search::Unconfirmed { about: at, .. } => {
                return (Some(now().since(at)), lookups);
            }
            Search::Hopeless => return (None, lookups),
            Search::Ask(time) => {
                let first = log.iter().find(|record| record.timestamp >= time);
                timeline.answered(time, first.copied(), end);
            }
        }
    }
    panic!("the search does not end");
}

fn age_in(log: &[RecordTime], offset: i64) -> Option<Span> {
    resolve(&mut Timeline::default(), log, offset).0
}

fn is_within_tolerance(age: Span, truth: Span) -> bool {
    (age - truth).max(truth - age) <= tolerance(truth, REFRESH)
}

/// Timestamps in order, with gaps from none to a day, that end now.
fn bursty_log() -> impl Strategy<Value = Vec<RecordTime>> {
    let gap = prop_oneof![6 => 0..50i64, 3 => 0..20_000i64, 1 => 0..86_400_000i64];
    prop::collection::vec(gap, 1..400).prop_map(|gaps| {
        let mut at = ago(0);
        let mut timestamps = Vec::new();
        for gap in gaps {
            at = at - Span::from_millis(gap);
            timestamps.push(at);
        }
        timestamps.reverse();
        dense(&timestamps)
    })
}

fn gaps_between_arrivals() -> impl Strategy<Value = Vec<i64>> {
    prop::collection::vec(prop_oneof![9 => 1..3000i64, 1 => 1..60_000i64], 1..2000)
}

fn unordered_log() -> impl Strategy<Value = Vec<BrokerTime>> {
    let timestamp = (0..ago(0).unix_millis() * 2).prop_map(BrokerTime::from_unix_millis);
    prop::collection::vec(timestamp, 1..60)
}

proptest! {
    #![proptest_config(crate::core::base::seeded(200))]

    #[test]
    fn lookups_find_the_true_time(
        log in bursty_log(),
        picks in prop::collection::vec(any::<Index>(), 1..20),
    ) {
        let mut timeline = Timeline::default();
        for pick in picks {
            let record = pick.get(&log);
            let (age, lookups) = resolve(&mut timeline, &log, record.offset);
            prop_assert!(is_within_tolerance(age.unwrap(), ago(0).since(record.timestamp)));
            // Thirteen to search, and one to see that nothing was deleted meanwhile.
            prop_assert!(lookups <= 14, "{lookups} look-ups");
        }
    }

    /// Kafka Streams purges a repartition topic far more often than retention would.
    #[test]
    fn a_search_ends_soon_after_a_purge(
        log in bursty_log(),
        timed_before in prop::collection::vec(any::<Index>(), 1..20),
        new_start: Index,
        wanted: Index,
    ) {
        let mut timeline = Timeline::default();
        for pick in timed_before {
            resolve(&mut timeline, &log, pick.get(&log).offset);
        }
        let purged = &log[new_start.index(log.len())..];
        let record = wanted.get(&log);
        let (age, lookups) = resolve(&mut timeline, purged, record.offset);

        prop_assert!(lookups <= 15, "{lookups} look-ups");
        let truth = ago(0).since(record.timestamp);
        prop_assert!(age.is_none_or(|age| is_within_tolerance(age, truth)));
    }

    #[test]
    fn sampled_history_is_right_or_silent(gaps in gaps_between_arrivals()) {
        let mut arrivals = Vec::new();
        let mut last_arrival = now().instant;
        for gap in gaps {
            last_arrival = last_arrival + Span::from_millis(gap);
            arrivals.push(last_arrival);
        }
        let sample = |second| {
            let end = arrivals.partition_point(|&at| at <= Now::at_second(second).instant);
            Watermarks::at_second(second, end as i64)
        };

        let mut timeline = Timeline::default();
        let mut second = 0;
        while Now::at_second(second).instant < last_arrival {
            timeline.observe(&sample(second), &sample(second + 5), REFRESH);
            second += 5;
        }

        let now = Now::at_second(second);
        let newest = timeline.search(arrivals.len() as i64 - 1, now, REFRESH);
        prop_assert!(matches!(newest, Search::Found(_)));
        for (offset, &truth) in (0..).zip(&arrivals) {
            if let Search::Found(found) = timeline.search(offset, now, REFRESH) {
                prop_assert!(is_within_tolerance(now.since(found), now.since(truth)));
            }
        }
    }

    #[test]
    fn unordered_timestamps_give_the_newest_so_far(log in unordered_log(), pick: Index) {
        let offset = pick.index(log.len());
        let newest_so_far = *log[..=offset].iter().max().unwrap();
        let age = age_in(&dense(&log), offset as i64).unwrap();
        prop_assert!(is_within_tolerance(age, ago(0).since(newest_so_far)));
    }
}

/// The look-ups that a group needs in ten minutes, once it has its first age.
fn lookups_to_follow(behind_seconds: i64, millis_between_records: i64) -> usize {
    let written_at = |offset| ago(7200) + Span::from_millis(offset * millis_between_records);
    let offset_at = |time: BrokerTime| {
        let millis = time.since(written_at(0)).as_millis();
        (millis + millis_between_records - 1) / millis_between_records
    };
    let mut timeline = Timeline::default();
    let mut lookups = 0;
    for second in (0..=600).step_by(5) {
        let now = Now::at_second(second);
        let offset = offset_at(now.broker_time() - Span::from_secs(behind_seconds));
        while let Search::Ask(time) = timeline.search(offset, now, REFRESH) {
            let offset = offset_at(time);
            let timestamp = written_at(offset);
            timeline.answered(time, Some(RecordTime { offset, timestamp }), i64::MAX);
            lookups += usize::from(second > 0);
        }
        let Search::Found(at) = timeline.search(offset, now, REFRESH) else {
            panic!("offset {offset} has no age");
        };
        let truth = now.broker_time().since(written_at(offset));
        assert!(is_within_tolerance(now.since(at), truth));
        timeline.forget_below(offset);
    }
    lookups
}

#[test]
fn a_group_that_keeps_its_distance_needs_hardly_more_lookups_than_the_tolerance_asks() {
    for behind in [200, 450, 650, 800, 1000, 1200, 3000] {
        for millis_between_records in [1, 40, 1000] {
            let fewest = 600_000 / widest(Span::from_secs(behind), REFRESH).as_millis() as usize;
            let lookups = lookups_to_follow(behind, millis_between_records);
            assert!(lookups <= fewest * 5 / 4 + 2, "{lookups} against {fewest}");
        }
    }
}

#[test]
fn records_without_timestamps_have_no_age() {
    let log = dense(&[BrokerTime::from_unix_millis(-1); 3]);
    assert_eq!(age_in(&log, 1), None);
}

/// What is left when no look-up can help any more.
fn final_search(log: &[RecordTime], offset: i64) -> Search {
    let mut timeline = Timeline::default();
    for _ in 0..100 {
        match timeline.search(offset, now(), REFRESH) {
            Search::Ask(time)
            | Search::Unconfirmed {
                ask: Some(time), ..
            } => {
                let first = log.iter().find(|record| record.timestamp >= time);
                timeline.answered(time, first.copied(), log.len() as i64);
            }
            outcome => return outcome,
        }
    }
    panic!("the search does not end");
}

#[test]
fn an_offset_after_an_odd_timestamp_is_never_found() {
    let unset = BrokerTime::from_unix_millis(-1);
    let future = ago(0) + Span::from_hours(1);
    for log in [
        [ago(9000), unset],
        [unset, unset],
        [future, ago(60)],
        [ago(60), future],
    ] {
        let search = final_search(&dense(&log), 1);
        assert!(!matches!(search, Search::Found(_)), "{log:?}");
    }
}

#[test]
fn the_middle_of_a_burst_is_found_if_its_timestamps_differ_at_all() {
    let last = ago(3600) + Span::from_millis(1);
    let log = dense(&[ago(3600), ago(3600), last]);
    assert!(matches!(final_search(&log, 1), Search::Found(_)));
}

#[test]
fn a_lookup_in_what_may_be_a_hole_says_so() {
    let survivors = [
        RecordTime {
            offset: 0,
            timestamp: ago(3600),
        },
        RecordTime {
            offset: 500,
            timestamp: ago(10),
        },
    ];
    let mut timeline = Timeline::default();
    resolve(&mut timeline, &survivors, 200);
    let search = timeline.search(200, now(), REFRESH);
    assert!(matches!(search, Search::Unconfirmed { .. }));
    assert_eq!(age_in(&survivors, 500), Some(Span::from_secs(10)));
}

#[test]
fn records_that_are_deleted_during_the_search_get_no_age() {
    let log = dense(&[ago(7200), ago(60), ago(50), ago(10)]);
    let mut timeline = Timeline::default();
    timeline.answered(BrokerTime::EPOCH, Some(log[0]), 4);
    assert_eq!(resolve(&mut timeline, &log[3..], 2).0, None);
}
