//! Learns that long pauses are normal for a consumer, so that they are not taken for trouble.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::core::rebalance::Rebalance;
use crate::core::time::{BrokerTime, Span};

/// A shorter pause is well within any status window, and teaches nothing.
pub const LONG_PAUSE: Span = Span::from_mins(1);
/// Anything rarer needs a policy.
const LONGEST_BEAT: Span = Span::from_mins(65);
/// After working this long without a pause, a consumer is taken to have no rhythm any more.
const LONGEST_RUN: Span = Span::from_mins(15);

/// How long records may wait for a consumer with this beat.
fn patience_for(beat: Span) -> Span {
    beat + beat / 4 + Span::from_mins(1)
}

/// The last two long pauses between one partition's commits. They are packed as seconds, since
/// every offset has one of these.
#[derive(Clone, Copy, Default)]
pub struct Rhythm {
    pauses: [u16; 2],
    /// When the latest ended, since the Unix epoch.
    woke_at: u32,
}

impl Rhythm {
    /// Takes a commit. `was_idle` says that nothing had been waiting for it during the pause.
    pub fn observe(&mut self, pause: Span, was_idle: bool, at: BrokerTime) {
        let at = seconds(at.since(BrokerTime::EPOCH));
        if pause >= LONG_PAUSE && was_idle {
            // The topic was quiet, which says little. Three such in a row end the rhythm.
            self.woke_at = self
                .woke_at
                .saturating_add(seconds(pause - LONGEST_RUN / 3));
        } else if pause > LONGEST_BEAT {
            *self = Self::default();
        } else if pause >= LONG_PAUSE {
            self.pauses = [self.pauses[1], seconds(pause) as u16];
            self.woke_at = at;
        }
        if at.saturating_sub(self.woke_at) >= seconds(LONGEST_RUN) {
            self.pauses = [0, 0];
        }
    }

    /// `None` until it has paused twice. A beat with nothing to commit makes a pause longer, so
    /// the shorter one counts.
    pub fn patience(&self) -> Option<Span> {
        let beat = self.pauses[0].min(self.pauses[1]);
        (beat > 0).then(|| patience_for(Span::from_secs(beat.into())))
    }
}

fn seconds(length: Span) -> u32 {
    (length.as_millis() / 1000).try_into().unwrap_or(u32::MAX)
}

/// How long records may wait for a group that has started from empty three times, as a job does.
pub fn patience_for_job(history: &VecDeque<Arc<Rebalance>>, now: BrokerTime) -> Option<Span> {
    let starts = history
        .iter()
        .rev()
        .filter(|rebalance| rebalance.starts_from_empty());
    let mut starts = starts.map(|rebalance| rebalance.at);
    let latest = starts.next()?;
    let second = starts.next()?;
    let third = starts.next()?;

    let beat = latest.since(second).min(second.since(third));
    let patience = patience_for(beat);
    let is_current = now.since(latest) <= beat + patience;
    (beat <= LONGEST_BEAT && is_current).then_some(patience)
}
