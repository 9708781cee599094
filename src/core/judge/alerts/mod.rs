//! Which of a group's troubles are worth a page. Prometheus only relays the answer.

mod board;
mod conditions;
mod storm;

pub use self::board::{AlertBoard, AlertSeries};
use self::conditions::{Condition, Conditions};
use super::lifecycle::{Hold, Lifecycles, Timing, Transition};
use super::{GroupFacts, Verdict, Verdicts};
use crate::core::base::events::{Event, EventKind, EventSink};
use crate::core::base::labelled;
use crate::core::base::rules::Rules;
use crate::core::base::time::{Now, Span};

labelled! {
    /// An alert about a group, gravest first.
    AlertKind {
        LosingData = "KafkaGroupLosingData",
        RetentionRisk = "KafkaGroupRetentionRisk",
        RebalanceStuck = "KafkaGroupRebalanceStuck",
        OpenTransaction = "KafkaGroupOpenTransaction",
        Stalled = "KafkaGroupStalled",
        Stopped = "KafkaGroupStopped",
        RebalanceStorm = "KafkaGroupRebalanceStorm",
        Behind = "KafkaGroupBehind",
        NearPollLimit = "KafkaGroupNearPollLimit",
        Misconfigured = "KafkaGroupMisconfigured",
        OffsetsExpiring = "KafkaGroupOffsetsExpiring",
        SkippedOffsets = "KafkaGroupSkippedOffsets",
        CommitPastEnd = "KafkaGroupCommitPastEnd",
        LagUnknown = "KafkaGroupLagUnknown",
        NeverCommitted = "KafkaGroupNeverCommitted",
        CommitFlood = "KafkaGroupCommitFlood",
        Redeliveries = "KafkaGroupRedeliveries",
    }
}

/// Prometheus decides this one, since it is about a lagtail that has gone. A policy can mute it too.
pub const VANISHED: &str = "KafkaGroupVanished";

/// Prometheus keeps an alert for ten minutes without news. A restart may take four of them, so what
/// may have been firing before it must fire again within this many.
const MINUTES_TO_FIRE_AGAIN: u32 = 4;

impl AlertKind {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.label() == name)
    }

    fn hold(self, rules: &Rules) -> Span {
        use AlertKind::*;
        let minutes = match self {
            LosingData | SkippedOffsets => 0,
            RetentionRisk | NearPollLimit => 1,
            RebalanceStuck | OpenTransaction | RebalanceStorm => 2,
            Stalled | Stopped | Behind | OffsetsExpiring | CommitPastEnd | NeverCommitted
            | CommitFlood => 5,
            LagUnknown | Redeliveries => 10,
            Misconfigured => 15,
        };
        rules.alert_minutes(minutes)
    }

    /// While one of these fires, this one would only tell of the same incident again. Where two
    /// cover each other, the first to fire stays.
    fn is_covered_by(self) -> &'static [Self] {
        use AlertKind::*;
        match self {
            RetentionRisk | Stopped => &[LosingData],
            RebalanceStuck | Misconfigured => &[Stalled],
            Stalled => &[LosingData, RebalanceStuck, OpenTransaction],
            RebalanceStorm => &[LosingData, Stalled, Stopped],
            Behind => &[
                LosingData,
                RebalanceStuck,
                OpenTransaction,
                Stalled,
                Stopped,
                RebalanceStorm,
            ],
            NearPollLimit => &[LosingData, RebalanceStuck, Stalled, RebalanceStorm, Behind],
            _ => &[],
        }
    }
}

labelled! {
    /// Whether an alert's hold has passed.
    AlertState {
        Pending = "pending",
        Firing = "firing",
    }
}

/// An alert that is pending or firing.
#[derive(Clone, Copy, Debug)]
pub struct Alert {
    pub kind: AlertKind,
    pub state: AlertState,
    /// When its hold began.
    pub since: Now,
}

#[derive(Clone, Copy, Default)]
struct Kinds(u32);

impl Kinds {
    const ALL: Self = Self(u32::MAX);

    fn has(self, kind: AlertKind) -> bool {
        self.0 & (1 << kind as u32) != 0
    }

    fn set(&mut self, kind: AlertKind, is_in: bool) {
        self.0 = self.0 & !(1 << kind as u32) | u32::from(is_in) << kind as u32;
    }
}

/// One group's alerts.
#[derive(Default)]
pub struct Alerts {
    open: Lifecycles<AlertKind, ()>,
    /// Those that lagtail has seen not to hold. Any other may have fired before it came.
    seen_clear: Kinds,
    /// Those that fired, and then went out of sight. Prometheus may still be keeping them.
    lapsed: Kinds,
    /// Those that were seen to end at the latest look.
    ended: Kinds,
}

impl Alerts {
    /// Gravest first.
    pub fn open(&self) -> impl Iterator<Item = Alert> {
        AlertKind::ALL.iter().filter_map(|&kind| {
            let lifecycle = self.open.get(kind)?;
            let state = if lifecycle.is_raised {
                AlertState::Firing
            } else {
                AlertState::Pending
            };
            let since = lifecycle.since;
            Some(Alert { kind, state, since })
        })
    }

