//! Which offsets partition holds a group.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::base::Name;
use crate::core::record::member::State;

/// Apache Kafka's rule: the absolute value of Java's string hash, modulo the partition count.
pub fn partition_for(name: &str, partitions: usize) -> i32 {
    let mut hash = 0i32;
    for unit in name.encode_utf16() {
        hash = hash.wrapping_mul(31).wrapping_add(unit.into());
    }
    hash.checked_abs().unwrap_or(0) % partitions.max(1) as i32
}

/// Whether this cluster places groups by that rule. An instance with named groups relies on it, to
/// read only their partitions.
#[derive(Default)]
pub struct PlacementCheck {
    disproved: bool,
    /// Named groups that the brokers listed last time, and that their partitions did not hold.
    suspects: BTreeSet<Name>,
}

impl PlacementCheck {
    pub fn hash_trusted(&self) -> bool {
        !self.disproved
    }

    /// Returns whether this is news.
    pub fn disprove(&mut self) -> bool {
        let was_trusted = self.hash_trusted();
        self.disproved = true;
        was_trusted
    }

    /// Compares the brokers' list with the named groups that the log lacks. Returns the group that
    /// disproves the rule, if one does.
    pub fn compare(
        &mut self,
        mut unfound: BTreeSet<Name>,
        listed: &BTreeMap<Name, State>,
    ) -> Option<Name> {
        if self.disproved {
            return None;
        }
        // A group in its first rebalance is listed before it is written, so one sighting proves
        // nothing.
        unfound.retain(|name| {
            listed
                .get(name)
                .is_some_and(|state| !state.is_rebalancing())
        });
        let proof = unfound.intersection(&self.suspects).next().cloned();
        self.suspects = unfound;
        self.disproved = proof.is_some();
        proof
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_java() {
        let names = [
            "",
            "my-group",
            "console-consumer-12345",
            "polygenelubricants",
            "grüppe",
            "g\u{1F600}",
        ];
        assert_eq!(
            names.map(|name| partition_for(name, 50)),
            [0, 12, 6, 0, 12, 32]
        );
    }

    #[test]
    fn two_sightings_of_a_missing_group_disprove_the_hash() {
        let mut check = PlacementCheck::default();
        let mut sight = |state| {
            check.compare(
                ["billing".into()].into(),
                &[("billing".into(), state)].into(),
            )
        };

        assert_eq!(sight(State::PreparingRebalance), None);
        assert_eq!(sight(State::Stable), None);
        assert_eq!(sight(State::Stable), Some("billing".into()));
        assert!(!check.hash_trusted());
    }
}
