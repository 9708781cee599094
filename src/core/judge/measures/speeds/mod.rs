//! How each member copes with the topics on which its group is behind, and how many it would take.

mod bottlenecks;
mod capacity;
mod estimate;
mod fan_out;
mod hot;
mod member;

use self::bottlenecks::{Bottlenecks, delay};
use self::capacity::Capacity;
pub use self::capacity::MembersNeeded;
pub use self::hot::HotPartition;
use self::member::MemberAverages;
pub use self::member::MemberSpeed;
#[cfg(test)]
pub use self::{estimate::Estimate, member::compare_peers};
use super::drift;
use super::rates::{MemberRates, all_partitions};
use crate::core::base::time::Now;
use crate::core::judge::{GroupFacts, Verdict};

#[derive(Default)]
pub struct Speeds<'a> {
    pub members: Vec<MemberSpeed<'a>>,
    pub hot: Vec<HotPartition>,
    pub needed: Option<MembersNeeded>,
    /// How many partitions the members share.
    pub partitions: usize,
}

#[derive(Default)]
pub struct SpeedMemory {
    bottlenecks: Bottlenecks,
    /// Only since the last rebalance.
    averages: MemberAverages,
    capacity: Capacity,
    needed: Option<MembersNeeded>,
}

impl SpeedMemory {
    pub fn knows_a_pace(&self, now: Now) -> bool {
        self.capacity.knows_a_pace(now.instant)
    }

    /// The most that a member reads. Only the topics on which the group was behind show that.
    pub fn pace_on(&self, topic: &str) -> Option<f64> {
        let pace = self.capacity.pace();
        pace.filter(|_| self.bottlenecks.topics.contains(topic))
    }

    pub fn measure<'a>(
        &mut self,
        rates: &[MemberRates<'a>],
        group: &GroupFacts,
    ) -> Verdict<Speeds<'a>> {
        self.needed = None;
        let Some(period) = group.offsets.period().filter(|_| !rates.is_empty()) else {
            self.averages = MemberAverages::default();
            self.bottlenecks.note_a_break();
            return Verdict::Unknown;
        };
        if let Some(bottlenecks) = self.bottlenecks.changed(group) {
            *self = Self {
                bottlenecks,
                ..Self::default()
            };
        }
        let Some(demand) = self
            .bottlenecks
            .measure_demand(rates, period.length(), group)
        else {
            return Verdict::Unknown;
        };

        let hot = hot::find(rates);
        let is_steady = group.now.instant - group.measures.assigned_for <= period.from
            && rates.iter().all(|member| member.is_timed);
        let steady_rates = if is_steady { rates } else { &[] };
        let members = self
            .averages
            .measure(steady_rates, &self.bottlenecks, &demand, &hot, group);

        // A few small batches give a low rate too. Only a delay that keeps rising bears it out.
        let is_losing_ground = drift::is_losing_any_ground(group);
        let seems_too_slow = members.iter().any(|it| it.cannot_keep_up().holds());

        // No number of members mends a hot key, and its cost says little of other records'.
        if hot.is_empty() {
            if !seems_too_slow || is_losing_ground.holds() {
                self.capacity.learn(&members, group.now.instant);
            }
            self.needed = self.capacity.members_needed(
                demand.written,
                demand.active_partitions,
                demand.is_final,
            );
        }
        if !is_steady {
            return Verdict::Unknown;
        }
        is_losing_ground.map(|()| Speeds {
            members,
            hot,
            needed: self.needed,
            partitions: demand.partitions,
        })
    }

    /// `None` where following it could harm the group.
    pub fn figure_to_serve(&self, rates: &[MemberRates], group: &GroupFacts) -> Option<usize> {
        let figure = self.needed?.figure?;
        let members = group.membership?.members.len();
        // Writes to a partition without a commit are in no rate.
        let misses_writes = group
            .uncommitted()
            .any(|(_, it)| it.waiting_since().is_some());
        // The figure is enough for the writes, and not for a backlog as well.
        let is_behind = all_partitions(rates).any(|it| it.window.had_a_backlog())
            || group
                .topics
                .iter()
                .any(|topic| delay(topic) >= group.rules.backlog_delay());
        let would_shrink_too_soon = is_behind && figure < members;
        (members > 0 && !misses_writes && !would_shrink_too_soon).then_some(figure)
    }
}
