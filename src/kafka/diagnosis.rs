//! Turns librdkafka's connection errors into one sentence that names the likely cause.

use crate::config::Connection;

/// `None` for a message that says nothing about the cause.
pub fn explain(message: &str, connection: &Connection) -> Option<String> {
    let message = message
        .split_once("]: ")
        .filter(|_| message.starts_with("[thrd:"))
        .map_or(message, |(_, rest)| rest);
    if let Some((_, why)) = message.split_once("OAUTHBEARER token: ") {
        return Some(format!("cannot get a token: {why}"));
    }
    let (broker, reason) = message.split_once(": ")?;
    let (address, id) = broker.rsplit("://").next()?.rsplit_once('/')?;
    // The timings in brackets would make each repeat look like news.
    let (reason, state) = reason.rsplit_once(" (after ").unwrap_or((reason, ""));
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    let hung_up = says(&["Disconnected", "Invalid response size", "reset by peer"]);
    Some(match () {
        () if says(&[
            "SASL authentication error",
            "SASL handshake failed",
            "mechanism handshake failed",
            "SASL/",
            "GSSAPI",
        ]) =>
        {
            format!(
                "{address} refused the login; check the user name, the secret and --sasl.mechanism ({reason})"
            )
        }
        () if says(&["certificate verify failed"]) => format!(
            "the certificate of {address} is not trusted: it is from an unknown CA, has expired, or is for another \
             name; check --tls.ca-file"
        ),
        () if says(&[
            "alert bad certificate",
            "alert certificate",
            "alert unknown ca",
        ]) =>
        {
            format!(
                "{address} refused lagtail's client certificate; check --tls.cert-file and --tls.key-file"
            )
        }
        () if says(&["SSL handshake failed", "wrong version number"])
            || (hung_up && state.contains("SSL_HANDSHAKE")) =>
        {
            format!(
                "the TLS handshake with {address} failed; if that port is plaintext, leave out --tls.enabled"
            )
        }
        () if hung_up && connection.tls.is_none() && state.contains("APIVERSION_QUERY") => {
            format!(
                "{address} hung up on the first request; if that port expects TLS, add --tls.enabled"
            )
        }
        () if hung_up
            && connection.login.is_none()
            && id == "bootstrap"
            && state.contains("state UP") =>
        {
            format!(
                "{address} hung up after the greeting; if that port expects a login, add --sasl.enabled"
            )
        }
        () if hung_up || !says(&["Connect to", "resolve", "timed out", "Timed out"]) => {
            return None;
        }
        () if id == "bootstrap" || connection.servers.iter().any(|server| server == address) => {
            format!("cannot reach Kafka at {address} ({})", cause(reason))
        }
        () => format!(
            "cannot reach broker {id} at {address}, the address that it advertises ({}); check that it is running, \
             and its advertised.listeners",
            cause(reason)
        ),
    })
}

fn cause(reason: &str) -> &str {
    let timed_out = reason.to_lowercase().contains("timed out");
    if timed_out {
        "timed out"
    } else {
        reason.rsplit(": ").next().unwrap_or(reason)
    }
}
