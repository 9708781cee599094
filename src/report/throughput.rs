//! How fast a partition, a member, a topic or a group is read and written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::or_dash;
use crate::core::base::Name;
use crate::core::base::humanize::rate;
use crate::core::group::view::GroupDetail;
use crate::core::judge::measures::rates::Rates;

/// Offsets a second, over the last minute or two.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Throughput {
    pub read_per_second: Option<f64>,
    pub written_per_second: Option<f64>,
}

impl Throughput {
    /// The sum over those of the group's partitions that `includes` picks.
    pub fn of(detail: &GroupDetail, includes: impl Fn(&Name, i32) -> bool) -> Self {
        let parts = detail
            .rates
            .iter()
            .filter(|((topic, partition), _)| includes(topic, *partition));
        parts
            .map(|(_, &rates)| rates)
            .reduce(|sum, more| sum + more)
            .into()
    }

    pub fn cells(&self) -> [String; 2] {
        [self.read_per_second, self.written_per_second].map(|figure| or_dash(figure.map(rate)))
    }

    pub fn in_words(&self) -> Option<String> {
        let read = rate(self.read_per_second?);
        let written = rate(self.written_per_second?);
        Some(format!("{read}/s read, {written}/s written"))
    }
}

impl From<Option<Rates>> for Throughput {
    fn from(rates: Option<Rates>) -> Self {
        let rounded = |per_second: f64| (per_second * 100.0).round() / 100.0;
        Self {
            read_per_second: rates.map(|rates| rounded(rates.read)),
            written_per_second: rates.map(|rates| rounded(rates.written)),
        }
    }
}
