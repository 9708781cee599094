//! Parsers for single values. Each error says what was expected.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use openssl::x509::X509;
use regex::Regex;

use super::choices::{Choice, Mechanism};
use super::go_pattern;
use crate::core::base::humanize::suggestion;
use crate::core::base::time::Span;
use crate::core::cluster::scope::Shard;
use crate::keys::tidy_pem;
use crate::secret::Secret;
use crate::{clock, kafka, metrics};

pub fn text(text: &str) -> Result<String, String> {
    Ok(text.into())
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("expected true or false, not {text:?}")),
    }
}

pub fn choice<T: Choice>(text: &str) -> Result<T, String> {
    if let Some(&(_, choice)) = T::WORDS
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(text.trim()))
    {
        return Ok(choice);
    }
    let words: Vec<_> = T::WORDS.iter().map(|(word, _)| *word).collect();
    let hint = suggestion(text, &words);
    Err(format!(
        "expected one of {}, not {text:?}{hint}",
        words.join(", ")
    ))
}

/// Kafka's own spelling, as in SCRAM-SHA-256, works too.
/// The error leaves the URL out, as it can hold a secret.
pub fn token_url(text: &str) -> Result<String, String> {
    let url = text.trim().parse::<http::Uri>().unwrap_or_default();
    match (url.scheme_str(), url.host()) {
        (Some("http" | "https"), Some(_)) => Ok(text.trim().into()),
        _ => Err("expected a URL that begins with https:// or http://".into()),
    }
}

pub fn certificates(text: &str) -> Result<Vec<X509>, String> {
    let found = X509::stack_from_pem(tidy_pem(text).as_bytes()).unwrap_or_default();
    if found.is_empty() {
        return Err("expected certificates as PEM text".into());
    }
    Ok(found)
}

pub fn key_in_a_file(path: &str) -> Result<String, String> {
    const SHORTEST: usize = 16;
    let key = Secret::File(path.into()).reveal()?;
    if key.len() < SHORTEST {
        return Err(format!("expected at least {SHORTEST} characters in {path}"));
    }
    Ok(key)
}

pub fn mechanism(text: &str) -> Result<Mechanism, String> {
    choice(&text.to_lowercase().replace("sha-", "sha"))
}

/// Kafka counts in 32 bits too, and sums of such numbers cannot overflow.
pub fn at_least<T: TryFrom<i32>>(text: &str, least: i32) -> Result<T, String> {
    let number = text.trim().parse().ok().filter(|&number| number >= least);
    number
        .and_then(|number: i32| number.try_into().ok())
        .ok_or_else(|| {
            let most = i32::MAX;
            format!("expected a whole number from {least} to {most}, not {text:?}")
        })
}

pub fn duration<const LEAST_MILLIS: i64>(text: &str) -> Result<Span, String> {
    duration_within(text, LEAST_MILLIS, 30)
}

pub fn retention(text: &str) -> Result<Span, String> {
    duration_within(text, 1000, 3650)
}

fn duration_within(text: &str, least_millis: i64, most_days: i64) -> Result<Span, String> {
    let allowed = Span::from_millis(least_millis)..=Span::from_hours(most_days * 24);
    match clock::parse_duration(text) {
        Some(length) if allowed.contains(&length) => Ok(length),
        Some(_) => Err(format!(
            "expected between {least_millis}ms and {most_days}d, not {text}"
        )),
        None => Err(format!(
            "expected a duration with a unit, such as 5s or 2m, not {text:?}"
        )),
    }
}

pub fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(&go_pattern::translate(text)).map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        format!("{text:?} is not a regular expression: {cause}")
    })
}

pub fn readable_file(text: &str) -> Result<PathBuf, String> {
    crate::files::read(text).map_err(|error| format!("cannot read {text}: {error}"))?;
    Ok(text.into())
}

/// It need not exist, since a sidecar can start before its broker.
pub fn log_file(text: &str) -> Result<PathBuf, String> {
    not_a_folder(text, "server.log")
}

pub fn file_to_write(text: &str) -> Result<PathBuf, String> {
    not_a_folder(text, "history.db")
}

fn not_a_folder(text: &str, example: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    if path.is_dir() {
        return Err(format!(
            "{text} is a folder; name the file in it, such as {example}"
        ));
    }
    Ok(path)
}

/// The error leaves the text out, as it may be a secret.
fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected key=value")?;
    Ok((key.trim().into(), value.into()))
}

pub fn property(text: &str) -> Result<(String, String), String> {
    let (key, value) = pair(text)?;
    kafka::check_property(&key, &value)?;
    Ok((key, value))
}

pub fn label(text: &str) -> Result<(String, String), String> {
    let (name, value) = pair(text)?;
    metrics::check_label(&name)?;
    Ok((name, value))
}

