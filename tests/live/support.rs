//! Shared brokers, and ways to run lagtail.

use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub use harness::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_lagtail");

/// Tests keep apart on it by starting their group and topic names with a word of their own.
pub fn shared() -> &'static Kafka {
    static SHARED: LazyLock<Kafka> = LazyLock::new(|| with_offsets_topic(Kafka::with("")));
    &SHARED
}

pub fn with_offsets_topic(kafka: Kafka) -> Kafka {
    kafka.create_topic("first", 1);
    kafka.commit("first", "first", 0, 0);
    kafka
}

/// Held by a test that starts brokers of its own or another heavy program, so that there is one
/// such at a time.
pub fn heavy() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn command(server: &str, flags: &[&str]) -> Command {
    let mut command = Lagtail::command(BINARY);
    command
        .env("LAGTAIL_KAFKA_SERVER", server)
        .env("LAGTAIL_REFRESH_OFFSETS", "400ms")
        .args(flags);
    command
}

/// A ready lagtail for the groups and topics that start with `prefix`.
pub fn watch(kafka: &Kafka, prefix: &str, flags: &[&str]) -> Lagtail {
    let filters = [
        format!("--group.filter=^{prefix}"),
        format!("--topic.filter=^{prefix}"),
    ];
    Lagtail::start(command(&kafka.bootstrap, flags).args(filters)).ready()
}

/// Runs a command to its end. Returns its exit status and all that it printed.
pub fn finish(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

pub fn write(text: impl AsRef<[u8]>) -> String {
    let path = scratch().join("file");
    std::fs::write(&path, text).unwrap();
    path.display().to_string()
}

/// Waits for the group's newest rebalance to have this cause, and returns it.
#[track_caller]
pub fn newest(lagtail: &Lagtail, group: &str, cause: &str) -> Value {
    until(
        || lagtail.api(&format!("groups/{group}/rebalances")),
        |it| it["rebalances"][0]["cause"] == cause,
    )["rebalances"][0]
        .take()
}

#[track_caller]
pub fn agrees_with_kafkas_tool(lagtail: &Lagtail, kafka: &Kafka, groups: &[impl AsRef<str>]) {
    let mut expected = kafka.lag_by_kafkas_tool(groups);
    assert!(!expected.is_empty());
    for (_, lag) in expected.values_mut() {
        *lag = (*lag).max(0);
    }
    let is_asked = |group: &str| groups.iter().any(|it| it.as_ref() == group);
    let served = || {
        lagtail
            .scrape()
            .lag_table()
            .into_iter()
            .filter(|((group, ..), _)| is_asked(group))
            .collect()
    };
    until(
        || (served(), &expected),
        |(served, expected): &(std::collections::BTreeMap<_, _>, _)| served == *expected,
    );
}

/// Waits for the finding, and returns it.
#[track_caller]
pub fn finding(lagtail: &Lagtail, group: &str, kind: &str) -> Value {
    lagtail.shows("finding", &[kind], 1);
    lagtail.api(&format!("groups/{group}"))["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["finding"] == kind)
        .unwrap()
        .clone()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn read_file(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

/// One of the chart's templates under these values, or Helm's complaint.
pub fn render(template: &str, values: &Value) -> Result<Value, String> {
    let rendered = Command::new("helm")
        .args(["template", "main", "--namespace=kafka", "--show-only"])
        .arg(format!("templates/{template}.yaml"))
        .args(["--values", &write(values.to_string())])
        .arg(repository().join("deploy/helm/lagtail"))
        .output()
        .unwrap();
    if !rendered.status.success() {
        return Err(String::from_utf8_lossy(&rendered.stderr).into());
    }
    Ok(serde_yaml::from_slice(&rendered.stdout).unwrap())
}

/// A panel's first query, with its dashboard's variables filled in.
pub fn panel_query(dashboard: &str, title: &str, cluster: &str, group: &str) -> String {
    let text = std::fs::read(repository().join(format!("dashboards/{dashboard}.json"))).unwrap();
    let board: Value = serde_json::from_slice(&text).unwrap();
    let mut panels = board["panels"].as_array().unwrap().iter();
    let panel = panels.find(|panel| panel["title"] == title).unwrap();
    let query = panel["targets"][0]["expr"].as_str().unwrap();
    query
        .replace("$job", ".*")
        .replace("$namespace", ".*")
        .replace("$label", "team")
        .replace("$value", ".*")
        .replace("$cluster", cluster)
        .replace("${group:raw}", group)
}

#[track_caller]
pub fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts.iter() {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
