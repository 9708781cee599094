//! Gathers what was known of a member when the log showed that it was gone.

use foldhash::HashSet;

use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Instant, Span};
use crate::core::cluster::broker_log::Exit;
use crate::core::frameworks::{Client, Framework};
use crate::core::members::membership::Membership;
use crate::core::members::rebalance::OperationContext;
use crate::core::members::rebalance::presence::Presence;
use crate::core::progress::committed::CommittedOffset;
use crate::core::progress::offsets::Offsets;
use crate::core::record::member::{GroupType, Member};

/// A member that has not shown its habit is taken to commit as often as clients do by default.
const DEFAULT_INTERVAL: Span = Span::from_secs(5);

/// The circumstances of one departure.
pub struct DepartureContext<'a> {
    pub operation: &'a OperationContext<'a>,
    pub offsets: &'a Offsets,
    pub before: &'a Membership,
    pub after: &'a Membership,
    pub presence: Presence,
    /// When this classic rebalance was first seen open.
    pub open_since: Option<Instant>,
}

/// How a member went, where more than timing shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Witness {
    Record,
    BrokerLog(Exit),
}

/// Every length of time here is from the member's last sign of life: its last commit, or else its
/// joining.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clues {
    pub has_committed: bool,
    pub made_progress: bool,
    /// Until it was gone.
    pub silence: Span,
    /// How much sooner it may have gone, since other members can hold a classic rebalance open.
    pub hidden: Span,
    /// By when a working member would have committed again. `None` if it need not have.
    pub commit_due: Option<Span>,
    /// How often it committed, if it did so steadily.
    pub commit_interval: Option<Span>,
    /// Whether it may have been deep in one batch although it committed: a record at a time, or on
    /// a timer without progress.
    pub commits_without_polling: bool,
    pub session_timeout: Span,
    /// Whether that is from a setting, since the member's record does not give it.
    pub session_is_assumed: bool,
    pub poll_limit: Option<Span>,
    /// Whether it may only fall silent at its poll limit, and so stay for its session timeout too.
    pub may_linger: bool,
    /// A classic static member says no goodbye, however it ends.
    pub never_says_goodbye: bool,
    pub witness: Option<Witness>,
    pub client: Option<Client>,
    pub framework: Option<Framework>,
}

impl Clues {
    pub fn gather(member: &Member, context: &DepartureContext) -> Self {
        let operation = context.operation;
        let is_classic = context.before.group_type == GroupType::Classic;
        let is_static = member.who.instance_id.is_some();
        let owned = owned_by(member, context);
        let last_commit = owned
            .iter()
            .map(|committed| committed.committed_at())
            .filter(|&at| at >= context.presence.since)
            .max();
        let alive_at = last_commit.unwrap_or(context.presence.since);

        let mut clues = Self {
            has_committed: last_commit.is_some(),
            made_progress: owned
                .iter()
                .any(|committed| committed.moved_at() > context.presence.since),
            silence: operation.at.since(alive_at),
            commit_interval: commit_interval(&owned),
            session_timeout: member
                .session_timeout
                .unwrap_or(operation.session_timeout(context.before.group_type)),
            session_is_assumed: member.session_timeout.is_none(),
            poll_limit: member.poll_timeout,
            may_linger: !is_classic || is_static,
            never_says_goodbye: is_classic && is_static,
            client: context.before.client(member),
            framework: context.before.framework(),
            ..Self::default()
        };
        clues.commit_due = clues.when_a_commit_was_due(member, &owned, alive_at, context);
        clues.commits_without_polling = clues.may_have_been_mid_batch(&owned, alive_at, context);
        if is_classic {
            clues.hidden = hidden_by_the_rebalance(member, context);
        }

        let logged = operation.broker_log.exit(
            operation.group,
            &member.who.member_id,
            operation.now.instant_at(alive_at),
        );
        if let Some(logged) = logged {
            clues.witness = Some(Witness::BrokerLog(logged.exit));
            if let Some(at) = logged.at.filter(|_| operation.live) {
                clues.silence = clues
                    .silence
                    .min(at.since(operation.now.instant_at(alive_at)));
                clues.hidden = Span::ZERO;
            }
        }
        if let Some(at) = context.presence.said_goodbye_at {
            clues.witness = Some(Witness::Record);
            clues.silence = at.since(alive_at);
        }
        clues
    }

