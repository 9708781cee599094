//! How to start lagtail and each peer.

use std::process::Command;

use harness::{Kafka, Lagtail, json, scratch};

pub enum Program {
    Lagtail,
    /// As where the offsets topic cannot be read.
    PollingLagtail,
    EarlierLagtail(String),
    Kminion {
        binary: String,
        tails: bool,
    },
    KafkaExporter(String),
    KlagExporter(String),
    Burrow(String),
}

/// The build of this checkout, unless LAGTAIL names another to measure.
pub fn binary() -> String {
    std::env::var("LAGTAIL").unwrap_or(env!("CARGO_BIN_EXE_lagtail").into())
}

pub fn lagtail(kafka: &Kafka, flags: &[&str]) -> Lagtail {
    Lagtail::start(
        Lagtail::command(binary())
            .args(["--kafka.server", &kafka.bootstrap])
            .args(flags),
    )
}

impl Program {
    pub fn peers() -> impl Iterator<Item = Self> {
        let path = |variable| std::env::var(variable).ok().filter(|path| !path.is_empty());
        let kminion = |tails| move |binary| Self::Kminion { binary, tails };
        let peers = [
            path("EARLIER_LAGTAIL").map(Self::EarlierLagtail),
            path("KMINION").map(kminion(false)),
            path("KMINION_TAILING").map(kminion(true)),
            path("KAFKA_EXPORTER").map(Self::KafkaExporter),
            path("KLAG_EXPORTER").map(Self::KlagExporter),
            path("BURROW").map(Self::Burrow),
        ];
        peers.into_iter().flatten()
    }

    pub fn is_lagtail(&self) -> bool {
        matches!(
            self,
            Self::Lagtail | Self::PollingLagtail | Self::EarlierLagtail(_)
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Lagtail => "lagtail",
            Self::PollingLagtail => "lagtail, polling",
            Self::EarlierLagtail(_) => "lagtail, earlier",
            Self::Kminion { tails: false, .. } => "kminion, polling",
            Self::Kminion { tails: true, .. } => "kminion, tailing",
            Self::KafkaExporter(_) => "kafka_exporter",
            Self::KlagExporter(_) => "klag-exporter",
            Self::Burrow(_) => "Burrow",
        }
    }

    /// The command, and how its per-partition lag series start.
    pub fn command(&self, broker: &str, port: u16) -> (Command, &'static str) {
        let folder = scratch();
        let address = format!("127.0.0.1:{port}");
        let mut command = match self {
            Self::Lagtail => Lagtail::command(binary()),
            Self::EarlierLagtail(binary) => Lagtail::command(binary),
            Self::PollingLagtail => {
                let mut command = Lagtail::command(binary());
                command.arg("--offsets.source=poll");
                command
            }
            Self::Kminion { binary, .. }
            | Self::KafkaExporter(binary)
            | Self::KlagExporter(binary)
            | Self::Burrow(binary) => Command::new(binary),
        };
        let series = match self {
            Self::Kminion { tails, .. } => {
                let mode = if *tails { "offsetsTopic" } else { "adminApi" };
                let config = json!({
                    "kafka": {"brokers": [broker]},
                    "minion": {"consumerGroups": {"scrapeMode": mode}},
                    "exporter": {"host": "127.0.0.1", "port": port},
                });
                std::fs::write(folder.join("kminion.yaml"), config.to_string()).unwrap();
                command.env("CONFIG_FILEPATH", "kminion.yaml");
                "kminion_kafka_consumer_group_topic_partition_lag{"
            }
            Self::Burrow(_) => {
                let config = json!({
                    "client-profile": {"it": {"kafka-version": "2.1.0"}},
                    "cluster": {"it": {"class-name": "kafka", "servers": [broker], "client-profile": "it", "offset-refresh": 5}},
                    "consumer": {"it": {"class-name": "kafka", "cluster": "it", "servers": [broker], "client-profile": "it"}},
                    "httpserver": {"it": {"address": address}},
                });
                std::fs::write(folder.join("burrow.json"), config.to_string()).unwrap();
                command.args(["--config-dir", "."]);
                "burrow_kafka_consumer_partition_lag{"
            }
            Self::KlagExporter(_) => {
                let config = format!(
                    "[exporter]\nhttp_host = '127.0.0.1'\nhttp_port = {port}\ngranularity = \
                     'partition'\n\
                     [[clusters]]\nname = 'it'\nbootstrap_servers = '{broker}'\n"
                );
                std::fs::write(folder.join("config.toml"), config).unwrap();
                "kafka_consumergroup_group_lag{"
            }
            Self::Lagtail
            | Self::PollingLagtail
            | Self::EarlierLagtail(_)
            | Self::KafkaExporter(_) => {
                command.args([
                    format!("--kafka.server={broker}"),
                    format!("--web.listen-address={address}"),
                ]);
                "kafka_consumergroup_lag{"
            }
        };
        command.current_dir(folder);
        (command, series)
    }
}
