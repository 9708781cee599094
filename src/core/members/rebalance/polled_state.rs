//! A group's state as the brokers list it. For a classic group, nothing else shows an open
//! rebalance.

use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, CLOCK_SKEW, Instant, Now};
use crate::core::record::member::State;

/// The latest listed state, and the rebalance that the listings have shown.
#[derive(Default)]
pub struct PolledState {
    latest: Option<(State, Instant)>,
    sighting: Option<Sighting>,
    /// When the log last gave the state. A request that left before then is out of date.
    logged_at: Option<Instant>,
}

/// A rebalance that was seen while it was open.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub since: Instant,
    /// False if the group was already rebalancing when it was first listed.
    pub start_seen: bool,
    /// Set when a listing shows the end before the log's record arrives.
    closed_by: Option<Instant>,
}

impl PolledState {
    pub fn observe(&mut self, state: State, asked_at: Instant, rules: &Rules, now: Now) {
        if Some(asked_at) < self.logged_at {
            return;
        }
        let was_watching = self.state(rules, now).is_some();
        let continues = was_watching && self.open_since().is_some();

        if state.is_rebalancing() {
            if !continues {
                self.sighting = Some(Sighting {
                    since: now.instant,
                    start_seen: was_watching,
                    closed_by: None,
                });
            }
        } else if !was_watching {
            self.sighting = None;
        } else if let Some(sighting) = &mut self.sighting {
            sighting.closed_by.get_or_insert(now.instant);
        }
        self.latest = Some((state, now.instant));
    }

    /// The log stored a generation at `at`. Returns the sighting of the rebalance that this ended.
    pub fn generation_stored(
        &mut self,
        state: State,
        at: BrokerTime,
        now: Now,
    ) -> Option<Sighting> {
        let at = now.instant_at(at);
        let next_is_open = self
            .sighting
            .is_some_and(|sighting| sighting.since > at + CLOCK_SKEW);
        if next_is_open {
            return None;
        }

        self.logged_at = Some(now.instant);
        if let Some((latest, _)) = &mut self.latest {
            *latest = state;
        }
        let sighting = self.sighting.take()?;
        let is_of_an_earlier_one = sighting
            .closed_by
            .is_some_and(|closed| at > closed + CLOCK_SKEW);
        (!is_of_an_earlier_one).then_some(sighting)
    }

    /// Without the log, one rebalance cannot be told from the next. So a wait counts only from the
    /// last sign of movement.
    pub fn restart_the_wait(&mut self, now: Now) {
        if let Some(sighting) = &mut self.sighting {
            sighting.since = now.instant;
        }
    }

    pub fn state(&self, rules: &Rules, now: Now) -> Option<State> {
        let (state, listed_at) = self.latest?;
        rules.is_fresh(listed_at, now).then_some(state)
    }

    pub fn open_since(&self) -> Option<Instant> {
        let sighting = self.sighting?;
        sighting.closed_by.is_none().then_some(sighting.since)
    }
}
