use super::*;
use crate::core::base::time::Span;

fn load(
    flags: &[(&'static str, &str)],
    variables: &[(&str, &str)],
    file: impl AsRef<[u8]>,
) -> Result<Config, Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lagtail.yaml");
    std::fs::write(&path, file).unwrap();
    let flags = flags
        .iter()
        .map(|&(flag, value)| (flag, vec![value.into()]))
        .collect();
    let variable = |name: &str| {
        variables
            .iter()
            .find(|(other, _)| *other == name)
            .map(|(_, value)| value.to_string())
    };
    let shorten = |error: String| error.replace(&format!("{}/", folder.path().display()), "");
    Config::load(flags, variable, Some(&path))
        .map_err(|errors| errors.into_iter().map(shorten).collect())
}

#[test]
fn the_example_documents_every_key_at_its_default() {
    let example = harness::repository().join("config.example.yaml");
    let document = Document::read(&example).unwrap();
    let written = Sources::gather(Flags::new(), |_| None, Some(&document));
    let defaults = Sources::default();
    let tree: serde_yaml::Value =
        serde_yaml::from_str(&std::fs::read_to_string(&example).unwrap()).unwrap();
    for setting in settings::ALL
        .iter()
        .filter(|setting| setting.compatibility == Compatibility::Native)
    {
        assert!(
            setting
                .key()
                .split('.')
                .try_fold(&tree, |node, key| node.get(key))
                .is_some(),
            "{} is missing",
            setting.key()
        );
        assert_eq!(
            written.items(setting),
            defaults.items(setting),
            "{}",
            setting.key()
        );
    }
    assert!(
        Config::load(Flags::new(), |_| None, Some(&example))
            .unwrap()
            .notes
            .is_empty()
    );
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let flag = [("refresh.offsets", "1s")];
    let variable = [("LAGTAIL_REFRESH_OFFSETS", "2s")];
    let file = "refresh:\n  offsets: 3s";
    let refresh = |flags, variables| {
        load(flags, variables, file).unwrap().clusters[0]
            .rules
            .refresh
    };
    assert_eq!(
        [
            refresh(&flag, &variable),
            refresh(&[], &variable),
            refresh(&[], &[])
        ],
        [1, 2, 3].map(Span::from_secs)
    );
}

#[test]
fn files_work_as_people_write_them() {
    let utf16: Vec<u8> = "\u{feff}kafka:\r\n  server: a:9092,b:9092"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files = [
        "\u{feff}kafka:\r\n  server:\r\n    - a:9092\r\n    - b:9092\r\n".as_bytes(),
        b"kafka:\n  server: a:9092, b:9092",
        b"---\nkafka: {server: [PLAINTEXT://a:9092, b]}",
        b"kafka.server: PLAINTEXT://a:9092,PLAINTEXT://b:9092",
        &utf16,
    ];
    for file in files {
        assert_eq!(
            load(&[], &[], file).unwrap().clusters[0].connection.servers,
            ["a:9092", "b:9092"]
        );
    }
}

#[test]
fn a_password_keeps_its_spelling() {
    let login = "sasl: {enabled: true, mechanism: SCRAM-SHA-512, username: me, password: PASSWORD}";
    let password = |text, variables| {
        let login = load(&[], variables, login.replace("PASSWORD", text))
            .unwrap()
            .clusters
            .remove(0)
            .connection
            .login
            .unwrap();
        login.secret().unwrap().reveal().unwrap()
    };
    assert_eq!(
        ["0123", "1.10", "0x1F", "true"].map(|text| password(text, &[])),
        ["0123", "1.10", "0x1F", "true"]
    );
    assert_eq!(
        password("", &[("SASL_USER_PASSWORD", "inherited")]),
        "inherited"
    );
}

#[test]
fn every_error_is_reported_at_once_with_its_place() {
    let file = "\
kafka:
  sever: a:9092
  properties:
    group.id: x
refresh:
  offsets: 5
group:
  filter: '(a'
logs:
  level: info";
    let expected = [
        "lagtail.yaml:2: kafka.sever: unknown key; did you mean kafka.server?",
        "lagtail.yaml:9: logs: unknown key; did you mean log?",
        "lagtail.yaml:3: kafka.properties: group.id cannot be set: lagtail joins no group, \
         commits nothing and creates no topic",
        "lagtail.yaml:8: group.filter: \"(a\" is not a regular expression: unclosed group",
        "--shard: expected I/N with I from 0 to N-1, not \"3/3\"",
        "lagtail.yaml:6: refresh.offsets: expected a duration with a unit, such as 5s or 2m, not \
         \"5\"",
        "LAGTAIL_LOG_FORMAT: expected one of logfmt, json, not \"jsn\"; did you mean json?",
    ];
    assert_eq!(
        load(&[("shard", "3/3")], &[("LAGTAIL_LOG_FORMAT", "jsn")], file)
            .err()
            .unwrap(),
        expected
    );
}

#[test]
fn bad_settings_name_their_cause() {
    let cases = [
        (
            "kafka: a:9092",
            "expected keys under it, as in kafka.server",
        ),
        ("kafka:\n\tserver: a", "lagtail.yaml:2: indent with spaces"),
        ("```yaml\nlog.level: info\n```", "remove the Markdown fence"),
        ("tls:\n  enabled:\u{a0}true\n  ca_file: x", "no-break space"),
        (
            "refresh:\n  offsets:\u{a0}10s",
            "lagtail.yaml:2: replace the no-break space",
        ),
        ("log: {level: info, level: warn}", "duplicate entry"),
        ("log.level: info\nlog: {level: warn}", "set twice"),
        ("kafka.server: a:99999", "expected host:port"),
        ("kafka.server: []", "at least one broker"),
        ("kafka.server: me:hunter2@a:9092", "cannot hold credentials"),
        ("kafka.properties: [hunter2]", "expected key=value"),
        (
            "kafka.properties: {sasl.pasword: hunter2}",
            "No such configuration property",
        ),
        (
            "kafka.properties: {topic.auto.offset.reset: latest}",
            "cannot be set",
        ),
        ("kafka.labels: {topic: x}", "already has a label topic"),
        (
            "metrics.disable: [kafka_consumergroup_lagg]",
            "did you mean kafka_consumergroup_lag?",
        ),
        (
            "web.telemetry_path: /readyz",
            "one of lagtail's other routes",
        ),
        (
            "sasl: {enabled: true, password: hunter2}",
            "needs --sasl.mechanism",
        ),
        (
            "tls: {enabled: true, ca_file: /no/such/file}",
            "cannot read /no/such/file",
        ),
        (
            "{group.names: [a], shard.broker: 1}",
            "cannot be combined with --group",
        ),
        (
            "{sasl.enabled: true, sasl.handshake: false}",
            "always sends the SASL handshake",
        ),
        (
            "sasl.oauthbearer_extensions: {pool_id: hunter2}",
            "must be made of letters",
        ),
        (
            "{use.consumelag.zookeeper: true, zookeeper.server: [a/x, b/y]}",
            "different chroots",
        ),
        ("clusters: {name: a}", "with a dash before each cluster"),
        (
            "clusters: [{name: a, history.path: x}, {name: b, history.path: x}]",
            "has this file too",
        ),
        ("clusters: [a]", "expected keys in item 1"),
        (
            "clusters: [{name: a, kafka.labels: {cluster: b}}]",
            "a has a label cluster",
        ),
        ("metrics.cluster_label: shard", "already has a label shard"),
        (
            "{metrics.compat: kafka-lag-exporter, kafka.labels: {group: a}}",
            "already has a label group",
        ),
        #[cfg(not(feature = "kerberos"))]
        (
            "sasl: {enabled: true, mechanism: gssapi}",
            "--features kerberos",
        ),
    ];
    for (file, cause) in cases {
        let errors = load(&[], &[], file).err().unwrap_or_default().join("\n");
        assert!(
            errors.contains(cause) && !errors.contains("hunter2"),
            "{file}: {errors}"
        );
    }
}

#[test]
fn unsupported_web_keys_are_refused_by_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "tls_server_config:\n  rate: [a]\nbasic_auth_users:\n  me: hunter2\n  you:\n",
    )
    .unwrap();
    let errors = WebSecurityConfig::from_file(file.path()).err().unwrap();
    let expected = [
        ":2: tls_server_config.rate: this key is not supported",
        ":4: basic_auth_users.me: expected a bcrypt hash",
        ":5: basic_auth_users.you: expected a single value",
    ];
    assert_eq!(
        errors,
        expected.map(|end| format!("{}{end}", file.path().display()))
    );
}

