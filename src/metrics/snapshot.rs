//! A copy of all that one scrape needs, so that a slow client holds no lock.

use std::sync::Arc;

use crate::core::cluster::{Cluster, Partition};
use crate::core::logs::Sample;
use crate::core::progress::Progress;
use crate::core::scope::Shard;
use crate::core::store::{Health, Store};
use crate::core::view::GroupView;
use crate::core::viewer::Viewer;
use crate::core::{Millis, Name};

pub struct Snapshot {
    pub groups: Vec<GroupView>,
    /// The partitions whose series this instance serves.
    pub logs: Vec<LogView>,
    pub cluster: Arc<Cluster>,
    pub serves_brokers: bool,
    pub health: Health,
    pub ready: bool,
    pub tails: Vec<(Option<i32>, Progress)>,
    pub refused_groups: usize,
    pub shard: Shard,
    pub named_groups: Vec<String>,
}

pub struct LogView {
    pub topic: Name,
    pub number: i32,
    pub partition: Partition,
    pub sample: Option<Sample>,
}

impl Snapshot {
    pub fn take(store: &Store, now: Millis) -> Self {
        // First, so that a scrape which says "ready" holds nothing from before then.
        let ready = store.is_ready();
        let viewer = Viewer::new(store, now);
        let cluster = viewer.cluster.clone();
        let scope = &store.scope;
        let is_fresh = |at: Millis| now - at <= store.rules.max_age;
        let current = cluster.seen_at.is_some_and(is_fresh);
        let mut logs = Vec::new();
        let samples = store.logs.lock();
        for (name, topic) in cluster
            .topics
            .iter()
            .filter(|(name, _)| current && scope.topics.admits(name))
        {
            let served = (0..)
                .zip(&topic.partitions)
                .filter(|(_, it)| scope.serves_partition(&cluster, name, it));
            logs.extend(served.map(|(number, &partition)| {
                let sample = samples
                    .sample(name, number)
                    .filter(|sample| is_fresh(sample.at));
                LogView {
                    topic: name.clone(),
                    number,
                    partition,
                    sample,
                }
            }));
        }
        drop(samples);
        let mut tails = Vec::new();
        let mut refused_groups = 0;
        for ledger in store.ledgers() {
            let ledger = ledger.lock();
            refused_groups += ledger.refused.len();
            // A new cluster has no offsets topic, and nothing to poll in its place.
            if ledger.partition.is_some()
                || !ledger.groups.is_empty()
                || !cluster.missing.contains(crate::core::OFFSETS_TOPIC)
            {
                tails.push((ledger.partition, ledger.progress.clone()));
            }
        }
        let serves_brokers = current && scope.serves_brokers(&cluster);
        let health = store.health.lock().clone();
        Self {
            groups: viewer.groups(),
            logs,
            cluster,
            serves_brokers,
            health,
            ready,
            tails,
            refused_groups,
            shard: scope.shard,
            named_groups: scope.named.clone(),
        }
    }
}
