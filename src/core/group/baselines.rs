//! Partitions that a member owns, and that the group has no commit on.
//!
//! Where such a member starts depends on its reset policy, but under any policy it must read what
//! arrives after it took the partition. So the end at that time is a baseline, which is measured
//! like a commit.

use crate::core::cluster::context::Context;
use crate::core::cluster::samples::Samples;
use crate::core::members::membership::{Membership, coverage};
use crate::core::progress::committed::{CommitValue, NewCommit};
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

    let now = context.now;
    for (topic, partition, member) in coverage::owners(membership, context.cluster) {
        if committed.has_commit(topic, partition)
            || member.subscribes_to(topic) == Some(false)
            || !context.scope.topics.admits(topic)
        {
            continue;
        }
        let value = match baselines.get(topic, partition) {
            None => CommitValue::NONE,
            Some(baseline) if baseline.offset().is_some() => continue,
            // The sample must be from after the member was known to own it.
            Some(baseline) => match samples.watermarks(topic, partition) {
                Some(watermarks)
                    if watermarks.asked_at > now.instant_at(baseline.committed_at())
                        // The coordinator's clock has since turned out to be behind.
                        || baseline.committed_at() > now.broker_time() =>
                {
                    CommitValue::new(watermarks.bounds.end)
                }
                _ => continue,
            },
        };
        baselines.commit(
            topic,
            None,
            partition,
            NewCommit {
                value,
                at: now.broker_time(),
                round: None,
            },
        );
    }
}
