//! The families about a group's members and rebalances.

use std::collections::BTreeSet;

use super::Series::{CustomPerGroup, PerTopic};
use super::Value::Seconds;
use super::writer::{timestamp, whole};
use super::{Family, Snapshot, Writer, by_group, family};
use crate::core::group::view::GroupView;
use crate::core::members::membership::coverage;
use crate::core::members::rebalance::{Cause, Reason};

pub const FAMILIES: &[Family] = &[
    family(
        "kafka_consumergroup_info",
        &[
            "group_type",
            "protocol_type",
            "assignor",
            "offsets_partition",
        ],
        "1, with what kind of group this is.",
        CustomPerGroup(write_info),
    ),
    by_group(
        "kafka_consumergroup_coordinator",
        "The id of the broker that coordinates the group.",
        |group| group.coordinator.map(whole),
    ),
    by_group(
        "kafka_consumergroup_members",
        "Members of the group.",
        |group| Some(whole(group.membership.as_ref()?.members.len())),
    ),
    by_group(
        "kafka_consumergroup_idle_members",
        "Members that own nothing.",
        |group| group.idle_members.map(whole),
    ),
    by_group(
        "kafka_consumergroup_generation",
        "The classic generation, or the group epoch.",
        |group| group.logged.as_ref()?.generation.map(whole),
    ),
    family(
        "kafka_consumergroup_state",
        &["state"],
        "1 or 0 for each state that this type of group can have.",
        CustomPerGroup(|group, _, out| {
            let Some(membership) = &group.membership else {
                return;
            };
            let Some(current) = group.state else { return };
            for &state in membership.group_type.states() {
                out.series(&[state.label()], whole(state == current));
            }
        }),
    ),
    by_group(
        "kafka_consumergroup_rebalances_total",
        "Completed rebalances that leave members.",
        |group| Some(whole(group.rebalances?.rebalances())),
    ),
    family(
        "kafka_consumergroup_rebalance_causes_total",
        &["cause"],
        "Completed rebalances, by the first cause that fits.",
        CustomPerGroup(|group, _, out| {
            let Some(counters) = group.rebalances else {
                return;
            };
            for (cause, count) in Cause::ALL.iter().zip(counters.by_cause) {
                out.series(&[cause.label()], whole(count));
            }
        }),
    ),
    by_group(
        "kafka_consumergroup_members_joined_total",
        "Members that joined.",
        |group| Some(whole(group.rebalances?.joined)),
    ),
    family(
        "kafka_consumergroup_members_left_total",
        &["probable_reason"],
        "Members that left, by probable reason.",
        CustomPerGroup(|group, _, out| {
            let Some(counters) = group.rebalances else {
                return;
            };
            for (reason, count) in Reason::ALL.iter().zip(counters.left) {
                out.series(&[reason.label()], whole(count));
            }
        }),
    ),
    by_group(
        "kafka_consumergroup_partitions_moved_total",
        "Partitions that went from one owner to another.",
        |group| Some(whole(group.rebalances?.partitions_moved)),
    ),
    by_group(
        "kafka_consumergroup_last_rebalance_timestamp_seconds",
        "When the last rebalance completed.",
        |group| Some(timestamp(group.last_rebalance.as_ref()?.at.as_wall_time())),
    ),
    by_group(
        "kafka_consumergroup_last_rebalance_duration_seconds",
        "How long the last rebalance took, if that was observed.",
        |group| group.last_rebalance.as_ref()?.duration.map(Seconds),
    ),
    by_group(
        "kafka_consumergroup_rebalance_in_progress_seconds",
        "Age of the open rebalance, 0 if none.",
        |group| group.rebalancing_for.map(Seconds),
    ),
    by_group(
        "kafka_consumergroup_observed_rebalancing_seconds_total",
        "Time spent in the rebalances that were observed.",
        |group| Some(Seconds(group.rebalances?.time_rebalancing)),
    ),
    by_group(
        "kafka_consumergroup_rebalance_pause_seconds_total",
        "Time that moved partitions went unread, summed over partitions.",
        |group| {
            group
                .logged
                .as_ref()
                .and(group.rebalances)
                .map(|counters| Seconds(counters.pause))
        },
    ),
    family(
        "kafka_consumergroup_unassigned_partitions",
        &[],
        "Subscribed partitions owned by no member that subscribes to them.",
        PerTopic(|topic| topic.unassigned.map(whole)),
    ),
    family(
        "kafka_consumergroup_finding",
        &["finding"],
        "1 while a finding holds.",
        CustomPerGroup(|group, _, out| {
            for finding in &group.findings {
                out.series(&[finding.kind.label()], whole(1));
            }
        }),
    ),
    family(
        "kafka_consumergroup_partition_owner_info",
        &[
            "topic",
            "partition",
            "client_id",
            "client_host",
            "member_id",
        ],
        "1, with the member that owns the partition. Opt-in.",
        CustomPerGroup(write_owners),
    )
    .opt_in(),
];

fn write_info(group: &GroupView, _: &Snapshot, out: &mut Writer) {
    let Some(membership) = &group.membership else {
        return;
    };
    let partition = group
        .offsets_partition
        .map(|number| number.to_string())
        .unwrap_or_default();
    out.series(
        &[
            membership.group_type.label(),
            &membership.protocol_type,
            &membership.assignor,
            &partition,
        ],
        whole(1),
    );
}

fn write_owners(group: &GroupView, snapshot: &Snapshot, out: &mut Writer) {
    let Some(membership) = &group.membership else {
        return;
    };
    // An assignment is the client's own bytes, and may name a partition twice.
    let mut written = BTreeSet::new();
    for (topic, partition, member) in coverage::owners(membership, &snapshot.cluster) {
        let who = &member.who;
        let is_shown = group
            .topics
            .binary_search_by(|shown| shown.name.cmp(topic))
            .is_ok();
        let is_new = written.insert((topic, partition, &who.member_id));
        if is_shown && is_new {
            let who = out.hosts.identity(who);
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
