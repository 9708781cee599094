//! Bearer tokens and Kerberos tickets.

mod aws;
mod aws_credentials;
pub mod kerberos;
mod oauth;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::Login;
use crate::core::base::time::WallTime;

/// A bearer token for SASL/OAUTHBEARER.
pub struct Token {
    pub text: String,
    pub expires_at: WallTime,
}

pub fn token(login: Option<&Login>) -> Result<Token> {
    match login {
        Some(Login::OAuthClient {
            url,
            id,
            secret,
            scopes,
        }) => oauth::request(
            url,
            id,
            &secret.reveal().map_err(|why| anyhow!(why))?,
            scopes,
        ),
        Some(Login::TokenFile(file)) => Ok(oauth::dated(
            file.reveal().map_err(|why| anyhow!(why))?.trim(),
            None,
        )),
        Some(Login::AwsIam { region }) => aws::token(region),
        _ => bail!("set --sasl.enabled and --sasl.mechanism=oauthbearer"),
    }
}

/// An HTTP client that trusts the system's CAs, and leaves the status to the caller.
pub fn http_client(timeout: Duration) -> ureq::Agent {
    let tls = TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(RootCerts::PlatformVerifier)
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_global(Some(timeout))
        .http_status_as_error(false)
        .build()
        .into()
}
