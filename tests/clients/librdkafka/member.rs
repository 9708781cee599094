//! A librdkafka consumer with that library's default timings, for the field test.
//!
//! SIGTERM closes it cleanly, and SIGUSR1 makes its handler hang.

use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use tokio::signal::unix::{SignalKind, signal};

const USAGE: &str = "expected: BOOTSTRAP GROUP CLIENT_ID TOPIC PROTOCOL MILLIS_PER_RECORD";

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [bootstrap, group, client_id, topic, protocol, millis] = &arguments[..] else {
        anyhow::bail!(USAGE)
    };
    let time_per_record = Duration::from_millis(millis.parse()?);
    let mut close = signal(SignalKind::terminate())?;
    let mut hang = signal(SignalKind::user_defined1())?;

    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", bootstrap)
        .set("group.id", group)
        .set("client.id", client_id)
        .set("group.protocol", protocol)
        .set("auto.offset.reset", "earliest")
        .create()?;
    consumer.subscribe(&[topic])?;

    loop {
        let pause = match consumer.poll(Duration::from_millis(100)) {
            Some(Ok(_record)) => time_per_record,
            _ => Duration::ZERO,
        };
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            _ = close.recv() => return Ok(()),
            _ = hang.recv() => {
                close.recv().await;
                return Ok(());
            }
        }
    }
}
