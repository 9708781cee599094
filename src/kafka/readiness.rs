//! Decides which offsets partitions are unavailable, and when start-up is over.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use tracing::info;

use super::Engine;
use crate::clock;
use crate::core::cluster::Partition;
use crate::core::words::count;
use crate::core::{Millis, Name, OFFSETS_TOPIC};

/// How a round of sampling began.
#[derive(Clone, Copy, PartialEq)]
pub enum Asked {
    At(Millis),
    /// No partition needs a sample.
    Nothing,
    /// Kafka has not been reached.
    Nobody,
}

/// Call it after pairing. `sampled` holds the topics that were in use when the samples were asked for.
pub fn review(engine: &Engine, sampled: &BTreeSet<Name>, asked: Asked, all_answered: bool) -> bool {
    let store = &engine.store;
    let cluster = engine.store.cluster();
    let now = clock::now();
    let laid_out = engine.laid_out.load(Relaxed);
    let newest_sample = store.health.lock().refreshed_at.values().copied().max();
    let sampled_since = |time: Millis| match asked {
        Asked::At(at) => all_answered && at >= time,
        Asked::Nothing => true,
        Asked::Nobody => false,
    };
    let mut unsettled = 0;
    let mut left = 0;
    for ledger in store.ledgers() {
        let mut ledger = ledger.lock();
        let leaderless = ledger
            .partition
            .is_some_and(|partition| cluster.leader(OFFSETS_TOPIC, partition).is_none());
        let has_partition = ledger.partition.is_some();
        let progress = &mut ledger.progress;
        let heard_at = progress.log.map_or(progress.taken_up_at, |log| log.at);
        // A new offsets topic is briefly without leaders, which is not worth reporting.
        let limit = if leaderless {
            store.rules.refresh
        } else {
            store.rules.max_age
        };
        progress.stranded = has_partition && now - heard_at > limit;
        progress.polled_lag_served = progress
            .polled_at
            .is_some_and(|polled_at| progress.polled_lag_served || sampled_since(polled_at));
        unsettled += usize::from(!progress.is_settled(engine.reading.may_poll));
        left += progress.tail_lag().unwrap_or(0);
    }
    if store.is_ready() || !laid_out {
        return false;
    }
    let in_use = store.topics_in_use();
    let logs = store.logs.lock();
    let waits = |topic: &Name| {
        let mut leaders = (0..).zip(cluster.partitions(topic).unwrap_or_default());
        let unsampled = |(number, it): (i32, &Partition)| {
            it.leader.is_some() && logs.sample(topic, number).is_none()
        };
        // A broker that never answers must not keep lagtail unready for ever.
        let patient = now - store.started_at < store.rules.max_age;
        !sampled.contains(topic)
            || !cluster.has_looked_up(topic)
            || (patient && store.scope.topics.admits(topic) && leaders.any(unsampled))
    };
    let unsampled =
        in_use.iter().any(waits) || (asked != Asked::Nothing && newest_sample.is_none());
    drop(logs);
    if unsettled == 0 && !in_use.is_subset(sampled) {
        engine.sample.ring();
    }
    store.health.lock().waiting_for = match unsettled {
        0 => "sampling end offsets".into(),
        _ => format!(
            "reading {}, {left} offsets to go",
            count(unsettled, "offsets partition")
        ),
    };
    unsettled == 0 && !unsampled
}

pub fn announce(engine: &Engine) {
    engine.store.mark_ready();
    engine.ask_states.ring();
    let seconds = (clock::now() - engine.store.started_at) as f64 / 1000.0;
    info!(groups = engine.store.group_count(), seconds, "ready");
}
