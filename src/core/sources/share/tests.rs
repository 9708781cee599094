//! A partition's state, beside a model that keeps each offset on its own.

use proptest::prelude::*;

use super::state::ShareState;
use crate::core::base::time::BrokerTime;
use crate::core::progress::partition_lag::Finished;
use crate::core::record::share::{Delivery, ShareWrite, StateBatch};

const OFFSETS: i64 = 40;

fn any_batch() -> impl Strategy<Value = StateBatch> {
    let deliveries =
        prop::sample::select(&[Delivery::Unfinished, Delivery::Accepted, Delivery::Archived][..]);
    (0..OFFSETS - 10, 1..10i64, deliveries).prop_map(|(first, length, delivery)| StateBatch {
        first,
        end: first + length,
        delivery,
        deliveries: 1,
    })
}

/// Whether it is a snapshot, how far it moves the start if at all, and its batches.
fn any_write() -> impl Strategy<Value = (bool, Option<i64>, Vec<StateBatch>)> {
    (
        prop::bool::weighted(0.2),
        prop::option::of(0..3i64),
        prop::collection::vec(any_batch(), 0..4),
    )
}

fn write(start: Option<i64>, batches: Vec<StateBatch>) -> ShareWrite {
    ShareWrite {
        start,
        finished: None,
        batches,
    }
}

proptest! {
    #![proptest_config(crate::core::base::seeded(500))]

    #[test]
    fn batches_come_to_what_each_offset_s_own_state_does(
        writes in prop::collection::vec(any_write(), 1..10),
        log_start in 0..OFFSETS,
    ) {
        let mut state = ShareState::new(write(Some(0), Vec::new()), BrokerTime::EPOCH);
        let mut start = 0;
        let mut is_finished = [false; OFFSETS as usize + 1];
        for (is_snapshot, advance, batches) in writes {
            start += advance.unwrap_or(0);
            if is_snapshot {
                is_finished.fill(false);
            }
            for batch in &batches {
                let covered = batch.first as usize..batch.end as usize;
                is_finished[covered].fill(batch.delivery != Delivery::Unfinished);
            }
            let written_start = (is_snapshot || advance.is_some()).then_some(start);
            state.apply(write(written_start, batches), is_snapshot, BrokerTime::EPOCH);

            let unfinished: Vec<_> =
                (start..=OFFSETS).filter(|&offset| !is_finished[offset as usize]).collect();
            let deleted = unfinished.partition_point(|&offset| offset < log_start);
            let expected = Finished {
                count: OFFSETS + 1 - unfinished[0] - unfinished.len() as i64,
                deleted_unfinished: deleted as i64,
                next_unfinished: unfinished[deleted],
            };
            prop_assert_eq!(state.first_unfinished(), Some(unfinished[0]));
            prop_assert_eq!(state.finished_ahead(log_start), Some(expected));
        }
    }
}
