//! Takes in what is read from Kafka Connect's status topics.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::{info, warn};

use super::{Action, Actions, Store, Worker};
use crate::core::base::Name;
use crate::core::base::time::Now;
use crate::core::cluster::Cluster;
use crate::core::record::Batch;
use crate::core::sources::connect::{Connector, StatusTopic, StatusTopics};
use crate::core::sources::cursor::{PartitionRead, TailFailure};

impl Store {
    /// For each topic that exists and may be read, the fetches that should be running.
    pub fn plan_connect_tail(&self, now: Now) -> BTreeMap<Name, BTreeMap<i32, PartitionRead>> {
        let samples = self.samples();
        let mut plan = BTreeMap::new();
        self.change_status_topics(|name, topic| {
            plan.insert(name.clone(), topic.tail.plan(&samples, now));
        });
        plan.retain(|_, reads| !reads.is_empty());
        plan
    }

    /// By name. The filters on groups apply, as if each were a sink.
    pub fn connectors(&self) -> Vec<(Name, Connector)> {
        let topics = self.status_topics.get();
        let mut connectors = topics.connectors();
        connectors.retain(|name, _| self.scope.admits_group(&format!("connect-{name}")));
        let each = connectors.into_iter();
        each.map(|(name, connector)| (name.clone(), connector.clone()))
            .collect()
    }

    pub(super) fn follow_status_topics(&self, cluster: &Cluster, actions: &mut Actions) {
        self.change_status_topics(|_, topic| topic.follow(cluster));
        if self.status_topics.get().are_being_replayed() {
            actions.insert(Action::Wake(Worker::ConnectTail));
        }
    }

    pub(super) fn observe_connect_records(
        &self,
        name: &str,
        batch: &Batch,
        incarnation: u64,
        now: Now,
        actions: &mut Actions,
    ) {
        let mut skipped = Vec::new();
        self.change_status_topic(name, actions, |it| {
            skipped = it.apply(batch, incarnation, now)
        });
        for (offset, reason) in skipped {
            self.count_skipped_record(name, batch.partition(), offset, reason);
        }
    }

    pub(super) fn observe_connect_failure(
        &self,
        name: &str,
        failure: TailFailure,
        now: Now,
        actions: &mut Actions,
    ) {
        self.change_status_topic(name, actions, |topic| topic.fail(failure, now));
    }

    fn change_status_topic(
        &self,
        name: &str,
        actions: &mut Actions,
        change: impl FnOnce(&mut StatusTopic),
    ) {
        let state = |topic: &StatusTopic| (topic.tail.is_denied(), topic.is_being_replayed());
        let states = self.status_topics.with(|topics| {
            let topic = Arc::make_mut(topics).0.get_mut(name)?;
            let before = state(topic);
            change(topic);
            Some((before, state(topic)))
        });
        let Some(((was_denied, was_replaying), (is_denied, is_replaying))) = states else {
            return;
        };
        if is_denied && !was_denied {
            warn!("missing right: Read on topic {name}, so failed Connect tasks are not seen");
        } else if was_denied && !is_denied {
            info!("{name} can be read again");
        }
        if was_replaying && !is_replaying {
            self.request_round(actions);
        }
    }

    pub(super) fn change_status_topics(&self, mut change: impl FnMut(&Name, &mut StatusTopic)) {
        self.status_topics.with(|topics| {
            let StatusTopics(topics) = Arc::make_mut(topics);
            topics
                .iter_mut()
                .for_each(|(name, topic)| change(name, topic));
        });
    }
}
