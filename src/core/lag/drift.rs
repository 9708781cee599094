//! Whether a group is losing ground on one topic.
//!
//! Lag rises between commits and drops at each, by any amount. So this looks only at the low
//! points: how old the oldest unread record was just after each commit.

use std::collections::VecDeque;

use crate::core::cluster::timeline::tolerance;
use crate::core::rules::Rules;
use crate::core::time::{Instant, Span};

const MAX_POINTS: usize = 24;

/// The topic's figures at one sample.
#[derive(Clone, Copy)]
pub struct LowPoint {
    pub at: Instant,
    /// The largest over the partitions of the age that each was left with by its latest commit.
    pub delay: Span,
    pub lag: i64,
}

/// The recent low points, oldest first.
#[derive(Default)]
pub struct Drift {
    points: VecDeque<LowPoint>,
    /// The sum of the commits at the latest sample. A new point needs a new commit.
    commits: i64,
}

impl Drift {
    pub fn record(&mut self, point: LowPoint, commits: i64, rules: &Rules) {
        // Later than the first sample after a commit, the lag is no longer at its lowest.
        let follows_a_commit = commits != self.commits;
        self.commits = commits;
        if let Some(last) = self.points.back() {
            let is_due = point.at.since(last.at) >= rules.status_window * 3 / 10;
            // The commit that ends a backlog may be the last, and must not be passed over.
            let has_recovered = point.delay < last.delay / 2;
            if !is_due || !(follows_a_commit || has_recovered) {
                return;
            }
        }
        if self.points.len() == MAX_POINTS {
            self.points.pop_front();
        }
        self.points.push_back(point);
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// `None` if it may be, and has not been watched long enough to tell.
    pub fn is_losing_ground(&self, rules: &Rules) -> Option<bool> {
        let first = self.points.front()?;
        let last = self.points.back()?;
        let is_watched = self.points.len() >= 3 && last.at.since(first.at) >= rules.status_window;
        if is_watched && self.has_kept_rising(rules) {
            return Some(true);
        }
        if self.has_just_risen(rules) {
            return None;
        }
        if is_watched {
            return Some(false);
        }
        let was_behind_from_the_start = first.delay.min(last.delay) >= rules.status_window / 4;
        (!was_behind_from_the_start).then_some(false)
    }

    /// Once may be a burst, or the beginning of trouble.
    fn has_just_risen(&self, rules: &Rules) -> bool {
        let mut newest_first = self.points.iter().rev();
        let (Some(newest), Some(before)) = (newest_first.next(), newest_first.next()) else {
            return false;
        };
        newest.delay >= before.delay + smallest_rise(newest.delay, rules) && newest.lag > before.lag
    }

    /// Walks back from the latest point, in steps too large to be an error of measurement. It takes
    /// at least two, over at least a window, and the lag in offsets must have risen with each:
    /// while a burst drains, its records get older too.
    fn has_kept_rising(&self, rules: &Rules) -> bool {
        let last = self.points.len() - 1;
        let newest = self.points[last];
        let step = smallest_rise(newest.delay, rules);
        let step_back = |from: usize| {
            let later = self.points[from];
            let index = (0..from).rfind(|&index| self.points[index].delay + step <= later.delay)?;
            (self.points[index].lag < later.lag).then_some(index)
        };
        let Some(middle) = step_back(last) else {
            return false;
        };
        let Some(mut oldest) = step_back(middle) else {
            return false;
        };

        let is_recovering = self
            .points
            .range(middle..)
            .any(|point| point.delay >= newest.delay + step);
        let latest_step_took = newest.at.since(self.points[middle].at);
        let step_before_took = self.points[middle].at.since(self.points[oldest].at);
        let has_levelled_off =
            middle + 1 < last && latest_step_took > step_before_took * 2 + rules.status_window;
        if is_recovering || has_levelled_off {
            return false;
        }

        while newest.at.since(self.points[oldest].at) < rules.status_window {
            let Some(earlier) = step_back(oldest) else {
                return false;
            };
            oldest = earlier;
        }
        true
    }
}

/// A smaller one may be an error of measurement.
fn smallest_rise(delay: Span, rules: &Rules) -> Span {
    (rules.status_window / 8).max(tolerance(delay, rules.refresh) * 5 / 2)
}
