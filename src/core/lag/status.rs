//! One word for how a group is doing. docs/lag.md gives the rules.

use super::committed::CommittedOffset;
use super::offsets::TopicOffsets;
use crate::core::labelled;
use crate::core::rules::Rules;
use crate::core::time::Now;

labelled! {
    /// How a group is doing, worst first.
    Status {
        LosingData = "losing_data",
        Stopped = "stopped",
        Stalled = "stalled",
        FallingBehind = "falling_behind",
        Ok = "ok",
    }
}

/// `topics` holds those that count against the group, and `has_members` is `None` where that is
/// unknown. The result is `None` if the group cannot be judged now.
pub fn judge(
    topics: &[&TopicOffsets],
    has_members: Option<bool>,
    rules: &Rules,
    now: Now,
) -> Option<Status> {
    if topics.is_empty() {
        return None;
    }
    let offsets = || topics.iter().flat_map(|topic| topic.committed());

    let mut fresh_lags = offsets().filter_map(|committed| committed.fresh_lag(rules, now));
    if fresh_lags.any(|lag| lag.lost() > 0) {
        return Some(Status::LosingData);
    }

    if offsets().any(|committed| is_stuck(committed, rules, now) == Some(true)) {
        let still_commits = offsets().any(|committed| {
            now.broker_time().since(committed.committed_at()) < rules.status_window
        });
        if still_commits || has_members? {
            return Some(Status::Stalled);
        }
        return Some(Status::Stopped);
    }

    if topics
        .iter()
        .any(|topic| is_falling_behind(topic, rules, now))
    {
        return Some(Status::FallingBehind);
    }

    let all_known = offsets().all(|committed| is_stuck(committed, rules, now).is_some());
    all_known.then_some(Status::Ok)
}

/// Whether records have waited a whole window at an offset that has not moved.
fn is_stuck(committed: &CommittedOffset, rules: &Rules, now: Now) -> Option<bool> {
    let window = rules.status_window;
    let lag = committed.fresh_lag(rules, now)?;
    let Some(waiting_since) = lag.waiting_since() else {
        return Some(false);
    };
    if committed.offset() != Some(lag.commit()) {
        return Some(false);
    }
    if now.since(waiting_since) >= window {
        return Some(true);
    }

    // A restart must not make a stuck group healthy for a window, so the record's age stands in.
    if lag.was_waiting_from_the_start() && now.broker_time().since(committed.moved_at()) >= window {
        return committed.age(rules, now).map(|age| age >= window);
    }
    Some(false)
}

/// Lag in offsets also rises when a healthy group's traffic does, so the delay must be real too.
fn is_falling_behind(topic: &TopicOffsets, rules: &Rules, now: Now) -> bool {
    let is_delayed = |committed: &CommittedOffset| {
        let records_wait = committed.lag().is_some_and(|lag| lag.waiting() > 0);
        records_wait && committed.age(rules, now) >= Some(rules.status_window / 4)
    };
    topic.trend().is_growing(rules.status_window) && topic.committed().any(is_delayed)
}
