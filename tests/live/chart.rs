//! What Helm makes of the chart's values.

use crate::support::*;

fn config_for(config: Value) -> Result<Value, String> {
    let rendered = render("config", &json!({"config": config}))?;
    Ok(serde_yaml::from_str(rendered["data"]["lagtail.yaml"].as_str().unwrap()).unwrap())
}

#[test]
fn the_default_server_beats_nothing() {
    let default = json!({"kafka": {"server": ["kafka:9092"]}});
    assert_eq!(config_for(json!({})), Ok(default));
    for config in [
        json!({"kafka": {"server": ["own:9092"]}}),
        json!({"kafka.server": "own:9092"}),
        json!({"bootstrap_server": "own:9092"}),
        json!({"command_config": "/client.properties"}),
        json!({"clusters": [{"name": "east", "command-config": "/client.properties"}]}),
    ] {
        assert_eq!(config_for(config.clone()), Ok(config));
    }
}

#[test]
fn the_servers_in_a_properties_file_are_reached() {
    let properties = write(format!("bootstrap.servers={}", shared().bootstrap));
    let config = config_for(json!({"command_config": properties})).unwrap();
    let mut command = Lagtail::command(BINARY);
    command.args(["--group=first", "--config.file", &write(config.to_string())]);
    Lagtail::start(&mut command).shows("group_lag", &["first"], 0);
}

#[test]
fn a_secret_is_refused_however_it_is_written() {
    for config in [
        json!({"sasl": {"password": "hunter2"}}),
        json!({"sasl.password": "hunter2"}),
        json!({"clusters": [{"tls": {"key-password": "hunter2"}}]}),
        json!({"kafka": {"properties": {"ssl.key.password": "hunter2"}}}),
        json!({"kafka": {"properties": ["client.rack=a", "sasl.password=hunter2"]}}),
        json!({"kafka.properties": "sasl.oauthbearer.client.secret=hunter2"}),
        json!({"clusters": [{"kafka": {"properties": {"ssl.key.pem": "hunter2"}}}]}),
    ] {
        let complaint = config_for(config).unwrap_err();
        assert_has(&complaint, &["would be stored in a ConfigMap"]);
        assert!(!complaint.contains("hunter2"), "{complaint}");
    }
    let harmless = json!({
        "sasl": {"password": "", "password_file": "/password"},
        "kafka": {"server": "own:9092", "properties": {"client.rack": "secret-site"}},
        "policies": [{"match": "password-reset"}],
    });
    assert_eq!(config_for(harmless.clone()), Ok(harmless));
}

#[test]
fn openshift_can_assign_the_user() {
    let workload = render("workload", &json!({"podSecurityContext": null})).unwrap();
    assert_eq!(
        workload["spec"]["template"]["spec"]["securityContext"],
        json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
    );
}

fn annotations_of_an_alert(mut values: Value) -> Value {
    values["prometheusRule"]["enabled"] = true.into();
    render("rules", &values).unwrap()["spec"]["groups"][0]["rules"][0]["annotations"].take()
}

#[test]
fn an_alert_has_only_links_that_lead_somewhere() {
    for values in [
        json!({}),
        json!({"prometheusRule": {"runbookUrl": "docs/runbook.md"}}),
        json!({"externalUrl": "https://lagtail.example", "shards": 2}),
    ] {
        let annotations = annotations_of_an_alert(values);
        assert!(annotations["page_url"].is_null() && annotations["runbook_url"].is_null());
    }

    let annotations = annotations_of_an_alert(json!({
        "externalUrl": "https://lagtail.example/",
        "serviceMonitor": {"enabled": true},
        "prometheusRule": {"runbookUrl": "https://wiki.example/runbook"},
    }));
    assert_eq!(
        annotations["runbook_url"],
        "https://wiki.example/runbook#kafkagrouplosingdata"
    );
    let only_its_own = r#"(eq $labels.namespace "kafka") (eq $labels.job "main-lagtail")"#;
    assert_has(
        annotations["page_url"].as_str().unwrap(),
        &[only_its_own, "https://lagtail.example/groups/"],
    );
}
