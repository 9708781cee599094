//! Makes a reply's chunks on a thread of its own, while earlier ones are compressed and sent.

use std::{io, thread};

use futures_util::stream::{self, Stream};
use tokio::sync::mpsc;

use super::THREAD_NAME;

/// With fewer, the two threads wait for each other.
pub const CHUNKS_AHEAD: usize = 4;

/// The thread ends when the stream is dropped. If it panics or cannot start, the stream ends with an
/// error, so that a part cannot pass for the whole.
pub fn made_ahead(
    chunks: impl Iterator<Item = Vec<u8>> + Send + 'static,
) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel(CHUNKS_AHEAD);
    let write = move || {
        let mut with_an_end = chunks.map(Some).chain([None]);
        with_an_end.try_for_each(|chunk| sender.blocking_send(chunk))
    };
    let builder = thread::Builder::new().name(THREAD_NAME.into());
    builder.spawn(write).ok();
    stream::try_unfold(receiver, async |mut receiver| {
        let chunk = receiver.recv().await.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(chunk.map(|chunk| (chunk, receiver)))
    })
}

#[cfg(test)]
mod tests {
    use futures_util::TryStreamExt;

    use super::*;

    #[tokio::test]
    async fn the_chunks_come_in_order() {
        let chunks = made_ahead((0..100).map(|number| vec![number]));
        assert_eq!(chunks.try_concat().await.unwrap(), Vec::from_iter(0..100));
    }

    #[tokio::test]
    async fn a_panic_does_not_look_like_the_end() {
        let failing = (0..3).map(|number| {
            assert!(number < 2);
            vec![number]
        });
        assert!(made_ahead(failing).try_concat().await.is_err());
    }

    #[test]
    fn a_client_that_never_reads_and_goes_away_ends_the_work() {
        let (report, made) = std::sync::mpsc::channel();
        let chunks = made_ahead(std::iter::repeat_with(move || {
            report.send(()).unwrap();
            Vec::new()
        }));
        assert_eq!(made.iter().take(CHUNKS_AHEAD + 1).count(), CHUNKS_AHEAD + 1);
        drop(chunks);
        assert_eq!(made.iter().count(), 0);
    }
}
