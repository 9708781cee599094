//! The circumstances of one operation in the log.

use crate::core::base::Name;
use crate::core::base::events::EventSink;
use crate::core::base::rules::Rules;
use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::cluster::Cluster;
use crate::core::cluster::broker_log::BrokerLog;
use crate::core::cluster::context::Context;
use crate::core::cluster::settings::CoordinatorSettings;
use crate::core::record::member::GroupType;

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

impl<'a> OperationContext<'a> {
    /// For a change that is seen as it happens, and not in the log.
    pub fn outside_the_log(group: &'a Name, at: BrokerTime, context: &Context<'a>) -> Self {
        Self {
            group,
            at,
            now: context.now,
            live: true,
            holes: 0,
            coordinator: None,
            cluster: context.cluster,
            settings: context.settings,
            broker_log: context.broker_log,
            rules: context.rules,
            events: context.events,
        }
    }

    pub fn session_timeout(&self, group_type: GroupType) -> Span {
        self.settings
            .session_timeout(self.group, group_type, self.coordinator, self.rules)
    }
}
