//! OAuth 2's client credentials grant.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::Value;

use super::Token;
use crate::clock;

/// For a token that does not say when it expires.
const ASSUMED_SECONDS: i64 = 300;

pub fn request(url: &str, id: &str, secret: &str, scopes: &[String]) -> Result<Token> {
    let scope = scopes.join(" ");
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend((!scope.is_empty()).then_some(("scope", &*scope)));
    let post = || super::http_client(Duration::from_secs(10)).post(url);
    let basic = format!(
        "Basic {}",
        STANDARD.encode(format!(
            "{}:{}",
            crate::report::escape(id),
            crate::report::escape(secret)
        ))
    );
    // Errors leave the URL out, as it can hold a secret.
    let unreachable = |error| match error {
        ureq::Error::BadUri(_) => anyhow::anyhow!("the token URL is not valid"),
        error => anyhow::anyhow!("cannot reach the token server: {error}"),
    };
    let mut reply = post()
        .header("authorization", basic)
        .send_form(form.clone())
        .map_err(unreachable)?;
    // Servers differ on where they want the credentials.
    if matches!(reply.status().as_u16(), 400 | 401) {
        form.extend([("client_id", id), ("client_secret", secret)]);
        reply = post().send_form(form).map_err(unreachable)?;
    }
    let body: Value = serde_json::from_slice(&reply.body_mut().read_to_vec()?).unwrap_or_default();
    if !reply.status().is_success() {
        bail!(
            "the token server answered {} {}",
            reply.status().as_u16(),
            body["error"].as_str().unwrap_or_default()
        );
    }
    let seconds = body["expires_in"]
        .as_i64()
        .or_else(|| body["expires_in"].as_str()?.parse().ok());
    Ok(dated(
        body["access_token"]
            .as_str()
            .context("the token server's reply has no access_token")?,
        seconds,
    ))
}

pub fn dated(token: &str, seconds_left: Option<i64>) -> Token {
    let claims = token
        .split('.')
        .nth(1)
        .and_then(|claims| URL_SAFE_NO_PAD.decode(claims).ok());
    let claimed =
        claims.and_then(|claims| serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64());
    let after = |seconds: i64| clock::now().saturating_add(seconds.saturating_mul(1000));
    let expires_at = seconds_left
        .map(after)
        .or(claimed.map(|at| (at * 1000.0) as i64));
    Token {
        text: token.into(),
        expires_at: expires_at
            .unwrap_or(after(ASSUMED_SECONDS))
            .min(after(86_400)),
    }
}
