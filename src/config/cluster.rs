//! The settings that concern one cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::choices::{InspectRecords, OffsetsSource};
use super::setting::Reach;
use super::sources::Sources;
use super::{connection, judge_inherited_flags, settings};
use crate::core::base::rules::{Permissions, Rules};
use crate::core::base::time::Now;
use crate::core::cluster::policy::Policy;
use crate::core::cluster::scope::{Filter, Scope, Shard};
use crate::core::frameworks::connector_of;
use crate::history::HistoryConfig;
use crate::kafka::Connection;
use crate::monitor::Inputs;
use crate::store::{Naming, Store};

/// How to reach a cluster, which of its groups to watch, and how to judge them.
pub struct ClusterConfig {
    /// Only a cluster in the file's list has one.
    pub name: Option<String>,
    /// For every `kafka_*` series.
    pub labels: BTreeMap<String, String>,
    pub connection: Connection,
    pub broker_logs: Vec<PathBuf>,
    /// As `host:port,host:port/chroot`, if it is to be watched.
    pub zookeeper: Option<String>,
    pub history: Option<HistoryConfig>,
    pub permissions: Permissions,
    pub scope: Scope,
    pub rules: Rules,
    pub policies: Vec<Policy>,
}

impl ClusterConfig {
    pub(super) fn read(sources: &mut Sources) -> Self {
        judge_inherited_flags(sources, Reach::Cluster);
        Self {
            name: None,
            labels: read_labels(sources),
            connection: connection::read(sources),
            broker_logs: read_broker_logs(sources),
            zookeeper: read_zookeeper(sources),
            history: read_history(sources),
            permissions: read_permissions(sources),
            scope: read_scope(sources),
            rules: read_rules(sources),
            policies: sources.policies().into(),
        }
    }

    pub fn uses_label(&self, name: &str) -> bool {
        self.labels.contains_key(name)
            || self
                .policies
                .iter()
                .any(|policy| policy.labels.contains_key(name))
    }

    pub fn inputs(&self) -> Inputs {
        Inputs {
            connection: self.connection.clone(),
            broker_logs: self.broker_logs.clone(),
            zookeeper: self.zookeeper.clone(),
        }
    }

    /// Log lines within it name the cluster.
    pub fn span(&self) -> tracing::Span {
        match &self.name {
            Some(name) => tracing::error_span!("cluster", cluster = name.as_str()),
            None => tracing::Span::none(),
        }
    }

    pub fn new_store(&self, now: Now) -> Store {
        let naming = Naming {
            name: self.name.clone(),
            labels: self.labels.clone(),
        };
        let store = Store::new(
            naming,
            self.scope.clone(),
            self.rules.clone(),
            self.permissions,
            now,
        );
        store.set_policies(self.policies.clone());
        if self.zookeeper.is_some() {
            store.expect_zookeeper();
        }
        store
    }
}

/// The core's own tests run at the default settings, without knowing where those come from.
#[cfg(test)]
impl Default for Rules {
    fn default() -> Self {
        read_rules(&mut Sources::default())
    }
}

