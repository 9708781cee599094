//! How often a partition is committed, so that a consumer's usual pauses are not taken for trouble.

use crate::core::base::time::{BrokerTime, Span};

/// A shorter pause is well within any status window, and teaches nothing.
pub const LONG_PAUSE: Span = Span::from_mins(1);
/// Anything rarer is judged as the runs of a job.
pub const LONGEST_BEAT: Span = Span::from_mins(65);
/// After working this long without a pause, a consumer is taken to have no rhythm any more.
const LONGEST_RUN: Span = Span::from_mins(15);

/// How long records may wait for a consumer with this beat.
pub fn patience_for(beat: Span) -> Span {
    const MOST_LATENESS: Span = Span::from_hours(2);
    beat + (beat / 4).min(MOST_LATENESS) + Span::from_mins(1)
}

/// Every offset has one of these, so it is packed.
#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(2))]
pub struct Cadence {
    /// The longest recent pause between commits.
    interval_millis: u32,
    /// When the latest long pause ended, in seconds since the Unix epoch.
    woke_at: u32,
    /// The last two long pauses, in seconds.
    pauses: [u16; 2],
    /// How many commits have been seen, up to 255.
    commits: u8,
    /// Whether a rebalance came since the last commit, so that the next pause shows no habit.
    was_interrupted: bool,
}

impl Cadence {
    /// Takes a commit. `was_idle` says that nothing had been waiting for it during the pause.
    pub fn observe(&mut self, pause: Span, was_idle: bool, at: BrokerTime) {
        self.observe_beat(pause, was_idle, at);
        if !std::mem::take(&mut self.was_interrupted) {
            // A long pause fades by a quarter with each quicker commit.
            let faded = self.interval_millis - self.interval_millis / 4;
            self.interval_millis = faded.max(pause.as_u32_millis());
            self.commits = self.commits.saturating_add(1);
        }
    }

    pub fn note_interruption(&mut self) {
        self.was_interrupted = true;
    }

    pub fn was_interrupted(&self) -> bool {
        self.was_interrupted
    }

    /// The longest recent pause between commits, once there have been enough to show a habit.
    pub fn interval(&self) -> Option<Span> {
        const STEADY_COMMITS: u8 = 3;
        (self.commits >= STEADY_COMMITS).then(|| Span::from_millis(self.interval_millis.into()))
    }

    pub fn has_been_committed_twice(&self) -> bool {
        self.commits >= 2
    }

    fn observe_beat(&mut self, pause: Span, was_idle: bool, at: BrokerTime) {
        let at = seconds(at.since(BrokerTime::EPOCH));
        if pause >= LONG_PAUSE && was_idle {
            // The topic was quiet, which says little. Three such in a row end the rhythm.
            self.woke_at = self
                .woke_at
                .saturating_add(seconds(pause - LONGEST_RUN / 3));
        } else if pause > LONGEST_BEAT {
            self.pauses = [0, 0];
        } else if pause >= LONG_PAUSE {
            self.pauses = [self.pauses[1], seconds(pause) as u16];
            self.woke_at = at;
        }
        if at.saturating_sub(self.woke_at) >= seconds(LONGEST_RUN) {
            self.pauses = [0, 0];
        }
    }

    /// For a reader whose every pause is a whole cycle. A pause on a quiet topic may not be, and
    /// counts for no more than `usual_beat`. `None` until there has been one.
    pub fn beat(&self, usual_beat: Span) -> Option<Span> {
        let [earlier, last] = self.pauses.map(|it| Span::from_secs(it.into()));
        let interval = Span::from_millis(self.interval_millis.into());
        // The checkpoints that queued up behind a late one come in a row, which fades the interval.
        let beat = interval.clamp(earlier.max(last).min(usual_beat), last.max(usual_beat));
        self.has_been_committed_twice().then_some(beat)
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
