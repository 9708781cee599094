//! The token for MSK IAM: a URL presigned with Signature Version 4.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqsign_aws_v4::Credential;
use reqsign_core::hash::{hex_hmac_sha256, hex_sha256, hmac_sha256};

use super::Token;
use super::aws_credentials::find_credential;
use super::transport::environment;
use crate::core::base::percent::escape;
use crate::core::base::time::{Span, WallTime};
use crate::{VERSION, clock};

const VALID_SECONDS: i64 = 900;

pub fn token(region: &str) -> Result<Token> {
    let credential = find_credential(&environment())?;
    let now = clock::now().wall;
    let host = format!("kafka.{region}.amazonaws.com");
    let request = Presign {
        host: &host,
        path: "/",
        region,
        service: "kafka-cluster",
        seconds: VALID_SECONDS,
    };
    let url = request.url(
        &[("Action", "kafka-cluster:Connect")],
        &credential,
        &hex_sha256(b""),
        now,
    );

    let mut expires_at = now + Span::from_secs(VALID_SECONDS);
    if let Some(credential_ends) = credential.expires_in {
        expires_at = expires_at.min(WallTime::from_unix_millis(
            credential_ends.as_second() * 1000,
        ));
    }
    Ok(Token {
        text: URL_SAFE_NO_PAD.encode(format!("{url}&User-Agent=lagtail%2F{VERSION}")),
        expires_at,
    })
}

/// The fixed parts of a URL that is to be signed.
struct Presign<'a> {
    host: &'a str,
    path: &'a str,
    region: &'a str,
    service: &'a str,
    seconds: i64,
}

impl Presign<'_> {
    fn url(
        &self,
        parameters: &[(&str, &str)],
        credential: &Credential,
        payload_hash: &str,
        now: WallTime,
    ) -> String {
        let Self {
            host,
            path,
            region,
            service,
            seconds,
        } = *self;
        let time = format!("{}Z", clock::format(now)[..19].replace(['-', ':'], ""));
        let scope = [&time[..8], region, service, "aws4_request"];
        let who = format!("{}/{}", credential.access_key_id, scope.join("/"));
        let seconds = seconds.to_string();

        let mut query = parameters.to_vec();
        query.extend([
            ("X-Amz-Algorithm", "AWS4-HMAC-SHA256"),
            ("X-Amz-Credential", &who),
            ("X-Amz-Date", &time),
        ]);
        query.extend([
            ("X-Amz-Expires", &*seconds),
            ("X-Amz-SignedHeaders", "host"),
        ]);
        query.extend(
            credential
                .session_token
                .as_deref()
                .map(|token| ("X-Amz-Security-Token", token)),
        );
        query.sort();
        let query = query
            .iter()
            .map(|(name, value)| format!("{name}={}", escape(value)))
            .collect::<Vec<_>>()
            .join("&");

        let request = format!("GET\n{path}\n{query}\nhost:{host}\n\nhost\n{payload_hash}");
        let signed = format!(
            "AWS4-HMAC-SHA256\n{time}\n{}\n{}",
            scope.join("/"),
            hex_sha256(request.as_bytes())
        );
        let root = format!("AWS4{}", credential.secret_access_key).into_bytes();
        let key = scope
            .iter()
            .fold(root, |key, part| hmac_sha256(&key, part.as_bytes()));
        format!(
            "https://{host}{path}?{query}&X-Amz-Signature={}",
            hex_hmac_sha256(&key, signed.as_bytes())
        )
    }
}

/// The inputs and the signature are those of the worked example in Amazon S3's guide to
/// query-string signing.
#[test]
fn reproduces_the_published_example() {
    let credential = Credential {
        access_key_id: "AKIAIOSFODNN7EXAMPLE".into(),
        secret_access_key: "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY".into(),
        ..Credential::default()
    };
    let host = "examplebucket.s3.amazonaws.com";
    let path = "/test.txt";
    let request = Presign {
        host,
        path,
        region: "us-east-1",
        service: "s3",
        seconds: 86_400,
    };
    let url = request.url(
        &[],
        &credential,
        "UNSIGNED-PAYLOAD",
        clock::parse("2013-05-24T00:00:00Z").unwrap(),
    );
    assert!(
        url.ends_with("Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"),
        "{url}"
    );
}
