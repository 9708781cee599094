//! librdkafka handles: made on demand, and made again when credentials change.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::client::OAuthToken;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::metadata::Metadata;
use rdkafka::util::Timeout;
use tracing::{debug, info};

use super::ffi::Code;
use super::properties::{self, Role};
use super::{auth, diagnosis};
use crate::config::{Connection, Login};

const EVENT_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Client {
    handle: Arc<BaseConsumer<Events>>,
    role: Role,
    epoch: u64,
}

impl Client {
    pub fn native(&self) -> *mut rdkafka::types::RDKafka {
        self.handle.client().native_ptr()
    }

    pub fn has_group_id(&self) -> bool {
        self.role == Role::Poller
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.handle, &other.handle)
    }

    pub fn metadata(&self, topic: Option<&str>, timeout: Duration) -> Result<Metadata, Code> {
        self.handle
            .fetch_metadata(topic, timeout)
            .map_err(|error| error.rdkafka_error_code().unwrap_or(Code::Fail))
    }
}

/// What all clients share: the settings, and the latest reason why a connection failed.
pub struct Connector {
    pub connection: Connection,
    epoch: AtomicU64,
    fingerprint: AtomicU64,
    trouble: Mutex<Option<String>>,
    secrets: Mutex<VecDeque<String>>,
}

impl Connector {
    pub fn new(connection: Connection) -> Arc<Self> {
        let fingerprint = fingerprint(&connection).into();
        Arc::new(Self {
            connection,
            epoch: 0.into(),
            fingerprint,
            trouble: None.into(),
            secrets: Mutex::default(),
        })
    }

    /// Makes every link replace its client.
    pub fn start_over(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    /// Returns whether a certificate, password or token has changed on disk.
    pub fn notice_rotation(&self) -> bool {
        let fingerprint = fingerprint(&self.connection);
        let changed = self.fingerprint.swap(fingerprint, Relaxed) != fingerprint;
        if changed {
            info!("credentials changed on disk; reconnecting");
        }
        changed
    }

    pub fn take_trouble(&self) -> Option<String> {
        self.trouble.lock().take()
    }

    fn keep_secret(&self, secret: String) {
        const KEPT: usize = 32;
        let mut secrets = self.secrets.lock();
        secrets.retain(|known| *known != secret);
        secrets.push_front(secret);
        secrets.truncate(KEPT);
    }

    /// Brokers and token servers can echo what they were sent.
    pub fn scrub(&self, text: &str) -> String {
        let passed = self
            .connection
            .properties
            .iter()
            .filter(|(key, _)| properties::is_secret(key));
        let own = self
            .connection
            .login
            .as_ref()
            .and_then(Login::secret)
            .and_then(|secret| secret.reveal().ok());
        let recent = self.secrets.lock();
        let secrets = passed
            .map(|(_, value)| value)
            .chain(&own)
            .chain(&*recent)
            .filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| {
            text.replace(secret, "[hidden]")
        })
    }

    fn connect(self: &Arc<Self>, role: Role) -> Result<Client, String> {
        let epoch = self.epoch.load(Relaxed);
        let config = properties::for_role(&self.connection, role)?;
        for password in config.get("sasl.password") {
            self.keep_secret(password.into());
        }
        let handle: Arc<BaseConsumer<Events>> = Arc::new(
            config
                .create_with_context(Events(self.clone()))
                .map_err(|error| {
                    format!(
                        "cannot set up a Kafka client: {}",
                        self.scrub(&properties::explain(&error))
                    )
                })?,
        );
        let pumped = handle.clone();
        // An unpolled handle leaks events and gets no tokens. Closing one can hang, so that happens here too.
        super::spawn("events", move || {
            while Arc::strong_count(&pumped) > 1 {
                pumped.poll(EVENT_WAIT);
            }
        });
        Ok(Client {
            handle,
            role,
            epoch,
        })
    }
}

fn fingerprint(connection: &Connection) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in connection.files().iter() {
        std::fs::read(file).ok().hash(&mut hasher);
    }
    hasher.finish()
}

/// The current client for one role.
pub struct Link {
    connector: Arc<Connector>,
    role: Role,
    client: Mutex<Option<Client>>,
}

impl Link {
    pub fn new(connector: &Arc<Connector>, role: Role) -> Self {
        Self {
            connector: connector.clone(),
            role,
            client: None.into(),
        }
    }

    pub fn client(&self) -> Result<Client, String> {
        let mut current = self.client.lock();
        match current.clone() {
            Some(client) if client.epoch == self.connector.epoch.load(Relaxed) => Ok(client),
            // Half-way through a rotation the files do not match, and the old client still works.
            old => self
                .connector
                .connect(self.role)
                .inspect(|new| *current = Some(new.clone()))
                .or_else(|why| old.ok_or(why)),
        }
    }

    pub fn disconnect(&self) {
        self.client.lock().take();
    }
}

struct Events(Arc<Connector>);

impl Events {
    fn hear(&self, facility: &str, message: &str, is_failure: bool) {
        // Scrubbing reads the password file.
        if !is_failure && !tracing::enabled!(tracing::Level::DEBUG) {
            return;
        }
        let message = self.0.scrub(message);
        debug!(facility, "librdkafka: {message}");
        if let Some(trouble) = is_failure
            .then(|| diagnosis::explain(&message, &self.0.connection))
            .flatten()
        {
            *self.0.trouble.lock() = Some(trouble);
        }
    }
}

impl ClientContext for Events {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.hear(facility, message, facility == "FAIL");
    }

    fn error(&self, _: KafkaError, reason: &str) {
        self.hear("ERROR", reason, true);
    }

    fn stats_raw(&self, _: &[u8]) {}

    fn generate_oauth_token(
        &self,
        _: Option<&str>,
    ) -> Result<OAuthToken, Box<dyn std::error::Error>> {
        let token =
            auth::token(self.0.connection.login.as_ref()).map_err(|error| format!("{error:#}"))?;
        self.0.keep_secret(token.text.clone());
        Ok(OAuthToken {
            token: token.text,
            principal_name: "lagtail".into(),
            lifetime_ms: token.expires_at,
        })
    }
}

impl ConsumerContext for Events {
    fn main_queue_min_poll_interval(&self) -> Timeout {
        EVENT_WAIT.into()
    }
}
