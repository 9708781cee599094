//! Applies what a fetch delivers.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use parking_lot::MutexGuard;
use tracing::{debug, info, warn};

use super::{REVIEW, Tail};
use crate::clock;
use crate::core::OFFSETS_TOPIC;
use crate::core::ledger::{Context, Ledger};
use crate::core::progress::Access;
use crate::core::record::{Error, RecordType};
use crate::core::store::SharedLedger;
use crate::kafka::ffi::{Code, Delivery, Fetcher};

/// The partition being applied, its ledger, and whether that had caught up before. It stays locked for a whole run of
/// records, so that nobody sees half an operation.
type Open<'a> = Option<(i32, MutexGuard<'a, Ledger>, bool)>;

impl Tail<'_> {
    pub(super) fn read(&mut self) {
        let Some(fetcher) = &self.fetcher else { return };
        let store = &self.engine.store;
        let cluster = self.engine.store.cluster();
        let mut context = Context {
            scope: &store.scope,
            rules: &store.rules,
            cluster: &cluster,
            now: 0,
        };
        let mut records = [0; RecordType::ALL.len()];
        let mut skipped = [0; Error::ALL.len()];
        let mut failures = Vec::new();
        let mut replay_ended = false;
        let mut regained = false;
        let mut open: Open = None;
        let mut close = |open: Open, context: &Context| {
            let Some((_, mut ledger, was_caught_up)) = open else {
                return;
            };
            ledger.end_operation(context);
            replay_ended |= !was_caught_up && ledger.progress.caught_up();
            if ledger.misplaced && !self.engine.hash_disproved.swap(true, Relaxed) {
                warn!(
                    "this cluster does not place groups as Apache Kafka does; reading every offsets partition"
                );
            }
        };
        fetcher.deliver(REVIEW, |partition, delivery| {
            if let Delivery::Failed(code) = delivery {
                return failures.push((partition, code));
            }
            if open.as_ref().is_none_or(|(current, ..)| *current != partition) {
                close(open.take(), &context);
                let Some(Some(ledger)) = self.ledgers.get(partition as usize) else { return };
                let mut ledger = ledger.lock();
                let progress = &mut ledger.progress;
                let was_caught_up = progress.caught_up();
                regained |= std::mem::take(&mut progress.access) == Access::Denied;
                let all_new = matches!(&delivery, Delivery::Record(first) if progress.is_news(first.timestamp));
                progress.replay_end =
                    progress.replay_end.or_else(|| if all_new { Some(0) } else { fetcher.high_watermark(partition) });
context.now = clock::now();
open = Some((partition, ledger, was_caught_up));
            }
            let Some((_, ledger, _)) = &mut open else { return };
            match delivery {
                Delivery::Record(entry) => match ledger.apply(&entry, &context) {
                    Ok(record_type) => records[record_type as usize] += 1,
                    Err(reason) => {
                        skipped[reason as usize] += 1;
                        self.skips_logged += 1;
                        if self.skips_logged.is_power_of_two() {
let offset = entry.offset;
let reason = reason.label();
let so_far = self.skips_logged;
                            warn!(partition, offset, reason, so_far, "skipped a record");
                        }
                    }
                },
                Delivery::Skipped(next) => ledger.skip_to(next, &context),
                Delivery::End(stable) => {
                    ledger.skip_to(stable, &context);
                    // The replay has met an open transaction.
                    if !ledger.progress.caught_up() && !std::mem::replace(&mut ledger.progress.held, true) {
                        self.engine.poll.ring();
                    }
                }
                Delivery::Failed(_) => {}
            }
        });
        close(open, &context);
        let mut health = store.health.lock();
        for (total, more) in health.records.iter_mut().zip(records) {
            *total += more;
        }
        for (total, more) in health.skipped.iter_mut().zip(skipped) {
            *total += more;
        }
        drop(health);
        if regained && self.denied_at.take().is_some() {
            info!("{OFFSETS_TOPIC} can be read again");
        }
        let replayed = |ledger: &SharedLedger| {
            Some(&ledger.lock().progress)
                .is_some_and(|it| it.caught_up() || it.cannot_tail() || it.stranded)
        };
        if replay_ended && self.ledgers.iter().flatten().all(replayed) {
            self.engine.sample.ring();
        }
        for (partition, code) in failures {
            self.recover(partition, code);
        }
    }

    fn recover(&mut self, partition: i32, code: Code) {
        let (Some(Some(ledger)), Some(fetcher)) =
            (self.ledgers.get(partition as usize), &mut self.fetcher)
        else {
            return;
        };
        let untouched = ledger.lock().progress.position == 0;
        match code {
            Code::TopicAuthorizationFailed => {
                fetcher.stop(partition);
                if std::mem::replace(&mut ledger.lock().progress.access, Access::Denied)
                    != Access::Denied
                {
                    self.engine.poll.ring();
                }
                if self.denied_at.replace(Instant::now()).is_none() {
                    warn!(
                        polling = self.engine.reading.may_poll,
                        "missing right: Read on topic {OFFSETS_TOPIC}"
                    );
                }
            }
            Code::AutoOffsetReset if untouched => fetcher.start(partition, Fetcher::BEGINNING),
            Code::AutoOffsetReset | Code::LogTruncation => {
                self.rebuild(partition, "its log no longer holds the next record")
            }
            code => debug!(partition, %code, "a fetch failed"),
        }
    }
}
