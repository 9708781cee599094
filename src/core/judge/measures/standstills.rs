//! Finds the partitions whose records have waited too long at one offset, and what their owners
//! did meanwhile.

use std::collections::BTreeMap;

use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::judge::facts::Partition;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::partition_lag::PartitionLag;
use crate::core::record::member::{GroupType, Member};

/// For a client whose records do not give its own.
const DEFAULT_POLL_LIMIT: Span = Span::from_mins(5);
/// A member that is too slow gets a larger batch each time, of up to this many times the last.
const BATCH_GROWTH: u32 = 3;
/// Clients hand over all that they fetched of one partition before the next. A partition can then
/// wait this many times its owner's delay.
const TURNS: u32 = 4;
/// It takes this many owners to blame the record.
const TELLING_OWNERS: u8 = 2;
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
}

pub struct Stuck<'a> {
    pub partition: TopicPartition,
    /// `None` if it has no commit.
    pub offset: Option<i64>,
    pub first_unread: i64,
    pub owner: Option<&'a Member>,
    pub former_owners: u8,
    pub waited: Span,
    pub age: Option<Span>,
    /// Whether it stood while its owner had time for it.
    pub blocked: Verdict<Blocked>,
}

#[derive(Clone, Copy, Debug)]
pub struct Blocked {
    pub is_probably_poison: bool,
}

/// An owner's latest commit that left a backlog, and the largest delay of that backlog.
#[derive(Clone, Copy)]
struct Backlog {
    worked_on_at: Instant,
    delay: Span,
}

#[derive(Default)]
pub struct StandstillMemory {
    /// By member id.
    backlogs: BTreeMap<Option<Name>, Backlog>,
    /// A partition stays stuck, and blocked, for as long as it has this offset, whatever becomes of
    /// its owners.
    stuck: BTreeMap<TopicPartition, (Option<i64>, Option<Blocked>)>,
}

/// What one member, or else nobody, has been doing on all its partitions.
struct Owner<'a> {
    member: Option<&'a Member>,
    /// Its latest progress, unless that left a backlog.
    easy_progress: Option<Instant>,
    /// `None` unless it has lately been working on one.
    backlog: Option<Backlog>,
    longest_batch: Span,
    waiting_partitions: usize,
    /// How many owners each of its partitions has had at its offset, most first.
    former_owners: Vec<u8>,
}

impl StandstillMemory {
    /// A partition without a commit gets `longest_patience`, since it has no cadence of its own.
    pub fn measure<'a>(
        &mut self,
        group: &GroupFacts<'a>,
        longest_patience: Span,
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
                    .filter(|(at, _)| *at == offset);
                let mut patience = match (offset, committed.cadence().patience()) {
                    (None, _) => longest_patience,
                    (_, own) => group.measures.patience.max(own.unwrap_or_default()),
                };
                if remembered.is_none() {
                    patience = patience.max(owner.longest_batch);
                }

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

