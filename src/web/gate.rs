//! TLS and basic auth, following their files as these change.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openssl::sha::{Sha256, sha256};
use openssl::ssl::{SslAcceptor, SslFiletype, SslMethod, SslVerifyMode};
use openssl::x509::X509Name;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tracing::{info, warn};

use crate::config::{ClientAuth, Guard, ServerTls};

pub struct Gate {
    current: Mutex<Current>,
    /// bcrypt is slow by design, so wrong guesses get one core between them.
    hashing: Semaphore,
}

struct Current {
    rules: Arc<Rules>,
    fingerprint: [u8; 32],
    checked_at: Instant,
}

struct Rules {
    guard: Guard,
    acceptor: Option<SslAcceptor>,
    /// Digests of the credentials that have passed.
    admitted: Mutex<BTreeSet<[u8; 32]>>,
}

impl Rules {
    fn new(guard: Guard) -> Result<Arc<Self>> {
        let acceptor = guard.tls.as_ref().map(acceptor).transpose()?;
        Ok(Arc::new(Self {
            guard,
            acceptor,
            admitted: Mutex::default(),
        }))
    }
}

fn fingerprint(guard: &Guard) -> [u8; 32] {
    let tls = guard
        .tls
        .iter()
        .flat_map(|tls| [&tls.cert, &tls.key].into_iter().chain(&tls.client_ca));
    let mut digest = Sha256::new();
    for file in guard.file.iter().chain(tls) {
        digest.update(&std::fs::read(file).unwrap_or_default());
    }
    digest.finish()
}

fn acceptor(tls: &ServerTls) -> Result<SslAcceptor> {
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    let cert = tls.cert.display();
    let key = tls.key.display();
    builder
        .set_certificate_chain_file(&tls.cert)
        .with_context(|| format!("{cert} holds no PEM certificate"))?;
    let key_set = builder
        .set_private_key_file(&tls.key, SslFiletype::PEM)
        .and_then(|()| builder.check_private_key());
    key_set.with_context(|| format!("{key} is not the PEM key of {cert}"))?;
    if let Some(ca) = &tls.client_ca {
        builder
            .set_ca_file(ca)
            .with_context(|| format!("{} holds no PEM certificate", ca.display()))?;
        builder.set_client_ca_list(X509Name::load_client_ca_file(ca)?);
    }
    let ClientAuth {
        requested,
        required,
        verified,
    } = tls.client_auth;
    let mut mode = SslVerifyMode::NONE;
    mode.set(SslVerifyMode::PEER, requested);
    mode.set(SslVerifyMode::FAIL_IF_NO_PEER_CERT, required);
    builder.set_verify_callback(mode, move |valid, _| valid || !verified);
    builder.set_session_id_context(b"lagtail")?;
    builder.set_min_proto_version(tls.min_version)?;
    builder.set_max_proto_version(tls.max_version)?;
    Ok(builder.build())
}

impl Gate {
    pub fn new(guard: Guard) -> Result<Arc<Self>> {
        let current = Current {
            fingerprint: fingerprint(&guard),
            rules: Rules::new(guard)?,
            checked_at: Instant::now(),
        };
        Ok(Arc::new(Self {
            current: current.into(),
            hashing: Semaphore::new(1),
        }))
    }

    pub fn acceptor(&self) -> Option<SslAcceptor> {
        self.rules().acceptor.clone()
    }

    fn rules(&self) -> Arc<Rules> {
        let mut current = self.current.lock();
        if current.checked_at.elapsed() >= Duration::from_secs(1) {
            let old = current.rules.guard.clone();
            let now = fingerprint(&current.rules.guard);
            current.checked_at = Instant::now();
            if std::mem::replace(&mut current.fingerprint, now) != now {
                match reload(old) {
                    Ok(rules) => {
                        (
                            current.rules = rules,
                            info!("reloaded the web configuration"),
                        )
                            .0
                    }
                    Err(error) => warn!("keeping the earlier web configuration: {error:#}"),
                }
            }
        }
        current.rules.clone()
    }

    async fn knows(&self, rules: &Rules, request: &axum::http::HeaderMap) -> Option<()> {
        let (scheme, encoded) = request
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .split_once(' ')?;
        let credentials = STANDARD
            .decode(encoded)
            .ok()
            .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
        let digest = sha256(&credentials);
        if rules.admitted.lock().contains(&digest) {
            return Some(());
        }
        let (user, password) = str::from_utf8(&credentials).ok()?.split_once(':')?;
        // An unknown user takes as long to refuse as a known one.
        let hash = rules
            .guard
            .users
            .get(user)
            .or(rules.guard.users.values().next())?
            .clone();
        let _turn = self.hashing.acquire().await;
        let password = password.to_owned();
        let right =
            super::aside(move || bcrypt::non_truncating_verify(password, &hash).unwrap_or(false))
                .await;
        (right && rules.guard.users.contains_key(user))
            .then(|| _ = rules.admitted.lock().insert(digest))
    }
}

fn reload(old: Guard) -> Result<Arc<Rules>> {
    let Some(file) = &old.file else {
        return Rules::new(old);
    };
    let new = Guard::from_file(file).map_err(|errors| anyhow!(errors.join("; ")))?;
    // A file caught half-written must not open the port to all.
    let weaker =
        (old.tls.is_some() && new.tls.is_none()) || (!old.users.is_empty() && new.users.is_empty());
    anyhow::ensure!(!weaker, "turning TLS or basic auth off needs a restart");
    Rules::new(new)
}

pub async fn admit(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let rules = gate.rules();
    let mut response = match rules.guard.users.is_empty()
        || gate.knows(&rules, request.headers()).await.is_some()
    {
        true => next.run(request).await,
        false => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Basic realm=\"lagtail\"")],
        )
            .into_response(),
    };
    response.headers_mut().extend(rules.guard.headers.clone());
    response
}
