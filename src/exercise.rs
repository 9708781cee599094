//! Entry points for fuzzing and property tests. Whatever the bytes, these return without a panic.

use std::sync::LazyLock;

use crate::config::{ClusterConfig, Config};
use crate::core::base::time::{BrokerTime, Instant, Now, WallTime};
use crate::core::base::{OFFSETS_TOPIC, TopicPartition};
use crate::core::cluster::answers::Bounds;
use crate::core::cluster::scope::Scope;
use crate::core::cluster::{Cluster, Partition, Topic};
use crate::core::partition::source::Stage;
use crate::core::record::{Batch, Fetched, RawRecord, embedded};
use crate::core::schedule::observation::{Observation, WatermarkAnswer};
use crate::core::sources::share::ShareLog;
use crate::store::Store;

const NOW: Now = Now {
    instant: Instant::ORIGIN,
    wall: WallTime::from_unix_millis(0),
    broker_skew_millis: 0,
};
const BROKER: i32 = 1;

/// Applies records as the tail does, then reads the result as a scrape does. Returns how many were
/// understood.
pub fn records<'a>(records: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> usize {
    static DEFAULTS: LazyLock<ClusterConfig> =
        LazyLock::new(|| Config::defaults().clusters.remove(0));
    let store = DEFAULTS.new_store(NOW);
    store.observe(
        Observation::Metadata(cluster_with_one_offsets_partition()),
        NOW,
    );
    store.plan_tail(NOW);

    store.observe(Observation::Records(batch_of(records)), NOW);

    run_a_round_of_sampling(&store);
    store.groups(NOW);
    store.health().activity.records.iter().sum::<u64>() as usize
}

/// Applies records of `__share_group_state` as its tail does, then reads each state as a round of
/// sampling does. Returns how many were understood.
pub fn share_records<'a>(records: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> usize {
    let mut log = ShareLog::default();
    let outcomes = log.apply(&batch_of(records), 0, &Scope::default(), NOW);
    for state in log.states() {
        let finished = state.finished_ahead(state.first_unfinished().unwrap_or(0) / 2);
        assert!(finished.is_none_or(|finished| finished.deleted_unfinished == 0));
    }
    outcomes
        .iter()
        .filter(|(_, outcome)| outcome.is_ok())
        .count()
}

fn batch_of<'a>(records: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> Batch {
    let mut batch = Batch::new(0, Some(0));
    for (offset, (key, value)) in (0..).zip(records) {
        // Records with one timestamp can form one operation.
        let timestamp = BrokerTime::from_unix_millis(offset / 2);
        batch.push(Fetched::Record(RawRecord {
            offset,
            timestamp,
            key,
            value,
        }));
    }
    batch
}

/// Returns whether the bytes are a subscription, and whether they are an assignment.
pub fn embedded(bytes: &[u8]) -> (bool, bool) {
    (
        embedded::subscription(bytes).is_some(),
        embedded::assignment(bytes).is_some(),
    )
}

fn cluster_with_one_offsets_partition() -> Cluster {
    let partition = Partition {
        leader: Some(BROKER),
        ..Partition::default()
    };
    let topic = Topic {
        partitions: vec![partition],
        ..Topic::default()
    };
    Cluster {
        seen_at: Some(NOW),
        topics: [(OFFSETS_TOPIC.into(), topic)].into(),
        ..Cluster::default()
    }
}

/// Groups are judged at the end of a round, and served only after the first.
fn run_a_round_of_sampling(store: &Store) {
    store.plan_sampling(NOW);
    let own_partition = TopicPartition::new(&OFFSETS_TOPIC.into(), 0);
    let bounds = Bounds {
        start: 0,
        stable: 0,
        end: 0,
    };
    let answer = WatermarkAnswer {
        broker: BROKER,
        asked_at: NOW.instant,
        partitions: vec![(own_partition, bounds)],
    };
    store.observe(Observation::Watermarks(answer), NOW);
    store.plan_sampling(NOW);
    assert_eq!(store.partition_reports()[0].progress.stage, Stage::Done);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use crate::core::record::tests::{WRITTEN, WRITTEN_SHARE_STATES, Written};

    /// One of Kafka's own records with a byte changed, and now and then as a tombstone.
    fn damaged_record(
        whole: &'static [Written],
    ) -> impl Strategy<Value = (Vec<u8>, Option<Vec<u8>>)> {
        (any::<Index>(), any::<Index>(), any::<u8>(), 0..8).prop_map(
            move |(record, place, byte, how)| {
                let written = record.get(whole);
                let mut key = written.key.clone();
                let mut value = written.value.clone();
                *place.get_mut(if how == 0 { &mut key } else { &mut value }) = byte;
                (key, (how != 1).then_some(value))
            },
        )
    }

    proptest! {
        #![proptest_config(crate::core::base::seeded(500))]

        #[test]
        fn damaged_records_cause_no_panic(
            records in prop::collection::vec(damaged_record(&WRITTEN), 1..30),
        ) {
            let borrowed = records.iter().map(|(key, value)| (&key[..], value.as_deref()));
            prop_assert!(super::records(borrowed) <= records.len());
        }

        #[test]
        fn damaged_share_states_cause_no_panic(
            records in prop::collection::vec(damaged_record(&WRITTEN_SHARE_STATES), 1..30),
        ) {
            let borrowed = records.iter().map(|(key, value)| (&key[..], value.as_deref()));
            prop_assert!(super::share_records(borrowed) <= records.len());
        }
    }

    #[test]
    fn whole_records_are_all_understood() {
        let records = WRITTEN
            .iter()
            .map(|written| (&written.key[..], Some(&written.value[..])));
        assert_eq!(super::records(records), WRITTEN.len());
    }
}
