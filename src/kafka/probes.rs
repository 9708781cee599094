//! Asks when records were written. Of a fetched record, only the offset and timestamp are kept.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::ffi::{Fetcher, Isolation, OffsetSpec};
use super::{Client, Code, REQUEST_TIMEOUT};
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::answers::{
    Inspection, InspectionOutcome, Lookup, LookupOutcome, RecordTime,
};
use crate::core::record::Fetched;
use crate::core::sources::cursor::FetchFrom;

const FETCH_TIMEOUT: Duration = Duration::from_secs(3);
const FETCH_WAIT: Duration = Duration::from_millis(5);

impl Client {
    /// Sends each list as one request, all at once. The iterator waits for each answer in turn.
    pub fn look_up(
        &self,
        requests: Vec<Vec<Lookup>>,
    ) -> impl Iterator<Item = Vec<(Lookup, LookupOutcome)>> {
        let mut in_flight = Vec::new();
        for lookups in requests {
            let questions = lookups
                .iter()
                .map(|lookup| (&lookup.target, OffsetSpec::FirstAtOrAfter(lookup.time)));
            let pending = self.list_offsets(questions, Isolation::Uncommitted, REQUEST_TIMEOUT);
            in_flight.push((lookups, pending));
        }

        in_flight.into_iter().map(|(lookups, pending)| {
            let mut outcomes = BTreeMap::new();
            for listed in pending.wait().unwrap_or_default() {
                let outcome = match listed.offset {
                    Some(offset) => LookupOutcome::Record(RecordTime {
                        offset,
                        timestamp: listed.timestamp,
                    }),
                    None => LookupOutcome::NothingSoNew,
                };
                outcomes.insert(listed.target, outcome);
            }
            let with_outcome = |lookup: Lookup| {
                let outcome = outcomes.get(&lookup.target).copied();
                (lookup, outcome.unwrap_or(LookupOutcome::Failed))
            };
            lookups.into_iter().map(with_outcome).collect()
        })
    }

    pub fn inspect(&self, inspections: Vec<Inspection>) -> Vec<(Inspection, InspectionOutcome)> {
        let mut fetchers: BTreeMap<&Name, Option<Fetcher>> = BTreeMap::new();
        for Inspection { target, from } in &inspections {
            let fetcher = fetchers
                .entry(&target.topic)
                .or_insert_with(|| Fetcher::new(self, &target.topic));
            if let Some(fetcher) = fetcher {
                fetcher.start(target.partition, FetchFrom::Offset(*from));
            }
        }

        let mut outcomes = BTreeMap::new();
        let began = Instant::now();
        while outcomes.len() < inspections.len() && began.elapsed() < FETCH_TIMEOUT {
            std::thread::sleep(FETCH_WAIT);
            for (topic, fetcher) in &mut fetchers {
                let Some(fetcher) = fetcher else { continue };
                for (partition, outcome) in first_deliveries(fetcher) {
                    fetcher.stop(partition);
                    outcomes.insert(TopicPartition::new(topic, partition), outcome);
                }
            }
        }

        let with_outcome = |inspection: Inspection| {
            let outcome = outcomes.get(&inspection.target).copied();
            (inspection, outcome.unwrap_or(InspectionOutcome::TimedOut))
        };
        inspections.into_iter().map(with_outcome).collect()
    }
}

/// The first thing other than a marker that each partition has delivered.
fn first_deliveries(fetcher: &Fetcher) -> BTreeMap<i32, InspectionOutcome> {
    let mut outcomes = BTreeMap::new();
    fetcher.deliver(Duration::ZERO, |partition, fetched| {
        let outcome = match fetched {
            Ok(Fetched::Marker { .. }) => return,
            Ok(Fetched::Record(record)) => InspectionOutcome::Record(RecordTime {
                offset: record.offset,
                timestamp: record.timestamp,
            }),
            Ok(Fetched::End { stable }) => InspectionOutcome::NothingBefore(stable),
            Err(Code::TopicAuthorizationFailed) => InspectionOutcome::Denied,
            Err(_) => InspectionOutcome::Failed,
        };
        outcomes.entry(partition).or_insert(outcome);
    });
    outcomes
}
