//! Decides which commit each sample of a partition's watermarks is compared with.
//!
//! Both move all the time. A sample that meets a later commit hides lag, and one that meets an
//! earlier commit invents it.

use super::committed::CommittedOffset;
use super::offsets::Offsets;
use super::partition_lag::{Finished, PartitionLag};
use crate::core::base::Name;
use crate::core::base::rules::Rules;
use crate::core::base::time::{Instant, Now, Span};
use crate::core::cluster::context::{Context, Round};
use crate::core::cluster::samples::{NeededOffsets, Samples, Watermarks};
use crate::core::frameworks::topics;

/// A sample that is paired this soon after it came meets the latest commit.
pub const PROMPT: Span = Span::from_millis(100);

/// Where the commits come from, and how current they are known to be.
#[derive(Clone, Copy)]
pub enum Commits {
    /// The tail has applied all that was written before this moment.
    Tailed {
        complete_as_of: Instant,
    },
    Polled {
        at: Instant,
    },
}

/// What a sample is compared with.
pub struct CommitAtSample {
    pub commit: i64,
    /// Only for a share group.
    pub finished: Option<Finished>,
}

/// One pass over the groups, with the samples that they all share.
pub struct Pairing<'a> {
    samples: &'a Samples,
    rules: &'a Rules,
    round: Round,
    /// For the topics' records. Commits are dated by the coordinator's clock, which is the context's.
    now: Now,
    needed: NeededOffsets,
}

impl<'a> Pairing<'a> {
    pub fn new(samples: &'a Samples, rules: &'a Rules, round: Round, now: Now) -> Self {
        Self {
            samples,
            rules,
            round,
            now,
            needed: NeededOffsets::default(),
        }
    }

