//! Misconfigurations and bad patterns, each with its evidence and what to change.

mod assignments;
mod blocked;
mod churn;
mod commits;
mod losses;
mod redeliveries;
mod stuck;
mod throughput;

use std::collections::VecDeque;
use std::sync::Arc;

use super::cluster::Cluster;
use super::diagnosis::Diagnosis;
use super::labelled;
use super::lag::offsets::Offsets;
use super::lag::readers::Reader;
use super::membership::Membership;
use super::rebalance::Rebalance;
use super::rules::Rules;
use super::share::Redelivery;
use super::time::{Now, Span};

const MAX_EVIDENCE: usize = 20;

labelled! {
    /// What can be wrong with a group. docs/status.md, behind.md and rebalancing.md describe them.
    FindingKind {
        MixedSubscriptions = "mixed_subscriptions",
        AssignedNotSubscribed = "assigned_not_subscribed",
        RebalanceStorm = "rebalance_storm",
        MemberFlapping = "member_flapping",
        StuckRebalance = "stuck_rebalance",
        IdleMembers = "idle_members",
        UnassignedPartitions = "unassigned_partitions",
        NeverCommitted = "never_committed",
        CommitPastEnd = "commit_past_end",
        OffByOneCommits = "off_by_one_commits",
        BlockedPartition = "blocked_partition",
        HotPartition = "hot_partition",
        SlowMember = "slow_member",
        UnderProvisioned = "under_provisioned",
        NearPollLimit = "near_poll_limit",
        RetentionRisk = "retention_risk",
        OffsetsExpiring = "offsets_expiring",
        CommitFlood = "commit_flood",
        RedeliveredRecords = "redelivered_records",
    }
}

/// Something that is wrong with a group now.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub since: Now,
    pub evidence: Vec<String>,
    pub advice: &'static str,
    /// False while it waits out its hold time.
    pub raised: bool,
}

/// All that is known of a group when its findings are judged.
#[derive(Clone, Copy)]
pub struct FindingInput<'a> {
    pub membership: &'a Membership,
    pub offsets: &'a Offsets,
    /// The stand-ins for the commits that owned partitions lack.
    pub uncommitted: &'a Offsets,
    pub redeliveries: &'a [Redelivery],
    /// Oldest first. `None` where the log is not served.
    pub history: Option<&'a VecDeque<Arc<Rebalance>>>,
    pub rebalancing_for: Option<Span>,
    /// How long records may wait.
    pub patience: Span,
    /// Whether nothing is known of earlier findings, as after a start.
    pub is_first_look: bool,
    pub diagnosis: Diagnosis<'a>,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    pub now: Now,
}

impl<'a> FindingInput<'a> {
    /// Empty unless each rate is that of one member throughout.
    fn settled_readers(&self) -> &'a [Reader<'a>] {
        if self.diagnosis.is_steady {
            self.diagnosis.readers
        } else {
            &[]
        }
    }

    /// Those that had ended by `now`, oldest first.
    fn rebalances(&self) -> impl Iterator<Item = &'a Rebalance> + use<'a> {
        // The brokers' clocks may be a little ahead.
        let limit = self.now.broker_time() + Span::from_secs(5);
        let history = self.history.into_iter().flatten().map(AsRef::as_ref);
        history.filter(move |rebalance| rebalance.at <= limit)
    }
}

/// What one look at a group shows. With no evidence, nothing is wrong.
#[derive(Default)]
struct Detection {
    evidence: Vec<String>,
    advice: &'static str,
}

