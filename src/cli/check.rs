//! `lagtail check`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::tables::table;
use super::{Command, direct, print, printable};
use crate::config::ClusterConfig;
use crate::core::base::humanize::quoted;
use crate::kafka::{Connection, Login};
use crate::monitor::check::{Check, Verdict, rights};

/// A check, and the cluster that it is of where clusters have names.
#[derive(Serialize)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<String>,
    #[serde(flatten)]
    check: Check,
}

pub fn run(command: &Command, clusters: Vec<ClusterConfig>) -> Result<()> {
    let mut rows = Vec::new();
    for config in clusters {
        let checks = check(&config, command.timeout);
        if !command.json {
            if let Some(name) = &config.name {
                let gap = if rows.is_empty() { "" } else { "\n" };
                print(&format!("{gap}Cluster {name}"))?;
            }
            print(&draw(&checks, &config.connection))?;
        }
        rows.extend(checks.into_iter().map(|check| Row {
            cluster: config.name.clone(),
            check,
        }));
    }

    if command.json {
        print(&serde_json::to_string_pretty(
            &serde_json::json!({ "checks": rows }),
        )?)?;
    }
    ensure!(
        rows.iter().all(|row| row.check.result != Verdict::Fails),
        "a check failed"
    );
    Ok(())
}

fn check(config: &ClusterConfig, timeout: Duration) -> Vec<Check> {
    let monitor = direct::monitor(config);
    let outcome = direct::read_the_log(&monitor, timeout)
        .map_err(|problem| problem.to_string())
        .and_then(|()| rights(&monitor));
    let (result, detail, more) = match outcome {
        Ok(checks) => (Verdict::Works, describe(&config.connection), checks),
        Err(problem) => (Verdict::Fails, problem, Vec::new()),
    };
    let mut checks = vec![Check {
        check: "connect and sign in",
        result,
        detail,
        acl: None,
    }];
    checks.extend(more);
    checks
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
