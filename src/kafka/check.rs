//! Tries each right that lagtail can use.

use std::collections::BTreeSet;

use serde::Serialize;

use super::ffi::{Rights, TopicFacts};
use super::{Engine, REQUEST_TIMEOUT};
use crate::core::progress::Access;
use crate::core::words::{count, list};
use crate::core::{OFFSETS_TOPIC, labelled};

labelled! {
    Verdict { Works = "ok", Limited = "limited", Fails = "failed" }
}

#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    pub result: Verdict,
    pub detail: String,
    /// Arguments for `kafka-acls --add`.
    pub acl: Option<String>,
}

/// Quotes for a POSIX shell. Group names can hold anything.
pub fn quoted(name: &str) -> String {
    let plain = !name.is_empty()
        && name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "._-".contains(it));
    if plain {
        name.into()
    } else {
        format!("'{}'", name.replace('\'', r"'\''"))
    }
}

/// Where a right is missing.
enum Refused<'a> {
    Cluster(bool),
    Topics(&'a [&'a str]),
    Groups(&'a [&'a str]),
}

/// `needed` says whether lagtail's figures would be incomplete without it, as it is configured.
fn judge(
    check: &'static str,
    needed: bool,
    operation: &str,
    refused: Refused,
    without: &str,
) -> Check {
    let named = |kind: &str, names: &[&str]| {
        let resources = names
            .iter()
            .map(|name| format!(" --{kind} {}", quoted(name)));
        (
            format!("{without}: {}", list(names)),
            resources.collect::<String>(),
        )
    };
    let (detail, resources) = match refused {
        Refused::Cluster(false) | Refused::Topics([]) | Refused::Groups([]) => {
            return Check {
                check,
                result: Verdict::Works,
                detail: String::new(),
                acl: None,
            };
        }
        Refused::Cluster(true) => (without.into(), " --cluster".into()),
        Refused::Topics(names) => named("topic", names),
        Refused::Groups(names) => named("group", names),
    };
    let result = if needed {
        Verdict::Fails
    } else {
        Verdict::Limited
    };
    Check {
        check,
        result,
        detail,
        acl: Some(format!("--operation {operation}{resources}")),
    }
}

/// Call it once the store is ready, when the topics in use are known.
pub fn rights(engine: &Engine) -> Result<Vec<Check>, String> {
    let store = &engine.store;
    let cluster = engine.store.cluster();
    let client = engine.admin.client()?;
    let failed = |code| format!("Kafka stopped answering: {code}");
    let mut checks = Vec::new();

    let probe = |&broker: &i32| {
        (
            broker,
            client.describe_topics([OFFSETS_TOPIC], Some(broker), false, REQUEST_TIMEOUT / 2),
        )
    };
    let probes: Vec<_> = cluster.brokers.keys().map(probe).collect();
    let silent: Vec<_> = probes
        .into_iter()
        .filter_map(|(id, it)| it.wait().is_err().then(|| &cluster.brokers[&id]))
        .collect();
    let (result, detail) = match silent.is_empty() {
        true => (Verdict::Works, count(cluster.brokers.len(), "broker")),
        false => (
            Verdict::Fails,
            format!("no answer at the advertised address: {}", list(silent)),
        ),
    };
    checks.push(Check {
        check: "reach every broker",
        result,
        detail,
        acl: None,
    });

    let unreadable = cluster.denied.contains(OFFSETS_TOPIC)
        || store
            .ledgers()
            .iter()
            .any(|it| it.lock().progress.access == Access::Denied);
    let polling = unreadable || !engine.reading.may_tail;
    if engine.reading.may_tail {
        let refused = Refused::Topics(if unreadable { &[OFFSETS_TOPIC] } else { &[] });
        checks.push(judge(
            "read the offsets log",
            !engine.reading.may_poll,
            "Read",
            refused,
            "no rebalance history without",
        ));
    }

    let may_list = client
        .cluster_rights(REQUEST_TIMEOUT)
        .wait()
        .map_err(failed)?
        .is_none_or(|rights| rights.describe);
    let refused = Refused::Cluster(!may_list);
    checks.push(judge(
        "list groups",
        false,
        "Describe",
        refused,
        "only groups that may be described are listed",
    ));

    let described = client
        .describe_all_groups(REQUEST_TIMEOUT)
        .map_err(failed)?;
    let mut hidden: BTreeSet<String> = described
        .iter()
        .map(|it| it.name.clone())
        .filter(|it| store.scope.admits_group(it))
        .collect();
    for ledger in store.ledgers().iter() {
        hidden.extend(ledger.lock().groups.keys().map(|name| name.to_string()));
    }
    for group in described.iter().filter(|group| !group.denied) {
        hidden.remove(&group.name);
    }
    let hidden: Vec<&str> = if hidden.is_empty() && polling && !may_list && described.is_empty() {
        vec!["*"]
    } else {
        hidden.iter().map(|it| &**it).collect()
    };
    checks.push(judge(
        "describe groups",
        polling,
        "Describe",
        Refused::Groups(&hidden),
        "cannot poll",
    ));

    let mut denied: Vec<&str> = cluster
        .denied
        .iter()
        .map(|it| &**it)
        .filter(|&it| it != OFFSETS_TOPIC && store.scope.topics.admits(it))
        .collect();
    // Polling is not even told the names of hidden topics.
    if polling
        && cluster.topics.keys().all(|name| &**name == OFFSETS_TOPIC)
        && !described.is_empty()
    {
        denied.push("*");
    }
    checks.push(judge(
        "describe topics",
        true,
        "Describe",
        Refused::Topics(&denied),
        "no lag for",
    ));

    let mut used = store.topics_in_use();
    used.retain(|topic| cluster.topics.contains_key(topic));
    let facts = match used.is_empty() {
        true => Vec::new(),
        false => client
            .describe_topics(used.iter().map(|it| &**it), None, true, REQUEST_TIMEOUT)
            .wait()
            .map_err(failed)?,
    };
    let lacking = |granted: fn(Rights) -> bool| -> Vec<&str> {
        let lacks = |facts: &Result<_, _>| matches!(facts, Ok(TopicFacts { rights: Some(it), .. }) if !granted(*it));
        facts
            .iter()
            .filter(|(_, facts)| lacks(facts))
            .map(|(name, _)| &**name)
            .collect()
    };
    if engine.reading.inspect_records {
        let unread = lacking(|rights| rights.read);
        checks.push(judge(
            "inspect records",
            false,
            "Read",
            Refused::Topics(&unread),
            "a lag of 1 gets no seconds on",
        ));
    }
    let unseen = lacking(|rights| rights.describe_configs);
    checks.push(judge(
        "detect tiered storage",
        false,
        "DescribeConfigs",
        Refused::Topics(&unseen),
        "storage is unknown for",
    ));
    Ok(checks)
}
