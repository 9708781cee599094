//! What the configuration tells the core.

use super::time::{Instant, Now, Span};

/// The thresholds by which lagtail judges groups.
#[derive(Clone, Debug)]
pub struct Rules {
    /// How often watermarks are sampled.
    pub refresh: Span,
    /// Watermarks older than this give no lag.
    pub max_sample_age: Span,
    pub status_window: Span,
    /// How many rebalances are kept for each group.
    pub history: usize,
    /// Overrides the brokers' session timeout for the newer protocols.
    pub session_timeout: Option<Span>,
    /// How long a finding must hold before it is raised.
    pub hold: Span,
    /// How long most alerts must hold before they fire.
    pub alert_hold: Span,
    /// The period over which storms and flapping are counted.
    pub churn_window: Span,
    pub storm_rebalances: usize,
    pub flapping_departures: usize,
    pub stuck_after: Span,
    /// The commits a second that make an offsets partition busy.
    pub flood_commits: u32,
    pub max_groups: usize,
    /// False limits offsets to partitions that a member owns.
    pub show_unowned: bool,
}

impl Rules {
    /// Whether an answer that came at this time may still be served.
    pub fn is_fresh(&self, answered_at: Instant, now: Now) -> bool {
        now.since(answered_at) <= self.max_sample_age
    }

    /// This many minutes by default, and in proportion to `alert_hold`.
    pub fn alert_minutes(&self, minutes: u32) -> Span {
        const BY_DEFAULT: u32 = 5;
        self.alert_hold * minutes / BY_DEFAULT
    }

    /// The least delay that is more than an error of measurement: 15 seconds by default.
    pub fn noticeable_delay(&self) -> Span {
        self.status_window / 8
    }

    /// The delay from which a group counts as behind: 30 seconds by default.
    pub fn backlog_delay(&self) -> Span {
        self.status_window / 4
    }

    /// How long a group is watched for its rates, or for what a new owner does: a minute by default.
    pub fn short_watch(&self) -> Span {
        self.status_window / 2
    }
}

/// What lagtail allows itself to ask of Kafka.
#[derive(Clone, Copy, Debug)]
pub struct Permissions {
    pub may_tail: bool,
    pub may_poll: bool,
    /// The requests about single groups that polling may make.
    pub polls_per_second: u32,
    pub may_inspect_records: bool,
    pub probes_per_minute: u32,
    /// For each broker.
    pub probed_partitions_per_second: u32,
    pub tiered_topics: TieredTopics,
}

/// Whether to probe topics whose old segments may be in remote storage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TieredTopics {
    /// Leave out those that are known to be tiered.
    Skip,
    /// Also leave out those whose settings may not be read.
    Strict,
    Probe,
}
