//! The broker and topic families, named as kafka_exporter names them.

use super::Series::{Custom, PerTopicPartition};
use super::writer::{Value, timestamp, whole};
use super::{Family, TopicPartitionView, family};

const fn by_partition(
    name: &'static str,
    help: &'static str,
    value: fn(&TopicPartitionView) -> Option<Value>,
) -> Family {
    family(name, &[], help, PerTopicPartition(value))
}

pub const FAMILIES: &[Family] = &[
    family(
        "kafka_brokers",
        &[],
        "Brokers in the cluster.",
        Custom(|snapshot, out| {
            if snapshot.serves_brokers {
                out.series(&[], whole(snapshot.cluster.brokers.len()));
            }
        }),
    ),
    family(
        "kafka_broker_info",
        &["id", "address"],
        "1 for each broker.",
        Custom(|snapshot, out| {
            if snapshot.serves_brokers {
                for (id, address) in &snapshot.cluster.brokers {
                    out.series(&[&id.to_string(), address], whole(1));
                }
            }
        }),
    ),
    family(
        "kafka_topic_partitions",
        &["topic"],
        "Partitions of the topic.",
        Custom(|snapshot, out| {
            // Among shards, whoever serves a topic's first partition serves this.
            for first in snapshot
                .topic_partitions
                .iter()
                .filter(|view| view.number == 0)
            {
                let partitions = snapshot.cluster.partitions(&first.topic);
                out.series(&[&first.topic], partitions.map(<[_]>::len).map(whole));
            }
        }),
    ),
    family(
        "kafka_topic_last_write_timestamp_seconds",
        &["topic"],
        "When the end of one of the topic's partitions was last seen to move.",
        Custom(|snapshot, out| {
            for (topic, at) in &snapshot.last_writes {
                out.series(&[topic], timestamp(*at));
            }
        }),
    ),
    by_partition(
        "kafka_topic_partition_current_offset",
        "The high watermark.",
        |view| Some(whole(view.bounds?.end)),
    ),
    by_partition(
        "kafka_topic_partition_last_stable_offset",
        "Where the oldest open transaction begins, or the high watermark.",
        |view| Some(whole(view.bounds?.stable)),
    ),
    by_partition(
        "kafka_topic_partition_oldest_offset",
        "The start of the log.",
        |view| Some(whole(view.bounds?.start)),
    ),
    by_partition(
        "kafka_topic_partition_leader",
        "The leader's broker id.",
        |view| view.metadata.leader.map(whole),
    ),
    by_partition(
        "kafka_topic_partition_leader_is_preferred",
        "Whether the first replica leads.",
        |view| {
            let leader = view.metadata.leader;
            Some(whole(
                leader.is_some() && leader == view.metadata.preferred_leader,
            ))
        },
    ),
    by_partition(
        "kafka_topic_partition_replicas",
        "Replicas of the partition.",
        |view| Some(whole(view.metadata.replicas)),
    ),
    by_partition(
        "kafka_topic_partition_in_sync_replica",
        "Replicas that are in sync.",
        |view| Some(whole(view.metadata.in_sync)),
    ),
    by_partition(
        "kafka_topic_partition_under_replicated_partition",
        "Whether a replica is out of sync.",
        |view| Some(whole(view.metadata.in_sync < view.metadata.replicas)),
    ),
];