impl FindingKind {
    fn detect(self, input: &FindingInput) -> Detection {
        match self {
            Self::MixedSubscriptions => assignments::mixed_subscriptions(input),
            Self::AssignedNotSubscribed => assignments::assigned_not_subscribed(input),
            Self::RebalanceStorm => churn::storm(input),
            Self::MemberFlapping => churn::flapping(input),
            Self::StuckRebalance => stuck::stuck_rebalance(input),
            Self::IdleMembers => assignments::idle_members(input),
            Self::UnassignedPartitions => assignments::unassigned_partitions(input),
            Self::NeverCommitted => commits::never_committed(input),
            Self::CommitPastEnd => commits::commit_past_end(input),
            Self::OffByOneCommits => commits::off_by_one_commits(input),
            Self::BlockedPartition => blocked::blocked_partition(input),
            Self::HotPartition => throughput::hot_partition(input),
            Self::SlowMember => throughput::slow_member(input),
            Self::UnderProvisioned => throughput::under_provisioned(input),
            Self::NearPollLimit => throughput::near_poll_limit(input),
            Self::RetentionRisk => losses::retention_risk(input),
            Self::OffsetsExpiring => losses::offsets_expiring(input),
            Self::CommitFlood => commits::commit_flood(input),
            Self::RedeliveredRecords => redeliveries::redelivered_records(input),
        }
    }

    /// Whether the log shows that it already held at an earlier time.
    fn held_at(self, earlier: Now, input: &FindingInput) -> bool {
        let time = earlier.broker_time();
        match self {
            Self::RebalanceStorm | Self::MemberFlapping => !self
                .detect(&FindingInput {
                    now: earlier,
                    ..*input
                })
                .evidence
                .is_empty(),
            Self::MixedSubscriptions | Self::AssignedNotSubscribed | Self::IdleMembers => {
                let last = input.history.and_then(VecDeque::back);
                last.is_some_and(|rebalance| rebalance.at <= time) && input.membership.converged
            }
            Self::CommitPastEnd => {
                commits::past_the_end(input).any(|(_, committed, _)| committed.moved_at() <= time)
            }
            // The log does not say when a partition was added, or when a record was written.
            Self::UnassignedPartitions | Self::NeverCommitted | Self::OffByOneCommits => false,
            // These rest on lagtail's own measurements, or are raised at once.
            Self::StuckRebalance
            | Self::BlockedPartition
            | Self::HotPartition
            | Self::SlowMember
            | Self::UnderProvisioned
            | Self::NearPollLimit
            | Self::RetentionRisk
            | Self::OffsetsExpiring
            | Self::CommitFlood
            | Self::RedeliveredRecords => false,
        }
    }

    /// Whether its rule has a wait of its own, or warns of something that will not wait.
    fn is_raised_at_once(self) -> bool {
        matches!(
            self,
            Self::StuckRebalance
                | Self::BlockedPartition
                | Self::NearPollLimit
                | Self::RetentionRisk
                | Self::OffsetsExpiring
                | Self::RedeliveredRecords
        )
    }

    /// Whether its evidence changes as it goes on.
    fn is_pattern(self) -> bool {
        !matches!(
            self,
            Self::MixedSubscriptions
                | Self::AssignedNotSubscribed
                | Self::IdleMembers
                | Self::UnassignedPartitions
        )
    }
}

/// The findings that hold now, given those that held at the last look.
pub fn advance(previous: &[Arc<Finding>], input: &FindingInput) -> Vec<Arc<Finding>> {
    let hold_ago = input.now - input.rules.hold;
    let mut findings = Vec::new();
    for &kind in FindingKind::ALL {
        let Detection {
            mut evidence,
            advice,
        } = kind.detect(input);
        if evidence.is_empty() {
            continue;
        }
        evidence.truncate(MAX_EVIDENCE);

        let since = match previous.iter().find(|finding| finding.kind == kind) {
            Some(earlier)
                if earlier.raised || kind.is_pattern() || earlier.evidence == evidence =>
            {
                earlier.since
            }
            None if input.is_first_look && kind.held_at(hold_ago, input) => hold_ago,
            // Each step of a rolling deploy changes who is involved, which starts the hold again.
            _ => input.now,
        };
        let raised = kind.is_raised_at_once() || input.now.since(since.instant) >= input.rules.hold;
        findings.push(Arc::new(Finding {
            kind,
            since,
            evidence,
            advice,
            raised,
        }));
    }
    findings
}
