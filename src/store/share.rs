//! Takes in what is read from `__share_group_state`.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::{info, warn};

use super::{Action, Actions, Store, Worker};
use crate::core::base::SHARE_TOPIC;
use crate::core::base::time::Now;
use crate::core::record::{Batch, RecordType};
use crate::core::sources::cursor::{PartitionRead, TailFailure};
use crate::core::sources::share::ShareLog;

impl Store {
    /// Empty unless this instance has a share group, and the topic exists and may be read.
    pub fn plan_share_tail(&self, now: Now) -> BTreeMap<i32, PartitionRead> {
        let cluster = self.cluster();
        let samples = self.samples();
        self.change_share_log(|log| log.plan(&cluster, &samples, now))
    }

    pub fn has_share_groups(&self) -> bool {
        let mut any = false;
        self.each_partition(|partition| any = any || partition.has_share_groups());
        any
    }

    /// Returns whether the topic is to be read.
    pub(super) fn begin_round_of_share_groups(&self, actions: &mut Actions) -> bool {
        let is_wanted = self.permissions.may_tail && self.has_share_groups();
        if is_wanted != self.share_log.get().is_wanted() {
            self.change_share_log(|log| log.set_wanted(is_wanted));
            actions.insert(Action::Wake(Worker::ShareTail));
        }
        if is_wanted && !self.cluster().has_looked_up(SHARE_TOPIC) {
            actions.insert(Action::Wake(Worker::Discovery));
        }
        self.share_log_at_start_of_round
            .replace(self.share_log.get());
        is_wanted
    }

    /// Whether there are share groups whose lag is yet to come.
    pub(super) fn awaits_share_groups(&self) -> bool {
        let cluster = self.cluster();
        let is_out_of_reach = !self.permissions.may_tail
            || cluster.missing.contains(SHARE_TOPIC)
            || cluster.denied.contains(SHARE_TOPIC)
            || self.share_log.get().tail.is_denied();
        let was_read_in_time = self.share_log_at_start_of_round.get().tail.has_replayed();
        !is_out_of_reach && !was_read_in_time && self.has_share_groups()
    }

    pub(super) fn observe_share_records(
        &self,
        batch: &Batch,
        incarnation: u64,
        now: Now,
        actions: &mut Actions,
    ) {
        let (outcomes, was_denied, has_just_replayed) = self.change_share_log(|log| {
            let was_denied = log.tail.is_denied();
            let had_replayed = log.tail.has_replayed();
            let outcomes = log.apply(batch, incarnation, &self.scope, now);
            (
                outcomes,
                was_denied,
                log.tail.has_replayed() && !had_replayed,
            )
        });
        if was_denied {
            info!("{SHARE_TOPIC} can be read again");
        }
        if has_just_replayed {
            self.request_round(actions);
        }

        let understood = outcomes
            .iter()
            .filter(|(_, outcome)| outcome.is_ok())
            .count();
        self.activity
            .with(|activity| activity.records[RecordType::Share as usize] += understood as u64);
        for (offset, outcome) in outcomes {
            if let Err(reason) = outcome {
                self.count_skipped_record(SHARE_TOPIC, batch.partition(), offset, reason);
            }
        }
    }

    pub(super) fn observe_share_failure(
        &self,
        failure: TailFailure,
        now: Now,
        actions: &mut Actions,
    ) {
        let was_denied = self.share_log.get().tail.is_denied();
        self.change_share_log(|log| log.fail(failure, now));
        if failure != TailFailure::Denied {
            warn!("reading {SHARE_TOPIC} again: it no longer holds the next record");
            self.activity.with(|activity| activity.rebuilds += 1);
        } else if !was_denied {
            warn!("missing right: Read on topic {SHARE_TOPIC}, so share groups have no lag");
            self.request_round(actions);
        }
    }

    pub(super) fn change_share_log<R>(&self, change: impl FnOnce(&mut ShareLog) -> R) -> R {
        self.share_log.with(|log| change(Arc::make_mut(log)))
    }
}
