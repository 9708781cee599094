use super::*;
use crate::core::base::events::EventKind;
use crate::core::judge::alerts::AlertKind;

fn at(second: i64) -> WallTime {
    WallTime::from_unix_millis(1_800_000_000_000 + second * 1000)
}

fn event(kind: EventKind, second: i64, subject: &str) -> Event {
    Event::new(
        "billing'; --",
        kind,
        at(second),
        format!("It is {subject}."),
    )
    .about(subject)
}

fn point(second: i64) -> LagPoint {
    LagPoint {
        at: at(second),
        lag: Some(400),
        age: Some(Span::from_millis(1500)),
        read: Some(2.5),
        written: None,
    }
}

fn new_file() -> (PathBuf, HistoryFile) {
    let path = harness::scratch().join("history.db");
    let file = HistoryFile::open(&path).unwrap();
    (path, file)
}

fn add(file: &mut HistoryFile, events: impl IntoIterator<Item = Event>) {
    file.add(&Vec::from_iter(events.into_iter().map(Arc::new)), &[])
        .unwrap();
}

fn all_events(file: &HistoryFile) -> Vec<Event> {
    matching(file, &EventFilter::default())
}

fn matching(file: &HistoryFile, filter: &EventFilter) -> Vec<Event> {
    let mut events = Vec::new();
    let keep = |event| {
        events.push(event);
        ControlFlow::Continue(())
    };
    file.visit_events(filter, keep).unwrap();
    events
}

/// Newest first, as tests/fixtures/history-1.db holds them.
fn one_of_each_kind() -> Vec<Event> {
    use EventKind::*;
    let kinds = [
        Rebalance,
        StaticRestart,
        Status,
        FindingRaised,
        FindingCleared,
        Skip,
        Rewind,
        GroupCreated,
        GroupDeleted,
    ];
    let numbered = kinds.into_iter().zip(0..);
    let mut events = Vec::from_iter(
        numbered.map(|(kind, second)| event(kind, second, "消").replayed_if(second == 0)),
    );
    events.reverse();
    events
}

/// The fixture is never written again: every later release must open it.
#[test]
fn a_file_of_version_1_opens_whole() {
    let path = harness::scratch().join("history.db");
    std::fs::copy(
        harness::repository().join("tests/fixtures/history-1.db"),
        &path,
    )
    .unwrap();
    let mut file = HistoryFile::open(&path).unwrap();
    file.claim("first-cluster").unwrap();
    assert_eq!(all_events(&file), one_of_each_kind());
    assert_eq!(
        file.lag_points("billing'; --", at(0)).unwrap(),
        [point(0), point(60)]
    );

    add(&mut file, [event(EventKind::Rewind, 100, "orders")]);
    assert_eq!(all_events(&file).len(), 10);
}

#[test]
fn what_a_restart_finds_again_is_kept_once() {
    use EventKind::*;
    let (_, mut file) = new_file();
    let before = [
        event(Rebalance, 0, "1"),
        event(Status, 1, "stalled"),
        event(FindingRaised, 2, "idle_members"),
    ];
    add(&mut file, before.clone());
    let again = [
        event(Rebalance, 0, "1"),
        event(Status, 10, "stalled"),
        event(FindingRaised, 11, "idle_members"),
    ];
    add(&mut file, again.map(|event| event.replayed_if(true)));
    assert_eq!(all_events(&file), Vec::from_iter(before.into_iter().rev()));

    // These changed while lagtail was away.
    add(&mut file, [event(FindingCleared, 20, "idle_members")]);
    let changed = [
        event(Status, 30, "stopped"),
        event(FindingRaised, 31, "idle_members"),
    ];
    add(&mut file, changed.map(|event| event.replayed_if(true)));
    assert_eq!(all_events(&file).len(), 6);
}

#[test]
fn events_are_filtered_by_time_group_and_kind() {
    let (_, mut file) = new_file();
    add(&mut file, one_of_each_kind());
    let found = |filter| matching(&file, &filter).len();
    let any = EventFilter::default;
    assert_eq!(
        found(EventFilter {
            since: Some(at(4)),
            until: Some(at(5)),
            ..any()
        }),
        2
    );
    assert_eq!(
        found(EventFilter {
            group: Some("billing'; --".into()),
            ..any()
        }),
        9
    );
    assert_eq!(
        found(EventFilter {
            group: Some("billing".into()),
            ..any()
        }),
        0
    );
    assert_eq!(
        found(EventFilter {
            kind: Some(EventKind::Skip),
            ..any()
        }),
        1
    );
}

