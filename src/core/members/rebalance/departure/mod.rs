//! Why a member probably left. The offsets topic does not say, but the member's silence beforehand
//! often does, and so may the broker's log.

mod clues;
mod judgement;
mod loops;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::clues::{Clues, DepartureContext};
pub use self::loops::judge_as_a_loop;
use crate::core::base::labelled;
use crate::core::base::time::Span;
use crate::core::frameworks::Client;
use crate::core::record::member::Identity;

labelled! {
    /// Why a member probably left.
    Reason {
        Clean = "clean",
        SessionTimeout = "session_timeout",
        PollTimeout = "poll_timeout",
        Unknown = "unknown",
    }
}

labelled! {
    /// What a reason rests on.
    Evidence {
        Timing = "timing",
        /// A record of the offsets topic shows that the member said goodbye.
        Record = "record",
        BrokerLog = "broker_log",
    }
}

/// What polls show of a member's work in the group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stint {
    MadeProgress,
    /// None of its offsets moved, although records waited.
    LeftRecordsWaiting,
    /// It owned partitions, in a group that has never committed.
    WithoutCommits,
    Unknown,
}

/// A member that left, with the evidence for why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Departure {
    #[serde(flatten)]
    pub who: Identity,
    pub probable_reason: Reason,
    /// ZooKeeper and polling give none.
    pub evidence: Option<Evidence>,
    pub since_last_commit_seconds: Option<f64>,
    pub session_timeout_seconds: Option<f64>,
    pub poll_timeout_seconds: Option<f64>,
    pub explanation: String,
    /// Kept so that it can be judged again when more is known.
    #[serde(skip)]
    clues: Clues,
    /// Only for one that was seen by polling.
    #[serde(skip)]
    pub stint: Option<Stint>,
}

/// A reason, and the words that argue for it.
struct Verdict {
    reason: Reason,
    evidence: Evidence,
    because: String,
}

impl Departure {
    pub fn new(who: Identity, clues: Clues) -> Self {
        Self::with_verdict(who, clues, judgement::judge(&clues))
    }

    /// Its node goes in the same way however it ends, and it commits too seldom to be timed.
    pub fn from_zookeeper(who: Identity, clues: &Clues) -> Self {
        let how = "left ZooKeeper: it closed, or lost its session through a crash, a long pause \
                   or the network";
        Self {
            since_last_commit_seconds: clues.has_committed.then_some(clues.silence.as_secs_f64()),
            ..Self::without_a_reason(who, how)
        }
    }

    /// A poll shows neither its timeouts nor the time of its last commit.
    pub fn from_a_poll(who: Identity, stint: Stint, client: Option<Client>) -> Self {
        Self {
            stint: Some(stint),
            clues: Clues {
                made_progress: stint == Stint::MadeProgress,
                client,
                ..Clues::default()
            },
            ..Self::without_a_reason(who, "left, and polling does not show why")
        }
    }

    fn without_a_reason(who: Identity, how: &str) -> Self {
        Self {
            explanation: format!("{} {how}.", who.describe()),
            who,
            probable_reason: Reason::Unknown,
            evidence: None,
            since_last_commit_seconds: None,
            session_timeout_seconds: None,
            poll_timeout_seconds: None,
            clues: Clues::default(),
            stint: None,
        }
    }

    pub fn client(&self) -> Option<Client> {
        self.clues.client
    }

    /// Whether any of its offsets moved while it was in the group.
    pub fn made_progress(&self) -> bool {
        self.clues.made_progress
    }

    /// Judges it again, if it was timed by another session timeout than the one that now applies.
    pub fn with_session_timeout(&self, timeout: Span) -> Option<Self> {
        let clues = Clues {
            session_timeout: timeout,
            ..self.clues
        };
        (self.clues.session_is_assumed && clues != self.clues)
            .then(|| Self::new(self.who.clone(), clues))
    }

    fn with_verdict(who: Identity, clues: Clues, verdict: Verdict) -> Self {
        Self {
            explanation: judgement::sentence(&who, &clues, &verdict),
            who,
            probable_reason: verdict.reason,
            evidence: Some(verdict.evidence),
            since_last_commit_seconds: clues.has_committed.then_some(clues.silence.as_secs_f64()),
            session_timeout_seconds: Some(clues.session_timeout.as_secs_f64()),
            poll_timeout_seconds: clues.poll_limit.map(Span::as_secs_f64),
            clues,
            stint: None,
        }
    }
}
