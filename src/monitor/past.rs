//! Reads one offsets partition once, from its start, for `lagtail offsets`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Monitor;
use crate::core::base::OFFSETS_TOPIC;
use crate::core::progress::past_offsets::PastOffsets;
use crate::core::record::Fetched;
use crate::core::sources::cursor::{FetchFrom, PartitionRead, TailFailure};
use crate::kafka::LogReader;

/// Gives up once nothing has come for `timeout`.
pub fn read(
    monitor: &Monitor,
    partition: i32,
    past: &mut PastOffsets,
    timeout: Duration,
) -> Result<(), String> {
    let client = monitor.new_tail_client().get()?;
    let mut reader =
        LogReader::new(&client, OFFSETS_TOPIC).ok_or(format!("cannot read {OFFSETS_TOPIC}"))?;
    let from_the_start = PartitionRead {
        incarnation: 0,
        from: FetchFrom::Beginning,
    };
    reader.follow(&BTreeMap::from([(partition, from_the_start)]));

    let mut end = None;
    let mut is_done = false;
    let mut heard_at = Instant::now();
    while !is_done {
        let failures = reader.read(Duration::from_millis(100), |batch| {
            heard_at = Instant::now();
            end = end.or(batch.high_watermark());
            for fetched in batch.iter() {
                past.read(fetched);
                if let Fetched::End { stable } = fetched {
                    is_done |= past.has_passed() || Some(stable) >= end;
                }
            }
        });
        match failures.first() {
            Some((_, TailFailure::Denied)) => {
                return Err(format!("this needs the right to read {OFFSETS_TOPIC}"));
            }
            Some(_) => {
                return Err(format!(
                    "{OFFSETS_TOPIC} was cut while it was read; try again"
                ));
            }
            None if heard_at.elapsed() > timeout => {
                return Err(format!(
                    "cannot read {OFFSETS_TOPIC} {partition} to its end: its leader is silent, or \
                     a transaction is open"
                ));
            }
            None => {}
        }
    }
    Ok(())
}
