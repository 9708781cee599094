//! Why a member probably left. The log does not say, but its silence beforehand often does.

use serde::{Deserialize, Serialize};

use super::OperationContext;
use crate::core::humanize::span;
use crate::core::labelled;
use crate::core::lag::committed::CommittedOffset;
use crate::core::lag::offsets::{Offsets, TopicOffsets};
use crate::core::membership::{Identity, Member};
use crate::core::time::{BrokerTime, Instant, Span};

labelled! {
    /// Why a member probably left.
    Reason {
        Clean = "clean",
        SessionTimeout = "session_timeout",
        PollTimeout = "poll_timeout",
        Unknown = "unknown",
    }
}

/// The others hear of a departure at their next heartbeat, 3 seconds by default, and then rejoin.
const NOTICE: Span = Span::from_secs(5);

/// A member that left, with the evidence for why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    #[serde(flatten)]
    pub who: Identity,
    pub probable_reason: Reason,
    pub since_last_commit_seconds: Option<f64>,
    pub session_timeout_seconds: Option<f64>,
    pub poll_timeout_seconds: Option<f64>,
    pub explanation: String,
}

/// What was known when the log showed that a member was gone.
pub struct DepartureContext<'a> {
    pub operation: &'a OperationContext<'a>,
    pub offsets: &'a Offsets,
    /// When the member was first seen in the group. Earlier commits are someone else's.
    pub member_since: BrokerTime,
    /// When this classic rebalance was first seen open. The member may have left that early.
    pub open_since: Option<Instant>,
}

/// The time from a member's last commit until the log showed that it was gone.
struct Silence {
    length: Span,
    /// How much of it passed in a classic rebalance that was seen open.
    spent_rebalancing: Span,
    /// `None` if the member had not been committing steadily.
    commit_interval: Option<Span>,
    /// Whether a healthy member would have gone on committing.
    unexpected: bool,
    /// Whether it had been committing without reading what waited, as a client with a commit timer
    /// does when it hangs.
    spinning: bool,
}

#[derive(Clone, Copy)]
struct Timeouts {
    session: Span,
    poll: Option<Span>,
}

/// Which ways of leaving would cause a silence of some length.
#[derive(PartialEq)]
struct Fit {
    clean: bool,
    session_timeout: bool,
    poll_timeout: bool,
}

pub fn explain(member: &Member, context: &DepartureContext) -> Departure {
    let timeouts = Timeouts {
        session: member
            .session_timeout
            .unwrap_or(context.operation.rules.broker_session_timeout),
        poll: member.poll_timeout,
    };
    let silence = Silence::of(member, context);
    let (reason, evidence) = match &silence {
        Some(silence) => {
            let (reason, why) = classify(silence, timeouts);
            (
                reason,
                format!("{} after its last commit, {why}", span(silence.length)),
            )
        }
        None => (
            Reason::Unknown,
            "with no commit of its own to time it by".into(),
        ),
    };
    let verdict = match reason {
        Reason::Clean => "probably a clean shutdown",
        Reason::SessionTimeout => "probably a crash, a kill or a lost network",
        Reason::PollTimeout => "probably a slow handler",
        Reason::Unknown => "the reason is unknown",
    };
    Departure {
        who: member.who.clone(),
        probable_reason: reason,
        since_last_commit_seconds: silence.map(|silence| silence.length.as_secs_f64()),
        session_timeout_seconds: Some(timeouts.session.as_secs_f64()),
        poll_timeout_seconds: timeouts.poll.map(Span::as_secs_f64),
        explanation: format!("{} left {evidence}: {verdict}.", member.who.describe()),
    }
}

impl Silence {
    /// `None` if the member made no commit.
    fn of(member: &Member, context: &DepartureContext) -> Option<Self> {
        let operation = context.operation;
        let mut topics: Vec<&TopicOffsets> = Vec::new();
        let mut own: Vec<&CommittedOffset> = Vec::new();
        for owned in member.owned() {
            if let Some(name) = owned.topic.name(operation.cluster)
                && let Some(topic) = context.offsets.topic(name)
            {
                topics.push(topic);
                own.extend(
                    owned
                        .partitions
                        .iter()
                        .filter_map(|&number| topic.partition(number)),
                );
            }
        }
        own.retain(|committed| committed.committed_at() >= context.member_since);
        let last_commit = own.iter().map(|committed| committed.committed_at()).max()?;

        // It was as steady as the busiest of the partitions that it was still committing at the
        // end.
        let kept_up_interval = |committed: &&CommittedOffset| {
            let interval = committed.commit_interval()?;
            (last_commit.since(committed.committed_at()) <= interval).then_some(interval)
        };
        let commit_interval = own.iter().filter_map(kept_up_interval).min();

        // Records that wait are noticed at a sample, so their time is this uncertain.
        let margin = commit_interval.unwrap_or_default() + operation.rules.refresh * 2;
        let went_silent = operation.now.instant_at(last_commit);
        let waiting_since = own
            .iter()
            .filter_map(|committed| waiting_since(committed))
            .min();
        let records_waited = waiting_since.is_some_and(|since| since <= went_silent + margin);
        let records_waited_long_before =
            waiting_since.is_some_and(|since| since < went_silent - margin);
        let stood_still = own
            .iter()
            .all(|committed| committed.moved_at() < last_commit - margin);
        let commits_on_a_timer = own
            .iter()
            .any(|committed| committed.was_repeated() && committed.committed_at() == last_commit);

        // A replay has no samples to show that records waited. Others reading on stands in for
        // them.
        let unsampled = own.iter().all(|committed| committed.lag().is_none());
        let halfway = last_commit.midpoint(operation.at);
        let others_read_on = topics
            .iter()
            .flat_map(|topic| topic.partitions())
            .any(|committed| committed.moved_at() > halfway);

        let gone_at = operation.now.instant_at(operation.at);
        Some(Self {
            length: operation.at.since(last_commit),
            spent_rebalancing: context
                .open_since
                .map_or(Span::ZERO, |open| gone_at.since(open)),
            commit_interval,
            unexpected: commits_on_a_timer || records_waited || (unsampled && others_read_on),
            spinning: records_waited_long_before && stood_still,
        })
    }
}

