//! How to reach Kafka and sign in.

use std::path::PathBuf;

/// All that a client needs to connect to one cluster.
#[derive(Clone)]
pub struct Connection {
    /// As `host:port`.
    pub servers: Vec<String>,
    /// Passed on to librdkafka.
    pub properties: Vec<(String, String)>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
}

/// The files are PEM. Without `ca`, the system's certificates are trusted.
#[derive(Clone)]
pub struct Tls {
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub verify: bool,
}

/// A way to sign in with SASL.
#[derive(Clone)]
pub enum Login {
    Password {
        mechanism: &'static str,
        user: String,
        password: Secret,
    },
    OAuthClient {
        url: String,
        id: String,
        secret: Secret,
        scopes: Vec<String>,
    },
    TokenFile(Secret),
    AwsIam {
        region: String,
    },
    Kerberos(Kerberos),
}

/// With neither a keytab nor a password, the ticket cache must already be filled.
#[derive(Clone)]
pub struct Kerberos {
    pub service: String,
    pub principal: String,
    pub config: Option<PathBuf>,
    pub keytab: Option<PathBuf>,
    pub password: Option<Secret>,
}

/// Has no `Debug` or `Display`, so that it cannot be logged by accident.
#[derive(Clone)]
pub enum Secret {
    Text(String),
    File(PathBuf),
}

impl Secret {
    /// Reads a file anew each time, so that rotation works.
    pub fn reveal(&self) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => {
                let text = std::fs::read_to_string(path)
                    .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                Ok(text
                    .trim_start_matches('\u{feff}')
                    .trim_end_matches(['\r', '\n'])
                    .to_owned())
            }
        }
    }
}

impl Login {
    pub fn secret(&self) -> Option<&Secret> {
        match self {
            Self::Password {
                password: secret, ..
            }
            | Self::OAuthClient { secret, .. }
            | Self::TokenFile(secret) => Some(secret),
            Self::Kerberos(kerberos) => kerberos.password.as_ref(),
            Self::AwsIam { .. } => None,
        }
    }
}

impl Connection {
    pub fn secret(&self) -> Option<&Secret> {
        self.login.as_ref()?.secret()
    }

    /// The files whose change calls for new clients.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let Some(tls) = &self.tls {
            files.extend(
                [&tls.ca, &tls.cert, &tls.key]
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
        }
        for (key, value) in &self.properties {
            if key.ends_with(".location") {
                files.push(value.into());
            }
        }
        if let Some(Secret::File(path)) = self.secret() {
            files.push(path.clone());
        }
        if let Some(Login::Kerberos(kerberos)) = &self.login {
            files.extend(kerberos.keytab.clone());
        }
        files
    }
}
