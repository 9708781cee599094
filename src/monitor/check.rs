//! Tries each right that lagtail can use.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Monitor;
use crate::clock;
use crate::core::base::humanize::{count, list, quoted};
use crate::core::base::time::Span;
use crate::core::base::{Name, OFFSETS_TOPIC, SHARE_TOPIC, labelled};
use crate::core::cluster::Cluster;
use crate::core::partition::source::Stage;
use crate::core::schedule::observation::Observation;
use crate::core::sources::zookeeper::Link;
use crate::kafka::{Client, Code, REQUEST_TIMEOUT, Rights};
use crate::store::{CLEANER_ADVICE, PartitionReport, Store, TAIL_REVIEW};

const LONGEST_WAIT_FOR_A_REPLAY: Span = Span::from_mins(1);

labelled! {
    /// How one check came out.
    Verdict {
        Works = "ok",
        /// Something is missing, and lagtail can do without it.
        Limited = "limited",
        Fails = "failed",
    }
}

/// One row of `lagtail check`.
#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    pub result: Verdict,
    pub detail: String,
    /// Arguments for `kafka-acls --add`.
    pub acl: Option<String>,
}

/// A right, and what follows where it is missing.
struct Right {
    check: &'static str,
    operation: &'static str,
    /// Whether lagtail's figures would be incomplete without it, as it is configured.
    needed: bool,
    consequence: &'static str,
}

impl Right {
    fn on_cluster(&self, granted: bool) -> Check {
        if granted {
            self.granted()
        } else {
            self.missing(self.consequence.into(), " --cluster")
        }
    }

    /// `kind` is `topic` or `group`.
    fn missing_on(&self, kind: &str, names: &[Name]) -> Check {
        if names.is_empty() {
            return self.granted();
        }
        let resources: String = names
            .iter()
            .map(|name| format!(" --{kind} {}", quoted(name)))
            .collect();
        self.missing(format!("{}: {}", self.consequence, list(names)), &resources)
    }

    fn granted(&self) -> Check {
        Check {
            check: self.check,
            result: Verdict::Works,
            detail: String::new(),
            acl: None,
        }
    }

    fn missing(&self, detail: String, resources: &str) -> Check {
        Check {
            check: self.check,
            result: if self.needed {
                Verdict::Fails
            } else {
                Verdict::Limited
            },
            detail,
            acl: Some(format!("--operation {}{resources}", self.operation)),
        }
    }
}

/// Call it once the store is ready, when the topics in use are known.
pub fn rights(monitor: &Monitor) -> Result<Vec<Check>, String> {
    let client = monitor.admin.get()?;
    run_checks(&client, &monitor.store).map_err(|code| format!("Kafka stopped answering: {code}"))
}

fn run_checks(client: &Client, store: &Store) -> Result<Vec<Check>, Code> {
    let cluster = store.cluster();
    let permissions = store.permissions();
    let mut checks = vec![reach_every_broker(client, &cluster)];

    let read_denied = store
        .partition_reports()
        .iter()
        .any(|report| report.progress.denied);
    let log_is_unreadable = read_denied || cluster.denied.contains(OFFSETS_TOPIC);
    let polling = log_is_unreadable || !permissions.may_tail;
    if permissions.may_tail {
        let right = Right {
            check: "read the offsets log",
            operation: "Read",
            needed: !permissions.may_poll,
            consequence: "no rebalance history without",
        };
        checks.push(if log_is_unreadable {
            right.missing_on("topic", &[OFFSETS_TOPIC.into()])
        } else {
            right.granted()
        });
    }

    checks.extend(compact_the_offsets_log(client, store)?);
    checks.extend(read_share_groups(store));
    checks.extend(watch_zookeeper(store));

    let cluster_rights = client.cluster_rights(REQUEST_TIMEOUT).wait()?;
    let may_list = cluster_rights.is_none_or(|rights| rights.describe);
    let right = Right {
        check: "list groups",
        operation: "Describe",
        needed: false,
        consequence: "only groups that may be described are listed",
    };
    checks.push(right.on_cluster(may_list));

    let listed = client.describe_all_groups(REQUEST_TIMEOUT)?;
    let mut hidden_groups = BTreeSet::from_iter(store.names_of_groups_to_poll());
    for group in &listed {
        if !group.denied {
            hidden_groups.remove(&group.name);
        } else if store.scope().admits_group(&group.name) {
            hidden_groups.insert(group.name.clone());
        }
    }
    if hidden_groups.is_empty() && polling && !may_list && listed.is_empty() {
        hidden_groups.insert("*".into());
    }
    let right = Right {
        check: "describe groups",
        operation: "Describe",
        needed: polling,
        consequence: "cannot poll",
    };
    checks.push(right.missing_on("group", &Vec::from_iter(hidden_groups)));

    let mut hidden_topics = Vec::from_iter(cluster.denied.iter().cloned());
    hidden_topics.retain(|topic| {
        ![OFFSETS_TOPIC, SHARE_TOPIC].contains(&&**topic) && store.scope().topics.admits(topic)
    });
    // Polling is not even told the names of hidden topics.
    let sees_no_topic = cluster.topics.keys().all(|name| &**name == OFFSETS_TOPIC);
    if polling && sees_no_topic && !listed.is_empty() {
        hidden_topics.push("*".into());
    }
    let right = Right {
        check: "describe topics",
        operation: "Describe",
        needed: true,
        consequence: "no lag for",
    };
    checks.push(right.missing_on("topic", &hidden_topics));

    checks.extend(probing_rights(client, store, &cluster)?);
    checks.extend(settings_rights(client, store, cluster_rights)?);
    Ok(checks)
}

