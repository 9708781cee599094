//! A group's recent lag on one topic.

use crate::core::base::series::Series;
use crate::core::base::time::{Instant, Now, Span, WallTime};

const MOST_POINTS: usize = 64;
const POINTS_PER_WINDOW: u32 = 24;

#[derive(Clone, Copy)]
struct Extremes {
    lowest: i64,
    highest: i64,
}

/// The lag at regular intervals, oldest first.
#[derive(Default)]
pub struct Trend {
    points: Series<i64, MOST_POINTS>,
    /// The clocks at the last point, by which all of them are dated for showing.
    recorded: Option<Now>,
}

impl Trend {
    pub fn record(&mut self, at: Instant, lag: i64, window: Span, now: Now) {
        // Nine tenths, so that a sample which comes a little early is not dropped.
        let least_gap = window / POINTS_PER_WINDOW * 9 / 10;
        if self.points.is_due(at, least_gap) {
            self.points.push(at, lag);
            self.recorded = Some(now);
        }
    }

    pub fn dated_points(&self) -> Vec<(WallTime, i64)> {
        let Some(clocks) = self.recorded else {
            return Vec::new();
        };
        self.points
            .iter()
            .map(|point| (clocks.wall_time_at(point.at), point.value))
            .collect()
    }

    /// Whether its peaks and its low points both fell in each third of the window.
    pub fn is_shrinking(&self, window: Span) -> bool {
        let falls =
            |from: Extremes, to: Extremes| to.lowest < from.lowest && to.highest < from.highest;
        self.thirds(window)
            .is_some_and(|[early, middle, late]| falls(early, middle) && falls(middle, late))
    }

    fn thirds(&self, window: Span) -> Option<[Extremes; 3]> {
        let last = self.points.newest()?;
        if self.points.span() < window {
            return None;
        }
        let third = |index: u32| {
            let from = last.at - window + window * index / 3;
            let period = from..=from + window / 3;
            let points = self
                .points
                .iter()
                .filter(|point| period.contains(&point.at));
            let lags = points.map(|point| point.value);
            Some(Extremes {
                lowest: lags.clone().min()?,
                highest: lags.max()?,
            })
        };
        Some([third(0)?, third(1)?, third(2)?])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Span = Span::from_mins(2);

    fn trend(lag_at_second: impl Fn(i64) -> i64) -> Trend {
        let mut trend = Trend::default();
        for second in (0..=200).step_by(5) {
            let now = Now::at_second(second);
            trend.record(now.instant, lag_at_second(second), WINDOW, now);
        }
        trend
    }

    #[test]
    fn only_a_sustained_fall_is_shrinking() {
        assert!(trend(|second| 3000 - second * 10).is_shrinking(WINDOW));
        assert!(!trend(|_| 3000).is_shrinking(WINDOW));

        let climbing_in_steps = trend(|second| second * 2 + second % 50 * 10);
        assert!(!climbing_in_steps.is_shrinking(WINDOW));
    }
}
