//! Turns a group's successive memberships into a history of rebalances.

mod change;
mod departure;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub use change::{Cause, Move};
pub use departure::{Departure, Reason};
pub use watch::Watch;

use super::cluster::Cluster;
use super::membership::{GroupType, Identity, Membership, State};
use super::offsets::Offsets;
use super::rules::Rules;
use super::{Millis, Name};
use change::{Change, Owners};

/// A rebalance lists at most this many arrivals, departures and moves. The counters still count them all.
const MAX_LISTED: usize = 500;

#[derive(Debug)]
pub struct Rebalance {
    pub at: Millis,
    pub from_generation: Option<i32>,
    pub to_generation: i32,
    /// `None` where compaction removed what came before.
    pub cause: Option<Cause>,
    pub joined: Vec<Identity>,
    pub left: Vec<Departure>,
    pub moves: Vec<Move>,
    pub partitions_moved: usize,
    /// 0 when the last member left, which is recorded but not counted as a rebalance.
    pub members: usize,
    pub duration: Option<Millis>,
    pub replayed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub by_cause: [u64; Cause::ALL.len()],
    pub joined: u64,
    pub left: [u64; Reason::ALL.len()],
    pub moved: u64,
    pub observed: Millis,
}

/// The circumstances of one operation in the log.
pub struct Moment<'a> {
    pub at: Millis,
    pub now: Millis,
    /// False during a replay, which moves no counter.
    pub live: bool,
    /// How many holes the replay has passed, from compaction or aborted transactions.
    pub gaps: u64,
    pub cluster: &'a Cluster,
    pub rules: &'a Rules,
}

#[derive(Default)]
pub struct Tracker {
    pub history: VecDeque<Arc<Rebalance>>,
    pub counters: Counters,
    pub watch: Watch,
    previous: Option<Arc<Membership>>,
    /// The membership that the last rebalance produced.
    settled: Option<Arc<Membership>>,
    released: Owners,
    member_since: BTreeMap<Name, Millis>,
    joined: Vec<Identity>,
    left: Vec<Departure>,
    /// When the open rebalance of a newer protocol began.
    opened_at: Option<Millis>,
    /// Whether records are missing since `settled`.
    broken: bool,
    gaps: u64,
}

impl Tracker {
    pub fn opened_at(&self) -> Option<Millis> {
        self.opened_at
    }

    pub fn last_completed(&self) -> Option<&Arc<Rebalance>> {
        self.history
            .iter()
            .rev()
            .find(|rebalance| rebalance.members > 0)
    }

    /// Forgets the members, after a deletion or an unreadable record. `lost` says that they may still be there.
    pub fn interrupt(&mut self, lost: bool) {
        let history = std::mem::take(&mut self.history);
        let counters = self.counters;
        let gaps = self.gaps;
        *self = Self {
            history,
            counters,
            gaps,
            broken: lost,
            ..Self::default()
        };
    }

    /// Takes the membership after each whole operation. Half of one would show states that never existed.
    pub fn observe(&mut self, now: &Arc<Membership>, offsets: &Offsets, moment: &Moment) {
        let Some(generation) = now.generation else {
            return self.interrupt(false);
        };
        let restarted = |before: &Arc<Membership>| {
            before.generation > now.generation
                || (before.group_type != now.group_type && before.members.is_empty())
        };
        if self.previous.as_ref().is_some_and(restarted) {
            self.interrupt(false);
        }
        let before = self.previous.replace(now.clone());
        let earlier = before.as_ref().and_then(|before| before.generation);
        let rose = earlier.is_none_or(|earlier| generation > earlier);
        let classic = now.group_type == GroupType::Classic;
        // From 4.3 the newer protocols store 2 as their first epoch.
        let consecutive = match earlier {
            Some(earlier) => generation - 1 == earlier,
            None => generation <= if classic { 1 } else { 2 } && !now.members.is_empty(),
        };
        self.broken |= std::mem::replace(&mut self.gaps, moment.gaps) != moment.gaps
            && !consecutive
            && !moment.live;

        let state = if now.members.is_empty() {
            State::Empty
        } else {
            State::Stable
        };
        let sighting = (classic && rose && moment.live)
            .then(|| self.watch.settle(state, moment.at, moment.now))
            .flatten();
        self.note_comings_and_goings(
            before.as_deref(),
            now,
            offsets,
            moment,
            sighting.map(|it| it.since),
        );

        if classic {
            self.opened_at = None;
        } else if rose {
            self.opened_at.get_or_insert(moment.at);
        }
        if (classic && rose) || (self.opened_at.is_some() && now.converged) {
            let began = self
                .opened_at
                .take()
                .or(sighting.filter(|it| it.start_seen).map(|it| it.since));
            self.complete(now, generation, began, moment);
        } else if self.opened_at.is_none() && self.broken {
            self.start_afresh(now);
        } else if self.opened_at.is_none() && self.joined.is_empty() && self.left.is_empty() {
            self.settled = Some(now.clone());
        }
    }

