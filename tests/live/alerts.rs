//! An incident on a real broker, from lagtail's verdict to the notification.

use crate::support::*;

/// It is hard on a query, a template and a link alike.
const GROUP: &str = r#"paged "{{ a }}" /?#&+%41 \d é"#;

/// The rules of the chart, under Prometheus and under vmalert, each with its own Alertmanager.
struct Monitoring {
    prometheus: Prometheus,
    alertmanagers: [Alertmanager; 2],
    _vmalert: Process,
    _victoria: Victoria,
}

impl Monitoring {
    fn of(targets: &[String], config: &Value) -> Self {
        let values = json!({
            "externalUrl": format!("http://{}", targets[0]),
            "prometheusRule": {"enabled": true},
            "config": config,
        });
        let rules = write(render("rules", &values).unwrap()["spec"].to_string());
        let jobs = Jobs::from([("lagtail".into(), targets.into())]);
        let alertmanagers = [(); 2].map(|()| Alertmanager::routing("payments"));

        let notified = json!([{"static_configs": [{"targets": [alertmanagers[0].address]}]}]);
        let prometheus = Prometheus::with_config(json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [rules],
            "scrape_configs": scrape_configs(&jobs),
            "alerting": {"alertmanagers": notified},
        }));
        let victoria = Victoria::scraping(&jobs);
        let vmalert = Process::start(victoria.vmalert(&rules).args([
            &format!("-notifier.url=http://{}", alertmanagers[1].address),
            "-evaluationInterval=3s",
        ]));
        Self {
            prometheus,
            alertmanagers,
            _vmalert: vmalert,
            _victoria: victoria,
        }
    }

    /// Waits until each webhook has had just these notifications, and returns the last of each.
    #[track_caller]
    fn notifies(&self, statuses: &[&str]) -> [Value; 2] {
        self.alertmanagers.each_ref().map(|alertmanager| {
            let are_these = |all: &Vec<Value>| all.iter().map(|it| &it["status"]).eq(statuses);
            until(|| alertmanager.notifications(), are_these)
                .pop()
                .unwrap()
        })
    }

    fn scrapes(&self, target: &str, up: u8) {
        let query = format!(r#"min_over_time((up{{instance="{target}"}} == bool {up})[8s:1s])"#);
        until(|| self.prometheus.values(&query), |values| *values == [1.0]);
    }
}

#[test]
fn one_incident_is_one_notification_for_its_team_through_a_move_of_lagtail() {
    let _turn = heavy();
    let kafka = shared();
    kafka.create_topic("paged", 1);
    kafka.produce_at("paged", 0, &[now() - 7_200_000; 5]);
    kafka.commit_twice(GROUP, "paged", 0, 1);
    let config = json!({
        "clusters": [{"name": "east", "kafka": {"server": kafka.bootstrap}}],
        "group": {"filter": "^paged"},
        "refresh": {"offsets": "1s"},
        "lag": {"status_window": "3s"},
        "alerts": {"hold": "15s"},
        "policies": [{"match": "^paged", "labels": {"team": "payments"}}],
    });
    let start_at = |address: &str| {
        let mut command = Lagtail::command(BINARY);
        command.args(["--config.file", &write(config.to_string())]);
        Lagtail::start(command.args(["--web.listen-address", address])).ready()
    };
    let targets = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let monitoring = Monitoring::of(&targets, &config);
    let first = start_at(&targets[0]);

    for notification in monitoring.notifies(&["firing"]) {
        assert_eq!(notification["receiver"], "payments");
        let (labels, annotations) = (
            &notification["commonLabels"],
            &notification["commonAnnotations"],
        );
        assert_eq!(labels["alertname"], "KafkaGroupStopped");
        assert_eq!(labels["consumergroup"], GROUP);
        assert_has(&annotations["description"], &["It is 2h 0m", " behind."]);
        let (status, page) = get(annotations["page_url"].as_str().unwrap()).unwrap();
        assert_eq!(status, 200);
        assert_has(page, &["KafkaGroupStopped is firing", r"/?#&amp;+%41 \d é"]);
    }

    drop(first);
    monitoring.scrapes(&targets[0], 0);
    let second = start_at(&targets[1]);
    second.shows("alert", &["KafkaGroupStopped", "payments"], 1);
    monitoring.scrapes(&targets[1], 1);
    monitoring.notifies(&["firing"]);

    let _member = kafka.join(GROUP, "reader", &["paged"], json!({}));
    monitoring.notifies(&["firing", "resolved"]);
}

