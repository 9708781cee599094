//! The members that came and went.
//!
//! Deploys, autoscalers and jobs do that too. What marks trouble is one stay after another, each of
//! which ends in a timeout or disturbs members that stay on.

use std::collections::BTreeMap;

use crate::core::base::Name;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::frameworks::Client;
use crate::core::judge::{GroupFacts, Hold};
use crate::core::members::rebalance::{Departure, Reason, Rebalance, Stint};
use crate::core::record::member::GroupType;

/// A stay is as long as a poll limit if it differs by no more than this part.
const LIMIT_MATCHES_WITHIN: u32 = 20;
/// A session runs from the last heartbeat, and the others take one more to hear of its end.
const SESSION_MATCHES_WITHIN: Span = Span::from_secs(8);
/// Each end of a polled stay is seen up to a refresh late.
const POLLED_STAYS_MATCH_WITHIN: Span = Span::from_secs(10);
/// A member that fails on its first record is gone sooner, and no common timeout is shorter.
const SHORTEST_TIMEOUT: Span = Span::from_secs(20);
/// That of the Java client, and of librdkafka.
const DEFAULT_POLL_LIMIT: Span = Span::from_mins(5);

/// One member's time in the group, from a join to a departure that are both in the history.
#[derive(Clone, Copy)]
pub struct Stay<'a> {
    pub from: BrokerTime,
    pub until: BrokerTime,
    pub departure: &'a Departure,
    /// Polling shows no timeouts. What stands for one is that a stay came to nothing, and was as
    /// long as another such.
    pub looks_timed_out: bool,
}

impl Stay<'_> {
    pub fn length(&self) -> Span {
        self.until.since(self.from)
    }

    /// For a polled stay, its length stands in.
    pub fn poll_limit(&self) -> Span {
        match self.departure.poll_timeout_seconds {
            Some(seconds) => Span::from_secs_f64(seconds),
            None if self.looks_timed_out => self.length(),
            None => Span::ZERO,
        }
    }

    /// A member that hangs on its first batch makes no commit to time it by, but its stay is as
    /// long as its poll limit. Some clients then take a session timeout more to be removed.
    pub fn outlasted_its_poll_limit(&self) -> bool {
        let (limit, margin) = (self.poll_limit(), self.poll_limit() / LIMIT_MATCHES_WITHIN);
        let session = self.session_timeout();
        match self.departure.probable_reason {
            Reason::Unknown if self.departure.poll_timeout_seconds.is_none() => {
                self.looks_timed_out && are_alike(self.length(), DEFAULT_POLL_LIMIT)
            }
            Reason::Unknown => (limit - margin..=limit + margin + session).contains(&self.length()),
            reason => reason == Reason::PollTimeout,
        }
    }

    pub fn session_timeout(&self) -> Span {
        Span::from_secs_f64(self.departure.session_timeout_seconds.unwrap_or(0.0))
    }

    /// The same for a member that falls silent on its first batch.
    pub fn may_have_outlasted_its_session(&self) -> bool {
        let session = self.session_timeout();
        match self.departure.probable_reason {
            Reason::Unknown if self.departure.session_timeout_seconds.is_none() => false,
            Reason::Unknown => (session - SESSION_MATCHES_WITHIN
                ..=session + SESSION_MATCHES_WITHIN)
                .contains(&self.length()),
            reason => reason == Reason::SessionTimeout,
        }
    }

    pub fn ended_in_a_slow_handler(&self) -> bool {
        let stops_heartbeats = Client::heartbeats_between_records(self.departure.client());
        self.looks_timed_out
            || self.outlasted_its_poll_limit()
            || (stops_heartbeats && self.may_have_outlasted_its_session())
    }

    pub fn ended_in_a_timeout(&self) -> bool {
        self.departure.probable_reason == Reason::SessionTimeout || self.ended_in_a_slow_handler()
    }

    /// A job that keeps its offsets elsewhere also runs for a fixed time, and commits nothing.
    fn came_to_nothing(&self) -> bool {
        match self.departure.stint {
            Some(Stint::LeftRecordsWaiting) => self.length() >= SHORTEST_TIMEOUT,
            Some(Stint::WithoutCommits) => are_alike(self.length(), DEFAULT_POLL_LIMIT),
            _ => false,
        }
    }
}

fn are_alike(one: Span, other: Span) -> bool {
    let (shorter, longer) = (one.min(other), one.max(other));
    longer - shorter <= POLLED_STAYS_MATCH_WITHIN.max(longer / LIMIT_MATCHES_WITHIN)
}

/// When the group's last rebalance was, if a slow handler caused it.
pub fn last_eviction(group: &GroupFacts) -> Option<BrokerTime> {
    let rebalances = group.rebalances?;
    let at = rebalances.back()?.at;
    if group.log_time.since(at) > group.rules.status_window {
        return None;
    }
    let stays = stays(rebalances.iter().map(AsRef::as_ref));
    let is_it = |stay: &Stay| stay.until == at && stay.ended_in_a_slow_handler();
    stays.iter().any(is_it).then_some(at)
}

