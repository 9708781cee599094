//! Records that wait by design, and so count in no verdict.

use std::ops::Bound;

use super::first_patience;
use crate::core::base::time::Span;
use crate::core::cluster::samples::Samples;
use crate::core::frameworks::{is_named_for_one_run, topics};
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::cadence::patience_for;
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::TopicOffsets;

/// A mirror rounds an offset down by 100 or more, and does so only once a minute.
const MIRRORS_ROUNDING: i64 = 400;
/// A slow restore reads this many of a changelog's records a second.
const RESTORED_PER_SECOND: i64 = 10_000;
/// Compaction makes a changelog seem far longer than it is, so its length excuses no more.
const LONGEST_RESTORE: Span = Span::from_hours(1);

pub fn leave_out_excused_topics(group: &mut GroupFacts) {
    let is_empty = group.has_members() == Some(false);
    let was_deleted = group.connector.evidence().is_some_and(|it| it.is_deleted);
    if is_empty && (was_deleted || is_named_for_one_run(group.name)) {
        // Nobody will come back for it.
        group.topics.clear();
        group.baselines.clear();
        group.expiry = Verdict::Clear;
        group.last_loss_at = None;
        return;
    }

    let looks_mirrored = group.origin.looks_mirrored(group.cluster.is_a_standby);
    // At a failover, the first members need a moment to read what the mirror rounded away.
    let is_unread = is_empty || group.measures.assigned_for < group.rules.short_watch();
    let is_mirrored = is_unread && (looks_mirrored || group.habits.is_mirrored);
    let (mut topics, mut baselines) = (
        std::mem::take(&mut group.topics),
        std::mem::take(&mut group.baselines),
    );
    let counts = |topic: &&TopicOffsets| {
        !(awaits_only_retries(topic, group) || is_mirrored && lags_only_by_rounding(topic, group))
    };
    let before = topics.len();
    topics.retain(counts);
    baselines.retain(counts);
    group.measures.has_excused_topics = topics.len() < before;
    if is_mirrored && topics.is_empty() {
        group.last_loss_at = None;
    }
    (group.topics, group.baselines) = (topics, baselines);
}

fn awaits_only_retries(topic: &TopicOffsets, group: &GroupFacts) -> bool {
    let Some(retry) = topics::retry(topic.name()).filter(|_| group.has_members() == Some(true))
    else {
        return false;
    };
    let longest = retry.delay.map_or(first_patience(group), patience_for);
    let is_on_time = |committed: &CommittedOffset| match committed.age(group.rules, group.now) {
        Some(age) => age <= longest,
        None => group.lag(committed).is_some_and(|lag| lag.may_be_nothing()),
    };
    topic.committed().all(is_on_time)
}

fn lags_only_by_rounding(topic: &TopicOffsets, group: &GroupFacts) -> bool {
    let is_near = |it| {
        group
            .lag(it)
            .is_some_and(|lag| lag.offsets() <= MIRRORS_ROUNDING)
    };
    topic.committed().all(is_near)
}

/// How long it may take to restore its state. `None` if it has none.
pub fn time_to_restore(group: &GroupFacts, samples: &Samples) -> Option<Span> {
    if !group.habits.restores_state || group.has_members() != Some(true) {
        return None;
    }
    let prefix = format!("{}-", group.name);
    let from_the_prefix = (Bound::Included(&*prefix), Bound::Unbounded);
    let own = group.cluster.topics.range::<str, _>(from_the_prefix);
    let mut longest = 0;
    for (name, topic) in own.take_while(|(name, _)| name.starts_with(&prefix)) {
        for number in (0..topic.partitions.len() as i32).filter(|_| topics::is_changelog(name)) {
            let bounds = samples.watermarks(name, number).map(|it| it.bounds);
            // Another shard may be the one that samples it.
            longest = longest.max(bounds.map_or(1, |it| it.end - it.start));
        }
    }
    let by_length = Span::from_secs(longest / RESTORED_PER_SECOND).min(LONGEST_RESTORE);
    (longest > 0).then(|| by_length.max(first_patience(group)))
}
