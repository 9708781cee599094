//! The families about what a group needs, and what it is about to lose.

use super::Series::PerTopic;
use super::Value::Seconds;
use super::writer::{timestamp, whole};
use super::{Family, LagLevel, by_group, family};

pub const FAMILIES: &[Family] = &[
    by_group(
        "kafka_consumergroup_members_needed",
        "Members that would keep up, at the pace that they have shown under a backlog.",
        |group| group.members_needed.map(whole),
    ),
    family(
        "kafka_consumergroup_retention_headroom_seconds",
        &[],
        "Time until retention may delete the oldest unread record.",
        PerTopic(|topic| topic.headroom.map(Seconds)),
    )
    .up_to(LagLevel::Topic),
    by_group(
        "kafka_consumergroup_offsets_expiry_timestamp_seconds",
        "When the broker may first delete one of the group's offsets.",
        |group| Some(timestamp(group.offsets_expire_at?.as_wall_time())),
    ),
];
