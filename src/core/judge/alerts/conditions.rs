//! What must hold for each alert. docs/alerts.md gives the rules.

use super::{AlertKind, Alerts, storm};
use crate::core::base::time::Span;
use crate::core::judge::findings::FindingKind;
use crate::core::judge::measures::drift;
use crate::core::judge::status::Status;
use crate::core::judge::{GroupFacts, Subject, Verdict, Verdicts};

/// How far behind a group without a `max_lag` may be, beyond the pauses that are normal for it.
const DEFAULT_OBJECTIVE: Span = Span::from_mins(10);
/// A group that is falling behind alerts at this part of its objective.
const EARLY_PART: u32 = 4;
/// A loss can be over in a moment, and must last long enough to be scraped.
const LOSS_IS_TOLD_FOR: Span = Span::from_secs(90);
/// A reset has no recovery to end its alert.
const RESET_IS_TOLD_FOR: Span = Span::from_mins(15);
/// How long the shipped rules keep an alert without news of it.
const KEPT_BY_PROMETHEUS: Span = Span::from_mins(10);

/// An alert's condition, while it holds.
#[derive(Clone, Copy)]
pub struct Condition {
    pub hold: Span,
    /// For how long the log shows that it has held.
    pub logged_for: Span,
    /// Whether the log shows that it began before the latest rebalances.
    pub outlasts_rebalances: bool,
}

impl Condition {
    fn with_hold(hold: Span) -> Self {
        Self {
            hold,
            logged_for: Span::ZERO,
            outlasts_rebalances: false,
        }
    }
}

pub struct Conditions<'a> {
    pub group: &'a GroupFacts<'a>,
    pub verdicts: &'a Verdicts,
    pub alerts: &'a Alerts,
}

