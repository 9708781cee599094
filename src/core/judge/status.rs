//! One word for how a group is doing, from four conditions. docs/status.md gives the rules.

use std::sync::Arc;

use super::measures::headroom::{Headroom, has_lost_lately};
use super::measures::rates::Rates;
use super::measures::standstills::Stuck;
use super::measures::{drift, stays};
use super::{GroupFacts, Hold, Rule, Verdict, check};
use crate::core::base::humanize::{Few, count, rate, span};
use crate::core::base::time::Span;
use crate::core::base::{Name, TopicPartition, labelled};
use crate::core::frameworks::Habits;
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::TopicOffsets;
use crate::core::record::member::Identity;

labelled! {
    /// How a group is doing, worst first.
    Status {
        LosingData = "losing_data",
        Stopped = "stopped",
        Stalled = "stalled",
        FallingBehind = "falling_behind",
        Ok = "ok",
    }
}

type Check = fn(&GroupFacts) -> Verdict<Arc<dyn Rule>>;

/// Worst first.
pub(super) const CONDITIONS: [(Status, Check); 4] = [
    (Status::LosingData, check::<LosingData>),
    (Status::Stopped, check::<Stopped>),
    (Status::Stalled, stall),
    (Status::FallingBehind, check::<FallingBehind>),
];

/// A cause outside the handler says more than the standstill does.
fn stall(group: &GroupFacts) -> Verdict<Arc<dyn Rule>> {
    match (
        group.measures.outside_cause.clone(),
        check::<Stalled>(group),
    ) {
        (Verdict::Holds(cause), _) => Verdict::Holds(cause),
        (no_cause, Verdict::Clear) => no_cause,
        (_, stall) => stall,
    }
}

/// For each topic, how many offsets were deleted unread, and on which partitions.
#[derive(Debug)]
struct LosingData(Vec<(Name, i64, Few<i32>)>);

