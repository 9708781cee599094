//! A group's status and findings, and the policy by which they are judged.

use std::sync::Arc;

use super::Context;
use super::subject::{CountedTopics, Subject};
use super::workload::Workload;
use crate::core::cluster::samples::Samples;
use crate::core::diagnosis::explanation::{self, Explanation, Grounds};
use crate::core::diagnosis::outlook::Outlook;
use crate::core::diagnosis::{Diagnosis, catch_up, headroom};
use crate::core::findings::{self, Finding, FindingInput};
use crate::core::lag::offsets::TopicOffsets;
use crate::core::lag::readers::{Reader, if_all_timed};
use crate::core::lag::rhythm;
use crate::core::lag::status::{self, Judgement, Status, StatusInput};
use crate::core::policy::GroupPolicy;
use crate::core::time::{Instant, Span};

/// What all the groups of one offsets partition share when they are judged.
pub struct Surroundings<'a> {
    pub may_use_log: bool,
    pub coordinator: Option<i32>,
    pub commits_per_second: f64,
    pub samples: &'a Samples,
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
    /// How long records may wait on any of its partitions.
    patience: Span,
    workload: Workload,
    outlook: Outlook,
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

    pub fn outlook(&self) -> &Outlook {
        &self.outlook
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
        self.workload = Workload::default();
        self.outlook = Outlook::default();
    }

    pub fn judge(&mut self, subject: Subject, samples: &Samples, context: &Context) {
        let Context {
            cluster,
            rules,
            now,
            ..
        } = *context;
        let is_first_look = self.first_look.is_none();
        self.first_look.get_or_insert(now.instant);

        let topics = subject.counted_topics(context);
        self.learn_patience(&subject, &topics.committed, context);
        let judgement = self.judge_status(&subject, &topics, context);
        self.status = judgement.status;

        let membership = subject.membership.as_ref();
        let state = membership.and_then(|known| subject.tracker.state(known, rules, now));
        let is_rebalancing = state.is_some_and(|(state, _)| state.is_rebalancing());
        self.workload.follow(membership, is_rebalancing, now);

        let mut readers = Vec::new();
        if self.is_worth_measuring(&subject, &topics.committed, context) {
            readers = subject.readers(&topics.committed, context);
        }
        let period = subject.offsets.period();
        let is_steady = period.is_some_and(|period| self.workload.is_steady_over(period))
            && !if_all_timed(&readers).is_empty();
        self.workload.learn(&readers, is_steady, now);
        self.outlook = self.look_ahead(&subject, &topics.committed, &readers, samples, context);

        let Some(membership) = membership else {
            self.findings.clear();
            return;
        };
        let input = FindingInput {
            membership,
            offsets: subject.offsets,
            uncommitted: subject.uncommitted,
            redeliveries: subject.redeliveries,
            history: subject.history(),
            rebalancing_for: state.map(|(_, open_for)| open_for),
            patience: self.patience,
            is_first_look,
            diagnosis: Diagnosis {
                group: subject.name,
                judgement: &judgement,
                readers: &readers,
                is_steady,
                has_settled: self
                    .workload
                    .has_been_steady_for(rules.status_window / 2, now),
                commit_gaps: self.workload.commit_gaps(),
                outlook: &self.outlook,
                commit_load: subject.commit_load,
            },
            cluster,
            rules,
            now,
        };
        self.findings = findings::advance(&self.findings, &input);
    }

    /// Only a person reads this, so it is worked out when one asks.
    pub fn explain(&self, subject: &Subject, context: &Context) -> Option<Explanation> {
        let topics = subject.counted_topics(context);
        let judgement = self.judge_status(subject, &topics, context);
        explanation::explain(&Grounds {
            status: self.status?,
            stuck: &judgement.stuck,
            topics: &topics.committed,
            readers: if_all_timed(&subject.readers(&topics.committed, context)),
            membership: subject
                .membership
                .as_deref()
                .filter(|_| subject.has_sole_owners()),
            cluster: context.cluster,
            rules: context.rules,
            now: context.now,
        })
    }

    fn learn_patience(&mut self, subject: &Subject, topics: &[&TopicOffsets], context: &Context) {
        let window = context.rules.status_window;
        let by_policy = self.policy.as_ref().and_then(|policy| policy.quiet_for);
        let as_a_job = subject
            .history()
            .and_then(|history| rhythm::patience_for_job(history, context.now.broker_time()));
        self.patience = window.max(by_policy.max(as_a_job).unwrap_or_default());

        let by_rhythms = topics
            .iter()
            .flat_map(|topic| topic.committed())
            .filter_map(|committed| committed.rhythm().patience());
        let longest = by_rhythms.fold(self.patience, Span::max);
        self.quiet_for = (longest > window).then_some(longest);
    }

    fn judge_status<'a>(
        &self,
        subject: &Subject,
        topics: &'a CountedTopics,
        context: &Context<'a>,
    ) -> Judgement<'a> {
        let now = context.now;
        status::judge(&StatusInput {
            topics: &topics.committed,
            uncommitted: &topics.uncommitted,
            has_members: subject.has_members(),
            patience: self.patience,
            longest_patience: self.quiet_for.unwrap_or(self.patience),
            watched_for: self.first_look.map_or(Span::ZERO, |at| now.since(at)),
            rules: context.rules,
            now,
        })
    }

    /// Most groups are caught up or long dead, and sorting their partitions by owner is wasted.
    fn is_worth_measuring(
        &self,
        subject: &Subject,
        topics: &[&TopicOffsets],
        context: &Context,
    ) -> bool {
        let Context { rules, now, .. } = *context;
        let offsets = || topics.iter().flat_map(|topic| topic.committed());
        let is_alive = subject.has_members() == Some(true)
            || offsets()
                .any(|committed| committed.travel().is_some_and(|travel| travel.read() > 0));
        let is_behind = || {
            offsets().any(|committed| {
                committed.age(rules, now) >= Some(rules.status_window / 8)
                    || committed
                        .travel()
                        .is_some_and(|travel| travel.had_a_backlog())
            })
        };
        is_alive && (self.workload.knows_a_pace() || is_behind())
    }

    fn look_ahead(
        &self,
        subject: &Subject,
        topics: &[&TopicOffsets],
        readers: &[Reader],
        samples: &Samples,
        context: &Context,
    ) -> Outlook {
        let Context { rules, now, .. } = *context;
        let mut outlook = Outlook {
            expiry: subject.expiry.clone(),
            ..Outlook::default()
        };
        // Writes to a partition without a commit are in no rate.
        let mut baselines = subject
            .uncommitted
            .topics()
            .iter()
            .flat_map(|topic| topic.committed());
        if !baselines.any(|baseline| baseline.waiting_since().is_some()) {
            outlook.members_needed = self.workload.members_needed(readers);
        }
        for topic in topics {
            if let Some(length) = catch_up::estimate(topic, if_all_timed(readers), rules) {
                outlook.catch_ups.push((topic.name().clone(), length));
            }
            if let Some(samples) = samples.topic(topic.name())
                && let Some(headroom) =
                    headroom::measure(topic, samples, subject.offsets.period(), rules, now)
            {
                outlook.headrooms.reserve_exact(1);
                outlook.headrooms.push(headroom);
            }
        }
        outlook
    }
}
