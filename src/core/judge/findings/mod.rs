//! What can be wrong with a group. Each finding is one file, whose header is its row in
//! docs/findings.md.

mod assigned_not_subscribed;
mod blocked_partition;
mod commit_flood;
mod commit_past_end;
mod failed_task;
mod hot_partition;
mod idle_members;
mod member_flapping;
mod mixed_subscriptions;
mod near_poll_limit;
mod never_committed;
mod off_by_one_commits;
mod offsets_expiring;
mod paused;
mod rebalance_storm;
mod redelivered_records;
mod restoring_state;
mod retention_risk;
mod slow_member;
mod stuck_rebalance;
mod unassigned_partitions;
mod under_provisioned;

use std::sync::Arc;

use super::{GroupFacts, Rule, Verdict, check};

/// A finding's name, for users, is that of its file.
macro_rules! findings {
    ($($file:ident::$rule:ident,)+) => {
        /// What can be wrong with a group.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum FindingKind {
            $($rule),+
        }

        impl FindingKind {
            pub const ALL: &[Self] = &[$(Self::$rule),+];

            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$rule => stringify!($file)),+
                }
            }

            pub(super) fn check(self, group: &GroupFacts) -> Verdict<Arc<dyn Rule>> {
                match self {
                    $(Self::$rule => check::<$file::$rule>(group)),+
                }
            }
        }
    };
}

findings! {
    failed_task::FailedTask,
    mixed_subscriptions::MixedSubscriptions,
    assigned_not_subscribed::AssignedNotSubscribed,
    rebalance_storm::RebalanceStorm,
    member_flapping::MemberFlapping,
    stuck_rebalance::StuckRebalance,
    idle_members::IdleMembers,
    unassigned_partitions::UnassignedPartitions,
    never_committed::NeverCommitted,
    commit_past_end::CommitPastEnd,
    off_by_one_commits::OffByOneCommits,
    blocked_partition::BlockedPartition,
    paused::Paused,
    restoring_state::RestoringState,
    hot_partition::HotPartition,
    slow_member::SlowMember,
    under_provisioned::UnderProvisioned,
    near_poll_limit::NearPollLimit,
    retention_risk::RetentionRisk,
    offsets_expiring::OffsetsExpiring,
    commit_flood::CommitFlood,
    redelivered_records::RedeliveredRecords,
}
