//! The configuration, checked as a whole. A flag beats the environment, which beats the file.

mod connection;
mod guard;
pub mod parse;
pub mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::Path;

pub use connection::{Connection, Kerberos, Login};
pub use guard::{ClientAuth, Guard, ServerTls};
pub use sources::{Flags, suggestion};
use tracing::Level;

use crate::core::rules::Rules;
use crate::core::scope::{Filter, Scope, Shard};
use crate::metrics::{self, LagLevel, Selection};
use settings::{Fate, Kind, SETTINGS};
use sources::Sources;

pub struct Config {
    pub connection: Connection,
    pub reading: Reading,
    pub scope: Scope,
    pub rules: Rules,
    pub metrics: Selection,
    pub web: Web,
    pub log_level: Level,
    pub log_format: LogFormat,
    /// Settings that were accepted and have no effect.
    pub notes: Vec<String>,
}

/// What lagtail may ask of Kafka.
#[derive(Clone, Copy)]
pub struct Reading {
    pub may_tail: bool,
    pub may_poll: bool,
    pub inspect_records: bool,
    pub probes_per_minute: u32,
    pub tiered: Tiered,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tiered {
    Skip,
    Strict,
    Probe,
}

pub struct Web {
    pub addresses: Vec<SocketAddr>,
    pub metrics_path: String,
    pub ui: bool,
    pub guard: Guard,
}

#[derive(Clone, Copy)]
pub enum LogFormat {
    Logfmt,
    Json,
}

impl Config {
    pub fn load(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Path>,
    ) -> Result<Self, Vec<String>> {
        let sources = &mut Sources::gather(flags, variable, file);
        let mut notes = Vec::new();
        judge_inherited_flags(sources, &mut notes);
        let levels = [
            ("debug", Level::DEBUG),
            ("info", Level::INFO),
            ("warn", Level::WARN),
            ("error", Level::ERROR),
        ];
        let level = sources.get("log.level", parse::one_of(&levels));
        let config = Self {
            connection: Connection::read(sources, &mut notes),
            reading: reading(sources),
            scope: scope(sources),
            rules: rules(sources),
            metrics: selection(sources),
            web: web(sources),
            log_level: if sources.get("verbosity", parse::at_least(0)) > 0 {
                Level::DEBUG
            } else {
                level
            },
            log_format: sources.get(
                "log.format",
                parse::one_of(&[("logfmt", LogFormat::Logfmt), ("json", LogFormat::Json)]),
            ),
            notes,
        };
        if sources.errors.is_empty() {
            Ok(config)
        } else {
            Err(std::mem::take(&mut sources.errors))
        }
    }