impl Conditions<'_> {
    pub fn check(&self, kind: AlertKind) -> Verdict<Condition> {
        use FindingKind::*;
        let usual = Condition::with_hold(kind.hold(self.group.rules));
        let by_findings = |kinds| {
            self.findings(kinds).map(|logged_for| Condition {
                logged_for,
                ..usual
            })
        };
        // KafkaConnectTaskFailed tells of that, for sources and sinks alike.
        let has_a_failed_task = || self.findings(&[FailedTask]).holds();
        match kind {
            AlertKind::Stopped | AlertKind::Behind
                if has_a_failed_task() && self.group.has_members() == Some(false) =>
            {
                Verdict::Clear
            }
            AlertKind::LosingData => self.is_losing_data().map(|()| usual),
            AlertKind::RetentionRisk => by_findings(&[RetentionRisk]),
            AlertKind::RebalanceStuck => by_findings(&[StuckRebalance]),
            AlertKind::OpenTransaction => by_findings(&[OpenTransaction]),
            AlertKind::Stalled => self.stall(usual),
            AlertKind::Stopped => self.standstill(Status::Stopped, usual),
            AlertKind::RebalanceStorm => self.storm(usual),
            AlertKind::Behind => self.is_behind().map(|()| self.unless_it_must_wait(usual)),
            AlertKind::NearPollLimit => self.unless_it_has_worse(by_findings(&[NearPollLimit])),
            AlertKind::Misconfigured => by_findings(&[
                MixedSubscriptions,
                AssignedNotSubscribed,
                UnassignedPartitions,
                DuplicateInstanceId,
                CompetingCommits,
            ]),
            AlertKind::OffsetsExpiring => by_findings(&[OffsetsExpiring]),
            AlertKind::SkippedOffsets => self.was_reset().map(|()| usual),
            AlertKind::CommitPastEnd => by_findings(&[CommitPastEnd]),
            AlertKind::LagUnknown => self.has_unknown_lag().map(|()| usual),
            AlertKind::NeverCommitted => by_findings(&[NeverCommitted]),
            AlertKind::CommitFlood => by_findings(&[CommitFlood]),
            AlertKind::Redeliveries => by_findings(&[RedeliveredRecords]),
        }
    }

    /// Holds, with the time since it began, while a status or a finding is raised and in sight.
    fn raised(&self, subject: Subject) -> Verdict<Span> {
        match self.verdicts.open.raised(subject) {
            Some(raised) if raised.is_unknown && self.group.is_blind() => Verdict::Unknown,
            Some(raised) => Verdict::Holds(self.group.now.since(raised.since.instant)),
            None => Verdict::clear_unless(!self.verdicts.is_clear(subject)),
        }
    }

    fn status(&self, status: Status) -> Verdict {
        self.raised(Subject::Status(status)).map(drop)
    }

    /// Holds if one of them is raised, with the longest time since one served its own hold.
    fn findings(&self, kinds: &[FindingKind]) -> Verdict<Span> {
        let each = kinds.iter().map(|&it| self.raised(Subject::Finding(it)));
        let longest = |lengths: Vec<Span>| lengths.into_iter().fold(Span::ZERO, Span::max);
        Verdict::from_iter(each).map(|lengths| longest(lengths) - self.group.rules.hold)
    }

    fn churn(&self) -> Verdict<Span> {
        self.findings(&[FindingKind::RebalanceStorm, FindingKind::MemberFlapping])
    }

    fn is_losing_data(&self) -> Verdict {
        let since_loss = self.group.last_loss_at.map(|at| self.group.now.since(at));
        match since_loss {
            Some(length) if length <= LOSS_IS_TOLD_FOR => Verdict::Holds(()),
            _ => self.status(Status::LosingData),
        }
    }

    fn was_reset(&self) -> Verdict {
        let since_reset = |at| self.group.now.broker_time().since(at);
        let length = self.group.last_reset_at.map(since_reset);
        Verdict::of(length.is_some_and(|length| length <= RESET_IS_TOLD_FOR))
    }

    /// For `stopped` and `stalled`. A group in a crash loop goes back and forth between the two, and
    /// that ends neither the hold nor the alert of the first.
    fn standstill(&self, status: Status, usual: Condition) -> Verdict<Condition> {
        let (other_status, other_alert) = match status {
            Status::Stopped => (Status::Stalled, AlertKind::Stalled),
            _ => (Status::Stopped, AlertKind::Stopped),
        };
        match self.status(status) {
            Verdict::Holds(()) => Verdict::Holds(Condition {
                logged_for: self.longest_wait() - self.longest_excuse(),
                outlasts_rebalances: self.stall_outlasts_rebalances(),
                ..usual
            }),
            _ if self.alerts.is_firing(other_alert) => Verdict::Clear,
            Verdict::Clear => Verdict::clear_unless(!self.status(other_status).is_clear()),
            Verdict::Unknown => Verdict::Unknown,
        }
    }

    /// A stall beside a storm is one incident. If the group stands still through the rebalances,
    /// this alert tells of it, as soon as the storm's would. If not, the storm's alert does.
    fn stall(&self, usual: Condition) -> Verdict<Condition> {
        self.standstill(Status::Stalled, usual).map(|mut stall| {
            if stall.outlasts_rebalances && self.churn().holds() {
                stall.hold = AlertKind::RebalanceStorm.hold(self.group.rules);
            } else if self.alerts.is_firing(AlertKind::RebalanceStorm) {
                stall.hold = Span::FOREVER;
            }
            stall
        })
    }

    fn storm(&self, usual: Condition) -> Verdict<Condition> {
        self.churn().and_then(|raised_for| {
            let Some(pace) = storm::pace(self.group) else {
                return Verdict::clear_unless(self.group.rebalances.is_none());
            };
            let pending = self.alerts.open.get(AlertKind::RebalanceStorm);
            let pending_for =
                pending.map_or(Span::ZERO, |it| self.group.now.since(it.since.instant));
            // Only a rebalance shows that it goes on, so it fires at the last one within its hold.
            // When it comes out from under a graver alert, that rebalance may be the cure.
            let was_covered = raised_for > pending_for + self.group.rules.refresh;
            let early_by = if was_covered {
                Span::ZERO
            } else {
                pace.longest_gap
            };
            let is_due = pace.has_just_rebalanced && pending_for + early_by >= usual.hold;
            let may_have_fired = !self.alerts.seen_clear.has(AlertKind::RebalanceStorm);
            let is_left_to_the_stall = self.alerts.open.get(AlertKind::Stalled).is_some()
                && self.stall_outlasts_rebalances();
            let may_fire = (is_due || may_have_fired) && !is_left_to_the_stall;
            let hold = if may_fire { Span::ZERO } else { Span::FOREVER };
            Verdict::Holds(Condition::with_hold(hold))
        })
    }

    fn longest_wait(&self) -> Span {
        let stuck = &self.group.measures.standstills.stuck;
        stuck.iter().map(|it| it.waited).fold(Span::ZERO, Span::max)
    }

    fn longest_excuse(&self) -> Span {
        let quiet_for = self.group.measures.quiet_for;
        quiet_for.unwrap_or(self.group.rules.status_window)
    }

    fn stall_outlasts_rebalances(&self) -> bool {
        self.findings(&[FindingKind::NoProgressLoop]).holds()
            || storm::has_churned_within(self.longest_wait(), self.group)
    }

    fn is_behind(&self) -> Verdict {
        let group = self.group;
        let max_lag = self.max_lag();
        // Whoever mutes a stopped group does not want this alert in its place.
        let may_stop = group
            .policy
            .is_some_and(|it| it.mutes(AlertKind::Stopped.label()));
        if may_stop && max_lag.is_none() && self.status(Status::Stopped).holds() {
            return Verdict::Clear;
        }

        let usual_pause = group.measures.quiet_for.unwrap_or_default();
        let mut limit = max_lag.unwrap_or(DEFAULT_OBJECTIVE + usual_pause);
        let is_falling_behind = self.status(Status::FallingBehind);
        if is_falling_behind.holds() {
            limit = limit / EARLY_PART;
        }
        match self.is_older_than(limit) {
            Verdict::Holds(()) if self.findings(&[FindingKind::RestoringState]).holds() => {
                Verdict::Unknown
            }
            Verdict::Clear if is_falling_behind.is_unknown() && self.may_have_fired_early() => {
                Verdict::clear_unless(!self.is_older_than(limit / EARLY_PART).is_clear())
            }
            other => other,
        }
    }

    /// After a restart or an outage, it takes minutes to see again that a group is falling behind.
    fn may_have_fired_early(&self) -> bool {
        let (alerts, kind) = (self.alerts, AlertKind::Behind);
        let may_be_kept =
            !alerts.seen_clear.has(kind) && self.group.measures.watched_for < KEPT_BY_PROMETHEUS;
        alerts.is_firing(kind) || alerts.lapsed.has(kind) || may_be_kept
    }

    fn is_older_than(&self, limit: Span) -> Verdict {
        let group = self.group;
        if group.topics.is_empty() {
            return Verdict::clear_unless(!group.is_seen);
        }
        let all = group.committed().chain(group.uncommitted());
        let each = all.map(
            |(_, committed)| match committed.age(group.rules, group.now) {
                Some(age) => Verdict::of(age > limit),
                None => Verdict::clear_unless(
                    !group.lag(committed).is_some_and(|it| it.may_be_nothing()),
                ),
            },
        );
        Verdict::from_iter(each).map(drop)
    }

    /// A pending alert that would cover it goes first, but its own hold runs on meanwhile.
    fn unless_it_must_wait(&self, usual: Condition) -> Condition {
        let mut graver = AlertKind::Behind.is_covered_by().iter();
        if graver.any(|&kind| self.alerts.open.get(kind).is_some()) {
            Condition::with_hold(Span::FOREVER)
        } else if self.has_lost_ground_for(usual.hold) {
            Condition::with_hold(Span::ZERO)
        } else {
            usual
        }
    }

    /// Rare commits show a loss of ground late, and may then show that the hold has been served.
    fn has_lost_ground_for(&self, hold: Span) -> bool {
        // A low point follows a commit, so it needs no allowance for the pauses between them.
        let limit = self.max_lag().unwrap_or(DEFAULT_OBJECTIVE) / EARLY_PART;
        let topics = self.group.topics.iter();
        let mut all = topics.filter_map(|it| drift::is_losing_ground(it, self.group).evidence());
        all.any(|rises| rises.took >= hold && rises.from_delay > Some(limit))
    }

    fn max_lag(&self) -> Option<Span> {
        self.group.policy?.max_lag
    }

    /// Long batches are no news in a group that falls behind or keeps losing members.
    fn unless_it_has_worse(&self, verdict: Verdict<Condition>) -> Verdict<Condition> {
        let has_worse = || self.status(Status::FallingBehind).holds() || self.churn().holds();
        match verdict {
            Verdict::Holds(_) if has_worse() => Verdict::Unknown,
            other => other,
        }
    }

    /// While lagtail is cut off, LagtailStale says so once for all groups.
    fn has_unknown_lag(&self) -> Verdict {
        let group = self.group;
        if !group.topics.iter().any(|topic| group.is_blind_on(topic)) {
            Verdict::Clear
        } else if group.is_cut_off {
            Verdict::Unknown
        } else {
            Verdict::Holds(())
        }
    }
}
