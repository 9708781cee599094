//! Other exporters' names for lagtail's figures. docs/migrating.md lists them.

use std::collections::BTreeMap;

use super::Series::{PerForeignGroup, PerPartition, PerTopic, PerTopicPartition};
use super::Value::{self, Seconds};
use super::writer::whole;
use super::{Family, LagLevel, Series, Snapshot, Writer, by_group, family};
use crate::core::group::view::{GroupView, PartitionView, TopicView};
use crate::core::members::membership::coverage;
use crate::core::record::member::{GroupType, Identity};

/// An exporter whose names are served too.
#[derive(Clone, Copy, PartialEq)]
pub enum Compat {
    KafkaLagExporter,
    Alloy,
}

impl Compat {
    /// Each replaces any of lagtail's own that has its name.
    pub(super) fn families(self) -> &'static [Family] {
        match self {
            Self::KafkaLagExporter => KAFKA_LAG_EXPORTER,
            Self::Alloy => ALLOY,
        }
    }
}

const ALLOY: &[Family] = &[
    family(
        "kafka_consumergroup_uncommitted_offsets",
        &[],
        "The same as kafka_consumergroup_lag.",
        PerPartition(|partition| partition.lag().map(whole)),
    )
    .up_to(LagLevel::Partition),
    family(
        "kafka_consumergroup_uncommitted_offsets_sum",
        &[],
        "The same as kafka_consumergroup_lag_sum.",
        PerTopic(|topic| topic.lag_sum.map(whole)),
    )
    .up_to(LagLevel::Topic),
    family(
        "kafka_consumer_lag_millis",
        &[],
        "Age of the oldest unread record, in milliseconds.",
        PerPartition(|partition| Some(whole(partition.age()?.as_millis()))),
    )
    .up_to(LagLevel::Partition),
];

const OWNED_PARTITION: &[&str] = &[
    "topic",
    "partition",
    "member_host",
    "consumer_id",
    "client_id",
];

const fn with_cluster_name(
    name: &'static str,
    labels: &'static [&'static str],
    help: &'static str,
    series: Series,
) -> Family {
    Family {
        has_cluster_name: true,
        ..family(name, labels, help, series)
    }
}

const KAFKA_LAG_EXPORTER: &[Family] = &[
    with_cluster_name(
        "kafka_partition_latest_offset",
        &[],
        "The high watermark.",
        PerTopicPartition(|view| Some(whole(view.bounds?.end))),
    ),
    with_cluster_name(
        "kafka_partition_earliest_offset",
        &[],
        "The start of the log.",
        PerTopicPartition(|view| Some(whole(view.bounds?.start))),
    ),
    with_cluster_name(
        "kafka_consumergroup_group_offset",
        OWNED_PARTITION,
        "The latest commit.",
        PerForeignGroup(|group, snapshot, out| {
            write_partitions(group, snapshot, out, |partition| {
                partition.commit().map(whole)
            })
        }),
    )
    .up_to(LagLevel::Partition),
    with_cluster_name(
        "kafka_consumergroup_group_lag",
        OWNED_PARTITION,
        "The lag on one partition.",
        PerForeignGroup(|group, snapshot, out| {
            write_partitions(group, snapshot, out, |partition| partition.lag().map(whole))
        }),
    )
    .up_to(LagLevel::Partition),
    with_cluster_name(
        "kafka_consumergroup_group_lag_seconds",
        OWNED_PARTITION,
        "Age of the oldest unread record on one partition.",
        PerForeignGroup(|group, snapshot, out| {
            write_partitions(group, snapshot, out, |partition| {
                partition.age().map(Seconds)
            })
        }),
    )
    .up_to(LagLevel::Partition),
    with_cluster_name(
        "kafka_consumergroup_group_topic_sum_lag",
        &["topic"],
        "Sum of the lag over the topic.",
        PerForeignGroup(|group, _, out| {
            for topic in committed_topics(group) {
                out.series(&[&topic.name], topic.lag_sum.map(whole));
            }
        }),
    )
    .up_to(LagLevel::Topic),
    with_cluster_name(
        "kafka_consumergroup_group_sum_lag",
        &[],
        "Sum of the lag over the topics that the group reads.",
        PerForeignGroup(|group, _, out| out.series(&[], group.lag().map(whole))),
    ),
    with_cluster_name(
        "kafka_consumergroup_group_max_lag",
        &[],
        "The largest lag on one partition of those topics.",
        PerForeignGroup(|group, _, out| out.series(&[], group.max_lag().map(whole))),
    ),
    with_cluster_name(
        "kafka_consumergroup_group_max_lag_seconds",
        &[],
        "The largest lag in seconds over those topics.",
        PerForeignGroup(|group, _, out| out.series(&[], group.max_age().map(Seconds))),
    ),
    // Two of lagtail's own names are taken above. Under one name, a sum would count lag twice.
    by_group(
        "kafka_consumergroup_total_lag",
        "What kafka_consumergroup_group_lag is without this mode.",
        |group| group.lag().map(whole),
    ),
    by_group(
        "kafka_consumergroup_total_lag_seconds",
        "What kafka_consumergroup_group_lag_seconds is without this mode.",
        |group| group.max_age().map(Seconds),
    ),
];

fn committed_topics(group: &GroupView) -> impl Iterator<Item = &TopicView> {
    group.topics.iter().filter(|topic| topic.committed > 0)
}

fn write_partitions(
    group: &GroupView,
    snapshot: &Snapshot,
    out: &mut Writer,
    value: fn(&PartitionView) -> Option<Value>,
) {
    let mut owners = BTreeMap::new();
    // A share group's partition has many readers, and still only one lag.
    if let Some(membership) = &group.membership
        && membership.group_type != GroupType::Share
    {
        for (topic, partition, member) in coverage::owners(membership, &snapshot.cluster) {
            owners.insert(
                (topic, partition),
                owner_labels(&out.hosts.identity(&member.who)),
            );
        }
    }

    let no_owner = ["unknown"; 3].map(String::from);
    for topic in committed_topics(group) {
        for partition in &topic.partitions {
            let number = partition.number();
            let [host, id, client] = owners.get(&(&topic.name, number)).unwrap_or(&no_owner);
            out.series(
                &[&topic.name, &number.to_string(), host, id, client],
                value(partition),
            );
        }
    }
}

/// kafka-lag-exporter leaves the slash that Java puts before an address.
fn owner_labels(who: &Identity) -> [String; 3] {
    [
        format!("/{}", who.client_host),
        who.member_id.to_string(),
        who.client_id.to_string(),
    ]
}
