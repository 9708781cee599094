//! The librdkafka properties of each of lagtail's clients.

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use crate::config::{Connection, Login};

/// Each role has its own connections, because a broker answers one connection's requests in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Admin,
    Tail,
    /// Reads little, so it trades speed for memory.
    SidecarTail,
    Prober,
    Poller,
}

const READ_ONLY: &str = "lagtail joins no group, commits nothing and creates no topic";
const WHOLE_LOG: &str = "lagtail must see every committed record, and where the log ends";

/// With the value that lagtail sets, if any.
const RESERVED: &[(&str, Option<&str>, &str)] = &[
    ("group.id", None, READ_ONLY),
    ("group.instance.id", None, READ_ONLY),
    ("group.protocol", None, READ_ONLY),
    ("transactional.id", None, READ_ONLY),
    ("auto.commit.enable", Some("false"), READ_ONLY),
    ("enable.auto.commit", Some("false"), READ_ONLY),
    ("enable.auto.offset.store", Some("false"), READ_ONLY),
    ("offset.store.method", None, READ_ONLY),
    ("allow.auto.create.topics", Some("false"), READ_ONLY),
    ("isolation.level", Some("read_committed"), WHOLE_LOG),
    ("auto.offset.reset", Some("error"), WHOLE_LOG),
    ("enable.partition.eof", Some("true"), WHOLE_LOG),
    ("consume.callback.max.messages", None, WHOLE_LOG),
    ("topic.blacklist", None, "use --topic.exclude"),
    ("bootstrap.servers", None, "use --kafka.server"),
    ("metadata.broker.list", None, "use --kafka.server"),
];

pub fn check_property(key: &str, value: &str) -> Result<(), String> {
    // librdkafka also takes a topic property with this prefix.
    let same = |name: &str| name == key || Some(name) == key.strip_prefix("topic.");
    if let Some((.., why)) = RESERVED.iter().find(|(name, ..)| same(name)) {
        return Err(format!("{key} cannot be set: {why}"));
    }
    ClientConfig::new()
        .set(key, value)
        .create_native_config()
        .map(drop)
        .map_err(|error| explain(&error))
}

/// The error's own text would quote the property's value.
pub fn explain(error: &KafkaError) -> String {
    match error {
        KafkaError::ClientConfig(_, description, ..) | KafkaError::ClientCreation(description) => {
            description.clone()
        }
        other => other.to_string(),
    }
}

pub fn is_secret(key: &str) -> bool {
    [
        "password",
        "secret",
        "passphrase",
        "key.pem",
        "oauthbearer.config",
    ]
    .iter()
    .any(|word| key.contains(word))
}

pub fn for_role(connection: &Connection, role: Role) -> Result<ClientConfig, String> {
    let mut config = ClientConfig::new();
    let mut set = |key: &str, value: &str| _ = config.set(key, value);
    set("bootstrap.servers", &connection.servers.join(","));
    set("client.id", "lagtail");
    set("socket.timeout.ms", "10000");
    set("socket.connection.setup.timeout.ms", "10000");
    set("socket.keepalive.enable", "true");
    set("reconnect.backoff.max.ms", "2000");
    set("enable.metrics.push", "false");
    // A fetch is unpacked whole, at some 300 bytes a record, so its size decides peak memory.
    set("message.max.bytes", "1000");
    set("fetch.max.bytes", "1048576");
    set("queued.min.messages", "20000");
    set("fetch.queue.backoff.ms", "1");
    match role {
        Role::Tail | Role::Admin => {}
        Role::SidecarTail => {
            set("fetch.max.bytes", "131072");
            set("queued.min.messages", "1000");
        }
        Role::Prober => {
            set("max.partition.fetch.bytes", "16384");
            set("fetch.wait.max.ms", "10");
        }
        // Never joined or committed to. See `Client::committed_offsets`.
        Role::Poller => set("group.id", "lagtail"),
    }
    let protocol = if connection.tls.is_some() {
        "ssl"
    } else {
        "plaintext"
    };
    set(
        "security.protocol",
        &format!(
            "{}{protocol}",
            if connection.login.is_some() {
                "sasl_"
            } else {
                ""
            }
        ),
    );
    if let Some(tls) = &connection.tls {
        for (key, path) in [
            ("ca", &tls.ca),
            ("certificate", &tls.cert),
            ("key", &tls.key),
        ] {
            for path in path.iter() {
                set(&format!("ssl.{key}.location"), &path.to_string_lossy());
            }
        }
        if !tls.verify {
            set("enable.ssl.certificate.verification", "false");
            set("ssl.endpoint.identification.algorithm", "none");
        }
    }
    match &connection.login {
        Some(Login::Password {
            mechanism,
            user,
            password,
        }) => {
            set("sasl.mechanism", mechanism);
            set("sasl.username", user);
            set("sasl.password", &password.reveal()?);
        }
        Some(Login::Kerberos(kerberos)) => {
            set("sasl.mechanism", "GSSAPI");
            set("sasl.kerberos.service.name", &kerberos.service);
            set("sasl.kerberos.principal", &kerberos.principal);
            // lagtail runs kinit itself: librdkafka would use a shell, and cannot give it a password.
            set("sasl.kerberos.min.time.before.relogin", "0");
        }
        Some(_) => set("sasl.mechanism", "OAUTHBEARER"),
        None => {}
    }
    for (key, value) in connection.properties.iter() {
        set(key, value);
    }
    for (key, value, _) in RESERVED.iter() {
        for value in value.iter() {
            set(key, value);
        }
    }
    let debugging = config.get("debug").is_some();
    config.set_log_level(if debugging {
        RDKafkaLogLevel::Debug
    } else {
        RDKafkaLogLevel::Info
    });
    Ok(config)
}
