//! Real brokers, real clients and the real lagtail, on loopback. Every process started here ends
//! with its starter.

mod alertmanager;
mod broker;
mod connect;
mod driver;
mod lagtail;
pub mod load;
mod metrics;
mod operations;
mod process;
mod prometheus;
mod proxy;
pub mod stage;
pub mod tools;
mod victoria;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use alertmanager::Alertmanager;
pub use broker::{Kafka, LATEST, Spec};
pub use connect::ConnectWorker;
pub use driver::{Driver, Member};
pub use lagtail::{Lagtail, get};
pub use metrics::Metrics;
pub use process::{Process, is_root, output, scratch};
pub use prometheus::{Jobs, Prometheus, scrape_configs};
pub use proxy::Proxy;
pub use serde_json::{Value, json};
pub use victoria::Victoria;

pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .into()
}

pub fn now() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64
}

/// From below the ephemeral range, so that no outgoing connection takes it while a broker is down.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let first = 10_000 + (std::process::id() % 40) as u16 * 500;
    (first..32_000)
        .find(|&port| {
            GIVEN.lock().unwrap().insert(port) && TcpListener::bind(("127.0.0.1", port)).is_ok()
        })
        .unwrap()
}

/// Gives a number below its argument. Every run gets the same ones.
pub fn dice() -> impl FnMut(usize) -> usize {
    let mut state = 9308u64;
    move |sides| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % sides
    }
}

/// Tells a scope's threads to end, even when the test panics.
pub struct SetOnDrop<'a>(pub &'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Tries until it works, and fails with the last error.
#[track_caller]
pub fn eventually<T, E: Debug>(mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let began = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) if began.elapsed() > PATIENCE => panic!("gave up waiting: {error:#?}"),
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

/// Looks until what it sees passes the test, and returns that.
#[track_caller]
pub fn until<T: Debug>(mut look: impl FnMut() -> T, passes: impl Fn(&T) -> bool) -> T {
    eventually(|| {
        let seen = look();
        if passes(&seen) { Ok(seen) } else { Err(seen) }
    })
}
