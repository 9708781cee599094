//! Keeps the list of brokers and topics, and says whether Kafka answers.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rdkafka::metadata::Metadata;
use tracing::{info, warn};

use super::auth::kerberos;
use super::client::Client;
use super::ffi::Code;
use super::{Engine, REQUEST_TIMEOUT};
use crate::clock;
use crate::config::Login;
use crate::core::cluster::{Cluster, Partition, Topic};
use crate::core::{Name, OFFSETS_TOPIC};

const TICKET_RENEWAL: Duration = Duration::from_secs(300);
/// However often others ask, so that a flood of unknown topics cannot become a flood of requests.
const LEAST_PAUSE: Duration = Duration::from_millis(100);

pub fn run(engine: &Engine) {
    let mut failures = 0;
    let mut ticket_at = None;
    let mut said = BTreeSet::new();
    loop {
        let began = Instant::now();
        let rotated = engine.connector.notice_rotation();
        let ticket = renew_ticket(engine, &mut ticket_at, rotated);
        if rotated {
            engine.connector.start_over();
        }
        // A short first try gets past a frozen broker; longer ones give a large cluster time.
        let timeout = (Duration::from_secs(2) * (1 << failures.min(3))).min(REQUEST_TIMEOUT);
        let outcome = ticket.and_then(|()| engine.admin.client()).map_err(Some);
        let in_use = engine.store.topics_in_use();
        let outcome =
            outcome.and_then(|client| look(engine, &client, &in_use, timeout).map_err(|_| None));
        let trouble = engine.connector.take_trouble();
        match outcome {
            Ok(cluster) => {
                failures = 0;
                said.clear();
                publish(engine, cluster, &in_use);
                std::thread::sleep(LEAST_PAUSE);
                engine.discover.wait_until(began + engine.refresh());
            }
            Err(own) => {
                failures += 1;
                let mut health = engine.store.health.lock();
                if failures > 1 || !health.up {
                    let silent = || {
                        format!(
                            "no answer from Kafka at {}",
                            engine.connector.connection.servers.join(",")
                        )
                    };
                    let cause = own.or(trouble);
                    // The cause often comes with the second failure, and one clear message beats two.
                    let worth_saying = cause.is_some() || failures > 1;
                    let problem = cause.or(health.problem.take()).unwrap_or_else(silent);
                    if worth_saying && said.insert(problem.clone()) {
                        warn!("{problem}");
                    }
                    health.up = false;
                    health.problem = Some(problem);
                }
                drop(health);
                // A new client starts again from the configured addresses.
                if failures > 1 {
                    engine.admin.disconnect();
                }
                std::thread::sleep(Duration::from_secs(1).saturating_sub(began.elapsed()));
            }
        }
    }
}

fn renew_ticket(
    engine: &Engine,
    renewed_at: &mut Option<Instant>,
    rotated: bool,
) -> Result<(), String> {
    let Some(Login::Kerberos(login)) = &engine.connector.connection.login else {
        return Ok(());
    };
    if rotated || renewed_at.is_none_or(|at| at.elapsed() > TICKET_RENEWAL) {
        let renewal = kerberos::renew(login).map_err(|why| {
            engine
                .connector
                .scrub(&format!("no Kerberos ticket: {why:#}"))
        });
        match renewal {
            // The old ticket may have hours left.
            Err(why) if renewed_at.is_some() => warn!("{why}"),
            renewal => renewal?,
        }
        *renewed_at = Some(Instant::now());
    }
    Ok(())
}

