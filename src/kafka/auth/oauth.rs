//! OAuth 2's client credentials grant.

use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::Value;
use ureq::tls::{Certificate, RootCerts};

use super::Token;
use super::transport::client_trusting;
use crate::clock;
use crate::core::base::percent::escape;
use crate::core::base::time::{Span, WallTime};
use crate::kafka::OAuthClient;

/// For a token that does not say when it expires.
const ASSUMED_LIFETIME: Span = Span::from_mins(5);
const LONGEST_LIFETIME: Span = Span::from_hours(24);

pub fn request(client: &OAuthClient) -> Result<Token> {
    let (id, scope) = (&*client.id, client.scopes.join(" "));
    let secret = &*client.secret.reveal().map_err(Error::msg)?;
    let mut form = vec![("grant_type", "client_credentials")];
    if !scope.is_empty() {
        form.push(("scope", &scope));
    }
    let agent = client_trusting(trusted_cas(client)?, Duration::from_secs(10));
    let post = || agent.post(&client.url);
    let credentials = format!("{}:{}", escape(id), escape(secret));
    let basic = format!("Basic {}", STANDARD.encode(credentials));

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
    let token = body["access_token"]
        .as_str()
        .context("the token server's reply has no access_token")?;
    Ok(dated(token, seconds.map(Span::from_secs)))
}

fn trusted_cas(client: &OAuthClient) -> Result<RootCerts> {
    let mut cas = client.ca_certificates.clone();
    if let Some(file) = &client.ca {
        cas.extend(file.certificates().map_err(Error::msg)?);
    }
    if cas.is_empty() {
        return Ok(RootCerts::PlatformVerifier);
    }
    let mut roots = Vec::new();
    for ca in cas {
        roots.push(Certificate::from_der(&ca.to_der()?).to_owned());
    }
    Ok(roots.into())
}

/// Gives a token its expiry: by its lifetime if that is known, or else by its own claim.
pub fn dated(token: &str, lifetime: Option<Span>) -> Token {
    let now = clock::now().wall;
    let expires_at = match lifetime {
        Some(lifetime) => now + lifetime,
        None => claimed_expiry(token).unwrap_or(now + ASSUMED_LIFETIME),
    };
    Token {
        text: token.into(),
        expires_at: expires_at.min(now + LONGEST_LIFETIME),
    }
}

/// `None` for anything but a JSON Web Token with an `exp` claim.
fn claimed_expiry(token: &str) -> Option<WallTime> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    let seconds = claims["exp"].as_f64()?;
    Some(WallTime::from_unix_millis((seconds * 1000.0) as i64))
}