fn waiting_since(committed: &CommittedOffset) -> Option<Instant> {
    let lag = committed.lag()?;
    if committed.offset() == Some(lag.commit()) {
        lag.waiting_since()
    } else {
        None
    }
}

impl Fit {
    fn of(silence: Span, commit_interval: Span, timeouts: Timeouts) -> Self {
        let latest = |timeout: Span| timeout + commit_interval + NOTICE;
        // A session runs from the last heartbeat, which can be a third of it before the last
        // commit.
        let session_from = timeouts.session - (timeouts.session / 3).min(NOTICE);
        let mut fit = Self {
            clean: silence < session_from,
            session_timeout: (session_from..=latest(timeouts.session)).contains(&silence),
            poll_timeout: false,
        };
        if let Some(poll) = timeouts.poll {
            // A handler can commit part of a batch before it hangs, so the limit may strike early.
            let poll_from = poll - (poll / 10).max(commit_interval).min(poll / 3);
            fit.clean &= silence < poll_from;
            fit.poll_timeout = (poll_from..=latest(poll)).contains(&silence);
        }
        fit
    }
}

/// The reason, and the clause that argues for it.
fn classify(silence: &Silence, timeouts: Timeouts) -> (Reason, String) {
    let unknown = |why: &str| (Reason::Unknown, why.to_owned());
    let Some(commit_interval) = silence.commit_interval else {
        return unknown("and had not been committing steadily");
    };
    if silence.spinning {
        return unknown("but had stopped making progress well before");
    }

    // A slow survivor stretches a classic rebalance, which would make a clean leave look like a
    // timeout.
    let fit = Fit::of(silence.length, commit_interval, timeouts);
    let fit_at_its_start = Fit::of(
        silence.length - silence.spent_rebalancing,
        commit_interval,
        timeouts,
    );
    if silence.spent_rebalancing > NOTICE && fit_at_its_start != fit {
        return unknown("during a long rebalance that hides when it went");
    }

    if fit.clean {
        (Reason::Clean, "too soon for either timeout".into())
    } else if !fit.session_timeout && !fit.poll_timeout {
        unknown("which matches neither of its timeouts")
    } else if !silence.unexpected {
        unknown("but may simply have had nothing to read")
    } else if fit.session_timeout && fit.poll_timeout {
        unknown("which matches both its session timeout and its poll limit")
    } else if fit.session_timeout {
        let limit = span(timeouts.session);
        (
            Reason::SessionTimeout,
            format!("which matches its {limit} session timeout"),
        )
    } else {
        let limit = span(timeouts.poll.unwrap_or_default());
        (
            Reason::PollTimeout,
            format!("which matches its {limit} poll limit"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The clients' defaults.
    const TIMEOUTS: Timeouts = Timeouts {
        session: Span::from_secs(45),
        poll: Some(Span::from_secs(300)),
    };

    /// That of a member which committed every 5 seconds while records kept coming.
    fn silence(seconds: i64) -> Silence {
        Silence {
            length: Span::from_secs(seconds),
            spent_rebalancing: Span::ZERO,
            commit_interval: Some(Span::from_secs(5)),
            unexpected: true,
            spinning: false,
        }
    }

    #[track_caller]
    fn assert_unknown(silence: Silence, timeouts: Timeouts, because: &str) {
        let (reason, why) = classify(&silence, timeouts);
        assert_eq!(reason, Reason::Unknown);
        assert!(why.contains(because), "{why}");
    }

    #[test]
    fn a_silence_matches_the_timeout_that_caused_it() {
        let cases = [
            (1, Reason::Clean),
            (39, Reason::Clean),
            (40, Reason::SessionTimeout),
            (55, Reason::SessionTimeout),
            (56, Reason::Unknown),
            (269, Reason::Unknown),
            (270, Reason::PollTimeout),
            (310, Reason::PollTimeout),
            (311, Reason::Unknown),
        ];
        for (seconds, expected) in cases {
            assert_eq!(
                classify(&silence(seconds), TIMEOUTS).0,
                expected,
                "after {seconds} s"
            );
        }
    }

    #[test]
    fn weak_evidence_is_unknown() {
        assert_unknown(
            Silence {
                commit_interval: None,
                ..silence(47)
            },
            TIMEOUTS,
            "not been committing steadily",
        );
        assert_unknown(
            Silence {
                unexpected: false,
                ..silence(47)
            },
            TIMEOUTS,
            "nothing to read",
        );
        assert_unknown(
            Silence {
                spinning: true,
                ..silence(3)
            },
            TIMEOUTS,
            "stopped making progress",
        );
        assert_unknown(silence(100), TIMEOUTS, "neither");

        let equal = Timeouts {
            poll: Some(TIMEOUTS.session),
            ..TIMEOUTS
        };
        assert_unknown(silence(47), equal, "both");
    }

    #[test]
    fn only_a_long_rebalance_hides_the_moment() {
        let after_rebalancing_for = |seconds| Silence {
            spent_rebalancing: Span::from_secs(seconds),
            ..silence(47)
        };
        assert_unknown(after_rebalancing_for(44), TIMEOUTS, "long rebalance");
        assert_eq!(
            classify(&after_rebalancing_for(3), TIMEOUTS).0,
            Reason::SessionTimeout
        );
    }
}
