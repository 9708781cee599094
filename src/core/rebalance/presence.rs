//! Who is in a group, and since when.

use std::collections::BTreeMap;

use crate::core::Name;
use crate::core::membership::{Identity, Member, Membership};
use crate::core::time::BrokerTime;

/// One member's time in the group so far.
#[derive(Clone, Copy)]
pub struct Presence {
    /// When it was first seen. Earlier commits are someone else's.
    pub since: BrokerTime,
    /// When a static member's record said that it had left for now.
    pub said_goodbye_at: Option<BrokerTime>,
}

/// What one operation changed.
#[derive(Default)]
pub struct Turnover<'a> {
    pub joined: Vec<&'a Identity>,
    pub left: Vec<(&'a Member, Presence)>,
}

#[derive(Default)]
pub struct Presences(BTreeMap<Name, Presence>);

impl Presences {
    pub fn follow<'a>(
        &mut self,
        before: &'a Membership,
        after: &'a Membership,
        at: BrokerTime,
    ) -> Turnover<'a> {
        let earlier = std::mem::take(&mut self.0);
        let presence = |member: &Member| {
            earlier.get(member.who.key()).copied().unwrap_or(Presence {
                since: at,
                said_goodbye_at: None,
            })
        };

        let mut turnover = Turnover::default();
        for member in &after.members {
            let mut presence = presence(member);
            presence.said_goodbye_at = member
                .is_on_leave
                .then(|| presence.said_goodbye_at.unwrap_or(at));
            self.0.insert(member.who.key().clone(), presence);
            if !earlier.contains_key(member.who.key()) {
                turnover.joined.push(&member.who);
            }
        }
        for member in &before.members {
            if !self.0.contains_key(member.who.key()) {
                turnover.left.push((member, presence(member)));
            }
        }
        turnover
    }
}
