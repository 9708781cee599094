//! One cluster's threads. Each asks the store what to ask Kafka, hands the answer over, and sleeps.
//!
//! Nothing here is stopped or joined: closing a librdkafka client can hang, and there is nothing to
//! flush.

mod broker_logs;
pub mod check;
mod connect_tail;
mod discovery;
mod log_file;
pub mod past;
mod pause;
mod poller;
mod prober;
mod sampler;
mod settings;
mod share_tail;
mod states;
mod tail;
mod wakeup;
mod zookeeper;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use self::log_file::LogFile;
use self::pause::Pause;
use self::wakeup::Wakeup;
use crate::clock;
use crate::core::schedule::observation::Observation;
use crate::kafka::{Connection, Connector, LazyClient, Role};
use crate::store::{Action, Actions, Store, Worker};

/// The prober and the poller close their clients after this long without work.
const IDLE_CLIENT: Duration = Duration::from_secs(60);

/// Where one cluster is observed.
pub struct Inputs {
    pub connection: Connection,
    pub broker_logs: Vec<PathBuf>,
    /// As `host:port,host:port/chroot`.
    pub zookeeper: Option<String>,
}

/// What one cluster's workers share.
pub struct Monitor {
    store: Arc<Store>,
    connector: Arc<Connector>,
    /// For discovery, sampling, states, settings and the list of groups. Other work has its own client.
    admin: LazyClient,
    broker_logs: Vec<Mutex<LogFile>>,
    zookeeper: Option<String>,
    wakeups: [Wakeup; Worker::ALL.len()],
    /// A long replay gives way to the first poll, which has lag to serve much sooner.
    replay_pause: Pause,
}

impl Monitor {
    pub fn new(inputs: Inputs, store: Arc<Store>) -> Arc<Self> {
        let connector = Connector::new(inputs.connection);
        Arc::new(Self {
            store,
            admin: LazyClient::new(&connector, Role::Admin),
            connector,
            broker_logs: inputs
                .broker_logs
                .into_iter()
                .map(LogFile::new)
                .map(Mutex::new)
                .collect(),
            zookeeper: inputs.zookeeper,
            wakeups: Default::default(),
            replay_pause: Pause::default(),
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn start(self: &Arc<Self>) {
        for worker in Worker::ALL {
            self.start_worker(worker);
        }
    }

    pub fn start_worker(self: &Arc<Self>, worker: Worker) {
        let (name, run): (_, fn(&Self)) = match worker {
            Worker::Discovery => ("discovery", discovery::run),
            Worker::Tail => ("tail", tail::run),
            Worker::Sampler => ("sampler", sampler::run),
            Worker::States => ("states", states::run),
            Worker::Poller => ("poller", poller::run),
            Worker::Prober => ("prober", prober::run),
            Worker::Settings => ("settings", settings::run),
            Worker::BrokerLogs => ("broker-logs", broker_logs::run),
            Worker::ShareTail => ("share-tail", share_tail::run),
            Worker::ConnectTail => ("connect-tail", connect_tail::run),
            Worker::ZooKeeper => ("zookeeper", zookeeper::run),
        };
        let monitor = self.clone();
        crate::spawn(name, move || run(&monitor));
    }

    pub fn wake(&self, worker: Worker) {
        self.wakeups[worker as usize].wake();
    }

    /// Returns early if the worker is woken, or has been since it last slept.
    fn sleep(&self, worker: Worker, at_most: Duration) {
        self.wakeups[worker as usize].wait(at_most);
    }

    fn hand_over(&self, observation: Observation) {
        let actions = self.store.observe(observation, clock::now());
        self.carry_out(actions);
    }

    fn carry_out(&self, actions: Actions) {
        for action in actions {
            match action {
                Action::ReplaceClients => self.connector.replace_clients(),
                Action::Wake(worker) => self.wake(worker),
            }
        }
    }

    fn is_sidecar(&self) -> bool {
        !self.store.scope().named.is_empty()
    }

    fn new_tail_client(&self) -> LazyClient {
        self.new_client(if self.is_sidecar() {
            Role::SidecarTail
        } else {
            Role::Tail
        })
    }

    fn new_client(&self, role: Role) -> LazyClient {
        LazyClient::new(&self.connector, role)
    }
}
