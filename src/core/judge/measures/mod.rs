//! What is worked out about a group before its rules are asked.

mod catch_up;
pub mod commit_gaps;
pub mod drift;
pub mod expiry;
pub mod headroom;
pub mod rates;
pub mod speeds;
pub mod standstills;
pub mod stays;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::commit_gaps::{BatchTime, CommitGaps};
use self::headroom::Headroom;
use self::rates::Rates;
use self::speeds::{SpeedMemory, Speeds};
use self::standstills::{StandstillMemory, Standstills};
use super::habits::{self, Runs};
use super::{GroupFacts, Rule, Verdict};
use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::cluster::samples::Samples;
use crate::core::frameworks::Framework;
use crate::core::members::membership::Members;

#[derive(Default)]
pub struct Measures<'a> {
    pub watched_for: Span,
    /// Since the group was last out of lagtail's sight. `None` if it never was.
    pub seen_for: Option<Span>,
    /// How long the members have had their partitions.
    pub assigned_for: Span,
    /// How long records may wait on any of its partitions.
    pub patience: Span,
    /// The longest that it may stand still, if that is longer than a window.
    pub quiet_for: Option<Span>,
    /// Whether some of its topics were left out, because their records wait by design.
    pub has_excused_topics: bool,
    /// Those of `last_subscription` that hold records.
    pub unread_topics: Verdict<Vec<Name>>,
    pub standstills: Standstills<'a>,
    /// The finding that says why it stands still, where that is not its handler.
    pub outside_cause: Verdict<Arc<dyn Rule>>,
    /// `Clear` if the group holds its ground, and `Unknown` until there are steady rates.
    pub speeds: Verdict<Speeds<'a>>,
    /// Only for a group that is behind, or has been.
    pub topic_rates: BTreeMap<&'a Name, Rates>,
    pub batch_times: Vec<Verdict<BatchTime>>,
    /// One for each topic.
    pub headrooms: Vec<Verdict<Headroom>>,
}

/// The figures of the latest look, which are served until the next.
#[derive(Default)]
pub struct Outlook {
    /// How long it may stand still, if that is longer than a window.
    pub quiet_for: Option<Span>,
    pub framework: Option<Framework>,
    pub members_needed: Option<usize>,
    pub offsets_expire_at: Option<BrokerTime>,
    /// For each topic whose backlog is shrinking, how long it will last.
    catch_ups: Vec<(Name, Span)>,
    /// For each topic on which that is known, when retention may delete an unread record.
    deadlines: Vec<(Name, Instant)>,
}

impl Outlook {
    pub fn catch_up(&self, topic: &Name) -> Option<Span> {
        let (_, length) = self.catch_ups.iter().find(|(name, _)| name == topic)?;
        Some(*length)
    }

    pub fn headroom(&self, topic: &Name, now: Now) -> Option<Span> {
        let (_, deadline) = self.deadlines.iter().find(|(name, _)| name == topic)?;
        Some(deadline.since(now.instant))
    }
}

/// What the measures carry from one look at a group to the next.
#[derive(Default)]
pub struct Memory {
    pub outlook: Outlook,
    unseen_at: Option<Instant>,
    /// The members, and since when they have had their partitions.
    assignment: Option<(Members, Instant)>,
    runs: Runs,
    standstills: StandstillMemory,
    commit_gaps: CommitGaps,
    /// Only for a group that has been behind.
    speeds: Option<Box<SpeedMemory>>,
}

impl Memory {
    pub fn pace_on(&self, topic: &str) -> Option<f64> {
        self.speeds.as_ref()?.pace_on(topic)
    }

