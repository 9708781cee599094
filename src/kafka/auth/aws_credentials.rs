//! Finds AWS credentials. The first source that is configured decides, even if it fails.

use anyhow::{Context as _, Result};
use reqsign_aws_v4::{
    AssumeRoleWithWebIdentityCredentialProvider, Credential, DefaultCredentialProvider,
    ECSCredentialProvider, IMDSv2CredentialProvider, ProcessCredentialProvider,
};
use reqsign_core::{Context, ProvideCredentialDyn};

use super::transport::wait_for;

type Provider<'a> = &'a dyn ProvideCredentialDyn<Credential = Credential>;

/// The library's own chain passes over a failure of the later sources, and so would sign in as the
/// node when the pod's role is refused.
pub fn find_credential(context: &Context) -> Result<Credential> {
    let keys_and_profiles = DefaultCredentialProvider::builder()
        .no_web_identity()
        .no_process()
        .no_ecs()
        .no_imds()
        .build();
    let sources: [(&str, Provider); 5] = [
        ("the AWS profile", &keys_and_profiles),
        (
            "the web identity (IRSA)",
            &AssumeRoleWithWebIdentityCredentialProvider::new(),
        ),
        (
            "the profile's credential_process",
            &ProcessCredentialProvider::new(),
        ),
        (
            "the container's role (Pod Identity or ECS)",
            &ECSCredentialProvider::new(),
        ),
        (
            "the instance's role, as nothing else is configured",
            &IMDSv2CredentialProvider::new(),
        ),
    ];
    for (name, provider) in sources {
        let found = wait_for(provider.provide_credential_dyn(context))
            .with_context(|| format!("no AWS credentials from {name}"))?;
        if let Some(credential) = found {
            return Ok(credential);
        }
    }
    anyhow::bail!("no AWS credentials were found")
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use reqsign_core::{Error, FileRead, HttpSend, StaticEnv};

    use super::*;

    const NODE: (&str, &str) = ("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:1");
    const POD_IDENTITY: [(&str, &str); 2] = [
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "http://127.0.0.1:2/pod",
        ),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "/token"),
    ];
    const IRSA: [(&str, &str); 2] = [
        ("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/lagtail"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "/token"),
    ];

    /// Stands in for the files and for every server, and opens no socket. The node has a role.
    #[derive(Clone, Copy, Debug)]
    struct Cloud {
        admits_the_pod: bool,
    }

    impl FileRead for Cloud {
        async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
            match path {
                "/token" => Ok(b"hunter2".into()),
                _ => Err(Error::unexpected("no such file")
                    .with_source(std::io::Error::from(std::io::ErrorKind::NotFound))),
            }
        }
    }

    impl HttpSend for Cloud {
        async fn http_send(
            &self,
            request: http::Request<Bytes>,
        ) -> reqsign_core::Result<http::Response<Bytes>> {
            let keys = |id: &str| {
                let keys = serde_json::json!({
                    "Code": "Success",
                    "AccessKeyId": id,
                    "SecretAccessKey": "made-up",
                    "Token": "made-up",
                    "Expiration": "2100-01-01T00:00:00Z",
                });
                (200, keys.to_string())
            };
            let (status, body) = match request.uri().path() {
                "/pod" if self.admits_the_pod => keys("POD"),
                "/latest/api/token" | "/latest/meta-data/iam/security-credentials/" => {
                    (200, "node".into())
                }
                "/latest/meta-data/iam/security-credentials/node" => keys("NODE"),
                _ => (403, "AccessDenied".into()),
            };
            let reply = http::Response::builder().status(status).body(body.into());
            Ok(reply.unwrap())
        }
    }

    fn key_id(variables: &[(&str, &str)], admits_the_pod: bool) -> Result<String, String> {
        let variables = variables.iter().chain([&NODE]);
        let environment = StaticEnv {
            home_dir: None,
            envs: variables
                .map(|&(name, value)| (name.into(), value.into()))
                .collect(),
        };
        let cloud = Cloud { admits_the_pod };
        let context = Context::new()
            .with_env(environment)
            .with_file_read(cloud)
            .with_http_send(cloud);
        let found = find_credential(&context).map_err(|error| format!("{error:#}"))?;
        Ok(found.access_key_id)
    }

    #[test]
    fn the_node_s_role_is_only_for_a_pod_without_its_own() {
        assert_eq!(key_id(&[], true), Ok("NODE".into()));
        assert_eq!(key_id(&POD_IDENTITY, true), Ok("POD".into()));
    }

    #[test]
    fn a_refused_role_is_an_error_that_names_its_source() {
        for (variables, source) in [(POD_IDENTITY, "Pod Identity"), (IRSA, "IRSA")] {
            let error = key_id(&variables, false).unwrap_err();
            println!("{error}");
            assert!(
                error.contains(source) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