/// In the order in which they ended. Those of a run that ended with the whole group, as a job's
/// does, are left out unless they ended in a timeout.
pub fn stays<'a>(rebalances: impl Iterator<Item = &'a Rebalance>) -> Vec<Stay<'a>> {
    let mut joined_at: BTreeMap<&Name, BrokerTime> = BTreeMap::new();
    let mut stays = Vec::new();
    let mut emptied_at = None;
    for rebalance in rebalances {
        joined_at.extend(rebalance.joined.iter().map(|who| (who.key(), rebalance.at)));
        for departure in &rebalance.left {
            if let Some(from) = joined_at.remove(departure.who.key()) {
                stays.push(Stay {
                    from,
                    until: rebalance.at,
                    departure,
                    looks_timed_out: false,
                });
            }
        }
        if rebalance.members == 0 {
            emptied_at = Some(rebalance.at);
        }
    }
    mark_those_that_look_timed_out(&mut stays);
    stays.retain(|stay| Some(stay.until) > emptied_at || stay.ended_in_a_timeout());
    stays
}

fn mark_those_that_look_timed_out(stays: &mut [Stay]) {
    // Members that came and went together are one piece of evidence.
    let mut fruitless = Vec::from_iter(stays.iter().copied().filter(Stay::came_to_nothing));
    fruitless.dedup_by_key(|stay| (stay.from, stay.until));
    for stay in stays.iter_mut().filter(|it| it.came_to_nothing()) {
        stay.looks_timed_out = fruitless.iter().any(|other| {
            let is_apart = other.until <= stay.from || other.from >= stay.until;
            is_apart && are_alike(other.length(), stay.length())
        });
    }
}

/// The longest run of stays of which each began after the one before had ended. Replicas that came
/// and went together count once.
pub fn one_after_another<'a>(stays: impl Iterator<Item = Stay<'a>>) -> Vec<Stay<'a>> {
    let mut run: Vec<Stay> = Vec::new();
    for stay in stays {
        if run
            .last()
            .is_none_or(|last| stay.from >= last.until && stay.until > last.until)
        {
            run.push(stay);
        }
    }
    run
}

/// Where a deploy takes many rebalances, churn counts once it has outlasted the windows of a burst.
/// No deploy makes members outlast their poll limit, though one stay may be that long by chance.
pub fn hold_for_a_burst(stays: &[Stay], group: &GroupFacts) -> Option<Hold> {
    const WINDOWS_OF_A_BURST: u32 = 2;
    let evictions = stays.iter().filter(|it| it.outlasted_its_poll_limit());
    let may_be_one = group.habits.rebalances_in_bursts && evictions.count() < 2;
    may_be_one.then(|| Hold::WatchedFor(group.rules.churn_window * WINDOWS_OF_A_BURST))
}

/// What to do about these stays, by how most of them ended.
pub fn advice(stays: &[Stay], group: &GroupFacts) -> &'static str {
    let most =
        |test: fn(&Stay) -> bool| stays.iter().filter(|it| test(it)).count() * 2 > stays.len();
    let is_a_session_timeout =
        |stay: &Stay| stay.departure.probable_reason == Reason::SessionTimeout;
    let client = stays.last().and_then(|stay| stay.departure.client());
    if group.is_of_type(GroupType::ZooKeeper) {
        "Members restart, or lose their ZooKeeper session. Look for crashes and long pauses, or \
         raise zookeeper.session.timeout.ms."
    } else if most(|stay| stay.looks_timed_out) {
        "Members leave after the same time, having committed nothing. If that is their poll limit \
         or session timeout, have them take fewer records at a time, or raise it. Otherwise look \
         for what ends them, such as a failed probe."
    } else if most(|stay| stay.departure.stint.is_some()) {
        "Look in the members' logs for why they leave: a restart, a crash or a timeout."
    } else if most(|stay| stay.ended_in_a_slow_handler()) {
        Client::advice_if_slow(client)
    } else if most(is_a_session_timeout) && group.habits.silence_means.is_some() {
        "Instances stop or crash, which look alike here. Look at why they restart, and in their \
         logs for an exception."
    } else if most(is_a_session_timeout) {
        "Members die or lose the network. Look for out-of-memory kills, failed probes and long \
         pauses."
    } else if most(|stay| !stay.departure.made_progress()) {
        // A static id would only hide such a loop.
        "Members close soon after they join, having read nothing. Look in their logs for an \
         exception at start or on the first record."
    } else {
        "Find why members keep restarting or rejoining. A group.instance.id on each lets it \
         restart without a rebalance."
    }
}
