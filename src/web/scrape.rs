//! Streams `/metrics`.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::Stores;
use super::ahead::{CHUNKS_AHEAD, made_ahead};
use super::outbox::{OpenReply, Outbox};
use super::server::Connection;
use crate::clock;
use crate::hosts::Hosts;
use crate::metrics::{CHUNK_CAPACITY, Exposition, Selection, Snapshot};
use crate::store::Store;

/// A snapshot has an entry for every offset, so only this many are kept for scrapes under way.
const MOST_SNAPSHOTS: usize = 2;
/// Scrapes that come this close together share one, if the first is still under way.
const TOGETHER: Duration = Duration::from_millis(500);
/// A further scrape shares the newest, unless that is older than this.
const SHARED_FOR: Duration = Duration::from_secs(5);

/// What one metrics path serves, and its scrapes that are being sent.
pub struct Scrapes {
    stores: Stores,
    selection: Selection,
    /// Its own, so that no page can push a scrape out.
    outbox: Outbox,
    /// Oldest first.
    in_use: Arc<tokio::sync::Mutex<Vec<SnapshotInUse>>>,
}

struct SnapshotInUse {
    /// One for each cluster.
    snapshots: Weak<[Snapshot]>,
    taken_at: Instant,
    replies: Vec<Weak<OpenReply>>,
}

impl SnapshotInUse {
    fn open_replies(&self) -> impl Iterator<Item = Arc<OpenReply>> {
        self.replies.iter().filter_map(Weak::upgrade)
    }

    fn read_at(&self) -> Option<Instant> {
        self.open_replies().map(|reply| reply.read_at()).max()
    }
}

impl Scrapes {
    pub fn new(stores: Stores, selection: Selection) -> Self {
        Self {
            stores,
            selection,
            outbox: Outbox::default(),
            in_use: Arc::default(),
        }
    }

    fn snapshots_for(
        &self,
        reply: &Arc<OpenReply>,
        in_use: &mut Vec<SnapshotInUse>,
    ) -> Arc<[Snapshot]> {
        in_use.retain(|used| used.snapshots.strong_count() > 0);
        let is_full = in_use.len() == MOST_SNAPSHOTS;

        let may_be_as_old_as = if is_full { SHARED_FOR } else { TOGETHER };
        if let Some(newest) = in_use.last_mut()
            && newest.taken_at.elapsed() < may_be_as_old_as
            && let Some(snapshots) = newest.snapshots.upgrade()
        {
            newest.replies.push(Arc::downgrade(reply));
            return snapshots;
        }
        if is_full {
            in_use.sort_by_cached_key(SnapshotInUse::read_at);
            for unread in in_use.remove(0).open_replies() {
                unread.cut_off();
            }
        }

        let now = clock::now();
        let take = |store: &Arc<Store>| Snapshot::take(store, now);
        let snapshots: Arc<[Snapshot]> = self.stores.iter().map(take).collect();
        in_use.push(SnapshotInUse {
            snapshots: Arc::downgrade(&snapshots),
            taken_at: Instant::now(),
            replies: vec![Arc::downgrade(reply)],
        });
        snapshots
    }
}

pub async fn answer(
    State(scrapes): State<Arc<Scrapes>>,
    Extension(connection): Extension<Connection>,
    Extension(hosts): Extension<Hosts>,
) -> impl IntoResponse {
    let mut in_use = scrapes.in_use.clone().lock_owned().await;
    let body = super::blocking(move || {
        let reply = scrapes
            .outbox
            .open((CHUNKS_AHEAD + 1) * CHUNK_CAPACITY, connection);
        let snapshots = scrapes.snapshots_for(&reply, &mut in_use);
        let text = Exposition::new(snapshots, scrapes.selection.clone(), hosts);
        reply.send_stream(made_ahead(text))
    });

    let content_type = [(
        header::CONTENT_TYPE,
        "text/plain; version=0.0.4; charset=utf-8",
    )];
    (content_type, body.await)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::config::Config;

    struct Scrape {
        connection: Connection,
        _reply: Arc<OpenReply>,
        snapshots: Arc<[Snapshot]>,
    }

    impl Scrape {
        fn begin(scrapes: &Scrapes) -> Self {
            let connection = Connection::default();
            let reply = scrapes.outbox.open(0, connection.clone());
            Self {
                snapshots: scrapes.snapshots_for(&reply, &mut scrapes.in_use.blocking_lock()),
                connection,
                _reply: reply,
            }
        }

        fn begin_after(pause: Duration, scrapes: &Scrapes) -> Self {
            for used in scrapes.in_use.blocking_lock().iter_mut() {
                used.taken_at -= pause;
            }
            Self::begin(scrapes)
        }

        fn shares_with(&self, other: &Self) -> bool {
            Arc::ptr_eq(&self.snapshots, &other.snapshots)
        }

        fn is_cut_off(&self) -> bool {
            self.connection.closed().now_or_never().is_some()
        }
    }

    fn scrapes() -> Scrapes {
        let config = Config::defaults();
        let store = config.clusters[0].new_store(clock::now());
        Scrapes::new([Arc::new(store)].into(), config.metrics)
    }

    #[test]
    fn scrapes_that_come_together_share_a_snapshot() {
        let scrapes = scrapes();
        let first = Scrape::begin(&scrapes);
        // However long this thread is held up, the snapshot stays new.
        scrapes.in_use.blocking_lock()[0].taken_at += Duration::from_mins(1);
        assert!(Scrape::begin(&scrapes).shares_with(&first));
    }

    #[test]
    fn a_third_scrape_at_once_shares_the_newest_snapshot() {
        let scrapes = scrapes();
        let all = [(); 3].map(|()| Scrape::begin_after(TOGETHER, &scrapes));
        assert!(!all[1].shares_with(&all[0]));
        assert!(all[2].shares_with(&all[1]));
        assert!(!all.iter().any(Scrape::is_cut_off));
    }

    #[test]
    fn an_old_snapshot_is_not_shared_and_the_longest_unread_makes_room() {
        let scrapes = scrapes();
        let stalled = [(); 2].map(|()| Scrape::begin_after(TOGETHER, &scrapes));
        let fresh = Scrape::begin_after(SHARED_FOR, &scrapes);
        assert!(!fresh.shares_with(&stalled[1]));
        assert_eq!(stalled.each_ref().map(Scrape::is_cut_off), [true, false]);
    }

    #[test]
    fn one_stalled_client_costs_the_others_no_freshness() {
        let scrapes = scrapes();
        let stalled = Scrape::begin(&scrapes);
        for _ in 0..3 {
            assert!(!Scrape::begin_after(TOGETHER, &scrapes).shares_with(&stalled));
        }
        assert!(!stalled.is_cut_off());
    }
}
