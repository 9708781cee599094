//! Judges a group: its facts are measured, each rule gives its verdict, and the verdicts' lifecycles
//! give the status, the findings, the alerts and their events.

pub mod alerts;
#[cfg(test)]
mod examples;
mod facts;
pub mod findings;
pub mod habits;
mod lifecycle;
pub mod measures;
mod rule;
pub mod status;

use std::sync::Arc;

use self::alerts::Alerts;
pub use self::facts::{CommitLoad, GroupFacts, Recollection};
use self::findings::FindingKind;
use self::lifecycle::{Hold, Lifecycles, Timing, Transition};
use self::measures::{Memory, Outlook};
pub use self::rule::{Rule, Verdict};
use self::status::Status;
use crate::core::base::events::{Event, EventKind};
use crate::core::base::humanize::gist;
use crate::core::base::time::{Instant, Now};
use crate::core::cluster::context::Context;
use crate::core::cluster::policy::GroupPolicy;
use crate::core::cluster::samples::Samples;

/// Five minutes by default: a verdict outlasts a broker's restart, but not an outage.
const LAPSES_WHEN_BLIND_PERCENT: u32 = 250;
/// Fifteen by default: after a rebalance, a group with long batches can take that to show its rates.
const LAPSES_IN_DOUBT_PERCENT: u32 = 750;
/// The first verdicts take this many refreshes, since they wait for probes.
const REFRESHES_TO_START: u32 = 3;

/// A finding that is raised.
#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub since: Now,
    pub rule: Arc<dyn Rule>,
}

/// What a rule is about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Status(Status),
    Finding(FindingKind),
}

impl Subject {
    fn bit(self) -> u64 {
        match self {
            Self::Status(status) => 1 << status as usize,
            Self::Finding(kind) => 1 << (Status::ALL.len() + kind as usize),
        }
    }
}

/// The conditions of the status, and the findings.
#[derive(Default)]
struct Verdicts {
    open: Lifecycles<Subject, Arc<dyn Rule>>,
    /// A bit for each subject that was clear at the latest look.
    clear: u64,
}

impl Verdicts {
    fn advance(
        &mut self,
        subject: Subject,
        verdict: Verdict<Arc<dyn Rule>>,
        timing: Timing,
    ) -> Option<Transition> {
        self.clear &= !subject.bit();
        if verdict.is_clear() {
            self.clear |= subject.bit();
        }
        let with_its_hold = verdict.map(|rule| (rule.clone(), rule.hold()));
        self.open.advance(subject, with_its_hold, timing)
    }

    fn is_clear(&self, subject: Subject) -> bool {
        self.clear & subject.bit() != 0
    }
}

/// The verdicts on one group, and what is remembered for the next look.
#[derive(Default)]
pub struct Judge {
    verdicts: Verdicts,
    alerts: Alerts,
    status: Option<Status>,
    /// What the last event said of the status. `Some(None)` is that it is no longer known.
    told_status: Option<Option<Status>>,
    /// Whether it was created while lagtail watched, so that nothing of it is old.
    is_new: bool,
    first_look: Option<Instant>,
    policy: Option<Arc<GroupPolicy>>,
    policy_version: u32,
    memory: Memory,
}

impl Judge {
    pub fn status(&self) -> Option<Status> {
        self.status
    }

    /// `None` unless the status is bad.
    pub fn explanation(&self) -> Option<Arc<dyn Rule>> {
        let raised = self.verdicts.open.raised(Subject::Status(self.status?))?;
        Some(raised.rule.clone())
    }

    pub fn findings(&self) -> Vec<Finding> {
        let raised = FindingKind::ALL.iter().filter_map(|&kind| {
            let raised = self.verdicts.open.raised(Subject::Finding(kind))?;
            Some(Finding {
                kind,
                since: raised.since,
                rule: raised.rule.clone(),
            })
        });
        raised.collect()
    }

    pub fn raised_since(&self, kind: FindingKind) -> Option<Instant> {
        Some(
            self.verdicts
                .open
                .raised(Subject::Finding(kind))?
                .since
                .instant,
        )
    }

    pub fn unknown_findings(&self) -> Vec<FindingKind> {
        let mut kinds = FindingKind::ALL.to_vec();
        kinds.retain(|&kind| !self.verdicts.is_clear(Subject::Finding(kind)));
        kinds.retain(|&kind| self.verdicts.open.raised(Subject::Finding(kind)).is_none());
        kinds
    }

    pub fn alerts(&self) -> &Alerts {
        &self.alerts
    }

    pub fn outlook(&self) -> &Outlook {
        &self.memory.outlook
    }

    /// Offsets a second that a member reads of this topic when it has no time to spare.
    pub fn pace_on(&self, topic: &str) -> Option<f64> {
        self.memory.pace_on(topic)
    }

    pub fn policy(&self) -> Option<Arc<GroupPolicy>> {
        self.policy.clone()
    }

