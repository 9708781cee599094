//! The `kafka_consumergroup_*` families.

use std::collections::BTreeSet;

use super::Source::{Group, GroupSet, Partition, Topic};
use super::Value::Seconds;
use super::writer::whole;
use super::{Family, LagLevel, Snapshot, Writer, family};
use crate::core::coverage;
use crate::core::rebalance::{Cause, Counters, Reason};
use crate::core::status::Status;
use crate::core::view::{GroupView, PartitionView, TopicView};

const fn by_partition(
    name: &'static str,
    help: &'static str,
    value: fn(&PartitionView) -> Option<super::Value>,
) -> Family {
    family(name, &[], help, Partition(value)).up_to(LagLevel::Partition)
}

const fn by_topic(
    name: &'static str,
    help: &'static str,
    value: fn(&TopicView) -> Option<super::Value>,
) -> Family {
    family(name, &[], help, Topic(value)).up_to(LagLevel::Topic)
}

const fn by_group(
    name: &'static str,
    help: &'static str,
    value: fn(&GroupView) -> Option<super::Value>,
) -> Family {
    family(name, &[], help, Group(value))
}

fn counters(group: &GroupView) -> Option<&Counters> {
    group.logged.as_ref()?.rebalances.as_ref()
}

#[rustfmt::skip]
pub const LAG: &[Family] = &[
    by_partition("kafka_consumergroup_current_offset", "The latest commit.",
        |it| it.commit().map(whole)),
    by_partition("kafka_consumergroup_lag", "The sampled high watermark minus the commit held when it was sampled, at least 0.",
        |it| it.lag().map(whole)),
    by_partition("kafka_consumergroup_lag_seconds", "Age of the oldest unread record, 0 when caught up.",
        |it| it.age().map(Seconds)),
    by_topic("kafka_consumergroup_current_offset_sum", "Sum of the commits over the topic.",
        |it| it.offset_sum.map(whole)),
    by_topic("kafka_consumergroup_lag_sum", "Sum of the lag over the topic.",
        |it| it.lag_sum.map(whole)),
    by_topic("kafka_consumergroup_max_lag_seconds", "The largest lag in seconds over the topic.",
        |it| it.max_age.map(Seconds)),
    by_topic("kafka_consumergroup_catch_up_seconds", "Lag divided by the rate at which it is shrinking; absent if it is not.",
        |it| it.catch_up.map(Seconds)),
    by_topic("kafka_consumergroup_lost_offsets", "Offsets that were deleted before they were read.",
        |it| it.lost.map(whole)),
    by_topic("kafka_consumergroup_unknown_lag_partitions", "Partitions with a commit and no usable end offset.",
        |it| (!it.partitions.is_empty()).then(|| whole(it.unknown_lag))),
    by_topic("kafka_consumergroup_uncommitted_partitions", "Partitions of a subscribed or committed topic that have no commit.",
        |it| it.uncommitted.map(whole)),
    by_topic("kafka_consumergroup_topic_subscribed", "Whether a member subscribes to the topic; absent without members.",
        |it| it.subscribed.map(whole)),
    by_topic("kafka_consumergroup_last_commit_timestamp_seconds", "When the group last committed to the topic.",
        |it| it.last_commit.map(Seconds)),
    by_group("kafka_consumergroup_group_lag", "Lag over all topics but those that a live group no longer subscribes to.",
        |it| it.lag().map(whole)),
    by_group("kafka_consumergroup_group_lag_seconds", "The largest lag in seconds over the same topics.",
        |it| it.max_age().map(Seconds)),
    by_group("kafka_consumergroup_group_unknown_lag_partitions", "Partitions of the same topics whose lag is unknown.",
        |it| it.unknown_lag().map(whole)),
    family("kafka_consumergroup_status", &["status"], "1 for the group's status, 0 for the rest.", GroupSet(|group, _, out| {
        for &it in Status::ALL.iter() { out.series(&[it.label()], group.status.map(|status| whole(status == it))); }
    })),
    by_group("kafka_consumergroup_commits_total", "Partition commits written.",
        |it| Some(whole(it.logged.as_ref()?.commits))),
    by_group("kafka_consumergroup_rewinds_total", "Commits that moved an offset back.",
        |it| Some(whole(it.logged.as_ref()?.rewinds))),
];

