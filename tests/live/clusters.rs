//! Several clusters in one process.

use std::collections::BTreeSet;

use crate::secured::{PASSWORD, secured};
use crate::support::*;

fn with_a_plain_login(port: u16) -> Kafka {
    let settings = "sasl.enabled.mechanisms=PLAIN\n\
                    listener.name.sasl.plain.sasl.jaas.config=\
                    org.apache.kafka.common.security.plain.PlainLoginModule required \
                    user_westerner=\"west-secret\";";
    Kafka::start(Spec {
        settings: settings.into(),
        listeners: vec![("SASL", "SASL_PLAINTEXT", port, port)],
        ..Spec::default()
    })
}

fn configuration(west_port: u16, east_team: &str) -> String {
    let _ = secured().user("easterner", &[["read", "topic", "*"]]);
    let east = secured().address("SASL");
    let nowhere = free_port();
    format!(
        "
group.filter: ^twin
refresh.offsets: 400ms
lag: {{max_sample_age: 3s, status_window: 2s}}
sasl: {{enabled: true, mechanism: scram-sha256, username: easterner, password: {PASSWORD}}}
clusters:
  - name: east
    kafka.server: {east}
    policies: [{{match: twin, labels: {{team: {east_team}}}}}]
  - name: west
    kafka: {{server: '127.0.0.1:{west_port}', labels: {{site: coast}}}}
    sasl: {{mechanism: plain, username: westerner, password: west-secret}}
  - {{name: down, kafka.server: '127.0.0.1:{nowhere}'}}
  - {{name: refusing, kafka.server: '{east}', sasl.password: wrong-secret}}
"
    )
}

#[test]
fn clusters_with_the_same_names_in_them_stay_apart() {
    let _turn = heavy();
    let west_port = free_port();
    let west = with_a_plain_login(west_port);
    let east = &secured().kafka;
    for (kafka, commit) in [(east, 10), (&west, 3)] {
        kafka.create_topic("twin", 1);
        kafka.produce("twin", 0, 10);
        kafka.commit("twin", "twin", 0, commit);
    }
    let file = write(configuration(west_port, "first"));
    let lagtail = Lagtail::start(Lagtail::command(BINARY).args(["--config.file", &file])).ready();
    lagtail.shows("lag", &["east"], 0);
    lagtail.shows("lag", &["west", "coast"], 7);
    lagtail.shows("status", &["west", "stopped"], 1);

    each_family_appears_once_and_names_the_cluster(&lagtail);
    each_cluster_has_its_routes(&lagtail);
    the_commands_take_a_cluster(&lagtail, &file);

    the_dashboards_tell_them_apart(&lagtail);

    std::fs::write(&file, configuration(west_port, "second")).unwrap();
    let metrics = lagtail.shows("labels", &["east", "second"], 1);
    assert_eq!(metrics.get("labels", &["west"]), None);

    west.signal(1, "STOP");
    lagtail.shows("lag", &["west"], None);
    east.produce("twin", 0, 5);
    lagtail.shows("lag", &["east"], 5);
    west.signal(1, "CONT");
    lagtail.shows("lag", &["west"], 7);

    let log = lagtail.process.log();
    let refusal = log.lines().find(|line| line.contains("refused the login"));
    assert_has(refusal.unwrap(), &["cluster=refusing"]);
    assert!(!log.contains("-secret"), "{log}");
}

fn each_family_appears_once_and_names_the_cluster(lagtail: &Lagtail) {
    let (_, text) = lagtail.get("/metrics");
    let mut families = BTreeSet::new();
    let mut current = "";
    for line in text.lines().filter(|line| !line.starts_with("# HELP")) {
        if let Some(declaration) = line.strip_prefix("# TYPE ") {
            current = declaration.split(' ').next().unwrap();
            assert!(families.insert(current), "{current} appears twice");
            continue;
        }
        let is_about_the_process =
            current.starts_with("process_") || current == "lagtail_build_info";
        assert!(line.starts_with(current), "{line}");
        assert_eq!(line.contains("cluster=\""), !is_about_the_process, "{line}");
    }
    let metrics = Metrics::parse(&text);
    let serving = ["east", "west", "down", "refusing"]
        .map(|name| metrics.get("lagtail_serving", &[name]).unwrap());
    assert_eq!(serving, [1.0, 1.0, 0.0, 0.0]);
}

