//! How far behind a group was on one topic, each time that it had just committed.
//!
//! Lag rises between commits and drops at each, by any amount. So only these low points show where
//! a group is heading.

use crate::core::base::rules::Rules;
use crate::core::base::series::Series;
use crate::core::base::time::{Instant, Span};

/// The points are at least this share of a window apart, so that they reach back a quarter hour.
const SPACING_PERCENT: u32 = 30;
const MOST_POINTS: usize = 24;

/// The sums are over the topic's partitions.
#[derive(Clone, Copy, Debug)]
pub struct LowPoint {
    /// The largest of the delays that the partitions' latest commits left. `None` without seconds.
    pub delay: Option<Span>,
    pub lag: i64,
    pub ends: i64,
}

#[derive(Default)]
pub struct LowPoints {
    pub series: Series<LowPoint, MOST_POINTS>,
    /// The sum of the commits at the latest sample.
    commits: i64,
    sampled_at: Option<Instant>,
}

impl LowPoints {
    pub fn record(&mut self, at: Instant, point: LowPoint, commits: i64, rules: &Rules) {
        // In an outage the group may have stood still or worked on, so no trend reaches across one.
        if self
            .sampled_at
            .replace(at)
            .is_some_and(|before| at.since(before) > rules.max_sample_age)
        {
            self.series = Series::default();
        }
        let follows_a_commit = commits != self.commits;
        self.commits = commits;
        let is_due = self
            .series
            .is_due(at, rules.status_window * SPACING_PERCENT / 100);

        // The commit that ends a backlog may be the last, and its seconds can come a sample late.
        let is_news = match (
            self.series.newest().map(|newest| newest.value.delay),
            point.delay,
        ) {
            (None, _) | (Some(None), Some(_)) => true,
            (Some(Some(before)), Some(delay)) => is_due && delay < before / 2,
            (Some(_), None) => false,
        };
        if is_news || (is_due && follows_a_commit) {
            self.series.push(at, point);
        } else if let Some(newest) = self.series.newest_mut()
            && at.since(newest.at) < rules.noticeable_delay()
            && point.lag < newest.value.lag
            && point.delay.is_some()
        {
            // Several commits can come in a row, and the last leaves the low point.
            newest.value = point;
        }
    }
}
