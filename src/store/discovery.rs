//! Takes in the list of brokers and topics, and whether Kafka answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracing::{info, warn};

use super::{Action, Actions, Store, Worker};
use crate::core::cluster::Cluster;
use crate::core::cluster::connectivity::Attempt;
use crate::core::share::ShareLog;
use crate::core::{OFFSETS_TOPIC, SHARE_TOPIC};

impl Store {
    pub fn plan_discovery(&self) -> Attempt {
        self.connectivity
            .with(|connectivity| connectivity.next_attempt())
    }

    pub(super) fn observe_metadata(&self, cluster: Cluster, actions: &mut Actions) {
        let known = self.cluster();
        if cluster.replaces(&known) {
            warn!(
                "another cluster, or another {OFFSETS_TOPIC}, now answers at this address; \
                 starting over"
            );
            self.start_over();
            actions.insert(Action::ReplaceClients);
        }
        for topic in cluster.denied.difference(&known.denied) {
            warn!(topic = &**topic, "missing right: Describe on this topic");
        }

        let was_up = self.connectivity.with(|connectivity| {
            let was_up = connectivity.is_up();
            connectivity.answered();
            was_up
        });
        if !was_up {
            info!(brokers = cluster.brokers.len(), "connected to Kafka");
        }

        let awaited = self.sampling.with(|sampling| sampling.topics());
        let is_news = |topic: &str| cluster.has_looked_up(topic) && !known.has_looked_up(topic);
        let mut has_news = awaited.iter().any(|topic| is_news(topic));
        if self.share_log.get().is_wanted() {
            has_news |= is_news(SHARE_TOPIC);
            actions.insert(Action::Wake(Worker::ShareTail));
        }
        self.samples
            .with(|samples| Arc::make_mut(samples).follow(&cluster));
        self.cluster.replace(Arc::new(cluster));

        actions.insert(Action::Wake(Worker::Tail));
        // The first sample is the tail's to ask for, once it knows its partitions.
        if known.seen_at.is_some() && (has_news || !was_up) {
            self.request_round(actions);
        }
    }

    pub(super) fn observe_unreachable(&self, cause: Option<&str>, servers: &str) {
        if let Some(problem) = self
            .connectivity
            .with(|connectivity| connectivity.failed(cause, servers))
        {
            warn!("{problem}");
        }
    }

    /// Forgets every group and every sample.
    fn start_over(&self) {
        self.partitions.replace(BTreeMap::new());
        self.samples.replace(Arc::default());
        self.change_share_log(ShareLog::start_over);
        self.settings.replace(Arc::default());
        self.settings_schedule.replace(Default::default());
        self.activity.with(|activity| activity.rebuilds += 1);
    }
}
