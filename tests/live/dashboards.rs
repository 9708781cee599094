//! Every dashboard query, against a real Prometheus that scrapes two replicas under the demo's
//! load.

use std::collections::BTreeMap;
use std::process::Command;

use crate::support::*;

const NAMES: [&str; 3] = ["groups", "group", "lagtail"];

fn dashboard(name: &str) -> Value {
    serde_json::from_slice(
        &std::fs::read(repository().join(format!("dashboards/{name}.json"))).unwrap(),
    )
    .unwrap()
}

#[test]
fn are_what_grafanas_sdk_builds() {
    let folder = scratch();
    output(
        Command::new("go")
            .args(["run", "-buildvcs=false", "."])
            .arg(&folder)
            .current_dir(repository().join("dashboards/generator")),
    );
    for name in NAMES {
        let built: Value =
            serde_json::from_slice(&std::fs::read(folder.join(format!("{name}.json"))).unwrap())
                .unwrap();
        assert!(built == dashboard(name), "run make dashboards");
        assert_eq!(built["panels"][0]["title"], "Firing alerts");
        for panel in items(&built["panels"]) {
            assert!(
                panel["description"].is_string()
                    && panel["fieldConfig"]["defaults"]["unit"].is_string(),
                "{}",
                panel["title"]
            );
            assert_eq!(panel["datasource"]["uid"], "${datasource}");
        }
    }
}

#[test]
fn every_query_answers_and_replicas_double_nothing() {
    let _turn = heavy();
    let kafka = shared();
    let policies = write("policies: [{match: archiver, labels: {team: storage}}]");
    let replicas = [(); 2].map(|()| {
        watch(
            kafka,
            "dash",
            &[
                "--refresh.offsets=1s",
                "--findings.hold=1s",
                "--alerts.hold=1s",
                "--lag.status-window=6s",
                "--config.file",
                &policies,
                "--kafka.labels=cluster=main",
            ],
        )
    });
    let targets = replicas.each_ref().map(|replica| &replica.address);
    let installed = json!({"targets": targets, "labels": {"namespace": "kafka"}});
    let prometheus = Prometheus::with_config(json!({
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "lagtail", "static_configs": [installed]}],
    }));
    until(
        || prometheus.query("up == 1").unwrap_or_default(),
        |up| up.len() == 2,
    );
    let ask = |query: &Value, group: &str| {
        let variables = [
            ("$job", "lagtail"),
            ("$namespace", ".*"),
            ("$cluster", ".*"),
            ("${group:raw}", group),
            ("$label", "team"),
            ("$value", ".*"),
            ("$__rate_interval", "8s"),
            ("$__range", "1h"),
        ];
        prometheus
            .query(&variables.iter().fold(
                query.as_str().unwrap().to_owned(),
                |query, (name, value)| query.replace(name, value),
            ))
            .unwrap()
    };
    stage::with_demo_groups(kafka, "dash-", || {
        let mut panels = BTreeMap::new();
        for (name, board) in NAMES.map(|name| (name, dashboard(name))) {
            let targets = items(&board["panels"]).flat_map(|panel| items(&panel["targets"]));
            for query in targets
                .chain(items(&board["annotations"]["list"]))
                .map(|it| &it["expr"])
            {
                let groups = ["dash-billing", "dash-analytics", "dash-archiver"];
                until(
                    || (query, groups.map(|group| ask(query, group).len())),
                    |(_, series)| series.iter().any(|&count| count > 0),
                );
            }
            for query in items(&board["templating"]["list"])
                .filter(|it| it["type"] == "query")
                .map(|it| it["query"].as_str().unwrap())
            {
                let (selector, label) = match query.strip_suffix(')').unwrap().split_once('(') {
                    Some(("label_values", arguments)) => arguments.rsplit_once(", ").unwrap(),
                    Some(("query_result", expression)) => (expression, "consumergroup"),
                    _ => panic!("{query}"),
                };
                assert!(ask(&json!(selector), "")[0].0[label].is_string());
            }
            panels.extend(items(&board["panels"]).map(|it| {
                (
                    format!("{name}: {}", it["title"].as_str().unwrap()),
                    it["targets"].clone(),
                )
            }));
        }
        let shows =
            |panel: &str, target: usize, group: &str, range: std::ops::RangeInclusive<f64>| {
                let total = || {
                    ask(&panels[panel][target]["expr"], group)
                        .iter()
                        .map(|(_, value)| value)
                        .sum::<f64>()
                };
                until(|| (panel, total()), |(_, total)| range.contains(total));
            };
        shows("groups: Groups", 0, "", 9.0..=9.0);
        let of_one_team = panels["groups: Groups"][0]["expr"]
            .as_str()
            .unwrap()
            .replace("$value", "storage");
        assert_eq!(ask(&json!(of_one_team), "")[0].1, 1.0);
        for (panel, queries) in &panels {
            let elsewhere = queries[0]["expr"]
                .as_str()
                .unwrap()
                .replace("$namespace", "other");
            assert_eq!(ask(&json!(elsewhere), "dash-archiver"), [], "{panel}");
        }
        shows("groups: Longest delay", 0, "", 10_700.0..=11_100.0);
        shows("group: Lag", 0, "dash-archiver", 400.0..=400.0);
        shows("group: Behind", 0, "dash-archiver", 10_700.0..=11_100.0);
        shows("group: Members", 0, "dash-checkout", 2.0..=2.0);
        // Four partitions get a record five times a second.
        for line in 0..2 {
            shows(
                "group: Read against written",
                line,
                "dash-checkout",
                18.0..=22.0,
            )
        }
        shows("lagtail: Instances in trouble", 0, "", 0.0..=0.0);
        let problems =
            |panel: &str, group| json!(ask(&panels[panel][0]["expr"], group)).to_string();
        until(
            || problems("groups: Needs attention", ""),
            |all| {
                [
                    "stopped",
                    "falling_behind",
                    "mixed_subscriptions",
                    "hot_partition",
                    "blocked_partition",
                ]
                .iter()
                .all(|it| all.contains(it))
            },
        );
        assert_eq!(
            problems("group: Status", "dash-checkout"),
            r#"[[{"problem":"ok"},0.0]]"#
        );
        assert_eq!(
            problems("group: Status", "dash-archiver"),
            r#"[[{"problem":"stopped"},1.0]]"#
        );
        let annotation = dashboard("group")["annotations"]["list"][0]["expr"].take();
        let last = || {
            replicas[0]
                .scrape()
                .get("last_rebalance_timestamp_seconds", &["dash-checkout"])
                .unwrap()
        };
        until(
            || ask(&annotation, "dash-checkout")[0].1 - last() * 1000.0,
            |error| error.abs() < 1.0,
        );
        assert_eq!(
            problems("group: Firing alerts", "dash-archiver"),
            r#"[[{"alert":"KafkaGroupStopped"},1.0]]"#
        );
    });
}

#[test]
fn a_name_with_quotes_finds_its_own_series() {
    let name = r#"quoted "it's" \d"#;
    shared().commit(name, "first", 0, 0);
    let lagtail = Lagtail::start(&mut command(&shared().bootstrap, &["--group", name])).ready();
    let prometheus = Prometheus::scraping(&[&lagtail.address]);
    let query = panel_query("group", "Members", ".*", name);
    until(|| prometheus.values(&query), |values| *values == [0.0]);
}
