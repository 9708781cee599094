//! Entry points for fuzzing and property tests. Whatever the bytes, these return without a panic.

use std::sync::LazyLock;

use crate::config::{ClusterConfig, Config};
use crate::core::OFFSETS_TOPIC;
use crate::core::cluster::{Cluster, Partition, Topic};
use crate::core::observation::{Bounds, Observation, TopicPartition, WatermarkAnswer};
use crate::core::partition::source::Stage;
use crate::core::record::{Batch, Fetched, RawRecord, embedded};
use crate::core::time::{BrokerTime, Instant, Now, WallTime};
use crate::store::Store;

const NOW: Now = Now {
    instant: Instant::ORIGIN,
    wall: WallTime::from_unix_millis(0),
};
const BROKER: i32 = 1;

/// Applies records as the tail does, then reads the result as a scrape does. Returns how many were
/// understood.
pub fn records<'a>(records: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> usize {
    static DEFAULTS: LazyLock<ClusterConfig> = LazyLock::new(|| Config::defaults().cluster);
    let store = DEFAULTS.new_store(NOW);
    store.observe(
        Observation::Metadata(cluster_with_one_offsets_partition()),
        NOW,
    );
    store.plan_tail(NOW);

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
    store.observe(Observation::Records(batch), NOW);

    run_a_round_of_sampling(&store);
    store.groups(NOW);
    store.health().activity.records.iter().sum::<u64>() as usize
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

    use crate::core::record::tests::WRITTEN;

    /// One of Kafka's own records with a byte changed, and now and then as a tombstone.
    fn damaged_record() -> impl Strategy<Value = (Vec<u8>, Option<Vec<u8>>)> {
        (any::<Index>(), any::<Index>(), any::<u8>(), 0..8).prop_map(
            |(record, place, byte, how)| {
                let written = record.get(&WRITTEN);
                let mut key = written.key.clone();
                let mut value = written.value.clone();
                *place.get_mut(if how == 0 { &mut key } else { &mut value }) = byte;
                (key, (how != 1).then_some(value))
            },
        )
    }

    proptest! {
        #![proptest_config(crate::core::seeded(500))]

        #[test]
        fn damaged_records_cause_no_panic(
            records in prop::collection::vec(damaged_record(), 1..30),
        ) {
            let borrowed = records.iter().map(|(key, value)| (&key[..], value.as_deref()));
            prop_assert!(super::records(borrowed) <= records.len());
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
