//! KIP-848: the coordinator sets targets, each member moves to its own, and every step is written.

use std::collections::BTreeSet;

use super::encode::{
    self, CURRENT_ASSIGNMENT, GROUP_EPOCH, KeyValue, MEMBER_METADATA, MEMBER_TARGET, TARGET_EPOCH,
};
use super::group::Group;
use super::member::Seat;
use super::storage::Storage;
use crate::core::base::time::{BrokerTime, Span};

impl Group {
    /// A member joins, or changes its subscription.
    pub(super) fn announce_member(&mut self, index: usize, storage: &mut Storage) {
        let member = &self.members[index];
        let metadata =
            encode::member_metadata(&self.name, &member.client, member.seat.as_ref().unwrap());
        let epoch = self.next_epoch(storage.now);
        self.reconcile(index, vec![metadata, epoch], storage);
    }

    pub(super) fn replace_static_member(&self, index: usize, old_id: &str, storage: &mut Storage) {
        let member = &self.members[index];
        let seat = member.seat.as_ref().unwrap();
        let mut records = self.member_tombstones(old_id);
        records.push(encode::member_metadata(&self.name, &member.client, seat));
        records.push(encode::member_target(&self.name, seat));
        records.push(encode::current_assignment(&self.name, seat));
        storage.write(&self.name, records);
    }

    /// A static member closes.
    pub(super) fn go_on_leave(&mut self, index: usize, storage: &mut Storage) {
        let Some(seat) = &mut self.members[index].seat else {
            return;
        };
        seat.last_heartbeat = storage.now;
        let on_leave = Seat {
            epoch: -2,
            ..seat.clone()
        };
        storage.write(
            &self.name,
            vec![encode::current_assignment(&self.name, &on_leave)],
        );
    }

    pub(super) fn member_tombstones(&self, id: &str) -> Vec<KeyValue> {
        let tombstone = |record_type| (encode::key(record_type, &[&self.name, id]), None);
        [CURRENT_ASSIGNMENT, MEMBER_TARGET, MEMBER_METADATA]
            .map(tombstone)
            .into()
    }

    /// Writes `records` with a new epoch. The targets wait for someone's next heartbeat.
    pub(super) fn bump_epoch(&mut self, mut records: Vec<KeyValue>, storage: &mut Storage) {
        records.push(self.next_epoch(storage.now));
        if self.seats().next().is_none() {
            self.is_reconciling = false;
            self.compute_targets(&mut records, storage);
        }
        storage.write(&self.name, records);
        self.note_lowest_epoch();
    }

    fn note_lowest_epoch(&mut self) {
        let epochs = self.seats().map(|(_, seat)| seat.epoch);
        self.lowest_written_epoch = epochs.min().unwrap_or(0);
    }

    pub(super) fn finish_revoking(&mut self, index: usize, storage: &mut Storage) {
        let member = &mut self.members[index];
        let seat = member.seat.as_mut().unwrap();
        let revoked = std::mem::take(&mut seat.revoking);
        // Its next record must be written even if nothing else about it changes.
        seat.epoch -= 1;
        member.auto_commit(&self.name, storage);
        member.stop_reading(&revoked);
        self.reconcile(index, Vec::new(), storage);
    }

    /// Answers a heartbeat. `records` are the first of its operation.
    pub(super) fn reconcile(
        &mut self,
        index: usize,
        mut records: Vec<KeyValue>,
        storage: &mut Storage,
    ) {
        if self.target_epoch < self.epoch {
            self.compute_targets(&mut records, storage);
        }

        let held = self
            .seats()
            .flat_map(|(_, seat)| seat.owned.iter().chain(&seat.revoking));
        let held: BTreeSet<_> = held.cloned().collect();
        let seat = self.members[index].seat.as_mut().unwrap();
        let surplus = &seat.owned - &seat.target;
        let free = &seat.target - &held;
        if !seat.revoking.is_empty() {
            // It has yet to say that it has let go.
        } else if !surplus.is_empty() {
            seat.owned = &seat.owned - &surplus;
            seat.revoking = surplus;
            records.push(encode::current_assignment(&self.name, seat));
        } else if seat.epoch < self.epoch || !free.is_empty() {
            seat.epoch = self.epoch;
            seat.owned.extend(free);
            records.push(encode::current_assignment(&self.name, seat));
        }
        if records.is_empty() {
            return;
        }
        storage.write(&self.name, records);
        self.note_lowest_epoch();

        let is_stable = self.seats().all(|(_, seat)| {
            seat.epoch == self.epoch && seat.owned == seat.target && seat.revoking.is_empty()
        });
        if self.is_reconciling && is_stable {
            self.is_reconciling = false;
            self.rebalances.push(storage.now);
        }
    }

    fn next_epoch(&mut self, now: BrokerTime) -> KeyValue {
        let (opened_at, opening_epoch) = self.opened;
        let is_overtaken = self.is_reconciling
            && now.since(opened_at) >= Span::from_secs(10)
            && self.lowest_written_epoch >= opening_epoch;
        if is_overtaken {
            self.rebalances.push(now);
        }
        self.epoch += 1;
        if is_overtaken || !self.is_reconciling {
            self.opened = (now, self.epoch);
        }
        self.is_reconciling = true;
        encode::epoch(GROUP_EPOCH, &self.name, self.epoch)
    }

    fn compute_targets(&mut self, records: &mut Vec<KeyValue>, storage: &Storage) {
        let name = self.name.clone();
        let targets = self.assign(storage);
        for (seat, target) in self.seats_mut().zip(targets) {
            seat.target = target;
            records.push(encode::member_target(&name, seat));
        }
        self.target_epoch = self.epoch;
        records.push(encode::epoch(TARGET_EPOCH, &name, self.epoch));
    }
}
