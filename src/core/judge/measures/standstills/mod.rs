//! Finds the partitions whose records have waited too long at one offset.

mod owner;

use std::collections::BTreeMap;
use std::ops::Range;

use self::owner::{Backlog, Owner, TELLING_OWNERS, is_baseline, last_progress};
pub use self::owner::{Blocked, poll_limit};
use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::samples::Samples;
use crate::core::judge::{GroupFacts, Verdict, habits};
use crate::core::progress::committed::CommittedOffset;
use crate::core::record::member::Member;

/// Clients hand over all that they fetched of one partition before the next. A partition can then
/// wait this many times its owner's delay.
const TURNS: u32 = 4;
/// The refreshes that it takes to set a baseline, and to see records arrive past it.
const REFRESHES_TO_A_BASELINE: u32 = 3;

#[derive(Default)]
pub struct Standstills<'a> {
    /// Those of one owner are together.
    pub stuck: Vec<Stuck<'a>>,
    /// Whether some other partition may be stuck too.
    pub is_in_doubt: bool,
    /// Whether some partition has waited long, for an owner that is working through a backlog.
    pub any_waits_its_turn: bool,
    /// Those that have waited long, for a new owner that is probably restoring their state.
    pub restoring: Vec<TopicPartition>,
}

pub struct Stuck<'a> {
    pub partition: TopicPartition,
    /// `None` if it has no commit.
    pub offset: Option<i64>,
    /// The records that were waiting when it became stuck.
    pub unread: Range<i64>,
    pub owner: Option<&'a Member>,
    pub former_owners: u8,
    pub waited: Span,
    pub age: Option<Span>,
    /// Whether it stood while its owner had time for it.
    pub blocked: Verdict<Blocked>,
    /// Whether its owner is seen to poll, and takes nothing from any partition.
    pub is_passed_over: bool,
}

/// What is kept of a partition from when it became stuck.
#[derive(Clone, Copy)]
struct Remembered {
    offset: Option<i64>,
    end: i64,
    blocked: Option<Blocked>,
}

#[derive(Default)]
pub struct StandstillMemory {
    /// By member id.
    backlogs: BTreeMap<Option<Name>, Backlog>,
    /// A partition stays stuck, and blocked, for as long as it has this offset, whatever becomes of
    /// its owners.
    stuck: BTreeMap<TopicPartition, Remembered>,
    /// A rebalance during a restore does not start its time again.
    restoring_since: Option<Instant>,
}

impl StandstillMemory {
    /// A partition without a commit gets `longest_patience`, since it has no cadence of its own.
    pub fn measure<'a>(
        &mut self,
        group: &GroupFacts<'a>,
        longest_patience: Span,
        samples: &Samples,
    ) -> Standstills<'a> {
        let mut found = Standstills::default();
        let earlier = std::mem::take(self);
        let all = || group.committed().chain(group.uncommitted());
        if group.topics.is_empty() {
            return found;
        }
        found.is_in_doubt = has_new_baselines(group);
        let short_watch = group.rules.short_watch();
        if all().all(|(_, committed)| waited(committed, short_watch, group).is_clear()) {
            return found;
        }

        let group_progress = last_progress(group.committed(), group);
        let assigned_at = group.now.instant - group.measures.assigned_for;
        let restoring_since = earlier.restoring_since.unwrap_or(assigned_at);
        let may_be_restoring =
            habits::time_to_restore(group, samples) > Some(group.now.since(restoring_since));
        let has_had_members_for = time_since_it_was_empty(group);
        for (member, partitions) in group.by_owner(all()) {
            let id = member.map(|member| member.who.member_id.clone());
            let owner = Owner::of(member, &partitions, earlier.backlogs.get(&id), group);
            self.backlogs
                .extend(owner.backlog.map(|backlog| (id, backlog)));

            for (topic, committed) in partitions {
                let partition = TopicPartition::new(topic, committed.partition());
                let offset = committed
                    .offset()
                    .filter(|_| !is_baseline((topic, committed), group));
                let remembered = earlier
                    .stuck
                    .get(&partition)
                    .filter(|it| it.offset == offset);
                let own_patience = match offset {
                    Some(_) => habits::patience_by_cadence(committed, group).unwrap_or_default(),
                    None => longest_patience,
                };
                // Habits that it has shown since it became stuck are no excuse.
                let excused_for = match remembered {
                    Some(_) => Span::ZERO,
                    None => own_patience.max(owner.longest_batch),
                };
                let patience = group.measures.patience.max(excused_for);

                let verdict = waited(committed, patience, group);
                found.is_in_doubt |= verdict.is_unknown();
                let (Verdict::Holds(waited), Some(lag)) = (verdict, committed.lag()) else {
                    self.stuck
                        .extend(remembered.map(|&entry| (partition, entry)));
                    continue;
                };
                if remembered.is_none() && owner.backlog.is_some_and(|it| waited < it.delay * TURNS)
                {
                    found.any_waits_its_turn = true;
                    continue;
                }

                let is_unread_by_its_owner =
                    group.now.instant_at(committed.moved_at()) <= assigned_at;
                let is_new_to_it = remembered.is_none()
                    && is_unread_by_its_owner
                    && lag.former_owners() < TELLING_OWNERS;
                if is_new_to_it && may_be_restoring {
                    self.restoring_since = Some(restoring_since);
                    found.restoring.push(partition);
                    continue;
                }
                // The wait from before the group had members says nothing about them.
                if is_new_to_it && has_had_members_for.is_some_and(|it| it < patience) {
                    found.is_in_doubt = true;
                    continue;
                }

                let mut blocked = owner.blocks(committed, waited, group_progress, group);
                if let Some(before) = remembered.and_then(|it| it.blocked)
                    && (before.is_probably_poison || !blocked.holds())
                {
                    blocked = Verdict::Holds(before);
                }
                let end = remembered.map_or(lag.end(), |it| it.end);
                // A dead group has no excuse to lose, and remembering it would take much memory.
                if group.has_members() != Some(false) || blocked.holds() {
                    let blocked = blocked.evidence();
                    self.stuck.insert(
                        partition.clone(),
                        Remembered {
                            offset,
                            end,
                            blocked,
                        },
                    );
                }
                found.stuck.push(Stuck {
                    partition,
                    offset,
                    unread: lag.next_offset()..end,
                    owner: member,
                    former_owners: lag.former_owners(),
                    waited,
                    age: committed.age(group.rules, group.now),
                    blocked,
                    is_passed_over: !blocked.holds()
                        && owner.takes_nothing(committed, waited, group),
                });
            }
        }
        found
    }
}