pub fn topic(text: &str) -> Result<String, String> {
    if !kafka::is_topic_name(text) {
        return Err(
            "expected a topic's name, of letters, digits, dots, dashes and underscores".into(),
        );
    }
    Ok(text.into())
}

pub fn label_name(text: &str) -> Result<String, String> {
    metrics::check_cluster_label(text)?;
    Ok(text.into())
}

/// RFC 7628 allows only letters in a key, and keeps `auth` for the token.
pub fn sasl_extension(text: &str) -> Result<(String, String), String> {
    let (key, value) = pair(text)?;
    if key.is_empty() || key == "auth" || !key.chars().all(|letter| letter.is_ascii_alphabetic()) {
        return Err("an extension's key must be made of letters, and cannot be auth".into());
    }
    Ok((key, value.trim().into()))
}

/// It stands in a URL's path as it is.
pub fn cluster_name(text: &str) -> Result<String, String> {
    if !text.starts_with(|first: char| first.is_ascii_alphanumeric()) || !is_made_of(text, "-._") {
        return Err(format!(
            "expected a name of letters, digits, hyphens, dots and underscores, not {text:?}"
        ));
    }
    Ok(text.into())
}

/// One server of a ZooKeeper ensemble.
pub struct ZooKeeperAddress {
    pub host_and_port: String,
    /// Empty, or a path that starts with a slash.
    pub chroot: String,
}

/// The port defaults to 2181.
pub fn zookeeper(text: &str) -> Result<ZooKeeperAddress, String> {
    let (address, chroot) = text.split_at(text.find('/').unwrap_or(text.len()));
    let chroot = chroot.trim_end_matches('/');
    let is_a_path = chroot
        .split('/')
        .skip(1)
        .all(|step| !matches!(step, "" | "." | ".."));
    match host_and_port(address, 2181) {
        Some(host_and_port) if is_a_path => Ok(ZooKeeperAddress {
            host_and_port,
            chroot: chroot.into(),
        }),
        _ => Err(format!(
            "expected host:port or host:port/chroot, not {text:?}"
        )),
    }
}

/// A broker to start from.
pub struct BrokerAddress {
    /// In capitals, if it was written as brokers write a listener. It has no effect.
    pub scheme: String,
    pub host_and_port: String,
}

/// The port defaults to 9092.
pub fn broker(text: &str) -> Result<BrokerAddress, String> {
    let (scheme, address) = text.split_once("://").unwrap_or(("", text));
    let address = address.trim_end_matches('/');
    if address.contains('@') {
        return Err("an address cannot hold credentials; use the sasl settings".into());
    }

    Ok(BrokerAddress {
        scheme: scheme.to_uppercase(),
        host_and_port: host_and_port(address, 9092)
            .ok_or_else(|| format!("expected host:port, not {text:?}"))?,
    })
}

fn host_and_port(address: &str, default_port: u16) -> Option<String> {
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if !address.ends_with(']') => (host, port.parse().ok()?),
        _ => (address, default_port),
    };
    (port > 0 && is_host(host)).then(|| format!("{host}:{port}"))
}

fn is_host(host: &str) -> bool {
    match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(bracketed) => bracketed.parse::<Ipv6Addr>().is_ok(),
        None => !host.is_empty() && is_made_of(host, "-._"),
    }
}

/// Letters and digits are always allowed.
fn is_made_of(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|letter| letter.is_ascii_alphanumeric() || punctuation.contains(letter))
}

/// The addresses to try in turn. With no host that is every interface, with or without IPv6.
pub fn listen_address(text: &str) -> Result<Vec<SocketAddr>, String> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        return Ok(vec![
            (Ipv6Addr::UNSPECIFIED, port).into(),
            (Ipv4Addr::UNSPECIFIED, port).into(),
        ]);
    }
    match text.to_socket_addrs() {
        Ok(addresses) => Ok(addresses.collect()),
        Err(_) => Err(format!("expected host:port or :port, not {text:?}")),
    }
}

pub fn metrics_path(path: &str) -> Result<String, String> {
    if !path.starts_with('/') || !is_made_of(path, "/-_.~") {
        return Err(format!("expected a path such as /metrics, not {path:?}"));
    }
    if matches!(path, "/healthz" | "/readyz")
        || path.starts_with("/api/")
        || path.starts_with("/groups/")
    {
        return Err(format!("{path} is one of lagtail's other routes"));
    }
    Ok(path.into())
}

pub fn slice(text: &str) -> Result<Shard, String> {
    if let Some((index, of)) = text.split_once('/')
        && let Ok(index) = at_least(index, 0)
        && let Ok(of) = at_least(of, 1)
        && index < of
    {
        return Ok(Shard::Slice { index, of });
    }
    Err(format!("expected I/N with I from 0 to N-1, not {text:?}"))
}
