//! The configuration, checked as a whole. A flag beats the environment, which beats the file.

mod choices;
mod cluster;
mod connection;
pub mod parse;
mod policies;
pub mod setting;
pub mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod web_security;
mod yaml;

use std::net::SocketAddr;
use std::path::Path;

pub use cluster::ClusterConfig;
pub use sources::Flags;
use tracing::Level;
pub use web_security::{ServerTls, WebSecurityConfig};

use self::setting::{Compatibility, Declaration, Syntax};
use self::sources::Sources;
use crate::logging::LogFormat;
use crate::metrics::Selection;

/// Everything that the user has set, or left at its default.
pub struct Config {
    pub cluster: ClusterConfig,
    pub metrics: Selection,
    pub web: WebConfig,
    pub log_level: Level,
    pub log_format: LogFormat,
    /// Settings that were accepted and have no effect.
    pub notes: Vec<String>,
}

/// How lagtail serves HTTP.
pub struct WebConfig {
    /// To be tried in turn.
    pub addresses: Vec<SocketAddr>,
    pub metrics_path: String,
    pub ui: bool,
    pub security: WebSecurityConfig,
}

impl Config {
    /// On failure it gives every error, each with its place.
    pub fn load(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Path>,
    ) -> Result<Self, Vec<String>> {
        let mut sources = Sources::gather(flags, variable, file);
        judge_inherited_flags(&mut sources);

        let chosen_level = sources.get(&settings::LOG_LEVEL);
        let cluster = ClusterConfig::read(&mut sources);
        let metrics = read_selection(&mut sources);
        let web = read_web(&mut sources);
        let is_verbose = sources.get(&settings::VERBOSITY) > 0;
        let log_format = sources.get(&settings::LOG_FORMAT);
        Ok(Self {
            cluster,
            metrics,
            web,
            log_level: if is_verbose {
                Level::DEBUG
            } else {
                chosen_level
            },
            log_format,
            notes: sources.finish()?,
        })
    }

    pub fn defaults() -> Self {
        Self::load(Flags::new(), |_| None, None).expect("the defaults are valid")
    }
}

fn judge_inherited_flags(sources: &mut Sources) {
    for declaration in settings::ALL {
        if !matches!(
            declaration.compatibility,
            Compatibility::Ignored | Compatibility::Refused
        ) {
            continue;
        }
        let changed = differs_from_default(declaration, sources);
        if changed && declaration.compatibility == Compatibility::Refused {
            sources.blame(declaration, format!("not supported: {}", declaration.help));
        } else if changed {
            let flag = declaration.flag;
            sources.note(format!(
                "--{flag} only tunes the client inside kafka_exporter, and has no effect"
            ));
        }
    }
}

fn differs_from_default(declaration: &Declaration, sources: &mut Sources) -> bool {
    if declaration.syntax != Syntax::Switch {
        return sources.has(declaration);
    }
    let default = declaration.default == "true";
    sources.get(&setting::switch(declaration.flag, default)) != default
}

fn read_selection(sources: &mut Sources) -> Selection {
    let enable = sources.get(&settings::METRICS_ENABLE).concat();
    let disable = sources.get(&settings::METRICS_DISABLE).concat();
    let level = sources.get(&settings::METRICS_LAG_LEVEL);
    let labels = sources.get(&settings::KAFKA_LABELS);
    for (name, _) in &labels {
        if sources
            .policies()
            .iter()
            .any(|policy| policy.labels.contains_key(name))
        {
            sources.reject(
                &settings::KAFKA_LABELS,
                format!("a policy also has a label {name}"),
            );
        }
    }
    Selection::new(&enable, &disable, level, labels.into_iter().collect())
}

fn read_web(sources: &mut Sources) -> WebConfig {
    WebConfig {
        metrics_path: sources.get(&settings::WEB_TELEMETRY_PATH),
        addresses: sources.get(&settings::WEB_LISTEN_ADDRESS),
        ui: sources.get(&settings::WEB_UI),
        security: WebSecurityConfig::read(sources),
    }
}
