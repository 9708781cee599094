//! The latest value of each of a group's membership keys, and the membership that follows.
//!
//! Compaction delivers these keys in any order, so nothing here assumes that one precedes another.

use std::sync::Arc;

use super::Membership;
use super::modern::ModernRecords;
use crate::core::record::member::GroupType;
use crate::core::record::{ClassicGroup, GroupPart, Value};

/// What a group's records say of its members.
#[derive(Clone, Default)]
pub enum Logged {
    /// There is no such record.
    #[default]
    Nothing,
    /// A live key could not be read.
    Unreadable,
    Known(Arc<Membership>),
}

/// One group's keys, for every protocol.
#[derive(Default)]
pub struct MembershipRecords {
    classic: Logged,
    /// One entry for each protocol with a live key. Two coexist only during a conversion.
    modern: Vec<ModernRecords>,
}

impl MembershipRecords {
    pub fn is_empty(&self) -> bool {
        matches!(self.classic, Logged::Nothing) && self.modern.is_empty()
    }

    pub fn set_classic(&mut self, value: Value<ClassicGroup>) {
        self.classic = match value {
            Value::Tombstone => Logged::Nothing,
            Value::Unreadable(_) => Logged::Unreadable,
            Value::Set(group) if group.protocol_type.is_empty() && group.members.is_empty() => {
                Logged::Known(Membership::simple())
            }
            Value::Set(group) => {
                let members: Vec<_> = group.members.into_iter().map(Arc::new).collect();
                let mut membership = Membership::new(
                    GroupType::Classic,
                    &group.protocol_type,
                    &group.assignor,
                    members,
                );
                membership.generation = Some(group.generation);
                Logged::Known(Arc::new(membership))
            }
        };
    }

    pub fn set_modern(&mut self, group_type: GroupType, part: GroupPart) {
        let known = self
            .modern
            .iter()
            .position(|records| records.group_type() == group_type);
        let index = known.unwrap_or(self.modern.len());
        if known.is_none() {
            self.modern.reserve_exact(1);
            self.modern.push(ModernRecords::new(group_type));
        }
        self.modern[index].set(part);
        self.modern.retain(|records| !records.is_empty());
    }

    pub fn derive(&mut self) -> Logged {
        let has_classic = !matches!(self.classic, Logged::Nothing);
        match self
            .modern
            .iter_mut()
            .max_by_key(|records| records.has_epoch())
        {
            Some(records) if records.has_epoch() || !has_classic => records.derive(),
            _ => self.classic.clone(),
        }
    }
}
