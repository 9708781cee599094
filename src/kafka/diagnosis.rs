//! Turns librdkafka's connection errors into one sentence that names the likely cause.

use super::Connection;

const REFUSED_LOGIN: &[&str] = &[
    "SASL authentication error",
    "SASL handshake failed",
    "mechanism handshake failed",
    "SASL/",
    "GSSAPI",
];
const REFUSED_CERTIFICATE: &[&str] = &[
    "alert bad certificate",
    "alert certificate",
    "alert unknown ca",
];
const FAILED_HANDSHAKE: &[&str] = &["SSL handshake failed", "wrong version number"];
const HUNG_UP: &[&str] = &["Disconnected", "Invalid response size", "reset by peer"];
const UNREACHABLE: &[&str] = &["Connect to", "resolve", "timed out", "Timed out"];

/// The parts of a line such as `ssl://host:9092/1: Disconnected (after 2ms in state UP)`.
struct Failure<'a> {
    address: &'a str,
    /// The broker's id, or `bootstrap`.
    id: &'a str,
    reason: &'a str,
    /// Kept apart, as its timings would make each repeat look like news.
    state: &'a str,
}

impl<'a> Failure<'a> {
    fn parse(message: &'a str) -> Option<Self> {
        let (broker, rest) = message.split_once(": ")?;
        let (address, id) = broker.rsplit("://").next()?.rsplit_once('/')?;
        let (reason, state) = rest.rsplit_once(" (after ").unwrap_or((rest, ""));
        Some(Self {
            address,
            id,
            reason,
            state,
        })
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.reason.contains(phrase))
    }

    fn hung_up_in(&self, state: &str) -> bool {
        self.says(HUNG_UP) && self.state.contains(state)
    }

    fn cause(&self) -> &str {
        if self.reason.to_lowercase().contains("timed out") {
            return "timed out";
        }
        self.reason.rsplit(": ").next().unwrap_or(self.reason)
    }
}

/// `None` unless the message says that no more files can be opened.
pub fn lack_of_files(message: &str) -> Option<String> {
    if !message.contains("Too many open files") {
        return None;
    }
    let (limit, _) = rlimit::Resource::NOFILE.get().ok()?;
    Some(format!(
        "lagtail has reached its limit of {limit} open files; raise the hard limit, with \
         LimitNOFILE under systemd or with ulimit -Hn"
    ))
}

/// `None` for a message that says nothing about the cause.
pub fn explain(message: &str, connection: &Connection) -> Option<String> {
    if let Some(lack) = lack_of_files(message) {
        return Some(lack);
    }
    let message = match message.split_once("]: ") {
        Some((thread, rest)) if thread.starts_with("[thrd:") => rest,
        _ => message,
    };
    if let Some((_, why)) = message.split_once("OAUTHBEARER token: ") {
        return Some(format!("cannot get a token: {why}"));
    }
    let failure = Failure::parse(message)?;
    let Failure {
        address,
        id,
        reason,
        ..
    } = failure;

    Some(if failure.says(REFUSED_LOGIN) {
        format!(
            "{address} refused the login; check the user name, the secret and \
                 --sasl.mechanism ({reason})"
        )
    } else if failure.says(&["certificate verify failed"]) {
        format!(
            "the certificate of {address} is not trusted: it is from an unknown CA, has \
                 expired, or is for another name; check --tls.ca-file"
        )
    } else if failure.says(REFUSED_CERTIFICATE) {
        format!(
            "{address} refused lagtail's client certificate; check --tls.cert-file and \
                 --tls.key-file"
        )
    } else if failure.says(FAILED_HANDSHAKE) || failure.hung_up_in("SSL_HANDSHAKE") {
        format!(
            "the TLS handshake with {address} failed; if that port is plaintext, leave out \
                 --tls.enabled"
        )
    } else if failure.hung_up_in("APIVERSION_QUERY") && connection.tls.is_none() {
        format!(
            "{address} hung up on the first request; if that port expects TLS, add \
                 --tls.enabled"
        )
    } else if failure.hung_up_in("state UP") && connection.login.is_none() && id == "bootstrap" {
        format!(
            "{address} hung up after the greeting; if that port expects a login, add \
                 --sasl.enabled"
        )
    } else if failure.says(HUNG_UP) || !failure.says(UNREACHABLE) {
        return None;
    } else if id == "bootstrap" || connection.servers.iter().any(|server| server == address) {
        format!("cannot reach Kafka at {address} ({})", failure.cause())
    } else {
        format!(
            "cannot reach broker {id} at {address}, the address that it advertises ({}); \
                 check that it is running, and its advertised.listeners",
            failure.cause()
        )
    })
}
