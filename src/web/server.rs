//! Accepts connections, and sees to it that idle or slow ones cannot crowd out a scrape.

use std::collections::VecDeque;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use openssl::ssl::{Ssl, SslAcceptor};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;

use super::WebSecurity;

/// Past this, the oldest connection makes way for the newest.
const MAX_CONNECTIONS: usize = 256;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and then has as long again to finish its last reply.
const LIFETIME: Duration = Duration::from_secs(120);
const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(2);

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
        // Accepting fails when file descriptors run out.
        if accepted.is_err() || connections.len() == MAX_CONNECTIONS {
            let oldest = connections.pop_front();
            if let Some(oldest) = oldest {
                oldest.abort();
            }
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

async fn handle(
    socket: TcpStream,
    tls: Option<SslAcceptor>,
    router: Router,
    closing: watch::Receiver<()>,
) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let Some(tls) = tls else {
        return converse(socket, router, closing).await;
    };
    let mut stream = SslStream::new(Ssl::new(tls.context()).ok()?, socket).ok()?;
    timeout(REQUEST_PATIENCE, Pin::new(&mut stream).accept())
        .await
        .ok()?
        .ok()?;
    converse(stream, router, closing).await
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    mut closing: watch::Receiver<()>,
) -> Option<()> {
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(REQUEST_PATIENCE)
        .max_buf_size(128 * 1024);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    tokio::select! {
        outcome = &mut connection => return outcome.ok(),
        _ = timeout(LIFETIME, closing.changed()) => connection.as_mut().graceful_shutdown(),
    }
    connection.await.ok()
}
