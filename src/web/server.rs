//! Accepts connections, and sees to it that idle or slow ones cannot crowd out a scrape.

use std::collections::VecDeque;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use openssl::ssl::{Ssl, SslAcceptor};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;
use tower_layer::Layer;

use super::WebSecurity;
use super::audience::Peer;

/// Past this, the oldest connection makes way for the newest.
const MAX_CONNECTIONS: usize = 256;
/// With HTTP/2, each of these holds a buffer as a whole connection otherwise does.
const MAX_STREAMS: u32 = 4;
const BUFFER_BYTES: usize = 128 * 1024;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and then has as long again to finish its last reply.
const LIFETIME: Duration = Duration::from_secs(120);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(2);

/// Lets a request's handler end the connection that it came on.
#[derive(Clone, Default)]
pub struct Connection(Arc<Notify>);

impl Connection {
    pub fn close(&self) {
        self.0.notify_one();
    }

    pub async fn closed(&self) {
        self.0.notified().await;
    }
}

pub async fn serve(
    listener: TcpListener,
    router: Router,
    security: Arc<WebSecurity>,
    shutdown: impl Future,
) {
    let closing = watch::Sender::new(());
    let mut shutdown = pin!(shutdown);
    let mut connections: VecDeque<JoinHandle<_>> = VecDeque::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            _ = &mut shutdown => break,
        };
        connections.retain(|connection| !connection.is_finished());
        let needs_room = match &accepted {
            Ok(_) => connections.len() == MAX_CONNECTIONS,
            Err(error) => is_out_of_descriptors(error),
        };
        if needs_room && let Some(oldest) = connections.pop_front() {
            oldest.abort();
        }
        match accepted {
            Ok((socket, _)) => {
                let connection = handle(
                    socket,
                    security.acceptor(),
                    router.clone(),
                    closing.subscribe(),
                );
                connections.push_back(tokio::spawn(timeout(2 * LIFETIME, connection)));
            }
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
    }
    closing.send_replace(());
    timeout(SHUTDOWN_PATIENCE, closing.closed()).await.ok();
}

/// Other failures are about the new connection alone, as when its client has already reset it.
fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

async fn handle(
    socket: TcpStream,
    tls: Option<SslAcceptor>,
    router: Router,
    closing: watch::Receiver<()>,
) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let peer = Peer(socket.peer_addr().ok()?.ip());
    let builder = auto::Builder::new(TokioExecutor::new());
    let Some(tls) = tls else {
        return converse(socket, builder.http1_only(), peer, router, closing).await;
    };
    let mut stream = SslStream::new(Ssl::new(tls.context()).ok()?, socket).ok()?;
    timeout(REQUEST_PATIENCE, Pin::new(&mut stream).accept())
        .await
        .ok()?
        .ok()?;
    let builder = match stream.ssl().selected_alpn_protocol() {
        Some(b"h2") => builder.http2_only(),
        _ => builder.http1_only(),
    };
    converse(stream, builder, peer, router, closing).await
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    mut builder: auto::Builder<TokioExecutor>,
    peer: Peer,
    router: Router,
    mut closing: watch::Receiver<()>,
) -> Option<()> {
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_PATIENCE)
        .max_buf_size(BUFFER_BYTES);
    builder
        .http2()
        .max_concurrent_streams(MAX_STREAMS)
        .max_send_buf_size(BUFFER_BYTES);
    let handle = Connection::default();
    let service =
        TowerToHyperService::new((Extension(handle.clone()), Extension(peer)).layer(router));
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    let until_it_ends = async {
        tokio::select! {
            outcome = &mut connection => return outcome.ok(),
            _ = timeout(LIFETIME, closing.changed()) => connection.as_mut().graceful_shutdown(),
        }
        connection.await.ok()
    };
    tokio::select! {
        outcome = until_it_ends => outcome,
        () = handle.closed() => None,
    }
}

#[test]
fn only_a_lack_of_descriptors_costs_another_client_its_connection() {
    let makes_room = |code| is_out_of_descriptors(&io::Error::from_raw_os_error(code));
    assert!(makes_room(libc::EMFILE) && makes_room(libc::ENFILE));
    assert!(!makes_room(libc::ECONNABORTED) && !makes_room(libc::EPROTO));
}