    fn note_comings_and_goings(
        &mut self,
        before: Option<&Membership>,
        now: &Membership,
        offsets: &Offsets,
        moment: &Moment,
        open_since: Option<Millis>,
    ) {
        let counted = u64::from(moment.live && !self.broken);
        let earlier = std::mem::take(&mut self.member_since);
        for member in &now.members {
            let since = earlier.get(member.who.key());
            if since.is_none() {
                self.counters.joined += counted;
                self.joined
                    .extend((self.joined.len() < MAX_LISTED).then(|| member.who.clone()));
            }
            self.member_since.insert(
                member.who.key().clone(),
                since.copied().unwrap_or(moment.at),
            );
        }
        let members = before.into_iter().flat_map(|before| &before.members);
        for member in members.filter(|member| !self.member_since.contains_key(member.who.key())) {
            let member_since = earlier.get(member.who.key()).copied().unwrap_or(moment.at);
            let Moment {
                at, cluster, rules, ..
            } = *moment;
            let scene = departure::Scene {
                offsets,
                cluster,
                rules,
                at,
                member_since,
                open_since,
            };
            let departure = departure::explain(member, &scene);
            self.counters.left[departure.probable_reason as usize] += counted;
            self.left
                .extend((self.left.len() < MAX_LISTED).then_some(departure));
        }
    }

    fn start_afresh(&mut self, now: &Arc<Membership>) {
        self.settled = Some(now.clone());
        self.broken = false;
        (self.joined, self.left, self.released) = Default::default();
    }

    fn complete(
        &mut self,
        now: &Arc<Membership>,
        generation: i32,
        began: Option<Millis>,
        moment: &Moment,
    ) {
        let mut rebalance = Rebalance {
            at: moment.at,
            from_generation: self.settled.as_ref().and_then(|settled| settled.generation),
            to_generation: generation,
            cause: None,
            joined: Vec::new(),
            left: Vec::new(),
            moves: Vec::new(),
            partitions_moved: 0,
            members: now.members.len(),
            duration: None,
            replayed: !moment.live,
        };
        let mut released = Owners::new();
        if !self.broken {
            let before = self.settled.take().unwrap_or_else(Membership::simple);
            let mut change = Change::between(&before, &self.released, now, moment.cluster);
            let cause = change.cause(!self.joined.is_empty(), !self.left.is_empty());
            rebalance.cause = Some(match () {
                () if now.members.is_empty() => Cause::MemberLeft,
                () if before.members.is_empty() => Cause::MemberJoined,
                () => cause,
            });
            rebalance.partitions_moved = change
                .moves
                .iter()
                .map(|moved| moved.partitions.len())
                .sum();
            change.moves.truncate(MAX_LISTED);
            rebalance.moves = change.moves;
            rebalance.joined = std::mem::take(&mut self.joined);
            rebalance.left = std::mem::take(&mut self.left);
            // A coordinator that takes over may have an earlier clock.
            rebalance.duration = began.map(|began| (moment.at - began).max(0));
            if !now.members.is_empty() {
                released = change.released;
            }
        }
        self.start_afresh(now);
        self.released = released;
        if moment.live && rebalance.members > 0 {
            self.counters.by_cause[rebalance.cause.unwrap_or(Cause::Unexplained) as usize] += 1;
            self.counters.moved += rebalance.partitions_moved as u64;
            self.counters.observed += rebalance.duration.unwrap_or(0);
        }
        if rebalance.members > 0 || !rebalance.left.is_empty() {
            if self.history.len() >= moment.rules.history {
                self.history.pop_front();
            }
            self.history.push_back(Arc::new(rebalance));
        }
    }
}
