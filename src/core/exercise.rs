//! Entry points for fuzzing and property tests. Whatever the bytes, these return without a panic.

use super::ledger::{Context, Entry};
use super::progress::Progress;
use super::record::embedded;
use super::rules::Rules;
use super::store::Store;
use super::viewer::Viewer;

/// Applies records as the tail does, then reads the result as a scrape does. Returns how many were understood.
pub fn records<'a>(records: impl IntoIterator<Item = (&'a [u8], Option<&'a [u8]>)>) -> usize {
    let store = Store::new(Default::default(), Rules::default(), 0);
    store.take_up(
        Some(0),
        Progress {
            replay_end: Some(0),
            level_at: Some(0),
            ..Progress::default()
        },
    );
    let context = Context {
        scope: &store.scope,
        rules: &store.rules,
        cluster: &store.cluster(),
        now: 0,
    };
    let ledger = &store.ledgers()[0];
    let mut understood = 0;
    for (offset, (key, value)) in (0..).zip(records) {
        understood += usize::from(
            ledger
                .lock()
                .apply(
                    &Entry {
                        offset,
                        timestamp: offset / 2,
                        key,
                        value,
                    },
                    &context,
                )
                .is_ok(),
        );
    }
    ledger.lock().end_operation(&context);
    store.assess(0);
    Viewer::new(&store, 0).groups();
    understood
}

/// Returns whether the bytes are a subscription, and whether they are an assignment.
pub fn embedded(bytes: &[u8]) -> (bool, bool) {
    (
        embedded::subscription(bytes).is_some(),
        embedded::assignment(bytes).is_some(),
    )
}
