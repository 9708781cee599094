//! Signing in to Google's and Azure's Kafka. Mocks give the tokens, and a broker checks their form.

use std::collections::BTreeMap;
use std::process::Command;

use crate::logins::{assert_discreet, assert_follows, is_told, talkative, works};
use crate::secured::pem;
use crate::support::*;
use crate::token_server::{Request, serve, serve_with_tls};

const LIFETIME_SECONDS: i64 = 8;
const PRINCIPAL: &str = "lagtail@project.iam.gserviceaccount.com";
const GOOGLE_S_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

fn signing_in(flags: &[&str]) -> Command {
    let mut command = talkative("MANAGED", flags);
    command
        .args(["--tls.enabled", "--sasl.enabled"])
        .env("SSL_CERT_FILE", pem("ca.crt"));
    command
}

fn grant(issuer: &str) -> (u16, String) {
    let expires_on = now() / 1000 + LIFETIME_SECONDS;
    let reply = json!({
        "access_token": format!("{issuer}-made-up-{}", expires_on + 2),
        "token_type": "Bearer",
        "expires_in": LIFETIME_SECONDS,
        "ext_expires_in": LIFETIME_SECONDS,
        "expires_on": expires_on.to_string(),
        "resource": "",
    });
    (200, reply.to_string())
}

fn refusal() -> (u16, String) {
    (400, json!({"error": "invalid_request"}).to_string())
}

/// The broker has each client sign in again every few seconds.
fn outlasts_its_first_token(command: &mut Command, name: &str) {
    let lagtail = works(command);
    let expired = now() / 1000 + LIFETIME_SECONDS + 3;
    lagtail.shows_that("lagtail_last_refresh_timestamp_seconds", &[], |at| {
        at > Some(expired as f64)
    });
    assert_follows(&lagtail, name);
    assert_discreet(&lagtail, &["made-up", "federated-assertion"]);
}

fn google_s_metadata_server(email: &'static str) -> String {
    serve(move |request| {
        let path = request
            .line()
            .strip_prefix("GET /computeMetadata/v1/instance/service-accounts/default/");
        match path.filter(|_| request.header("metadata-flavor") == Some("Google")) {
            Some("email") => (200, email.into()),
            Some(path) if path == format!("token?scopes={GOOGLE_S_SCOPE}") => grant("google"),
            _ => refusal(),
        }
    })
}

fn form_of(request: &Request) -> BTreeMap<String, String> {
    serde_urlencoded::from_str(&request.body).unwrap_or_default()
}

#[test]
fn google_by_the_metadata_server_and_by_its_java_class() {
    let file = write(
        "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n\
         sasl.login.callback.handler.class=com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler\n\
         sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;",
    );
    let login = |flag: &str, email| {
        let mut command = signing_in(&[flag]);
        command.env("GCE_METADATA_HOST", google_s_metadata_server(email));
        command
    };
    outlasts_its_first_token(
        &mut login(&format!("--command-config={file}"), PRINCIPAL),
        "google",
    );
    is_told(
        &mut login("--sasl.mechanism=gcp", "other@example.com"),
        "refused the login",
    );
    is_told(
        &mut login("--sasl.mechanism=gcp", "project.svc.id.goog"),
        "return-principal-id-as-email",
    );
}

#[test]
fn google_by_workload_identity_federation_and_never_as_the_machine_instead() {
    let exchange = serve(|request| {
        let form = form_of(request);
        let has = |name: &str, value: &str| form.get(name).is_some_and(|it| it == value);
        let is_right = has("subject_token", "federated-assertion") && has("scope", GOOGLE_S_SCOPE);
        if is_right { grant("google") } else { refusal() }
    });
    let login = |assertion| {
        let account = json!({
            "type": "external_account",
            "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/a/providers/b",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": format!("http://{exchange}/v1/token"),
            "credential_source": {"file": write(assertion), "format": {"type": "text"}},
        });
        let mut command = signing_in(&["--sasl.mechanism=gcp", "--sasl.username", PRINCIPAL]);
        command
            .env("GOOGLE_APPLICATION_CREDENTIALS", write(account.to_string()))
            .env("GCE_METADATA_HOST", google_s_metadata_server(PRINCIPAL));
        command
    };
    works(&mut login("federated-assertion"));
    is_told(&mut login("wrong-secret"), "GOOGLE_APPLICATION_CREDENTIALS");
}

#[test]
fn azure_by_workload_identity_and_by_managed_identity() {
    let entra = serve_with_tls(|request| {
        let expected = [
            ("client_assertion", "federated-assertion"),
            (
                "client_assertion_type",
                "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            ),
            ("client_id", "app"),
            ("grant_type", "client_credentials"),
            ("scope", "https://127.0.0.1/.default"),
        ];
        let is_right = request.line() == "POST /tenant/oauth2/v2.0/token"
            && form_of(request)
                == expected
                    .map(|(name, value)| (name.into(), value.into()))
                    .into();
        if is_right { grant("entra") } else { refusal() }
    });
    let identity_service = serve(|request| {
        let is_right = request.header("x-identity-header") == Some("proof")
            && request.line().contains("resource=https%3A%2F%2F127.0.0.1");
        if is_right { grant("entra") } else { refusal() }
    });
    let as_the_machine = || {
        let mut command = signing_in(&["--sasl.mechanism=azure"]);
        command
            .env(
                "IDENTITY_ENDPOINT",
                format!("http://{identity_service}/token"),
            )
            .env("IDENTITY_HEADER", "proof");
        command
    };
    let as_the_workload = |assertion| {
        let mut command = as_the_machine();
        command
            .env("AZURE_AUTHORITY_HOST", format!("https://{entra}/"))
            .env("AZURE_FEDERATED_TOKEN_FILE", write(assertion))
            .envs([("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "app")]);
        command
    };
    works(&mut as_the_machine());
    outlasts_its_first_token(&mut as_the_workload("federated-assertion"), "azure");
    is_told(
        &mut as_the_workload("wrong-secret"),
        "Azure workload identity",
    );
}
