//! From the command line to a running daemon.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::cli::{self, Invocation};
use crate::config::Config;
use crate::core::store::Store;
use crate::kafka::{self, Engine};
use crate::web::{self, Gate};
use crate::{VERSION, clock, logging};

pub fn main() -> ! {
    // A dead worker would leave stale figures that look fresh.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        kafka::exit(70)
    }));
    let Invocation {
        flags,
        file,
        check_only,
        command,
    } = cli::parse();
    let outcome = Config::load(flags, |name| std::env::var(name).ok(), file.as_deref())
        .map_err(|errors| (2, errors));
    let outcome = outcome.and_then(|config| {
        run(config, check_only, command).map_err(|error| (1, vec![format!("{error:#}")]))
    });
    let (status, errors) = outcome.err().unwrap_or_default();
    for error in errors.iter() {
        eprintln!("error: {}", cli::printable(error));
    }
    std::io::stdout().flush().ok();
    kafka::exit(status)
}

fn run(config: Config, check_only: bool, command: Option<cli::Command>) -> Result<()> {
    let gate = Gate::new(config.web.guard.clone())?;
    if check_only || command.is_some() {
        for note in config.notes.iter() {
            eprintln!("note: {note}");
        }
    }
    if check_only {
        println!("The configuration is valid.");
        return Ok(());
    }
    let _tickets = kafka::prepare_kerberos(&config.connection)?;
    // A command's output is its answer, so it logs only when asked to debug.
    if command.is_none() || config.log_level == tracing::Level::DEBUG {
        logging::start(config.log_level, config.log_format);
    }
    if let Some(command) = command {
        return cli::run(command, config);
    }
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .max_blocking_threads(2)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(daemon(config, gate));
    runtime.shutdown_background();
    outcome
}

async fn daemon(config: Config, gate: Arc<Gate>) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let addresses = &config.web.addresses[..];
    let listener = TcpListener::bind(addresses)
        .await
        .with_context(|| format!("cannot listen on {addresses:?}"))?;
    info!(version = VERSION, address = %listener.local_addr()?, "listening");
    for note in config.notes.iter() {
        warn!("{note}");
    }
    let store = Arc::new(Store::new(config.scope, config.rules, clock::now()));
    Engine::new(config.connection, config.reading, store.clone()).start();
    let shutdown = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        info!("shutting down");
    };
    web::serve(
        listener,
        web::router(store, config.metrics, &config.web, gate.clone()),
        gate,
        shutdown,
    )
    .await;
    Ok(())
}
