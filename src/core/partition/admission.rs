//! Keeps the number of groups, over all offsets partitions, within `--group.limit`.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;

/// Past this many refused groups, their names are no longer remembered and none is admitted.
const MAX_REFUSED: usize = 1_000_000;

/// How many groups all partitions hold together. Its clones share the number.
#[derive(Clone, Default)]
pub struct GroupCount(Arc<AtomicUsize>);

impl GroupCount {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

/// How much of a group its source has just shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    /// The log gives each record once. Admitting the group later would serve a part of its offsets
    /// as if it were all of them.
    OneRecord,
    /// As a poll does, each time.
    Whole,
}

/// One partition's share of the count. Dropping it gives that share back.
pub struct Admission {
    total: GroupCount,
    admitted: usize,
    /// By the hash of their names, the groups that came past the limit.
    refused: HashMap<u64, Seen>,
}

impl Admission {
    pub fn new(total: GroupCount) -> Self {
        Self {
            total,
            admitted: 0,
            refused: HashMap::default(),
        }
    }

    pub fn refused(&self) -> usize {
        self.refused.len()
    }

    /// Returns whether there is room for this new group.
    pub fn admit(&mut self, name: &str, seen: Seen, limit: usize) -> bool {
        let hash = self.refused.hasher().hash_one(name);
        if self.refused.len() >= MAX_REFUSED || self.refused.get(&hash) == Some(&Seen::OneRecord) {
            return false;
        }
        if self.total.get() >= limit {
            self.refused.insert(hash, seen);
            return false;
        }
        self.refused.remove(&hash);
        self.admitted += 1;
        self.total.0.fetch_add(1, Relaxed);
        true
    }

    pub fn release(&mut self, groups: usize) {
        self.admitted -= groups;
        self.total.0.fetch_sub(groups, Relaxed);
    }

    /// A refused group was deleted, so a new one of that name would be seen whole.
    pub fn forget_refusal(&mut self, name: &str) {
        let hash = self.refused.hasher().hash_one(name);
        self.refused.remove(&hash);
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.release(self.admitted);
    }
}

#[test]
fn a_refused_group_stays_out_until_it_is_deleted() {
    let total = GroupCount::default();
    let mut first = Admission::new(total.clone());
    let mut second = Admission::new(total.clone());
    assert!(first.admit("early", Seen::OneRecord, 1));
    assert!(!second.admit("late", Seen::OneRecord, 1));

    drop(first);
    assert_eq!(total.get(), 0);
    assert!(!second.admit("late", Seen::OneRecord, 1));

    second.forget_refusal("late");
    assert!(second.admit("late", Seen::OneRecord, 1));
}
