//! The configuration, checked as a whole. A flag beats the environment, which beats the file, which
//! beats the properties file.

mod choices;
mod cluster;
mod clusters;
mod command_config;
mod connection;
mod go_pattern;
pub mod parse;
mod policies;
pub mod setting;
pub mod settings;
mod sources;
#[cfg(test)]
mod tests;
mod web_security;
mod yaml;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::path::Path;

pub use cluster::ClusterConfig;
pub use sources::Flags;
use tracing::Level;
pub use web_security::{CipherSuite, ServerTls, WebSecurityConfig};

use self::setting::{Compatibility, Declaration, Reach, Syntax};
use self::sources::Sources;
use self::yaml::Document;
use crate::hosts::ShowHosts;
use crate::logging::LogFormat;
use crate::metrics::Selection;

/// Everything that the user has set, or left at its default.
pub struct Config {
    /// One without a name, or those that the file lists.
    pub clusters: Vec<ClusterConfig>,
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
    pub show_hosts: ShowHosts,
    pub alias_key: Option<String>,
    pub security: WebSecurityConfig,
}

impl Config {
    /// On failure it gives every error, each with its place.
    pub fn load(
        flags: Flags,
        variable: impl Fn(&str) -> Option<String>,
        file: Option<&Path>,
    ) -> Result<Self, Vec<String>> {
        let document = file.map(Document::read).transpose();
        let readable = document.as_ref().ok().and_then(Option::as_ref);
        let mut sources = Sources::gather(flags, variable, readable);
        if let Err(error) = &document {
            sources.add_errors(vec![error.clone()]);
        }
        judge_inherited_flags(&mut sources, Reach::Process);

        let chosen_level = sources.get(&settings::LOG_LEVEL);
        let clusters = clusters::read(&mut sources, readable);
        let metrics = read_selection(&mut sources, &clusters);
        let web = read_web(&mut sources);
        if clusters.iter().any(|cluster| cluster.name.is_some())
            && web.metrics_path.starts_with("/clusters/")
        {
            sources.reject(
                &settings::WEB_TELEMETRY_PATH,
                "that is among the clusters' own routes",
            );
        }
        let is_verbose = sources.get(&settings::VERBOSITY) > 0;
        let log_format = sources.get(&settings::LOG_FORMAT);
        Ok(Self {
            clusters,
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

    /// What is wrong with the certificates and keys as they are now. The daemon starts despite
    /// those for Kafka, since it takes up new ones as they come.
    pub fn faults_of_keys(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for cluster in &self.clusters {
            faults.extend(cluster.connection.faults_of_keys());
        }
        faults.extend(self.web.security.faults());
        faults.dedup();
        faults
    }
}

fn judge_inherited_flags(sources: &mut Sources, reach: Reach) {
    for declaration in settings::ALL {
        let is_inert = matches!(
            declaration.compatibility,
            Compatibility::Ignored | Compatibility::Refused
        );
        if !is_inert || declaration.reach != reach {
            continue;
        }
        let changed = differs_from_default(declaration, sources);
        let is_moot = declaration.flag == settings::SASL_HANDSHAKE.flag()
            && !sources.get(&settings::SASL_ENABLED);
        if changed && declaration.compatibility == Compatibility::Refused && !is_moot {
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

fn read_selection(sources: &mut Sources, clusters: &[ClusterConfig]) -> Selection {
    let enable = sources.get(&settings::METRICS_ENABLE).concat();
    let disable = sources.get(&settings::METRICS_DISABLE).concat();
    let level = sources.get(&settings::METRICS_LAG_LEVEL);
    let compat = sources.get(&settings::METRICS_COMPAT);
    let cluster_label = sources.get(&settings::METRICS_CLUSTER_LABEL);
    for cluster in clusters {
        if let Some(name) = &cluster.name
            && cluster.uses_label(&cluster_label)
        {
            let why = format!("{name} has a label {cluster_label} in kafka.labels or a policy too");
            sources.reject(&settings::METRICS_CLUSTER_LABEL, why);
        }
    }

    let selection = Selection::new(&enable, &disable, level, compat, cluster_label.clone());
    let mut added: BTreeSet<_> = clusters.iter().flat_map(|it| it.labels.keys()).collect();
    if clusters.iter().any(|cluster| cluster.name.is_some()) {
        added.insert(&cluster_label);
    }
    for label in added {
        if let Err(why) = selection.check_label(label) {
            sources.reject(&settings::METRICS_COMPAT, why);
        }
    }
    selection
}

fn read_web(sources: &mut Sources) -> WebConfig {
    WebConfig {
        metrics_path: sources.get(&settings::WEB_TELEMETRY_PATH),
        addresses: sources.get(&settings::WEB_LISTEN_ADDRESS),
        ui: sources.get(&settings::WEB_UI),
        show_hosts: sources.get(&settings::WEB_SHOW_HOSTS),
        alias_key: sources.get(&settings::WEB_ALIAS_KEY_FILE),
        security: WebSecurityConfig::read(sources),
    }
}