                let mut blocked = owner.blocks(committed, waited, group_progress, group);
                if let Some(&(_, Some(before))) = remembered
                    && (before.is_probably_poison || !blocked.holds())
                {
                    blocked = Verdict::Holds(before);
                }
                // A dead group has no excuse to lose, and remembering it would take much memory.
                if group.has_members() != Some(false) || blocked.holds() {
                    self.stuck
                        .insert(partition.clone(), (offset, blocked.evidence()));
                }
                found.stuck.push(Stuck {
                    partition,
                    offset,
                    first_unread: lag.next_offset(),
                    owner: member,
                    former_owners: lag.former_owners(),
                    waited,
                    age: committed.age(group.rules, group.now),
                    blocked,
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
    let began_unseen = lag.was_waiting_from_the_start() && stood_for >= patience;
    let age = committed
        .age(group.rules, group.now)
        .filter(|_| !lag.met_an_outage());
    match age {
        Some(age) if began_unseen && age >= patience => Verdict::Holds(age.min(stood_for)),
        _ if waited >= patience => Verdict::Holds(waited),
        _ => Verdict::clear_unless(began_unseen && age.is_none()),
    }
}

/// Unknown for the first window: the log does not say how long a partition has had no commit.
fn has_new_baselines(group: &GroupFacts) -> bool {
    let needed = group.rules.status_window + group.rules.refresh * REFRESHES_TO_A_BASELINE;
    let mut baselines = group.baselines.iter().flat_map(|topic| topic.partitions());
    group.measures.watched_for < needed
        && baselines.any(|baseline| baseline.lag().is_none_or(|lag| lag.end() > 0))
}

fn is_baseline((topic, committed): Partition, group: &GroupFacts) -> bool {
    !group.offsets.has_commit(topic, committed.partition())
}

fn last_progress<'a>(
    partitions: impl Iterator<Item = Partition<'a>>,
    group: &GroupFacts,
) -> Option<Instant> {
    let moves = partitions.map(|(_, committed)| group.now.instant_at(committed.moved_at()));
    moves.max()
}

impl<'a> Owner<'a> {
    fn of(
        member: Option<&'a Member>,
        partitions: &[Partition],
        earlier: Option<&Backlog>,
        group: &GroupFacts,
    ) -> Self {
        let committed = || {
            partitions
                .iter()
                .copied()
                .filter(|&it| !is_baseline(it, group))
        };
        let delay_of = |committed: &CommittedOffset| {
            let lag = committed.served_lag(group.rules, group.now);
            lag.and_then(PartitionLag::delay_at_commit)
                .unwrap_or_default()
        };
        let behind =
            || committed().filter(|(_, it)| delay_of(it) >= group.rules.noticeable_delay());

        let mut backlog = earlier.copied();
        if let Some(worked_on_at) = last_progress(behind(), group) {
            let delays = behind().map(|(_, it)| delay_of(it));
            backlog = Some(Backlog {
                worked_on_at: backlog.map_or(worked_on_at, |it| it.worked_on_at.max(worked_on_at)),
                delay: delays.fold(backlog.map_or(Span::ZERO, |it| it.delay), Span::max),
            });
        }
        // Until its commits show a habit, the delay that one left is the best guess of its batch.
        let pause = |(_, it): Partition| it.cadence().interval().or(member.map(|_| delay_of(it)));
        let longest_pause = behind().filter_map(pause).max();
        let longest_batch = (longest_pause.unwrap_or_default() * BATCH_GROWTH)
            .min(poll_limit(member) + group.rules.short_watch());
        let is_recent = |backlog: &Backlog| {
            group.now.since(backlog.worked_on_at) < longest_batch.max(group.measures.patience)
        };

        let lags = || {
            partitions
                .iter()
                .filter_map(|(_, it)| it.lag_at_this_commit())
        };
        let has_waited = |lag: &&PartitionLag| {
            lag.waited(group.rules, group.now) >= Some(group.rules.backlog_delay())
        };
        let mut former_owners = Vec::from_iter(lags().map(PartitionLag::former_owners));
        former_owners.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            member,
            easy_progress: last_progress(committed(), group)
                .filter(|&at| backlog.is_none_or(|backlog| backlog.worked_on_at < at)),
            backlog: backlog.filter(is_recent),
            longest_batch,
            waiting_partitions: lags().filter(has_waited).count(),
            former_owners,
        }
    }

    fn blocks(
        &self,
        committed: &CommittedOffset,
        waited: Span,
        group_progress: Option<Instant>,
        group: &GroupFacts,
    ) -> Verdict<Blocked> {
        let Some(lag) = committed
            .lag()
            .filter(|_| !group.is_of_type(GroupType::Share))
        else {
            return Verdict::Clear;
        };
        // What moved in the first moments of the wait may have been under way before it.
        let short_watch = group.rules.short_watch();
        let began = group.now.instant - waited;
        let moved_meanwhile = |progress: Option<Instant>| progress > Some(began + short_watch);

        // A member that hangs stops on all its partitions. One that reads nothing else must be seen
        // to poll: it commits in place, or outlasts its poll limit.
        let still_polls = committed.committed_at().since(committed.moved_at()) >= short_watch
            || waited > poll_limit(self.member) + short_watch;
        let has_settled = group.measures.assigned_for >= short_watch;
        let had_time = (moved_meanwhile(self.easy_progress)
            || (still_polls && self.waiting_partitions == 1))
            && self.backlog.is_none()
            && has_settled
            && (self.member.is_some() || group.has_members() == Some(false));

        let owners = lag.former_owners();
        let second_most = self.former_owners.get(1).copied();
        let outlasted_its_owners =
            owners >= TELLING_OWNERS && second_most.is_none_or(|others| others < owners - 1);
        if moved_meanwhile(group_progress) && (had_time || outlasted_its_owners) {
            let is_probably_poison = owners.saturating_add(has_settled.into()) >= TELLING_OWNERS;
            return Verdict::Holds(Blocked { is_probably_poison });
        }
        // The log does not show what its owners did before lagtail came.
        Verdict::clear_unless(lag.was_waiting_from_the_start())
    }
}

pub fn poll_limit(member: Option<&Member>) -> Span {
    member
        .and_then(|member| member.poll_timeout)
        .unwrap_or(DEFAULT_POLL_LIMIT)
}
