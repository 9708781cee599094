//! `lagtail check`.

use anyhow::{Result, anyhow, ensure};

use super::tables::table;
use super::{Command, direct, print, printable};
use crate::config::{Config, Login};
use crate::kafka::check::{Check, Verdict, quoted, rights};

pub fn run(command: &Command, config: Config) -> Result<()> {
    let (principal, login) = match &config.connection.login {
        Some(Login::Password {
            user, mechanism, ..
        }) => (quoted(user), format!("as {user}, by {mechanism}")),
        Some(_) => ("PRINCIPAL".into(), "by SASL".into()),
        None => ("PRINCIPAL".into(), "without SASL".into()),
    };
    let transport = if config.connection.tls.is_some() {
        "TLS"
    } else {
        "plaintext"
    };
    let engine = direct::engine(config);
    engine.start();
    let (result, detail) =
        match direct::wait(&engine.store, command.timeout, || engine.store.is_ready()) {
            Ok(()) => (Verdict::Works, format!("{transport}, {login}")),
            Err(problem) => (Verdict::Fails, problem.to_string()),
        };
    let mut checks = vec![Check {
        check: "connect and sign in",
        result,
        detail,
        acl: None,
    }];
    if result == Verdict::Works {
        checks.extend(rights(&engine).map_err(|why| anyhow!(why))?);
    }
    let mut text = table(
        &["CHECK", "RESULT", "DETAIL"],
        checks
            .iter()
            .map(|it| [it.check, it.result.label(), &it.detail]),
    );
    for (index, acl) in checks
        .iter()
        .filter_map(|check| check.acl.as_ref())
        .enumerate()
    {
        text += if index == 0 {
            "\nTo grant what is missing:\n"
        } else {
            ""
        };
        text += &printable(&format!(
            "  kafka-acls.sh --bootstrap-server BROKER --add --allow-principal User:{principal} {acl}"
        ));
        text += "\n";
    }
    print(&if command.json {
        serde_json::to_string_pretty(&serde_json::json!({ "checks": checks }))?
    } else {
        text
    })?;
    ensure!(
        checks.iter().all(|check| check.result != Verdict::Fails),
        "a check failed"
    );
    Ok(())
}
