//! A group's state as polling shows it. For a classic group that is the only sign of a rebalance still open.

use crate::core::Millis;
use crate::core::membership::State;

#[derive(Default)]
pub struct Watch {
    polled: Option<(State, Millis)>,
    open: Option<Sighting>,
    /// When the log last settled the state. A poll that left before then is out of date.
    settled_at: Millis,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub since: Millis,
    /// False if the group was already rebalancing when first polled.
    pub start_seen: bool,
    /// Set when a poll sees the end before the log's record arrives.
    closed_by: Option<Millis>,
}

impl Watch {
    pub fn polled(&mut self, state: State, asked_at: Millis, now: Millis, max_age: Millis) {
        if asked_at < self.settled_at {
            return;
        }
        let watching = self.state(now, max_age).is_some();
        match &mut self.open {
            Some(open) if open.closed_by.is_none() && watching => {
                open.closed_by = (!state.is_rebalancing()).then_some(now)
            }
            open if state.is_rebalancing() => {
                *open = Some(Sighting {
                    since: now,
                    start_seen: watching,
                    closed_by: None,
                })
            }
            open if !watching => *open = None,
            _ => {}
        }
        self.polled = Some((state, now));
    }

    /// The log stored a generation at `at`. Returns the sighting of the rebalance that this ended, if there was one.
    pub fn settle(&mut self, state: State, at: Millis, now: Millis) -> Option<Sighting> {
        const CLOCK_SKEW: Millis = 1000;
        let open = self.open.filter(|open| open.since <= at + CLOCK_SKEW);
        if self.open.is_some() && open.is_none() {
            return None;
        }
        self.open = None;
        self.settled_at = now;
        for (polled, _) in self.polled.iter_mut() {
            *polled = state;
        }
        open.filter(|open| {
            open.closed_by
                .is_none_or(|closed| at <= closed + CLOCK_SKEW)
        })
    }

    pub fn state(&self, now: Millis, max_age: Millis) -> Option<State> {
        self.polled
            .filter(|(_, at)| now - at <= max_age)
            .map(|(state, _)| state)
    }

    pub fn open_since(&self) -> Option<Millis> {
        self.open
            .filter(|open| open.closed_by.is_none())
            .map(|open| open.since)
    }
}
