//! lagtail's product is its binary. This library exists so that fuzz targets can reach the
//! decoders.
//!
//! docs/architecture.md is the guide. From the inside out, each part uses only those before it:
//!
//! - `core`: every rule, as plain functions of data and time.
//! - `store`: the core's state, behind locks.
//! - `kafka`: requests and replies. The only user of librdkafka, and it knows no store.
//! - `monitor`: the threads that carry answers from `kafka` to `store`.
//! - `metrics`, `report`: the store's views as Prometheus text, and as JSON shapes.
//! - `config`, `web`, `cli`, `app`: settings, routes, commands and wiring.

mod app;
mod cli;
mod clock;
mod config;
mod core;
#[doc(hidden)]
pub mod exercise;
mod kafka;
#[cfg(test)]
mod layering;
mod logging;
mod metrics;
mod monitor;
mod percent;
mod reload;
mod report;
#[cfg(test)]
mod simulator;
mod store;
mod web;

#[doc(hidden)]
pub use app::main;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Starts a thread that is never joined.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().name(name.into());
    thread.spawn(work).expect("the system refused a thread");
}
