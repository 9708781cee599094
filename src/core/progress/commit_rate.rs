//! How often a group commits.

use crate::core::base::time::{BrokerTime, Span};

const MINUTE: Span = Span::from_mins(1);

/// Commits in this minute and the last, by the records' timestamps, so that a replay gives a rate.
#[derive(Clone, Copy, Default)]
pub struct CommitRate {
    minute_began: BrokerTime,
    this_minute: u32,
    last_minute: u32,
}

impl CommitRate {
    pub fn count(&mut self, at: BrokerTime) {
        self.advance_to(at);
        self.this_minute = self.this_minute.saturating_add(1);
    }

    pub fn per_second(mut self, now: BrokerTime) -> f64 {
        self.advance_to(now);
        let elapsed = now.since(self.minute_began).as_secs_f64();
        let share_of_last_minute = 1.0 - elapsed / 60.0;
        (f64::from(self.this_minute) + f64::from(self.last_minute) * share_of_last_minute) / 60.0
    }

    fn advance_to(&mut self, at: BrokerTime) {
        let elapsed = at.since(self.minute_began);
        if elapsed < MINUTE {
            return;
        }
        self.last_minute = if elapsed < MINUTE * 2 {
            self.this_minute
        } else {
            0
        };
        self.this_minute = 0;
        self.minute_began = at - Span::from_millis(at.unix_millis() % MINUTE.as_millis());
    }
}

#[test]
fn the_rate_covers_the_last_minute() {
    let at = |second| crate::core::base::time::Now::at_second(second).broker_time();
    let mut rate = CommitRate::default();
    for second in 0..90 {
        rate.count(at(second));
    }
    assert_eq!(rate.per_second(at(90)), 1.0);
    assert_eq!(rate.per_second(at(120)), 0.5);
    assert_eq!(rate.per_second(at(180)), 0.0);
}
