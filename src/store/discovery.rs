//! Takes in the list of brokers and topics, and whether Kafka answers.

use std::sync::Arc;

use tracing::{info, warn};

use super::{Action, Actions, Learnt, Store, Worker};
use crate::core::base::time::Now;
use crate::core::base::{OFFSETS_TOPIC, SHARE_TOPIC};
use crate::core::cluster::connectivity::Attempt;
use crate::core::cluster::{Cluster, known_to_differ};
use crate::core::sources::share::ShareLog;

impl Store {
    pub fn plan_discovery(&self) -> Attempt {
        self.connectivity
            .with(|connectivity| connectivity.next_attempt())
    }

    pub(super) fn observe_metadata(&self, cluster: Cluster, now: Now, actions: &mut Actions) {
        let known = self.cluster();
        if cluster.replaces(&known) {
            warn!(
                "another cluster, or another {OFFSETS_TOPIC}, now answers at this address; \
                 starting over"
            );
            self.start_over(known_to_differ(cluster.id.as_ref(), known.id.as_ref()), now);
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
        let mut in_use = awaited.iter().map(|topic| &**topic).chain([OFFSETS_TOPIC]);
        let lacks_a_leader = |topic| {
            let partitions = cluster.partitions(topic).unwrap_or_default();
            partitions
                .iter()
                .any(|partition| partition.leader.is_none())
        };
        if in_use.any(lacks_a_leader) {
            self.note_outage(now);
        }
        let is_news = |topic: &str| cluster.has_looked_up(topic) && !known.has_looked_up(topic);
        let mut has_news = awaited.iter().any(|topic| is_news(topic));
        if self.share_log.get().is_wanted() {
            has_news |= is_news(SHARE_TOPIC);
            actions.insert(Action::Wake(Worker::ShareTail));
        }
        self.learnt()
            .samples
            .with(|samples| Arc::make_mut(samples).follow(&cluster));
        self.follow_status_topics(&cluster, actions);
        self.cluster.replace(Arc::new(cluster));

        actions.insert(Action::Wake(Worker::Tail));
        // The first sample is the tail's to ask for, once it knows its partitions.
        if known.seen_at.is_some() && (has_news || !was_up) {
            self.request_round(actions);
        }
    }

    pub(super) fn observe_unreachable(&self, cause: Option<&str>, servers: &str, now: Now) {
        self.note_outage(now);
        if let Some(problem) = self
            .connectivity
            .with(|connectivity| connectivity.failed(cause, servers))
        {
            warn!("{problem}");
        }
    }

    pub(super) fn note_outage(&self, now: Now) {
        self.connectivity
            .with(|connectivity| connectivity.note_outage(now.instant));
    }

    /// A cluster that only has a new offsets topic keeps its events.
    fn start_over(&self, is_another_cluster: bool, now: Now) {
        self.learnt
            .replace(Learnt::nothing(self.permissions, &self.rules, now));
        self.change_share_log(ShareLog::start_over);
        self.change_status_topics(|_, topic| topic.start_over());
        if is_another_cluster {
            self.events.with(|stream| stream.clear());
        }
        self.activity.with(|activity| activity.rebuilds += 1);
    }
}
