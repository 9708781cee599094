//! Whose turn it is to be polled, within a budget of requests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, PartitionId};
use crate::core::partition::polling::GroupsToPoll;
use crate::core::record::member::State;
use crate::core::sources::polled::{ListedGroup, Listing};

/// A changing group is looked at this often in a refresh, its poll included.
const LOOKS_PER_REFRESH: u32 = 5;
/// The looks between polls may take this many percent of the budget.
const LOOKS_PERCENT: usize = 20;
/// Its offsets, and its members, which librdkafka asks for in both protocols.
const REQUESTS_PER_LOOK: usize = 3;
/// A group counts as changing for this many of the storm's windows after its last change, which
/// covers a member that is evicted every five minutes.
const WINDOWS_OF_CHANGE: u32 = 2;
/// A changing group goes ahead of those that have waited up to this many refreshes longer.
const HEAD_START: u32 = 3;

pub struct PollTurns {
    refresh: Span,
    changing_for: Span,
    requests_per_refresh: usize,
    polled_at: Option<Instant>,
    groups: BTreeMap<Name, Turn>,
}

#[derive(Default)]
struct Turn {
    asked_at: Option<Instant>,
    /// Its members take a second request.
    is_kip_848: bool,
    /// Of its state and its members' ids, as last listed.
    fingerprint: Option<u64>,
    changed_at: Option<Instant>,
    /// The broker that can be asked for a look. `None` if looks would show nothing.
    coordinator: Option<i32>,
}

impl Turn {
    fn follow(&mut self, listed: &ListedGroup, wants_looks: bool, now: Instant) {
        let mut hasher = DefaultHasher::new();
        listed.state.map(State::label).hash(&mut hasher);
        for member in listed.membership.iter().flat_map(|it| it.members.iter()) {
            member.who.member_id.hash(&mut hasher);
        }
        let before = self.fingerprint.replace(hasher.finish());
        let has_changed = before.is_some() && before != self.fingerprint;
        if has_changed || listed.state.is_some_and(State::is_rebalancing) {
            self.changed_at = Some(now);
        }
        // librdkafka describes a single group only if it is one of consumers.
        let has_consumers = listed
            .membership
            .as_ref()
            .is_some_and(|it| it.reads_topics());
        let can_look = wants_looks && (has_consumers || listed.is_kip_848);
        self.coordinator = can_look.then_some(listed.coordinator);
        self.is_kip_848 = listed.is_kip_848;
    }
}

impl PollTurns {
    pub fn new(requests_per_second: u32, refresh: Span, churn_window: Span) -> Self {
        let requests = f64::from(requests_per_second) * refresh.as_secs_f64();
        Self {
            refresh,
            changing_for: churn_window * WINDOWS_OF_CHANGE,
            requests_per_refresh: requests as usize,
            polled_at: None,
            groups: BTreeMap::new(),
        }
    }

    /// Takes out of the plan the groups that must wait for a later refresh. A first poll is of all
    /// of them, so that lagtail is ready as soon as it can be.
    pub fn choose(
        &mut self,
        plan: &mut [(PartitionId, GroupsToPoll)],
        listing: &Listing,
        wants_looks: bool,
        now: Instant,
    ) {
        let mut known = std::mem::take(&mut self.groups);
        let is_first = known.is_empty();
        for name in plan.iter().flat_map(|(_, groups)| groups.keys()) {
            self.groups.entry(name.clone()).or_insert_with(|| {
                let mut turn = known.remove(name).unwrap_or_default();
                turn.coordinator = None;
                if let Some(listed) = listing.get(name) {
                    turn.follow(listed, wants_looks, now);
                }
                turn
            });
        }
        self.polled_at = Some(now);

        let looks = self.changing(now).len() * (LOOKS_PER_REFRESH as usize - 1);
        let budget = self.requests_per_refresh - looks * REQUESTS_PER_LOOK;
        let (head_start, changing_since) = (self.refresh * HEAD_START, now - self.changing_for);
        let mut queue = Vec::from_iter(&mut self.groups);
        queue.sort_by_key(|(_, turn)| {
            let is_changing = turn.changed_at >= Some(changing_since);
            let waited = turn.asked_at.map_or(Span::FOREVER, |at| now.since(at));
            Reverse(if is_changing {
                waited + head_start
            } else {
                waited
            })
        });
        let (mut chosen, mut spent) = (BTreeSet::new(), 0);
        for (name, turn) in queue {
            spent += 1 + usize::from(turn.is_kip_848);
            if is_first || spent <= budget || chosen.is_empty() {
                turn.asked_at = Some(now);
                chosen.insert(name);
            }
        }
        for (_, groups) in plan {
            groups.retain(|name, _| chosen.contains(name));
        }
    }