const TWO_CLUSTERS: &str = "
sasl: {enabled: true, mechanism: plain, username: me, password_file: /dev/null}
policies: [{match: a, alerts: false}]
clusters:
  - name: east
    bootstrap_server: first
  - name: west
    kafka: {server: second, labels: {site: coast}}
    sasl.password: own
    policies: []
    group.limit: 5
";

#[test]
fn each_cluster_has_the_top_level_as_its_defaults() {
    let flags = [("refresh.offsets", "7s")];
    let clusters = load(&flags, &[], TWO_CLUSTERS).unwrap().clusters;
    let told = |cluster: &ClusterConfig| {
        format!(
            "{} at {}, {:?}, password {:?}, {} policies, every {} ms, {} groups",
            cluster.name.as_ref().unwrap(),
            cluster.connection.servers.concat(),
            cluster.labels,
            cluster.connection.secret().unwrap().reveal().unwrap(),
            cluster.policies.len(),
            cluster.rules.refresh.as_millis(),
            cluster.rules.max_groups
        )
    };
    assert_eq!(
        clusters.iter().map(told).collect::<Vec<_>>(),
        [
            r#"east at first:9092, {}, password "", 1 policies, every 7000 ms, 250000 groups"#,
            r#"west at second:9092, {"site": "coast"}, password "own", 0 policies, every 7000 ms, 5 groups"#,
        ]
    );
}