#[rustfmt::skip]
pub const MEMBERSHIP: &[Family] = &[
    family("kafka_consumergroup_info", &["group_type", "protocol_type", "assignor", "offsets_partition"],
        "1, with what kind of group this is.", GroupSet(info)),
    by_group("kafka_consumergroup_coordinator", "The id of the broker that coordinates the group.",
        |it| it.coordinator.map(whole)),
    by_group("kafka_consumergroup_members", "Members of the group.",
        |it| Some(whole(it.membership.as_ref()?.members.len()))),
    by_group("kafka_consumergroup_idle_members", "Members that own nothing.",
        |it| it.idle_members.map(whole)),
    by_group("kafka_consumergroup_generation", "The classic generation, or the group epoch.",
        |it| it.logged.as_ref()?.generation.map(whole)),
    family("kafka_consumergroup_state", &["state"], "1 or 0 for each state that this type of group can have.", GroupSet(|group, _, out| {
        let states = group.membership.iter().flat_map(|membership| membership.group_type.states());
        for &it in states { out.series(&[it.label()], group.state.map(|state| whole(state == it))); }
    })),
    by_group("kafka_consumergroup_rebalances_total", "Completed rebalances that leave members.",
        |it| Some(whole(counters(it)?.by_cause.iter().sum::<u64>()))),
    family("kafka_consumergroup_rebalance_causes_total", &["cause"], "Completed rebalances, by the first cause that fits.", GroupSet(|group, _, out| {
        for &it in Cause::ALL.iter() { out.series(&[it.label()], counters(group).map(|all| whole(all.by_cause[it as usize]))); }
    })),
    by_group("kafka_consumergroup_members_joined_total", "Members that joined.",
        |it| Some(whole(counters(it)?.joined))),
    family("kafka_consumergroup_members_left_total", &["probable_reason"], "Members that left, by probable reason.", GroupSet(|group, _, out| {
        for &it in Reason::ALL.iter() { out.series(&[it.label()], counters(group).map(|all| whole(all.left[it as usize]))); }
    })),
    by_group("kafka_consumergroup_partitions_moved_total", "Partitions that went from one owner to another.",
        |it| Some(whole(counters(it)?.moved))),
    by_group("kafka_consumergroup_last_rebalance_timestamp_seconds", "When the last rebalance completed.",
        |it| Some(Seconds(it.logged.as_ref()?.last_rebalance.as_ref()?.at))),
    by_group("kafka_consumergroup_last_rebalance_duration_seconds", "How long the last rebalance took, if that was observed.",
        |it| it.logged.as_ref()?.last_rebalance.as_ref()?.duration.map(Seconds)),
    by_group("kafka_consumergroup_rebalance_in_progress_seconds", "Age of the open rebalance, 0 if none.",
        |it| it.rebalancing_for.map(Seconds)),
    by_group("kafka_consumergroup_observed_rebalancing_seconds_total", "Time spent in the rebalances that were observed.",
        |it| Some(Seconds(counters(it)?.observed))),
    family("kafka_consumergroup_unassigned_partitions", &[], "Subscribed partitions owned by no member that subscribes to them.",
        Topic(|it| it.unassigned.map(whole))),
    family("kafka_consumergroup_finding", &["finding"], "1 while a finding holds.", GroupSet(|group, _, out| {
        for finding in group.findings.iter() { out.series(&[finding.kind.label()], whole(1)); }
    })),
    Family {
        opt_in: true,
        ..family("kafka_consumergroup_partition_owner_info", &["topic", "partition", "client_id", "client_host", "member_id"],
            "1, with the member that owns the partition. Opt-in.", GroupSet(owners))
    },
];

fn info(group: &GroupView, _: &Snapshot, out: &mut Writer) {
    let Some(it) = &group.membership else { return };
    let partition = group
        .offsets_partition
        .map(|number| number.to_string())
        .unwrap_or_default();
    out.series(
        &[
            it.group_type.label(),
            &it.protocol_type,
            &it.assignor,
            &partition,
        ],
        whole(1),
    );
}

fn owners(group: &GroupView, snapshot: &Snapshot, out: &mut Writer) {
    let shown = |topic: &str| {
        group
            .topics
            .binary_search_by(|it| (*it.name).cmp(topic))
            .is_ok()
    };
    let owners = group
        .membership
        .iter()
        .flat_map(|membership| coverage::owners(membership, &snapshot.cluster));
    // An assignment is the client's own bytes, and may name a partition twice.
    let mut seen = BTreeSet::new();
    for (topic, partition, member) in owners.filter(|(topic, ..)| shown(topic)) {
        let who = &member.who;
        if seen.insert((topic, partition, &who.member_id)) {
            out.series(
                &[
                    topic,
                    &partition.to_string(),
                    &who.client_id,
                    &who.client_host,
                    &who.member_id,
                ],
                whole(1),
            );
        }
    }
}