/// Holds, with the wait, if records have waited this long at an offset that has not moved.
pub fn waited(committed: &CommittedOffset, patience: Span, group: &GroupFacts) -> Verdict<Span> {
    let Some(lag) = group.lag(committed) else {
        return Verdict::Unknown;
    };
    if committed.offset() != Some(lag.commit()) {
        return Verdict::Clear;
    }
    let Some(waited) = lag.waited(group.rules, group.now) else {
        // One short of the end is either a habit, or a record that it cannot handle.
        return Verdict::clear_unless(lag.is_probably_read() && !committed.is_off_by_one());
    };
    if waited >= patience && lag.may_be_aborted() && group.has_members() == Some(true) {
        return Verdict::Unknown;
    }

    // Before lagtail came, they waited since the commit or their writing, unless Kafka was down.
    let stood_for = group.now.broker_time().since(committed.moved_at());
    // A poll does not date a commit, so after a window the records' age must stand for it.
    let must_have_stood = if group.are_offsets_polled {
        patience.min(group.rules.status_window)
    } else {
        patience
    };
    let began_unseen = lag.was_waiting_from_the_start() && stood_for >= must_have_stood;
    let age = committed
        .age(group.rules, group.now)
        .filter(|_| !lag.met_an_outage());
    match age {
        Some(age) if began_unseen && age >= patience => Verdict::Holds(age.min(stood_for)),
        _ if waited >= patience => Verdict::Holds(waited),
        _ if group.are_offsets_polled && lag.was_waiting_from_the_start() => {
            Verdict::clear_unless(age.is_none_or(|age| age >= patience))
        }
        _ => Verdict::clear_unless(began_unseen && age.is_none()),
    }
}

/// `None` for a group without members, and for one whose history shows no start from empty.
fn time_since_it_was_empty(group: &GroupFacts) -> Option<Span> {
    let mut rebalances = group.rebalances?.iter();
    let start = rebalances.rfind(|it| it.starts_from_empty())?;
    (group.has_members() == Some(true)).then(|| group.now.broker_time().since(start.at))
}

/// Unknown for the first window: the log does not say how long a partition has had no commit.
fn has_new_baselines(group: &GroupFacts) -> bool {
    let needed = group.rules.status_window + group.rules.refresh * REFRESHES_TO_A_BASELINE;
    let mut baselines = group.baselines.iter().flat_map(|topic| topic.partitions());
    group.measures.watched_for < needed
        && baselines.any(|baseline| baseline.lag().is_none_or(|lag| lag.end() > 0))
}
