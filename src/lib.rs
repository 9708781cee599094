//! lagtail's product is its binary. This library exists so that fuzz targets can reach the
//! decoders.
//!
//! docs/architecture.md is the guide. From the inside out, each part uses only those before it:
//!
//! - `core`: every rule, as plain functions of data and time.
//! - `store`: the core's state, behind locks.
//! - `kafka`: requests and replies. The only user of librdkafka, and it knows no store.
//! - `zookeeper`: a watch on the consumers that register there.
//! - `monitor`: the threads that carry answers from those two to `store`.
//! - `history`: the file in which events and lag outlast a restart.
//! - `metrics`, `report`: the store's views as Prometheus text, and as JSON shapes.
//! - `config`, `web`, `cli`, `app`: settings, routes, commands and wiring.

mod app;
mod cli;
mod clock;
mod config;
mod core;
#[doc(hidden)]
pub mod exercise;
mod files;
mod history;
mod hosts;
mod kafka;
mod keys;
#[cfg(test)]
mod layering;
mod logging;
mod metrics;
mod monitor;
mod reload;
mod report;
mod secret;
#[cfg(test)]
mod simulator;
mod store;
mod web;
mod zookeeper;

#[doc(hidden)]
pub use app::main;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Starts a thread that is never joined. Its log lines name the same cluster as its starter's.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().name(name.into());
    let span = tracing::Span::current();
    thread
        .spawn(move || span.in_scope(work))
        .expect("the system refused a thread");
}
