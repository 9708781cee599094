//! Log output, on standard error.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::core::base::humanize::{is_unprintable, printable};

/// How a line of the log is written.
#[derive(Clone, Copy)]
pub enum LogFormat {
    Logfmt,
    Json,
}

/// Takes one whole line at a time. Both formats escape only the controls that are ASCII.
struct Escaping(LogFormat);

impl Escaping {
    fn escape(&self, line: &str) -> String {
        let in_json = |letter: char| match is_unprintable(letter) {
            true => format!("\\u{:04x}", u32::from(letter)),
            false => letter.into(),
        };
        match self.0 {
            LogFormat::Logfmt => printable(line),
            LogFormat::Json => line.chars().map(in_json).collect(),
        }
    }
}

impl Write for Escaping {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let escaped = self.escape(String::from_utf8_lossy(line).trim_end_matches('\n')) + "\n";
        io::stderr().write_all(escaped.as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

pub fn start(level: Level, format: LogFormat) {
    // Libraries stay silent: their debug lines can hold credentials.
    let registry =
        tracing_subscriber::registry().with(Targets::new().with_target("lagtail", level));
    let layer = tracing_subscriber::fmt::layer().with_writer(move || Escaping(format));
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
                    .with_writer(move || Escaping(format)),
            )
            .init(),
    }
}
