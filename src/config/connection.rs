//! Reads the settings for reaching Kafka and signing in.

use std::path::PathBuf;

use super::choices::Mechanism;
use super::parse::BrokerAddress;
use super::setting::{Declaration, One, Optional, Setting};
use super::settings::*;
use super::sources::Sources;
use crate::kafka::{Connection, Kerberos, Login, OAuthClient, Tls};
use crate::keys::{IdentityFiles, KeyFile};
use crate::secret::Secret;

pub fn read(sources: &mut Sources) -> Connection {
    let servers = sources.get(&KAFKA_SERVER);
    if sources.words(&KAFKA_SERVER.declaration).is_empty() {
        sources.reject(&KAFKA_SERVER, "expected at least one broker");
    }
    let properties = [sources.file_properties(), sources.get(&KAFKA_PROPERTIES)].concat();

    let tls_hints = [&TLS_CA_FILE.declaration, &TLS_CERT_FILE.declaration];
    let sasl_hints = [&SASL_MECHANISM.declaration, &SASL_USERNAME.declaration];
    let uses_tls = read_switch(sources, &TLS_ENABLED, &tls_hints, "SSL", &servers);
    let uses_sasl = read_switch(sources, &SASL_ENABLED, &sasl_hints, "SASL", &servers);
    Connection {
        tls: uses_tls.then(|| read_tls(sources, &properties)),
        login: if uses_sasl {
            read_login(sources, &servers)
        } else {
            None
        },
        sasl_extensions: sources.get(&SASL_OAUTHBEARER_EXTENSIONS),
        servers: servers
            .into_iter()
            .map(|server| server.host_and_port)
            .collect(),
        properties,
    }
}

/// Adds a note if the switch is off, but a hint or a broker's scheme suggests that it should be on.
fn read_switch(
    sources: &mut Sources,
    switch: &Setting<One<bool>>,
    hints: &[&Declaration],
    scheme: &str,
    servers: &[BrokerAddress],
) -> bool {
    let enabled = sources.get(switch);
    if enabled {
        return true;
    }
    let flag = switch.flag();
    if let Some(hint) = hints.iter().find(|hint| sources.has(hint)) {
        sources.note(format!("--{} has no effect without --{flag}", hint.flag));
    } else if servers.iter().any(|server| server.scheme.contains(scheme)) {
        sources.note(format!(
            "{scheme} in a broker's address has no effect without --{flag}"
        ));
    }
    false
}

fn read_tls(sources: &mut Sources, properties: &[(String, String)]) -> Tls {
    let store_password = read_secret(sources, &TLS_STORE_PASSWORD, &TLS_STORE_PASSWORD_FILE);
    let mut ca_password = read_secret(sources, &TLS_CA_PASSWORD, &TLS_CA_PASSWORD_FILE);
    // Java never tries the key store's password on the trust store.
    if ca_password.is_none() && !sources.is_from_command_config(&TLS_CA_FILE) {
        ca_password = store_password.clone();
    }
    let as_a_property = properties
        .iter()
        .rfind(|(key, _)| key == "ssl.key.password");
    let key_password = read_secret(sources, &TLS_KEY_PASSWORD, &TLS_KEY_PASSWORD_FILE)
        .or(as_a_property.map(|(_, password)| Secret::Text(password.clone())));

    let mut file = |setting: &Setting<Optional<PathBuf>>| {
        Some(KeyFile {
            path: sources.get(setting)?,
            setting: sources.place(&setting.declaration),
            store_password: store_password.clone(),
            key_password: key_password.clone(),
        })
    };
    let ca = file(&TLS_CA_FILE).map(|file| KeyFile {
        store_password: ca_password,
        key_password: None,
        ..file
    });
    Tls {
        ca,
        identity: IdentityFiles::of(file(&TLS_CERT_FILE), file(&TLS_KEY_FILE)),
        verify: !sources.get(&TLS_INSECURE_SKIP_TLS_VERIFY),
    }
}

/// The file wins.
fn read_secret(
    sources: &mut Sources,
    text: &Setting<Optional<String>>,
    file: &Setting<Optional<PathBuf>>,
) -> Option<Secret> {
    let in_a_file = sources.get(file).map(Secret::File);
    in_a_file.or(sources.get(text).map(Secret::Text))
}

