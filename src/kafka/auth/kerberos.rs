//! Keeps a Kerberos ticket, by running `kinit`.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;

use crate::config::{Connection, Kerberos, Login};
use crate::kafka::ffi::process::set_variable;

/// Call it before any thread is started. Returns the private folder that holds the ticket cache.
pub fn prepare(connection: &Connection) -> Result<Option<TempDir>> {
    let Some(Login::Kerberos(kerberos)) = &connection.login else {
        return Ok(None);
    };
    for path in kerberos.config.iter() {
        set_variable("KRB5_CONFIG", path);
    }
    if kerberos.keytab.is_none() && kerberos.password.is_none() {
        return Ok(None);
    }
    let folder =
        TempDir::with_prefix("lagtail-").context("Kerberos needs a writable temporary folder")?;
    set_variable("KRB5CCNAME", folder.path().join("tickets"));
    Ok(Some(folder))
}

pub fn renew(kerberos: &Kerberos) -> Result<()> {
    let mut kinit = Command::new("kinit");
    let password = match (&kerberos.keytab, &kerberos.password) {
        (Some(keytab), _) => (kinit.arg("-k").arg("-t").arg(keytab), String::new()).1,
        (None, Some(password)) => password.reveal().map_err(|why| anyhow!(why))?,
        (None, None) => return Ok(()),
    };
    kinit
        .arg(&kerberos.principal)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut child = kinit.spawn().context("cannot run kinit")?;
    // kinit may have ended without reading, and then its own message says why.
    child
        .stdin
        .take()
        .map(|mut input| writeln!(input, "{password}"));
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}
