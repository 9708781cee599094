//! lagtail's product is its binary. This library exists so that fuzz targets can reach the decoders.
//!
//! Data flows one way: `kafka` writes the state in `core`, and `metrics`, `web` and `cli` read it.
//!
//! - `core`: record decoding, group state, rebalances, lag and status. No I/O.
//! - `kafka`: the tail, the samplers and signing in. The only user of rdkafka.
//! - `metrics`: the catalogue and the exposition.
//! - `report`: the JSON shapes that the API, the page and the commands share.
//! - `web`: routes, the page and TLS. The only user of axum.
//! - `config`, `cli`, `app`, `logging`: wiring.

mod app;
mod cli;
mod clock;
mod config;
mod core;
mod kafka;
mod logging;
mod metrics;
mod report;
mod web;

#[doc(hidden)]
pub use {app::main, core::exercise};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Property tests repeat exactly, so that a failure is never a matter of luck.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(9308);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
