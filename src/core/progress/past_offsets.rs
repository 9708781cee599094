//! Works out from the log which offsets a group had at some time.
//!
//! Compaction removes a commit once there is a later one for its partition, and leaves a hole in
//! the log's offsets. So the last commit before the time is the answer only if none came later, or
//! if the log has no hole between it and that time.

use std::collections::BTreeMap;

use crate::core::base::TopicPartition;
use crate::core::base::time::BrokerTime;
use crate::core::record::{Fetched, RawRecord, Record, RecordKey, Value};

/// Reads one offsets partition from its start.
pub struct PastOffsets {
    group: String,
    at: BrokerTime,
    next_offset: i64,
    holes: usize,
    /// Those that may have held a record from before the time.
    holes_before: usize,
    has_passed: bool,
    partitions: BTreeMap<TopicPartition, Trace>,
}

#[derive(Default)]
struct Trace {
    offset: Option<i64>,
    is_unreadable: bool,
    /// How many holes came before the record that set this.
    holes: usize,
    has_a_later_record: bool,
    /// Whether the latest of those is a commit, and no deletion.
    was_committed_later: bool,
}

impl PastOffsets {
    pub fn new(group: &str, at: BrokerTime) -> Self {
        Self {
            group: group.into(),
            at,
            next_offset: 0,
            holes: 0,
            holes_before: 0,
            has_passed: false,
            partitions: BTreeMap::new(),
        }
    }

    pub fn read(&mut self, fetched: Fetched) {
        match fetched {
            Fetched::Record(record) => {
                self.advance_past(record.offset);
                self.has_passed = record.timestamp > self.at;
                self.apply(record);
            }
            Fetched::Marker { next } => self.advance_past(next - 1),
            Fetched::End { .. } => {}
        }
    }

    fn advance_past(&mut self, offset: i64) {
        self.holes += usize::from(offset > self.next_offset);
        self.next_offset = offset + 1;
        if !self.has_passed {
            self.holes_before = self.holes;
        }
    }

    fn apply(&mut self, record: RawRecord) {
        let key = RecordKey::parse(record.key)
            .ok()
            .filter(|key| key.group == self.group);
        let Some(Ok(Record::Offset {
            topic,
            partition,
            value,
        })) = key.map(|key| key.decode(record.value))
        else {
            return;
        };
        let trace = self
            .partitions
            .entry(TopicPartition::new(&topic.into(), partition))
            .or_default();
        if self.has_passed {
            trace.has_a_later_record = true;
            trace.was_committed_later = value != Value::Tombstone;
            return;
        }
        *trace = Trace {
            is_unreadable: matches!(value, Value::Unreadable(_)),
            offset: match value {
                Value::Set(commit) => Some(commit.offset).filter(|&offset| offset >= 0),
                Value::Tombstone | Value::Unreadable(_) => None,
            },
            holes: self.holes,
            ..Trace::default()
        };
    }

    /// Whether the latest record is from after the time.
    pub fn has_passed(&self) -> bool {
        self.has_passed
    }

    pub fn has_holes(&self) -> bool {
        self.holes_before > 0
    }

    /// The partitions that had no commit then and have one now. No reset can undo that.
    pub fn first_committed_later(&self) -> Vec<&TopicPartition> {
        let later = self
            .partitions
            .iter()
            .filter(|(_, trace)| trace.offset.is_none() && trace.was_committed_later);
        later.map(|(partition, _)| partition).collect()
    }

    /// The error has the partitions whose offset cannot be known.
    pub fn answer(&self) -> Result<Vec<(&TopicPartition, i64)>, Vec<&TopicPartition>> {
        let mut known = Vec::new();
        let mut unknown = Vec::new();
        for (partition, trace) in &self.partitions {
            if trace.is_unreadable || (trace.has_a_later_record && trace.holes < self.holes_before)
            {
                unknown.push(partition);
            } else if let Some(offset) = trace.offset {
                known.push((partition, offset));
            }
        }
        if unknown.is_empty() {
            Ok(known)
        } else {
            Err(unknown)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A group, a partition of the topic `t`, and an offset or a tombstone. Each is written at the
    /// millisecond that is its place in the log.
    type Written = (u8, i32, Option<i64>);

    fn answer(log: &[(i64, Written)], at: i64) -> Option<BTreeMap<i32, i64>> {
        let mut past = PastOffsets::new("a", BrokerTime::from_unix_millis(at));
        for &(place, (group, partition, offset)) in log {
            let key = [
                &[0, 1, 0, 1, group, 0, 1, b't'][..],
                &partition.to_be_bytes(),
            ]
            .concat();
            let value =
                offset.map(|offset| [&[0, 2][..], &offset.to_be_bytes(), &[0; 10]].concat());
            past.read(Fetched::Record(RawRecord {
                offset: place,
                timestamp: BrokerTime::from_unix_millis(place),
                key: &key,
                value: value.as_deref(),
            }));
        }
        let known = past.answer().ok()?;
        Some(
            known
                .iter()
                .map(|(target, offset)| (target.partition, *offset))
                .collect(),
        )
    }

    #[test]
    fn it_is_the_last_commit_unless_a_hole_may_hide_a_later_one() {
        let commit = |offset| (b'a', 0, Some(offset));
        let whole = [(0, commit(10)), (1, commit(20)), (2, commit(0))];
        assert_eq!(answer(&whole, 1), Some([(0, 20)].into()));
        assert_eq!(answer(&whole[1..], 1), Some([(0, 20)].into()));
        assert_eq!(answer(&whole[2..], 1), None);
        assert_eq!(answer(&[whole[0], whole[2]], 1), None);
        assert_eq!(
            answer(&[whole[0], (5, (b'b', 0, Some(1)))], 9),
            Some([(0, 10)].into())
        );
    }

    #[test]
    fn whatever_is_compacted_it_is_right_or_unknown() {
        let mut dice = fastrand::Rng::with_seed(1);
        let mut answered_despite_holes = 0;
        for _ in 0..2000 {
            let mut written = |place| {
                (
                    dice.u8(b'a'..=b'b'),
                    dice.i32(0..3),
                    (dice.u8(0..6) > 0).then_some(place),
                )
            };
            let log: Vec<(i64, Written)> = (0..20).map(|place| (place, written(place))).collect();
            let at = dice.i64(0..22);
            let mut truth = BTreeMap::new();
            for (_, (_, partition, offset)) in log
                .iter()
                .filter(|(place, (group, ..))| *place <= at && *group == b'a')
            {
                match offset {
                    Some(offset) => truth.insert(*partition, *offset),
                    None => truth.remove(partition),
                };
            }
            assert_eq!(answer(&log, at).as_ref(), Some(&truth));

            let cleaned_up_to = dice.usize(0..20);
            let mut compacted = log.clone();
            compacted.retain(|&(place, (group, partition, _))| {
                let mut later = log[..cleaned_up_to].iter().skip(place as usize + 1);
                !later.any(|&(_, other)| (other.0, other.1) == (group, partition))
            });
            if let Some(answer) = answer(&compacted, at) {
                assert_eq!(answer, truth);
                answered_despite_holes += usize::from(compacted.len() < log.len());
            }
        }
        assert!(answered_despite_holes > 300);
    }
}
