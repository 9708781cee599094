//! What can be wrong with a group. Each finding is one file, whose header is its row in
//! docs/findings.md.

mod assigned_not_subscribed;
mod blocked_partition;
mod commit_flood;
mod commit_past_end;
mod competing_commits;
mod duplicate_instance_id;
mod failed_task;
mod hot_partition;
mod idle_members;
mod member_flapping;
mod mixed_subscriptions;
mod near_poll_limit;
mod never_committed;
mod no_progress_loop;
mod off_by_one_commits;
mod offsets_expiring;
mod open_transaction;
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
                if self.blames_the_members() && are_members_stopped(group) {
                    return Verdict::Clear;
                }
                match self {
                    $(Self::$rule => check::<$file::$rule>(group)),+
                }
            }
        }
    };
}

findings! {
    failed_task::FailedTask,
    open_transaction::OpenTransaction,
    no_progress_loop::NoProgressLoop,
    duplicate_instance_id::DuplicateInstanceId,
    competing_commits::CompetingCommits,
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

impl FindingKind {
    fn blames_the_members(self) -> bool {
        matches!(
            self,
            Self::BlockedPartition | Self::Paused | Self::NeverCommitted
        )
    }
}

fn are_members_stopped(group: &GroupFacts) -> bool {
    let cause = group.measures.outside_cause.as_ref().evidence();
    cause.is_some_and(|it| it.stops_the_members())
}

/// Polling shows no loop, and that casts no doubt on the status.
pub(super) fn outside_cause(group: &GroupFacts) -> Verdict<Arc<dyn Rule>> {
    match FindingKind::NoProgressLoop.check(group) {
        Verdict::Holds(rule) => Verdict::Holds(rule),
        Verdict::Clear | Verdict::Unknown => FindingKind::OpenTransaction.check(group),
    }
}
