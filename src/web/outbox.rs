//! Bounds the memory that replies hold while their clients are slow to read them.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Instant;

use axum::Extension;
use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::stream::{self, Stream, StreamExt};
use parking_lot::Mutex;

use super::server::Connection;

pub const CHUNK: usize = 64 * 1024;
const MOST_BYTES: usize = 64 << 20;
/// What a connection's buffers and its compressor take.
const BYTES_TO_SEND: usize = 768 * 1024;

/// The replies that are being sent.
#[derive(Default)]
pub struct Outbox {
    open: Mutex<Vec<Weak<OpenReply>>>,
}

/// It leaves the outbox when its body is dropped.
pub struct OpenReply {
    bytes: usize,
    read_at: Mutex<Instant>,
    connection: Connection,
}

impl Outbox {
    /// Adds a reply that holds this many bytes. If there is no room, those that have gone unread
    /// for longest are cut off.
    pub fn open(&self, bytes: usize, connection: Connection) -> Arc<OpenReply> {
        let reply = Arc::new(OpenReply {
            bytes: bytes + BYTES_TO_SEND,
            read_at: Mutex::new(Instant::now()),
            connection,
        });

        let mut open = self.open.lock();
        let mut others: Vec<_> = open.iter().filter_map(Weak::upgrade).collect();
        others.sort_by_cached_key(|other| std::cmp::Reverse(other.read_at()));
        *open = vec![Arc::downgrade(&reply)];
        let mut total = reply.bytes;
        for other in others {
            total += other.bytes;
            // Two readers always get through together, however large their replies.
            if total <= MOST_BYTES || open.len() < 2 {
                open.push(Arc::downgrade(&other));
            } else {
                other.cut_off();
            }
        }
        reply
    }
}

impl OpenReply {
    /// When its client last made room for a chunk.
    pub fn read_at(&self) -> Instant {
        *self.read_at.lock()
    }

    /// The reply then lacks its end, so it cannot pass for a whole one.
    pub fn cut_off(&self) {
        self.connection.close();
    }

    /// For chunks that are always ready, with which a fast client would keep the thread to itself.
    pub fn send(self: Arc<Self>, chunks: impl Iterator<Item = Vec<u8>> + Send + 'static) -> Body {
        self.send_stream(stream::iter(chunks).then(async |chunk| {
            tokio::task::yield_now().await;
            Ok(chunk)
        }))
    }

    pub fn send_stream(
        self: Arc<Self>,
        chunks: impl Stream<Item = io::Result<Vec<u8>>> + Send + 'static,
    ) -> Body {
        let note_reading = move |_: &_| *self.read_at.lock() = Instant::now();
        // The compressor asks again after the end.
        Body::from_stream(chunks.fuse().inspect(note_reading))
    }
}

/// The middleware that sends each large, finished reply through the outbox.
pub async fn send_in_chunks(
    State(outbox): State<Arc<Outbox>>,
    Extension(connection): Extension<Connection>,
    request: Request,
    next: Next,
) -> Response {
    let response = next.run(request).await;
    if response.body().size_hint().lower() <= CHUNK as u64 {
        return response;
    }

    let (mut parts, body) = response.into_parts();
    let whole = to_bytes(body, usize::MAX)
        .await
        .expect("a finished body cannot fail");
    parts
        .headers
        .insert(header::CONTENT_LENGTH, whole.len().into());
    let reply = outbox.open(whole.len(), connection);
    // Copies, since a slice that waits in the connection's buffer would keep the whole alive.
    let chunks = (0..whole.len())
        .step_by(CHUNK)
        .map(move |start| whole[start..whole.len().min(start + CHUNK)].to_vec());
    Response::from_parts(parts, reply.send(chunks))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const THIRD: usize = MOST_BYTES / 3 - BYTES_TO_SEND;

    fn open(outbox: &Outbox, bytes: usize) -> Arc<OpenReply> {
        outbox.open(bytes, Connection::default())
    }

    fn is_cut_off(reply: &Arc<OpenReply>) -> bool {
        reply.connection.closed().now_or_never().is_some()
    }

    #[test]
    fn the_reply_that_has_gone_unread_for_longest_makes_room() {
        let outbox = Outbox::default();
        let replies = [THIRD; 3].map(|bytes| open(&outbox, bytes));
        assert_eq!(replies.each_ref().map(is_cut_off), [false; 3]);

        *replies[1].read_at.lock() -= std::time::Duration::from_secs(1);
        let newest = open(&outbox, THIRD);
        assert_eq!(replies.each_ref().map(is_cut_off), [false, true, false]);
        assert!(!is_cut_off(&newest));
    }

    #[test]
    fn a_reply_that_has_been_sent_takes_no_room() {
        let outbox = Outbox::default();
        let stalled = [THIRD; 2].map(|bytes| open(&outbox, bytes));
        for _ in 0..10 {
            open(&outbox, THIRD);
        }
        assert_eq!(stalled.each_ref().map(is_cut_off), [false; 2]);
    }

    #[test]
    fn two_replies_fit_however_large() {
        let outbox = Outbox::default();
        let replies = [2 * MOST_BYTES; 2].map(|bytes| open(&outbox, bytes));
        assert_eq!(replies.each_ref().map(is_cut_off), [false; 2]);
    }
}
