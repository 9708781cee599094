//! Reads `__consumer_offsets` into the ledgers.

mod layout;
mod read;

use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::Engine;
use super::client::Link;
use super::ffi::Fetcher;
use super::properties::Role;
use crate::clock;
use crate::core::progress::Access;
use crate::core::store::SharedLedger;
use crate::core::{Millis, OFFSETS_TOPIC};
use layout::Layout;

const REVIEW: Duration = Duration::from_millis(500);
const RETRY_DENIED: Duration = Duration::from_secs(15);
/// A fetch that brings nothing for this long, while records wait, gets a new client.
const STUCK: Millis = 10_000;
/// A replay that would take longer is bridged by polling.
const SLOW_REPLAY: Duration = Duration::from_secs(10);

struct Tail<'a> {
    engine: &'a Engine,
    link: Link,
    fetcher: Option<Fetcher>,
    layout: Layout,
    /// By partition number.
    ledgers: Vec<Option<SharedLedger>>,
    /// Each partition's position, and when it was last seen to move or to have nothing to read.
    seen: Vec<(i64, Millis)>,
    denied_at: Option<Instant>,
    /// When the current replay began, and how many offsets it then had to go.
    replay: Option<(Instant, i64)>,
    skips_logged: u64,
}

pub fn run(engine: &Engine) {
    let link = Link::new(
        &engine.connector,
        if engine.store.scope.named.is_empty() {
            Role::Tail
        } else {
            Role::SidecarTail
        },
    );
    let (fetcher, layout, ledgers, seen, denied_at, replay, skips_logged) = Default::default();
    let mut tail = Tail {
        engine,
        link,
        fetcher,
        layout,
        ledgers,
        seen,
        denied_at,
        replay,
        skips_logged,
    };
    loop {
        tail.review();
        let due = Instant::now() + REVIEW;
        while tail.fetcher.is_some() && Instant::now() < due {
            tail.read();
        }
        engine.lay_out.wait_until(due);
    }
}

impl Tail<'_> {
    /// Brings what is being fetched in line with what is wanted.
    fn review(&mut self) {
        let engine = self.engine;
        let store = &self.engine.store;
        let now = clock::now();
        self.layout.update(engine);
        let wanted = store.ledgers_by_partition();
        let count = wanted
            .keys()
            .flatten()
            .max()
            .map_or(0, |last| last + 1)
            .max(self.ledgers.len() as i32);
        self.ledgers.resize(count as usize, None);
        self.seen.resize(count as usize, (0, now));
        let client = (engine.reading.may_tail && count > 0)
            .then(|| self.link.client().ok())
            .flatten();
        if !self
            .fetcher
            .as_ref()
            .zip(client.as_ref())
            .is_some_and(|(fetcher, client)| fetcher.client.is_same(client))
        {
            self.fetcher = client.and_then(|client| Fetcher::new(client, OFFSETS_TOPIC));
        }
        let Some(fetcher) = &mut self.fetcher else {
            return;
        };
        let retry = self.denied_at.is_none_or(|at| at.elapsed() > RETRY_DENIED);
        let mut stuck = false;
        let mut to_replay = 0;
        let mut lost = Vec::new();
        for ((partition, current), seen) in (0..).zip(&mut self.ledgers).zip(&mut self.seen) {
            let wanted = wanted.get(&Some(partition));
            if current.as_ref().map(std::sync::Arc::as_ptr) != wanted.map(std::sync::Arc::as_ptr) {
                fetcher.stop(partition);
                *current = wanted.cloned();
            }
            let Some(progress) = wanted.map(|ledger| ledger.lock().progress.clone()) else {
                continue;
            };
            let starting =
                !fetcher.is_reading(partition) && (progress.access == Access::Readable || retry);
            if starting {
                fetcher.start(partition, progress.position);
            }
            let waiting = progress
                .log
                .is_some_and(|log| log.stable > progress.position && now - log.at < STUCK);
            if starting
                || !waiting
                || progress.access != Access::Readable
                || seen.0 != progress.position
            {
                *seen = (progress.position, now);
            }
            stuck |= now - seen.1 > STUCK;
            to_replay += progress
                .tail_lag()
                .filter(|_| !progress.caught_up())
                .unwrap_or(0);
            lost.extend(progress.is_out_of_touch(now).then_some(partition));
        }
        if stuck {
            info!("the tail has stopped receiving; reconnecting");
            self.link.disconnect();
        }
        for partition in lost {
            self.rebuild(partition, "it has not been read to its end for 12 hours")
        }
        self.judge_replay(to_replay);
    }

    fn judge_replay(&mut self, left: i64) {
        if left == 0 || self.replay.is_some_and(|(_, at_first)| left > at_first) {
            self.replay = None;
        }
        let Some((began, at_first)) = self.replay else {
            return self.replay = (left > 0).then(|| (Instant::now(), left));
        };
        // The first moments go on connecting, and say little about the pace.
        let expected =
            began.elapsed().as_secs_f64() * at_first as f64 / (at_first - left).max(1) as f64;
        if began.elapsed() >= 2 * REVIEW && expected > SLOW_REPLAY.as_secs_f64() {
            for ledger in self.ledgers.iter().flatten() {
                let progress = &mut ledger.lock().progress;
                if !progress.caught_up() && !std::mem::replace(&mut progress.slow_replay, true) {
                    self.engine.poll.ring();
                }
            }
        }
    }

    fn rebuild(&mut self, partition: i32, why: &str) {
        warn!(partition, "rebuilding an offsets partition: {why}");
        for fetcher in self.fetcher.iter_mut() {
            fetcher.stop(partition);
        }
        self.engine.store.health.lock().rebuilds += 1;
        layout::take_up(self.engine, Some(partition), None);
    }
}