/// Busy groups, with a point a minute for a week, and an event an hour. The first has one spike, in
/// the 100th minute.
fn fill_for_a_week(groups: usize, most_bytes: i64) -> (HistoryFile, Cuts) {
    let (_, mut file) = new_file();
    file.0.pragma_update(None, "synchronous", "off").unwrap();
    let mut pruning = pruning::Pruning::default();
    for hour in 0..7 * 24 {
        let mut points = Vec::new();
        for minute in hour * 60..(hour + 1) * 60 {
            for group in 0..groups {
                let age = Some(Span::from_secs(if (group, minute) == (0, 100) {
                    900
                } else {
                    minute % 7
                }));
                let point = LagPoint {
                    age,
                    read: Some(12.3),
                    written: Some(12.4),
                    ..point(minute * 60)
                };
                points.push((format!("payments-enricher-{group:04}").into(), point));
            }
        }
        let events = [Arc::new(event(EventKind::Rewind, hour * 3600, "orders"))];
        file.add(&events, &points).unwrap();
        let (week, now) = (Span::from_hours(7 * 24), at((hour + 1) * 3600));
        while pruning.step(&file, week, most_bytes, now).unwrap() {}
        assert!(file.used_bytes().unwrap() <= most_bytes);
    }
    (file, pruning.cuts)
}

#[test]
fn a_week_fits_because_older_lag_keeps_only_the_worst_of_each_interval() {
    assert_a_week_fits(20, 2_560_000);
}

#[test]
#[ignore = "it takes minutes"]
fn a_week_of_2000_groups_fits_in_the_default_size() {
    assert_a_week_fits(2000, 256_000_000);
}

fn assert_a_week_fits(groups: usize, most_bytes: i64) {
    let (file, cuts) = fill_for_a_week(groups, most_bytes);
    assert_eq!((cuts, all_events(&file).len()), (Cuts::default(), 7 * 24));
    let points = file.lag_points("payments-enricher-0000", at(0)).unwrap();
    assert_eq!(LagPoint::worst(&points).unwrap().at, at(100 * 60));
    assert!(
        points
            .windows(2)
            .all(|pair| pair[1].at.since(pair[0].at) < Span::from_hours(2))
    );
    assert_eq!(points[points.len() - 120].at, at((7 * 24 - 2) * 3600));
}

#[test]
fn where_it_does_not_fit_events_outlast_lag_and_the_cut_is_known() {
    let (file, cuts) = fill_for_a_week(10, 180_000);
    assert_eq!((cuts.events, all_events(&file).len()), (None, 7 * 24));
    let points = file.lag_points("payments-enricher-0000", at(0)).unwrap();
    assert!(
        cuts.lag > Some(at(0)) && cuts.lag <= Some(points[0].at),
        "{cuts:?}"
    );
}

#[test]
fn with_room_to_spare_rows_go_only_for_their_age() {
    let (_, mut file) = new_file();
    add(&mut file, one_of_each_kind());
    let points = Vec::from_iter((0..1000).map(|minute| ("busy".into(), point(minute * 60))));
    file.add(&[], &points).unwrap();
    let (mut pruning, day) = (pruning::Pruning::default(), Span::from_hours(24));
    while pruning.step(&file, day, i64::MAX, at(5) + day).unwrap() {}
    assert_eq!(all_events(&file).len(), 4);
    assert_eq!(file.lag_points("busy", at(0)).unwrap().len(), 999);
}

#[test]
fn a_status_that_takes_long_to_be_known_again_after_a_restart_is_not_told_twice() {
    let (_, mut file) = new_file();
    let behind = |second, may_be_known| Event {
        may_be_known,
        ..event(EventKind::Status, second, "falling_behind")
    };
    add(
        &mut file,
        [behind(0, true), Event::start(at(10)), behind(400, true)],
    );
    assert_eq!(all_events(&file).len(), 2);
    add(&mut file, [behind(900, false)]);
    assert_eq!(all_events(&file).len(), 3);
}

