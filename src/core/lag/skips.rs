//! Counts the offsets that a group will never read.
//!
//! In the log, an operator's reset is a commit like any other. What marks it is that it comes once,
//! without a leader epoch, to a group whose members have all left.

use std::ops::Range;

use super::offsets::Offsets;
use crate::core::labelled;
use crate::core::observation::TopicPartition;
use crate::core::rules::Rules;
use crate::core::time::{BrokerTime, Span};

/// The commits of one reset are written within this time.
const ONE_OPERATION: Span = Span::from_secs(1);

labelled! {
    /// How offsets came to be skipped.
    Skip {
        Retention = "retention",
        Reset = "reset",
    }
}

/// What the commits since the last member left look like.
#[derive(Default)]
enum Memberless {
    #[default]
    NoCommit,
    /// A reset, unless more commits follow soon.
    Suspect {
        at: BrokerTime,
        jumps: Vec<(TopicPartition, Range<i64>)>,
    },
    /// There has been a reset, or something reads without joining. Further commits are not counted.
    Decided,
}

/// One group's counters.
#[derive(Default)]
pub struct Skips {
    counts: [u64; Skip::ALL.len()],
    memberless: Memberless,
    last_reset_at: Option<BrokerTime>,
}

impl Skips {
    pub fn counts(&self) -> [u64; Skip::ALL.len()] {
        self.counts
    }

    /// When the latest that was counted was committed.
    pub fn last_reset_at(&self) -> Option<BrokerTime> {
        self.last_reset_at
    }

    pub fn count_lost(&mut self, offsets: i64) {
        self.counts[Skip::Retention as usize] += offsets.unsigned_abs();
    }

    /// Takes a commit to a group that has had members and has none now. `jump` is what it passed
    /// over, if that is news.
    pub fn observe_memberless_commit(
        &mut self,
        jump: Option<(TopicPartition, Range<i64>)>,
        has_leader_epoch: bool,
        written_at: BrokerTime,
    ) {
        match &mut self.memberless {
            // Only a consumer knows the epoch of the record that it has read.
            _ if has_leader_epoch => self.memberless = Memberless::Decided,
            Memberless::NoCommit => {
                self.memberless = Memberless::Suspect {
                    at: written_at,
                    jumps: Vec::from_iter(jump),
                }
            }
            Memberless::Suspect { at, jumps } if written_at.since(*at) <= ONE_OPERATION => {
                jumps.extend(jump)
            }
            Memberless::Suspect { .. } | Memberless::Decided => {
                self.memberless = Memberless::Decided
            }
        }
    }

    pub fn members_are_back(&mut self, offsets: &Offsets) {
        self.confirm(offsets);
        self.memberless = Memberless::NoCommit;
    }

    /// A reader would have committed again within a window.
    pub fn confirm_if_due(&mut self, offsets: &Offsets, rules: &Rules, now: BrokerTime) {
        if let Memberless::Suspect { at, .. } = self.memberless
            && now.since(at) >= rules.status_window
        {
            self.confirm(offsets);
        }
    }

    fn confirm(&mut self, offsets: &Offsets) {
        let Memberless::Suspect { at, jumps } =
            std::mem::replace(&mut self.memberless, Memberless::Decided)
        else {
            return;
        };
        for (target, jump) in jumps {
            // Offsets past the end do not exist yet. The end is from after the jump, or close to
            // it.
            let committed = offsets
                .topic(&target.topic)
                .and_then(|topic| topic.partition(target.partition));
            let end = committed
                .and_then(|committed| committed.lag())
                .map_or(jump.end, |lag| lag.end());
            let skipped = (jump.end.min(end) - jump.start).max(0);
            self.counts[Skip::Reset as usize] += skipped.unsigned_abs();
            self.last_reset_at = Some(at);
        }
    }
}
