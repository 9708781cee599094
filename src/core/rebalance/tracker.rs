//! Follows one group from operation to operation, and notices when a rebalance has ended.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::change::{Change, Owners};
use super::departure::{self, DepartureContext};
use super::polled_state::{PolledState, Sighting};
use super::{Cause, Counters, Departure, Rebalance};
use crate::core::Name;
use crate::core::cluster::Cluster;
use crate::core::lag::offsets::Offsets;
use crate::core::membership::{GroupType, Identity, Membership, State};
use crate::core::rules::Rules;
use crate::core::time::{BrokerTime, Instant, Now, Span};

/// A rebalance lists at most this many arrivals, departures and moves. The counters count all.
const MAX_LISTED: usize = 500;

/// Epochs that overlap for less than this are one rebalance.
const ONE_BURST: Span = Span::from_secs(10);

/// The circumstances of one operation in the log.
pub struct OperationContext<'a> {
    pub at: BrokerTime,
    pub now: Now,
    /// False during a replay, which moves no counter.
    pub live: bool,
    /// How many holes the tail has passed, from compaction or aborted transactions.
    pub holes: u64,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
}

/// One group's rebalances: those that have ended, and the one under way.
#[derive(Default)]
pub struct Tracker {
    /// Oldest first.
    history: VecDeque<Arc<Rebalance>>,
    counters: Counters,
    /// The count of holes at the last operation.
    holes: u64,
    polled: PolledState,
    /// The membership after the last operation.
    previous: Option<Arc<Membership>>,
    /// When each member was first seen.
    member_since: BTreeMap<Name, BrokerTime>,
    pending: Pending,
}

/// What has happened since the last rebalance ended.
#[derive(Default)]
struct Pending {
    /// The membership that it left.
    baseline: Option<Arc<Membership>>,
    /// The partitions that it left without an owner.
    released: Owners,
    joined: Vec<Identity>,
    left: Vec<Departure>,
    /// When a newer protocol's epoch rose.
    opened_at: Option<BrokerTime>,
    /// The epoch that it rose to.
    opening_epoch: i32,
    /// Whether records are missing, so that nothing can be said of the cause.
    incomplete: bool,
}

impl Pending {
    fn from_baseline(membership: &Arc<Membership>) -> Self {
        Self {
            baseline: Some(membership.clone()),
            ..Self::default()
        }
    }
}

impl Tracker {
    pub fn history(&self) -> &VecDeque<Arc<Rebalance>> {
        &self.history
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    pub fn last_completed(&self) -> Option<&Arc<Rebalance>> {
        self.history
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

    /// The group has no membership any more.
    pub fn forget_members(&mut self) {
        self.polled = PolledState::default();
        self.previous = None;
        self.member_since.clear();
        self.pending = Pending::default();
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
        offsets: &Offsets,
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
        self.note_comings_and_goings(before.as_deref(), after, offsets, sighting, context);

        if is_classic {
            self.pending.opened_at = None;
        } else if rose && self.pending.opened_at.is_none() {
            self.pending.opened_at = Some(context.at);
            self.pending.opening_epoch = generation;
        }

        match self.pending.opened_at {
            Some(opened_at) if after.converged => {
                self.complete(
                    after,
                    generation,
                    Some(context.at.since(opened_at)),
                    context,
                );
            }
            Some(_) => {}
            None if is_classic && rose => {
                let ended = context.now.instant_at(context.at);
                let began = sighting.filter(|sighting| sighting.start_seen);
                self.complete(
                    after,
                    generation,
                    began.map(|began| ended.since(began.since)),
                    context,
                );
            }
            None if self.pending.incomplete => self.pending = Pending::from_baseline(after),
            None => {
                if self.pending.joined.is_empty() && self.pending.left.is_empty() {
                    self.pending.baseline = Some(after.clone());
                }
            }
        }
    }

    /// While epochs keep coming, as in a deploy, the group is never stable. Each rebalance still
    /// ends once every member has reached its epoch, and the next begins with the next epoch.
    fn complete_if_overtaken(&mut self, before: &Arc<Membership>, context: &OperationContext) {
        if let Some(opened_at) = self.pending.opened_at
            && let Some(generation) = before.generation
            && context.at.since(opened_at) >= ONE_BURST
            && before.lowest_epoch >= Some(self.pending.opening_epoch)
        {
            self.complete(
                before,
                generation,
                Some(context.at.since(opened_at)),
                context,
            );
        }
    }

    fn note_comings_and_goings(
        &mut self,
        before: Option<&Membership>,
        after: &Membership,
        offsets: &Offsets,
        sighting: Option<Sighting>,
        context: &OperationContext,
    ) {
        let is_news = context.live && !self.pending.incomplete;
        let earlier = std::mem::take(&mut self.member_since);
        let since = |who: &Identity| earlier.get(who.key()).copied().unwrap_or(context.at);

        for member in &after.members {
            self.member_since
                .insert(member.who.key().clone(), since(&member.who));
            if earlier.contains_key(member.who.key()) {
                continue;
            }
            if is_news {
                self.counters.joined += 1;
            }
            if self.pending.joined.len() < MAX_LISTED {
                self.pending.joined.push(member.who.clone());
            }
        }

        for member in before.iter().flat_map(|before| &before.members) {
            if self.member_since.contains_key(member.who.key()) {
                continue;
            }
            let departure = departure::explain(
                member,
                &DepartureContext {
                    operation: context,
                    offsets,
                    member_since: since(&member.who),
                    open_since: sighting.map(|sighting| sighting.since),
                },
            );
            if is_news {
                self.counters.left[departure.probable_reason as usize] += 1;
            }
            if self.pending.left.len() < MAX_LISTED {
                self.pending.left.push(departure);
            }
        }
    }

    fn complete(
        &mut self,
        after: &Arc<Membership>,
        generation: i32,
        duration: Option<Span>,
        context: &OperationContext,
    ) {
        let pending = std::mem::replace(&mut self.pending, Pending::from_baseline(after));
        let mut rebalance = Rebalance {
            at: context.at,
            from_generation: pending
                .baseline
                .as_ref()
                .and_then(|baseline| baseline.generation),
            to_generation: generation,
            cause: None,
            joined: Vec::new(),
            left: Vec::new(),
            moves: Vec::new(),
            partitions_moved: 0,
            members: after.members.len(),
            duration: None,
            replayed: !context.live,
        };

        if !pending.incomplete {
            let before = pending.baseline.unwrap_or_else(Membership::simple);
            let change = Change::between(&before, &pending.released, after, context.cluster);
            rebalance.cause = Some(if after.members.is_empty() {
                Cause::MemberLeft
            } else if before.members.is_empty() {
                Cause::MemberJoined
            } else {
                change.cause(&pending.joined, &pending.left)
            });
            rebalance.partitions_moved = change
                .moves
                .iter()
                .map(|moved| moved.partitions.len())
                .sum();
            rebalance.moves = change.moves;
            rebalance.moves.truncate(MAX_LISTED);
            rebalance.joined = pending.joined;
            rebalance.left = pending.left;
            rebalance.duration = duration;
            if !after.members.is_empty() {
                self.pending.released = change.released;
            }
        }

        if context.live && rebalance.members > 0 {
            self.counters.count(&rebalance);
        }
        if rebalance.members > 0 || !rebalance.left.is_empty() {
            if self.history.len() >= context.rules.history {
                self.history.pop_front();
            }
            self.history.push_back(Arc::new(rebalance));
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