#[test]
fn credentials_go_only_to_the_servers_that_they_were_given_with() {
    let connections = |top: &str, clusters: &str| {
        let file = format!("bootstrap_server: [a, b]\n{top}\nclusters: {clusters}");
        let clusters = load(&[], &[], file)?.clusters.into_iter();
        Ok::<_, Vec<_>>(Vec::from_iter(clusters.map(|it| it.connection)))
    };
    let clusters = "[{name: same}, {name: part, bootstrap_server: 'B:9092'}, \
                    {name: other, bootstrap_server: [a, c]}]";
    let password = "sasl: {enabled: true, mechanism: plain, username: me, password: hunter2}";
    for top in [
        password,
        "sasl: {enabled: true, mechanism: awsiam, aws_region: eu-west-1}",
        "tls: {enabled: true, cert_file: /dev/null}",
        "kafka: {properties: {sasl.password: hunter2}}",
    ] {
        let signs_in = |it: &crate::kafka::Connection| {
            let has_a_certificate = it.tls.as_ref().is_some_and(|tls| tls.identity.is_some());
            it.login.is_some() || has_a_certificate || !it.properties.is_empty()
        };
        let signed_in = Vec::from_iter(connections(top, clusters).unwrap().iter().map(signs_in));
        assert_eq!(signed_in, [true, true, false], "{top}");
    }

    let own = connections(
        password,
        "[{name: c, bootstrap_server: c, sasl.password: own}]",
    );
    assert_eq!(own.unwrap()[0].secret().unwrap().reveal().unwrap(), "own");
    let half = connections(
        password,
        "[{name: c, bootstrap_server: c, sasl.username: you}]",
    );
    assert!(half.err().unwrap()[0].ends_with("needs --sasl.password"));
}

