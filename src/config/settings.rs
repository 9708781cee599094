//! Every setting, declared once. Its flag, its environment variable and its key in the file all follow from here.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Switch,
    List,
    /// `key=value` items, or a mapping in the file.
    Pairs,
}

/// What becomes of a flag that exists only because kafka_exporter has it.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Native,
    Honoured,
    Ignored,
    /// Anything but the default is an error, for the reason in its help.
    Refused,
}

pub struct Setting {
    pub flag: &'static str,
    pub kind: Kind,
    pub default: &'static str,
    pub help: &'static str,
    pub fate: Fate,
}

impl Setting {
    /// The dotted path in the file. Two flags are also the names of sections, and so need a key of their own.
    pub fn key(&self) -> String {
        match self.flag {
            "group" => "group.names".into(),
            "shard" => "shard.slice".into(),
            flag => flag.replace('-', "_"),
        }
    }

    pub fn variable(&self) -> String {
        format!(
            "LAGTAIL_{}",
            self.flag.replace(['.', '-'], "_").to_uppercase()
        )
    }

    /// kafka_exporter's own variables, which rank below the file.
    pub fn fallback_variable(&self) -> Option<&'static str> {
        match self.flag {
            "sasl.password" => Some("SASL_USER_PASSWORD"),
            "sasl.aws-region" => Some("AWS_REGION"),
            "sasl.oauthbearer-token-url" => Some("SASL_OAUTHBEARER_TOKEN_URL"),
            _ => None,
        }
    }
}

use {Fate::*, Kind::*};

const fn own(flag: &'static str, kind: Kind, default: &'static str, help: &'static str) -> Setting {
    Setting {
        flag,
        kind,
        default,
        help,
        fate: Native,
    }
}

const fn inherited(
    flag: &'static str,
    kind: Kind,
    default: &'static str,
    fate: Fate,
    help: &'static str,
) -> Setting {
    Setting {
        flag,
        kind,
        default,
        help,
        fate,
    }
}

