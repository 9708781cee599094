//! How much one member can read, and so how many a group needs.

use super::MemberSpeed;
use super::estimate::{Estimate, median};
use crate::core::base::time::{Instant, Span};

/// After this, the code or the machines have probably changed.
const PACE_REMEMBERED: Span = Span::from_hours(24);
/// Keeps a member that only just holds its own from being counted as too slow.
pub const MEASURING_ERROR: f64 = 1.05;

#[derive(Default)]
pub struct Capacity {
    /// What a member reads when it has no time to spare, and when that was last seen.
    pace: Option<(Estimate, Instant)>,
    figure: Option<usize>,
}

/// How many members would keep up with the writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct MembersNeeded {
    pub at_least: usize,
    /// `None` while the rates are too rough to give one.
    pub figure: Option<usize>,
}

impl Capacity {
    pub fn knows_a_pace(&self, now: Instant) -> bool {
        self.pace
            .is_some_and(|(_, seen_at)| now.since(seen_at) <= PACE_REMEMBERED)
    }

    pub fn pace(&self) -> Option<f64> {
        self.pace.map(|(pace, _)| pace.high())
    }

    pub fn learn(&mut self, members: &[MemberSpeed], now: Instant) {
        let saturated = members.iter().filter(|member| member.is_saturated.holds());
        if let Some(pace) = median(saturated.map(|member| member.read)) {
            self.pace = Some((pace, now));
        }
        // What most members do with time to spare, a member can do.
        if let Some((pace, _)) = &mut self.pace
            && let Some(usual) = median(members.iter().map(|member| member.read))
            && usual.value > pace.value
        {
            *pace = usual;
        }
    }

    /// An autoscaler follows the figure, so it changes only once the rates rule it out. They give a
    /// first one when they leave no choice, or `will_get_no_finer`.
    pub fn members_needed(
        &mut self,
        written: Estimate,
        partitions: usize,
        will_get_no_finer: bool,
    ) -> Option<MembersNeeded> {
        let (pace, _) = self.pace?;
        let at_least = share_out(written.low() / pace.high(), partitions);
        let at_most = share_out(written.high() / pace.low(), partitions);
        let is_usable = self.figure.is_some() || at_least == at_most || will_get_no_finer;
        if is_usable
            && !self
                .figure
                .is_some_and(|it| (at_least..=at_most).contains(&it))
        {
            // Too few members do more harm than too many.
            self.figure = Some(share_out(written.high() / pace.value, partitions));
        }
        Some(MembersNeeded {
            at_least,
            figure: self.figure,
        })
    }
}

/// Assignors deal out whole partitions, evenly by number. If one member cannot keep up with even
/// one, the result is more than there are partitions.
fn share_out(members_worth: f64, partitions: usize) -> usize {
    let members_worth = members_worth / MEASURING_ERROR;
    let needed = match (partitions as f64 / members_worth) as usize {
        0 => members_worth.ceil() as usize,
        partitions_each => partitions.div_ceil(partitions_each),
    };
    needed.max(1)
}
