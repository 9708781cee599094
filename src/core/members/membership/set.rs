//! A set of members that is cheap to copy, and to compare with an earlier copy.
//!
//! The newer protocols write a record for each member at each epoch. If every record cost a pass
//! over the group, a rebalance would cost the square of its size.

use std::sync::{Arc, OnceLock};

use imbl::OrdMap;
use imbl::ordmap::DiffItem;
use serde::{Deserialize, Serialize};

use super::cohort::{self, Cohort};
use crate::core::base::Name;
use crate::core::record::member::Member;

/// In the order of their member ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Arc<Member>>", into = "Vec<Arc<Member>>")]
pub struct Members {
    by_id: OrdMap<Name, Arc<Member>>,
    /// Worked out on first use, so that a record still costs no pass over the group.
    cohorts: OnceLock<Arc<[Cohort]>>,
}

impl PartialEq for Members {
    fn eq(&self, other: &Self) -> bool {
        self.by_id == other.by_id
    }
}

/// The members that are not the same in two sets. One that has changed is on both sides.
#[derive(Default)]
pub struct Difference<'a> {
    pub before: Vec<&'a Member>,
    pub after: Vec<&'a Member>,
}

impl Members {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Member>> {
        self.by_id.values()
    }

    /// One for each subscription, so most groups have one.
    pub fn cohorts(&self) -> &[Cohort] {
        self.cohorts
            .get_or_init(|| cohort::gather(self.iter().map(Arc::as_ref)))
    }

    pub fn get(&self, member_id: &str) -> Option<&Arc<Member>> {
        self.by_id.get(member_id)
    }

    /// Returns the member that had this id before.
    pub fn insert(&mut self, member: Arc<Member>) -> Option<Arc<Member>> {
        self.cohorts.take();
        self.by_id.insert(member.who.member_id.clone(), member)
    }

    pub fn remove(&mut self, member_id: &str) -> Option<Arc<Member>> {
        self.cohorts.take();
        self.by_id.remove(member_id)
    }

    /// The parts that `after` still shares with this set are not looked at.
    pub fn difference<'a>(&'a self, after: &'a Self) -> Difference<'a> {
        let mut difference = Difference::default();
        for item in self.by_id.diff(&after.by_id) {
            match item {
                DiffItem::Add(_, member) => difference.after.push(member),
                DiffItem::Remove(_, member) => difference.before.push(member),
                DiffItem::Update { old, new } => {
                    difference.before.push(old.1);
                    difference.after.push(new.1);
                }
            }
        }
        difference
    }
}

impl From<Vec<Arc<Member>>> for Members {
    fn from(list: Vec<Arc<Member>>) -> Self {
        let mut members = Self::default();
        for member in list {
            members.insert(member);
        }
        members
    }
}

impl From<Members> for Vec<Arc<Member>> {
    fn from(members: Members) -> Self {
        members.iter().cloned().collect()
    }
}
