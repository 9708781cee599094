//! A copy of all that one scrape needs, so that a slow client holds no lock.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::core::base::time::{Now, WallTime};
use crate::core::base::{Name, OFFSETS_TOPIC};
use crate::core::cluster::answers::Bounds;
use crate::core::cluster::dead_letters::TopicPair;
use crate::core::cluster::scope::Shard;
use crate::core::cluster::{Cluster, Partition};
use crate::core::group::view::GroupView;
use crate::core::judge::alerts::AlertSeries;
use crate::core::sources::connect::Connector;
use crate::store::{Health, PartitionReport, SharedWork, Store};

/// No byte of a scrape is sent before its groups are copied. For fewer, that takes hardly longer
/// than starting a thread.
const GROUPS_FOR_TWO_THREADS: usize = 200;

/// The store at one moment, as far as this instance serves it.
pub struct Snapshot {
    pub name: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub groups: Vec<GroupView>,
    pub topic_partitions: Vec<TopicPartitionView>,
    pub last_writes: Vec<(Name, WallTime)>,
    pub cluster: Arc<Cluster>,
    pub serves_brokers: bool,
    pub health: Health,
    pub ready: bool,
    pub offsets_partitions: Vec<PartitionReport>,
    pub refused_groups: usize,
    pub uncompacted_partitions: Vec<(i32, u64)>,
    pub shard: Shard,
    /// Each with whether it should raise an alert if it vanishes.
    pub named_groups: Vec<(String, bool)>,
    pub alerts: Vec<AlertSeries>,
    /// Among shards, whoever serves the brokers serves these.
    pub connectors: Vec<(Name, Connector)>,
    pub dead_letter_ratios: Vec<(TopicPair, i64)>,
}

/// A partition whose `kafka_topic_*` series this instance serves.
pub struct TopicPartitionView {
    pub topic: Name,
    pub number: i32,
    pub metadata: Partition,
    /// `None` unless they are fresh.
    pub bounds: Option<Bounds>,
}

impl Snapshot {
    pub fn take(store: &Store, now: Now) -> Self {
        // First, so that a scrape which says "ready" holds nothing from before then.
        let ready = store.is_ready();
        let cluster = store.cluster();
        let metadata_is_fresh = cluster
            .seen_at
            .is_some_and(|seen| store.rules().is_fresh(seen.instant, now));

        let mut offsets_partitions = store.partition_reports();
        let group_count: usize = offsets_partitions.iter().map(|it| it.groups).sum();
        let refused_groups = offsets_partitions
            .iter()
            .map(|report| report.refused_groups)
            .sum();
        if cluster.missing.contains(OFFSETS_TOPIC) {
            // A new cluster has no offsets topic, and nothing to poll in its place.
            offsets_partitions.retain(|report| report.id.is_some() || report.groups > 0);
        }

        let serves_brokers = metadata_is_fresh && store.scope().serves_brokers(&cluster);
        let topic_partitions = if metadata_is_fresh {
            topic_partitions(store, &cluster, now)
        } else {
            Vec::new()
        };
        // Among shards, whoever serves a topic's first partition serves this.
        let firsts = topic_partitions.iter().filter(|view| view.number == 0);
        let last_writes =
            firsts.filter_map(|it| Some((it.topic.clone(), store.last_write(&it.topic, now)?)));
        Self {
            last_writes: last_writes.collect(),
            topic_partitions,
            serves_brokers,
            connectors: if serves_brokers {
                store.connectors()
            } else {
                Vec::new()
            },
            dead_letter_ratios: store.dead_letter_ratios(now),
            health: store.health(),
            groups: if group_count < GROUPS_FOR_TWO_THREADS {
                store.groups(now)
            } else {
                store.groups_with_help(now, on_two_threads)
            },
            cluster,
            ready,
            offsets_partitions,
            refused_groups,
            uncompacted_partitions: store.uncompacted_partitions(),
            shard: store.scope().shard,
            named_groups: store.named_groups(),
            alerts: store.alert_series(),
            name: store.name().map(String::from),
            labels: store.labels().clone(),
        }
    }
}

fn on_two_threads(work: SharedWork) {
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}

fn topic_partitions(store: &Store, cluster: &Cluster, now: Now) -> Vec<TopicPartitionView> {
    let samples = store.samples();
    let mut views = Vec::new();
    for (name, topic) in &cluster.topics {
        if !store.scope().topics.admits(name) {
            continue;
        }
        for (number, &metadata) in (0..).zip(&topic.partitions) {
            if store.scope().serves_partition(cluster, name, &metadata) {
                let watermarks = samples.watermarks(name, number);
                let fresh = watermarks
                    .filter(|watermarks| store.rules().is_fresh(watermarks.answered_at, now));
                views.push(TopicPartitionView {
                    topic: name.clone(),
                    number,
                    metadata,
                    bounds: fresh.map(|watermarks| watermarks.bounds),
                });
            }
        }
    }
    views
}
