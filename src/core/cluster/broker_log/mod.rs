//! What a broker's own log says of departures and rebalances.
//!
//! Names and reasons in it are clients' text, so a client can make a line look like any other. But
//! the broker writes a true line for each event too, and two that disagree are both disbelieved.

mod line;
mod splitter;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

pub use self::line::parse;
pub use self::splitter::Splitter;
use crate::core::base::time::{CLOCK_SKEW, Instant, Span};
use crate::core::base::{Name, labelled};

/// Of each kind. A line is needed only until its rebalance ends, or a replay reaches that.
const MOST_KEPT: usize = 20_000;
/// Lines about one event come within this time. A later one is about another.
const ONE_EVENT: Span = Span::from_mins(30);

labelled! {
    /// What became of a line.
    LineKind {
        Used = "used",
        Unknown = "unknown",
        Overlong = "overlong",
    }
}

/// How a member went, in the broker's words.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Closed,
    PollTimeout,
    /// It said goodbye, and gave no reason.
    Left,
    SessionExpired,
    HeldUpARebalance,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Exit {
        group: Name,
        member_id: Name,
        exit: Exit,
    },
    /// A classic rebalance begins.
    Start {
        group: Name,
        from_generation: i32,
        reason: Name,
    },
}

/// What was read from a file at one time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lines {
    pub events: Vec<Event>,
    pub counts: [u64; LineKind::ALL.len()],
    /// False for what was there before lagtail started, whose time is not known.
    pub are_new: bool,
}

pub struct LoggedExit {
    pub exit: Exit,
    pub at: Option<Instant>,
}

pub struct LoggedStart {
    pub reason: Name,
    pub at: Option<Instant>,
}

#[derive(Clone)]
struct Claim<T> {
    /// `None` if two lines disagreed.
    value: Option<T>,
    at: Option<Instant>,
}

#[derive(Clone)]
struct Claims<Key, T> {
    by_key: BTreeMap<Key, Claim<T>>,
    oldest_first: VecDeque<Key>,
}

impl<Key, T> Default for Claims<Key, T> {
    fn default() -> Self {
        Self {
            by_key: BTreeMap::new(),
            oldest_first: VecDeque::new(),
        }
    }
}

impl<Key: Ord + Clone, T: PartialEq> Claims<Key, T> {
    fn add(&mut self, key: Key, value: T, at: Option<Instant>) {
        let Some(known) = self.by_key.get_mut(&key) else {
            if self.oldest_first.len() == MOST_KEPT
                && let Some(oldest) = self.oldest_first.pop_front()
            {
                self.by_key.remove(&oldest);
            }
            self.oldest_first.push_back(key.clone());
            self.by_key.insert(
                key,
                Claim {
                    value: Some(value),
                    at,
                },
            );
            return;
        };

        let is_another_event = known
            .at
            .zip(at)
            .is_some_and(|(first, next)| next.since(first) > ONE_EVENT);
        if is_another_event {
            *known = Claim {
                value: Some(value),
                at,
            };
        } else if known.value == Some(value) {
            // Either may be the false one, so neither's time is believed.
            known.at = None;
        } else {
            known.value = None;
        }
    }
}

/// The events that the log has shown.
#[derive(Clone, Default)]
pub struct BrokerLog {
    exits: Claims<(Name, Name), Exit>,
    starts: Claims<(Name, i32), Name>,
}

impl BrokerLog {
    pub fn add(&mut self, event: Event, at: Option<Instant>) {
        match event {
            Event::Exit {
                group,
                member_id,
                exit,
            } => self.exits.add((group, member_id), exit, at),
            Event::Start {
                group,
                from_generation,
                reason,
            } => self.starts.add((group, from_generation), reason, at),
        }
    }

    /// A line from before the member's last sign of life is not about its leaving.
    pub fn exit(&self, group: &Name, member_id: &Name, alive_at: Instant) -> Option<LoggedExit> {
        let claim = self.exits.by_key.get(&(group.clone(), member_id.clone()))?;
        if claim.at.is_some_and(|at| at + CLOCK_SKEW < alive_at) {
            return None;
        }
        Some(LoggedExit {
            exit: claim.value?,
            at: claim.at,
        })
    }

    pub fn start(&self, group: &Name, from_generation: i32) -> Option<LoggedStart> {
        let claim = self.starts.by_key.get(&(group.clone(), from_generation))?;
        Some(LoggedStart {
            reason: claim.value.clone()?,
            at: claim.at,
        })
    }
}
