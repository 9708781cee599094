//! Decides which offsets partitions this instance keeps a ledger for.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use tracing::{info, warn};

use crate::clock;
use crate::core::progress::{Access, Progress};
use crate::core::scope::Shard;
use crate::core::store::SharedLedger;
use crate::core::{Millis, OFFSETS_TOPIC};
use crate::kafka::Engine;

#[derive(Default)]
pub struct Layout {
    /// When the offsets topic was last seen not to exist.
    absent_at: Option<Millis>,
    /// Partitions whose leadership has moved here, and since when.
    gained: BTreeMap<i32, Millis>,
    over_limit: bool,
}

pub fn take_up(engine: &Engine, partition: Option<i32>, absent_at: Option<Millis>) {
    let access = if engine.reading.may_tail && partition.is_some() {
        Access::Readable
    } else {
        Access::Off
    };
    engine.store.take_up(
        partition,
        Progress {
            access,
            taken_up_at: clock::now(),
            absent_at,
            ..Progress::default()
        },
    );
    if access == Access::Off {
        engine.poll.ring();
    }
}

impl Layout {
    pub fn update(&mut self, engine: &Engine) {
        let store = &engine.store;
        let cluster = engine.store.cluster();
        let now = clock::now();
        if !cluster.has_looked_up(OFFSETS_TOPIC) {
            return;
        }
        let held = store.ledgers_by_partition();
        let count = cluster.offsets_partitions().len() as i32;
        if cluster.missing.contains(OFFSETS_TOPIC) {
            self.absent_at = cluster.seen_at;
        } else if held.is_empty() {
            // The store has started over, so it was another cluster that lacked the topic.
            self.absent_at = None;
        }
        let hash_trusted = !engine.hash_disproved.load(Relaxed);
        let wanted = |partition: i32| {
            partition < count
                && store
                    .scope
                    .reads_offsets_partition(&cluster, partition, hash_trusted)
        };
        for &partition in held
            .keys()
            .flatten()
            .filter(|&&partition| !wanted(partition))
        {
            info!(partition, "giving up an offsets partition");
            store.give_up(Some(partition));
        }
        self.gained.retain(|&partition, _| wanted(partition));
        // The last owner goes on counting until its own next refresh, and no rebalance may be counted by both.
        let handover = matches!(store.scope.shard, Shard::Broker(_))
            && engine.laid_out.load(Relaxed)
            && !held.contains_key(&None);
        let mut changed = false;
        for partition in (0..count).filter(|&it| wanted(it) && !held.contains_key(&Some(it))) {
            if !handover
                || now - *self.gained.entry(partition).or_insert(now) >= 2 * store.rules.refresh
            {
                take_up(engine, Some(partition), self.absent_at);
                changed = true;
            }
        }
        self.absent_at = self.absent_at.filter(|_| count == 0);
        if !held.contains_key(&None) && count == 0 {
            take_up(engine, None, None);
        } else if count > 0 && !changed && held.contains_key(&None) {
            // Polled groups stay in sight until the log has taken over.
            let settled =
                |ledger: &SharedLedger| ledger.lock().progress.is_settled(engine.reading.may_poll);
            if held.range(Some(0)..).all(|(_, ledger)| settled(ledger)) {
                store.give_up(None);
            }
        }
        if !engine.laid_out.swap(true, Relaxed) || changed {
            engine.sample.ring();
        }
        let over_limit = held
            .values()
            .any(|ledger| !ledger.lock().refused.is_empty());
        if over_limit && !self.over_limit {
            warn!(
                limit = store.rules.max_groups,
                "there are more groups than --group.limit; new ones are left out"
            );
        }
        self.over_limit = over_limit;
    }
}