const NO_EFFECT: &str = "Accepted for kafka_exporter's sake, and has no effect";

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    own("kafka.server", List, "localhost:9092", "Brokers to start from; repeat or separate with commas"),
    own("kafka.properties", Pairs, "", "A librdkafka property, as key=value; repeatable"),
    own("kafka.labels", Pairs, "", "Labels for every kafka_* series, as key=value,key=value"),

    own("tls.enabled", Switch, "false", "Speak TLS to Kafka"),
    own("tls.ca-file", Text, "", "CA certificates in PEM, in place of the system's"),
    own("tls.cert-file", Text, "", "Client certificate in PEM"),
    own("tls.key-file", Text, "", "Client key in PEM"),
    own("tls.insecure-skip-tls-verify", Switch, "false", "Accept any certificate from a broker"),

    own("sasl.enabled", Switch, "false", "Sign in with SASL"),
    own("sasl.mechanism", Text, "", "plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi"),
    own("sasl.username", Text, "", "User name, OAuth client id or Kerberos principal"),
    own("sasl.password", Text, "", "Password or OAuth client secret; prefer the file or the environment"),
    own("sasl.password-file", Text, "", "A file that holds the password"),
    own("sasl.oauthbearer-token-url", Text, "", "OAuth token endpoint, for the client credentials grant"),
    own("sasl.oauthbearer-scopes", List, "", "OAuth scopes"),
    own("sasl.oauthbearer-token-file", Text, "", "A file that holds a bearer token"),
    own("sasl.aws-region", Text, "", "The MSK cluster's region"),
    own("sasl.service-name", Text, "kafka", "The brokers' Kerberos service name"),
    own("sasl.realm", Text, "", "Kerberos realm"),
    own("sasl.kerberos-config-path", Text, "", "Path of krb5.conf"),
    own("sasl.kerberos-auth-type", Text, "", "keytabAuth to use the keytab; anything else uses the password"),
    own("sasl.keytab-path", Text, "", "Kerberos keytab"),

    own("web.listen-address", Text, ":9308", "Where to serve HTTP"),
    own("web.telemetry-path", Text, "/metrics", "Where to serve metrics"),
    own("web.config.file", Text, "", "TLS and basic auth, in Prometheus's exporter-toolkit format"),
    own("web.ui", Switch, "true", "Serve the page and the JSON API, which show client hosts"),

    own("group", List, "", "Serve only this group, and read only its offsets partition; repeatable"),
    own("group.filter", Text, "", "Serve only groups that match this unanchored pattern"),
    own("group.exclude", Text, "", "Leave out groups that match this pattern"),
    own("group.limit", Text, "250000", "Keep at most this many groups"),
    own("topic.filter", Text, "", "Serve only topics that match this unanchored pattern"),
    own("topic.exclude", Text, "", "Leave out topics that match this pattern"),
    own("shard", Text, "", "I/N: serve share I of N, counting from 0"),
    own("shard.broker", Text, "", "Serve the groups that this broker coordinates and the partitions that it leads"),

    own("offsets.source", Text, "auto", "tail, poll, or auto: tail, and poll wherever that fails"),
    own("offset.show-all", Switch, "true", "Serve offsets of partitions that no member owns"),
    own("refresh.offsets", Text, "5s", "How often end offsets and group states are sampled"),

    own("lag.max-sample-age", Text, "30s", "End offsets older than this, or than three refreshes, give no lag"),
    own("lag.inspect-records", Text, "auto", "auto or never: fetch to tell transaction markers from records"),
    own("lag.probe-budget", Text, "1200", "Requests a minute for timing lag; 0 uses sampled history alone"),
    own("lag.tiered-topics", Text, "skip", "skip, strict (also skip topics of unknown storage) or probe"),
    own("lag.status-window", Text, "2m", "How long a group must stand still or fall behind to change status"),

    own("rebalance.history", Text, "50", "Rebalances kept for each group"),
    own("rebalance.session-timeout", Text, "45s", "The brokers' session timeout for the newer group protocols"),
    own("findings.hold", Text, "60s", "How long a finding must hold before it is raised"),
    own("findings.window", Text, "5m", "The period over which storms and flapping are counted"),
    own("findings.storm-rebalances", Text, "6", "Needless rebalances in the window that make a storm"),
    own("findings.flapping-departures", Text, "3", "Short stays of one member in the window that are flapping"),
    own("findings.stuck-after", Text, "60s", "The age at which an open rebalance is stuck"),

    own("metrics.enable", List, "", "Opt-in metric families to serve; * matches any ending"),
    own("metrics.disable", List, "", "Metric families to leave out; * matches any ending"),
    own("metrics.lag-level", Text, "partition", "The finest lag series to serve: partition, topic or group"),

    own("log.level", Text, "info", "debug, info, warn or error"),
    own("log.format", Text, "logfmt", "logfmt or json"),

    inherited("verbosity", Text, "0", Honoured, "Above 0, the same as --log.level=debug"),
    inherited("server.tls.enabled", Switch, "false", Honoured, "Serve HTTPS"),
    inherited("server.tls.mutual-auth-enabled", Switch, "false", Honoured, "Require client certificates"),
    inherited("server.tls.ca-file", Text, "", Honoured, "The CA of client certificates"),
    inherited("server.tls.cert-file", Text, "", Honoured, "The server's certificate"),
    inherited("server.tls.key-file", Text, "", Honoured, "The server's key"),
    inherited("kafka.version", Text, "", Ignored, NO_EFFECT),
    inherited("refresh.metadata", Text, "", Ignored, NO_EFFECT),
    inherited("concurrent.enable", Switch, "false", Ignored, NO_EFFECT),
    inherited("topic.workers", Text, "", Ignored, NO_EFFECT),
    inherited("group.workers", Text, "", Ignored, NO_EFFECT),
    inherited("group.metrics.timeout", Text, "", Ignored, NO_EFFECT),
    inherited("log.enable-sarama", Switch, "false", Ignored, NO_EFFECT),
    inherited("sasl.disable-PA-FX-FAST", Switch, "false", Ignored, NO_EFFECT),
    inherited("zookeeper.server", List, "", Ignored, NO_EFFECT),
    inherited("use.consumelag.zookeeper", Switch, "false", Refused, "lagtail cannot see offsets kept in ZooKeeper"),
    inherited("kafka.allow-auto-topic-creation", Switch, "false", Refused, "lagtail never creates a topic"),
    inherited("sasl.handshake", Switch, "true", Refused, "librdkafka always sends the SASL handshake"),
    inherited("tls.server-name", Text, "", Refused, "librdkafka checks each broker against its advertised name"),
];

pub fn named(flag: &str) -> &'static Setting {
    SETTINGS
        .iter()
        .find(|setting| setting.flag == flag)
        .unwrap_or_else(|| panic!("{flag} is not a setting"))
}
