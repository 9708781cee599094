//! A rate that is averaged over a few minutes, with how far it may be wrong.

use crate::core::base::rules::Rules;
use crate::core::base::series::Series;
use crate::core::base::time::{Instant, Span};
use crate::core::judge::Verdict;

/// Six minutes by default, which holds two of the bursts in which a slow Kafka Streams thread writes.
const MOST_POINTS: usize = 24;

/// Offsets a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

impl Estimate {
    pub fn low(self) -> f64 {
        (self.value - self.error).max(0.0)
    }

    pub fn high(self) -> f64 {
        self.value + self.error
    }

    /// Holds if it is surely this many times the other, and is clear if it is no more than that one.
    pub fn exceeds(self, other: Self, times: f64) -> Verdict {
        if self.low() > other.high() * times {
            return Verdict::Holds(());
        }
        Verdict::clear_unless(self.high() > other.low())
    }
}

/// The rates of the last few periods, each with its period's length.
#[derive(Default)]
pub struct Average(Series<(f64, Span), MOST_POINTS>);

impl Average {
    pub fn add(&mut self, rate: f64, period: Span, at: Instant, rules: &Rules) -> Estimate {
        if self.0.is_due(at, rules.noticeable_delay()) {
            self.0.push(at, (rate, period));
        }
        let rates = || self.0.iter().map(|point| point.value.0);
        let spread = self.highest() - rates().fold(f64::MAX, f64::min);
        let oldest_period = self.0.iter().next().map_or(period, |oldest| oldest.value.1);
        let measured_for = (oldest_period + self.0.span()).as_secs_f64();

        // The ends of the time measured can cut through one offset, or through one whole burst.
        let burst = spread * rules.short_watch().as_secs_f64();
        Estimate {
            value: rates().sum::<f64>() / rates().count() as f64,
            error: burst.max(1.0) / measured_for,
        }
    }

    pub fn highest(&self) -> f64 {
        self.0.iter().map(|point| point.value.0).fold(0.0, f64::max)
    }

    pub fn is_full(&self) -> bool {
        self.0.iter().count() == MOST_POINTS
    }
}

/// The higher of the two in the middle. `None` if there are none.
pub fn median(estimates: impl Iterator<Item = Estimate>) -> Option<Estimate> {
    let mut estimates = Vec::from_iter(estimates);
    estimates.sort_by(|a, b| a.value.total_cmp(&b.value));
    estimates.get(estimates.len() / 2).copied()
}
