//! A cluster of real Apache Kafka brokers.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::tools::{java, java_logging_to};
use crate::{Process, eventually, free_port, json, output, scratch, until};

pub const LATEST: &str = "4.4.0";

/// What a small cluster needs, and what keeps the tests' records and topics as they left them.
const SETTINGS: &str = "
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.max.timeout.ms=86400000
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=1
auto.create.topics.enable=true
auto.leader.rebalance.enable=false
log.retention.ms=-1
log.index.size.max.bytes=1048576
log.cleaner.dedupe.buffer.size=8388608
";

const QUICK_TIMINGS: &str = "
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.consumer.heartbeat.interval.ms=500
group.consumer.min.heartbeat.interval.ms=500
group.consumer.assignment.interval.ms=0
group.share.heartbeat.interval.ms=500
group.share.min.heartbeat.interval.ms=500
group.streams.heartbeat.interval.ms=500
group.streams.min.heartbeat.interval.ms=500
group.streams.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
";

/// The cluster to start.
#[derive(Clone)]
pub struct Spec {
    pub version: &'static str,
    pub brokers: usize,
    /// Lines for server.properties, which replace the defaults.
    pub settings: String,
    /// Listeners beside PLAINTEXT, for one broker: name, security protocol, port and advertised
    /// port.
    pub listeners: Vec<(&'static str, &'static str, u16, u16)>,
    pub jvm_options: Vec<String>,
    /// The first broker's port.
    pub port: Option<u16>,
    /// Leaves every interval and timeout as Kafka ships it, which makes a test slow.
    pub default_timings: bool,
    /// Where one broker logs in Kafka's default layout, in place of its output.
    pub log_file: Option<PathBuf>,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            version: LATEST,
            brokers: 1,
            settings: String::new(),
            listeners: Vec::new(),
            jvm_options: Vec::new(),
            port: None,
            default_timings: false,
            log_file: None,
        }
    }
}

pub struct Kafka {
    pub spec: Spec,
    pub bootstrap: String,
    /// With its chroot. Only a cluster of version 2 has one.
    pub zookeeper: String,
    pub(crate) id: String,
    folder: PathBuf,
    /// By broker id, from 1. 0 is ZooKeeper, or the controller of several brokers.
    nodes: Mutex<BTreeMap<usize, Process>>,
}

impl Kafka {
    pub fn with(settings: &str) -> Self {
        Self::start(Spec {
            settings: settings.into(),
            ..Spec::default()
        })
    }

