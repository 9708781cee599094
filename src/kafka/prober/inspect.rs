//! Fetches at a committed offset, to tell records from transaction markers. Only an offset and a timestamp are kept.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::{Need, PARTITIONS_PER_REQUEST, Prober};
use crate::core::Name;
use crate::core::logs::Inspection;
use crate::kafka::client::Client;
use crate::kafka::ffi::{Code, Delivery, Fetcher};

const PATIENCE: Duration = Duration::from_secs(3);

impl Prober<'_> {
    pub(super) fn inspect(&mut self, client: &Client, needs: Vec<Need>) {
        let mut wanted = BTreeMap::<Name, BTreeMap<i32, i64>>::new();
        let mut leaders = BTreeSet::new();
        for Need {
            key: (topic, partition),
            leader,
            argument,
            ..
        } in needs.into_iter().take(PARTITIONS_PER_REQUEST)
        {
            if leaders.contains(&leader) || leaders.len() < self.budget as usize {
                leaders.insert(leader);
                wanted
                    .entry(topic)
                    .or_default()
                    .entry(partition)
                    .or_insert(argument);
            }
        }
        self.spend(0, leaders.len(), wanted.values().map(BTreeMap::len).sum());
        let mut fetchers = Vec::new();
        for (topic, offsets) in wanted {
            let mut fetcher = Fetcher::new(client.clone(), &topic);
            for fetcher in fetcher.iter_mut() {
                for (&partition, &from) in offsets.iter() {
                    fetcher.start(partition, from);
                }
            }
            fetchers.push((topic, fetcher, offsets));
        }
        let began = Instant::now();
        while !fetchers.is_empty() && began.elapsed() < PATIENCE {
            let mut patience = Duration::from_millis(5);
            fetchers.retain_mut(|(topic, fetcher, offsets)| {
                for it in fetcher.iter_mut() {
                    self.receive(topic, it, offsets, std::mem::take(&mut patience));
                }
                !offsets.is_empty()
            });
        }
        // Look-ups take over for a while, so that a fetch which cannot work costs little.
        self.unreadable.extend(
            fetchers
                .into_iter()
                .map(|(topic, ..)| (topic, Instant::now())),
        );
    }

    fn receive(
        &mut self,
        topic: &Name,
        fetcher: &mut Fetcher,
        offsets: &mut BTreeMap<i32, i64>,
        patience: Duration,
    ) {
        let mut outcomes = BTreeMap::new();
        fetcher.deliver(patience, |partition, delivery| {
            let outcome = match delivery {
                Delivery::Record(record) => Ok((record.offset, Some(record.timestamp))),
                Delivery::End(stable) => Ok((stable, None)),
                Delivery::Failed(code) => Err(code),
                Delivery::Skipped(_) => return,
            };
            outcomes.entry(partition).or_insert(outcome);
        });
        for (partition, outcome) in outcomes {
            fetcher.stop(partition);
            let Some(from) = offsets.remove(&partition) else {
                continue;
            };
            match outcome {
                Ok((until, record_timestamp)) if until > from || record_timestamp.is_some() => {
                    let mut logs = self.engine.store.logs.lock();
                    for it in logs.partition_mut(topic, partition) {
                        it.inspected(Inspection {
                            from,
                            until,
                            record_timestamp,
                        })
                    }
                }
                Err(Code::TopicAuthorizationFailed) => {
                    drop(self.unreadable.insert(topic.clone(), Instant::now()))
                }
                _ => drop(self.failed.insert((topic.clone(), partition))),
            }
        }
    }
}