fn each_cluster_has_its_routes(lagtail: &Lagtail) {
    let list = until(
        || lagtail.api("clusters"),
        |list| {
            ["cannot reach Kafka", "refused the login"]
                .iter()
                .all(|cause| list.to_string().contains(cause))
        },
    );
    let names = [0, 1, 2, 3].map(|index| list["clusters"][index]["name"].as_str().unwrap());
    assert_eq!(names, ["down", "refusing", "west", "east"]);
    assert_has(&list["clusters"][1]["problem"], &["refused the login"]);
    assert_eq!(list["clusters"][2]["worst_groups"][0]["lag"], 7);
    let manual = std::fs::read_to_string(repository().join("docs/clusters.md")).unwrap();
    for field in list["clusters"][0].as_object().unwrap().keys() {
        assert_has(&manual, &[&format!("`{field}`")]);
    }

    let cases = [
        ("/", 200, r#"href="clusters/west/groups/twin""#),
        ("/clusters/west", 200, r#"href="groups/twin""#),
        (
            "/clusters/west/groups/twin",
            200,
            r#"href="../../../">All clusters</a>"#,
        ),
        ("/clusters/west/api/v1/groups/twin", 200, r#""lag":7"#),
        (
            "/clusters/west/metrics",
            200,
            r#"lagtail_up{cluster="west"} 1"#,
        ),
        ("/clusters/west/readyz", 200, "ok"),
        ("/clusters/down/readyz", 503, "cannot reach Kafka"),
        ("/clusters/north/", 404, ""),
        ("/api/v1/groups", 400, "east, west, down, refusing"),
    ];
    for (path, expected_status, part) in cases {
        let (status, body) = lagtail.get(path);
        assert!(
            status == expected_status && body.contains(part),
            "{path}: {status} {body}"
        );
    }
    assert!(
        !lagtail
            .get("/clusters/west/metrics")
            .1
            .contains(r#"cluster="east""#)
    );
}

fn the_commands_take_a_cluster(lagtail: &Lagtail, file: &str) {
    let run = |arguments: &[&str]| finish(Lagtail::command(BINARY).args(arguments));
    for source in [["--url", &lagtail.url], ["--config.file", file]] {
        let describe =
            |more: &[&str]| run(&[&["describe", "twin", "-o", "json"], &source[..], more].concat());
        assert_has(describe(&["--cluster=west"]).1, &[r#""lag": 7"#]);
        assert_has(describe(&[]).1, &["choose a cluster", "east, west"]);
        assert_has(describe(&["--cluster=north"]).1, &["no cluster"]);
    }
    let (status, report) = run(&["check", "--config.file", file, "--timeout=3s"]);
    assert_eq!(status, 1);
    assert_has(
        report,
        &[
            "Cluster west",
            "as westerner, by PLAIN",
            "refused the login",
        ],
    );
}

fn the_dashboards_tell_them_apart(lagtail: &Lagtail) {
    let prometheus = Prometheus::scraping(&[&lagtail.address]);
    let shown =
        |board, title, cluster| prometheus.values(&panel_query(board, title, cluster, "twin"));
    assert_eq!(shown("groups", "Groups", ".*"), [2.0]);
    assert_eq!(shown("groups", "Groups needing attention", "east"), [0.0]);
    assert_eq!(shown("group", "Lag", "east"), [0.0]);
    assert_eq!(shown("group", "Lag", "west"), [7.0]);
}

/// They take some 200 files. `limits` is the soft one and the hard one, as prlimit takes them.
fn ten_clusters_under(limits: &str) -> Lagtail {
    let server = &shared().bootstrap;
    let cluster = |number| json!({"name": format!("c{number}"), "kafka.server": server});
    let clusters = Vec::from_iter((0..10).map(cluster));
    let file = write(json!({"group.filter": "^first$", "clusters": clusters}).to_string());
    let limits = format!("--nofile={limits}");
    Lagtail::start(Lagtail::command("prlimit").args([&limits, BINARY, "--config.file", &file]))
}

#[test]
fn a_low_soft_limit_on_open_files_is_raised() {
    let lagtail = ten_clusters_under("64:1024");
    let lags = || lagtail.scrape().all("lag", &["first"]).len();
    until(lags, |&count| count == 10);
    assert!(lagtail.scrape().sum("process_open_fds") > 64.0);
}

#[test]
fn a_hard_limit_on_open_files_that_binds_is_named() {
    let lagtail = ten_clusters_under("32:64");
    assert_eq!(lagtail.process.logs("has reached its limit of "), "64");
}