    pub fn start(spec: Spec) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let ports: Vec<u16> = (0..=spec.brokers)
            .map(|id| match spec.port {
                Some(port) if id == 1 => port,
                _ => free_port(),
            })
            .collect();
        let bootstrap = ports[1..]
            .iter()
            .map(|port| format!("127.0.0.1:{port}"))
            .collect::<Vec<_>>()
            .join(",");
        let id = format!("lagtailTestCluster{:03}A", COUNT.fetch_add(1, Relaxed));
        let kafka = Self {
            spec,
            bootstrap,
            zookeeper: format!("127.0.0.1:{}/kafka", ports[0]),
            id,
            folder: scratch(),
            nodes: Mutex::default(),
        };
        let first = usize::from(!kafka.uses_zookeeper() && kafka.spec.brokers == 1);
        std::thread::scope(|scope| {
            for id in first..ports.len() {
                let kafka = &kafka;
                let ports = &ports;
                scope.spawn(move || kafka.set_up(id, ports));
            }
        });
        for (id, &port) in ports.iter().enumerate().skip(1) {
            eventually(|| {
                TcpStream::connect(("127.0.0.1", port)).map_err(|_| {
                    kafka
                        .log(id)
                        .lines()
                        .rev()
                        .take(20)
                        .collect::<Vec<_>>()
                        .join("\n")
                })
            });
        }
        until(
            || kafka.try_call("admin.brokers", json!({})),
            |brokers| *brokers == Ok(json!(kafka.spec.brokers)),
        )
        .unwrap();
        kafka
    }

    fn uses_zookeeper(&self) -> bool {
        self.spec.version.starts_with('2')
    }

    fn set_up(&self, id: usize, ports: &[u16]) {
        let spec = &self.spec;
        let data = self.folder.join(id.to_string()).display().to_string();
        let quorum = ports[0];
        let file = self.folder.join(format!("{id}.properties"));
        let all = [
            &[("PLAINTEXT", "PLAINTEXT", ports[id], ports[id])],
            &spec.listeners[..],
        ]
        .concat();
        let join = |each: fn(&(&str, &str, u16, u16)) -> String| {
            all.iter().map(each).collect::<Vec<_>>().join(",")
        };
        let bound = join(|(name, _, port, _)| format!("{name}://127.0.0.1:{port}"));
        let advertised = join(|(name, .., port)| format!("{name}://127.0.0.1:{port}"));
        let protocols = join(|(name, protocol, ..)| format!("{name}:{protocol}"));
        let controller = format!("CONTROLLER://127.0.0.1:{quorum}");
        let kraft = |roles: &str, listeners: &str, voter: usize| {
            format!(
                "process.roles={roles}\nnode.id={id}\nlisteners={listeners}\n\
                 controller.listener.names=CONTROLLER\n\
                 controller.quorum.voters={voter}@127.0.0.1:{quorum}"
            )
        };
        let role = match (self.uses_zookeeper(), id, spec.brokers) {
            (true, 0, _) => {
                format!(
                    "dataDir={data}\nclientPort={quorum}\nclientPortAddress=127.0.0.1\n\
                     admin.enableServer=false"
                )
            }
            (true, ..) => {
                let zookeeper = &self.zookeeper;
                format!("broker.id={id}\nlisteners={bound}\nzookeeper.connect={zookeeper}")
            }
            (false, 0, _) => kraft("controller", &controller, 0),
            (false, _, 1) => kraft("broker,controller", &format!("{bound},{controller}"), 1),
            (false, ..) => kraft("broker", &bound, 0),
        };
        let advertised = if id > 0 {
            format!("advertised.listeners={advertised}")
        } else {
            String::new()
        };
        let replicas = spec.brokers;
        let timings = if spec.default_timings {
            ""
        } else {
            QUICK_TIMINGS
        };
        let settings = format!("{timings}{}", spec.settings);
        let properties = format!(
            "{role}\n{advertised}\n\
             listener.security.protocol.map={protocols},CONTROLLER:PLAINTEXT\nlog.dirs={data}\n\
             offsets.topic.replication.factor={replicas}\ndefault.replication.factor={replicas}\n\
             {SETTINGS}\n{settings}"
        );
        let is_zookeeper = id == 0 && self.uses_zookeeper();
        std::fs::write(&file, if is_zookeeper { role } else { properties }).unwrap();
        if !self.uses_zookeeper() {
            output(
                java(spec.version)
                    .args(["kafka.tools.StorageTool", "format", "-t", &self.id, "-c"])
                    .arg(file),
            );
        }
        self.resume(id);
    }

    /// Starts a node that is not running, with the data that it had.
    pub fn resume(&self, id: usize) {
        let class = if id == 0 && self.uses_zookeeper() {
            "org.apache.zookeeper.server.ZooKeeperServerMain"
        } else {
            "kafka.Kafka"
        };
        let mut java = match &self.spec.log_file {
            Some(file) => java_logging_to(self.spec.version, file),
            None => java(self.spec.version),
        };
        java.args(&self.spec.jvm_options)
            .arg(class)
            .arg(self.folder.join(format!("{id}.properties")));
        self.nodes
            .lock()
            .unwrap()
            .insert(id, Process::start(&mut java));
    }

    pub fn data_folder(&self, id: usize) -> PathBuf {
        self.folder.join(id.to_string())
    }

    pub fn kill(&self, id: usize) {
        self.nodes.lock().unwrap().remove(&id);
    }

    pub fn stop(&self, id: usize) {
        let node = self.nodes.lock().unwrap().remove(&id);
        node.unwrap().terminate();
    }

    pub fn signal(&self, id: usize, name: &str) {
        self.nodes.lock().unwrap()[&id].signal(name);
    }

    pub fn process_id(&self, id: usize) -> u32 {
        self.nodes.lock().unwrap()[&id].id()
    }

    pub fn log(&self, id: usize) -> String {
        self.nodes.lock().unwrap()[&id].log()
    }

    /// Runs `kafka-consumer-groups` of the cluster's own version.
    pub fn consumer_groups_tool(&self, arguments: &[&str]) -> String {
        let package = if self.uses_zookeeper() {
            "kafka.admin"
        } else {
            "org.apache.kafka.tools.consumer.group"
        };
        let mut tool = java(self.spec.version);
        tool.arg(format!("{package}.ConsumerGroupCommand")).args([
            "--bootstrap-server",
            &self.bootstrap,
            "--timeout",
            "30000",
        ]);
        output(tool.args(arguments))
    }
}
