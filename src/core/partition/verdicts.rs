//! A group's status and findings, and the policy by which they are judged.

use std::sync::Arc;

use super::Context;
use crate::core::findings::{self, Finding, FindingInput};
use crate::core::lag::offsets::{Offsets, TopicOffsets};
use crate::core::lag::rhythm;
use crate::core::lag::status::{self, Status, StatusInput};
use crate::core::membership::Membership;
use crate::core::policy::GroupPolicy;
use crate::core::rebalance::Tracker;
use crate::core::time::{Instant, Span};

/// What may be served of a group, for judging it by.
pub struct Subject<'a> {
    pub offsets: &'a Offsets,
    pub uncommitted: &'a Offsets,
    pub membership: Option<&'a Membership>,
    pub tracker: &'a Tracker,
    pub may_use_log: bool,
}

/// The outcome of the latest look at one group.
#[derive(Default)]
pub struct Verdicts {
    status: Option<Status>,
    findings: Vec<Arc<Finding>>,
    /// How long it may stand still, if that is longer than a window.
    quiet_for: Option<Span>,
    policy: Option<Arc<GroupPolicy>>,
    policy_version: u32,
    first_look: Option<Instant>,
}

impl Verdicts {
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    pub fn raised_findings(&self) -> Vec<Arc<Finding>> {
        self.findings
            .iter()
            .filter(|finding| finding.raised)
            .cloned()
            .collect()
    }

    pub fn quiet_for(&self) -> Option<Span> {
        self.quiet_for
    }

    pub fn policy(&self) -> Option<Arc<GroupPolicy>> {
        self.policy.clone()
    }

    pub fn follow_policies(&mut self, name: &str, context: &Context) {
        if self.policy_version != context.policies.version() {
            self.policy_version = context.policies.version();
            self.policy = context.policies.resolve(name).map(Arc::new);
        }
    }

    /// Nothing current is known of the group, so nothing is said of it.
    pub fn withdraw(&mut self) {
        self.status = None;
        self.findings.clear();
        self.first_look = None;
    }

    pub fn judge(&mut self, subject: &Subject, context: &Context) {
        let Context {
            cluster,
            rules,
            now,
            ..
        } = *context;
        let is_first_look = self.first_look.is_none();
        let first_look = *self.first_look.get_or_insert(now.instant);
        let history = subject.may_use_log.then(|| subject.tracker.history());

        let counts_against_it = |topic: &&TopicOffsets| {
            let subscribed = subject
                .membership
                .and_then(|membership| membership.subscribes_to(topic.name()));
            subscribed != Some(false)
                && topic.is_current(cluster)
                && !cluster.denied.contains(topic.name())
        };
        let topics: Vec<_> = subject
            .offsets
            .topics()
            .iter()
            .filter(counts_against_it)
            .collect();
        let uncommitted: Vec<_> = subject
            .uncommitted
            .topics()
            .iter()
            .filter(counts_against_it)
            .collect();

        let by_policy = self.policy.as_ref().and_then(|policy| policy.quiet_for);
        let as_a_job =
            history.and_then(|history| rhythm::patience_for_job(history, now.broker_time()));
        let patience = rules
            .status_window
            .max(by_policy.max(as_a_job).unwrap_or_default());
        let by_rhythms = topics
            .iter()
            .flat_map(|topic| topic.committed())
            .filter_map(|committed| committed.rhythm().patience());
        let longest_patience = by_rhythms.fold(patience, Span::max);
        self.quiet_for = (longest_patience > rules.status_window).then_some(longest_patience);

        self.status = status::judge(&StatusInput {
            topics: &topics,
            uncommitted: &uncommitted,
            has_members: subject
                .membership
                .map(|membership| !membership.members.is_empty()),
            patience,
            longest_patience,
            watched_for: now.since(first_look),
            rules,
            now,
        });

        let Some(membership) = subject.membership else {
            self.findings.clear();
            return;
        };
        let state = subject.tracker.state(membership, rules, now);
        let input = FindingInput {
            membership,
            offsets: subject.offsets,
            uncommitted: subject.uncommitted,
            history,
            rebalancing_for: state.map(|(_, open_for)| open_for),
            patience,
            is_first_look,
            cluster,
            rules,
            now,
        };
        self.findings = findings::advance(&self.findings, &input);
    }
}
