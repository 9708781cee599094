//! What the work on a group may consult.

use std::num::NonZeroU32;

use super::Cluster;
use super::broker_log::BrokerLog;
use super::policy::Policies;
use super::scope::Scope;
use super::settings::CoordinatorSettings;
use crate::core::base::events::EventSink;
use crate::core::base::rules::Rules;
use crate::core::base::time::{Instant, Now};

/// One sampling of every broker's watermarks.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub number: NonZeroU32,
    pub began: Now,
}

/// What surrounds a partition at one moment.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub scope: &'a Scope,
    pub rules: &'a Rules,
    pub cluster: &'a Cluster,
    pub policies: &'a Policies,
    pub settings: &'a CoordinatorSettings,
    pub broker_log: &'a BrokerLog,
    pub events: &'a EventSink,
    /// The latest round of sampling.
    pub round: Option<Round>,
    /// When some broker last failed to answer, or some partition in use had no leader.
    pub outage_at: Option<Instant>,
    pub now: Now,
}

impl Context<'_> {
    /// For work on records that are dated by a clock with this skew.
    pub fn with_skew(&self, broker_skew_millis: i64) -> Self {
        let mut context = *self;
        context.now.broker_skew_millis = broker_skew_millis;
        if let Some(round) = &mut context.round {
            round.began.broker_skew_millis = broker_skew_millis;
        }
        context
    }
}
