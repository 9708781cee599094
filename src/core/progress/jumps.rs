//! Finds what members pass over by `auto.offset.reset=latest`: after retention has deleted their
//! offset, or on a partition that they find late.
//!
//! In the log, such a jump looks like fast reading. It counts only if the commit says that nothing
//! was read, or if the member is known to be far too slow.

use super::committed::CommittedOffset;
use super::offsets::Offsets;
use super::read_topics::ReadTopics;
use super::skips::Skips;
use crate::core::base::TopicPartition;
use crate::core::base::time::BrokerTime;
use crate::core::cluster::context::Context;
use crate::core::cluster::samples::Samples;
use crate::core::record::Commit;

/// No member is taken to read this many times as fast as it did with no time to spare.
const FASTEST_SPURT: f64 = 10.0;

/// A commit that has passed over records unread, if there was a reset behind it.
struct Jump {
    target: TopicPartition,
    /// `None` for a partition's first commit.
    from: Option<i64>,
    /// The least that the member can have been reset to.
    to: i64,
    has_read_nothing: bool,
    at: BrokerTime,
}

/// Whether the group's client gives the leader epoch of the record that it read last.
#[derive(Clone, Copy, Default, PartialEq)]
enum GivesEpochs {
    #[default]
    Never,
    Always,
    /// It has also moved an offset without one, and not by a reset.
    Sometimes,
}

#[derive(Default)]
pub struct Jumps {
    gives_epochs: GivesEpochs,
    /// They wait for a sample of their partition.
    suspects: Vec<Jump>,
}

/// A commit, and what stood before it.
pub struct Step<'a> {
    pub topic: &'a str,
    pub partition: i32,
    pub before: Option<&'a CommittedOffset>,
    pub commit: &'a Commit,
    pub at: BrokerTime,
    /// Offsets a second that a member reads of this topic when it has no time to spare.
    pub pace: Option<f64>,
}

impl Jumps {
    /// Takes any commit, of a replay too.
    pub fn observe_epoch(&mut self, commit: &Commit) {
        if commit.has_leader_epoch && self.gives_epochs == GivesEpochs::Never {
            self.gives_epochs = GivesEpochs::Always;
        }
    }

    /// Takes a member's new commit.
    pub fn observe(&mut self, step: &Step) {
        let from = step.before.and_then(CommittedOffset::offset);
        if step.commit.offset <= from.unwrap_or(0) {
            return;
        }
        // A client that has only been reset has no record whose epoch it could give.
        let has_read_nothing =
            self.gives_epochs == GivesEpochs::Always && !step.commit.has_leader_epoch;
        let at_most_read = if has_read_nothing {
            Some(0)
        } else {
            most_it_can_have_read(step)
        };
        if let Some(read) = at_most_read
            && step.commit.offset - from.unwrap_or(0) > read.saturating_mul(2)
        {
            self.suspects.push(Jump {
                target: TopicPartition::new(&step.topic.into(), step.partition),
                from,
                to: step.commit.offset - read,
                has_read_nothing,
                at: step.at,
            });
        }
    }

    /// Counts the suspects for which a later sample shows why the member was reset.
    pub fn confirm(
        &mut self,
        offsets: &Offsets,
        topics: &ReadTopics,
        skips: &mut Skips,
        samples: &Samples,
        context: &Context,
    ) {
        self.suspects.retain(|jump| {
            let (topic, partition) = (&jump.target.topic, jump.target.partition);
            let committed_at = context.now.instant_at(jump.at);
            let lag = offsets.get(topic, partition).and_then(|it| it.lag());
            let is_sampled = lag.is_some_and(|it| it.sampled_at() > committed_at);
            let Some(sample) = samples.watermarks(topic, partition).filter(|_| is_sampled) else {
                return context.now.since(committed_at) < context.rules.status_window;
            };
            let was_reset = match jump.from {
                Some(from) => from < sample.bounds.start,
                None => topics.is_new(&jump.target),
            };
            if was_reset {
                skips.count_jump(
                    jump.to.min(sample.bounds.end) - sample.bounds.start,
                    jump.at,
                );
            } else if jump.has_read_nothing && jump.from.is_some() {
                self.gives_epochs = GivesEpochs::Sometimes;
            }
            false
        });
    }
}

/// `None` after a rebalance, which may have brought faster members.
fn most_it_can_have_read(step: &Step) -> Option<i64> {
    let before = step.before.filter(|it| !it.cadence().was_interrupted())?;
    let seconds = step.at.since(before.moved_at()).as_secs_f64();
    Some((step.pace? * seconds.max(1.0) * FASTEST_SPURT).ceil() as i64)
}
