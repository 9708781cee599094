//! What a partition's owner did while the partition stood still, and whether it had time for it.

use crate::core::base::time::{Instant, Span};
use crate::core::frameworks::Client;
use crate::core::judge::facts::Partition;
use crate::core::judge::{GroupFacts, Verdict};
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::partition_lag::PartitionLag;
use crate::core::record::member::{GroupType, Member};

/// For a client whose records do not give its own.
const DEFAULT_POLL_LIMIT: Span = Span::from_mins(5);
/// A member that is too slow gets a larger batch each time, of up to this many times the last.
const BATCH_GROWTH: u32 = 3;
/// It takes this many owners to blame the record.
pub const TELLING_OWNERS: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub struct Blocked {
    pub is_probably_poison: bool,
}

/// An owner's latest commit that left a backlog, and the largest delay of that backlog.
#[derive(Clone, Copy)]
pub struct Backlog {
    worked_on_at: Instant,
    pub delay: Span,
}

/// What one member, or else nobody, has been doing on all its partitions.
pub struct Owner<'a> {
    member: Option<&'a Member>,
    /// Its latest progress, unless that left a backlog.
    easy_progress: Option<Instant>,
    progress: Option<Instant>,
    /// `None` unless it has lately been working on one.
    pub backlog: Option<Backlog>,
    pub longest_batch: Span,
    waiting_partitions: usize,
    /// How many owners each of its partitions has had at its offset, most first.
    former_owners: Vec<u8>,
}

pub fn is_baseline((topic, committed): Partition, group: &GroupFacts) -> bool {
    !group.offsets.has_commit(topic, committed.partition())
}

pub fn last_progress<'a>(
    partitions: impl Iterator<Item = Partition<'a>>,
    group: &GroupFacts,
) -> Option<Instant> {
    let moves = partitions.map(|(_, committed)| group.now.instant_at(committed.moved_at()));
    moves.max()
}

impl<'a> Owner<'a> {
    pub fn of(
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
        // A single commit from before it came may be an operator's, and shows no batch at all.
        let pause = |(_, it): Partition| {
            let is_its_own =
                group.now.broker_time().since(it.committed_at()) < group.measures.assigned_for;
            let is_reading =
                member.is_some() && (is_its_own || it.cadence().has_been_committed_twice());
            it.cadence().interval().or(is_reading.then(|| delay_of(it)))
        };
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
        let progress = last_progress(committed(), group);
        Self {
            member,
            progress,
            easy_progress: progress
                .filter(|&at| backlog.is_none_or(|backlog| backlog.worked_on_at < at)),
            backlog: backlog.filter(is_recent),
            longest_batch,
            waiting_partitions: lags().filter(has_waited).count(),
            former_owners,
        }
    }

    /// Whether it has committed in place, or outlasted its poll limit, during this wait. Some
    /// clients do both with a handler that hangs.
    fn polls(&self, committed: &CommittedOffset, waited: Span, group: &GroupFacts) -> bool {
        let short_watch = group.rules.short_watch();
        let commits_in_place = committed.committed_at().since(committed.moved_at()) >= short_watch;
        let must_poll = |member| Client::must_poll(group.client(member), member);
        self.member.is_none_or(must_poll)
            && (commits_in_place || waited > poll_limit(self.member) + short_watch)
    }

    pub fn takes_nothing(
        &self,
        committed: &CommittedOffset,
        waited: Span,
        group: &GroupFacts,
    ) -> bool {
        let short_watch = group.rules.short_watch();
        let owned_for = waited.min(group.measures.assigned_for);
        let since_its_commit = group.now.broker_time().since(committed.committed_at());
        let is_current =
            since_its_commit < short_watch || owned_for > poll_limit(self.member) + short_watch;
        self.member.is_some()
            && owned_for >= short_watch
            && is_current
            && self.polls(committed, owned_for, group)
            && self.progress <= Some(group.now.instant - waited + short_watch)
    }

    pub fn blocks(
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
        // to poll.
        let still_polls = self.polls(committed, waited, group);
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
