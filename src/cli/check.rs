//! `lagtail check`.

use anyhow::{Result, anyhow, ensure};

use super::tables::table;
use super::{Command, direct, print, printable};
use crate::config::ClusterConfig;
use crate::core::humanize::quoted;
use crate::kafka::{Connection, Login};
use crate::monitor::check::{Check, Verdict, rights};

pub fn run(command: &Command, config: ClusterConfig) -> Result<()> {
    let connection = config.connection.clone();
    let monitor = direct::monitor(config);
    let (result, detail) = match direct::read_the_log(&monitor, command.timeout) {
        Ok(()) => (Verdict::Works, describe(&connection)),
        Err(problem) => (Verdict::Fails, problem.to_string()),
    };
    let mut checks = vec![Check {
        check: "connect and sign in",
        result,
        detail,
        acl: None,
    }];
    if result == Verdict::Works {
        checks.extend(rights(&monitor).map_err(|why| anyhow!(why))?);
    }

    if command.json {
        print(&serde_json::to_string_pretty(
            &serde_json::json!({ "checks": checks }),
        )?)?;
    } else {
        print(&draw(&checks, &connection))?;
    }
    ensure!(
        checks.iter().all(|check| check.result != Verdict::Fails),
        "a check failed"
    );
    Ok(())
}

fn describe(connection: &Connection) -> String {
    let transport = if connection.tls.is_some() {
        "TLS"
    } else {
        "plaintext"
    };
    match &connection.login {
        Some(Login::Password {
            user, mechanism, ..
        }) => format!("{transport}, as {user}, by {mechanism}"),
        Some(_) => format!("{transport}, by SASL"),
        None => format!("{transport}, without SASL"),
    }
}

fn draw(checks: &[Check], connection: &Connection) -> String {
    let rows = checks
        .iter()
        .map(|row| [row.check, row.result.label(), &row.detail]);
    let mut text = table(&["CHECK", "RESULT", "DETAIL"], rows);

    let acls: Vec<_> = checks
        .iter()
        .filter_map(|check| check.acl.as_ref())
        .collect();
    if !acls.is_empty() {
        text += "\nTo grant what is missing:\n";
    }
    let principal = match &connection.login {
        Some(Login::Password { user, .. }) => quoted(user),
        _ => "PRINCIPAL".into(),
    };
    for acl in acls {
        let arguments = printable(&format!("--allow-principal User:{principal} {acl}"));
        text += &format!("  kafka-acls.sh --bootstrap-server BROKER --add {arguments}\n");
    }
    text
}