    pub fn note_creation(&mut self) {
        self.is_new = true;
        self.alerts.note_creation();
    }

    pub fn judge(&mut self, group: GroupFacts, samples: &Samples, context: &Context) {
        if self.policy_version != context.policies.version() {
            self.policy_version = context.policies.version();
            self.policy = context.policies.resolve(group.name).map(Arc::new);
        }
        if self.first_look.is_none() && !group.is_seen {
            return;
        }
        let first_look = *self.first_look.get_or_insert(group.now.instant);
        let policy = self.policy.clone();
        let mut group = GroupFacts {
            policy: policy.as_deref(),
            recalled: group.recalled.filter(|_| !self.is_new),
            ..group
        };
        self.memory
            .measure(&mut group, first_look, samples, context.outage_at);
        group.measures.outside_cause = findings::outside_cause(&group);

        let percent_of_a_window = if group.is_blind() {
            LAPSES_WHEN_BLIND_PERCENT
        } else {
            LAPSES_IN_DOUBT_PERCENT
        };
        let timing = Timing {
            now: group.now,
            hold: group.rules.hold,
            lapses_after: group.rules.status_window * percent_of_a_window / 100,
        };
        self.judge_status(&group, timing, context);
        self.judge_findings(&group, timing, context);
        self.alerts
            .judge(&group, &self.verdicts, timing, context.events);
    }

    /// The status is the worst condition that is raised, and `ok` only if all are clear.
    fn judge_status(&mut self, group: &GroupFacts, timing: Timing, context: &Context) {
        let has_commits = !group.topics.is_empty() || group.measures.has_excused_topics;
        let mut is_ok = group.is_seen && has_commits;
        let mut lapsed = None;
        let before = self.status.take();
        for (status, check) in status::CONDITIONS {
            let (subject, verdict) = (Subject::Status(status), check(group));
            is_ok &= verdict.is_clear();
            if self.verdicts.advance(subject, verdict, timing) == Some(Transition::Lapsed) {
                lapsed = lapsed.or(before.filter(|&before| before == status));
            }
            self.status = self
                .status
                .or(self.verdicts.open.raised(subject).map(|_| status));
        }
        self.status = self.status.or(is_ok.then_some(Status::Ok));

        let mut summary = match (lapsed, self.told_status, self.status) {
            (Some(lapsed), ..) => {
                format!("It is no longer known whether it is {}.", lapsed.label())
            }
            (None, _, None) => return,
            (None, Some(Some(told)), Some(status)) if told == status => return,
            (None, Some(Some(told)), Some(status)) => {
                format!("It went from {} to {}.", told.label(), status.label())
            }
            (None, _, Some(status)) => format!("It is {}.", status.label()),
        };
        let is_the_first = self.told_status.replace(self.status).is_none();
        if is_the_first && self.status == Some(Status::Ok) {
            return;
        }
        if let Some(line) = self
            .explanation()
            .and_then(|rule| rule.evidence().into_iter().next())
        {
            summary = format!("{summary} {line}");
        }
        let mut event = Event::new(group.name, EventKind::Status, group.now.wall, summary)
            .about(self.status.map_or("unknown", Status::label))
            .replayed_if(is_the_first && self.was_at_the_start(group.now, group));
        event.may_be_known = is_the_first;
        context.events.add(event);
    }

    fn judge_findings(&mut self, group: &GroupFacts, timing: Timing, context: &Context) {
        for &kind in FindingKind::ALL {
            let (subject, verdict) = (Subject::Finding(kind), kind.check(group));
            let Some(transition) = self.verdicts.advance(subject, verdict, timing) else {
                continue;
            };

            let (event_kind, change) = match transition {
                Transition::Raised => (EventKind::FindingRaised, "was raised"),
                Transition::Cleared => (EventKind::FindingCleared, "no longer holds"),
                Transition::Lapsed => (EventKind::FindingLapsed, "is no longer known"),
            };
            let summary = format!("{} {change}.", kind.label());
            let mut event = Event::new(group.name, event_kind, group.now.wall, summary);
            if let Some(raised) = self.verdicts.open.raised(subject) {
                event.summary += &format!(" {}", gist(&raised.rule.evidence()));
                event.replayed = self.was_at_the_start(raised.since, group);
            }
            context.events.add(event.about(kind.label()));
        }
    }

    fn was_at_the_start(&self, at: Now, group: &GroupFacts) -> bool {
        let start = group.rules.refresh * REFRESHES_TO_START;
        !self.is_new
            && self
                .first_look
                .is_some_and(|first| at.since(first) <= start)
    }
}

/// A rule's answer, in the one shape that the lifecycle takes.
fn check<R: Rule + 'static>(group: &GroupFacts) -> Verdict<Arc<dyn Rule>> {
    if !group.is_seen {
        return Verdict::Unknown;
    }
    R::check(group).map(|rule| Arc::new(rule) as Arc<dyn Rule>)
}