impl Rule for LosingData {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        if group.topics.is_empty() {
            return Verdict::Clear;
        }
        // A slow reader goes on from the log's start, where retention's next check will find it.
        let is_near = |headroom: &Verdict<Headroom>| match headroom {
            Verdict::Holds(known) => known.is_in_its_last_third(group.now.instant),
            other => other.is_unknown(),
        };
        let is_at_the_edge = group.measures.headrooms.iter().any(is_near) && has_lost_lately(group);
        let lost_on = |committed: &CommittedOffset| {
            group.lag(committed).and_then(|lag| lag.lost()).unwrap_or(0)
        };
        let loss = |topic: &&TopicOffsets| {
            let lost: i64 = topic.committed().map(lost_on).sum();
            if lost == 0 {
                return Verdict::clear_unless(is_at_the_edge || group.is_blind_on(topic));
            }
            let losers = topic.committed().filter(|committed| lost_on(committed) > 0);
            Verdict::Holds((
                topic.name().clone(),
                lost,
                losers.map(CommittedOffset::partition).collect(),
            ))
        };
        Verdict::from_iter(group.topics.iter().chain(&group.baselines).map(loss)).map(Self)
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(topic, lost, partitions): &(Name, i64, Few<i32>)| {
            let offsets = count(*lost as usize, "offset");
            format!("{offsets} of {topic} {partitions} went unread, and can no longer be read.")
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        "Raise the topic's retention to stop the loss, and then get the group reading faster than \
         the topic is written."
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

/// Stuck partitions, and the age of the oldest record on them.
#[derive(Debug)]
struct Waiting(Few<TopicPartition>, Option<Span>);

impl Waiting {
    fn on(stuck: &[Stuck]) -> Self {
        let oldest = stuck.iter().filter_map(|it| it.age).max();
        Self(
            stuck.iter().map(|it| it.partition.clone()).collect(),
            oldest,
        )
    }

    fn in_words(&self) -> String {
        match self {
            Self(partitions, Some(age)) => {
                format!("records have waited up to {} on {partitions}", span(*age))
            }
            Self(partitions, None) => format!("records are waiting on {partitions}"),
        }
    }
}

/// Whether a partition is stuck, in a group that is alive or in one that is not.
fn is_stuck(group: &GroupFacts, while_alive: bool) -> Verdict {
    let standstills = &group.measures.standstills;
    if standstills.stuck.is_empty() {
        return Verdict::clear_unless(standstills.is_in_doubt);
    }
    let time_since =
        |at: Option<_>| at.map_or(Span::FOREVER, |at| group.now.broker_time().since(at));
    let silence = time_since(group.last_commit_at());
    // A member that was evicted is still running, and comes back when its batch ends.
    let since_eviction = time_since(stays::last_eviction(group));
    let window = group.rules.status_window;
    let is_alive = match group.has_members() {
        Some(true) => true,
        _ if silence.min(since_eviction) < window - group.rules.backlog_delay() => true,
        Some(false) if silence >= window => false,
        // A member's parting commit can come just after the records began to wait.
        _ => return Verdict::Unknown,
    };
    Verdict::of(is_alive == while_alive)
}

#[derive(Debug)]
struct Stopped(Waiting, &'static Habits);

impl Rule for Stopped {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        if group.has_members() == Some(true) || group.measures.outside_cause.holds() {
            return Verdict::Clear;
        }
        is_stuck(group, false)
            .map(|()| Self(Waiting::on(&group.measures.standstills.stuck), group.habits))
    }

    fn evidence(&self) -> Vec<String> {
        let Self(waiting, habits) = self;
        let why = if habits.never_joins {
            "Its commits have ceased"
        } else {
            "It has no members"
        };
        vec![format!("{why}, and {}.", waiting.in_words())]
    }

    fn advice(&self) -> &'static str {
        self.1.if_stopped
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

/// By owner.
#[derive(Debug)]
struct Stalled(Vec<(Option<Identity>, Waiting)>, &'static Habits);

impl Rule for Stalled {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let owner = |stuck: &Stuck| stuck.owner.map(|member| member.who.clone());
        let by_owner = group
            .measures
            .standstills
            .stuck
            .chunk_by(|a, b| owner(a) == owner(b));
        let stalls = by_owner.map(|stuck| Verdict::Holds((owner(&stuck[0]), Waiting::on(stuck))));
        is_stuck(group, true)
            .and_then(|()| Verdict::from_iter(stalls))
            .map(|stalls| Self(stalls, group.habits))
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(owner, waiting): &(Option<Identity>, Waiting)| {
            let who = owner
                .as_ref()
                .map_or("The group".into(), Identity::describe);
            format!("{who} commits no progress where {}.", waiting.in_words())
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        self.1.if_stalled
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}

/// Each topic on which it loses ground, with its rates if they are known.
#[derive(Debug)]
struct FallingBehind(Vec<(Name, Option<Rates>)>, &'static Habits);

impl Rule for FallingBehind {
    fn check(group: &GroupFacts) -> Verdict<Self> {
        let topics = group.topics.iter().map(|topic| {
            let rates = group.measures.topic_rates.get(topic.name()).copied();
            drift::is_losing_ground(topic, group).map(|_| (topic.name().clone(), rates))
        });
        match Verdict::from_iter(topics) {
            // Such a partition has had no commit to show its delay.
            Verdict::Clear => {
                let standstills = &group.measures.standstills;
                Verdict::clear_unless(
                    standstills.any_waits_its_turn || !standstills.restoring.is_empty(),
                )
            }
            other => other.map(|topics| Self(topics, group.habits)),
        }
    }

    fn evidence(&self) -> Vec<String> {
        let sentence = |(topic, rates): &(Name, Option<Rates>)| match *rates {
            Some(Rates { read, written }) if written > read && rate(written) != rate(read) => {
                format!(
                    "It reads {} offsets a second of {topic}, and {} are written.",
                    rate(read),
                    rate(written)
                )
            }
            _ => format!("Its delay on {topic} keeps rising."),
        };
        self.0.iter().map(sentence).collect()
    }

    fn advice(&self) -> &'static str {
        self.1.if_too_slow
    }

    fn hold(&self) -> Hold {
        Hold::None
    }
}
