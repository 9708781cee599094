//! One word for how a group is doing. docs/status.md gives the rules.

use super::committed::CommittedOffset;
use super::offsets::TopicOffsets;
use crate::core::rules::Rules;
use crate::core::time::{Now, Span};
use crate::core::{Name, labelled};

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

/// All that is known of a group when its status is judged.
pub struct StatusInput<'a> {
    /// Those that count against the group.
    pub topics: &'a [&'a TopicOffsets],
    /// The stand-ins for the commits that owned partitions lack.
    pub uncommitted: &'a [&'a TopicOffsets],
    pub has_members: Option<bool>,
    /// How long records may wait on any of its partitions: a window, or more by its policy or runs.
    pub patience: Span,
    /// The same, for the partition that has shown the longest rhythm of its own.
    pub longest_patience: Span,
    pub watched_for: Span,
    pub rules: &'a Rules,
    pub now: Now,
}

/// A partition whose records have waited too long at one offset.
pub struct Stuck<'a> {
    pub topic: &'a Name,
    pub committed: &'a CommittedOffset,
}

pub struct Judgement<'a> {
    /// `None` if the group cannot be judged now.
    pub status: Option<Status>,
    /// Sorted by topic and partition.
    pub stuck: Vec<Stuck<'a>>,
}

pub fn judge<'a>(input: &StatusInput<'a>) -> Judgement<'a> {
    let mut stuck = Vec::new();
    let status = find_status(input, &mut stuck);
    stuck.sort_by_key(|stuck| (stuck.topic, stuck.committed.partition()));
    Judgement { status, stuck }
}

/// `ok` is a claim, and needs evidence like any other.
fn find_status<'a>(input: &StatusInput<'a>, found: &mut Vec<Stuck<'a>>) -> Option<Status> {
    let StatusInput {
        topics, rules, now, ..
    } = *input;
    if topics.is_empty() {
        return None;
    }
    let offsets = || topics.iter().flat_map(|topic| topic.committed());
    let baselines = || {
        input
            .uncommitted
            .iter()
            .flat_map(|topic| topic.partitions())
    };

    let mut fresh_lags = offsets()
        .chain(baselines())
        .filter_map(|committed| committed.fresh_lag(rules, now));
    if fresh_lags.any(|lag| lag.lost() > 0) {
        return Some(Status::LosingData);
    }

    let mut stuck = Evidence::default();
    let mut add = |topic: &'a TopicOffsets, committed, answer| {
        stuck.add(answer);
        if answer == Some(true) {
            found.push(Stuck {
                topic: topic.name(),
                committed,
            });
        }
    };
    let mut falling = Evidence::default();
    for topic in topics {
        let is_losing_ground = topic.is_losing_ground(rules);
        falling.add(is_losing_ground);
        for committed in topic.committed() {
            let patience = patience_with(committed, is_losing_ground != Some(false), input);
            add(topic, committed, is_stuck(committed, patience, input));
        }
    }
    for topic in input.uncommitted {
        for baseline in topic.partitions() {
            add(topic, baseline, is_uncommitted_and_stuck(baseline, input));
        }
    }

    if stuck.any {
        let still_commits = offsets().any(|committed| {
            now.broker_time().since(committed.committed_at()) < rules.status_window
        });
        if still_commits || input.has_members? {
            return Some(Status::Stalled);
        }
        return Some(Status::Stopped);
    }
    if falling.any {
        return Some(Status::FallingBehind);
    }
    (!stuck.any_unknown && !falling.any_unknown).then_some(Status::Ok)
}

/// The answers of several partitions or topics to one question.
#[derive(Default)]
struct Evidence {
    any: bool,
    any_unknown: bool,
}

impl Evidence {
    fn add(&mut self, answer: Option<bool>) {
        match answer {
            Some(yes) => self.any |= yes,
            None => self.any_unknown = true,
        }
    }
}

fn patience_with(
    committed: &CommittedOffset,
    may_be_losing_ground: bool,
    input: &StatusInput,
) -> Span {
    let mut patience = input
        .patience
        .max(committed.rhythm().patience().unwrap_or_default());
    if may_be_losing_ground {
        // A reader that is too slow gets a larger batch each time, and so pauses ever longer.
        patience = patience.max(committed.commit_interval().unwrap_or_default() * 3);
    }
    patience
}

/// Whether records have waited this long at an offset that has not moved.
fn is_stuck(committed: &CommittedOffset, patience: Span, input: &StatusInput) -> Option<bool> {
    let StatusInput { rules, now, .. } = *input;
    let lag = committed.fresh_lag(rules, now)?;
    if committed.offset() != Some(lag.commit()) {
        return Some(false);
    }
    let Some(waiting_since) = lag.waiting_since() else {
        // One short of the end is either a habit, or a record that it cannot handle.
        let is_in_doubt = lag.is_probably_read() && !committed.is_off_by_one();
        return (!is_in_doubt).then_some(false);
    };
    let has_waited = now.since(waiting_since) >= patience;
    if has_waited && lag.may_be_aborted() && input.has_members == Some(true) {
        return None;
    }
    if has_waited {
        return Some(true);
    }

    // A restart must not make a stuck group healthy for a window, so the record's age stands in.
    if lag.was_waiting_from_the_start() && now.broker_time().since(committed.moved_at()) >= patience
    {
        return committed.age(rules, now).map(|age| age >= patience);
    }
    Some(false)
}

/// Nothing shows what happened on such a partition before lagtail came, so for a while it may be.
fn is_uncommitted_and_stuck(baseline: &CommittedOffset, input: &StatusInput) -> Option<bool> {
    let is_new = input.watched_for < input.rules.status_window + input.rules.refresh * 3;
    let is_stuck = match baseline.offset() {
        Some(_) => is_stuck(baseline, input.longest_patience, input)?,
        None => false,
    };
    let has_had_records = baseline.lag().is_none_or(|lag| lag.end() > 0);
    if !is_stuck && is_new && has_had_records {
        None
    } else {
        Some(is_stuck)
    }
}
