//! What lagtail observed during the field test, with the truth.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Read};
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::alerts::{Fired, UNSEEN_BY_POLLING};
use super::expectations::{Expectation, expectations};
use crate::config::Config;
use crate::core::base::Name;
use crate::core::base::events::{EventFilter, EventKind};
use crate::core::base::time::{Now, Span};
use crate::core::progress::pairing::PROMPT;
use crate::simulator::pager::Pager;
use crate::simulator::truth::{Check, Tally, Truth};
use crate::store::Store;
use crate::store::trace::Call;

const CHECK_EVERY: Span = Span::from_secs(2);
/// The truth has the producer's timestamps and the coordinator's, which precede the writes.
const WRITE_DELAY: Span = Span::from_millis(400);

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// When the script began.
    pub began: Now,
    pub calls: Vec<(Now, Call)>,
    pub truth: Truth,
}

impl Recording {
    pub fn save(&self, path: &Path) {
        let file = GzEncoder::new(File::create(path).unwrap(), Compression::best());
        serde_json::to_writer(BufWriter::new(file), self).unwrap();
    }

    pub fn load(path: &Path) -> Self {
        let mut json = Vec::new();
        GzDecoder::new(File::open(path).unwrap())
            .read_to_end(&mut json)
            .unwrap();
        serde_json::from_slice(&json).unwrap()
    }

    /// Makes the recorded calls on a new store. `check` gets it every two seconds, with the time since
    /// the script began.
    pub fn repeat(&self, mut check: impl FnMut(&Store, Span, Now)) -> Store {
        let started = self.calls[0].0;
        let store = Config::defaults().clusters[0].new_store(started);
        let mut next_check = started.instant;
        for &(now, ref call) in &self.calls {
            if now.instant >= next_check {
                next_check = now.instant + CHECK_EVERY;
                check(&store, now.since(self.began.instant), now);
            }
            store.repeat(call.clone(), now);
        }
        store
    }

    /// Holds a lagtail that polled to the script's alerts, and to the rebalances that one which
    /// tailed saw in the same run. Returns how many things were wrong.
    pub fn replay_as_polled(&self, tailed: &Self) -> usize {
        let mut pager = Pager::default();
        let store = self.repeat(|store, elapsed, _| pager.scrape(store, elapsed));
        let count = |store: &Store| {
            let mut counts: BTreeMap<Name, usize> = BTreeMap::new();
            for event in store.events(&EventFilter::default(), usize::MAX) {
                let is_one = event.key.kind == EventKind::Rebalance && !event.replayed;
                *counts.entry(event.key.group.clone()).or_default() += usize::from(is_one);
            }
            counts
        };
        let (polled, logged) = (count(&store), count(&tailed.repeat(|_, _, _| {})));
        let too_many = |(group, count): &(&Name, &usize)| Some(*count) > logged.get(*group);
        let overcounted = Vec::from_iter(polled.iter().filter(too_many));
        let (seen, all) = (
            polled.values().sum::<usize>(),
            logged.values().sum::<usize>(),
        );
        println!("Polling saw {seen} of {all} rebalances, and too many in {overcounted:?}.");
        overcounted.len()
            + Fired::by(&pager, &store)
                .without_incidents_of(&UNSEEN_BY_POLLING)
                .report()
    }

    /// Holds lagtail to the truth and to the script.
    pub fn replay(self) {
        let mut verdicts = Verdicts::new();
        let mut tally = Tally::default();
        let mut pager = Pager::default();
        let store = self.repeat(|store, elapsed, now| {
            let check = Check {
                now: now.broker_time(),
                rules: store.rules(),
                slack: &|_| PROMPT + WRITE_DELAY,
            };
            for name in store.group_names() {
                if let Some(detail) = store.group(&name, now) {
                    self.truth.check(&detail, &check, &mut tally);
                }
            }
            verdicts.check(store, elapsed, now);
            pager.scrape(store, elapsed);
        });

        println!("Every lag and age was right or absent: {tally:?}");
        assert!(tally.absent_lags * 100 < tally.lags);
        assert!(tally.absent_ages * 4 < tally.ages);
        verdicts.finish();
        assert_eq!(Fired::by(&pager, &store).report(), 0);
    }
}

/// The script's expectations, and how each has fared.
pub struct Verdicts(Vec<Outcome>);

struct Outcome {
    expectation: Expectation,
    checks: usize,
    first_failure: Option<String>,
}

impl Verdicts {
    pub fn new() -> Self {
        let untried = |expectation| Outcome {
            expectation,
            checks: 0,
            first_failure: None,
        };
        Self(expectations().into_iter().map(untried).collect())
    }

    pub fn check(&mut self, store: &Store, elapsed: Span, now: Now) {
        for outcome in &mut self.0 {
            let Expectation {
                group, from, until, ..
            } = &outcome.expectation;
            if !(*from..=*until).contains(&elapsed) {
                continue;
            }
            outcome.checks += 1;
            let result = match store.group(group, now) {
                Some(detail) => outcome.expectation.check(&detail),
                None => Err("it is not served".into()),
            };
            if let Err(why) = result {
                let seconds = elapsed.as_secs_f64();
                outcome
                    .first_failure
                    .get_or_insert(format!("{group} at {seconds} s: {why}"));
            }
        }
    }

    pub fn finish(self) {
        assert!(self.0.iter().all(|outcome| outcome.checks > 0));
        let failures: Vec<_> = self
            .0
            .iter()
            .filter_map(|outcome| outcome.first_failure.as_ref())
            .collect();
        println!(
            "{} of {} verdicts held.",
            self.0.len() - failures.len(),
            self.0.len()
        );
        assert!(failures.is_empty(), "{failures:#?}");
    }
}
