//! The token for Google's Managed Kafka: an access token, in the shape of a JSON Web Token.

use anyhow::{Context as _, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use reqsign_core::{Context, ProvideCredential};
use reqsign_google::{
    Credential, EnvCredentialProvider, ServiceAccountTokenCredentialProvider,
    VmMetadataCredentialProvider,
};
use serde_json::json;

use super::Token;
use super::transport::{environment, send, wait_for};
use crate::clock;
use crate::core::base::time::WallTime;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const HEADER: &str = r#"{"typ":"JWT","alg":"GOOG_OAUTH2_TOKEN"}"#;

/// `principal` overrides the one that the credentials name.
pub fn token(principal: Option<&str>) -> Result<Token> {
    let context = environment();
    // The library's own chain would sign in as the machine when the file's credentials are refused.
    let from_a_file = wait_for(from_a_file(&context))
        .context("no Google credentials from GOOGLE_APPLICATION_CREDENTIALS")?;
    let is_the_machine = from_a_file.is_none();
    let credential = match from_a_file {
        Some(credential) => credential,
        None => from_the_metadata_server(&context)
            .context("no Google credentials from the metadata server")?,
    };

    let given = principal
        .map(String::from)
        .or(context.env_var("GOOGLE_MANAGED_KAFKA_AUTH_PRINCIPAL"));
    let principal = match given.or(credential.signer_email) {
        Some(principal) => principal,
        None if is_the_machine => email_of_the_machine(&context)?,
        None => anyhow::bail!("the Google credentials name no principal; set --sasl.username"),
    };
    let access = credential.token.context("Google gave no access token")?;
    let expires_at = access.expires_at.context("Google's token has no expiry")?;
    let claims = json!({
        "exp": expires_at.as_second(),
        "iat": clock::now().wall.unix_millis() / 1000,
        "scope": "kafka",
        "sub": principal,
    });
    let parts = [HEADER, &claims.to_string(), &access.access_token];
    Ok(Token {
        text: parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join("."),
        expires_at: WallTime::from_unix_millis(expires_at.as_second() * 1000),
    })
}

/// A service account's key, or an external account for workload identity federation.
async fn from_a_file(context: &Context) -> reqsign_core::Result<Option<Credential>> {
    let file = EnvCredentialProvider::new().with_scope(SCOPE);
    let credential = file.provide_credential(context).await?;
    match credential
        .as_ref()
        .and_then(|it| it.service_account.clone())
    {
        Some(key) => {
            let exchange = ServiceAccountTokenCredentialProvider::new(key).with_scope(SCOPE);
            exchange.provide_credential(context).await
        }
        None => Ok(credential),
    }
}

/// That of the machine, or on GKE the pod's own.
fn from_the_metadata_server(context: &Context) -> Result<Credential> {
    let server = VmMetadataCredentialProvider::new().with_scope(SCOPE);
    wait_for(server.provide_credential(context))?.context("it refused")
}

fn email_of_the_machine(context: &Context) -> Result<String> {
    let host = context.env_var("GCE_METADATA_HOST");
    let host = host.as_deref().unwrap_or("metadata.google.internal");
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/email");
    let request = http::Request::get(url).header("Metadata-Flavor", "Google");
    let reply = send(request.body(Bytes::new())?)?;
    ensure!(
        reply.status().is_success(),
        "Google's metadata server names no principal; set --sasl.username"
    );
    let email = String::from_utf8_lossy(reply.body()).trim().to_owned();
    ensure!(
        !email.ends_with(".svc.id.goog") || email.contains(['/', '@', ':']),
        "GKE names only the pool {email}; annotate the Kubernetes service account with \
         iam.gke.io/return-principal-id-as-email: \"true\""
    );
    Ok(email)
}