fn read_labels(sources: &mut Sources) -> BTreeMap<String, String> {
    let labels = BTreeMap::from_iter(sources.get(&settings::KAFKA_LABELS));
    for name in labels.keys() {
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
    labels
}

fn read_history(sources: &mut Sources) -> Option<HistoryConfig> {
    let retention = sources.get(&settings::HISTORY_RETENTION);
    let megabytes = sources.get(&settings::HISTORY_MAX_MEGABYTES);
    Some(HistoryConfig {
        path: sources.get(&settings::HISTORY_PATH)?,
        retention,
        most_bytes: i64::from(megabytes) * 1_000_000,
    })
}

fn read_zookeeper(sources: &mut Sources) -> Option<String> {
    if !sources.get(&settings::USE_CONSUMELAG_ZOOKEEPER) {
        if sources.is_given(&settings::ZOOKEEPER_SERVER) && !is_the_default_zookeeper(sources) {
            sources
                .note("--zookeeper.server has no effect without --use.consumelag.zookeeper".into());
        }
        return None;
    }
    let servers = sources.get(&settings::ZOOKEEPER_SERVER);
    if sources
        .words(&settings::ZOOKEEPER_SERVER.declaration)
        .is_empty()
    {
        sources.reject(&settings::ZOOKEEPER_SERVER, "expected at least one server");
    }
    let mut chroots: Vec<_> = servers
        .iter()
        .map(|server| server.chroot.as_str())
        .collect();
    chroots.retain(|chroot| !chroot.is_empty());
    chroots.dedup();
    if chroots.len() > 1 {
        sources.reject(
            &settings::ZOOKEEPER_SERVER,
            "the servers have different chroots",
        );
    }
    let addresses: Vec<_> = servers
        .iter()
        .map(|server| server.host_and_port.as_str())
        .collect();
    Some(addresses.join(",") + &chroots.concat())
}

fn is_the_default_zookeeper(sources: &Sources) -> bool {
    let declaration = &settings::ZOOKEEPER_SERVER.declaration;
    sources.words(declaration) == [declaration.default]
}

/// A line that is read twice would be taken for a forgery.
fn read_broker_logs(sources: &mut Sources) -> Vec<PathBuf> {
    let mut paths = sources.get(&settings::BROKER_LOG);
    paths.sort();
    paths.dedup();
    paths
}

fn read_permissions(sources: &mut Sources) -> Permissions {
    let source = sources.get(&settings::OFFSETS_SOURCE);
    let inspect_records = sources.get(&settings::LAG_INSPECT_RECORDS);
    Permissions {
        may_tail: source != OffsetsSource::Poll,
        may_poll: source != OffsetsSource::Tail,
        polls_per_second: sources.get(&settings::OFFSETS_POLL_BUDGET),
        may_inspect_records: inspect_records == InspectRecords::Auto,
        probes_per_minute: sources.get(&settings::LAG_PROBE_BUDGET),
        probed_partitions_per_second: sources.get(&settings::LAG_PROBE_PARTITIONS),
        tiered_topics: sources.get(&settings::LAG_TIERED_TOPICS),
    }
}

fn read_scope(sources: &mut Sources) -> Scope {
    let groups = Filter {
        include: sources.get(&settings::GROUP_FILTER),
        exclude: sources.get(&settings::GROUP_EXCLUDE),
    };
    let topics = Filter {
        include: sources.get(&settings::TOPIC_FILTER),
        exclude: sources.get(&settings::TOPIC_EXCLUDE),
    };

    let mut ways_to_divide = vec![
        &settings::GROUP.declaration,
        &settings::SHARD.declaration,
        &settings::SHARD_BROKER.declaration,
    ];
    ways_to_divide.retain(|declaration| sources.has(declaration));
    if let [first, second, ..] = ways_to_divide[..] {
        sources.blame(second, format!("cannot be combined with --{}", first.flag));
    }
    let slice = sources.get(&settings::SHARD);
    let broker = sources.get(&settings::SHARD_BROKER).map(Shard::Broker);

    let mut named = sources.get(&settings::GROUP);
    named.sort();
    named.dedup();
    let mut status_topics = sources.get(&settings::CONNECT_STATUS_TOPIC);
    // An application's sidecar has no use for them, unless its application is a sink.
    if !named.is_empty() && !named.iter().any(|group| connector_of(group).is_some()) {
        status_topics.clear();
    }
    Scope {
        status_topics,
        named,
        groups,
        topics,
        shard: slice.or(broker).unwrap_or_default(),
    }
}

fn read_rules(sources: &mut Sources) -> Rules {
    let refresh = sources.get(&settings::REFRESH_OFFSETS);
    Rules {
        refresh,
        max_sample_age: sources.get(&settings::LAG_MAX_SAMPLE_AGE).max(refresh * 3),
        status_window: sources.get(&settings::LAG_STATUS_WINDOW).max(refresh * 3),
        history: sources.get(&settings::REBALANCE_HISTORY),
        session_timeout: sources.get(&settings::REBALANCE_SESSION_TIMEOUT),
        hold: sources.get(&settings::FINDINGS_HOLD),
        alert_hold: sources.get(&settings::ALERTS_HOLD),
        churn_window: sources.get(&settings::FINDINGS_WINDOW),
        storm_rebalances: sources.get(&settings::FINDINGS_STORM_REBALANCES),
        flapping_departures: sources.get(&settings::FINDINGS_FLAPPING_DEPARTURES),
        stuck_after: sources.get(&settings::FINDINGS_STUCK_AFTER),
        flood_commits: sources.get(&settings::FINDINGS_FLOOD_COMMITS),
        max_groups: sources.get(&settings::GROUP_LIMIT),
        show_unowned: sources.get(&settings::OFFSET_SHOW_ALL),
    }
}
