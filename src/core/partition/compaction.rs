//! Whether the brokers' log cleaner has been compacting an offsets partition.
//!
//! Commits soon supersede each other, so the cleaner leaves holes wherever it has been. What follows
//! the last hole is what it has yet to clean.

use crate::core::record::RawRecord;

/// The open segment is never cleaned, and the one before it may be waiting for its turn.
const TOO_MANY_SEGMENTS: u64 = 3;
/// By default the cleaner waits until there is as much to clean as is clean.
const TIMES_THE_CLEAN_PART: u64 = 2;
/// The least that Kafka 4 allows.
const SMALLEST_SEGMENT: u64 = 1 << 20;
/// For a topic whose settings may not be read. The offsets topic's own default is a tenth of this.
const LARGEST_USUAL_SEGMENT: u64 = 1 << 30;

/// The bytes of the keys and values that the replay has read.
#[derive(Clone, Copy, Default)]
pub struct Compaction {
    before_the_last_hole: u64,
    since_the_last_hole: u64,
    holes: u64,
}

impl Compaction {
    /// `holes` is how many the replay has passed.
    pub fn observe(&mut self, record: &RawRecord, holes: u64) {
        if holes != self.holes {
            self.holes = holes;
            self.before_the_last_hole += std::mem::take(&mut self.since_the_last_hole);
        }
        self.since_the_last_hole += (record.key.len() + record.value.map_or(0, <[_]>::len)) as u64;
    }

    /// Whether it is worth asking for the size of the topic's segments.
    pub fn may_be_overdue(&self) -> bool {
        self.overdue_bytes(Some(SMALLEST_SEGMENT)).is_some()
    }

    /// How much is uncompacted, if that is more than a working cleaner leaves.
    pub fn overdue_bytes(&self, segment_bytes: Option<u64>) -> Option<u64> {
        let segment = segment_bytes.unwrap_or(LARGEST_USUAL_SEGMENT);
        let allowed = segment
            .saturating_mul(TOO_MANY_SEGMENTS)
            .max(self.before_the_last_hole * TIMES_THE_CLEAN_PART);
        (self.since_the_last_hole > allowed).then_some(self.since_the_last_hole)
    }
}

#[test]
fn it_takes_three_segments_without_a_hole_and_twice_what_is_clean() {
    let overdue = |clean: u64, dirty: u64, segment_bytes| {
        let record = RawRecord {
            offset: 0,
            timestamp: Default::default(),
            key: &[0; 40],
            value: Some(&[0; 60]),
        };
        let mut compaction = Compaction::default();
        for number in 0..clean + dirty {
            compaction.observe(&record, number.min(clean));
        }
        compaction.overdue_bytes(segment_bytes)
    };
    assert_eq!(overdue(10, 31, Some(1000)), Some(3100));
    assert_eq!(overdue(10, 30, Some(1000)), None);
    assert_eq!(overdue(20, 31, Some(1000)), None);
    assert_eq!(overdue(0, 30_000, None), None);
}
