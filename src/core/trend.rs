//! A group's recent lag on one topic.

use std::collections::VecDeque;

use super::Millis;

const POINTS: usize = 64;
const POINTS_PER_WINDOW: Millis = 24;

#[derive(Default)]
pub struct Trend {
    pub points: VecDeque<(Millis, i64)>,
}

impl Trend {
    pub fn record(&mut self, at: Millis, lag: i64, window: Millis) {
        // Nine tenths, so that a sample which comes a little early is not dropped.
        if self
            .points
            .back()
            .is_some_and(|&(last, _)| at - last <= window / POINTS_PER_WINDOW * 9 / 10)
        {
            return;
        }
        if self.points.len() == POINTS {
            self.points.pop_front();
        }
        self.points.push_back((at, lag));
    }

    /// Whether the lowest lag rose in each third of the window, and ended above all of the first.
    /// Lag falls at every commit, so only its low points show where it is heading.
    pub fn is_growing(&self, window: Millis) -> bool {
        let (Some(&(first, _)), Some(&(last, _))) = (self.points.front(), self.points.back())
        else {
            return false;
        };
        let third = |index: Millis| {
            let from = last - window + window * index / 3;
            self.points
                .iter()
                .filter(move |(at, _)| (from..=from + window / 3).contains(at))
                .map(|&(_, lag)| lag)
        };
        let (Some(early), Some(middle), Some(late)) =
            (third(0).min(), third(1).min(), third(2).min())
        else {
            return false;
        };
        last - first >= window && early < middle && middle < late && third(0).all(|lag| lag < late)
    }

    /// How long the lag would last at the rate at which it shrank over the last third of the window.
    pub fn catch_up(&self, window: Millis) -> Option<Millis> {
        let &(now, lag) = self.points.back()?;
        let &(then, earlier) = self
            .points
            .iter()
            .rev()
            .find(|(at, _)| now - at >= window / 3)?;
        let shrinking =
            lag > 0 && earlier > lag && now - then <= window && !self.is_growing(window);
        shrinking.then(|| (lag as f64 * (now - then) as f64 / (earlier - lag) as f64) as Millis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: Millis = 120_000;

    fn trend(lag_at_second: impl Fn(i64) -> i64) -> Trend {
        let mut trend = Trend::default();
        for second in (0..=200).step_by(5) {
            trend.record(second * 1000, lag_at_second(second), WINDOW);
        }
        trend
    }

    #[test]
    fn only_a_sustained_rise_is_growth() {
        assert!(trend(|second| second * 10).is_growing(WINDOW));
        assert!(
            !trend(|second| second % 60 * 10).is_growing(WINDOW),
            "a slow committer's sawtooth"
        );
        assert!(
            !trend(|second| if second < 130 { 0 } else { 9000 - second }).is_growing(WINDOW),
            "a draining burst"
        );
    }

    #[test]
    fn catch_up_is_lag_over_its_rate_of_shrinking() {
        assert_eq!(
            trend(|second| 3000 - second * 10).catch_up(WINDOW),
            Some(100_000)
        );
        assert_eq!(trend(|_| 3000).catch_up(WINDOW), None);
    }
}
