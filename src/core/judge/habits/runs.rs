//! The rhythm of a job that runs every few hours, or once a day.

use crate::core::base::time::{Span, WallTime};
use crate::core::judge::GroupFacts;
use crate::core::progress::cadence::patience_for;

/// A shorter time without members or commits is a deploy, or a pause within one run.
const SHORTEST_REST: Span = Span::from_mins(30);
/// A day, with room for a change of the clocks. Anything rarer needs a policy.
const LONGEST_BEAT: Span = Span::from_hours(26);
/// Enough that one missed run, or one that was started by hand, does not change the rhythm.
const STARTS_KEPT: usize = 6;
/// A service that was twice down for an hour is not a daily job, so no group is excused for more
/// than this many of its usual rests.
const MOST_RESTS: u32 = 2;

/// When a group has begun to work after a rest.
#[derive(Clone, Debug, Default)]
pub struct Runs {
    active_at: Option<WallTime>,
    /// Whether it has been seen to rest since then. A time out of sight is no rest.
    is_resting: bool,
    /// Oldest first.
    starts: Vec<Start>,
}

#[derive(Clone, Copy, Debug)]
struct Start {
    at: WallTime,
    after_resting_for: Span,
}

impl Runs {
    /// From the group's rebalances or from the history file, whichever shows more.
    pub fn before_lagtail_came(group: &GroupFacts) -> Self {
        let mut logged = Self::default();
        for rebalance in group.rebalances.into_iter().flatten() {
            let at = rebalance.at.as_wall_time();
            if rebalance.starts_from_empty() {
                logged.observe(at, false);
            }
            logged.observe(at, true);
        }
        match group.recalled {
            Some(recalled) if recalled.runs.starts.len() > logged.starts.len() => {
                recalled.runs.clone()
            }
            _ => logged,
        }
    }

    /// Takes one look at the group.
    pub fn follow(&mut self, group: &GroupFacts) {
        if !group.is_seen {
            return;
        }
        let has_members = group.has_members() == Some(true);
        // A short run falls between two looks, and some jobs commit without joining.
        if !has_members && let Some(commit_at) = group.last_commit_at() {
            self.observe(commit_at.as_wall_time(), true);
        }
        self.observe(group.now.wall, has_members);
    }

    pub fn observe(&mut self, at: WallTime, is_active: bool) {
        if Some(at) <= self.active_at {
            return;
        }
        let pause = self.active_at.map_or(Span::ZERO, |last| at.since(last));
        if !is_active {
            self.is_resting |= pause >= SHORTEST_REST;
            return;
        }
        self.active_at = Some(at);
        if std::mem::take(&mut self.is_resting) {
            if self.starts.len() == STARTS_KEPT {
                self.starts.remove(0);
            }
            self.starts.push(Start {
                at,
                after_resting_for: pause,
            });
        }
    }

    pub fn has_rested(&self) -> bool {
        self.is_resting || !self.starts.is_empty()
    }

    /// How long records may wait for it. `None` until it has come back from two rests, and once it
    /// has missed a run.
    pub fn patience(&self, now: WallTime) -> Option<Span> {
        let beat = median(self.cycles().map(|(length, _)| length))?;
        let rest = median(self.starts.iter().map(|start| start.after_resting_for))?;
        let is_on_time = now.since(self.starts.last()?.at) <= patience_for(beat);
        (beat <= LONGEST_BEAT && is_on_time).then(|| patience_for(beat).min(rest * MOST_RESTS))
    }

    /// Whether the latest run, if it still goes on, has lasted longer than the earlier ones.
    pub fn is_overlong(&self, now: WallTime) -> bool {
        let longest_run = self.cycles().map(|(length, rest)| length - rest).max();
        longest_run
            .zip(self.starts.last())
            .is_some_and(|(longest, latest)| now.since(latest.at) > patience_for(longest))
    }

    /// The time from each start to the next, and the rest in it.
    fn cycles(&self) -> impl Iterator<Item = (Span, Span)> {
        let pairs = self.starts.windows(2);
        pairs.map(|pair| (pair[1].at.since(pair[0].at), pair[1].after_resting_for))
    }
}

/// The shorter of the middle two, if their number is even.
fn median(lengths: impl Iterator<Item = Span>) -> Option<Span> {
    let mut lengths = Vec::from_iter(lengths);
    lengths.sort();
    lengths.get(lengths.len().checked_sub(1)? / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: f64) -> WallTime {
        WallTime::from_unix_millis(0) + Span::from_secs_f64(hour * 3600.0)
    }

    /// It works in these periods, in hours, and is looked at every three minutes.
    fn working(periods: &[(f64, f64)]) -> Runs {
        let mut runs = Runs::default();
        let (_, end) = periods[periods.len() - 1];
        for step in 0..=(end * 20.0) as i32 {
            let hour = f64::from(step) / 20.0;
            let works = |&(from, until): &(f64, f64)| (from..=until).contains(&hour);
            runs.observe(at(hour), periods.iter().any(works));
        }
        runs
    }

    fn daily(days: &[f64]) -> Runs {
        let periods = days.iter().map(|day| (day * 24.0, day * 24.0 + 0.5));
        working(&Vec::from_iter(periods))
    }

    fn hours_of_patience(runs: &Runs, hour: f64) -> Option<i64> {
        Some(runs.patience(at(hour))?.as_millis() / 3_600_000)
    }

    #[test]
    fn a_daily_job_is_known_at_its_third_run_and_until_two_hours_after_a_missed_one() {
        assert_eq!(hours_of_patience(&daily(&[0.0, 1.0]), 30.0), None);
        let runs = daily(&[0.0, 1.0, 2.0]);
        assert_eq!(hours_of_patience(&runs, 73.9), Some(26));
        assert_eq!(hours_of_patience(&runs, 74.1), None);
        assert_eq!(hours_of_patience(&daily(&[0.0, 2.0, 4.0]), 100.0), None);
    }

    #[test]
    fn a_missed_run_and_an_extra_one_leave_the_rhythm_as_it_was() {
        let missed = daily(&[0.0, 1.0, 2.0, 4.0]);
        assert_eq!(hours_of_patience(&missed, 100.0), Some(26));
        let extra = daily(&[0.0, 1.0, 2.0, 3.0, 4.0, 4.25, 5.0]);
        assert_eq!(hours_of_patience(&extra, 130.0), Some(26));
    }

    #[test]
    fn a_service_with_two_outages_is_excused_for_two_of_them_at_most() {
        let runs = working(&[(0.0, 10.0), (11.0, 34.0), (35.0, 40.0)]);
        assert_eq!(hours_of_patience(&runs, 41.0), Some(2));
        let deployed_daily = working(&[(0.0, 10.0), (10.25, 34.0), (34.25, 40.0)]);
        assert_eq!(hours_of_patience(&deployed_daily, 41.0), None);
    }

    #[test]
    fn a_time_out_of_sight_is_no_rest() {
        let mut runs = Runs::default();
        for hour in [0.0, 3.0, 6.0, 9.0] {
            runs.observe(at(hour), true);
        }
        assert_eq!(runs.patience(at(9.5)), None);
    }
}
