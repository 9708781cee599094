//! What a round of sampling tells the offsets partitions.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::core::base::time::{Instant, Span};
use crate::core::base::{Name, PartitionId};
use crate::core::cluster::context::Round;

#[derive(Debug)]
pub struct PairingAttempt {
    pub round: Round,
    /// The offsets partitions that are left from the last attempt. `None` means all.
    pub only: Option<Vec<PartitionId>>,
    /// How long their tails have been waited for.
    pub waited: Span,
    /// Whether a tail that is still behind must now be given up on.
    pub is_last: bool,
}

/// Whom a round had to ask.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Asked {
    /// Kafka has not been reached.
    #[default]
    Nobody,
    /// No partition needs a sample.
    Nothing,
    Brokers,
}

/// How a round has gone, for those who judge readiness.
pub struct RoundSummary {
    pub began: Instant,
    pub asked: Asked,
    pub all_answered: bool,
    /// The topics that were in use when it began.
    pub topics: Arc<BTreeSet<Name>>,
}

impl RoundSummary {
    /// Whether every partition has been sampled since this time.
    pub fn sampled_since(&self, time: Instant) -> bool {
        match self.asked {
            Asked::Nobody => false,
            Asked::Nothing => true,
            Asked::Brokers => self.all_answered && self.began >= time,
        }
    }
}