    pub fn defaults() -> Self {
        Self::load(Flags::new(), |_| None, None).expect("the defaults are valid")
    }
}

fn judge_inherited_flags(sources: &mut Sources, notes: &mut Vec<String>) {
    for setting in SETTINGS
        .iter()
        .filter(|it| matches!(it.fate, Fate::Ignored | Fate::Refused))
    {
        let changed = match setting.kind {
            Kind::Switch => sources.get(setting.flag, parse::switch).to_string() != setting.default,
            _ => sources.is_given(setting.flag),
        };
        if changed && setting.fate == Fate::Refused {
            sources.reject(setting.flag, format!("not supported: {}", setting.help));
        } else if changed {
            notes.push(format!(
                "--{} only tunes the client inside kafka_exporter, and has no effect",
                setting.flag
            ));
        }
    }
}

fn reading(sources: &mut Sources) -> Reading {
    let modes = [
        ("auto", (true, true)),
        ("tail", (true, false)),
        ("poll", (false, true)),
    ];
    let (may_tail, may_poll) = sources.get("offsets.source", parse::one_of(&modes));
    let tiered = [
        ("skip", Tiered::Skip),
        ("strict", Tiered::Strict),
        ("probe", Tiered::Probe),
    ];
    Reading {
        may_tail,
        may_poll,
        inspect_records: sources.get(
            "lag.inspect-records",
            parse::one_of(&[("auto", true), ("never", false)]),
        ),
        probes_per_minute: sources.get("lag.probe-budget", parse::at_least(0)),
        tiered: sources.get("lag.tiered-topics", parse::one_of(&tiered)),
    }
}

fn scope(sources: &mut Sources) -> Scope {
    let [groups, topics] = ["group", "topic"].map(|kind| Filter {
        include: sources.optional(&format!("{kind}.filter"), parse::pattern),
        exclude: sources.optional(&format!("{kind}.exclude"), parse::pattern),
    });
    let mut ways = ["group", "shard", "shard.broker"]
        .into_iter()
        .filter(|flag| sources.is_given(flag));
    if let (Some(first), Some(second)) = (ways.next(), ways.next()) {
        sources.reject(second, format!("cannot be combined with --{first}"));
    }
    let slice = sources.optional("shard", parse::slice);
    let broker = sources.optional("shard.broker", parse::at_least(0));
    Scope {
        named: BTreeSet::from_iter(sources.items("group"))
            .into_iter()
            .collect(),
        groups,
        topics,
        shard: slice.or(broker.map(Shard::Broker)).unwrap_or_default(),
    }
}

fn rules(sources: &mut Sources) -> Rules {
    let refresh = sources.get("refresh.offsets", parse::duration(100));
    Rules {
        refresh,
        max_age: sources
            .get("lag.max-sample-age", parse::duration(0))
            .max(3 * refresh),
        status_window: sources
            .get("lag.status-window", parse::duration(1000))
            .max(3 * refresh),
        history: sources.get("rebalance.history", parse::at_least(1)),
        broker_session_timeout: sources.get("rebalance.session-timeout", parse::duration(1)),
        hold: sources.get("findings.hold", parse::duration(0)),
        churn_window: sources.get("findings.window", parse::duration(1000)),
        storm_rebalances: sources.get("findings.storm-rebalances", parse::at_least(1)),
        flapping_departures: sources.get("findings.flapping-departures", parse::at_least(1)),
        stuck_after: sources.get("findings.stuck-after", parse::duration(1)),
        max_groups: sources.get("group.limit", parse::at_least(1)),
        show_unowned: sources.get("offset.show-all", parse::switch),
    }
}

fn selection(sources: &mut Sources) -> Selection {
    let [enable, disable] = ["metrics.enable", "metrics.disable"].map(|flag| {
        sources
            .each(flag, sources.words(flag), metrics::families_matching)
            .concat()
    });
    let levels = [
        ("partition", LagLevel::Partition),
        ("topic", LagLevel::Topic),
        ("group", LagLevel::Group),
    ];
    let level = sources.get("metrics.lag-level", parse::one_of(&levels));
    let labels = sources.each("kafka.labels", sources.words("kafka.labels"), |text| {
        let (name, value) = parse::pair(text)?;
        metrics::check_label(&name).map(|()| (name, value))
    });
    Selection::new(&enable, &disable, level, labels.into_iter().collect())
}

fn web(sources: &mut Sources) -> Web {
    let metrics_path = sources.get("web.telemetry-path", |path| {
        let plain = path.starts_with('/')
            && path
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "/-_.~".contains(it));
        let taken = ["/healthz", "/readyz"].contains(&path)
            || ["/api/", "/groups/"].iter().any(|it| path.starts_with(it));
        match (plain, taken) {
            (true, false) => Ok(path.to_owned()),
            (true, true) => Err(format!("{path} is one of lagtail's other routes")),
            _ => Err(format!("expected a path such as /metrics, not {path:?}")),
        }
    });
    Web {
        addresses: sources.get("web.listen-address", parse::listen_address),
        metrics_path,
        ui: sources.get("web.ui", parse::switch),
        guard: Guard::read(sources),
    }
}