    /// Fills in the group's measures.
    pub fn measure(
        &mut self,
        group: &mut GroupFacts,
        first_look: Instant,
        samples: &Samples,
        outage_at: Option<Instant>,
    ) {
        let now = group.now;
        if first_look == now.instant {
            self.unseen_at = outage_at;
            self.runs = Runs::before_lagtail_came(group);
        } else if !group.is_seen {
            self.unseen_at = Some(now.instant);
        }
        group.measures.watched_for = now.since(first_look);
        group.measures.seen_for = self.unseen_at.map(|at| now.since(at));
        group.measures.assigned_for = self.follow_assignment(group);
        self.runs.follow(group);
        let framework = habits::recognise(group);
        habits::leave_out_excused_topics(group);
        group.measures.unread_topics = unread_topics(group, samples);
        group.measures.patience = habits::patience(group, &self.runs);

        let longest = habits::longest_patience(group);
        // A job whose run is overlong is still not behind, for as long as it reads.
        let quiet_for = longest.max(self.runs.patience(now.wall).unwrap_or_default());
        group.measures.quiet_for = (quiet_for > group.rules.status_window).then_some(quiet_for);
        self.outlook = Outlook {
            quiet_for: group.measures.quiet_for,
            framework,
            ..Outlook::default()
        };
        if let Verdict::Holds(expiry) = &group.expiry {
            self.outlook.offsets_expire_at = Some(expiry.at);
        }
        group.measures.standstills = self.standstills.measure(group, longest, samples);
        self.measure_reading(group);
        self.measure_headrooms(group, samples);
    }

    fn follow_assignment(&mut self, group: &GroupFacts) -> Span {
        let Some(membership) = group.membership else {
            return Span::ZERO;
        };
        let last_rebalance = group.rebalances.and_then(|all| all.back());
        let since = match (&self.assignment, last_rebalance) {
            _ if group.is_rebalancing() => group.now.instant,
            (Some((members, since)), _) if *members == membership.members => *since,
            (None, Some(last)) => group.now.instant_at(last.at).min(group.now.instant),
            _ => group.now.instant,
        };
        self.assignment = Some((membership.members.clone(), since));
        group.now.since(since)
    }

    fn measure_reading(&mut self, group: &mut GroupFacts) {
        let is_behind = rates::is_working_and_behind(group);
        // Most groups are caught up or long dead, and sorting their partitions by owner is wasted.
        self.speeds
            .take_if(|memory| is_behind.is_clear() && !memory.knows_a_pace(group.now));
        if is_behind.holds() {
            self.speeds.get_or_insert_default();
        }
        let mut members = Vec::new();
        let mut speeds = Verdict::Unknown;
        if let Some(memory) = &mut self.speeds {
            members = rates::measure(group);
            speeds = memory.measure(&members, group);
            self.outlook.members_needed = memory.figure_to_serve(&members, group);
        }
        group.measures.speeds = is_behind.and_then(|()| speeds);

        let batch_times = self.commit_gaps.measure(&members, group);
        group.measures.batch_times = match is_behind {
            Verdict::Clear => Vec::new(),
            _ if members.is_empty() => vec![Verdict::Unknown],
            _ => batch_times,
        };
        if !members.is_empty() && members.iter().all(|member| member.is_timed) {
            self.outlook.catch_ups = catch_up::estimate(&members, group);
            for partition in rates::all_partitions(&members) {
                let sum = group
                    .measures
                    .topic_rates
                    .entry(partition.topic)
                    .or_default();
                *sum = *sum + partition.rates;
            }
        }
    }

    fn measure_headrooms(&mut self, group: &mut GroupFacts, samples: &Samples) {
        for topic in &group.topics {
            let headroom = headroom::measure(topic, samples, group);
            if let Verdict::Holds(known) = &headroom
                && known.is_complete
            {
                self.outlook.deadlines.reserve_exact(1);
                self.outlook
                    .deadlines
                    .push((topic.name().clone(), known.deadline));
            }
            group.measures.headrooms.push(headroom);
        }
    }
}

/// `Clear` unless the group's members have gone without a commit.
fn unread_topics(group: &GroupFacts, samples: &Samples) -> Verdict<Vec<Name>> {
    if !group.offsets.is_empty() || group.has_members() != Some(false) {
        return Verdict::Clear;
    }
    let holds_records =
        |topic: &Name| match samples.sum_of_ends(topic, group.cluster, group.rules, group.now) {
            Some(ends) => Verdict::of(ends > 0).map(|()| topic.clone()),
            None => Verdict::clear_unless(!group.cluster.missing.contains(topic)),
        };
    group.last_subscription.iter().map(holds_records).collect()
}
