//! Who is in a group, and since when.

use std::collections::BTreeMap;

use crate::core::base::Name;
use crate::core::base::time::BrokerTime;
use crate::core::members::membership::{Difference, Members};
use crate::core::record::member::{Identity, Member};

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

/// By `Identity::key`.
#[derive(Default)]
pub struct Presences(BTreeMap<Name, Place>);

struct Place {
    presence: Presence,
    /// How many members have this key. Only a log with records missing gives more than one.
    holders: usize,
}

impl Presences {
    /// All of them are first seen at this time.
    pub fn of(members: &Members, at: BrokerTime) -> Self {
        let mut presences = Self::default();
        presences.follow(&Members::default().difference(members), at);
        presences
    }

    pub fn follow<'a>(&mut self, difference: &Difference<'a>, at: BrokerTime) -> Turnover<'a> {
        let mut turnover = Turnover::default();
        for member in &difference.after {
            let place = self.0.entry(member.who.key().clone()).or_insert_with(|| {
                turnover.joined.push(&member.who);
                Place {
                    presence: Presence {
                        since: at,
                        said_goodbye_at: None,
                    },
                    holders: 0,
                }
            });
            place.holders += 1;
            let goodbye = &mut place.presence.said_goodbye_at;
            *goodbye = member.is_on_leave().then(|| goodbye.unwrap_or(at));
        }

        for &member in &difference.before {
            let Some(place) = self.0.get_mut(member.who.key()) else {
                continue;
            };
            place.holders -= 1;
            if place.holders == 0 {
                turnover.left.push((member, place.presence));
                self.0.remove(member.who.key());
            }
        }
        turnover
    }
}
