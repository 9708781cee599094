//! From the command line to a running daemon.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{info, warn};

use crate::cli::{self, Command, Invocation};
use crate::config::{ClusterConfig, Config};
use crate::history::History;
use crate::monitor::Monitor;
use crate::reload::Reloader;
use crate::web::{self, Served, WebSecurity};
use crate::{VERSION, clock, kafka, logging};

const EXIT_FAILED: i32 = 1;
const EXIT_BAD_CONFIGURATION: i32 = 2;
const EXIT_NOT_DRAINED: i32 = 3;
const EXIT_PANICKED: i32 = 70;

pub fn main() -> ! {
    // A dead worker would leave stale figures that look fresh. A request only reads them.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        if std::thread::current().name() != Some(web::THREAD_NAME) {
            kafka::exit(EXIT_PANICKED)
        }
    }));

    let Invocation {
        flags,
        file,
        check_only,
        command,
    } = cli::parse();
    if let Some(command) = &command {
        command.note_unused(&flags);
    }
    let reloader = file.clone().map(|file| Reloader::new(file, flags.clone()));
    let config = match Config::load(flags, |name| std::env::var(name).ok(), file.as_deref()) {
        Ok(config) => config,
        Err(errors) => finish(EXIT_BAD_CONFIGURATION, &errors),
    };
    if check_only {
        let faults = config.faults_of_keys();
        if !faults.is_empty() {
            finish(EXIT_BAD_CONFIGURATION, &faults);
        }
    }
    match start(config, reloader, check_only, command) {
        Ok(()) => finish(0, &[]),
        Err(error) if error.is::<cli::NotDrained>() => {
            finish(EXIT_NOT_DRAINED, &[error.to_string()])
        }
        Err(error) => finish(EXIT_FAILED, &[format!("{error:#}")]),
    }
}

fn finish(status: i32, errors: &[String]) -> ! {
    for error in errors {
        eprintln!("error: {}", cli::printable(error));
    }
    std::io::stdout().flush().ok();
    kafka::exit(status)
}

fn start(
    config: Config,
    reloader: Option<Reloader>,
    check_only: bool,
    command: Option<Command>,
) -> Result<()> {
    crate::keys::trust_issuing_cas();
    // Each client has a socket and a pipe for each broker, and systemd's soft limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
    let security = WebSecurity::new(config.web.security.clone())?;
    if check_only || command.is_some() {
        for note in &config.notes {
            eprintln!("note: {note}");
        }
    }
    if check_only {
        println!("The configuration is valid.");
        return Ok(());
    }

    let kerberos = config
        .clusters
        .iter()
        .find_map(|cluster| cluster.connection.kerberos());
    let _ticket_cache = kerberos.map(kafka::prepare_kerberos).transpose()?;
    // A command's output is its answer, so it logs only when asked to debug.
    if command.is_none() || config.log_level == tracing::Level::DEBUG {
        logging::start(config.log_level, config.log_format);
    }
    if let Some(command) = command {
        return cli::run(&command, config.clusters);
    }

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .thread_name(web::THREAD_NAME)
        .worker_threads(2)
        // A page, a password check, a scrape and each cluster's history never wait for one another.
        .max_blocking_threads(3 + config.clusters.len())
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(async {
        let shutdown = shutdown_signal()?;
        let addresses = &config.web.addresses[..];
        let listener = TcpListener::bind(addresses)
            .await
            .with_context(|| format!("cannot listen on {addresses:?}"))?;
        run(config, reloader, security, listener, shutdown).await
    });
    runtime.shutdown_background();
    outcome
}

/// Catches the signals from now on, and ends when one comes.
fn shutdown_signal() -> Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        info!("shutting down");
    })
}

/// The daemon: it watches Kafka, and serves what it sees until `shutdown` ends.
async fn run(
    config: Config,
    reloader: Option<Reloader>,
    security: Arc<WebSecurity>,
    listener: TcpListener,
    shutdown: impl Future,
) -> Result<()> {
    info!(version = VERSION, address = %listener.local_addr()?, "listening");
    for note in &config.notes {
        warn!("{note}");
    }

    let clusters: Vec<_> = config.clusters.iter().map(watch).collect();
    if let Some(reloader) = reloader {
        reloader.start(clusters.iter().map(|served| served.store.clone()).collect());
    }

    let router = web::router(&clusters, config.metrics, &config.web, security.clone());
    web::serve(listener, router, security, shutdown).await;
    Ok(())
}

/// Each cluster has its own store, threads and clients, so that none can hold up another.
fn watch(cluster: &ClusterConfig) -> Served {
    let store = Arc::new(cluster.new_store(clock::now()));
    let monitor = Monitor::new(cluster.inputs(), store.clone());
    let _in_its_span = cluster.span().entered();
    let history = cluster
        .history
        .clone()
        .map(|config| History::start(config, store.clone()));
    store.announce_start(clock::now());
    monitor.start();
    Served::new(store, history)
}
