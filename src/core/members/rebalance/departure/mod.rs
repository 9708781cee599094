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

/// A member that left, with the evidence for why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Departure {
    #[serde(flatten)]
    pub who: Identity,
    pub probable_reason: Reason,
    /// ZooKeeper gives none.
    pub evidence: Option<Evidence>,
    pub since_last_commit_seconds: Option<f64>,
    pub session_timeout_seconds: Option<f64>,
    pub poll_timeout_seconds: Option<f64>,
    pub explanation: String,
    /// Kept so that it can be judged again when more is known.
    #[serde(skip)]
    clues: Clues,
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
        Self {
            explanation: format!(
                "{} left ZooKeeper: it closed, or lost its session through a crash, a long pause \
                 or the network.",
                who.describe()
            ),
            who,
            probable_reason: Reason::Unknown,
            evidence: None,
            since_last_commit_seconds: clues.has_committed.then_some(clues.silence.as_secs_f64()),
            session_timeout_seconds: None,
            poll_timeout_seconds: None,
            clues: Clues::default(),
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
        }
    }
}
