//! Judges from its length and its pace whether a replay is worth bridging by polling.

use crate::core::base::time::{Instant, Now, Span};

const SLOW_REPLAY: Span = Span::from_secs(10);
/// Even from a broker next door, reading this many records takes longer than one poll.
const LONG_LOG: i64 = 2_000_000;
/// The first moments go on connecting, and say little about the pace.
const WARM_UP: Span = Span::from_secs(1);

/// The current replay, over all offsets partitions.
#[derive(Default)]
pub struct ReplayPace {
    start: Option<Start>,
}

#[derive(Clone, Copy)]
struct Start {
    at: Instant,
    offsets: i64,
}

/// Whether this many offsets are worth bridging before their pace is known.
pub fn is_long(left: i64) -> bool {
    left > LONG_LOG
}

impl ReplayPace {
    /// Takes the number of offsets left. Returns whether the whole replay will be slow.
    pub fn observe(&mut self, left: i64, now: Now) -> bool {
        match self.start {
            _ if left == 0 => self.start = None,
            Some(start) if left <= start.offsets => {
                let elapsed = now.since(start.at);
                let share_done = (start.offsets - left).max(1) as f64 / start.offsets as f64;
                return elapsed >= WARM_UP
                    && elapsed.as_secs_f64() / share_done > SLOW_REPLAY.as_secs_f64();
            }
            // A replay has begun, or has gained a partition.
            _ => {
                self.start = Some(Start {
                    at: now.instant,
                    offsets: left,
                })
            }
        }
        false
    }
}

#[test]
fn a_replay_is_slow_if_it_will_take_over_ten_seconds() {
    let is_slow = |left_after_two_seconds| {
        let mut pace = ReplayPace::default();
        assert!(!pace.observe(1000, Now::at_second(0)));
        pace.observe(left_after_two_seconds, Now::at_second(2))
    };
    assert!(is_slow(810));
    assert!(!is_slow(790));
    assert!(!is_slow(0));
}
