//! Clients that ask for large replies, and then read them fast or not at all.

use std::io::Write;
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use harness::load::{ClassicGroup, Connection, Subscription};
use harness::{Value, get};

use crate::cluster::{Cluster, group_name, start_kafka};
use crate::cost::peak_megabytes;
use crate::program::{Program, lagtail};
use crate::running::{Running, download};
use crate::{Targets, seconds};

const GROUPS_WITH_HISTORY: usize = 500;
const FULL_HISTORY: usize = 50;

/// A client that sends its request, and reads nothing for as long as it is kept.
fn stall(address: &str, path: &str, encoding: &str) -> TcpStream {
    let mut client = TcpStream::connect(address).unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: x\r\nAccept-Encoding: {encoding}\r\n\r\n");
    client.write_all(request.as_bytes()).unwrap();
    client
}

pub fn full_histories(targets: &mut Targets) {
    let kafka = start_kafka();
    kafka.create_topic("topic", 20);
    kafka.commit(&group_name(0), "topic", 0, 0);
    harness::load::in_parallel(&kafka.bootstrap, 0..GROUPS_WITH_HISTORY, |_, number| {
        let subscription = Subscription {
            group: group_name(number),
            topic: "topic".into(),
            partitions: 20,
        };
        let mut connections = [(); 5].map(|()| Connection::new(&kafka.bootstrap));
        let mut group = ClassicGroup::form(subscription, &mut connections);
        group.commit(&mut connections[0], 0);
        for _ in 0..FULL_HISTORY {
            group.replace_oldest(&mut connections);
        }
    });

    let lagtail = lagtail(&kafka, &[]).ready();
    let process = lagtail.process.id();
    let at_rest = peak_megabytes(process);
    let whole = lagtail.get("/api/v1/rebalances").1;
    let parsed: Value = serde_json::from_str(&whole).unwrap();
    let listed = parsed["rebalances"].as_array().unwrap().len();
    assert_eq!(listed, GROUPS_WITH_HISTORY * FULL_HISTORY);

    let mut peak_with = |what: &str, clients: Vec<TcpStream>| {
        sleep(Duration::from_secs(5));
        assert!(lagtail.get("/api/v1/rebalances").1 == whole);
        targets.add(
            &format!("500 full histories and {what}: peak MB"),
            format!(
                "{at_rest:.0} MB at rest; the reply has {} MB",
                whole.len() / 1_000_000
            ),
            peak_megabytes(process),
            256.0,
        );
        drop(clients);
    };
    let stalled = (0..20).map(|_| stall(&lagtail.address, "/api/v1/rebalances", "identity"));
    peak_with("20 stalled clients", stalled.collect());

    let paths = [
        "/api/v1/rebalances",
        "/api/v1/groups",
        "/api/v1/events?limit=1000",
        "/metrics",
        "/",
        "/events",
        "/topics/topic",
    ];
    let stalled = (0..1000).map(|number| {
        sleep(Duration::from_millis(10));
        let encoding = ["identity", "gzip"][number % 2];
        stall(&lagtail.address, paths[number % paths.len()], encoding)
    });
    peak_with("1,000 on seven routes", stalled.collect());
}

pub fn a_million_offsets(cluster: &Cluster, targets: &mut Targets) {
    let running = Running::settled(&Program::Lagtail, cluster);
    let url = |path| format!("http://{}{path}", running.address);

    let mut slowest: f64 = 0.0;
    std::thread::scope(|scope| {
        let readers = ["/metrics", "/metrics", "/"].map(|path| {
            scope.spawn(move || download(&url(path), "gzip", &mut std::io::sink()).unwrap())
        });
        while readers.iter().any(|reader| !reader.is_finished()) {
            slowest = slowest.max(seconds(|| {
                assert_eq!(get(&url("/healthz")).unwrap().0, 200)
            }));
            sleep(Duration::from_millis(10));
        }
    });
    targets.add(
        "A million offsets: the slowest /healthz, ms",
        "beside two gzip scrapes and a page".into(),
        slowest * 1000.0,
        50.0,
    );

    let before = peak_megabytes(running.process_id());
    let _stalled: Vec<_> = (0..16)
        .map(|_| {
            sleep(Duration::from_secs(1));
            stall(&running.address, "/metrics", "identity")
        })
        .collect();
    running.scrape("gzip");
    targets.add(
        "A million offsets and 16 stalled scrapes: peak MB",
        format!("{before:.0} MB before them"),
        peak_megabytes(running.process_id()),
        400.0,
    );
}
