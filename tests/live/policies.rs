//! Policies, from the file to the metrics, the API, the commands and the page.

use crate::support::*;

const BY_TEAM: &str = r"
policies:
  - match: '^policy-(\w+)\.'
    labels: {team: $1}
  - match: payments
    max_lag: 2m
  - match: scratch
    alerts: false
";

fn names(list: &Value) -> Vec<&str> {
    let groups = list["groups"].as_array().unwrap();
    groups
        .iter()
        .map(|group| group["name"].as_str().unwrap())
        .collect()
}

#[test]
fn are_shown_and_filter_and_follow_the_file() {
    let kafka = shared();
    kafka.create_topic("policy", 1);
    for group in [
        "policy-payments.refunds",
        "policy-search.index",
        "policy-scratch",
    ] {
        kafka.commit(group, "policy", 0, 0);
    }
    let file = write(BY_TEAM);
    let lagtail = watch(kafka, "policy", &["--config.file", &file]);
    lagtail.shows("labels", &["policy-search.index", "search"], 1);
    lagtail.shows("lag_objective_seconds", &["policy-payments.refunds"], 120);
    lagtail.shows("muted", &["policy-scratch"], 1);

    assert_eq!(
        names(&lagtail.api("groups?label=team%3Dsearch")),
        ["policy-search.index"]
    );
    assert_eq!(names(&lagtail.api("groups?muted=true")), ["policy-scratch"]);
    let (_, page) = lagtail.get("/?label=team%3Dsearch");
    assert!(page.contains("policy-search.index") && !page.contains("refunds"));
    let url = format!("http://{}", lagtail.address);
    let (_, table) =
        finish(Lagtail::command(BINARY).args(["groups", "--url", &url, "--label=team=payments"]));
    assert!(
        table.contains("team=payments") && !table.contains("search"),
        "{table}"
    );

    std::fs::write(&file, BY_TEAM.replace("2m", "soon")).unwrap();
    lagtail.shows("lagtail_policies_outdated", &[], 1);
    lagtail.shows("lag_objective_seconds", &["policy-payments.refunds"], 120);

    std::fs::write(&file, BY_TEAM.replace("2m", "5m")).unwrap();
    lagtail.shows("lag_objective_seconds", &["policy-payments.refunds"], 300);
    lagtail.shows("lagtail_policies_outdated", &[], 0);
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let mistakes = [
        ("max_lag: 2m", "needs a match"),
        ("{match: a, max_lga: 2m}", "max_lag"),
        ("{match: '(a)', labels: {team: $2}}", "no group 2"),
        ("{match: a, labels: {consumergroup: b}}", "consumergroup"),
        ("{match: a, labels: {alert: b}}", "label alert"),
        ("{match: a, mute: [KafkaGroupStoped]}", "KafkaGroupStopped"),
        (
            "{match: a, mute: LagtailDown}",
            "not an alert about a group",
        ),
        ("{match: a, quiet_for: soon}", "quiet_for"),
    ];
    for (policy, complaint) in mistakes {
        let file = write(format!("policies:\n  - {policy}\n"));
        let (status, printed) = finish(&mut command(
            "127.0.0.1:1",
            &["--config.check", "--config.file", &file],
        ));
        assert_eq!(status, 2);
        assert_has(printed, &[complaint, ":2"]);
    }
}
