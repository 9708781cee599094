//! The shipped alert rules, under Prometheus's engine and under vmalert.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

const RULES: &str = "deploy/helm/lagtail/files/rules.yaml";
const CASES: &str = "deploy/rules-test.yaml";
/// Longer than any rule looks back.
const SECONDS_BETWEEN_CASES: i64 = 8 * 3600;

fn yaml(path: &str) -> Value {
    serde_yaml::from_str(&read_file(path)).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn any_prometheus_can_run_them() {
    let manual = read_file("docs/metrics.md");
    for group in items(&yaml(RULES)["groups"]) {
        assert!(items(&group["rules"]).count() <= 20);
        for rule in items(&group["rules"]) {
            let expression = text(&rule["expr"]);
            assert!(rule["record"].is_null() && !expression.contains("ALERTS"));
            let words = expression.split(|it: char| !it.is_alphanumeric() && it != '_');
            for name in words.filter(|it| it.starts_with("kafka_") || it.starts_with("lagtail_")) {
                assert_has(&manual, &[&format!("`{name}`")]);
            }
        }
    }
    for path in [
        RULES,
        "dashboards/groups.json",
        "dashboards/group.json",
        "dashboards/lagtail.json",
    ] {
        assert!(!read_file(path).contains("__name__"), "{path}");
    }
}

#[test]
fn each_of_lagtails_alerts_has_a_rule_of_the_one_shape_and_a_runbook_entry() {
    let rules = yaml(RULES);
    let relays = Vec::from_iter(items(&rules["groups"][0]["rules"]));
    let names = Vec::from_iter(relays.iter().map(|rule| text(&rule["alert"])));
    let mut command = Lagtail::command(BINARY);
    let (_, complaint) = finish(command.args(["groups", "--alert=none"]));
    assert_has(
        complaint,
        &[&format!("[possible values: {}]", names.join(", "))],
    );

    let shape = |rule: &Value| {
        let expression = text(&rule["expr"]).replace("[14m]", "[10m]");
        expression.replace(text(&rule["alert"]), "")
    };
    for rule in &relays {
        assert!(shape(rule).starts_with(&shape(relays[0])), "{rule}");
    }

    let runbook = read_file("docs/runbook.md");
    let entries = runbook.lines().filter_map(|line| line.strip_prefix("## "));
    let all = items(&rules["groups"]).flat_map(|group| items(&group["rules"]));
    assert_eq!(
        BTreeSet::from_iter(entries),
        BTreeSet::from_iter(all.map(|rule| text(&rule["alert"])))
    );
}

#[test]
fn the_cases_pass_under_prometheus() {
    let mut promtool = Command::new("promtool");
    promtool
        .args(["test", "rules"])
        .arg(repository().join(CASES));
    assert_has(output(&mut promtool), &["SUCCESS"]);
}

/// One for each minute, from promtool's notation: `1x2` is three samples, and `_x2` two gaps.
fn samples(notation: &str) -> Vec<Option<&str>> {
    let mut samples = Vec::new();
    for word in notation.split(' ') {
        match word.split_once('x') {
            Some(("_", gaps)) => samples.extend(vec![None; gaps.parse().unwrap()]),
            Some((value, more)) => {
                samples.extend(vec![Some(value); more.parse::<usize>().unwrap() + 1])
            }
            None => samples.push((word != "stale").then_some(word)),
        }
    }
    samples
}

/// From `{name="value", …}`.
fn labels(selector: &str) -> Value {
    serde_yaml::from_str(&selector.replace("=\"", ": \"")).unwrap()
}

fn replay(victoria: &Victoria, from: i64, until: i64) {
    // A replay cannot run the queries in an alert's text. The test with Alertmanager covers those.
    let mut rules = yaml(RULES);
    for rule in rules["groups"][0]["rules"].as_array_mut().unwrap() {
        rule["annotations"] = json!({});
    }
    let time = |seconds| jiff::Timestamp::from_second(seconds).unwrap();
    output(victoria.vmalert(&write(rules.to_string())).args([
        &format!("-replay.timeFrom={}", time(from)),
        &format!("-replay.timeTo={}", time(until)),
        "-replay.maxDatapointsPerQuery=20000",
        "-replay.rulesDelay=0s",
        "-datasource.queryStep=1m",
        "-replay.disableProgressBar",
    ]));
    victoria.flush();
}

#[test]
fn the_same_cases_pass_under_vmalert() {
    let file = yaml(CASES);
    let cases = Vec::from_iter(items(&file["tests"]));
    let until = now() / 60_000 * 60;
    let from = until - cases.len() as i64 * SECONDS_BETWEEN_CASES;
    let timed_cases = || {
        cases
            .iter()
            .zip((from..).step_by(SECONDS_BETWEEN_CASES as usize))
    };

    let mut lines = String::new();
    for (case, began) in timed_cases() {
        for input in items(&case["input_series"]) {
            let series = text(&input["series"]).replace(", ", ",");
            for (value, second) in samples(text(&input["values"]))
                .iter()
                .zip((began..).step_by(60))
            {
                lines.extend(value.map(|value| format!("{series} {value} {second}000\n")));
            }
        }
    }
    let victoria = Victoria::scraping(&Jobs::new());
    victoria.import(&lines);
    replay(&victoria, from, until);

    for (case, began) in timed_cases() {
        for check in items(&case["promql_expr_test"]) {
            let minutes: i64 = text(&check["eval_time"])
                .trim_end_matches('m')
                .parse()
                .unwrap();
            let fired = victoria.query_at(text(&check["expr"]), began + minutes * 60);
            let expected =
                Vec::from_iter(items(&check["exp_samples"]).map(|it| labels(text(&it["labels"]))));
            assert!(
                fired.len() == expected.len() && fired.iter().all(|(it, _)| expected.contains(it)),
                "{} at {minutes} minutes: {fired:?}",
                case["name"]
            );
        }
    }
}