/// Each arm reads all its settings before it gives up, so that all their errors are reported.
fn read_login(sources: &mut Sources, servers: &[BrokerAddress]) -> Option<Login> {
    match sources.require(&SASL_MECHANISM, &SASL_ENABLED)? {
        Mechanism::Password(mechanism) => {
            let user = sources.require(&SASL_USERNAME, &SASL_ENABLED);
            let password = read_password(sources);
            Some(Login::Password {
                mechanism,
                user: user?,
                password: password?,
            })
        }
        Mechanism::OAuthBearer if sources.is_given(&SASL_OAUTHBEARER_TOKEN_FILE) => {
            let file = sources.get(&SASL_OAUTHBEARER_TOKEN_FILE)?;
            Some(Login::TokenFile(Secret::File(file)))
        }
        Mechanism::OAuthBearer => read_oauth_client(sources).map(Login::OAuthClient),
        Mechanism::AwsIam => {
            // AWS_REGION tells where lagtail runs, which need not be where the brokers do.
            let is_chosen = sources.is_given(&SASL_AWS_REGION)
                && !sources.is_from_its_fallback_variable(&SASL_AWS_REGION);
            let region = match region_of(servers) {
                Some(region) if !is_chosen => region,
                _ => sources.require(&SASL_AWS_REGION, &SASL_ENABLED)?,
            };
            Some(Login::AwsIam { region })
        }
        Mechanism::Gcp | Mechanism::Azure if !sources.get(&TLS_ENABLED) => {
            sources.reject(
                &SASL_MECHANISM,
                "needs --tls.enabled, or anyone on the way could use its token",
            );
            None
        }
        Mechanism::Gcp => Some(Login::Gcp {
            principal: sources.get(&SASL_USERNAME),
        }),
        Mechanism::Azure => {
            let (namespace, _port) = servers.first()?.host_and_port.rsplit_once(':')?;
            Some(Login::Azure {
                namespace: namespace.into(),
            })
        }
        Mechanism::Kerberos if cfg!(feature = "kerberos") => {
            read_kerberos(sources).map(Login::Kerberos)
        }
        Mechanism::Kerberos => {
            sources.reject(
                &SASL_MECHANISM,
                "this build has no Kerberos; install lagtail with --features kerberos",
            );
            None
        }
    }
}

fn read_oauth_client(sources: &mut Sources) -> Option<OAuthClient> {
    let url = sources.require(&SASL_OAUTHBEARER_TOKEN_URL, &SASL_ENABLED);
    let id = sources.require(&SASL_USERNAME, &SASL_ENABLED);
    let secret = read_password(sources);
    let ca = sources.get(&SASL_OAUTHBEARER_CA_FILE).map(|path| KeyFile {
        path,
        setting: sources.place(&SASL_OAUTHBEARER_CA_FILE.declaration),
        store_password: read_secret(
            sources,
            &SASL_OAUTHBEARER_CA_PASSWORD,
            &SASL_OAUTHBEARER_CA_PASSWORD_FILE,
        ),
        key_password: None,
    });
    Some(OAuthClient {
        scopes: sources.get(&SASL_OAUTHBEARER_SCOPES),
        ca_certificates: sources.get(&SASL_OAUTHBEARER_CA_PEM).unwrap_or_default(),
        ca,
        url: url?,
        id: id?,
        secret: secret?,
    })
}

fn read_password(sources: &mut Sources) -> Option<Secret> {
    if !sources.is_given(&SASL_PASSWORD_FILE) {
        sources.require(&SASL_PASSWORD, &SASL_ENABLED)?;
    }
    read_secret(sources, &SASL_PASSWORD, &SASL_PASSWORD_FILE)
}

/// Java's client too takes the region from an MSK broker's name.
fn region_of(servers: &[BrokerAddress]) -> Option<String> {
    let (before, _) = servers
        .first()?
        .host_and_port
        .split_once(".amazonaws.com")?;
    let (_, region) = before.rsplit_once('.')?;
    Some(region.into())
}

fn read_kerberos(sources: &mut Sources) -> Option<Kerberos> {
    let auth_type = sources.get(&SASL_KERBEROS_AUTH_TYPE);
    let by_keytab = auth_type.as_deref() == Some("keytabAuth");
    let keytab = if by_keytab {
        sources.require(&SASL_KEYTAB_PATH, &SASL_ENABLED)
    } else {
        None
    };

    let mut principal = sources.require(&SASL_USERNAME, &SASL_ENABLED)?;
    if let Some(realm) = sources.get(&SASL_REALM)
        && !principal.contains('@')
    {
        principal = format!("{principal}@{realm}");
    }

    let has_password = sources.is_given(&SASL_PASSWORD) || sources.is_given(&SASL_PASSWORD_FILE);
    Some(Kerberos {
        service: sources.get(&SASL_SERVICE_NAME),
        principal,
        config: sources.get(&SASL_KERBEROS_CONFIG_PATH),
        keytab,
        password: if has_password && !by_keytab {
            read_password(sources)
        } else {
            None
        },
    })
}
