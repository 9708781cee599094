//! The classic protocol: all members rejoin, and one record is written when they have.

use std::collections::BTreeSet;

use super::encode;
use super::group::Group;
use super::storage::Storage;
use crate::core::base::time::Span;
use crate::simulator::client::Protocol;

/// An empty group's first rebalance waits this long for more members.
const INITIAL_DELAY: Span = Span::from_secs(3);

impl Group {
    /// Does nothing if one is open.
    pub(super) fn begin_classic_rebalance(
        &mut self,
        delay: Span,
        reason: &str,
        storage: &mut Storage,
    ) {
        if self.open_rebalance.is_none() {
            self.open_rebalance = Some(storage.now + delay);
            storage.log_message(&self.start_message(reason));
        }
    }

    pub(super) fn rejoin(&mut self, index: usize, storage: &mut Storage) {
        if self.open_rebalance.is_none() {
            let was_empty = self.seats().all(|(_, seat)| seat.epoch == 0);
            let delay = if was_empty { INITIAL_DELAY } else { Span::ZERO };
            self.begin_classic_rebalance(delay, "a member asked to rejoin", storage);
            if self.epoch == 0 {
                storage.write(
                    &self.name,
                    vec![encode::classic_group(
                        &self.name,
                        0,
                        "",
                        &[],
                        storage.clock(),
                    )],
                );
            }
        }

        let member = &mut self.members[index];
        if self.protocol != Protocol::Cooperative {
            member.auto_commit(&self.name, storage);
            member.stop_reading_everything();
        }
        let seat = member.seat.as_mut().unwrap();
        seat.must_rejoin = false;
        seat.has_rejoined = true;
    }

    /// Ends the open rebalance, once every member has rejoined or been removed.
    pub(super) fn end_classic_rebalance(&mut self, storage: &mut Storage) {
        let may_end = self.open_rebalance.is_some_and(|from| storage.now >= from);
        if !may_end || !self.seats().all(|(_, seat)| seat.has_rejoined) {
            return;
        }
        self.open_rebalance = None;
        self.epoch += 1;

        let mut is_half_done = false;
        let owned_before: BTreeSet<_> = self
            .seats()
            .flat_map(|(_, seat)| seat.owned.clone())
            .collect();
        let mut assignments = self.assign(storage).into_iter();
        for member in &mut self.members {
            let Some(seat) = &mut member.seat else {
                continue;
            };
            let mut assignment = assignments.next().unwrap();
            if self.protocol == Protocol::Cooperative {
                // What another member owns must first be given up, which takes a second rebalance.
                let wanted = assignment.len();
                assignment
                    .retain(|target| seat.owned.contains(target) || !owned_before.contains(target));
                is_half_done |= assignment.len() < wanted;
            }

            let lost = &seat.owned - &assignment;
            seat.owned = assignment;
            seat.epoch = self.epoch;
            seat.has_rejoined = false;
            if !lost.is_empty() {
                member.auto_commit(&self.name, storage);
                member.stop_reading(&lost);
            }
        }

        self.store_generation(storage);
        if self.seats().next().is_some() {
            self.rebalances.push(storage.now);
        }
        if is_half_done {
            self.begin_classic_rebalance(Span::ZERO, "need to revoke partitions", storage);
        }
    }

    pub(super) fn store_generation(&self, storage: &mut Storage) {
        let members: Vec<_> = self.seats().collect();
        let record = encode::classic_group(
            &self.name,
            self.epoch,
            self.assignor(),
            &members,
            storage.clock(),
        );
        storage.write(&self.name, vec![record]);
    }
}
