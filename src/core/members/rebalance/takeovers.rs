//! Static members that took over their instance id's place, under a new member id.

use std::collections::{BTreeMap, VecDeque};

use super::OperationContext;
use crate::core::base::events::{Event, EventKind};
use crate::core::base::time::{BrokerTime, Span};
use crate::core::members::membership::Difference;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::{Identity, Member};

const MOST_KEPT: usize = 100;
/// A member at work commits every five seconds by default. Kubernetes waits ten before it starts a
/// container again that keeps ending.
const STILL_AT_WORK: Span = Span::from_secs(6);

/// A takeover from a member that seemed to be still at work.
#[derive(Clone, Debug)]
pub struct Fencing {
    pub at: BrokerTime,
    pub by: Identity,
}

/// Tells of one operation's takeovers, and adds its fencings to the recent ones.
pub fn note_takeovers(
    recent: &mut VecDeque<Fencing>,
    difference: &Difference,
    offsets: &Offsets,
    context: &OperationContext,
) {
    let mut holders = BTreeMap::new();
    for member in &difference.before {
        holders.extend(member.who.instance_id.as_ref().map(|id| (id, member)));
    }
    for by in difference.after.iter().map(|member| &member.who) {
        let holder = by.instance_id.as_ref().and_then(|id| holders.get(id));
        let Some(holder) = holder.filter(|it| it.who.member_id != by.member_id) else {
            continue;
        };
        let summary = format!("{} restarted, and kept its place.", by.describe());
        let at = context.at.as_wall_time();
        let event = Event::new(context.group, EventKind::StaticRestart, at, summary);
        context
            .events
            .add(event.about(by.key()).replayed_if(!context.live));

        if was_at_work(holder, offsets, context) {
            if recent.len() == MOST_KEPT {
                recent.pop_front();
            }
            let (at, by) = (context.at, by.clone());
            recent.push_back(Fencing { at, by });
        }
    }
}

fn was_at_work(member: &Member, offsets: &Offsets, context: &OperationContext) -> bool {
    let owned = offsets.owned_by(member, context.cluster);
    let last_commit = owned.iter().map(|it| it.committed_at()).max();
    !member.is_on_leave() && last_commit >= Some(context.at - STILL_AT_WORK)
}
