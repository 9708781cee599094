//! How long each member takes over a batch, as the gaps between its commits show it.

use std::collections::BTreeMap;

use crate::core::Name;
use crate::core::lag::readers::Reader;
use crate::core::time::{BrokerTime, Now, Span};

/// By member id. They hold only for one assignment, since a rebalance makes gaps of its own.
#[derive(Default)]
pub struct CommitGaps(BTreeMap<Name, Gap>);

#[derive(Clone, Copy)]
struct Gap {
    last_commit: BrokerTime,
    /// Between that commit and the one before it.
    length: Option<Span>,
    /// The age of the oldest record that the commit left unread.
    delay: Option<Span>,
}

/// How long a member has lately spent between polls.
pub struct BatchTime {
    pub length: Span,
    /// Whether it is still at it.
    pub is_open: bool,
}

impl CommitGaps {
    /// `assigned_at` is when the members last got their partitions.
    pub fn observe(&mut self, readers: &[Reader], assigned_at: BrokerTime) {
        let earlier = std::mem::take(&mut self.0);
        for reader in readers {
            let commits = reader
                .flows
                .iter()
                .map(|flow| flow.committed.committed_at());
            let (Some(member), Some(last_commit)) = (reader.member, commits.max()) else {
                continue;
            };
            let id = &member.who.member_id;
            let known = earlier.get(id).filter(|gap| gap.last_commit >= assigned_at);
            let length = known.and_then(|gap| {
                if gap.last_commit == last_commit {
                    gap.length
                } else {
                    Some(last_commit.since(gap.last_commit))
                }
            });
            // A new commit's record may have yet to be timed.
            let delay = delay_left_by(last_commit, reader).or(known.and_then(|gap| gap.delay));
            self.0.insert(
                id.clone(),
                Gap {
                    last_commit,
                    length,
                    delay,
                },
            );
        }
    }

    /// `None` unless the gaps are spent on records. A client that commits on a slow timer has long
    /// gaps too, but each of its commits leaves nothing old unread.
    pub fn batch_time(&self, reader: &Reader, now: Now) -> Option<BatchTime> {
        let gap = self.0.get(&reader.member?.who.member_id)?;
        let length = gap.length?;
        if gap.delay? < length / 2 {
            return None;
        }

        // A batch can be a few times the last one. A longer silence is a hang or a pause.
        let open = now.broker_time().since(gap.last_commit);
        let is_open = open > length && open <= length * 4;
        Some(BatchTime {
            length: if is_open { open } else { length },
            is_open,
        })
    }
}

fn delay_left_by(commit_at: BrokerTime, reader: &Reader) -> Option<Span> {
    let moved = reader
        .flows
        .iter()
        .filter(|flow| flow.committed.moved_at() == commit_at);
    moved
        .filter_map(|flow| flow.committed.lag_at_this_commit()?.delay_at_commit())
        .max()
}
