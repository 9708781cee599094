//! Parsers for single values. Each error says what was expected.

use std::net::{Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::str::FromStr;

use regex::Regex;

use super::sources::suggestion;
use crate::core::Millis;
use crate::core::scope::Shard;

pub fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("expected true or false, not {text:?}")),
    }
}

pub fn one_of<T: Copy>(choices: &[(&str, T)]) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let found = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let error = || {
            format!(
                "expected one of {}, not {text:?}{}",
                names.join(", "),
                suggestion(text, &names)
            )
        };
        found.map(|&(_, choice)| choice).ok_or_else(error)
    }
}

pub fn at_least<T: FromStr + PartialOrd + std::fmt::Display>(
    least: T,
) -> impl Fn(&str) -> Result<T, String> {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| *number >= least);
        number.ok_or_else(|| format!("expected a whole number of at least {least}, not {text:?}"))
    }
}

pub fn duration(least: Millis) -> impl Fn(&str) -> Result<Millis, String> {
    const MONTH: u128 = 30 * 86_400_000;
    move |text| match humantime::parse_duration(text.trim()).map(|length| length.as_millis()) {
        Ok(length) if (least as u128..=MONTH).contains(&length) => Ok(length as Millis),
        Ok(_) => Err(format!("expected between {least}ms and 30d, not {text}")),
        Err(_) => Err(format!(
            "expected a duration with a unit, such as 5s or 2m, not {text:?}"
        )),
    }
}

pub fn pattern(text: &str) -> Result<Regex, String> {
    Regex::new(text).map_err(|error| {
        let error = error.to_string();
        format!(
            "{text:?} is not a regular expression: {}",
            error.rsplit("error: ").next().unwrap_or_default()
        )
    })
}

pub fn readable_file(text: &str) -> Result<PathBuf, String> {
    std::fs::read(text)
        .map(|_| text.into())
        .map_err(|error| format!("cannot read {text}: {error}"))
}

/// The error leaves the text out, as it may be a secret.
pub fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected key=value")?;
    Ok((key.trim().into(), value.into()))
}

/// `host:port`, from that or from a listener as brokers write it. The port defaults to 9092.
pub fn broker(text: &str) -> Result<String, String> {
    let address = text
        .split_once("://")
        .map_or(text, |(_, address)| address)
        .trim_end_matches('/');
    if address.contains('@') {
        return Err("an address cannot hold credentials; use the sasl settings".into());
    }
    let (host, port) = address
        .rsplit_once(':')
        .filter(|_| !address.ends_with(']'))
        .unwrap_or((address, "9092"));
    let is_name = !host.is_empty()
        && host
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
    let is_ipv6 = host
        .strip_prefix('[')
        .and_then(|it| it.strip_suffix(']'))
        .is_some_and(|it| it.parse::<Ipv6Addr>().is_ok());
    match port.parse::<u16>() {
        Ok(port @ 1..) if is_name || is_ipv6 => Ok(format!("{host}:{port}")),
        _ => Err(format!("expected host:port, not {text:?}")),
    }
}

/// The addresses to try in turn. With no host that is every interface, with or without IPv6.
pub fn listen_address(text: &str) -> Result<Vec<SocketAddr>, String> {
    let port = text.strip_prefix(':').unwrap_or(text).parse::<u16>();
    match port {
        Ok(port) => Ok(vec![
            (Ipv6Addr::UNSPECIFIED, port).into(),
            ([0, 0, 0, 0], port).into(),
        ]),
        Err(_) => text
            .to_socket_addrs()
            .map(Vec::from_iter)
            .map_err(|_| format!("expected host:port or :port, not {text:?}")),
    }
}

pub fn slice(text: &str) -> Result<Shard, String> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, of)| index.trim().parse().ok().zip(of.trim().parse().ok()));
    let slice = numbers
        .filter(|(index, of)| index < of)
        .map(|(index, of)| Shard::Slice { index, of });
    slice.ok_or_else(|| format!("expected I/N with I from 0 to N-1, not {text:?}"))
}
