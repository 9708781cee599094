//! Bearer tokens and Kerberos tickets.

mod aws;
mod aws_credentials;
mod azure;
mod gcp;
pub mod kerberos;
mod oauth;
mod transport;

use anyhow::{Result, anyhow, bail};
pub use transport::http_client;

use super::Login;
use crate::core::base::time::WallTime;

/// A bearer token for SASL/OAUTHBEARER.
pub struct Token {
    pub text: String,
    pub expires_at: WallTime,
}

pub fn token(login: Option<&Login>) -> Result<Token> {
    match login {
        Some(Login::OAuthClient(client)) => oauth::request(client),
        Some(Login::TokenFile(file)) => Ok(oauth::dated(
            file.reveal().map_err(|why| anyhow!(why))?.trim(),
            None,
        )),
        Some(Login::AwsIam { region }) => aws::token(region),
        Some(Login::Gcp { principal }) => gcp::token(principal.as_deref()),
        Some(Login::Azure { namespace }) => azure::token(namespace),
        _ => bail!("set --sasl.enabled and --sasl.mechanism=oauthbearer"),
    }
}
