use super::setting::Reach;
use super::sources::Section;
use super::yaml::{Document, Node};
use super::*;
use crate::core::time::Span;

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
    let written = Sources::gather(Flags::new(), |_| None, Some(&example));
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
    let refresh = |flags, variables| load(flags, variables, file).unwrap().cluster.rules.refresh;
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
            load(&[], &[], file).unwrap().cluster.connection.servers,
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
            .cluster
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
        ("use.consumelag.zookeeper: true", "ZooKeeper"),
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
        "tls_server_config:\n  cipher_suites: [a]\nbasic_auth_users:\n  me: hunter2\n  you:\n",
    )
    .unwrap();
    let errors = WebSecurityConfig::from_file(file.path()).err().unwrap();
    let expected = [
        ":2: tls_server_config.cipher_suites: this key is not supported",
        ":4: basic_auth_users.me: expected a bcrypt hash",
        ":5: basic_auth_users.you: expected a single value",
    ];
    assert_eq!(
        errors,
        expected.map(|end| format!("{}{end}", file.path().display()))
    );
}

/// Reads the second item of `clusters` over the top-level settings in `flags`.
fn second_cluster(flags: &[(&'static str, &str)], text: &str) -> (ClusterConfig, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let document = Document::read(file.path()).unwrap();
    let [(_, Node::List(clusters))] = document.root() else {
        panic!("expected one list")
    };
    let Node::Map(entries) = &clusters[1] else {
        panic!("expected a mapping")
    };
    let path = ["clusters".into(), "1".into()];
    let section = Section {
        document: &document,
        path: &path,
        entries,
        reach: Reach::Cluster,
    };

    let flags = flags
        .iter()
        .map(|&(flag, value)| (flag, vec![value.into()]))
        .collect();
    let mut sources = Sources::gather(flags, |_| None, None).within(section);
    let cluster = ClusterConfig::read(&mut sources);
    let errors = sources.finish().err().unwrap_or_default();
    let name = file.path().display().to_string();
    (
        cluster,
        errors
            .iter()
            .map(|error| error.replace(&name, "file"))
            .collect(),
    )
}

#[test]
fn a_section_has_the_top_level_as_its_defaults() {
    let top_level = [("kafka.server", "top:9092"), ("refresh.offsets", "7s")];
    let file = "clusters:\n- kafka.server: first\n- kafka: {server: second}";
    let (cluster, errors) = second_cluster(&top_level, file);
    assert_eq!(errors, [""; 0]);
    assert_eq!(cluster.connection.servers, ["second:9092"]);
    assert_eq!(cluster.rules.refresh, Span::from_secs(7));
    assert_eq!(cluster.rules.hold, Span::from_secs(60));
}

#[test]
fn a_section_s_errors_have_their_own_lines() {
    let file = "clusters:\n- group.limit: 1\n- log.level: debug\n  group.limit: none";
    let (_, errors) = second_cluster(&[], file);
    let expected = [
        "file:3: clusters.1.log.level: this cannot differ between clusters; set it at the top \
         level",
        "file:4: clusters.1.group.limit: expected a whole number of at least 1, not \"none\"",
    ];
    assert_eq!(errors, expected);
}