    fn when_a_commit_was_due(
        &self,
        member: &Member,
        owned: &[&CommittedOffset],
        alive_at: BrokerTime,
        context: &DepartureContext,
    ) -> Option<Span> {
        let operation = context.operation;
        let interval = self.commit_interval?;
        // A client that commits after each batch repeats offsets too, but moves at least one.
        let commits_on_a_timer = self.has_committed
            && owned
                .iter()
                .all(|committed| committed.moved_at() < alive_at - interval / 2);
        if commits_on_a_timer {
            return Some(interval);
        }

        if owned.iter().any(|committed| committed.lag().is_some()) {
            let since = owned
                .iter()
                .filter_map(|committed| committed.waiting_since())
                .min()?;
            return Some(since.since(operation.now.instant_at(alive_at)) + interval);
        }
        // A replay has no samples to show that records waited. Others reading on shows it
        // too.
        let halfway = alive_at.midpoint(operation.at);
        let others_read_on = member
            .owned()
            .iter()
            .filter_map(|owned| context.offsets.topic(owned.topic.name(operation.cluster)?))
            .flat_map(|topic| topic.partitions())
            .any(|committed| committed.moved_at() > halfway);
        others_read_on.then_some(interval)
    }

    fn may_have_been_mid_batch(
        &self,
        owned: &[&CommittedOffset],
        alive_at: BrokerTime,
        context: &DepartureContext,
    ) -> bool {
        let operation = context.operation;
        let Some(limit) = self.poll_limit.filter(|_| self.has_committed) else {
            return false;
        };
        let margin = self.commit_interval.unwrap_or(DEFAULT_INTERVAL) + operation.rules.refresh * 2;
        let waited_long_before = owned
            .iter()
            .filter_map(|committed| committed.waiting_since())
            .any(|since| since < operation.now.instant_at(alive_at - margin));
        let stood_still = owned
            .iter()
            .all(|committed| committed.moved_at() < alive_at - margin);

        // The records of a batch that has outlasted the limit are at least that old.
        let is_in_an_old_batch = |committed: &&CommittedOffset| {
            let delay = committed.lag().and_then(|lag| lag.delay_at_commit());
            committed.took_one_step() && delay >= Some(limit - limit / 10)
        };
        (waited_long_before && stood_still) || owned.iter().any(is_in_an_old_batch)
    }
}

fn owned_by<'a>(member: &Member, context: &DepartureContext<'a>) -> Vec<&'a CommittedOffset> {
    context.offsets.owned_by(member, context.operation.cluster)
}

/// It was as steady as the busiest of the partitions that it was still committing at the end.
fn commit_interval(owned: &[&CommittedOffset]) -> Option<Span> {
    let last_commit = owned
        .iter()
        .map(|committed| committed.committed_at())
        .max()?;
    let if_kept_up = |committed: &&CommittedOffset| {
        let interval = committed.cadence().interval()?;
        (last_commit.since(committed.committed_at()) <= interval).then_some(interval)
    };
    owned.iter().filter_map(if_kept_up).min()
}

fn keys_of(membership: &Membership) -> HashSet<&Name> {
    membership
        .members
        .iter()
        .map(|member| member.who.key())
        .collect()
}

/// A classic rebalance ends when every member has rejoined or been removed. If the others are
/// known to poll often, it was this one that it waited for.
fn hidden_by_the_rebalance(member: &Member, context: &DepartureContext) -> Span {
    let operation = context.operation;
    let keys_before = keys_of(context.before);
    let keys_after = keys_of(context.after);
    let others = || {
        let all = context.before.members.iter();
        all.filter(|other| other.who.key() != member.who.key())
    };
    let last_commit = |member: &Member| {
        let owned = owned_by(member, context);
        owned.iter().map(|committed| committed.committed_at()).max()
    };

    let own_last_commit = last_commit(member);
    let mut longest_delay = Span::ZERO;
    for other in others() {
        let delay = if keys_after.contains(other.who.key()) {
            commit_interval(&owned_by(other, context)).unwrap_or_default()
        } else {
            let fell_silent_together =
                last_commit(other)
                    .zip(own_last_commit)
                    .is_some_and(|(one, other)| {
                        one.since(other).max(other.since(one)) <= DEFAULT_INTERVAL * 3
                    });
            if fell_silent_together {
                Span::ZERO
            } else {
                Span::FOREVER
            }
        };
        longest_delay = longest_delay.max(delay);
    }

    if !operation.live {
        return longest_delay;
    }
    let ended = operation.now.instant_at(operation.at);
    let open_for = context
        .open_since
        .map_or(Span::ZERO, |open| ended.since(open));
    let any_joined = !keys_after.is_subset(&keys_before);
    if any_joined || others().next().is_none() {
        open_for.min(longest_delay)
    } else {
        open_for
    }
}