    pub fn samples(&self) -> &'a Samples {
        self.samples
    }

    /// Whether a request from this time belongs to the last two rounds.
    pub fn is_recent(&self, at: Instant) -> bool {
        self.now.since(at) <= self.rules.refresh * 2 + Span::from_secs(1)
    }

    pub fn is_prompt(&self, watermarks: &Watermarks) -> bool {
        self.now.since(watermarks.answered_at) <= PROMPT
    }

    pub fn are_of_this_round(&self, samples: &[&Watermarks]) -> bool {
        samples.iter().all(|sample| {
            sample.answered_at >= self.round.began.instant && self.is_recent(sample.asked_at)
        })
    }

    /// Gives a new lag to each of a group's offsets that has a new sample to meet. Returns how many
    /// offsets have been deleted unread since their last.
    pub fn pair(&mut self, offsets: &mut Offsets, commits: Commits, context: &Context) -> i64 {
        self.pair_with(offsets, context, |pairing, _, committed, watermarks| {
            Some(CommitAtSample {
                commit: pairing.commit_to_meet(committed, watermarks, commits, context.now)?,
                finished: None,
            })
        })
    }

    /// The same, where `meet` says what each new sample is compared with, if that is known.
    pub fn pair_with(
        &mut self,
        offsets: &mut Offsets,
        context: &Context,
        meet: impl Fn(&Self, &Name, &CommittedOffset, &Watermarks) -> Option<CommitAtSample>,
    ) -> i64 {
        let follows_an_outage = context
            .outage_at
            .is_some_and(|at| self.now.since(at) < self.rules.status_window);
        let mut newly_lost = 0;
        // Taken out, so that it can change while the rest of `self` is read.
        let mut needed = std::mem::take(&mut self.needed);
        for topic in offsets.topics_mut() {
            let Some(topic_samples) = self.samples.topic(topic.name()) else {
                continue;
            };
            let is_same_topic = topic.follow_topic(topic_samples.id(), context.now);
            if !is_same_topic {
                continue;
            }

            let name = topic.name().clone();
            let is_purged_by_its_readers = topics::is_repartition(&name);
            let needed = needed.topic(&name);
            for committed in topic.partitions_mut() {
                let Some(samples) = topic_samples.partition(committed.partition()) else {
                    continue;
                };
                let Some(watermarks) = samples.shared_watermarks() else {
                    continue;
                };
                if committed.lag().map(PartitionLag::sampled_at) >= Some(watermarks.answered_at) {
                    continue;
                }
                let Some(CommitAtSample { commit, finished }) =
                    meet(self, &name, committed, watermarks)
                else {
                    continue;
                };

                let moved_at = context.now.instant_at(committed.moved_at());
                let stood_for = watermarks.answered_at.since(moved_at);
                let mut lag =
                    PartitionLag::new(commit, stood_for, watermarks, committed.lag(), self.rules);
                if let Some(finished) = finished {
                    lag.leave_out(finished, committed.lag());
                }
                if is_purged_by_its_readers {
                    lag.doubt_a_new_loss(committed.lag());
                }
                newly_lost += committed
                    .lag()
                    .map_or(0, |previous| lag.lost_since(previous));
                lag.learn(samples, self.rules, self.now);
                lag.keep_previous_until_timed(committed.lag());
                if committed.lag().is_none() && follows_an_outage {
                    lag.note_outage();
                }

                // An offset that stands still keeps its own answer, and needs no timeline.
                if stood_for < self.rules.refresh || !lag.is_timed() || lag.wants_stamp() {
                    needed.add(committed.partition(), lag.next_offset());
                }
                committed.set_lag(lag, self.rules);
            }
            topic.review_need_for_probes(self.rules);
        }
        self.needed = needed;
        newly_lost
    }

    /// The parts of the timelines that these groups may yet need.
    pub fn finish(self) -> NeededOffsets {
        self.needed
    }

    /// `None` if the commit that was held at the sample's time is not known.
    fn commit_to_meet(
        &self,
        committed: &CommittedOffset,
        watermarks: &Watermarks,
        commits: Commits,
        coordinator_now: Now,
    ) -> Option<i64> {
        let latest = committed.offset()?;
        match commits {
            Commits::Tailed { complete_as_of } => {
                let moved_at = coordinator_now.instant_at(committed.moved_at());
                if watermarks.asked_at > complete_as_of || !self.is_recent(watermarks.asked_at) {
                    None
                } else if self.is_prompt(watermarks) || moved_at <= watermarks.answered_at {
                    Some(latest)
                } else if watermarks.answered_at >= self.round.began.instant {
                    // The sample waited for a slower broker, or for the tail.
                    committed.offset_at_start_of(self.round)
                } else {
                    None
                }
            }
            Commits::Polled { at } => {
                // Only the first sample after a poll meets it. Later ones would add to the lag
                // all that was written since, read or not.
                let paired_at = committed.lag().map(PartitionLag::sampled_at);
                let is_first = paired_at.is_none_or(|paired_at| paired_at <= at);
                let follows = (at..=at + self.rules.refresh * 2).contains(&watermarks.asked_at);
                (is_first && follows && self.is_recent(at)).then_some(latest)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use super::*;
    use crate::core::progress::committed::{CommitValue, NewCommit};

    /// The round begins at second 0 with offset 10 committed. A slow broker answers at second 3,
    /// and the sample then waits for the tail until second 5.
    fn commit_met_if_20_comes_at(second: i64) -> Option<i64> {
        let round = Round {
            number: NonZeroU32::MIN,
            began: Now::at_second(0),
        };
        let commit = |offset, second| NewCommit {
            value: CommitValue::new(offset),
            at: Now::at_second(second).broker_time(),
            round: Some(round),
        };
        let mut committed = CommittedOffset::new(0, commit(10, -1));
        committed.record(commit(20, second));
        let watermarks = Watermarks {
            asked_at: round.began.instant,
            ..Watermarks::at_second(3, 25)
        };

        let now = Now::at_second(5);
        let commits = Commits::Tailed {
            complete_as_of: now.instant,
        };
        let (samples, rules) = (Samples::default(), Rules::default());
        let pairing = Pairing::new(&samples, &rules, round, now);
        pairing.commit_to_meet(&committed, &watermarks, commits, now)
    }

    #[test]
    fn a_sample_that_waited_meets_the_commit_that_stood_when_it_came() {
        assert_eq!(commit_met_if_20_comes_at(2), Some(20));
        assert_eq!(commit_met_if_20_comes_at(4), Some(10));
    }
}
