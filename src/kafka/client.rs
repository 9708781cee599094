//! librdkafka handles: made on demand, and made again when credentials change.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::metadata::Metadata;
use rdkafka::util::Timeout;
use tracing::{debug, warn};

use super::properties::{self, Role};
use super::{Code, Connection, auth, diagnosis, throttling};
use crate::clock;
use crate::core::base::time::{Span, WallTime};
use crate::core::schedule::observation::Throttling;

const EVENT_WAIT: Duration = Duration::from_secs(2);
const TOKEN_RETRY: Span = Span::from_secs(10);
/// A token that is about to expire must not be asked for again in a tight loop.
const LEAST_TOKEN_USE: Span = Span::from_secs(1);

/// A librdkafka handle. Its clones share it.
#[derive(Clone)]
pub struct Client {
    handle: Arc<BaseConsumer<Events>>,
    role: Role,
    /// The connector's, when this was made.
    epoch: u64,
}

impl Client {
    /// Live for as long as any clone of this client is.
    pub(super) fn native(&self) -> *mut rdkafka::types::RDKafka {
        self.handle.client().native_ptr()
    }

    pub(super) fn has_group_id(&self) -> bool {
        self.role == Role::Poller
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.handle, &other.handle)
    }

    pub(super) fn metadata(
        &self,
        topic: Option<&str>,
        timeout: Duration,
    ) -> Result<Metadata, Code> {
        let metadata = self.handle.fetch_metadata(topic, timeout);
        metadata.map_err(|error| error.rdkafka_error_code().unwrap_or(Code::Fail))
    }
}

/// What one cluster's clients share: the settings, and the latest reason why a connection failed.
pub struct Connector {
    connection: Connection,
    /// Clients from an earlier epoch are replaced.
    epoch: AtomicU64,
    is_unreachable: AtomicBool,
    /// Of the files that hold credentials.
    fingerprint: AtomicU64,
    trouble: Mutex<Option<String>>,
    throttling: Mutex<Option<Throttling>>,
    /// Passwords and tokens that were used lately, newest first.
    secrets: Mutex<VecDeque<String>>,
}

impl Connector {
    pub fn new(connection: Connection) -> Arc<Self> {
        Arc::new(Self {
            fingerprint: fingerprint(&connection).into(),
            connection,
            epoch: AtomicU64::new(0),
            is_unreachable: AtomicBool::new(false),
            trouble: Mutex::default(),
            throttling: Mutex::default(),
            secrets: Mutex::default(),
        })
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Makes every `LazyClient` connect again at its next use.
    pub fn replace_clients(&self) {
        self.epoch.fetch_add(1, Relaxed);
    }

    /// While Kafka is unreachable, the clients give way to ones that try less often.
    pub fn set_unreachable(&self, is_unreachable: bool) {
        let was_unreachable = self.is_unreachable.swap(is_unreachable, Relaxed);
        if is_unreachable && !was_unreachable {
            self.replace_clients();
        }
    }

    /// Returns whether a certificate, password or token has changed on disk since the last call.
    pub fn notice_rotation(&self) -> bool {
        let new = fingerprint(&self.connection);
        let old = self.fingerprint.swap(new, Relaxed);
        new != old
    }

    pub fn take_trouble(&self) -> Option<String> {
        self.trouble.lock().take()
    }

    pub fn take_throttling(&self) -> Option<Throttling> {
        self.throttling.lock().take()
    }

    /// Hides secrets, since brokers and token servers can echo what they were sent.
    pub(super) fn scrub(&self, text: &str) -> String {
        let passed = self
            .connection
            .properties
            .iter()
            .filter(|(key, _)| properties::is_secret(key));
        let mut secrets: Vec<String> = passed.map(|(_, value)| value.clone()).collect();
        secrets.extend(
            self.connection
                .secret()
                .and_then(|secret| secret.reveal().ok()),
        );
        secrets.extend(self.secrets.lock().iter().cloned());

        let mut text = text.to_owned();
        for secret in secrets {
            if !secret.is_empty() {
                text = text.replace(&secret, "[hidden]");
            }
        }
        text
    }

    fn keep_secret(&self, secret: &str) {
        const KEPT: usize = 32;
        let mut secrets = self.secrets.lock();
        secrets.retain(|known| known != secret);
        secrets.push_front(secret.into());
        secrets.truncate(KEPT);
    }

    fn connect(self: &Arc<Self>, role: Role) -> Result<Client, String> {
        let epoch = self.epoch.load(Relaxed);
        let mut config = properties::for_role(&self.connection, role)?;
        if self.is_unreachable.load(Relaxed) {
            properties::back_off(&mut config);
        }
        if let Some(password) = config.get("sasl.password") {
            self.keep_secret(password);
        }
        let handle: BaseConsumer<Events> = config
            .create_with_context(Events(self.clone()))
            .map_err(|error| {
                let why = self.scrub(&properties::explain(&error));
                format!("cannot set up a Kafka client: {why}")
            })?;

        let client = Client {
            handle: Arc::new(handle),
            role,
            epoch,
        };
        let uses_tokens = ["sasl.mechanism", "sasl.mechanisms"]
            .iter()
            .any(|key| config.get(key) == Some("OAUTHBEARER"));
        let connector = self.clone();
        let served = client.clone();
        crate::spawn("events", move || connector.serve(served, uses_tokens));
        Ok(client)
    }

    /// An unpolled handle leaks events. Closing one can hang, so this thread does that too, by
    /// holding the last reference.
    fn serve(&self, client: Client, uses_tokens: bool) {
        let mut renew_at = uses_tokens.then(|| clock::now().wall);
        while Arc::strong_count(&client.handle) > 1 {
            if renew_at.is_some_and(|at| at <= clock::now().wall) {
                renew_at = Some(self.renew_token(&client));
            }
            let until_renewal =
                renew_at.map_or(EVENT_WAIT, |at| at.since(clock::now().wall).into());
            client.handle.poll(until_renewal.min(EVENT_WAIT));
        }
    }

    /// Returns when to do so again.
    fn renew_token(&self, client: &Client) -> WallTime {
        let outcome = auth::token(self.connection.login.as_ref())
            .map_err(|error| format!("{error:#}"))
            .and_then(|token| {
                self.keep_secret(&token.text);
                client.set_token(
                    &token.text,
                    token.expires_at,
                    &self.connection.sasl_extensions,
                )?;
                Ok(token.expires_at)
            });
        let now = clock::now().wall;
        match outcome {
            Ok(expires_at) => now + (expires_at.since(now) * 4 / 5).max(LEAST_TOKEN_USE),
            Err(why) => {
                client.report_token_failure(&why);
                now + TOKEN_RETRY
            }
        }
    }
}

fn fingerprint(connection: &Connection) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in connection.files() {
        crate::files::read(file).ok().hash(&mut hasher);
    }
    hasher.finish()
}

