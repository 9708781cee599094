//! How long each member takes over a batch, as the gaps between its commits show it.

use std::collections::BTreeMap;

use super::rates::MemberRates;
use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::frameworks::Client;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::record::member::Identity;

/// A batch can be this many times the last one. A longer silence is a hang or a pause.
const LONGEST_NEXT_BATCH: u32 = 4;

#[derive(Default)]
pub struct CommitGaps {
    by_member: BTreeMap<Name, Gap>,
    /// An outage makes gaps of its own, as a rebalance does.
    blind_at: BrokerTime,
}

#[derive(Clone, Copy)]
struct Gap {
    last_commit: BrokerTime,
    /// Between that commit and the one before it.
    length: Option<Span>,
    /// The one before that. A full batch is often followed by a short one, with what was left.
    previous: Span,
    /// The age of the oldest record that the commit left unread.
    delay: Option<Span>,
}

/// How long a member has lately spent between polls.
#[derive(Clone, Debug)]
pub struct BatchTime {
    pub who: Identity,
    pub length: Span,
    /// Whether it is still at it.
    pub is_open: bool,
    pub poll_limit: Option<Span>,
    pub client: Option<Client>,
}

impl CommitGaps {
    /// One for each member that owns something. It is clear where the gaps are not spent on records.
    pub fn measure(
        &mut self,
        members: &[MemberRates],
        group: &GroupFacts,
    ) -> Vec<Verdict<BatchTime>> {
        let now = group.now.broker_time();
        if members.is_empty() && group.is_blind() {
            self.blind_at = now;
        }
        let valid_from = self.blind_at.max(now - group.measures.assigned_for);
        let earlier = std::mem::take(&mut self.by_member);

        let mut batch_times = Vec::new();
        for rates in members {
            let Some(member) = rates.member else { continue };
            let id = &member.who.member_id;
            let gap = Gap::of(
                rates,
                earlier.get(id).filter(|gap| gap.last_commit >= valid_from),
            );
            self.by_member.insert(id.clone(), gap);

            let open = now.since(gap.last_commit);
            batch_times.push(match gap.length.zip(gap.delay) {
                None => {
                    let mut partitions = rates.partitions.iter();
                    Verdict::clear_unless(
                        partitions.any(|it| it.committed.waiting_since().is_some()),
                    )
                }
                // A client on a slow timer has long gaps too, but leaves nothing old unread.
                Some((length, delay)) if delay < length / 2 => Verdict::Clear,
                Some((length, _)) => {
                    let length = length.max(gap.previous);
                    let is_open = open > length && open <= length * LONGEST_NEXT_BATCH;
                    Verdict::Holds(BatchTime {
                        who: member.who.clone(),
                        length: if is_open { open } else { length },
                        is_open,
                        poll_limit: member.poll_timeout,
                        client: group.client(member),
                    })
                }
            });
        }
        batch_times
    }
}

impl Gap {
    fn of(rates: &MemberRates, earlier: Option<&Self>) -> Self {
        let offsets = || rates.partitions.iter().map(|partition| partition.committed);
        let last_commit = offsets()
            .map(|it| it.committed_at())
            .max()
            .unwrap_or_default();
        let moved = offsets().filter(|it| it.moved_at() == last_commit);
        let delays = moved.filter_map(|it| it.lag_at_this_commit()?.delay_at_commit());
        let (length, previous) = match earlier {
            Some(gap) if gap.last_commit == last_commit => (gap.length, gap.previous),
            Some(gap) => (
                Some(last_commit.since(gap.last_commit)),
                gap.length.unwrap_or_default(),
            ),
            None => (None, Span::ZERO),
        };
        Self {
            last_commit,
            length,
            previous,
            // A new commit's record may have yet to be timed.
            delay: delays.max().or(earlier.and_then(|gap| gap.delay)),
        }
    }
}