#[test]
fn the_brokers_region_beats_aws_region_and_the_flag_beats_both() {
    let region = |server, flag| {
        let flags = [("kafka.server", server), ("sasl.aws-region", flag)];
        let file = "sasl: {enabled: true, mechanism: awsiam}";
        let config = load(&flags, &[("AWS_REGION", "us-east-1")], file);
        match config.unwrap().clusters.remove(0).connection.login {
            Some(crate::kafka::Login::AwsIam { region }) => region,
            _ => panic!("expected IAM"),
        }
    };
    let msk = "b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com:9098";
    assert_eq!(region(msk, ""), "eu-west-1");
    assert_eq!(region("kafka.internal:9098", ""), "us-east-1");
    assert_eq!(region(msk, "ap-south-1"), "ap-south-1");
}

#[test]
fn a_token_url_needs_a_scheme_and_a_cloud_s_token_needs_tls() {
    let error = |sasl: &str| {
        load(&[], &[], format!("sasl: {{enabled: true, {sasl}}}"))
            .err()
            .unwrap()
            .concat()
    };
    for url in [
        "login.example/token?key=hunter2",
        "login.example:8443",
        "ftp://a/b",
    ] {
        let login = "mechanism: oauthbearer, username: me, password: it";
        assert_eq!(
            error(&format!("{login}, oauthbearer_token_url: '{url}'")),
            "lagtail.yaml:1: sasl.oauthbearer_token_url: expected a URL that begins with https:// or http://"
        );
    }
    for mechanism in ["mechanism: gcp", "mechanism: azure"] {
        assert!(error(mechanism).contains("needs --tls.enabled"));
    }
}

