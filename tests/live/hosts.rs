//! What a reader is shown of Kafka's clients, and what their names can do to the log.

use crate::support::*;
use crate::web::curl;

const FORWARDED: [&str; 2] = ["-H", "X-Forwarded-For: 192.0.2.1"];

#[test]
fn hosts_are_shown_to_loopback_and_behind_a_login_and_others_get_aliases() {
    let kafka = shared();
    kafka.create_topic("aliased", 1);
    kafka.commit("aliased", "aliased", 0, 0);
    let join = |client| kafka.join("aliased", client, &["aliased"], json!({}));
    let key = format!("--web.alias-key-file={}", write("a long and random text"));
    let start = |flag: &str| {
        let flags = [
            flag,
            &key,
            "--findings.hold=0s",
            "--metrics.enable=kafka_consumergroup_partition_owner_info",
            "--metrics.compat=kafka-lag-exporter",
            "--metrics.disable=kafka_broker_info",
        ];
        let lagtail = watch(kafka, "aliased", &flags);
        lagtail.shows("finding", &["idle_members"], 1);
        lagtail
    };
    let _members = ["app-ip-10-9-8-7", "app@node-3.example.com"].map(join);
    let visitor = join("visitor");
    kafka.settled("aliased", 3);
    drop(visitor);
    kafka.settled("aliased", 2);

    let routes = [
        "/",
        "/groups/aliased",
        "/events",
        "/metrics",
        "/api/v1/groups",
        "/api/v1/groups/aliased",
        "/api/v1/groups/aliased/rebalances",
        "/api/v1/rebalances",
        "/api/v1/events",
    ];
    let read = |lagtail: &Lagtail, route: &str, arguments: &[&str]| {
        let (status, body) = curl(&format!("{}{route}", lagtail.url), arguments);
        assert_eq!(status, "200", "{route}");
        body
    };
    let shows_hosts = |lagtail: &Lagtail, arguments: &[&str]| {
        routes.map(|route| {
            let body = read(lagtail, route, arguments);
            ["127.0.0.1", "10-9-8-7", "node-3"]
                .iter()
                .any(|host| body.contains(host))
        })
    };
    let (all, none) = (routes.map(|_| true), routes.map(|_| false));

    let by_default = start("--web.show-hosts=auto");
    assert_eq!(shows_hosts(&by_default, &[]), all);
    assert_eq!(shows_hosts(&by_default, &FORWARDED), none);
    assert_eq!(
        shows_hosts(&by_default, &["--interface", "127.0.0.6"]),
        none
    );
    assert_eq!(
        shows_hosts(&start("--web.show-hosts=always"), &FORWARDED),
        all
    );

    let never = start("--web.show-hosts=never");
    assert_eq!(shows_hosts(&never, &[]), none);
    let alias = never.api("groups/aliased")["members"][0]["client_host"].take();
    for route in routes {
        assert_has(
            read(&by_default, route, &FORWARDED),
            &[alias.as_str().unwrap()],
        );
    }

    let users = json!({"basic_auth_users": {"me": bcrypt::hash("sesame", 4).unwrap()}});
    let flags = [
        "--group=aliased",
        "--web.config.file",
        &write(users.to_string()),
    ];
    let guarded = Lagtail::start(&mut command(&kafka.bootstrap, &flags));
    let url = format!("{}/api/v1/groups/aliased", guarded.url);
    let login = [&FORWARDED[..], &["-u", "me:sesame"]].concat();
    until(
        || curl(&url, &login).1,
        |body| body.contains(r#""client_host":"127.0.0.1""#),
    );
}

#[test]
fn a_group_s_name_cannot_command_the_terminal_that_shows_the_log() {
    let kafka = shared();
    kafka.create_topic("unruly", 1);
    for (format, escaped) in [("logfmt", r"\u{202e}"), ("json", r"\u202e")] {
        let mut command = command(
            &kafka.bootstrap,
            &["--group.filter=^unruly", "--log.format", format],
        );
        let process = Process::start(&mut command);
        until(|| process.log(), |log| log.contains("ready"));
        let name = format!("unruly-{format}-\u{9b}31m\u{202e}");
        kafka.commit(&name, "unruly", 0, 0);
        let log = until(|| process.log(), |log| log.contains("group_created"));
        assert!(
            log.contains(escaped) && !log.contains(['\u{9b}', '\u{202e}']),
            "{log}"
        );
        if format == "json" {
            let mut lines = log
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(line).ok());
            assert!(lines.any(|line| line["group"] == name), "{log}");
        }
    }
}