    /// Each that fires, with `true`, and each that has just ended, with `false`.
    pub fn news(&self) -> impl Iterator<Item = (AlertKind, bool)> {
        let all = AlertKind::ALL.iter().map(|&it| (it, self.is_firing(it)));
        all.filter(|&(kind, is_firing)| is_firing || self.ended.has(kind))
    }

    fn is_firing(&self, kind: AlertKind) -> bool {
        self.open.raised(kind).is_some()
    }

    pub(super) fn note_creation(&mut self) {
        self.seen_clear = Kinds::ALL;
    }

    pub(super) fn judge(
        &mut self,
        group: &GroupFacts,
        verdicts: &Verdicts,
        timing: Timing,
        events: &EventSink,
    ) {
        if group.measures.watched_for == Span::ZERO {
            for &kind in group.recalled.iter().flat_map(|it| &it.alerts) {
                self.lapsed.set(kind, true);
            }
        }
        for &kind in AlertKind::ALL {
            let conditions = Conditions {
                group,
                verdicts,
                alerts: self,
            };
            let reason_to_end = self.reason_to_end(kind, group);
            let verdict = match reason_to_end {
                Some(_) => Verdict::Clear,
                None => conditions.check(kind),
            };
            let transition = self.advance(kind, verdict, group, timing);
            self.ended
                .set(kind, transition == Some(Transition::Cleared));
            if let Some(transition) = transition {
                events.add(self.event(kind, transition, reason_to_end, group));
            }
        }
    }

    /// Why it may not fire, whatever its condition says.
    fn reason_to_end(&self, kind: AlertKind, group: &GroupFacts) -> Option<Ending> {
        if group.policy.is_some_and(|it| it.mutes(kind.label())) {
            return Some(Ending::Muted);
        }
        let mut covers = kind.is_covered_by().iter().copied();
        covers.find(|&it| self.is_firing(it)).map(Ending::Covered)
    }

    fn advance(
        &mut self,
        kind: AlertKind,
        verdict: Verdict<Condition>,
        group: &GroupFacts,
        mut timing: Timing,
    ) -> Option<Transition> {
        let had_lapsed = self.lapsed.has(kind);
        if verdict.is_clear() {
            self.seen_clear.set(kind, true);
        }
        let served = verdict.map(|condition| {
            timing.hold = condition.hold;
            if had_lapsed {
                ((), Hold::None)
            } else if self.seen_clear.has(kind) || self.open.get(kind).is_some() {
                ((), Hold::Watched)
            } else {
                ((), Hold::Logged(served_unseen(kind, condition, group)))
            }
        });
        let transition = match self.open.advance(kind, served, timing) {
            None if had_lapsed && verdict.is_clear() => Transition::Cleared,
            other => other?,
        };
        self.lapsed.set(kind, transition == Transition::Lapsed);
        Some(transition)
    }

    fn event(
        &self,
        kind: AlertKind,
        transition: Transition,
        ending: Option<Ending>,
        group: &GroupFacts,
    ) -> Event {
        let name = kind.label();
        let (event_kind, summary) = match (transition, ending) {
            (Transition::Raised, _) => (EventKind::AlertRaised, format!("{name} fires.")),
            (Transition::Lapsed, _) => (
                EventKind::AlertLapsed,
                format!("It is no longer known whether {name} holds."),
            ),
            (_, None) => (EventKind::AlertCleared, format!("{name} has ended.")),
            (_, Some(Ending::Muted)) => (EventKind::AlertCleared, format!("{name} was muted.")),
            (_, Some(Ending::Covered(graver))) => (
                EventKind::AlertCleared,
                format!("{name} gave way to {}.", graver.label()),
            ),
        };
        Event::new(group.name, event_kind, group.now.wall, summary)
            .about(name)
            .replayed_if(transition == Transition::Raised && !self.seen_clear.has(kind))
    }
}

#[derive(Clone, Copy)]
enum Ending {
    Muted,
    Covered(AlertKind),
}

/// How much of its hold an alert has served, if its condition has held ever since lagtail came.
fn served_unseen(kind: AlertKind, condition: Condition, group: &GroupFacts) -> Span {
    let head_start = kind.hold(group.rules) - group.rules.alert_minutes(MINUTES_TO_FIRE_AGAIN);
    let at_a_guess = group.measures.watched_for + head_start;
    // A sidecar starts with its application, whose new members get a window and the whole hold.
    // Polling does not show their age, so they count as no older than lagtail.
    let has_rebalanced = group.rebalances.is_some_and(|all| !all.is_empty());
    let may_be_new =
        has_rebalanced || group.are_offsets_polled && group.has_members() == Some(true);
    let members_age = if may_be_new && !condition.outlasts_rebalances {
        group.measures.assigned_for
    } else {
        Span::FOREVER
    };
    let by_the_log = condition.logged_for.min(members_age);
    by_the_log.max(at_a_guess.min(members_age - group.rules.status_window))
}
