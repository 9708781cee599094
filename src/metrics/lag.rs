//! The families about a group's commits and lag.

use super::Series::{CustomPerGroup, PerPartition, PerTopic};
use super::Value::{self, Seconds};
use super::writer::{timestamp, whole};
use super::{Family, LagLevel, by_group, family};
use crate::core::group::view::{PartitionView, TopicView};
use crate::core::judge::status::Status;
use crate::core::progress::skips::Skip;

const fn by_partition(
    name: &'static str,
    help: &'static str,
    value: fn(&PartitionView) -> Option<Value>,
) -> Family {
    family(name, &[], help, PerPartition(value)).up_to(LagLevel::Partition)
}

const fn by_topic(
    name: &'static str,
    help: &'static str,
    value: fn(&TopicView) -> Option<Value>,
) -> Family {
    family(name, &[], help, PerTopic(value)).up_to(LagLevel::Topic)
}

pub const FAMILIES: &[Family] = &[
    by_partition(
        "kafka_consumergroup_current_offset",
        "The latest commit.",
        |partition| partition.commit().map(whole),
    ),
    by_partition(
        "kafka_consumergroup_lag",
        "The sampled high watermark minus the commit held when it was sampled, at least 0.",
        |partition| partition.lag().map(whole),
    ),
    by_partition(
        "kafka_consumergroup_lag_seconds",
        "Age of the oldest unread record, 0 when caught up.",
        |partition| partition.age().map(Seconds),
    ),
    family(
        "kafka_consumergroupzookeeper_lag_zookeeper",
        &["topic", "partition"],
        "The lag by the offset that is kept in ZooKeeper.",
        CustomPerGroup(|group, _, out| {
            for (target, lag) in &group.lag_in_zookeeper {
                out.series(&[&target.topic, &target.partition.to_string()], whole(*lag));
            }
        }),
    )
    .up_to(LagLevel::Partition),
    by_topic(
        "kafka_consumergroup_current_offset_sum",
        "Sum of the commits over the topic.",
        |topic| topic.offset_sum.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_lag_sum",
        "Sum of the lag over the topic.",
        |topic| topic.lag_sum.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_max_lag_seconds",
        "The largest lag in seconds over the topic.",
        |topic| topic.max_age.map(Seconds),
    ),
    by_topic(
        "kafka_consumergroup_catch_up_seconds",
        "Time until a backlog is read; absent unless there is one that keeps shrinking.",
        |topic| topic.catch_up.map(Seconds),
    ),
    by_topic(
        "kafka_consumergroup_lost_offsets",
        "Offsets that were deleted before they were read.",
        |topic| topic.lost.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_redelivered_records",
        "A share group's records that were delivered three times or up to its limit, and not accepted.",
        |topic| topic.redelivered.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_unknown_lag_partitions",
        "Partitions with a commit and no usable end offset.",
        |topic| (topic.committed > 0).then(|| whole(topic.unknown_lag)),
    ),
    by_topic(
        "kafka_consumergroup_uncommitted_partitions",
        "Partitions of a subscribed or committed topic that have no commit.",
        |topic| topic.uncommitted.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_uncommitted_lag",
        "Offsets written to those partitions since a member was first known to own them.",
        |topic| topic.uncommitted_lag?.lag.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_topic_subscribed",
        "Whether a member subscribes to the topic; absent without members.",
        |topic| topic.subscribed.map(whole),
    ),
    by_topic(
        "kafka_consumergroup_last_commit_timestamp_seconds",
        "When the group last committed to the topic.",
        |topic| Some(timestamp(topic.last_commit?.as_wall_time())),
    ),
    by_group(
        "kafka_consumergroup_group_lag",
        "Lag and uncommitted lag, over all topics but those that a live group has given up.",
        |group| group.lag().map(whole),
    ),
    by_group(
        "kafka_consumergroup_group_lag_seconds",
        "The largest lag in seconds over the same topics.",
        |group| group.max_age().map(Seconds),
    ),
    by_group(
        "kafka_consumergroup_group_unknown_lag_partitions",
        "Partitions of the same topics whose lag is unknown.",
        |group| group.unknown_lag().map(whole),
    ),
    family(
        "kafka_consumergroup_status",
        &["status"],
        "1 for the group's status, 0 for the rest.",
        CustomPerGroup(|group, _, out| {
            let Some(current) = group.status else { return };
            for &status in Status::ALL {
                out.series(&[status.label()], whole(status == current));
            }
        }),
    ),
    by_group(
        "kafka_consumergroup_commits_total",
        "Partition commits written.",
        |group| Some(whole(group.logged.as_ref()?.commits)),
    ),
    by_group(
        "kafka_consumergroup_rewinds_total",
        "Commits that moved an offset back.",
        |group| Some(whole(group.logged.as_ref()?.rewinds)),
    ),
    family(
        "kafka_consumergroup_skipped_offsets_total",
        &["how"],
        "Offsets that the group will never read, by retention or by a reset.",
        CustomPerGroup(|group, _, out| {
            let Some(logged) = &group.logged else { return };
            for (how, count) in Skip::ALL.iter().zip(logged.skipped) {
                out.series(&[how.label()], whole(count));
            }
        }),
    ),
];
