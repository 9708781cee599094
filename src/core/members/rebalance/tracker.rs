//! Follows one group from operation to operation, and notices when a rebalance has ended.

use std::collections::VecDeque;
use std::sync::Arc;

use super::departure::{Clues, DepartureContext};
use super::events::announce_rebalance;
use super::handover::{self, Handovers};
use super::history::History;
use super::inference::{Inference, Poll};
use super::pending::Pending;
use super::polled_state::{PolledState, Sighting};
use super::presence::Presences;
use super::takeovers::{Fencing, note_takeovers};
use super::{Counters, Departure, OperationContext, Rebalance};
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, CLOCK_SKEW, Instant, Now, Span};
use crate::core::cluster::context::Context;
use crate::core::members::membership::{Difference, Membership};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::{GroupType, State};

/// Epochs that overlap for less than this are one rebalance.
const ONE_BURST: Span = Span::from_secs(10);

/// One group's rebalances: those that have ended, and the one under way.
#[derive(Default)]
pub struct Tracker {
    history: History,
    counters: Counters,
    /// The count of holes at the last operation.
    holes: u64,
    polled: PolledState,
    /// Only while the log cannot be read.
    inference: Option<Box<Inference>>,
    /// The membership after the last operation.
    previous: Option<Arc<Membership>>,
    presences: Presences,
    handovers: Handovers,
    fencings: VecDeque<Fencing>,
    /// The one by which replayed departures were last judged.
    session_timeout: Option<Span>,
    pending: Pending,
}

/// The memberships on either side of one operation.
struct Step<'a> {
    before: &'a Membership,
    after: &'a Membership,
    difference: Difference<'a>,
}

impl Tracker {
    pub fn history(&self) -> &VecDeque<Arc<Rebalance>> {
        self.history.rebalances()
    }

