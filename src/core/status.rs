//! One word for how a group is doing. docs/lag.md gives the rules.

use super::offsets::{Slot, TopicOffsets};
use super::rules::Rules;
use super::{Millis, labelled};

labelled! {
    /// Worst first.
    Status {
        LosingData = "losing_data",
        Stopped = "stopped",
        Stalled = "stalled",
        FallingBehind = "falling_behind",
        Ok = "ok",
    }
}

/// `topics` holds only those that count against the group. `None` means that it cannot be judged now.
pub fn judge(
    topics: &[&TopicOffsets],
    has_members: bool,
    rules: &Rules,
    now: Millis,
) -> Option<Status> {
    let window = rules.status_window;
    let slots = || {
        topics
            .iter()
            .flat_map(|topic| &topic.slots)
            .filter(|slot| slot.is_committed())
    };
    if slots().any(|slot| {
        slot.fresh_reading(rules, now)
            .is_some_and(|reading| reading.lost() > 0)
    }) {
        return Some(Status::LosingData);
    }
    if slots().any(|slot| is_stuck(slot, rules, now) == Some(true)) {
        let committing = slots().any(|slot| now - slot.committed_at < window);
        return Some(if has_members || committing {
            Status::Stalled
        } else {
            Status::Stopped
        });
    }
    // Lag in offsets also rises when a healthy group's traffic does, so the delay must be real too.
    let delayed = |slot: &Slot| {
        slot.fresh_reading(rules, now)
            .and_then(|reading| reading.age(slot.commit, now))
            .is_some_and(|age| age >= window / 4)
    };
    let falling = |topic: &&TopicOffsets| {
        let waiting = |slot: &&Slot| {
            slot.reading
                .as_ref()
                .is_some_and(|reading| reading.waiting() > 0)
        };
        topic.trend.is_growing(window) && topic.slots.iter().filter(waiting).any(delayed)
    };
    if topics.iter().any(falling) {
        return Some(Status::FallingBehind);
    }
    slots()
        .all(|slot| is_stuck(slot, rules, now).is_some())
        .then_some(Status::Ok)
}

/// Whether records have waited a whole window at an offset that has not moved.
fn is_stuck(slot: &Slot, rules: &Rules, now: Millis) -> Option<bool> {
    let reading = slot.fresh_reading(rules, now)?;
    let Some(since) = reading
        .waiting_since()
        .filter(|_| reading.commit == slot.commit)
    else {
        return Some(false);
    };
    if now - since >= rules.status_window {
        return Some(true);
    }
    // A restart must not turn a stuck group into a healthy one for a window, so the record's age stands in.
    if reading.waiting_from_the_start && now - slot.moved_at >= rules.status_window {
        return reading
            .age(slot.commit, now)
            .map(|age| age >= rules.status_window);
    }
    Some(false)
}