/// `None` unless the log is seen to be uncompacted.
fn compact_the_offsets_log(client: &Client, store: &Store) -> Result<Option<Check>, Code> {
    // An uncompacted log is just the one whose replay lagtail does not wait for.
    let deadline = clock::now().instant + LONGEST_WAIT_FOR_A_REPLAY;
    let is_replaying = |report: &PartitionReport| report.progress.stage == Stage::Replaying;
    while store.partition_reports().iter().any(is_replaying) && clock::now().instant < deadline {
        std::thread::sleep(TAIL_REVIEW.into());
    }
    if !store.may_have_uncompacted_partitions() {
        return Ok(None);
    }
    let storage = client.topic_storage(vec![OFFSETS_TOPIC.into()])?;
    store.observe(Observation::TopicStorage(storage), clock::now());

    let partitions = store.uncompacted_partitions();
    let told = partitions
        .iter()
        .map(|(number, bytes)| format!("{OFFSETS_TOPIC} {number} ({} MB)", bytes / 1_000_000));
    Ok((!partitions.is_empty()).then(|| Check {
        check: "compact the offsets log",
        result: Verdict::Limited,
        detail: format!("uncompacted: {}; {CLEANER_ADVICE}", list(told)),
        acl: None,
    }))
}

fn read_share_groups(store: &Store) -> Option<Check> {
    if !store.permissions().may_tail || !store.has_share_groups() {
        return None;
    }
    let right = Right {
        check: "read share groups' progress",
        operation: "Read",
        needed: false,
        consequence: "no lag for share groups without",
    };
    if store.health().share_topic_is_denied || store.cluster().denied.contains(SHARE_TOPIC) {
        Some(right.missing_on("topic", &[SHARE_TOPIC.into()]))
    } else {
        Some(right.granted())
    }
}

fn watch_zookeeper(store: &Store) -> Option<Check> {
    let (result, detail) = match store.health().zookeeper {
        Link::Off => return None,
        Link::Watching => (Verdict::Works, String::new()),
        Link::Connecting => (Verdict::Fails, "it has not answered".into()),
        Link::Lost(why) => (Verdict::Fails, why),
    };
    Some(Check {
        check: "watch ZooKeeper",
        result,
        detail,
        acl: None,
    })
}

fn reach_every_broker(client: &Client, cluster: &Cluster) -> Check {
    let mut requests = Vec::new();
    for (&id, address) in &cluster.brokers {
        let request = client.describe_topics([OFFSETS_TOPIC], Some(id), false, REQUEST_TIMEOUT / 2);
        requests.push((address, request));
    }
    let mut silent = Vec::new();
    for (address, request) in requests {
        let answer = request.wait();
        if answer.is_err() {
            silent.push(address);
        }
    }

    let check = "reach every broker";
    if silent.is_empty() {
        Check {
            check,
            result: Verdict::Works,
            detail: count(cluster.brokers.len(), "broker"),
            acl: None,
        }
    } else {
        let detail = format!("no answer at the advertised address: {}", list(silent));
        Check {
            check,
            result: Verdict::Fails,
            detail,
            acl: None,
        }
    }
}

fn probing_rights(client: &Client, store: &Store, cluster: &Cluster) -> Result<Vec<Check>, Code> {
    let mut in_use = store.topics_in_use();
    in_use.retain(|topic| cluster.topics.contains_key(topic));
    let mut topics = Vec::new();
    if !in_use.is_empty() {
        let names = in_use.iter().map(AsRef::as_ref);
        topics = client
            .describe_topics(names, None, true, REQUEST_TIMEOUT)
            .wait()?;
    }
    let lacking = |is_granted: fn(Rights) -> bool| {
        let mut names = Vec::new();
        for (name, described) in &topics {
            if let Ok(described) = described
                && described.rights.is_some_and(|rights| !is_granted(rights))
            {
                names.push(name.clone());
            }
        }
        names
    };

    let mut checks = Vec::new();
    if store.permissions().may_inspect_records {
        let right = Right {
            check: "inspect records",
            operation: "Read",
            needed: false,
            consequence: "a lag of 1 gets no seconds on",
        };
        checks.push(right.missing_on("topic", &lacking(|rights| rights.read)));
    }
    let right = Right {
        check: "detect tiered storage",
        operation: "DescribeConfigs",
        needed: false,
        consequence: "storage and retention are unknown for",
    };
    checks.push(right.missing_on("topic", &lacking(|rights| rights.describe_configs)));
    Ok(checks)
}

fn settings_rights(
    client: &Client,
    store: &Store,
    cluster_rights: Option<Rights>,
) -> Result<Vec<Check>, Code> {
    let right = Right {
        check: "read the brokers' settings",
        operation: "DescribeConfigs",
        needed: false,
        consequence: "no expiry of offsets, and session timeouts are assumed",
    };
    let mut checks =
        vec![right.on_cluster(cluster_rights.is_none_or(|rights| rights.describe_configs))];

    let groups = Vec::from_iter(store.groups_of_newer_protocols());
    if !groups.is_empty() {
        let readable = client.group_settings(&groups)?.groups;
        let hidden: Vec<Name> = groups
            .into_iter()
            .filter(|name| !readable.contains_key(name))
            .collect();
        let right = Right {
            check: "read the groups' settings",
            operation: "DescribeConfigs",
            needed: false,
            consequence: "a session timeout of its own is unknown for",
        };
        checks.push(right.missing_on("group", &hidden));
    }
    Ok(checks)
}
