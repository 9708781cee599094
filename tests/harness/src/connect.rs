//! A real worker of Kafka Connect, which can run tests/clients/java/TestSink.java.

use crate::{Kafka, LATEST, Process, Value, eventually, free_port, json, scratch, tools};

pub struct ConnectWorker {
    port: u16,
    settings: String,
    process: Process,
}

impl ConnectWorker {
    /// Its cluster's group is `NAME-workers`, and its status topic `NAME-status`.
    pub fn start(kafka: &Kafka, name: &str) -> Self {
        let port = free_port();
        let mut lines = vec![
            format!("bootstrap.servers={}", kafka.bootstrap),
            format!("group.id={name}-workers"),
            format!("listeners=http://127.0.0.1:{port}"),
            "plugin.discovery=service_load".into(),
            "offset.storage.partitions=1".into(),
        ];
        for store in ["config", "offset", "status"] {
            lines.push(format!("{store}.storage.topic={name}-{store}"));
            lines.push(format!("{store}.storage.replication.factor=1"));
        }
        for part in ["key", "value"] {
            lines.push(format!(
                "{part}.converter=org.apache.kafka.connect.storage.StringConverter"
            ));
        }
        let settings = scratch().join("worker.properties").display().to_string();
        std::fs::write(&settings, lines.join("\n")).unwrap();
        let worker = Self {
            port,
            process: run(&settings),
            settings,
        };
        worker.call("GET", "/health", &json!({}));
        worker
    }

    pub fn restart(&mut self) {
        self.process.terminate();
        self.process = run(&self.settings);
    }

    /// Creates a sink of this topic, or changes it. `more` are further settings.
    pub fn put_sink(&self, name: &str, topic: &str, tasks: usize, mut more: Value) {
        more["connector.class"] = "TestSink".into();
        more["topics"] = topic.into();
        more["tasks.max"] = tasks.into();
        self.call("PUT", &format!("/connectors/{name}/config"), &more);
    }

    /// Tries until it works, since a worker refuses requests while it rebalances.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Value {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let reply = eventually(|| {
            let request = ureq::http::Request::builder()
                .method(method)
                .uri(format!("http://127.0.0.1:{}{path}", self.port))
                .header("Content-Type", "application/json");
            let mut reply = agent.run(request.body(body.to_string()).unwrap())?;
            reply.body_mut().read_to_string()
        });
        serde_json::from_str(&reply).unwrap_or_default()
    }
}

fn run(settings: &str) -> Process {
    let main = "org.apache.kafka.connect.cli.ConnectDistributed";
    Process::start(tools::java(LATEST).args([main, settings]))
}
