//! `make demo`: a local Kafka with groups in each kind of trouble, and lagtail watching them.

use harness::{Kafka, Lagtail, stage};

fn main() {
    let binary = std::env::args()
        .nth(1)
        .expect("the path of the lagtail binary");
    println!("Starting Kafka. The first run fetches its jars with Maven.");
    let kafka = Kafka::with("");
    // Shorter than the defaults, so that there is something to see within a minute.
    let flags = [
        "--kafka.server",
        &kafka.bootstrap,
        "--refresh.offsets=1s",
        "--findings.hold=5s",
        "--lag.status-window=20s",
    ];
    let mut command = Lagtail::command(&binary);
    if std::net::TcpListener::bind("127.0.0.1:9308").is_ok() {
        command.arg("--web.listen-address=127.0.0.1:9308");
    }
    let lagtail = Lagtail::start(command.args(flags)).ready();
    stage::with_demo_groups(&kafka, "", || {
        println!(
            "
  checkout   is healthy          analytics  reads too slowly     archiver  stopped 3 hours behind
  billing    has a member that keeps hanging                     notifier  mixes two subscriptions
  shipping   is stuck on a poison record                         recommender  has a hot partition
  renderer   times out on every batch                            ledger  waits for an open transaction

  The page:  {url}
  Metrics:   {url}/metrics
  Commands:  {binary} groups --url {url}
             {binary} rebalances billing --kafka.server {}

Ctrl-C stops everything and removes its files.",
            kafka.bootstrap,
            url = lagtail.url
        );
        loop {
            std::thread::park();
        }
    })
}
