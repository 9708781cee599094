//! Partitions that a member owns, and that the group has no commit on.
//!
//! Where such a member starts depends on its reset policy, but under any policy it must read what
//! arrives after it took the partition. So the end at that time is a baseline, which is measured
//! like a commit.

use crate::core::base::time::Now;
use crate::core::cluster::context::Context;
use crate::core::cluster::samples::Samples;
use crate::core::members::membership::{Membership, coverage};
use crate::core::progress::committed::{CommitValue, CommittedOffset, NewCommit};
use crate::core::progress::offsets::Offsets;

/// Brings the baselines in line with who owns what.
pub fn track(
    baselines: &mut Offsets,
    committed: &Offsets,
    membership: &Membership,
    samples: &Samples,
    context: &Context,
) {
    if committed.is_empty() && membership.members.is_empty() {
        *baselines = Offsets::default();
        return;
    }
    baselines.retain(|topic, partition| {
        !committed.has_commit(topic, partition) && membership.subscribes_to(topic) != Some(false)
    });

    for (topic, partitions, is_subscribed) in coverage::owned_topics(membership, context.cluster) {
        if is_subscribed == Some(false) || !context.scope.topics.admits(topic) {
            continue;
        }
        let commits = committed.topic(topic);
        for &partition in partitions {
            let commit = commits.and_then(|it| it.partition(partition));
            if !commit.is_some_and(CommittedOffset::exists) {
                take_baseline(baselines, topic, partition, samples, context.now);
            }
        }
    }
}

/// It takes two rounds, as the sample must be from after the member was known to own the partition.
fn take_baseline(
    baselines: &mut Offsets,
    topic: &str,
    partition: i32,
    samples: &Samples,
    now: Now,
) {
    let value = match baselines.get(topic, partition) {
        None => CommitValue::NONE,
        Some(baseline) if baseline.offset().is_some() => return,
        Some(baseline) => match samples.watermarks(topic, partition) {
            Some(watermarks)
                if watermarks.asked_at > now.instant_at(baseline.committed_at())
                    // The coordinator's clock has since turned out to be behind.
                    || baseline.committed_at() > now.broker_time() =>
            {
                CommitValue::new(watermarks.bounds.end)
            }
            _ => return,
        },
    };
    let commit = NewCommit {
        value,
        at: now.broker_time(),
        round: None,
    };
    baselines.commit(topic, None, partition, commit);
}
