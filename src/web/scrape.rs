//! Streams `/metrics`.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use parking_lot::Mutex;

use super::Stores;
use crate::clock;
use crate::metrics::{Exposition, Selection};

/// Each holds a snapshot. Past this the oldest is cut off, so that slow clients cannot use up
/// memory or turns.
const MAX_OPEN: usize = 16;

/// `None` once it has been cut off.
type OpenScrape = Mutex<Option<Exposition>>;

/// What to serve, and the scrapes that are being sent.
pub struct Scrapes {
    selection: Selection,
    /// Oldest first.
    open: Mutex<VecDeque<Weak<OpenScrape>>>,
}

impl Scrapes {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            open: Mutex::default(),
        }
    }

    /// Returns the scrape that must make way, if one must.
    fn register(&self, scrape: &Arc<OpenScrape>) -> Option<Arc<OpenScrape>> {
        let mut open = self.open.lock();
        open.retain(|scrape| scrape.strong_count() > 0);
        open.push_back(Arc::downgrade(scrape));
        if open.len() > MAX_OPEN {
            open.pop_front()?.upgrade()
        } else {
            None
        }
    }
}

pub async fn answer(State((scrapes, stores)): State<(Arc<Scrapes>, Stores)>) -> impl IntoResponse {
    let exposition = Exposition::new(&stores, &scrapes.selection, clock::now());
    let scrape = Arc::new(Mutex::new(Some(exposition)));
    let oldest = scrapes.register(&scrape);
    if let Some(oldest) = oldest {
        *oldest.lock() = None;
    }

    let chunks = std::iter::from_fn(move || match &mut *scrape.lock() {
        Some(exposition) => exposition.next().map(Ok),
        // An error aborts the connection, so that a cut-off scrape cannot pass for a whole one.
        None => Some(Err("cut off")),
    });
    let content_type = [(
        header::CONTENT_TYPE,
        "text/plain; version=0.0.4; charset=utf-8",
    )];
    (
        content_type,
        Body::from_stream(futures_util::stream::iter(chunks)),
    )
}