fn ask(lagtail: &Lagtail, arguments: &[&str]) -> String {
    let mut command = Lagtail::command(BINARY);
    output(command.args(arguments).args(["--url", &lagtail.url]))
}

#[test]
fn they_show_in_the_api_the_commands_and_the_page_and_one_can_be_muted() {
    let kafka = shared();
    kafka.create_topic("shown", 1);
    kafka.produce("shown", 0, 5);
    for (group, offset) in [("shown-dead", 1), ("shown-muted", 1), ("shown-well", 5)] {
        kafka.commit_twice(group, "shown", 0, offset);
    }
    let policies = write("policies: [{match: muted, mute: [KafkaGroupStopped]}]");
    let flags = ["--lag.status-window=2s", "--config.file", &policies];
    let names = |lagtail: &Lagtail, query: &str| {
        let list = lagtail.api(&format!("groups?{query}"));
        Value::from_iter(items(&list["groups"]).map(|group| group["name"].clone()))
    };

    let patient = watch(kafka, "shown", &flags);
    let alert = || patient.api("groups/shown-dead")["alerts"][0].clone();
    until(alert, |it| {
        it["alert"] == "KafkaGroupStopped" && it["state"] == "pending"
    });
    assert_eq!(
        names(&patient, "alert=KafkaGroupStopped"),
        json!(["shown-dead"])
    );
    assert_eq!(names(&patient, "alerting=true"), json!([]));
    assert_eq!(patient.scrape().all("alert", &[]), []);
    assert_has(ask(&patient, &["groups"]), &["KafkaGroupStopped (pending)"]);

    let prompt = watch(
        kafka,
        "shown",
        &[&flags[..], &["--alerts.hold=1s"]].concat(),
    );
    prompt.shows("status", &["shown-muted", "stopped"], 1);
    prompt.shows("alert", &["shown-dead", "KafkaGroupStopped"], 1);
    assert_eq!(prompt.refreshes(5).all("alert", &[]).len(), 1);
    assert_eq!(names(&prompt, "alerting=true"), json!(["shown-dead"]));
    let table = ask(&prompt, &["groups", "--alerting"]);
    assert!(
        table.contains("shown-dead") && !table.contains("shown-muted"),
        "{table}"
    );
    assert_has(
        ask(&prompt, &["describe", "shown-dead"]),
        &["KafkaGroupStopped is firing"],
    );
    assert_has(
        ask(&prompt, &["events", "--kind=alert_raised"]),
        &["KafkaGroupStopped fires."],
    );
    let (_, page) = prompt.get("/?alerting=true");
    assert!(
        page.contains("KafkaGroupStopped") && !page.contains("shown-well"),
        "{page}"
    );

    kafka.call("admin.deleteGroup", json!({"group": "shown-dead"}));
    prompt.shows("alert", &["shown-dead", "KafkaGroupStopped"], 0);
}

#[test]
fn the_history_file_resolves_an_alert_whose_group_recovered_while_lagtail_was_away() {
    let kafka = shared();
    kafka.create_topic("recalled", 1);
    kafka.produce("recalled", 0, 5);
    kafka.commit_twice("recalled", "recalled", 0, 1);
    let path = format!("--history.path={}", scratch().join("history.db").display());
    let flags = ["--lag.status-window=2s", "--alerts.hold=1s", &path];

    let first = watch(kafka, "recalled", &flags);
    first.shows("alert", &["KafkaGroupStopped"], 1);
    let stored = || finish(Lagtail::command(BINARY).args(["events", &path])).1;
    until(stored, |events| events.contains("alert_raised"));
    drop(first);

    kafka.commit_twice("recalled", "recalled", 0, 5);
    watch(kafka, "recalled", &flags).shows("alert", &["KafkaGroupStopped"], 0);
}
