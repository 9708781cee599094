//! Keeps a Kerberos ticket, by running `kinit`.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use tracing::warn;

use crate::kafka::ffi::process::set_variable;
use crate::kafka::{Connector, Kerberos};

const RENEWAL: Duration = Duration::from_secs(300);

/// Call it before any thread is started. Returns the private folder that holds the ticket cache.
pub fn prepare(kerberos: &Kerberos) -> Result<Option<TempDir>> {
    if let Some(path) = &kerberos.config {
        set_variable("KRB5_CONFIG", path)?;
    }
    if kerberos.keytab.is_none() && kerberos.password.is_none() {
        return Ok(None);
    }
    let folder =
        TempDir::with_prefix("lagtail-").context("Kerberos needs a writable temporary folder")?;
    set_variable("KRB5CCNAME", folder.path().join("tickets"))?;
    Ok(Some(folder))
}

/// Keeps the ticket cache filled. It does nothing for any other way of signing in.
#[derive(Default)]
pub struct Tickets {
    renewed_at: Option<Instant>,
}

impl Tickets {
    /// Fails only if there has never been a ticket, since an old one may have hours left.
    pub fn renew_if_due(
        &mut self,
        connector: &Connector,
        credentials_changed: bool,
    ) -> Result<(), String> {
        let Some(kerberos) = connector.connection().kerberos() else {
            return Ok(());
        };
        let is_due = self.renewed_at.is_none_or(|at| at.elapsed() > RENEWAL);
        if !is_due && !credentials_changed {
            return Ok(());
        }

        if let Err(error) = kinit(kerberos) {
            let why = connector.scrub(&format!("no Kerberos ticket: {error:#}"));
            if self.renewed_at.is_none() {
                return Err(why);
            }
            warn!("{why}");
        }
        self.renewed_at = Some(Instant::now());
        Ok(())
    }
}

fn kinit(kerberos: &Kerberos) -> Result<()> {
    let mut kinit = Command::new("kinit");
    let mut password = String::new();
    if let Some(keytab) = &kerberos.keytab {
        kinit.arg("-k").arg("-t").arg(keytab);
    } else if let Some(secret) = &kerberos.password {
        password = secret.reveal().map_err(|why| anyhow!(why))?;
    } else {
        return Ok(());
    }
    kinit
        .arg(&kerberos.principal)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());

    let mut child = kinit.spawn().context("cannot run kinit")?;
    if let Some(mut input) = child.stdin.take() {
        // kinit may have ended without reading, and then its own message says why.
        writeln!(input, "{password}").ok();
    }
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