    /// Oldest first.
    pub fn fencings(&self) -> &VecDeque<Fencing> {
        &self.fencings
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn last_completed(&self) -> Option<&Arc<Rebalance>> {
        self.history()
            .iter()
            .rev()
            .find(|rebalance| rebalance.members > 0)
    }

    /// The state, and for how long a rebalance has been open: zero if none is.
    pub fn state(&self, membership: &Membership, rules: &Rules, now: Now) -> Option<(State, Span)> {
        if membership.group_type == GroupType::Simple {
            return None;
        }
        let log_shows_state =
            membership.generation.is_some() && membership.group_type != GroupType::Classic;
        if log_shows_state {
            let open_for = self.pending.opened_at.map(|at| now.broker_time().since(at));
            Some((membership.state?, open_for.unwrap_or_default()))
        } else {
            let open_for = self.polled.open_since().map(|at| now.since(at));
            Some((self.polled.state(rules, now)?, open_for.unwrap_or_default()))
        }
    }

    pub fn observe_listed_state(
        &mut self,
        state: State,
        asked_at: Instant,
        rules: &Rules,
        now: Now,
    ) {
        self.polled.observe(state, asked_at, rules, now);
    }

    /// For how long rebalances have been inferred without a break. `None` unless they are.
    pub fn inferred_for(&self, rules: &Rules, now: Now) -> Option<Span> {
        let inference = self.inference.as_ref()?;
        let is_current = rules.is_fresh(inference.polled_at, now);
        is_current.then(|| now.since(inference.began))
    }

    /// Takes a poll of a group whose log cannot be read. Returns whether it shows a rebalance.
    pub fn infer(&mut self, poll: &Poll, is_new_group: bool, context: &OperationContext) -> bool {
        let is_open = poll.membership.state.is_some_and(State::is_rebalancing);
        if self.inferred_for(context.rules, context.now).is_none() {
            let start = |from| Box::new(Inference::starting_from(from, poll.asked_at, context));
            let nobody = Membership::simple();
            self.inference = if is_new_group {
                Some(start(&nobody))
            } else {
                (!is_open).then(|| start(poll.membership))
            };
        }
        let Some(inference) = &mut self.inference else {
            return is_open;
        };
        if is_open && inference.shows_movement(poll.membership) {
            self.polled.restart_the_wait(context.now);
        }
        let Some(rebalance) = inference.observe(poll, &mut self.counters, context) else {
            return is_open;
        };
        self.tell(rebalance, context);
        true
    }

    pub fn is_inferring(&self) -> bool {
        self.inference.is_some()
    }

    pub fn stop_inferring(&mut self) {
        self.inference = None;
    }

    /// The group has no membership any more.
    pub fn forget_members(&mut self) {
        self.polled = PolledState::default();
        self.previous = None;
        self.presences = Presences::default();
        self.handovers = Handovers::default();
        self.pending = Pending::default();
    }

    /// Takes the members as they are, with nothing known of how they came to be so.
    pub fn resume_from(&mut self, membership: &Arc<Membership>, at: BrokerTime) {
        self.forget_members();
        self.presences = Presences::of(&membership.members, at);
        self.previous = Some(membership.clone());
        self.pending = Pending::from_baseline(membership);
    }

    /// A record could not be read, so the members may still be there, or not.
    pub fn lose_track(&mut self) {
        self.forget_members();
        self.pending.incomplete = true;
    }

    /// Takes the membership after each whole operation. Half of one shows states that never were.
    pub fn observe(
        &mut self,
        after: &Arc<Membership>,
        offsets: &mut Offsets,
        context: &OperationContext,
    ) {
        let Some(generation) = after.generation else {
            self.forget_members();
            return;
        };
        if self
            .previous
            .as_ref()
            .is_some_and(|before| is_new_incarnation(before, after))
        {
            self.forget_members();
        }
        let before = self.previous.replace(after.clone());

        let passed_a_hole = self.holes != context.holes;
        self.holes = context.holes;
        if passed_a_hole && !context.live && !follows_directly(before.as_deref(), after) {
            self.pending.incomplete = true;
        }

        let rose = before
            .as_ref()
            .is_none_or(|before| after.generation > before.generation);
        let is_classic = after.group_type == GroupType::Classic;
        if let Some(before) = &before
            && rose
            && !is_classic
        {
            self.complete_if_overtaken(before, context);
        }
        let mut sighting = None;
        if is_classic && rose && context.live {
            let state = if after.members.is_empty() {
                State::Empty
            } else {
                State::Stable
            };
            sighting = self
                .polled
                .generation_stored(state, context.at, context.now);
        }
        let before = before.unwrap_or_else(Membership::simple);
        let step = Step {
            before: &before,
            after,
            difference: before.members.difference(&after.members),
        };
        note_takeovers(&mut self.fencings, &step.difference, offsets, context);
        self.note_comings_and_goings(&step, offsets, sighting, context);

        if is_classic {
            self.pending.opened_at = None;
        } else if rose && self.pending.opened_at.is_none() {
            self.pending.opened_at = Some(context.at);
            self.pending.opening_epoch = generation;
        }

        self.note_changes_of_owner(&step, offsets, context);

        match self.pending.opened_at {
            Some(opened_at) if after.converged => {
                self.complete(after, Some(context.at.since(opened_at)), context);
            }
            Some(_) => {}
            None if is_classic && rose => {
                let duration = self.classic_duration(&before, sighting, context);
                self.complete(after, duration, context);
            }
            None if self.pending.incomplete => self.pending = Pending::from_baseline(after),
            None => {
                if !self.pending.has_turnover() {
                    self.pending.baseline = Some(after.clone());
                }
            }
        }
    }

    /// While epochs keep coming, as in a deploy, the group is never stable. Each rebalance still
    /// ends once every member has reached its epoch, and the next begins with the next epoch.
    fn complete_if_overtaken(&mut self, before: &Arc<Membership>, context: &OperationContext) {
        if let Some(opened_at) = self.pending.opened_at
            && context.at.since(opened_at) >= ONE_BURST
            && before.lowest_epoch >= Some(self.pending.opening_epoch)
        {
            self.complete(before, Some(context.at.since(opened_at)), context);
        }
    }

    /// The broker's log has a classic rebalance's start. Otherwise a listing may have shown it.
    fn classic_duration(
        &mut self,
        before: &Membership,
        sighting: Option<Sighting>,
        context: &OperationContext,
    ) -> Option<Span> {
        let seen = sighting.filter(|sighting| sighting.start_seen);
        let mut began = seen.map(|sighting| sighting.since);

        let previous_end = self
            .history()
            .back()
            .map(|last| context.now.instant_at(last.at));
        if let Some(start) = context
            .broker_log
            .start(context.group, before.generation.unwrap_or(0))
            && start
                .at
                .is_none_or(|at| Some(at + CLOCK_SKEW) >= previous_end)
        {
            self.pending.broker_reason = Some(start.reason);
            if context.live {
                began = start.at.or(began);
            }
        }
        Some(context.now.instant_at(context.at).since(began?))
    }

    fn note_comings_and_goings(
        &mut self,
        step: &Step,
        offsets: &Offsets,
        sighting: Option<Sighting>,
        context: &OperationContext,
    ) {
        let Step { before, after, .. } = *step;
        let is_news = context.live && !self.pending.incomplete && !self.was_polled(context);
        let turnover = self.presences.follow(&step.difference, context.at);
        for who in turnover.joined {
            if is_news {
                self.counters.joined += 1;
            }
            self.pending.add_arrival(who);
        }

        for (member, presence) in turnover.left {
            let circumstances = DepartureContext {
                operation: context,
                offsets,
                before,
                after,
                presence,
                open_since: sighting.map(|sighting| sighting.since),
            };
            let clues = Clues::gather(member, &circumstances);
            let departure = if before.group_type == GroupType::ZooKeeper {
                Departure::from_zookeeper(member.who.clone(), &clues)
            } else {
                self.history
                    .judge_with_its_repeats(Departure::new(member.who.clone(), clues))
            };
            if is_news {
                self.counters.left[departure.probable_reason as usize] += 1;
            }
            self.pending.add_departure(departure);
        }
    }

    fn note_changes_of_owner(
        &mut self,
        step: &Step,
        offsets: &mut Offsets,
        context: &OperationContext,
    ) {
        let Step { before, after, .. } = *step;
        if after.group_type == GroupType::Classic && after.generation > before.generation {
            for committed in offsets.all_mut() {
                committed.note_interruption();
            }
        }
        let gained = handover::mark_offsets(&step.difference, offsets, context);
        let is_rebalance = after.generation > before.generation || self.pending.opened_at.is_some();
        let baseline = self.pending.baseline.as_ref();
        let had_members = baseline.is_some_and(|baseline| !baseline.members.is_empty());
        if after.members.is_empty() {
            self.handovers = Handovers::default();
        } else if context.live && is_rebalance && had_members {
            self.handovers.begin(gained, context.now.instant);
        }
    }

    pub fn awaits_progress(&self) -> bool {
        !self.handovers.is_empty()
    }

    /// `committed` is about to move, by a commit at this time.
    pub fn observe_progress(
        &mut self,
        topic: &str,
        committed: &CommittedOffset,
        at: BrokerTime,
        context: &Context,
    ) {
        let Some(resumption) =
            self.handovers
                .resume(topic, committed, context.now.instant_at(at), context)
        else {
            return;
        };
        self.counters.pause += resumption.pause;
        match resumption.rebalance {
            Some(ended_at) => self.history.add_pause(ended_at, resumption.pause),
            None => *self.pending.pause.get_or_insert_default() += resumption.pause,
        }
    }

    /// A replay can come before the brokers' settings are known.
    pub fn follow_session_timeout(&mut self, timeout: Span) {
        if self.session_timeout != Some(timeout) {
            self.session_timeout = Some(timeout);
            self.history.judge_replay_by(timeout);
        }
    }

    fn complete(
        &mut self,
        after: &Arc<Membership>,
        duration: Option<Span>,
        context: &OperationContext,
    ) {
        let rebalance = self.pending.close(after, duration, context);
        self.handovers.rebalance_ended(context.at);
        if !self.was_polled(context) {
            self.tell(rebalance, context);
        }
    }

    fn was_polled(&self, context: &OperationContext) -> bool {
        self.history
            .was_polled(context.at, context.rules.history, context.now)
    }

    fn tell(&mut self, rebalance: Rebalance, context: &OperationContext) {
        if context.live && rebalance.members > 0 {
            self.counters.count(&rebalance);
        }
        if rebalance.members > 0 || !rebalance.left.is_empty() {
            announce_rebalance(&rebalance, context);
            self.history.push(rebalance, context.rules.history);
        }
    }
}

/// Whether the group was deleted and made again, or changed its protocol while it was empty.
fn is_new_incarnation(before: &Membership, after: &Membership) -> bool {
    before.generation > after.generation
        || (before.group_type != after.group_type && before.members.is_empty())
}

/// Whether there can have been no generation between the two.
fn follows_directly(before: Option<&Membership>, after: &Membership) -> bool {
    match before.and_then(|before| before.generation) {
        Some(earlier) => earlier.checked_add(1) == after.generation,
        None => {
            // From Kafka 4.3 the newer protocols store 2 as their first epoch.
            let first = if after.group_type == GroupType::Classic {
                1
            } else {
                2
            };
            after.generation <= Some(first) && !after.members.is_empty()
        }
    }
}
