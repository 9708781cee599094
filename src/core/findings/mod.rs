//! Misconfigurations and bad patterns, each with its evidence and what to change.

mod assignments;
mod churn;
mod stuck;

use std::collections::VecDeque;
use std::sync::Arc;

use super::cluster::Cluster;
use super::labelled;
use super::membership::Membership;
use super::rebalance::Rebalance;
use super::rules::Rules;
use super::time::{Now, Span};

const MAX_EVIDENCE: usize = 20;

labelled! {
    /// What can be wrong with a group. docs/rebalancing.md describes each.
    FindingKind {
        MixedSubscriptions = "mixed_subscriptions",
        AssignedNotSubscribed = "assigned_not_subscribed",
        RebalanceStorm = "rebalance_storm",
        MemberFlapping = "member_flapping",
        StuckRebalance = "stuck_rebalance",
        IdleMembers = "idle_members",
        UnassignedPartitions = "unassigned_partitions",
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
pub struct FindingInput<'a> {
    pub membership: &'a Membership,
    /// Oldest first. `None` where the log is not served.
    pub history: Option<&'a VecDeque<Arc<Rebalance>>>,
    pub rebalancing_for: Option<Span>,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
    pub now: Now,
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
        }
    }

    /// Whether it is about a stretch of time, so that its evidence changes as it goes on.
    fn is_pattern(self) -> bool {
        matches!(
            self,
            Self::RebalanceStorm | Self::MemberFlapping | Self::StuckRebalance
        )
    }
}

/// The findings that hold now, given those that held at the last look.
pub fn advance(previous: &[Arc<Finding>], input: &FindingInput) -> Vec<Arc<Finding>> {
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
            // Each step of a rolling deploy changes who is involved, which starts the hold again.
            _ => input.now,
        };
        // A stuck rebalance has had its own wait.
        let raised = kind == FindingKind::StuckRebalance
            || input.now.since(since.instant) >= input.rules.hold;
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