#[test]
fn a_file_that_is_not_this_lagtail_s_is_refused_and_left_as_it_is() {
    let change = |sql: &'static str| {
        move |path: &Path| {
            rusqlite::Connection::open(path)
                .unwrap()
                .execute_batch(sql)
                .unwrap()
        }
    };
    let scribble = |path: &Path| {
        let mut bytes = std::fs::read(path).unwrap();
        bytes[8192..12288].fill(7);
        std::fs::write(path, bytes).unwrap();
    };
    type Spoil<'a> = &'a dyn Fn(&Path);
    let cases: [(Spoil, &str); 5] = [
        (&change("PRAGMA user_version = 2"), "it has version 2"),
        (&change("PRAGMA application_id = 0"), "another program's"),
        (
            &change("INSERT INTO cluster VALUES ('west')"),
            "the cluster west, and this is east",
        ),
        (
            &|path| std::fs::write(path, "Notes of the night.").unwrap(),
            "not a database",
        ),
        (&scribble, "corrupt"),
    ];
    for (spoil, cause) in cases {
        let (path, mut file) = new_file();
        add(&mut file, one_of_each_kind());
        drop(file);
        spoil(&path);

        let before = std::fs::read(&path).unwrap();
        let error = HistoryFile::open(&path)
            .and_then(|file| file.claim("east"))
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(std::fs::read(&path).unwrap() == before);
    }
}

/// A week of one group's lag, with a point a minute. `waiting` gives the minutes that records have
/// waited at each minute, and one arrives in each.
fn add_lag(file: &mut HistoryFile, group: &str, waiting: impl Fn(i64) -> i64) {
    let point = |minute| LagPoint {
        at: at(minute * 60),
        lag: Some(waiting(minute)),
        age: Some(Span::from_mins(waiting(minute))),
        read: Some(0.0),
        written: Some(0.0),
    };
    let points = (0..7 * 24 * 60).map(|minute| (group.into(), point(minute)));
    file.add(&[], &Vec::from_iter(points)).unwrap();
}

#[test]
fn the_rhythm_of_a_job_is_recalled_from_its_lag() {
    const DAY: i64 = 24 * 60;
    let (_, mut file) = new_file();
    add_lag(&mut file, "daily", |minute| minute % DAY + 2);
    add_lag(&mut file, "two-hourly", |minute| minute % 120);
    add_lag(&mut file, "service", |_| 0);
    add_lag(&mut file, "dead", |minute| minute);

    let recalled = recall::read(&file).unwrap().groups;
    let minutes_of_patience = |group: &str| {
        let patience = recalled.get(group)?.runs.patience(at(7 * DAY * 60))?;
        Some(patience.as_millis() / 60_000)
    };
    assert_eq!(
        ["daily", "two-hourly", "service", "dead"].map(minutes_of_patience),
        [Some(DAY + 121), Some(151), None, None]
    );
}

#[test]
fn only_the_alerts_that_were_not_seen_to_end_are_recalled() {
    use EventKind::*;
    let (_, mut file) = new_file();
    let events = [
        (AlertRaised, "KafkaGroupCommitFlood"),
        (GroupDeleted, ""),
        (AlertRaised, "KafkaGroupBehind"),
        (AlertRaised, "KafkaGroupStopped"),
        (AlertCleared, "KafkaGroupBehind"),
        (AlertLapsed, "KafkaGroupStopped"),
    ];
    let timed = events.into_iter().zip(0..);
    add(
        &mut file,
        timed.map(|((kind, subject), second)| event(kind, second, subject)),
    );

    let recalled = recall::read(&file).unwrap().groups;
    assert_eq!(recalled["billing'; --"].alerts, [AlertKind::Stopped]);
}

#[test]
fn only_its_owner_can_read_the_file_or_its_journal() {
    use std::os::unix::fs::PermissionsExt;

    let mode = |path: &PathBuf| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let (path, _) = new_file();
    assert_eq!(mode(&path), 0o600);

    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o644)).unwrap();
    HistoryFile::open(&path).unwrap();
    let writing = rusqlite::Connection::open(&path).unwrap();
    writing
        .execute_batch("BEGIN; INSERT INTO cluster VALUES ('one')")
        .unwrap();
    assert_eq!(
        [mode(&path), mode(&path.with_extension("db-journal"))],
        [0o600; 2]
    );
}

#[test]
fn a_replay_does_not_tell_again_of_a_rebalance_that_was_polled() {
    let (_, mut file) = new_file();
    let logged = |second| event(EventKind::Rebalance, second, "7").replayed_if(true);
    add(&mut file, [event(EventKind::Rebalance, 104, "poll")]);
    add(&mut file, [logged(40), logged(100), logged(110)]);
    let times = Vec::from_iter(all_events(&file).iter().map(|event| event.key.at));
    assert_eq!(times, [110, 104, 40].map(at));
}
