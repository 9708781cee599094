//! Log output, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// How a line of the log is written.
#[derive(Clone, Copy)]
pub enum LogFormat {
    Logfmt,
    Json,
}

pub fn start(level: Level, format: LogFormat) {
    // Libraries stay silent: their debug lines can hold credentials.
    let registry =
        tracing_subscriber::registry().with(Targets::new().with_target("lagtail", level));
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    match format {
        LogFormat::Json => registry
            .with(
                layer
                    .json()
                    .flatten_event(true)
                    .with_target(false)
                    .with_span_list(false),
            )
            .init(),
        LogFormat::Logfmt => registry
            .with(
                tracing_logfmt::builder()
                    .with_target(false)
                    .with_span_name(false)
                    .with_span_path(false)
                    .layer()
                    .with_writer(std::io::stderr),
            )
            .init(),
    }
}
