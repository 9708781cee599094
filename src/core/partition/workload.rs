//! What is remembered of how a group's members cope with their partitions.

use std::sync::Arc;

use crate::core::diagnosis::capacity::{self, Pace};
use crate::core::diagnosis::commit_gaps::CommitGaps;
use crate::core::lag::rates::Period;
use crate::core::lag::readers::Reader;
use crate::core::membership::Membership;
use crate::core::time::{Now, Span};

#[derive(Default)]
pub struct Workload {
    /// The members, and since when they have had their partitions.
    assignment: Option<(Arc<Membership>, Now)>,
    pace: Option<Pace>,
    commit_gaps: CommitGaps,
}

impl Workload {
    pub fn follow(&mut self, membership: Option<&Arc<Membership>>, is_rebalancing: bool, now: Now) {
        let Some(membership) = membership else {
            self.assignment = None;
            return;
        };
        match &mut self.assignment {
            Some((known, _)) if !is_rebalancing && Arc::ptr_eq(known, membership) => {}
            Some((known, _)) if !is_rebalancing && known.members == membership.members => {
                *known = membership.clone()
            }
            _ => self.assignment = Some((membership.clone(), now)),
        }
    }

    /// Whether the members have had their partitions all through the period.
    pub fn is_steady_over(&self, period: Period) -> bool {
        self.assignment
            .as_ref()
            .is_some_and(|(_, since)| since.instant <= period.from + Span::from_secs(1))
    }

    pub fn has_been_steady_for(&self, length: Span, now: Now) -> bool {
        self.assignment
            .as_ref()
            .is_some_and(|(_, since)| now.since(since.instant) >= length)
    }

    pub fn knows_a_pace(&self) -> bool {
        self.pace.is_some()
    }

    /// `readers` is empty if there was no reason to measure them.
    pub fn learn(&mut self, readers: &[Reader], is_steady: bool, now: Now) {
        self.pace.take_if(|pace| !pace.is_current(now.instant));
        // The owner of a hot partition may be handling one key, whose cost says little of others.
        if is_steady && capacity::hot_partitions(readers).is_empty() {
            self.pace = Pace::learn(self.pace, readers, now.instant);
        }
        let assigned_at = self.assignment.as_ref().map_or(now, |(_, since)| *since);
        self.commit_gaps.observe(readers, assigned_at.broker_time());
    }

    /// `None` beside a hot partition, which no number of members would mend.
    pub fn members_needed(&self, readers: &[Reader]) -> Option<usize> {
        let pace = self.pace?;
        if readers.is_empty() || !capacity::hot_partitions(readers).is_empty() {
            return None;
        }
        Some(pace.members_needed(readers))
    }

    pub fn commit_gaps(&self) -> &CommitGaps {
        &self.commit_gaps
    }
}
