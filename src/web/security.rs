//! TLS and basic auth, following their files as these change.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use openssl::sha::{Sha256, sha256};
use openssl::ssl::SslAcceptor;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tracing::{info, warn};

use super::audience::LoggedIn;
use super::tls::acceptor;
use crate::config::WebSecurityConfig;

const CHECK_FILES_EVERY: Duration = Duration::from_secs(1);

/// bcrypt is slow by design, so wrong guesses get one core between them.
static HASHING: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(1)));

type Digest = [u8; 32];

/// Decides who may use lagtail's port.
pub struct WebSecurity {
    watched: Mutex<Watched>,
}

/// The configuration in force, and what its files held at the last look.
struct Watched {
    loaded: Arc<Loaded>,
    fingerprint: Digest,
    checked_at: Instant,
}

/// One version of the configuration, ready for use.
struct Loaded {
    config: WebSecurityConfig,
    acceptor: Option<SslAcceptor>,
    /// The credentials that have passed.
    admitted: Mutex<BTreeSet<Digest>>,
}

impl WebSecurity {
    pub fn new(config: WebSecurityConfig) -> Result<Arc<Self>> {
        let watched = Watched {
            fingerprint: fingerprint(&config),
            loaded: Loaded::new(config)?,
            checked_at: Instant::now(),
        };
        Ok(Arc::new(Self {
            watched: Mutex::new(watched),
        }))
    }

    /// `None` for plain HTTP.
    pub fn acceptor(&self) -> Option<SslAcceptor> {
        self.current().acceptor.clone()
    }

    fn current(&self) -> Arc<Loaded> {
        let mut watched = self.watched.lock();
        if watched.checked_at.elapsed() >= CHECK_FILES_EVERY {
            watched.check_files();
        }
        watched.loaded.clone()
    }

    async fn admits(&self, loaded: &Loaded, headers: &HeaderMap) -> bool {
        let users = &loaded.config.users;
        let Some(any_hash) = users.values().next() else {
            return true;
        };
        let Some(credentials) = basic_credentials(headers) else {
            return false;
        };
        let digest = sha256(credentials.as_bytes());
        if loaded.admitted.lock().contains(&digest) {
            return true;
        }

        let Some((user, password)) = credentials.split_once(':') else {
            return false;
        };
        // An unknown user takes as long to refuse as a known one.
        let hash = users.get(user).unwrap_or(any_hash).clone();
        let password = password.to_owned();
        let verify = move || bcrypt::non_truncating_verify(password, &hash);
        let verdict = super::in_turn(&HASHING, verify).await;

        let is_right = verdict.unwrap_or(false) && users.contains_key(user);
        if is_right {
            loaded.admitted.lock().insert(digest);
        }
        is_right
    }
}

/// The middleware in front of every route.
pub async fn admit(
    State(security): State<Arc<WebSecurity>>,
    mut request: Request,
    next: Next,
) -> Response {
    let loaded = security.current();
    let is_admitted = security.admits(&loaded, request.headers()).await;
    let mut response = if is_admitted {
        request
            .extensions_mut()
            .insert(LoggedIn(loaded.config.has_a_login()));
        next.run(request).await
    } else {
        let challenge = [(header::WWW_AUTHENTICATE, "Basic realm=\"lagtail\"")];
        (StatusCode::UNAUTHORIZED, challenge).into_response()
    };
    response.headers_mut().extend(loaded.config.headers.clone());
    response
}

/// `user:password`
fn basic_credentials(headers: &HeaderMap) -> Option<String> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, encoded) = value.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}

impl Watched {
    fn check_files(&mut self) {
        self.checked_at = Instant::now();
        let fingerprint = fingerprint(&self.loaded.config);
        if fingerprint == self.fingerprint {
            return;
        }
        self.fingerprint = fingerprint;
        match self.loaded.reload() {
            Ok(loaded) => {
                self.loaded = loaded;
                info!("reloaded the web configuration");
            }
            Err(error) => warn!("keeping the earlier web configuration: {error:#}"),
        }
    }
}

impl Loaded {
    fn new(config: WebSecurityConfig) -> Result<Arc<Self>> {
        let acceptor = acceptor(&config)?;
        Ok(Arc::new(Self {
            config,
            acceptor,
            admitted: Mutex::default(),
        }))
    }

    fn reload(&self) -> Result<Arc<Self>> {
        let old = &self.config;
        let Some(file) = &old.file else {
            return Self::new(old.clone());
        };
        let new =
            WebSecurityConfig::from_file(file).map_err(|errors| anyhow!(errors.join("; ")))?;

        // A file caught half-written must not open the port to all.
        let drops_tls = old.tls.is_some() && new.tls.is_none();
        let drops_users = !old.users.is_empty() && new.users.is_empty();
        ensure!(
            !drops_tls && !drops_users,
            "turning TLS or basic auth off needs a restart"
        );
        Self::new(WebSecurityConfig {
            key_password: old.key_password.clone(),
            ..new
        })
    }
}

fn fingerprint(config: &WebSecurityConfig) -> Digest {
    let mut files = Vec::from_iter(config.file.clone());
    if let Some((identity, client_ca)) = config.key_files() {
        files.extend(identity.paths());
        files.extend(client_ca.map(|file| file.path));
    }
    let mut digest = Sha256::new();
    for file in files {
        digest.update(&crate::files::read(file).unwrap_or_default());
    }
    digest.finish()
}
