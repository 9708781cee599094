//! Asks which brokers and topics there are.

use std::collections::BTreeSet;
use std::time::Duration;

use rdkafka::metadata::Metadata;

use super::{Client, Code};
use crate::clock;
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::cluster::{Cluster, Partition, Topic};

/// Which topics to ask about.
#[derive(Clone, Copy)]
pub enum TopicSelection {
    All,
    /// Only those in use, and the offsets topic.
    InUse,
}

impl Client {
    /// `known` is the last answer, which saves asking for the ids of topics that no group uses.
    pub fn describe_cluster(
        &self,
        selection: TopicSelection,
        in_use: BTreeSet<Name>,
        known: &Cluster,
        timeout: Duration,
    ) -> Result<Cluster, Code> {
        let mut cluster = Cluster {
            seen_at: Some(clock::now()),
            ..Cluster::default()
        };
        let mut to_describe = BTreeSet::from([OFFSETS_TOPIC.into()]);
        for name in in_use {
            if is_topic_name(&name) {
                to_describe.insert(name);
            } else {
                cluster.missing.insert(name);
            }
        }

        let requests: Vec<Option<&str>> = match selection {
            TopicSelection::All => vec![None],
            TopicSelection::InUse => to_describe
                .iter()
                .map(|name: &Name| Some(&**name))
                .collect(),
        };
        let mut answered_by = None;
        for topic in requests {
            let metadata = self.metadata(topic, timeout)?;
            let broker = metadata.orig_broker_id();
            answered_by = (broker >= 0).then_some(broker);
            add_metadata(&metadata, &mut cluster);
        }
        // A broker that has just started can answer before it knows the cluster.
        if cluster.brokers.is_empty() {
            return Err(Code::BrokerNotAvailable);
        }

        cluster.id = self.cluster_id().or(known.id.clone());
        for (name, topic) in &mut cluster.topics {
            if known.id == cluster.id && known.topics.contains_key(name) {
                topic.id = known.topic_id(name);
                topic.id_is_remembered = true;
            } else {
                to_describe.insert(name.clone());
            }
        }

        // Only this request gives topic ids, and tells a hidden topic from a deleted one.
        let names = to_describe.iter().map(AsRef::as_ref);
        for (name, described) in self
            .describe_topics(names, answered_by, false, timeout)
            .wait()?
        {
            match (described, cluster.topics.get_mut(&name)) {
                (Ok(described), Some(topic)) => {
                    topic.id = described.id;
                    topic.id_is_remembered = false;
                }
                (Err(Code::TopicAuthorizationFailed), None) => {
                    cluster.denied.insert(name);
                }
                (Err(Code::UnknownTopicOrPartition | Code::InvalidTopic), None) => {
                    cluster.missing.insert(name);
                }
                _ => {}
            }
        }
        cluster.index_topics();
        Ok(cluster)
    }
}

/// A member can subscribe to any text at all.
pub fn is_topic_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=249).contains(&name.len()) && name.bytes().all(is_allowed)
}

fn address(host: &str, port: i32) -> String {
    if host.contains(':') && !host.starts_with('[') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}

fn add_metadata(metadata: &Metadata, cluster: &mut Cluster) {
    cluster.brokers.clear();
    for broker in metadata.brokers() {
        cluster
            .brokers
            .insert(broker.id(), address(broker.host(), broker.port()));
    }

    for topic in metadata.topics() {
        if topic.partitions().is_empty() {
            continue;
        }
        let mut partitions = vec![Partition::default(); topic.partitions().len()];
        for listed in topic.partitions() {
            let Some(partition) = partitions.get_mut(listed.id() as usize) else {
                continue;
            };
            let leader = listed.leader();
            *partition = Partition {
                leader: cluster.brokers.contains_key(&leader).then_some(leader),
                preferred_leader: listed.replicas().first().copied(),
                replicas: listed.replicas().len() as u16,
                in_sync: listed.isr().len() as u16,
            };
        }
        cluster.topics.insert(
            topic.name().into(),
            Topic {
                partitions,
                ..Topic::default()
            },
        );
    }
}

#[test]
fn an_ipv6_address_has_brackets() {
    let addresses = ["fd00::1", "[fd00::1]", "kafka"].map(|host| address(host, 9092));
    assert_eq!(
        addresses,
        ["[fd00::1]:9092", "[fd00::1]:9092", "kafka:9092"]
    );
}
