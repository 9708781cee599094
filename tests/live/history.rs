//! Events, and the file that keeps them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::*;

/// Oldest first.
pub fn events(lagtail: &Lagtail, query: &str) -> Vec<Value> {
    let reply = lagtail.api(&format!("events?limit=5000&{query}"));
    reply["events"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .cloned()
        .collect()
}

pub fn flag(file: &Path) -> String {
    format!("--history.path={}", file.display())
}

/// What the command reads from the file alone.
pub fn stored(file: &Path, kind: &str) -> Vec<Value> {
    let arguments = [
        "events",
        "--output=json",
        "--limit=5000",
        "--kind",
        kind,
        &flag(file),
    ];
    let (status, text) = finish(&mut command(
        &format!("127.0.0.1:{}", free_port()),
        &arguments,
    ));
    assert_eq!(status, 0, "{text}");
    serde_json::from_str::<Value>(&text).unwrap()["events"]
        .as_array()
        .unwrap()
        .clone()
}

pub fn rewind(kafka: &Kafka, name: &str) {
    for offset in [5, 0] {
        kafka.commit(name, name, 0, offset);
    }
}

/// Makes a topic and a group of this name.
pub fn watch_until_a_rewind_is_stored(kafka: &Kafka, name: &str, file: &Path) -> Lagtail {
    kafka.create_topic(name, 1);
    kafka.commit(name, name, 0, 0);
    let lagtail = watch(kafka, name, &[&flag(file)]);
    lagtail.shows("lagtail_history_up", &[], 1);
    rewind(kafka, name);
    until(|| stored(file, "rewind").len(), |&count| count == 1);
    lagtail
}

/// Root may write to any file, unless it gives that right up.
fn watch_bound_by_permissions(kafka: &Kafka, group: &str, file: &Path) -> Lagtail {
    let mut command = Lagtail::command(if is_root() { "setpriv" } else { BINARY });
    if is_root() {
        command.args([
            "--bounding-set=-dac_override",
            "--inh-caps=-dac_override",
            BINARY,
        ]);
    }
    command.args(["--group", group, "--kafka.server", &kafka.bootstrap]);
    Lagtail::start(command.arg(flag(file))).ready()
}

#[test]
fn events_reach_the_api_the_log_and_a_follower_and_outlast_their_group() {
    let kafka = shared();
    kafka.create_topic("told", 1);
    kafka.produce("told", 0, 50);
    let file = scratch().join("history.db");
    let flags = [&*flag(&file)];
    let mut lagtail = watch(kafka, "told", &flags);
    let follower = Process::start(Lagtail::command(BINARY).args([
        "events",
        "told",
        "--follow",
        "--url",
        &lagtail.url,
    ]));

    let fixed = || json!({"group.instance.id": "one", "session.timeout.ms": 10000});
    let member = kafka.join("told", "mailer", &["told"], fixed());
    lagtail.shows("lag", &["told"], 0);
    drop(member);
    let member = kafka.join("told", "mailer", &["told"], fixed());
    until(
        || events(&lagtail, "kind=static_restart").len(),
        |&count| count == 1,
    );
    drop(member);
    lagtail.shows("members", &["told"], 0);
    kafka.commit("told", "told", 0, 20);
    lagtail.shows("lag", &["told"], 30);
    until(
        || lagtail.api("groups/told/lag")["samples"].to_string(),
        |samples| samples.contains("\"lag\":30"),
    );
    load::Connection::new(&kafka.bootstrap).delete_groups(["told".into()].into_iter());
    follower.logs("group_deleted");

    let went_back = "Its offset on told 0 went back from 50 to 20.";
    assert_eq!(follower.log().matches(went_back).count(), 1);
    assert_has(
        lagtail.process.log(),
        &["event=rewind group=told", went_back],
    );
    until(|| stored(&file, "group_deleted").len(), |&count| count == 1);
    let before = events(&lagtail, "group=told");
    assert_eq!(before[0]["kind"], "group_created");
    lagtail.process.terminate();

    let lagtail = watch(kafka, "told", &flags);
    lagtail.shows("lagtail_history_up", &[], 1);
    assert_eq!(events(&lagtail, "group=told"), before);
    assert!(!lagtail.process.log().contains(went_back));
    assert!(lagtail.api("groups/told/lag")["samples"][0].is_object());
    let (status, page) = lagtail.get("/groups/told");
    assert_eq!(status, 404);
    assert_has(page, &[went_back]);

    let starts = events(&lagtail, "kind=lagtail_started");
    assert_eq!((starts.len(), &starts[1]["group"]), (2, &Value::Null));
    let page = lagtail.api("events?group=told&limit=2&offset=1");
    assert_eq!(page["events"][0], before[before.len() - 2]);
    assert_eq!(page["next_offset"], 3);
    assert_has(
        &lagtail.api("events?since=yesterday")["error"],
        &["since", "90m"],
    );
}

#[test]
fn after_being_killed_at_any_moment_the_file_holds_each_event_once() {
    let kafka = shared();
    kafka.create_topic("severed", 1);
    let file = scratch().join("history.db");
    let mut connection = load::Connection::new(&kafka.bootstrap);
    let mut dice = dice();
    let mut rewinds = 0;
    watch(kafka, "severed", &[&flag(&file)]).shows("lagtail_history_up", &[], 1);
    for _ in 0..12 {
        let lagtail = watch(kafka, "severed", &[&flag(&file)]);
        for _ in 0..1 + dice(150) {
            rewinds += 1;
            for offset in [9, 1] {
                connection.commit(
                    &format!("severed-{}", rewinds % 50),
                    "severed",
                    0..1,
                    |_| offset,
                );
            }
            // Rewinds of one millisecond would be one event.
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        drop(lagtail);
        assert!(stored(&file, "rewind").len() <= rewinds);
    }

    let _lagtail = watch(kafka, "severed", &[&flag(&file)]);
    until(|| stored(&file, "rewind").len(), |&count| count == rewinds);
}

#[test]
fn trouble_with_the_file_is_reported_and_stops_nothing() {
    let kafka = shared();
    kafka.create_topic("troubled", 1);
    kafka.commit("troubled", "troubled", 0, 0);
    let reports = |lagtail: &Lagtail, cause: &str| {
        lagtail.shows("lagtail_history_up", &[], 0);
        lagtail.shows("lag", &["troubled"], 0);
        assert_has(&lagtail.api("events")["history_problem"], &[cause]);
        assert_has(lagtail.get("/events").1, &[cause]);
        until(|| lagtail.process.log(), |log| log.contains(cause));
    };

    let notes = write("Notes of the night, which are no database.");
    reports(
        &watch(kafka, "troubled", &[&flag(Path::new(&notes))]),
        "not a database",
    );
    assert!(
        std::fs::read_to_string(&notes)
            .unwrap()
            .starts_with("Notes")
    );

    let foreign = scratch().join("history.db");
    std::fs::copy(repository().join("tests/fixtures/history-1.db"), &foreign).unwrap();
    let lagtail = watch(kafka, "troubled", &[&flag(&foreign)]);
    reports(&lagtail, "belongs to the cluster first-cluster");
    assert_eq!(events(&lagtail, "kind=static_restart").len(), 0);

    let read_only = scratch();
    std::fs::set_permissions(&read_only, PermissionsExt::from_mode(0o555)).unwrap();
    reports(
        &watch_bound_by_permissions(kafka, "troubled", &read_only.join("history.db")),
        "unable to open",
    );

    // A limit on the size of files stands in for a full disk.
    let file = scratch().join("history.db");
    let mut limited = Lagtail::command("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 16; exec \"$@\"",
        "sh",
        BINARY,
        &flag(&file),
    ]);
    limited.args(["--group=troubled", "--kafka.server", &kafka.bootstrap]);
    reports(&Lagtail::start(&mut limited).ready(), "disk");

    let lagtail = watch(kafka, "troubled", &[&flag(&file)]);
    lagtail.shows("lagtail_history_up", &[], 1);
    let holder = rusqlite::Connection::open(&file).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    rewind(kafka, "troubled");
    reports(&lagtail, "locked");
    drop(holder);
    lagtail.shows("lagtail_history_up", &[], 1);
    until(|| stored(&file, "rewind").len(), |&count| count == 1);
}

#[test]
fn a_read_only_file_is_read_and_is_written_again_once_it_may_be() {
    let kafka = shared();
    let file = scratch().join("history.db");
    drop(watch_until_a_rewind_is_stored(kafka, "sealed", &file));

    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o444)).unwrap();
    let before = std::fs::read(&file).unwrap();
    let lagtail = watch_bound_by_permissions(kafka, "sealed", &file);
    rewind(kafka, "sealed");
    until(
        || lagtail.api("events")["history_problem"].to_string(),
        |problem| problem.contains("readonly"),
    );
    lagtail.shows("lagtail_history_up", &[], 0);
    until(
        || events(&lagtail, "kind=rewind").len(),
        |&count| count == 2,
    );
    assert!(std::fs::read(&file).unwrap() == before);

    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    lagtail.shows("lagtail_history_up", &[], 1);
    until(|| stored(&file, "rewind").len(), |&count| count == 2);
}

#[test]
fn a_file_that_is_moved_away_is_begun_again() {
    let kafka = shared();
    let file = scratch().join("history.db");
    let lagtail = watch_until_a_rewind_is_stored(kafka, "archived", &file);

    let archive = file.with_extension("old");
    std::fs::rename(&file, &archive).unwrap();
    rewind(kafka, "archived");
    until(|| file.exists(), |&exists| exists);
    lagtail.shows("lagtail_history_up", &[], 1);
    until(|| stored(&file, "rewind").len(), |&count| count == 1);
    assert_eq!(stored(&archive, "rewind").len(), 1);
}
