//! The JSON API and the commands.

use crate::support::*;

const HOSTILE: &str = "api/<b>?#%\u{1b}[31m";

fn stage() -> (Lagtail, [Member; 2]) {
    let kafka = shared();
    for topic in ["api-orders", "api-refunds"].iter() {
        kafka.create_topic(topic, 1);
    }
    kafka.produce_at("api-orders", 0, &[now() - 7_500_000; 300]);
    let lagtail = watch(kafka, "api", &["--findings.hold=0s"]);
    let members = [("mailer", "api-orders"), ("\u{1b}]0;owned", "api-refunds")]
        .map(|(client, topic)| kafka.join("api", client, &[topic], json!({})));
    for _ in 0..40 {
        kafka.commit("api-flood", "api-orders", 0, 300);
    }
    kafka.commit(HOSTILE, "api-orders", 0, 100);
    lagtail.shows("finding", &["mixed_subscriptions"], 1);
    lagtail.shows("lag", &["api"], 0);
    lagtail.shows_that("lag_seconds", &[HOSTILE], |age| age.is_some());
    (lagtail, members)
}

fn names(list: &Value) -> Vec<&str> {
    list["groups"]
        .as_array()
        .unwrap()
        .iter()
        .map(|group| group["name"].as_str().unwrap())
        .collect()
}

fn fields(value: &Value) -> Vec<String> {
    match value {
        Value::Object(object) => object
            .iter()
            .flat_map(|(key, it)| {
                [
                    vec![key.clone()],
                    if key == "assignment" {
                        vec![]
                    } else {
                        fields(it)
                    },
                ]
            })
            .flatten()
            .collect(),
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_api_and_the_commands_tell_the_same_story() {
    let (lagtail, [_mailer, other]) = stage();
    let kafka = shared();
    assert_eq!(names(&lagtail.api("groups")), ["api", HOSTILE, "api-flood"]);
    assert_eq!(names(&lagtail.api("groups?search=REFUND")), ["api"]);
    assert_eq!(
        names(&lagtail.api("groups?finding=mixed_subscriptions")),
        ["api"]
    );
    let limited = lagtail.api("groups?sort=lag&limit=1");
    assert_eq!(
        (names(&limited), &limited["total"]),
        (vec![HOSTILE], &json!(3))
    );
    assert_eq!(
        lagtail.get("/api/v1/groups/nobody"),
        (404, r#"{"error":"no group is named nobody"}"#.into())
    );
    assert_has(
        &lagtail.api("groups?sort=best")["error"],
        &["sort", "commit-rate"],
    );

    let url = format!("--url={}", lagtail.url);
    for source in [&*url, "--group.filter=^api"] {
        let run = |arguments: &[&str]| finish(command(&kafka.bootstrap, arguments).arg(source));
        let json = |arguments: &[&str]| {
            serde_json::from_str::<Value>(&run(&[arguments, &["--output=json"]].concat()).1)
                .unwrap()
        };
        assert_eq!(
            names(&json(&["groups", "--sort=commit-rate"]))[0],
            "api-flood"
        );
        let hostile = json(&["describe", HOSTILE]);
        assert_eq!(
            json!([
                hostile["name"],
                hostile["lag"],
                hostile["topics"][0]["partitions"][0]["end_offset"]
            ]),
            json!([HOSTILE, 200, 300])
        );
        let text = [
            &["groups"][..],
            &["describe", "api"],
            &["describe", HOSTILE],
            &["rebalances"],
            &["rebalances", "api"],
        ]
        .map(|it| run(it).1)
        .concat();
        assert_has(
            &text,
            &[
                "2.1 h",
                "Stable",
                "mixed_subscriptions",
                "mailer on 127.0.0.1",
                "member_joined",
                r"\u{1b}[31m",
            ],
        );
        assert!(!text.contains('\u{1b}'));
        assert_eq!(
            run(&["describe", "nobody"]),
            (1, "error: no group is named nobody\n".into())
        );
        let location = json(&["locate", "my-group"]);
        assert_eq!(
            location,
            json!({
                "group": "my-group",
                "offsets_partition": 12,
                "coordinator": 1,
                "coordinator_address": kafka.bootstrap,
            })
        );
    }

    let mut replies = ["groups", "groups/api", "groups/api/location"]
        .map(|path| lagtail.api(path))
        .to_vec();
    drop(other);
    // The member that stays may rejoin at once, since its group now reads one topic fewer.
    until(
        || lagtail.api("groups/api/rebalances?cause=member_left"),
        |departures| departures["total"] == 1,
    );
    replies.push(lagtail.api("rebalances"));
    let manual = std::fs::read_to_string(repository().join("docs/api.md")).unwrap();
    for field in fields(&json!(replies)).iter() {
        assert!(
            manual.contains(&format!("\"{field}\"")),
            "docs/api.md lacks {field}"
        )
    }
}

#[test]
fn names_that_a_path_cannot_hold_are_reached() {
    let kafka = shared();
    kafka.commit("..", "first", 0, 0);
    let lagtail = Lagtail::start(&mut command(&kafka.bootstrap, &["--group=.."])).ready();
    assert_has(
        finish(&mut command(
            &kafka.bootstrap,
            &["describe", "..", "--url", &lagtail.url],
        ))
        .1,
        &["first: lag 0"],
    );
    assert_has(lagtail.get("/").1, &["href=\"groups/-?name=..\""]);
}

#[test]
fn one_flag_turns_the_api_and_the_page_off() {
    let lagtail = watch(shared(), "first", &["--no-web.ui"]);
    assert_eq!(
        ["/api/v1/groups", "/groups/first", "/metrics"].map(|path| lagtail.get(path).0),
        [404, 404, 200]
    );
    assert_eq!(lagtail.get("/").1, "lagtail serves metrics at /metrics\n");
    assert_has(
        finish(&mut command(
            &shared().bootstrap,
            &["groups", "--url", &lagtail.url],
        ))
        .1,
        &["--no-web.ui"],
    );
}

#[test]
fn a_terminal_sees_progress_and_then_why_kafka_is_silent() {
    let address = format!("127.0.0.1:{}", free_port());
    let in_terminal = format!("'{BINARY}' groups --timeout=4s --kafka.server={address}");
    let (status, text) =
        finish(Lagtail::command("script").args(["-qec", &in_terminal, "/dev/null"]));
    assert_has(
        text,
        &[
            "\r\u{1b}[Kconnecting to Kafka",
            &format!("error: cannot reach Kafka at {address} (Connection refused)"),
        ],
    );
    assert_eq!(status, 1);
}
