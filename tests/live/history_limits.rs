//! The history file when most happens, when its volume is full or slow, and when it is shared.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::history::{events, flag, rewind, stored, watch_until_a_rewind_is_stored};
use crate::support::*;

fn count(file: &Path, rows: &str) -> i64 {
    let file = rusqlite::Connection::open(file).unwrap();
    file.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| {
        row.get(0)
    })
    .unwrap()
}

#[test]
fn every_event_of_20000_groups_is_kept_and_can_be_paged_to() {
    let _turn = heavy();
    let kafka = with_offsets_topic(Kafka::with(""));
    kafka.create_topic("many", 1);
    let file = scratch().join("history.db");
    let flags = [
        &*flag(&file),
        "--refresh.offsets=2s",
        "--lag.status-window=6s",
        "--alerts.hold=0s",
    ];
    let lagtail = watch(&kafka, "many", &flags);
    load::in_parallel(&kafka.bootstrap, 0..20_000, |it, group| {
        for _ in 0..2 {
            it.commit(&format!("many-{group}"), "many", 0..1, |_| 0)
        }
    });
    kafka.produce("many", 0, 100);
    for rows in [
        "kind = 'status' AND subject = 'stopped'",
        "kind = 'alert_raised' AND subject = 'KafkaGroupStopped'",
    ] {
        until(
            || count(&file, &format!("events WHERE {rows}")),
            |&it| it == 20_000,
        );
    }
    lagtail.shows("lagtail_history_dropped_events_total", &[], 0);

    let (mut read, mut offset) = (0, json!(0));
    while !offset.is_null() {
        let mut page = lagtail.api(&format!("events?limit=5000&offset={offset}"));
        read += page["events"].as_array().unwrap().len() as i64;
        offset = page["next_offset"].take();
    }
    assert!(read > 60_000 && read == count(&file, "events"), "{read}");
}

#[test]
fn two_lagtails_with_one_file_tell_each_event_once() {
    let kafka = shared();
    kafka.create_topic("twice", 1);
    kafka.commit_twice("twice", "twice", 0, 0);
    let file = scratch().join("history.db");
    let start = || watch(kafka, "twice", &[&flag(&file), "--lag.status-window=2s"]);
    let mut old = start();
    old.shows("lagtail_history_up", &[], 1);
    let new = start();
    until(
        || new.api("events").to_string(),
        |reply| reply.contains("another lagtail is writing"),
    );

    let statuses = |lagtail| {
        Vec::from_iter(
            events(lagtail, "kind=status")
                .iter()
                .map(|it| it["subject"].to_string()),
        )
    };
    kafka.produce("twice", 0, 50);
    new.shows("status", &["stopped"], 1);
    until(|| stored(&file, "status").len(), |&it| it == 1);
    assert_eq!(statuses(&new), [r#""stopped""#]);

    old.process.terminate();
    kafka.commit("twice", "twice", 0, 50);
    new.shows("lagtail_history_up", &[], 1);
    until(|| statuses(&new), |all| all.len() > 1);
    assert_eq!(statuses(&new), [r#""stopped""#, r#""ok""#]);
}

/// lagtail gets a small volume of its own, which the test reaches through /proc.
#[test]
fn on_a_full_volume_the_oldest_lag_makes_way() {
    let kafka = shared();
    let before = scratch().join("history.db");
    drop(watch_until_a_rewind_is_stored(kafka, "cramped", &before));
    let old_lag = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
         INSERT INTO lag SELECT {} + n, 'gone-' || n, 1, 1, 1, 1 FROM numbers",
        now() - 86_400_000
    );
    rusqlite::Connection::open(&before)
        .unwrap()
        .execute_batch(&old_lag)
        .unwrap();

    let volume = scratch();
    let mut mounted = Lagtail::command("unshare");
    mounted
        .args(["--map-root-user", "--mount", "sh", "-c"])
        .arg(r#"mount -t tmpfs -o size=16m none "$0" && cp "$1" "$0" && shift && exec "$@""#)
        .args([&volume, &before])
        .args([BINARY, &flag(&volume.join("history.db")), "--group=cramped"])
        .args(["--kafka.server", &kafka.bootstrap]);
    let lagtail = Lagtail::start(&mut mounted).ready();
    lagtail.shows("lagtail_history_up", &[], 1);
    let inside = PathBuf::from(format!(
        "/proc/{}/root{}",
        lagtail.process.id(),
        volume.display()
    ));
    until(
        || {
            inside
                .join("history.db-journal")
                .metadata()
                .map(|it| it.len())
                .ok()
        },
        |&bytes| bytes >= Some(4 << 20),
    );
    assert!(std::fs::write(inside.join("other"), vec![1; 16 << 20]).is_err());

    let mut connection = load::Connection::new(&kafka.bootstrap);
    for _ in 0..300 {
        for offset in [9, 1] {
            connection.commit("cramped", "cramped", 0..1, |_| offset);
        }
        // Rewinds of one millisecond would be one event.
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    until(
        || lagtail.api("groups/cramped/lag?since=2d").to_string(),
        |it| it.contains("no room for lag"),
    );
    let copy = scratch().join("history.db");
    let saved = || {
        std::fs::copy(inside.join("history.db"), &copy).unwrap();
        let file = rusqlite::Connection::open(&copy).unwrap();
        file.query_row(
            "SELECT count(*) FROM events WHERE kind = 'rewind'",
            [],
            |row| row.get(0),
        )
        .ok()
    };
    until(saved, |&count| count == Some(301));
    lagtail.shows("lagtail_history_up", &[], 1);
    assert!(count(&copy, "lag") > 15_000);
}

/// SQLite looks into the journal before each read, and a pipe in its place never answers.
#[test]
fn a_disk_that_hangs_holds_up_only_the_history_s_own_replies() {
    let kafka = shared();
    let file = scratch().join("history.db");
    let lagtail = watch_until_a_rewind_is_stored(kafka, "sluggish", &file);
    let pipe = file.with_extension("pipe");
    output(Command::new("mkfifo").arg(&pipe));
    std::fs::rename(pipe, file.with_extension("db-journal")).unwrap();
    rewind(kafka, "sluggish");

    until(
        || lagtail.get("/groups/sluggish").1,
        |page| page.contains("slow to answer"),
    );
    for path in [
        "/",
        "/api/v1/groups",
        "/api/v1/groups/sluggish",
        "/topics",
        "/metrics",
    ] {
        assert_eq!(lagtail.get(path).0, 200, "{path}");
    }
}

#[test]
fn a_deleted_group_s_page_keeps_its_lag_without_a_file_too() {
    let kafka = shared();
    kafka.create_topic("bygone", 1);
    kafka.produce("bygone", 0, 37);
    kafka.commit("bygone", "bygone", 0, 0);
    let lagtail = watch(kafka, "bygone", &[]);
    until(
        || lagtail.get("/groups/bygone").1,
        |page| page.contains("lag 37"),
    );
    load::Connection::new(&kafka.bootstrap).delete_groups(["bygone".into()].into_iter());
    lagtail.shows("lag", &[], None);
    lagtail.refreshes(10);
    let (status, page) = lagtail.get("/groups/bygone");
    assert_eq!(status, 404);
    assert_has(page, &["lag 37"]);
}
