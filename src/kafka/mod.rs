//! Everything that talks to Kafka. Each worker is a thread that fills its part of the store.
//!
//! Nothing here is stopped or joined: closing a librdkafka client can hang, and there is nothing to flush.

mod alarm;
mod auth;
pub mod check;
mod client;
mod diagnosis;
mod discovery;
mod ffi;
mod poller;
mod prober;
mod properties;
mod readiness;
mod sampler;
mod states;
mod tail;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub use auth::http_client;
pub use auth::kerberos::prepare as prepare_kerberos;
pub use ffi::process::exit;
pub use properties::check_property;

use crate::clock;
use crate::config::{Connection, Reading};
use crate::core::cluster::Cluster;
use crate::core::store::Store;
use alarm::Alarm;
use client::{Client, Connector, Link};
use properties::Role;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The prober and the poller close their clients after this long without work.
const IDLE_CLIENT: Duration = Duration::from_secs(60);

/// What the workers share.
pub struct Engine {
    pub store: Arc<Store>,
    reading: Reading,
    connector: Arc<Connector>,
    admin: Link,
    /// Set once a named group is seen to live elsewhere than Apache Kafka would put it.
    hash_disproved: AtomicBool,
    /// Set once the tail has decided which offsets partitions are this instance's.
    laid_out: AtomicBool,
    discover: Alarm,
    lay_out: Alarm,
    sample: Alarm,
    poll: Alarm,
    probe: Alarm,
    ask_states: Alarm,
}

impl Engine {
    pub fn new(connection: Connection, reading: Reading, store: Arc<Store>) -> Arc<Self> {
        let connector = Connector::new(connection);
        let admin = Link::new(&connector, Role::Admin);
        let (hash_disproved, laid_out, discover, lay_out, sample, poll, probe, ask_states) =
            Default::default();
        Arc::new(Self {
            store,
            reading,
            connector,
            admin,
            hash_disproved,
            laid_out,
            discover,
            lay_out,
            sample,
            poll,
            probe,
            ask_states,
        })
    }

    fn run(self: &Arc<Self>, name: &str, worker: fn(&Self)) {
        let engine = self.clone();
        spawn(name, move || worker(&engine));
    }

    /// Keeps the brokers and topics up to date, and reads no group.
    pub fn start_discovery(self: &Arc<Self>) {
        self.run("discovery", discovery::run);
    }

    pub fn start(self: &Arc<Self>) {
        self.start_discovery();
        self.run("tail", tail::run);
        self.run("sampler", sampler::run);
        self.run("states", states::run);
        self.run("prober", prober::run);
        if self.reading.may_poll {
            self.run("poller", poller::run);
        }
    }

    /// Polls states and looks for lag to time, without waiting for the next refresh.
    pub fn ask_again(&self) {
        self.ask_states.ring();
        self.probe.ring();
    }

    /// `None` until discovery has had an answer.
    fn admin_for(&self, cluster: &Cluster) -> Option<Client> {
        cluster.seen_at.and_then(|_| self.admin.client().ok())
    }

    fn refresh(&self) -> Duration {
        clock::duration(self.store.rules.refresh)
    }
}

pub fn library_version() -> String {
    rdkafka::util::get_rdkafka_version().1
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .expect("the system refused a thread");
}
