//! The librdkafka properties of each of lagtail's clients.

use std::time::Duration;

use openssl::error::ErrorStack;
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use super::{Connection, Login, Tls};

/// Each role has its own connections, because a broker answers one connection's requests in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Admin,
    Tail,
    /// A tail that has caught up. A broker gathers records for this long before it answers.
    Follower(Duration),
    /// Reads little, so it trades speed for memory.
    SidecarTail,
    Prober,
    Poller,
}

const READ_ONLY: &str = "lagtail joins no group, commits nothing and creates no topic";
const WHOLE_LOG: &str = "lagtail must see every committed record, and where the log ends";

/// Properties that users may not set, with the value that lagtail sets, if any, and the reason.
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
    config.set("bootstrap.servers", connection.servers.join(","));
    set_tuning(&mut config, role);

    let sasl = if connection.login.is_some() {
        "sasl_"
    } else {
        ""
    };
    let transport = if connection.tls.is_some() {
        "ssl"
    } else {
        "plaintext"
    };
    config.set("security.protocol", format!("{sasl}{transport}"));
    if let Some(tls) = &connection.tls {
        set_tls(&mut config, tls)?;
    }
    if let Some(login) = &connection.login {
        set_login(&mut config, login)?;
    }

    for (key, value) in &connection.properties {
        config.set(key, value);
    }
    // A built-in OpenSSL does not know where this system keeps its CAs.
    if cfg!(feature = "portable")
        && config
            .get("ssl.ca.pem")
            .or(config.get("ssl.ca.location"))
            .is_none()
        && let Some(bundle) = openssl_probe::probe().cert_file
    {
        config.set("ssl.ca.location", bundle.to_string_lossy());
    }
    for &(key, value, _) in RESERVED {
        if let Some(value) = value {
            config.set(key, value);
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

/// With every broker down, librdkafka starts over with new threads twice in each first backoff. A
/// long one also slows a client's start, so it is not the default.
pub fn back_off(config: &mut ClientConfig) {
    if config.get("reconnect.backoff.ms").is_none() {
        let longest = config.get("reconnect.backoff.max.ms").map(String::from);
        config.set("reconnect.backoff.ms", longest.unwrap_or_default());
    }
}

fn set_tuning(config: &mut ClientConfig, role: Role) {
    config.set("client.id", "lagtail");
    config.set("socket.timeout.ms", "10000");
    config.set("socket.connection.setup.timeout.ms", "10000");
    config.set("socket.keepalive.enable", "true");
    config.set("reconnect.backoff.max.ms", "2000");
    config.set("enable.metrics.push", "false");
    // A fetch is unpacked whole, at some 300 bytes a record, so its size decides peak memory.
    config.set("message.max.bytes", "1000");
    config.set("fetch.max.bytes", "1048576");
    config.set("queued.min.messages", "5000");
    config.set("fetch.queue.backoff.ms", "1");
    if matches!(role, Role::Tail | Role::Follower(_) | Role::SidecarTail) {
        // Only librdkafka's statistics tell of a quota's delays.
        config.set("statistics.interval.ms", "5000");
    }
    match role {
        Role::Admin => {}
        Role::Tail => {
            // A replay fills every fetch.
            config.set("fetch.max.bytes", "524288");
            // Otherwise each commit ends a fetch, and a busy broker answers hundreds a second.
            config.set("fetch.min.bytes", "131072");
            config.set("fetch.wait.max.ms", "100");
        }
        Role::Follower(gathering) => {
            config.set("fetch.min.bytes", "786432");
            config.set("fetch.wait.max.ms", gathering.as_millis().to_string());
        }
        Role::SidecarTail => {
            config.set("fetch.max.bytes", "131072");
            config.set("queued.min.messages", "1000");
        }
        Role::Prober => {
            config.set("max.partition.fetch.bytes", "16384");
            config.set("fetch.wait.max.ms", "10");
        }
        Role::Poller => {
            // Never joined or committed to. See `Client::committed_offsets`.
            config.set("group.id", "lagtail");
        }
    }
}

fn set_tls(config: &mut ClientConfig, tls: &Tls) -> Result<(), String> {
    if let Some(ca) = &tls.ca {
        config.set(
            "ssl.ca.pem",
            pem(ca.certificates()?.iter().map(|ca| ca.to_pem()))?,
        );
    }
    if let Some(files) = &tls.identity {
        let identity = files.load()?;
        let chain = [&identity.certificate].into_iter().chain(&identity.issuers);
        config.set("ssl.certificate.pem", pem(chain.map(|link| link.to_pem()))?);
        config.set(
            "ssl.key.pem",
            pem([identity.key.private_key_to_pem_pkcs8()])?,
        );
    }
    if !tls.verify {
        config.set("enable.ssl.certificate.verification", "false");
        config.set("ssl.endpoint.identification.algorithm", "none");
    }
    Ok(())
}

fn pem(blocks: impl IntoIterator<Item = Result<Vec<u8>, ErrorStack>>) -> Result<String, String> {
    let blocks: Result<Vec<_>, _> = blocks.into_iter().collect();
    let bytes = blocks.map_err(|error| error.to_string())?.concat();
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn set_login(config: &mut ClientConfig, login: &Login) -> Result<(), String> {
    match login {
        Login::Password {
            mechanism,
            user,
            password,
        } => {
            config.set("sasl.mechanism", *mechanism);
            config.set("sasl.username", user);
            config.set("sasl.password", password.reveal()?);
        }
        Login::Kerberos(kerberos) => {
            config.set("sasl.mechanism", "GSSAPI");
            config.set("sasl.kerberos.service.name", &kerberos.service);
            config.set("sasl.kerberos.principal", &kerberos.principal);
            // lagtail runs kinit itself: librdkafka would use a shell, and cannot give a password.
            config.set("sasl.kerberos.min.time.before.relogin", "0");
        }
        Login::OAuthClient(_)
        | Login::TokenFile(_)
        | Login::AwsIam { .. }
        | Login::Gcp { .. }
        | Login::Azure { .. } => {
            config.set("sasl.mechanism", "OAUTHBEARER");
        }
    }
    Ok(())
}
