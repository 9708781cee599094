//! Every setting, declared once. The comment above each is its line in `--help`.

use std::net::SocketAddr;
use std::path::PathBuf;

use openssl::x509::X509;
use regex::Regex;
use tracing::Level;

use super::choices::{InspectRecords, Mechanism, OffsetsSource};
use super::parse::{self, BrokerAddress, ZooKeeperAddress};
use super::setting::Compatibility::{Honoured, Ignored, Refused};
use super::setting::{
    Declaration, Items, One, Optional, Setting, Words, items, one, optional, switch, words,
};
use crate::core::base::rules::TieredTopics;
use crate::core::base::time::Span;
use crate::core::cluster::scope::Shard;
use crate::hosts::ShowHosts;
use crate::logging::LogFormat;
use crate::metrics::{Compat, LagLevel, families_matching};

/// Declares a constant for each setting, and lists them all.
macro_rules! settings {
    ($(#[doc = $help:literal] $name:ident: $shape:ty = $setting:expr;)+) => {
        $(pub const $name: Setting<$shape> = $setting.with_help($help);)+

        pub const ALL: &[&Declaration] = &[$(&$name.declaration),+];
    };
}

settings! {
    /// Brokers to start from; repeat or separate with commas
    KAFKA_SERVER: Words<BrokerAddress> =
        words("kafka.server", parse::broker)
            .by_default("localhost:9092")
            .or_named("bootstrap-server");
    /// A client.properties file, as Kafka's own tools or librdkafka take it
    COMMAND_CONFIG: Optional<PathBuf> = optional("command-config", parse::readable_file);
    /// A librdkafka property, as key=value; repeatable
    KAFKA_PROPERTIES: Items<(String, String)> =
        items("kafka.properties", parse::property).of_pairs();
    /// Labels for every kafka_* series, as key=value,key=value
    KAFKA_LABELS: Words<(String, String)> = words("kafka.labels", parse::label).of_pairs();

    /// Speak TLS to Kafka
    TLS_ENABLED: One<bool> = switch("tls.enabled", false);
    /// CA certificates in PEM, DER, PKCS12 or JKS, in place of the system's
    TLS_CA_FILE: Optional<PathBuf> = optional("tls.ca-file", parse::readable_file);
    /// Client certificate, or a store that holds it and its key
    TLS_CERT_FILE: Optional<PathBuf> = optional("tls.cert-file", parse::readable_file);
    /// Client key
    TLS_KEY_FILE: Optional<PathBuf> = optional("tls.key-file", parse::readable_file);
    /// Password of the client key; prefer the file or the environment
    TLS_KEY_PASSWORD: Optional<String> = optional("tls.key-password", parse::text);
    /// A file that holds the key's password
    TLS_KEY_PASSWORD_FILE: Optional<PathBuf> =
        optional("tls.key-password-file", parse::readable_file);
    /// Password of a PKCS12 or JKS store; prefer the file or the environment
    TLS_STORE_PASSWORD: Optional<String> = optional("tls.store-password", parse::text);
    /// A file that holds the store's password
    TLS_STORE_PASSWORD_FILE: Optional<PathBuf> =
        optional("tls.store-password-file", parse::readable_file);
    /// Password of the CAs' store, if it has another; prefer the file or the environment
    TLS_CA_PASSWORD: Optional<String> = optional("tls.ca-password", parse::text);
    /// A file that holds the password of the CAs' store
    TLS_CA_PASSWORD_FILE: Optional<PathBuf> =
        optional("tls.ca-password-file", parse::readable_file);
    /// Accept any certificate from a broker
    TLS_INSECURE_SKIP_TLS_VERIFY: One<bool> = switch("tls.insecure-skip-tls-verify", false);

    /// Sign in with SASL
    SASL_ENABLED: One<bool> = switch("sasl.enabled", false);
    /// plain, scram-sha256, scram-sha512, oauthbearer, awsiam, gcp, azure or gssapi
    SASL_MECHANISM: Optional<Mechanism> = optional("sasl.mechanism", parse::mechanism);
    /// User name, OAuth client id, or Google or Kerberos principal
    SASL_USERNAME: Optional<String> = optional("sasl.username", parse::text);
    /// Password or OAuth client secret; prefer the file or the environment
    SASL_PASSWORD: Optional<String> =
        optional("sasl.password", parse::text).or_variable("SASL_USER_PASSWORD");
    /// A file that holds the password
    SASL_PASSWORD_FILE: Optional<PathBuf> = optional("sasl.password-file", parse::readable_file);
    /// OAuth token endpoint, for the client credentials grant
    SASL_OAUTHBEARER_TOKEN_URL: Optional<String> =
        optional("sasl.oauthbearer-token-url", parse::token_url)
            .or_variable("SASL_OAUTHBEARER_TOKEN_URL");
    /// CA certificates for the token endpoint, in place of the system's
    SASL_OAUTHBEARER_CA_FILE: Optional<PathBuf> =
        optional("sasl.oauthbearer-ca-file", parse::readable_file);
    /// The same, as PEM text
    SASL_OAUTHBEARER_CA_PEM: Optional<Vec<X509>> =
        optional("sasl.oauthbearer-ca-pem", parse::certificates);
    /// Password of the token endpoint's store of CAs; prefer the file or the environment
    SASL_OAUTHBEARER_CA_PASSWORD: Optional<String> =
        optional("sasl.oauthbearer-ca-password", parse::text);
    /// A file that holds the password of that store
    SASL_OAUTHBEARER_CA_PASSWORD_FILE: Optional<PathBuf> =
        optional("sasl.oauthbearer-ca-password-file", parse::readable_file);
    /// OAuth scopes
    SASL_OAUTHBEARER_SCOPES: Words<String> = words("sasl.oauthbearer-scopes", parse::text);
    /// A file that holds a bearer token
    SASL_OAUTHBEARER_TOKEN_FILE: Optional<PathBuf> =
        optional("sasl.oauthbearer-token-file", parse::readable_file);
    /// SASL extensions to send with the token, as key=value,key=value
    SASL_OAUTHBEARER_EXTENSIONS: Words<(String, String)> =
        words("sasl.oauthbearer-extensions", parse::sasl_extension).of_pairs();
    /// The MSK cluster's region, if the brokers' names do not hold it
    SASL_AWS_REGION: Optional<String> =
        optional("sasl.aws-region", parse::text).or_variable("AWS_REGION");
    /// The brokers' Kerberos service name
    SASL_SERVICE_NAME: One<String> = one("sasl.service-name", "kafka", parse::text);
    /// Kerberos realm
    SASL_REALM: Optional<String> = optional("sasl.realm", parse::text);
    /// Path of krb5.conf
    SASL_KERBEROS_CONFIG_PATH: Optional<PathBuf> =
        optional("sasl.kerberos-config-path", parse::readable_file);
    /// keytabAuth to use the keytab; anything else uses the password
    SASL_KERBEROS_AUTH_TYPE: Optional<String> = optional("sasl.kerberos-auth-type", parse::text);
    /// Kerberos keytab
    SASL_KEYTAB_PATH: Optional<PathBuf> = optional("sasl.keytab-path", parse::readable_file);

    /// Also watch the consumers that register in ZooKeeper
    USE_CONSUMELAG_ZOOKEEPER: One<bool> = switch("use.consumelag.zookeeper", false);
    /// ZooKeeper's servers; repeat or separate with commas, and end with a chroot if there is one
    ZOOKEEPER_SERVER: Words<ZooKeeperAddress> =
        words("zookeeper.server", parse::zookeeper).by_default("localhost:2181");

    /// Where to serve HTTP
    WEB_LISTEN_ADDRESS: One<Vec<SocketAddr>> =
        one("web.listen-address", ":9308", parse::listen_address).for_the_process();
    /// Where to serve metrics
    WEB_TELEMETRY_PATH: One<String> =
        one("web.telemetry-path", "/metrics", parse::metrics_path).for_the_process();
    /// TLS and basic auth, in Prometheus's exporter-toolkit format
    WEB_CONFIG_FILE: Optional<String> = optional("web.config.file", parse::text).for_the_process();
    /// A file with the password of the server's own key or stores
    WEB_KEY_PASSWORD_FILE: Optional<PathBuf> =
        optional("web.key-password-file", parse::readable_file).for_the_process();
    /// Serve the page and the JSON API
    WEB_UI: One<bool> = switch("web.ui", true).for_the_process();
    /// always, never, or auto: show clients' hosts only to loopback and behind a login
    WEB_SHOW_HOSTS: One<ShowHosts> = one("web.show-hosts", "auto", parse::choice).for_the_process();
    /// A file with a long random text, which keeps the hosts' aliases the same across restarts
    WEB_ALIAS_KEY_FILE: Optional<String> =
        optional("web.alias-key-file", parse::key_in_a_file).for_the_process();

    /// Serve only this group, and read only its offsets partition; repeatable
    GROUP: Items<String> = items("group", parse::text).with_key("group.names");
    /// Serve only groups that match this unanchored pattern
    GROUP_FILTER: Optional<Regex> = optional("group.filter", parse::pattern);
    /// Leave out groups that match this pattern
    GROUP_EXCLUDE: Optional<Regex> = optional("group.exclude", parse::pattern);
    /// Keep at most this many groups
    GROUP_LIMIT: One<usize> = one("group.limit", "250000", |text| parse::at_least(text, 1));
    /// Serve only topics that match this unanchored pattern
    TOPIC_FILTER: Optional<Regex> = optional("topic.filter", parse::pattern);
    /// Leave out topics that match this pattern
    TOPIC_EXCLUDE: Optional<Regex> = optional("topic.exclude", parse::pattern);
    /// I/N: serve share I of N, counting from 0
    SHARD: Optional<Shard> = optional("shard", parse::slice).with_key("shard.slice");
    /// Serve the groups that this broker coordinates and the partitions that it leads
    SHARD_BROKER: Optional<i32> = optional("shard.broker", |text| parse::at_least(text, 0));

    /// tail, poll, or auto: tail, and poll wherever that fails
    OFFSETS_SOURCE: One<OffsetsSource> = one("offsets.source", "auto", parse::choice);
    /// Requests a second about single groups, where they are polled; past that, groups take turns
    OFFSETS_POLL_BUDGET: One<u32> =
        one("offsets.poll-budget", "250", |text| parse::at_least(text, 1));
    /// Serve offsets of partitions that no member owns
    OFFSET_SHOW_ALL: One<bool> = switch("offset.show-all", true);
    /// How often end offsets and group states are sampled
    REFRESH_OFFSETS: One<Span> = one("refresh.offsets", "5s", parse::duration::<100>);

    /// End offsets older than this, or than three refreshes, give no lag
    LAG_MAX_SAMPLE_AGE: One<Span> = one("lag.max-sample-age", "30s", parse::duration::<0>);
    /// auto or never: fetch to tell transaction markers from records
    LAG_INSPECT_RECORDS: One<InspectRecords> = one("lag.inspect-records", "auto", parse::choice);
    /// Requests a minute for timing lag; 0 uses sampled history alone
    LAG_PROBE_BUDGET: One<u32> = one("lag.probe-budget", "1200", |text| parse::at_least(text, 0));
    /// Partitions a second that those requests may name, for each broker
    LAG_PROBE_PARTITIONS: One<u32> =
        one("lag.probe-partitions", "5000", |text| parse::at_least(text, 1));
    /// skip, strict (also skip topics of unknown storage) or probe
    LAG_TIERED_TOPICS: One<TieredTopics> = one("lag.tiered-topics", "skip", parse::choice);
    /// How long a group must stand still or fall behind to change status
    LAG_STATUS_WINDOW: One<Span> = one("lag.status-window", "2m", parse::duration::<1000>);

    /// Rebalances kept for each group
    REBALANCE_HISTORY: One<usize> = one("rebalance.history", "50", |text| parse::at_least(text, 1));
    /// Overrides the session timeout that the brokers give for the newer group protocols
    REBALANCE_SESSION_TIMEOUT: Optional<Span> =
        optional("rebalance.session-timeout", parse::duration::<1>);
    /// A status topic of Kafka Connect, to take the tasks' states from; repeatable
    CONNECT_STATUS_TOPIC: Words<String> =
        words("connect.status-topic", parse::topic).by_default("connect-status");
    /// A broker's server.log, to take departures' reasons from; repeatable
    BROKER_LOG: Items<PathBuf> = items("broker-log", parse::log_file).with_key("broker.logs");
    /// How long a finding must hold before it is raised
    FINDINGS_HOLD: One<Span> = one("findings.hold", "60s", parse::duration::<0>);
    /// The period over which storms and flapping are counted
    FINDINGS_WINDOW: One<Span> = one("findings.window", "5m", parse::duration::<1000>);
    /// Needless rebalances in the window that make a storm
    FINDINGS_STORM_REBALANCES: One<usize> =
        one("findings.storm-rebalances", "6", |text| parse::at_least(text, 1));
    /// Short stays of one member in the window that are flapping
    FINDINGS_FLAPPING_DEPARTURES: One<usize> =
        one("findings.flapping-departures", "3", |text| parse::at_least(text, 1));
    /// The age at which an open rebalance is stuck
    FINDINGS_STUCK_AFTER: One<Span> = one("findings.stuck-after", "60s", parse::duration::<1>);
    /// Commits a second on one offsets partition that make a flood
    FINDINGS_FLOOD_COMMITS: One<u32> =
        one("findings.flood-commits", "500", |text| parse::at_least(text, 1));
    /// How long most alerts must hold before they fire; the others' holds change in proportion
    ALERTS_HOLD: One<Span> = one("alerts.hold", "5m", parse::duration::<0>);

    /// A SQLite file in which events and lag outlast a restart
    HISTORY_PATH: Optional<PathBuf> = optional("history.path", parse::file_to_write);
    /// How long that file keeps them
    HISTORY_RETENTION: One<Span> = one("history.retention", "7d", parse::retention);
    /// Past this many megabytes, the oldest in that file make way
    HISTORY_MAX_MEGABYTES: One<u32> =
        one("history.max-megabytes", "256", |text| parse::at_least(text, 1));

    /// Opt-in metric families to serve; * matches any ending
    METRICS_ENABLE: Words<Vec<&'static str>> =
        words("metrics.enable", families_matching).for_the_process();
    /// Metric families to leave out; * matches any ending
    METRICS_DISABLE: Words<Vec<&'static str>> =
        words("metrics.disable", families_matching).for_the_process();
    /// The finest lag series to serve: partition, topic or group
    METRICS_LAG_LEVEL: One<LagLevel> =
        one("metrics.lag-level", "partition", parse::choice).for_the_process();
    /// Also serve another exporter's names: kafka-lag-exporter or alloy
    METRICS_COMPAT: Optional<Compat> = optional("metrics.compat", parse::choice).for_the_process();
    /// The label that holds a cluster's name, where the file lists clusters
    METRICS_CLUSTER_LABEL: One<String> =
        one("metrics.cluster-label", "cluster", parse::label_name).for_the_process();

    /// debug, info, warn or error
    LOG_LEVEL: One<Level> = one("log.level", "info", parse::choice).for_the_process();
    /// logfmt or json
    LOG_FORMAT: One<LogFormat> = one("log.format", "logfmt", parse::choice).for_the_process();

    /// Above 0, the same as --log.level=debug
    VERBOSITY: One<i32> =
        one("verbosity", "0", |text| parse::at_least(text, 0))
            .for_the_process()
            .inherited(Honoured);
    /// Serve HTTPS
    SERVER_TLS_ENABLED: One<bool> =
        switch("server.tls.enabled", false).for_the_process().inherited(Honoured);
    /// Require client certificates
    SERVER_TLS_MUTUAL_AUTH_ENABLED: One<bool> =
        switch("server.tls.mutual-auth-enabled", false).for_the_process().inherited(Honoured);
    /// The CA of client certificates
    SERVER_TLS_CA_FILE: Optional<PathBuf> =
        optional("server.tls.ca-file", parse::readable_file).for_the_process().inherited(Honoured);
    /// The server's certificate
    SERVER_TLS_CERT_FILE: Optional<PathBuf> =
        optional("server.tls.cert-file", parse::readable_file)
            .for_the_process()
            .inherited(Honoured);
    /// The server's key
    SERVER_TLS_KEY_FILE: Optional<PathBuf> =
        optional("server.tls.key-file", parse::readable_file).for_the_process().inherited(Honoured);
    /// Accepted for kafka_exporter's sake, and has no effect
    KAFKA_VERSION: Optional<String> = optional("kafka.version", parse::text).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    REFRESH_METADATA: Optional<String> =
        optional("refresh.metadata", parse::text).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    CONCURRENT_ENABLE: One<bool> = switch("concurrent.enable", false).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    TOPIC_WORKERS: Optional<String> = optional("topic.workers", parse::text).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    GROUP_WORKERS: Optional<String> = optional("group.workers", parse::text).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    GROUP_METRICS_TIMEOUT: Optional<String> =
        optional("group.metrics.timeout", parse::text).inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    LOG_ENABLE_SARAMA: One<bool> =
        switch("log.enable-sarama", false).for_the_process().inherited(Ignored);
    /// Accepted for kafka_exporter's sake, and has no effect
    SASL_DISABLE_PA_FX_FAST: One<bool> =
        switch("sasl.disable-PA-FX-FAST", false).inherited(Ignored);
    /// lagtail never creates a topic
    KAFKA_ALLOW_AUTO_TOPIC_CREATION: One<bool> =
        switch("kafka.allow-auto-topic-creation", false).inherited(Refused);
    /// librdkafka always sends the SASL handshake
    SASL_HANDSHAKE: One<bool> = switch("sasl.handshake", true).inherited(Refused);
    /// librdkafka checks each broker against its advertised name
    TLS_SERVER_NAME: Optional<String> = optional("tls.server-name", parse::text).inherited(Refused);
}

/// Settings that are ways of giving one thing. A source that gives any of them takes none of the
/// others from a lesser source, so that one cluster never gets another's password.
pub const ALTERNATIVES: &[&[&Declaration]] = &[
    &[&SASL_PASSWORD.declaration, &SASL_PASSWORD_FILE.declaration],
    &[
        &SASL_OAUTHBEARER_TOKEN_URL.declaration,
        &SASL_OAUTHBEARER_TOKEN_FILE.declaration,
    ],
    &[
        &SASL_OAUTHBEARER_CA_PASSWORD.declaration,
        &SASL_OAUTHBEARER_CA_PASSWORD_FILE.declaration,
    ],
    &[&TLS_CERT_FILE.declaration, &TLS_KEY_FILE.declaration],
    &[
        &TLS_KEY_PASSWORD.declaration,
        &TLS_KEY_PASSWORD_FILE.declaration,
    ],
    &[
        &TLS_STORE_PASSWORD.declaration,
        &TLS_STORE_PASSWORD_FILE.declaration,
    ],
    &[
        &TLS_CA_PASSWORD.declaration,
        &TLS_CA_PASSWORD_FILE.declaration,
    ],
    &[
        &GROUP.declaration,
        &SHARD.declaration,
        &SHARD_BROKER.declaration,
    ],
];

/// What a broker could sign in with, or takes as proof of who lagtail is.
pub const CREDENTIALS: &[&Declaration] = &[
    &SASL_PASSWORD.declaration,
    &SASL_PASSWORD_FILE.declaration,
    &SASL_OAUTHBEARER_TOKEN_FILE.declaration,
    &SASL_KEYTAB_PATH.declaration,
    &TLS_CERT_FILE.declaration,
    &TLS_KEY_FILE.declaration,
];
