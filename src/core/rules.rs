//! The thresholds by which lagtail judges groups.

use super::Millis;

#[derive(Clone, Debug)]
pub struct Rules {
    /// How often end offsets are sampled.
    pub refresh: Millis,
    /// A sample older than this gives no lag.
    pub max_age: Millis,
    pub status_window: Millis,
    pub history: usize,
    /// The broker's session timeout for the newer protocols, which their records do not carry.
    pub broker_session_timeout: Millis,
    pub hold: Millis,
    pub churn_window: Millis,
    pub storm_rebalances: usize,
    pub flapping_departures: usize,
    pub stuck_after: Millis,
    pub max_groups: usize,
    /// False limits offsets to partitions that a member owns.
    pub show_unowned: bool,
}

impl Default for Rules {
    fn default() -> Self {
        crate::config::Config::defaults().rules
    }
}
