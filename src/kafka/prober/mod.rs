//! Finds out when the oldest unread records were written, within a budget of requests.

mod inspect;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::client::{Client, Link};
use super::ffi::{Code, Isolation};
use super::properties::Role;
use super::{Engine, IDLE_CLIENT, REQUEST_TIMEOUT};
use crate::clock;
use crate::config::Tiered;
use crate::core::{Millis, Name};
use survey::{Need, PartitionKey};

const PARTITIONS_PER_REQUEST: usize = 1000;
const REQUESTS_PER_ROUND: usize = 32;
const STORAGE_REMEMBERED: Duration = Duration::from_secs(600);
const REFUSAL_REMEMBERED: Duration = Duration::from_secs(60);

/// One request: a broker, and for each partition the time to look up and the end offset known before.
type Batch = (i32, BTreeMap<PartitionKey, (Millis, i64)>);

struct Prober<'a> {
    engine: &'a Engine,
    link: Link,
    budget: f64,
    /// `None` where the topic's settings may not be read.
    tiered: BTreeMap<Name, (Option<bool>, Instant)>,
    unreadable: BTreeMap<Name, Instant>,
    /// Partitions that gave no answer since the last refresh.
    failed: HashSet<PartitionKey>,
}

pub fn run(engine: &Engine) {
    let per_minute = f64::from(engine.reading.probes_per_minute);
    let link = Link::new(&engine.connector, Role::Prober);
    let (tiered, unreadable, failed) = Default::default();
    let mut prober = Prober {
        engine,
        link,
        budget: per_minute,
        tiered,
        unreadable,
        failed,
    };
    let mut refilled_at = Instant::now();
    let mut used_at = Instant::now();
    loop {
        engine.probe.wait_until(Instant::now() + IDLE_CLIENT);
        prober
            .tiered
            .retain(|_, (_, at)| at.elapsed() < STORAGE_REMEMBERED);
        prober
            .unreadable
            .retain(|_, at| at.elapsed() < REFUSAL_REMEMBERED);
        // This client does not follow leaders by itself.
        if !std::mem::take(&mut prober.failed).is_empty() || used_at.elapsed() > IDLE_CLIENT {
            prober.link.disconnect();
        }
        let minutes = std::mem::replace(&mut refilled_at, Instant::now())
            .elapsed()
            .as_secs_f64()
            / 60.0;
        prober.budget = (prober.budget + minutes * per_minute).min(per_minute);
        while prober.round() {
            used_at = Instant::now();
        }
    }
}

impl Prober<'_> {
    /// Returns whether it asked anything.
    fn round(&mut self) -> bool {
        let began = clock::now();
        let needs = self.survey();
        let mut health = self.engine.store.health.lock();
        health.probes.pending = needs.offsets;
        health.probes.surveyed_at = began;
        drop(health);
        if self.budget < 1.0 || (needs.lookups.is_empty() && needs.fetches.is_empty()) {
            return false;
        }
        let Ok(client) = self.link.client() else {
            return false;
        };
        let topics: BTreeSet<&Name> = needs
            .lookups
            .iter()
            .chain(&needs.fetches)
            .map(|need| &need.key.0)
            .collect();
        let unknown: Vec<Name> = topics
            .into_iter()
            .filter(|topic| !self.tiered.contains_key(*topic))
            .cloned()
            .collect();
        if self.engine.reading.tiered != Tiered::Probe && !unknown.is_empty() {
            return self.learn_storage(&client, unknown);
        }
        // A fetch gives the exact time too, which saves the look-ups.
        if needs.fetches.is_empty() {
            self.look_up(&client, needs.lookups)
        } else {
            self.inspect(&client, needs.fetches)
        }
        true
    }

    fn learn_storage(&mut self, client: &Client, topics: Vec<Name>) -> bool {
        self.spend(1, 0, 0);
        let answers = match client.tiered(&topics, REQUEST_TIMEOUT).wait() {
            Ok(answers) => answers,
            // Some managed services lack this request.
            Err(Code::UnsupportedFeature | Code::UnsupportedVersion) => Vec::new(),
            Err(_) => return false,
        };
        self.tiered.extend(
            topics
                .into_iter()
                .map(|topic| (topic, (None, Instant::now()))),
        );
        self.tiered.extend(
            answers
                .into_iter()
                .map(|(topic, tiered)| (topic, (Some(tiered), Instant::now()))),
        );
        true
    }

    fn may_touch(&self, topic: &Name) -> bool {
        let known = self.tiered.get(topic).map(|&(tiered, _)| tiered);
        !matches!(
            (self.engine.reading.tiered, known),
            (Tiered::Skip | Tiered::Strict, Some(Some(true))) | (Tiered::Strict, Some(None))
        )
    }

    fn spend(&mut self, lookups: usize, fetches: usize, partitions: usize) {
        self.budget -= (lookups + fetches) as f64;
        let cost = &mut self.engine.store.health.lock().probes;
        cost.lookup_requests += lookups as u64;
        cost.fetch_requests += fetches as u64;
        cost.partitions += partitions as u64;
    }

    fn look_up(&mut self, client: &Client, needs: Vec<Need>) {
        let mut batches: Vec<Batch> = Vec::new();
        let allowed = (self.budget as usize).min(REQUESTS_PER_ROUND);
        for Need {
            key,
            leader,
            argument,
            end,
            ..
        } in needs
        {
            let fits = |(broker, batch): &Batch| {
                *broker == leader
                    && batch.len() < PARTITIONS_PER_REQUEST
                    && !batch.contains_key(&key)
            };
            match batches.iter().position(fits) {
                Some(index) => drop(batches[index].1.insert(key, (argument, end))),
                None if batches.len() < allowed => {
                    batches.push((leader, [(key, (argument, end))].into()))
                }
                None => {}
            }
        }
        self.spend(
            batches.len(),
            0,
            batches.iter().map(|(_, batch)| batch.len()).sum(),
        );
        let send = |(_, batch): &Batch| {
            let questions = batch
                .iter()
                .map(|((topic, partition), (time, _))| (&**topic, *partition, *time));
            client.list_offsets(questions, Isolation::Uncommitted, REQUEST_TIMEOUT)
        };
        let requests: Vec<_> = batches.iter().map(send).collect();
        for ((_, mut batch), request) in batches.into_iter().zip(requests) {
            let answers = request.wait().unwrap_or_default();
            let mut logs = self.engine.store.logs.lock();
            for found in answers {
                let asked = batch.remove(&(found.topic.clone(), found.partition));
                if let Some(((time, end), log)) =
                    asked.zip(logs.partition_mut(&found.topic, found.partition))
                {
                    log.timeline.answered(
                        time,
                        (found.offset >= 0).then_some((found.offset, found.timestamp)),
                        end,
                    );
                }
            }
            self.failed.extend(batch.into_keys());
        }
    }
}
