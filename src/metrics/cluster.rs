//! The broker and topic families, named as kafka_exporter names them.

use super::Source::{Log, Whole};
use super::writer::whole;
use super::{Family, family};

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family("kafka_brokers", &[], "Brokers in the cluster.",
        Whole(|all, out| out.series(&[], all.serves_brokers.then(|| whole(all.cluster.brokers.len()))))),
    family("kafka_broker_info", &["id", "address"], "1 for each broker.", Whole(|all, out| {
        for (id, address) in all.cluster.brokers.iter().filter(|_| all.serves_brokers) {
            out.series(&[&id.to_string(), address], whole(1));
        }
    })),
    family("kafka_topic_partitions", &["topic"], "Partitions of the topic.", Whole(|all, out| {
        for log in all.logs.iter().filter(|log| log.number == 0) {
            out.series(&[&log.topic], all.cluster.partitions(&log.topic).map(|it| whole(it.len())));
        }
    })),
    family("kafka_topic_partition_current_offset", &[], "The high watermark.",
        Log(|it| Some(whole(it.sample?.end)))),
    family("kafka_topic_partition_last_stable_offset", &[], "Where the oldest open transaction begins, or the high watermark.",
        Log(|it| Some(whole(it.sample?.stable)))),
    family("kafka_topic_partition_oldest_offset", &[], "The start of the log.",
        Log(|it| Some(whole(it.sample?.start)))),
    family("kafka_topic_partition_leader", &[], "The leader's broker id.",
        Log(|it| it.partition.leader.map(whole))),
    family("kafka_topic_partition_leader_is_preferred", &[], "Whether the first replica leads.",
        Log(|it| Some(whole(it.partition.leader.is_some() && it.partition.leader == it.partition.preferred_leader)))),
    family("kafka_topic_partition_replicas", &[], "Replicas of the partition.",
        Log(|it| Some(whole(it.partition.replicas)))),
    family("kafka_topic_partition_in_sync_replica", &[], "Replicas that are in sync.",
        Log(|it| Some(whole(it.partition.in_sync)))),
    family("kafka_topic_partition_under_replicated_partition", &[], "Whether a replica is out of sync.",
        Log(|it| Some(whole(it.partition.in_sync < it.partition.replicas)))),
];
