//! The state that the Kafka side writes and every output reads. Lock `logs` before a ledger, never after.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};

use super::cluster::Cluster;
use super::ledger::Ledger;
use super::logs::Logs;
use super::progress::Progress;
use super::record::{Error, RecordType};
use super::rules::Rules;
use super::scope::Scope;
use super::{Millis, Name};

pub type SharedLedger = Arc<Mutex<Ledger>>;

pub struct Store {
    pub scope: Scope,
    pub rules: Rules,
    pub started_at: Millis,
    pub logs: Mutex<Logs>,
    pub health: Mutex<Health>,
    cluster: RwLock<Arc<Cluster>>,
    ledgers: RwLock<BTreeMap<Option<i32>, SharedLedger>>,
    group_count: Arc<AtomicUsize>,
    ready: AtomicBool,
}

/// How lagtail itself is doing.
#[derive(Clone, Default)]
pub struct Health {
    pub up: bool,
    /// Why Kafka does not answer, in words for the operator.
    pub problem: Option<String>,
    /// What start-up still waits for.
    pub waiting_for: String,
    pub records: [u64; RecordType::ALL.len()],
    pub skipped: [u64; Error::ALL.len()],
    pub refreshed_at: BTreeMap<i32, Millis>,
    pub states_asked_at: Millis,
    pub rebuilds: u64,
    pub probes: ProbeCost,
}

#[derive(Clone, Copy, Default)]
pub struct ProbeCost {
    pub lookup_requests: u64,
    pub fetch_requests: u64,
    pub partitions: u64,
    pub pending: usize,
    pub surveyed_at: Millis,
}

impl Store {
    pub fn new(scope: Scope, rules: Rules, started_at: Millis) -> Self {
        let health = Mutex::new(Health {
            waiting_for: "connecting to Kafka".into(),
            ..Health::default()
        });
        let (logs, cluster, ledgers, group_count, ready) = Default::default();
        Self {
            scope,
            rules,
            started_at,
            logs,
            health,
            cluster,
            ledgers,
            group_count,
            ready,
        }
    }

    pub fn cluster(&self) -> Arc<Cluster> {
        self.cluster.read().clone()
    }

    pub fn set_cluster(&self, cluster: Cluster) {
        self.logs.lock().follow(&cluster);
        *self.cluster.write() = Arc::new(cluster);
    }

    pub fn ledgers(&self) -> Vec<SharedLedger> {
        self.ledgers.read().values().cloned().collect()
    }

    pub fn ledgers_by_partition(&self) -> BTreeMap<Option<i32>, SharedLedger> {
        self.ledgers.read().clone()
    }

    /// Starts a partition from nothing, in place of any state that it had.
    pub fn take_up(&self, partition: Option<i32>, progress: Progress) {
        let ledger = Ledger::new(partition, progress, self.group_count.clone());
        self.ledgers
            .write()
            .insert(partition, Arc::new(Mutex::new(ledger)));
    }

    pub fn give_up(&self, partition: Option<i32>) {
        self.ledgers.write().remove(&partition);
    }

    /// Forgets every group and every sample.
    pub fn start_over(&self) {
        self.ledgers.write().clear();
        self.logs.lock().topics.clear();
        self.health.lock().rebuilds += 1;
    }

    pub fn group_count(&self) -> usize {
        self.group_count.load(Relaxed)
    }

    /// Topics that some group here commits to or subscribes to.
    pub fn topics_in_use(&self) -> BTreeSet<Name> {
        let mut topics = BTreeSet::new();
        for ledger in self.ledgers() {
            let ledger = ledger.lock();
            for group in ledger.groups.values() {
                topics.extend(
                    group
                        .offsets()
                        .topics
                        .iter()
                        .map(|topic| topic.name.clone()),
                );
                for member in group
                    .membership(true)
                    .iter()
                    .flat_map(|membership| &membership.members)
                {
                    topics.extend(member.subscription.iter().flatten().cloned());
                }
            }
        }
        topics
    }

    /// Advances status and findings. It runs on a timer, so that neither depends on how often anyone looks.
    pub fn assess(&self, now: Millis) {
        let cluster = self.cluster();
        for ledger in self.ledgers() {
            let mut ledger = ledger.lock();
            let log_served = ledger.log_served();
            for group in ledger
                .groups
                .values_mut()
                .filter(|group| log_served || group.polled.is_some())
            {
                group.assess(log_served, &cluster, &self.rules, now);
            }
            if ledger.groups.capacity() > 4 * ledger.groups.len() + 64 {
                ledger.groups.shrink_to_fit();
            }
        }
    }

    pub fn mark_ready(&self) {
        self.ready.store(true, Relaxed);
    }

    pub fn is_ready(&self) -> bool {
        self.ready.load(Relaxed)
    }

    /// Why lagtail is not ready yet. Once ready it stays so, as an unready pod is not scraped.
    pub fn unready_reason(&self) -> Option<String> {
        let health = self.health.lock();
        (!self.is_ready()).then(|| {
            health
                .problem
                .clone()
                .unwrap_or_else(|| health.waiting_for.clone())
        })
    }
}
