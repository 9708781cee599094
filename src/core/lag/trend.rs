//! A group's recent lag on one topic.

use std::collections::VecDeque;

use crate::core::time::{Instant, Now, Span, WallTime};

const MAX_POINTS: usize = 64;
const POINTS_PER_WINDOW: u32 = 24;

#[derive(Clone, Copy)]
struct Point {
    at: Instant,
    lag: i64,
}

/// The lag at regular intervals, oldest first.
#[derive(Default)]
pub struct Trend {
    points: VecDeque<Point>,
    /// The clocks at the last point, by which all of them are dated for showing.
    recorded: Option<Now>,
}

impl Trend {
    pub fn record(&mut self, at: Instant, lag: i64, window: Span, now: Now) {
        // Nine tenths, so that a sample which comes a little early is not dropped.
        let least_gap = window / POINTS_PER_WINDOW * 9 / 10;
        if self
            .points
            .back()
            .is_some_and(|last| at.since(last.at) <= least_gap)
        {
            return;
        }
        if self.points.len() == MAX_POINTS {
            self.points.pop_front();
        }
        self.points.push_back(Point { at, lag });
        self.recorded = Some(now);
    }

    pub fn dated_points(&self) -> Vec<(WallTime, i64)> {
        let Some(clocks) = self.recorded else {
            return Vec::new();
        };
        self.points
            .iter()
            .map(|point| (clocks.wall_time_at(point.at), point.lag))
            .collect()
    }

    pub fn covers(&self, window: Span) -> bool {
        let ends = self.points.front().zip(self.points.back());
        ends.is_some_and(|(first, last)| last.at.since(first.at) >= window)
    }

    /// Whether the lowest lag rose in each third of the window, and ended above all of the first.
    /// Lag falls at every commit, so only its low points show where it is heading.
    pub fn is_growing(&self, window: Span) -> bool {
        let Some(last) = self.points.back() else {
            return false;
        };
        if !self.covers(window) {
            return false;
        }

        let third = |index: u32| {
            let from = last.at - window + window * index / 3;
            let period = from..=from + window / 3;
            self.points
                .iter()
                .filter(move |point| period.contains(&point.at))
                .map(|point| point.lag)
        };
        let [Some(early), Some(middle), Some(late)] = [0, 1, 2].map(|index| third(index).min())
        else {
            return false;
        };
        early < middle && middle < late && third(0).all(|lag| lag < late)
    }

    /// How long the lag would last, at the rate at which it shrank over the window's last third.
    pub fn catch_up(&self, window: Span) -> Option<Span> {
        let last = self.points.back()?;
        let earlier = self
            .points
            .iter()
            .rev()
            .find(|point| last.at.since(point.at) >= window / 3)?;
        let elapsed = last.at.since(earlier.at);
        let gained = earlier.lag - last.lag;
        if last.lag == 0 || gained <= 0 || elapsed > window || self.is_growing(window) {
            return None;
        }
        Some(Span::from_secs_f64(
            last.lag as f64 * elapsed.as_secs_f64() / gained as f64,
        ))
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
    fn only_a_sustained_rise_is_growth() {
        assert!(trend(|second| second * 10).is_growing(WINDOW));

        let slow_committer = trend(|second| second % 60 * 10);
        assert!(!slow_committer.is_growing(WINDOW));

        let draining_burst = trend(|second| if second < 130 { 0 } else { 9000 - second });
        assert!(!draining_burst.is_growing(WINDOW));
    }

    #[test]
    fn catch_up_is_lag_over_its_rate_of_shrinking() {
        let shrinking = trend(|second| 3000 - second * 10);
        assert_eq!(shrinking.catch_up(WINDOW), Some(Span::from_secs(100)));
        assert_eq!(trend(|_| 3000).catch_up(WINDOW), None);
    }
}
