//! Counts the offsets that a group will never read.
//!
//! In the log, an operator's reset is a commit like any other. What marks it is that it comes once,
//! without a leader epoch, to a group whose members have all left.

use std::ops::Range;

use super::offsets::Offsets;
use crate::core::base::events::{Event, EventKind, EventSink};
use crate::core::base::humanize::count;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Instant, Now, Span};
use crate::core::base::{TopicPartition, labelled};

/// The commits of one reset are written within this time.
const ONE_OPERATION: Span = Span::from_secs(1);
/// Retention can take a little at each refresh, for hours.
const BETWEEN_EVENTS: Span = Span::from_mins(1);

labelled! {
    /// How offsets came to be skipped.
    Skip {
        Retention = "retention",
        Reset = "reset",
        AutoOffsetReset = "auto_offset_reset",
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
    last_loss_at: Option<Instant>,
    /// The counts as of the last event, and its time.
    announced: [u64; Skip::ALL.len()],
    announced_at: Option<Instant>,
}

impl Skips {
    pub fn counts(&self) -> [u64; Skip::ALL.len()] {
        self.counts
    }

    /// When retention last deleted something unread.
    pub fn last_loss_at(&self) -> Option<Instant> {
        self.last_loss_at
    }

    /// When a reset last passed over something unread.
    pub fn last_reset_at(&self) -> Option<BrokerTime> {
        self.last_reset_at
    }

    pub fn count_lost(&mut self, offsets: i64, now: Now) {
        if offsets > 0 {
            self.counts[Skip::Retention as usize] += offsets.unsigned_abs();
            self.last_loss_at = Some(now.instant);
        }
    }

    pub fn count_jump(&mut self, offsets: i64, at: BrokerTime) {
        if offsets > 0 {
            self.counts[Skip::AutoOffsetReset as usize] += offsets.unsigned_abs();
            self.last_reset_at = Some(at);
        }
    }

    /// Tells what has been counted since the last call.
    pub fn announce(&mut self, group: &str, events: &EventSink, now: Now) {
        let is_too_soon = self
            .announced_at
            .is_some_and(|at| now.since(at) < BETWEEN_EVENTS);
        if self.counts == self.announced || is_too_soon {
            return;
        }
        for &how in Skip::ALL {
            let more = self.counts[how as usize] - self.announced[how as usize];
            let offsets = count(more as usize, "offset");
            let summary = match how {
                _ if more == 0 => continue,
                Skip::Retention => format!("Retention deleted {offsets} that it had not read."),
                Skip::Reset => format!("A reset moved it past {offsets} that it had not read."),
                Skip::AutoOffsetReset => {
                    format!("By auto.offset.reset, it jumped past {offsets} that it had not read.")
                }
            };
            // A reset is confirmed minutes later, and whoever undoes it needs its own time.
            let reset_at = self.last_reset_at.filter(|_| how == Skip::Reset);
            let at = reset_at.map_or(now.wall, BrokerTime::as_wall_time);
            events.add(Event::new(group, EventKind::Skip, at, summary).about(how.label()));
        }
        self.announced = self.counts;
        self.announced_at = Some(now.instant);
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
            let skipped = jump.end.min(end) - jump.start;
            if skipped > 0 {
                self.counts[Skip::Reset as usize] += skipped.unsigned_abs();
                self.last_reset_at = Some(at);
            }
        }
    }
}
