//! Whether a group is losing ground on one topic, by the low points that its commits left.

use crate::core::base::rules::Rules;
use crate::core::base::series::Point;
use crate::core::base::time::Span;
use crate::core::cluster::timeline::tolerance;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::low_points::LowPoint;
use crate::core::progress::offsets::TopicOffsets;

/// Each of two delays can be wrong by its tolerance, so a rise must be well over two of those.
const TOLERANCES_PERCENT: u32 = 250;
/// A delay has levelled off once its next rise takes a window more than this many times the last.
const OVERDUE: u32 = 2;

/// In windows.
const LONGEST_SWING: u32 = 4;

type Low = Point<LowPoint>;

/// The last two rises of a delay.
#[derive(Clone, Copy)]
pub struct Rises {
    /// Where the first began. `None` without seconds.
    pub from_delay: Option<Span>,
    pub took: Span,
}

pub fn is_losing_ground(topic: &TopicOffsets, group: &GroupFacts) -> Verdict<Rises> {
    if group.is_blind_on(topic) {
        return Verdict::Unknown;
    }
    judge(topic.low_points().series.iter().rev(), group.rules)
}

pub fn is_losing_any_ground(group: &GroupFacts) -> Verdict {
    let topics = group.topics.iter().map(|it| is_losing_ground(it, group));
    Verdict::from_iter(topics).map(drop)
}

fn judge<'a>(mut newest_first: impl Iterator<Item = &'a Low>, rules: &Rules) -> Verdict<Rises> {
    let Some(newest) = newest_first.next() else {
        return Verdict::Unknown;
    };
    let is_within = |limit| newest.value.delay.is_some_and(|delay| delay < limit);
    if is_within(rules.noticeable_delay()) {
        return Verdict::Clear;
    }
    let earlier = Vec::from_iter(newest_first);
    if let Some(rises) = steady_rises(newest, &earlier, rules) {
        return Verdict::Holds(rises);
    }

    // One rise may be a burst, or the beginning of trouble.
    let has_just_risen = earlier
        .first()
        .is_some_and(|before| has_risen(before, newest, rules));
    let Some(last_window) = reaching_back(rules.status_window, newest, &earlier) else {
        return Verdict::clear_unless(has_just_risen || !is_within(rules.backlog_delay()));
    };
    // The further behind a group is, the longer are the swings of its batches and its turns.
    let delay = newest.value.delay.unwrap_or_default();
    let swing = delay.clamp(rules.status_window, rules.status_window * LONGEST_SWING);
    let last_swing = reaching_back(swing, newest, &earlier).unwrap_or(&earlier);
    let may_be_rising = may_have_risen(last_window, newest, rules)
        || (may_have_risen(last_swing, newest, rules) && !has_kept_falling(newest, &earlier));
    Verdict::clear_unless(has_just_risen || may_be_rising)
}

/// The earlier points, up to the first that is this much older than the newest.
fn reaching_back<'a>(age: Span, newest: &Low, earlier: &'a [&'a Low]) -> Option<&'a [&'a Low]> {
    let oldest = earlier
        .iter()
        .position(|point| newest.at.since(point.at) >= age)?;
    Some(&earlier[..=oldest])
}

fn has_kept_falling(newest: &Low, earlier: &[&Low]) -> bool {
    let [second, third, fourth, ..] = earlier else {
        return false;
    };
    [newest, second, third, fourth].is_sorted_by(|later, before| later.value.lag < before.value.lag)
}

/// It takes at least two rises, over at least a window, of which the last is recent.
fn steady_rises(newest: &Low, earlier: &[&Low], rules: &Rules) -> Option<Rises> {
    let mut steps = vec![newest];
    for point in earlier {
        if has_risen(point, steps[steps.len() - 1], rules) {
            steps.push(point);
        }
    }
    let [_, middle, before, ..] = steps[..] else {
        return None;
    };
    let spans_a_window = newest.at.since(steps[steps.len() - 1].at) >= rules.status_window;

    let mut since_the_middle = earlier.iter().take_while(|point| point.at > middle.at);
    let has_levelled_off = since_the_middle.clone().next().is_some()
        && newest.at.since(middle.at) > middle.at.since(before.at) * OVERDUE + rules.status_window;
    let is_recovering = since_the_middle.any(|point| has_risen(newest, point, rules));
    (spans_a_window && !has_levelled_off && !is_recovering).then(|| Rises {
        from_delay: before.value.delay,
        took: newest.at.since(before.at),
    })
}

/// The lag in offsets must have risen too: while a burst drains, its records also get older.
fn has_risen(from: &Low, to: &Low, rules: &Rules) -> bool {
    match from.value.delay.zip(to.value.delay) {
        Some((before, after)) => {
            let error = tolerance(after, rules.refresh) * TOLERANCES_PERCENT / 100;
            to.value.lag > from.value.lag && after - before >= error.max(rules.noticeable_delay())
        }
        None => time_lost(from, to) >= rules.noticeable_delay(),
    }
}

/// Lag also grows with the traffic. Only a delay that is finely timed, and has been level all the
/// while, can show that to be all.
fn may_have_risen(earlier: &[&Low], newest: &Low, rules: &Rules) -> bool {
    let least = rules.noticeable_delay() / 2;
    let is_level = |point: &&Low| {
        let delays = point.value.delay.zip(newest.value.delay);
        delays.is_some_and(|(before, after)| {
            tolerance(after, rules.refresh) < least && (after - before).max(before - after) < least
        })
    };
    let has_grown = earlier
        .last()
        .is_some_and(|oldest| time_lost(oldest, newest) >= least);
    has_grown && !earlier.iter().all(is_level)
}

/// How long it took to write the offsets that were added to the lag.
fn time_lost(from: &Low, to: &Low) -> Span {
    let written = to.value.ends - from.value.ends;
    if written <= 0 {
        return Span::ZERO;
    }
    let share_unread = (to.value.lag - from.value.lag) as f64 / written as f64;
    Span::from_secs_f64(to.at.since(from.at).as_secs_f64() * share_unread)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::base::time::Now;

    /// A delay in seconds and a lag for each 40 seconds, on a topic that gets ten records a second.
    fn verdict(points: &[(i64, i64)]) -> Verdict<Rises> {
        let low = |(step, &(delay, lag)): (i64, _)| Low {
            at: Now::at_second(step * 40).instant,
            value: LowPoint {
                delay: Some(Span::from_secs(delay)),
                lag,
                ends: step * 400,
            },
        };
        let points = Vec::from_iter((0..).zip(points).map(low));
        judge(points.iter().rev(), &Rules::default())
    }

    #[test]
    fn two_rises_over_a_window_hold_and_one_is_in_doubt() {
        assert!(verdict(&[(0, 0), (20, 200), (40, 400), (60, 600)]).holds());
        assert!(verdict(&[(0, 0), (0, 0), (0, 0), (20, 200)]).is_unknown());
    }

    #[test]
    fn a_draining_burst_and_busier_traffic_are_clear() {
        assert!(verdict(&[(0, 0), (20, 900), (60, 800), (100, 700), (140, 600)]).is_clear());
        assert!(verdict(&[(60, 100), (60, 200), (60, 300), (60, 400)]).is_clear());
    }

    #[test]
    fn a_delay_that_drops_while_the_lag_grows_is_not_clear() {
        assert!(verdict(&[(200, 100), (200, 200), (200, 300), (150, 400)]).is_unknown());
        assert!(verdict(&[(200, 100), (220, 200), (190, 300), (200, 400)]).is_unknown());
    }
}