/// The current client for one role, which is made when it is first needed.
pub struct LazyClient {
    connector: Arc<Connector>,
    role: Role,
    current: Mutex<Option<Client>>,
}

impl LazyClient {
    pub fn new(connector: &Arc<Connector>, role: Role) -> Self {
        Self {
            connector: connector.clone(),
            role,
            current: Mutex::default(),
        }
    }

    pub fn get(&self) -> Result<Client, String> {
        let old = self.current.lock().clone();
        if let Some(client) = &old
            && client.epoch == self.connector.epoch.load(Relaxed)
        {
            return Ok(client.clone());
        }

        match self.connector.connect(self.role) {
            Ok(new) => {
                *self.current.lock() = Some(new.clone());
                Ok(new)
            }
            // Half-way through a rotation the files do not match, and the old client still works.
            Err(why) => old.ok_or(why),
        }
    }

    pub fn disconnect(&self) {
        *self.current.lock() = None;
    }
}

/// Hears what librdkafka logs and counts.
struct Events(Arc<Connector>);

impl Events {
    fn hear(&self, facility: &str, message: &str, is_failure: bool) {
        // Scrubbing reads the password file.
        if !is_failure && !tracing::enabled!(tracing::Level::DEBUG) {
            return;
        }
        let connector = &self.0;
        let message = connector.scrub(message);
        debug!(facility, "librdkafka: {message}");
        // The admin client may be connected, and then nothing asks what the trouble is.
        static TOLD_OF_THE_LIMIT: Once = Once::new();
        if let Some(lack) = diagnosis::lack_of_files(&message) {
            TOLD_OF_THE_LIMIT.call_once(|| warn!("{lack}"));
        }
        if is_failure && let Some(trouble) = diagnosis::explain(&message, &connector.connection) {
            *connector.trouble.lock() = Some(trouble);
        }
    }
}

impl ClientContext for Events {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        self.hear(facility, message, facility == "FAIL");
    }

    fn error(&self, _: KafkaError, reason: &str) {
        self.hear("ERROR", reason, true);
    }

    fn stats_raw(&self, json: &[u8]) {
        if let Some(throttling) = throttling::read(json) {
            *self.0.throttling.lock() = Some(throttling);
        }
    }
}

impl ConsumerContext for Events {
    fn main_queue_min_poll_interval(&self) -> Timeout {
        EVENT_WAIT.into()
    }
}
