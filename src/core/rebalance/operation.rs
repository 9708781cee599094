//! The circumstances of one operation in the log.

use crate::core::Name;
use crate::core::broker_log::BrokerLog;
use crate::core::cluster::Cluster;
use crate::core::cluster::settings::CoordinatorSettings;
use crate::core::events::EventSink;
use crate::core::membership::GroupType;
use crate::core::rules::Rules;
use crate::core::time::{BrokerTime, Now, Span};

pub struct OperationContext<'a> {
    pub group: &'a Name,
    pub at: BrokerTime,
    pub now: Now,
    /// False during a replay, which moves no counter.
    pub live: bool,
    /// How many holes the tail has passed, from compaction or aborted transactions.
    pub holes: u64,
    pub coordinator: Option<i32>,
    pub cluster: &'a Cluster,
    pub settings: &'a CoordinatorSettings,
    pub broker_log: &'a BrokerLog,
    pub rules: &'a Rules,
    pub events: &'a EventSink,
}

impl OperationContext<'_> {
    pub fn session_timeout(&self, group_type: GroupType) -> Span {
        self.settings
            .session_timeout(self.group, group_type, self.coordinator, self.rules)
    }
}