    /// The longest that a group has waited since its last poll.
    pub fn longest_wait(&self, now: Instant) -> Span {
        let oldest = self.groups.values().filter_map(|turn| turn.asked_at).min();
        oldest.map_or(Span::ZERO, |at| now.since(at))
    }

    /// The groups to look at now. `None` if a poll is due instead.
    pub fn plan_look(&self, now: Instant) -> Option<GroupsToPoll> {
        let is_early = now.since(self.polled_at?) < self.refresh - self.between_looks() / 2;
        is_early
            .then(|| self.changing(now))
            .filter(|it| !it.is_empty())
    }

    /// When to poll or look again, after doing so at this time.
    pub fn next_at(&self, began: Instant) -> Instant {
        let next_look = began + self.between_looks();
        let next_poll = self.polled_at.map(|at| at + self.refresh);
        match next_poll.filter(|&at| at > began) {
            Some(_) if self.plan_look(next_look).is_some() => next_look,
            Some(next_poll) => next_poll,
            None => began + self.refresh,
        }
    }

    fn between_looks(&self) -> Span {
        self.refresh / LOOKS_PER_REFRESH
    }

    /// As many as the budget allows, of those that changed last.
    fn changing(&self, now: Instant) -> GroupsToPoll {
        let since = Some(now - self.changing_for);
        let is_wanted =
            |(_, turn): &(_, &Turn)| turn.changed_at >= since && turn.coordinator.is_some();
        let mut groups = Vec::from_iter(self.groups.iter().filter(is_wanted));
        groups.sort_by_key(|(_, turn)| Reverse(turn.changed_at));
        let requests_each = REQUESTS_PER_LOOK * (LOOKS_PER_REFRESH as usize - 1);
        groups.truncate(self.requests_per_refresh * LOOKS_PERCENT / 100 / requests_each);
        let with_its_broker = |(name, turn): (&Name, &Turn)| (name.clone(), turn.coordinator);
        groups.into_iter().map(with_its_broker).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs for a minute. Returns how often each group was asked about, and the requests that took.
    fn run(groups: usize, rebalancing: usize) -> (Vec<usize>, usize) {
        let name = |number: usize| Name::from(format!("{number:05}"));
        let listed = |number| ListedGroup {
            coordinator: 1,
            state: Some(if number < rebalancing {
                State::Reconciling
            } else {
                State::Stable
            }),
            is_kip_848: number < rebalancing,
            membership: None,
        };
        let listing = Listing::from_iter((0..groups).map(|it| (name(it), listed(it))));
        let mut turns = PollTurns::new(250, Span::from_secs(5), Span::from_mins(5));
        let (mut times, mut requests) = (vec![0; groups], 0);
        let start = Instant::ORIGIN + Span::from_hours(1);
        let mut now = start;
        while now.since(start) < Span::from_secs(65) {
            let look = turns.plan_look(now);
            let is_a_look = look.is_some();
            let asked = look.unwrap_or_else(|| {
                let mut plan = [(
                    None,
                    listing.keys().map(|it| (it.clone(), Some(1))).collect(),
                )];
                turns.choose(&mut plan, &listing, true, now);
                std::mem::take(&mut plan[0].1)
            });
            for name in asked
                .keys()
                .filter(|_| now.since(start) >= Span::from_secs(5))
            {
                times[name.parse::<usize>().unwrap()] += 1;
                let of_a_poll = 1 + usize::from(listing[name].is_kip_848);
                requests += if is_a_look {
                    REQUESTS_PER_LOOK
                } else {
                    of_a_poll
                };
            }
            now = turns.next_at(now);
        }
        (times, requests)
    }

    #[test]
    fn a_calm_group_is_polled_at_each_refresh_and_a_changing_one_every_second() {
        assert_eq!(run(3, 1).0, [60, 12, 12]);
    }

    #[test]
    fn past_the_budget_groups_take_turns_and_none_goes_stale() {
        for rebalancing in [0, 10, 2000] {
            let (times, requests) = run(2000, rebalancing);
            assert!(requests <= 250 * 60, "{requests}");
            assert!(times.iter().all(|&times| times >= 3), "{rebalancing}");
        }
        assert_eq!(run(2000, 10).0[..10], [60; 10]);
    }
}
