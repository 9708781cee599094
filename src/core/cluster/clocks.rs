//! How far each coordinator's clock is from lagtail's.
//!
//! A record past a sampled end offset was written after that sample was asked for, and before it
//! arrived. A timestamp outside those two moments shows the skew, however slow the tail is.

use std::collections::BTreeMap;

use crate::core::base::time::{BrokerTime, Instant, Now, Span};

/// A smaller skew changes no verdict, and replication can delay a record by as much.
const TOLERATED_MILLIS: i64 = 5000;
/// A slow replica can hold a stamped record back for this long, which looks like a skew.
const CONFIRMED_AFTER: Span = Span::from_secs(30);

#[derive(Clone, Copy, Default)]
struct Clock {
    /// How far it is ahead at least.
    skew_millis: i64,
    wrong_since: Option<Instant>,
    is_reported: bool,
}

#[derive(Clone, Default)]
pub struct BrokerClocks(BTreeMap<i32, Clock>);

impl BrokerClocks {
    /// Takes a record that has just arrived. Returns the skew, once each time that a clock is wrong.
    pub fn observe(
        &mut self,
        broker: i32,
        timestamp: BrokerTime,
        written_after: Instant,
        now: Now,
    ) -> Option<i64> {
        let clock = self.0.entry(broker).or_default();
        let at_least = timestamp
            .unix_millis()
            .saturating_sub(now.wall.unix_millis());
        let at_most = at_least.saturating_add(now.since(written_after).as_millis());
        if at_most < clock.skew_millis - TOLERATED_MILLIS {
            clock.skew_millis = at_most - TOLERATED_MILLIS;
        }
        clock.skew_millis = clock.skew_millis.max(at_least);

        if clock.skew_millis.abs() <= TOLERATED_MILLIS {
            *clock = Clock::default();
            return None;
        }
        let wrong_for = now.since(*clock.wrong_since.get_or_insert(now.instant));
        let is_news = wrong_for >= CONFIRMED_AFTER && !clock.is_reported;
        clock.is_reported |= is_news;
        is_news.then_some(clock.skew_millis)
    }

    /// Whether a record has arrived that the broker wrote while lagtail watched.
    pub fn is_checked(&self, broker: Option<i32>) -> bool {
        broker.is_some_and(|id| self.0.contains_key(&id))
    }

    /// Zero unless the broker's clock is known to be wrong.
    pub fn skew_millis(&self, broker: Option<i32>) -> i64 {
        let clock = broker.and_then(|id| self.0.get(&id));
        clock.map_or(0, |clock| clock.skew_millis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The times are in seconds: of the sample before a record, of its stamp, and of its arrival.
    fn observe(clocks: &mut BrokerClocks, [sampled, stamped, arrived]: [i64; 3]) -> Option<i64> {
        let at = Now::at_second;
        clocks.observe(
            1,
            at(stamped).broker_time(),
            at(sampled).instant,
            at(arrived),
        )
    }

    #[test]
    fn a_wrong_clock_is_followed_at_once_and_reported_once() {
        for skew in [-120, 360] {
            let mut clocks = BrokerClocks::default();
            let mut reports = Vec::new();
            for second in (1000..2000).step_by(5) {
                reports.extend(observe(&mut clocks, [second - 3, second + skew, second]));
                assert_eq!(clocks.skew_millis(Some(1)), skew * 1000);
            }
            assert_eq!(reports, [skew * 1000]);

            observe(&mut clocks, [2000, 2003, 2003]);
            assert_eq!(clocks.skew_millis(Some(1)), 0);
        }
    }

    #[test]
    fn a_record_that_arrives_late_shows_no_skew() {
        let mut clocks = BrokerClocks::default();
        observe(&mut clocks, [0, 1, 600]);
        assert_eq!(clocks.skew_millis(Some(1)), 0);
    }
}