#[test]
fn a_cluster_s_own_properties_file_replaces_the_top_level_s() {
    let [top, own] = [
        "security.protocol=SSL\nclient.id=top",
        "bootstrap.servers=own",
    ]
    .map(|text| {
        let path = harness::scratch().join("client.properties");
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    let file = format!(
        "command_config: {top}\nclusters: [{{name: a}}, {{name: b, command_config: {own}}}]"
    );
    let clusters = load(&[], &[], file).unwrap().clusters;
    let uses_the_top_one = |cluster: &ClusterConfig| {
        (
            cluster.connection.tls.is_some(),
            cluster.connection.properties.len(),
        )
    };
    assert_eq!(uses_the_top_one(&clusters[0]), (true, 1));
    assert_eq!(uses_the_top_one(&clusters[1]), (false, 0));
}

#[test]
fn errors_in_clusters_have_their_own_lines_and_a_bad_default_is_told_once() {
    let file = "\
refresh.offsets: soon
clusters:
- name: a
  log.level: debug
- name: a
  group.limit: none
- kafka.server: b
- name: a/b";
    let expected = [
        "lagtail.yaml:4: clusters.0.log.level: this cannot differ between clusters; set it at the \
         top level",
        "lagtail.yaml:1: refresh.offsets: expected a duration with a unit, such as 5s or 2m, not \
         \"soon\"",
        "lagtail.yaml:6: clusters.1.group.limit: expected a whole number from 1 to 2147483647, not \
         \"none\"",
        "lagtail.yaml:5: clusters.1.name: another cluster is also named a",
        "lagtail.yaml:7: clusters.2.kafka.server: this cluster needs a name",
        "lagtail.yaml:8: clusters.3.name: expected a name of letters, digits, hyphens, dots and \
         underscores, not \"a/b\"",
    ];
    assert_eq!(load(&[], &[], file).err().unwrap(), expected);
}

#[test]
#[cfg(feature = "kerberos")]
fn clusters_may_share_a_kerberos_identity_but_not_have_two() {
    let file = |second: &str| {
        format!(
            "sasl: {{enabled: true, mechanism: gssapi, username: me}}\n\
             clusters: [{{name: east}}, {{name: west, {second}}}]"
        )
    };
    assert!(load(&[], &[], file("sasl.service_name: other")).is_ok());
    let errors = load(&[], &[], file("sasl.username: you")).err().unwrap();
    assert!(
        errors[0].contains("only one Kerberos identity"),
        "{errors:?}"
    );
    assert!(errors[0].ends_with("of west differs from that of east"));
}

#[test]
fn each_cluster_has_a_history_file_of_its_own() {
    let file = "clusters: [{name: east}, {name: west, history.path: own.db}]";
    let clusters = load(&[("history.path", "/data/history.db")], &[], file)
        .unwrap()
        .clusters;
    let paths = Vec::from_iter(
        clusters
            .into_iter()
            .map(|cluster| cluster.history.unwrap().path),
    );
    assert_eq!(paths, ["/data/history.east.db", "own.db"].map(Path::new));
}

#[test]
fn kafka_exporter_s_command_lines_work() {
    let flags = [
        ("group.filter", r"^[\w-.]+$"),
        ("sasl.handshake", "false"),
        ("use.consumelag.zookeeper", "true"),
        ("zookeeper.server", "a,[::1]:2182/kafka/main/"),
    ];
    let cluster = load(&flags, &[], "").unwrap().clusters.remove(0);
    assert!(cluster.scope.admits_group("a-b.c") && !cluster.scope.admits_group("a b"));
    assert_eq!(cluster.zookeeper.unwrap(), "a:2181,[::1]:2182/kafka/main");
}

#[test]
fn each_of_many_errors_has_its_own_line() {
    let file: String = (1..=2000)
        .map(|line| format!("key_{line}: 1\r\n"))
        .collect();
    let errors = load(&[], &[], file).err().unwrap();
    assert_eq!(errors.len(), 2000);
    for (line, error) in (1..).zip(errors) {
        let place = format!("lagtail.yaml:{line}: key_{line}: ");
        assert!(error.starts_with(&place), "{error}");
    }
}

#[test]
fn a_key_has_its_line_however_it_is_written() {
    let file = "# é\nlag:\n  'single': 1\n  \"double\": 1\n  7: 1\nweb: {\n  flow: 1 }\n";
    let errors = load(&[], &[], file).err().unwrap();
    let places = [
        ":3: lag.single",
        ":4: lag.double",
        ":5: lag.7",
        ":7: web.flow",
    ];
    assert_eq!(errors.len(), places.len());
    for (error, place) in errors.iter().zip(places) {
        assert!(error.contains(place), "{error}");
    }
}

#[test]
fn a_file_that_is_too_large_is_refused_by_name() {
    let errors = load(&[], &[], vec![b'#'; 5 << 20]).err().unwrap();
    assert_eq!(
        errors,
        ["lagtail.yaml: the file is larger than 4 MiB, the most that lagtail reads"]
    );

    for (flag, file_that_needs_it) in [
        ("command-config", ""),
        ("tls.ca-file", "tls.enabled: true"),
        (
            "sasl.password-file",
            "sasl: {enabled: true, mechanism: plain, username: a}",
        ),
    ] {
        let errors = load(&[(flag, "/dev/zero")], &[], file_that_needs_it);
        let errors = errors.err().unwrap();
        let names_the_cause =
            |error: &String| error.contains("/dev/zero") && error.contains("4 MiB");
        assert!(errors.iter().any(names_the_cause), "{flag}: {errors:?}");
    }

    let errors = WebSecurityConfig::from_file("/dev/zero".as_ref()).err();
    assert_eq!(
        errors.unwrap(),
        ["/dev/zero: the file is larger than 4 MiB, the most that lagtail reads"]
    );
}

#[test]
fn no_setting_takes_an_absurd_number_or_duration() {
    for setting in settings::ALL {
        if !setting
            .default
            .starts_with(|first: char| first.is_ascii_digit())
        {
            continue;
        }
        for value in ["4294967296", "18446744073709551615s 1000ms", "-1", "9999y"] {
            let flags = Flags::from([(setting.flag, vec![value.into()])]);
            let errors = Config::load(flags, |_| None, None)
                .err()
                .unwrap_or_default();
            assert!(
                errors.concat().contains(setting.flag),
                "{} {value}",
                setting.flag
            );
        }
    }
    assert!(parse::slice("0/4294967296").is_err());
}