fn is_topic_name(name: &str) -> bool {
    (1..=249).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn look(
    engine: &Engine,
    client: &Client,
    in_use: &BTreeSet<Name>,
    timeout: Duration,
) -> Result<Cluster, Code> {
    let known = engine.store.cluster();
    let (mut asked, invalid): (BTreeSet<Name>, _) =
        in_use.iter().cloned().partition(|it| is_topic_name(it));
    asked.insert(OFFSETS_TOPIC.into());
    let mut cluster = Cluster {
        seen_at: Some(clock::now()),
        missing: invalid,
        ..Cluster::default()
    };
    let scopes: Vec<Option<&str>> = match engine.store.scope.named.is_empty() {
        true => vec![None],
        false => asked.iter().map(|name| Some(&**name)).collect(),
    };
    let mut answered_by = None;
    for scope in scopes {
        let metadata = client.metadata(scope, timeout)?;
        answered_by = Some(metadata.orig_broker_id()).filter(|&id| id >= 0);
        take_in(&metadata, &mut cluster);
    }
    // A broker that has just started can answer before it knows the cluster.
    if cluster.brokers.is_empty() {
        return Err(Code::BrokerNotAvailable);
    }
    cluster.id = client.cluster_id().or(known.id.clone());
    for (name, topic) in &mut cluster.topics {
        match known.topics.get(name).filter(|_| known.id == cluster.id) {
            Some(known) => topic.id = known.id,
            None => drop(asked.insert(name.clone())),
        }
    }
    // Only this request gives topic ids, and tells a hidden topic from a deleted one.
    for (name, facts) in client
        .describe_topics(
            asked.iter().map(|name| &**name),
            answered_by,
            false,
            timeout,
        )
        .wait()?
    {
        match (facts, cluster.topics.get_mut(&name)) {
            (Ok(facts), Some(topic)) => topic.id = facts.id,
            (Err(Code::TopicAuthorizationFailed), None) => drop(cluster.denied.insert(name)),
            (Err(Code::UnknownTopicOrPartition | Code::InvalidTopic), None) => {
                drop(cluster.missing.insert(name))
            }
            _ => {}
        }
    }
    cluster.names_by_id = cluster
        .topics
        .iter()
        .filter_map(|(name, topic)| Some((topic.id?, name.clone())))
        .collect();
    Ok(cluster)
}

fn take_in(metadata: &Metadata, cluster: &mut Cluster) {
    cluster.brokers = metadata
        .brokers()
        .iter()
        .map(|it| (it.id(), format!("{}:{}", it.host(), it.port())))
        .collect();
    for topic in metadata
        .topics()
        .iter()
        .filter(|topic| !topic.partitions().is_empty())
    {
        let mut partitions = vec![Partition::default(); topic.partitions().len()];
        for partition in topic.partitions() {
            let Some(slot) = partitions.get_mut(partition.id() as usize) else {
                continue;
            };
            *slot = Partition {
                leader: Some(partition.leader())
                    .filter(|leader| cluster.brokers.contains_key(leader)),
                preferred_leader: partition.replicas().first().copied(),
                replicas: partition.replicas().len() as u16,
                in_sync: partition.isr().len() as u16,
            };
        }
        cluster.topics.insert(
            topic.name().into(),
            Topic {
                id: None,
                partitions,
            },
        );
    }
}

fn publish(engine: &Engine, cluster: Cluster, in_use: &BTreeSet<Name>) {
    let store = &engine.store;
    let known = engine.store.cluster();
    if cluster.replaces(&known) {
        warn!(
            "another cluster, or another {OFFSETS_TOPIC}, now answers at this address; starting over"
        );
        store.start_over();
        engine.connector.start_over();
    }
    for topic in cluster.denied.difference(&known.denied) {
        warn!(topic = &**topic, "missing right: Describe on this topic");
    }
    let news = in_use
        .iter()
        .any(|it| cluster.has_looked_up(it) && !known.has_looked_up(it));
    let mut health = store.health.lock();
    let recovered = !std::mem::replace(&mut health.up, true);
    if recovered {
        info!(brokers = cluster.brokers.len(), "connected to Kafka");
    }
    health.problem = None;
    drop(health);
    store.set_cluster(cluster);
    engine.lay_out.ring();
    // The first sample is the tail's to ask for, once it knows its partitions.
    if known.seen_at.is_some() && (news || recovered) {
        engine.sample.ring();
    }
}
