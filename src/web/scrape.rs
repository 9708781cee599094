//! Streams `/metrics`.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use parking_lot::Mutex;

use crate::clock;
use crate::core::store::Store;
use crate::metrics::{Exposition, Selection};

/// Each holds a snapshot. Past this the oldest is cut off, so that slow clients cannot use up memory or turns.
const MAX_OPEN: usize = 16;

pub struct Scrapes {
    store: Arc<Store>,
    selection: Selection,
    open: Mutex<VecDeque<Weak<Mutex<Option<Exposition>>>>>,
}

impl Scrapes {
    pub fn new(store: Arc<Store>, selection: Selection) -> Self {
        Self {
            store,
            selection,
            open: Mutex::default(),
        }
    }
}

pub async fn answer(State(scrapes): State<Arc<Scrapes>>) -> impl IntoResponse {
    let exposition = Arc::new(Mutex::new(Some(Exposition::new(
        &scrapes.store,
        &scrapes.selection,
        clock::now(),
    ))));
    let mut open = scrapes.open.lock();
    open.retain(|scrape| scrape.strong_count() > 0);
    if open.len() == MAX_OPEN {
        open.pop_front()
            .and_then(|oldest| oldest.upgrade()?.lock().take());
    }
    open.push_back(Arc::downgrade(&exposition));
    // An error aborts the connection, so that a cut-off scrape cannot pass for a whole one.
    let chunks = std::iter::from_fn(move || {
        exposition
            .lock()
            .as_mut()
            .map(Iterator::next)
            .ok_or("cut off")
            .transpose()
    });
    (
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        Body::from_stream(futures_util::stream::iter(chunks)),
    )
}
