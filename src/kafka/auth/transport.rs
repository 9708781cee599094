//! How the clouds' libraries reach files and servers. Tokens are made on a client's event thread,
//! which may block.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http::{Request, Response};
use reqsign_core::{Context, Error, FileRead, HttpSend, OsEnv};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

/// An HTTP client that trusts the system's CAs, and leaves the status to the caller.
pub fn http_client(timeout: Duration) -> ureq::Agent {
    client_trusting(RootCerts::PlatformVerifier, timeout)
}

pub fn client_trusting(roots: RootCerts, timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(roots)
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .build()
        .into()
}

pub fn send(request: Request<Bytes>) -> Result<Response<Bytes>> {
    let reply = http_client(Duration::from_secs(5)).run(request.map(Vec::from))?;
    let (head, mut body) = reply.into_parts();
    Ok(Response::from_parts(head, body.read_to_vec()?.into()))
}

pub fn wait_for<T, E: Into<anyhow::Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(work).map_err(Into::into)
}

/// The process's variables, files and network, as reqsign takes them.
pub fn environment() -> Context {
    Context::new()
        .with_env(OsEnv)
        .with_file_read(Blocking)
        .with_http_send(Blocking)
}

#[derive(Debug)]
struct Blocking;

impl FileRead for Blocking {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        crate::files::read(path).map_err(|error| Error::unexpected(format!("{path}: {error}")))
    }
}

impl HttpSend for Blocking {
    async fn http_send(&self, request: Request<Bytes>) -> reqsign_core::Result<Response<Bytes>> {
        send(request).map_err(|error| Error::unexpected(error.to_string()))
    }
}
