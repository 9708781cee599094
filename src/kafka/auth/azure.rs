//! The token for Event Hubs: an access token from Entra ID, sent unchanged.

use std::env;
use std::sync::Arc;

use anyhow::{Context, Result};
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::headers::Headers;
use azure_core::http::{AsyncRawResponse, ClientOptions, HttpClient, Request, Transport};
use azure_identity::{
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};
use bytes::Bytes;

use super::Token;
use super::transport::{send, wait_for};
use crate::core::base::time::WallTime;

/// A pod that has a workload identity never signs in as its node. `namespace` is a host name.
pub fn token(namespace: &str) -> Result<Token> {
    if env::var_os("AZURE_FEDERATED_TOKEN_FILE").is_some() {
        of_the_workload(namespace).context("no token for the Azure workload identity")
    } else {
        of_the_machine(namespace, env::var("AZURE_CLIENT_ID").ok(), Sender(send))
            .context("no token for the Azure managed identity")
    }
}

fn of_the_workload(namespace: &str) -> Result<Token> {
    let mut options = WorkloadIdentityCredentialOptions::default();
    options.credential_options.client_options = Sender(send).into_options();
    ask(&*WorkloadIdentityCredential::new(Some(options))?, namespace)
}

fn of_the_machine(namespace: &str, client_id: Option<String>, sender: Sender) -> Result<Token> {
    let options = ManagedIdentityCredentialOptions {
        user_assigned_id: client_id.map(UserAssignedId::ClientId),
        client_options: sender.into_options(),
    };
    ask(&*ManagedIdentityCredential::new(Some(options))?, namespace)
}

fn ask(credential: &dyn TokenCredential, namespace: &str) -> Result<Token> {
    let scope = format!("https://{namespace}/.default");
    let access = wait_for(credential.get_token(&[&scope], None))?;
    Ok(Token {
        text: access.token.secret().into(),
        expires_at: WallTime::from_unix_millis(access.expires_on.unix_timestamp() * 1000),
    })
}

/// Stands in for the library's own HTTP client, which would bring a second TLS library.
#[derive(Debug)]
struct Sender(fn(http::Request<Bytes>) -> Result<http::Response<Bytes>>);

impl Sender {
    fn into_options(self) -> ClientOptions {
        ClientOptions {
            transport: Some(Transport::new(Arc::new(self))),
            ..ClientOptions::default()
        }
    }

    fn send(&self, request: &Request) -> Result<AsyncRawResponse> {
        let mut plain = http::Request::builder()
            .method(request.method().as_str())
            .uri(request.url().as_str());
        for (name, value) in request.headers().iter() {
            plain = plain.header(name.as_str(), value.as_str());
        }
        let (head, body) = self.0(plain.body(request.body().into())?)?.into_parts();
        Ok(AsyncRawResponse::from_bytes(
            head.status.as_u16().into(),
            Headers::new(),
            body,
        ))
    }
}

#[async_trait::async_trait]
impl HttpClient for Sender {
    async fn execute_request(&self, request: &Request) -> azure_core::Result<AsyncRawResponse> {
        self.send(request)
            .map_err(|error| azure_core::Error::with_message(ErrorKind::Other, error.to_string()))
    }
}

/// The address of a virtual machine's metadata service is fixed, so this opens no socket.
#[test]
fn a_virtual_machine_asks_its_metadata_service() {
    let service = Sender(|request| {
        assert_eq!(request.uri().path(), "/metadata/identity/oauth2/token");
        assert_eq!(request.headers()["metadata"], "true");
        let query = request.uri().query().unwrap();
        assert!(query.contains("client_id=mine"), "{query}");
        assert!(
            query.contains("resource=https%3A%2F%2Fhub.example"),
            "{query}"
        );
        let reply = r#"{"access_token": "made-up", "expires_on": "4102444800",
            "token_type": "Bearer", "resource": "https://hub.example"}"#;
        Ok(http::Response::new(reply.into()))
    });
    let token = of_the_machine("hub.example", Some("mine".into()), service).unwrap();
    assert_eq!(
        (&*token.text, token.expires_at.unix_millis()),
        ("made-up", 4_102_444_800_000)
    );
}
