//! One group's completed rebalances, which later evidence can still add to.

use std::collections::VecDeque;
use std::sync::Arc;

use super::departure::judge_as_a_loop;
use super::{Departure, Rebalance};
use crate::core::base::time::{BrokerTime, CLOCK_SKEW, Now, Span};

/// Oldest first.
#[derive(Default)]
pub struct History(VecDeque<Arc<Rebalance>>);

impl History {
    pub fn rebalances(&self) -> &VecDeque<Arc<Rebalance>> {
        &self.0
    }

    /// The log can turn up a rebalance that is older than some which polling has told of.
    pub fn push(&mut self, mut rebalance: Rebalance, most_kept: usize) {
        // Most lists have one entry, and room for four.
        rebalance.joined.shrink_to_fit();
        rebalance.left.shrink_to_fit();
        rebalance.moves.shrink_to_fit();

        let is_later = |it: &&Arc<Rebalance>| it.polled_between.is_some() && it.at > rebalance.at;
        let place = self.0.len() - self.0.iter().rev().take_while(is_later).count();
        self.0.insert(place, Arc::new(rebalance));
        if self.0.len() > most_kept {
            self.0.pop_front();
        }
    }

    /// Whether polling has told of what the log says happened at this time. Of what is older than a
    /// full history, it may have.
    pub fn was_polled(&self, at: BrokerTime, most_kept: usize, now: Now) -> bool {
        let at = now.instant_at(at);
        self.0.iter().enumerate().any(|(index, rebalance)| {
            let is_the_oldest_of_all = index == 0 && self.0.len() == most_kept;
            rebalance.polled_between.is_some_and(|(before, after)| {
                (is_the_oldest_of_all || at >= before - CLOCK_SKEW) && at <= after + CLOCK_SKEW
            })
        })
    }

    pub fn add_pause(&mut self, rebalance_at: BrokerTime, pause: Span) {
        if let Some(rebalance) = self
            .0
            .iter_mut()
            .rfind(|rebalance| rebalance.at == rebalance_at)
        {
            *Arc::make_mut(rebalance).pause.get_or_insert_default() += pause;
        }
    }

    /// Judges a departure together with the same client's earlier ones, and those again with it.
    pub fn judge_with_its_repeats(&mut self, latest: Departure) -> Departure {
        let mut places = Vec::new();
        let mut departures = vec![&latest];
        for (index, rebalance) in self.0.iter().enumerate().rev() {
            // Replicas that share a name and leave together are one repeat.
            let is_the_client = |departure: &Departure| departure.who.is_same_client(&latest.who);
            if let Some(position) = rebalance.left.iter().position(is_the_client) {
                places.push((index, position));
                departures.push(&rebalance.left[position]);
            }
        }

        let again = judge_as_a_loop(&departures);
        let mut latest = latest;
        for (number, departure) in again {
            match number.checked_sub(1) {
                None => latest = departure,
                Some(earlier) => {
                    let (index, position) = places[earlier];
                    Arc::make_mut(&mut self.0[index]).left[position] = departure;
                }
            }
        }
        latest
    }

    pub fn judge_replay_by(&mut self, session_timeout: Span) {
        for rebalance in self.0.iter_mut().filter(|rebalance| rebalance.replayed) {
            for position in 0..rebalance.left.len() {
                if let Some(again) = rebalance.left[position].with_session_timeout(session_timeout)
                {
                    Arc::make_mut(rebalance).left[position] = again;
                }
            }
        }
    }
}
