//! The Rust end of tests/clients/java/Driver.java.

use std::io::Write;
use std::net::TcpStream;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::tools::java;
use crate::{Kafka, LATEST, Process, Value, json};

/// A JVM. Dropping it kills the clients inside, as a crash would.
pub struct Driver {
    port: u16,
    pub process: Process,
}

fn call(port: u16, operation: &str, mut request: Value) -> Result<Value, String> {
    request["op"] = operation.into();
    let mut socket = TcpStream::connect(("127.0.0.1", port)).map_err(|error| error.to_string())?;
    socket
        .write_all(format!("{request}\n").as_bytes())
        .map_err(|error| error.to_string())?;
    let mut reply: Value = serde_json::from_reader(socket).map_err(|error| error.to_string())?;
    reply["error"]
        .as_str()
        .map(|error| format!("{operation}: {error}"))
        .map_or_else(|| Ok(reply["ok"].take()), Err)
}

impl Driver {
    pub fn start() -> Self {
        let process = Process::start(
            java(LATEST).args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "Driver"]),
        );
        Self {
            port: process.logs("driver port=").parse().unwrap(),
            process,
        }
    }

    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Driver> = LazyLock::new(Driver::start);
        &SHARED
    }

    pub fn call(
        &self,
        kafka: &Kafka,
        operation: &str,
        mut request: Value,
    ) -> Result<Value, String> {
        request["cluster"] = json!(kafka.id);
        request["bootstrap"] = json!(kafka.bootstrap);
        call(self.port, operation, request)
    }

    /// Options with a dot in their name are the client's own settings. The others are
    /// Members.java's.
    pub fn join(
        &self,
        kafka: &Kafka,
        group: &str,
        client: &str,
        topics: &[&str],
        options: Value,
    ) -> Member {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let id = COUNT.fetch_add(1, Relaxed);
        let mut request = json!({"id": id, "kind": "consumer", "topics": topics, "config": {
            "group.id": group,
            "client.id": client,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": false,
            "allow.auto.create.topics": false,

        }});
        if options["defaultTimings"].is_null() {
            request["config"]["fetch.max.wait.ms"] = json!(100);
            if options["group.protocol"].is_null() && options["kind"].is_null() {
                request["config"]["heartbeat.interval.ms"] = json!(300);
            }
        }
        for (key, value) in options.as_object().into_iter().flatten() {
            if key.contains('.') {
                request["config"][key] = value.clone();
            } else {
                request[key] = value.clone();
            }
        }
        self.call(kafka, "member.start", request).unwrap();
        Member {
            port: self.port,
            id,
        }
    }
}

/// A running client. Dropping it closes it cleanly.
#[must_use]
pub struct Member {
    port: u16,
    id: usize,
}

impl Member {
    /// Blocks in its handler from now on.
    pub fn hang(&self) {
        call(self.port, "member.hang", json!({"id": self.id})).unwrap();
    }

    /// Commits this on its first topic's first partition, and reads on from where it was.
    pub fn commit(&self, offset: i64) {
        call(
            self.port,
            "member.commit",
            json!({"id": self.id, "offset": offset}),
        )
        .unwrap();
    }

    /// For one that ends by itself.
    pub fn wait_for_its_end(&self) {
        call(self.port, "member.await", json!({"id": self.id})).unwrap();
    }

    pub fn subscribe(&self, topics: &[&str]) {
        call(
            self.port,
            "member.subscribe",
            json!({"id": self.id, "topics": topics}),
        )
        .unwrap();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // Its JVM may have been killed.
        call(self.port, "member.stop", json!({"id": self.id})).ok();
    }
}
