//! How to reach Kafka and sign in.

use std::path::PathBuf;

use openssl::x509::X509;

use crate::keys::{IdentityFiles, KeyFile};
use crate::secret::Secret;

/// All that a client needs to connect to one cluster.
#[derive(Clone)]
pub struct Connection {
    /// As `host:port`.
    pub servers: Vec<String>,
    /// Passed on to librdkafka.
    pub properties: Vec<(String, String)>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
    /// Sent with each bearer token.
    pub sasl_extensions: Vec<(String, String)>,
}

/// Without `ca`, the system's certificates are trusted.
#[derive(Clone)]
pub struct Tls {
    pub ca: Option<KeyFile>,
    pub identity: Option<IdentityFiles>,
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
    OAuthClient(OAuthClient),
    TokenFile(Secret),
    AwsIam {
        region: String,
    },
    Gcp {
        principal: Option<String>,
    },
    Azure {
        /// The host name of the Event Hubs namespace.
        namespace: String,
    },
    Kerberos(Kerberos),
}

/// For the client credentials grant. Without CAs of its own, the system's are trusted.
#[derive(Clone)]
pub struct OAuthClient {
    pub url: String,
    pub id: String,
    pub secret: Secret,
    pub scopes: Vec<String>,
    pub ca: Option<KeyFile>,
    pub ca_certificates: Vec<X509>,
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

impl Kerberos {
    /// A process has one ticket cache and one krb5.conf. The brokers' service name may differ.
    pub fn is_same_identity(&self, other: &Self) -> bool {
        self.principal == other.principal
            && self.config == other.config
            && self.keytab == other.keytab
            && self.password == other.password
    }
}

impl Login {
    pub fn secret(&self) -> Option<&Secret> {
        match self {
            Self::Password {
                password: secret, ..
            }
            | Self::OAuthClient(OAuthClient { secret, .. })
            | Self::TokenFile(secret) => Some(secret),
            Self::Kerberos(kerberos) => kerberos.password.as_ref(),
            Self::AwsIam { .. } | Self::Gcp { .. } | Self::Azure { .. } => None,
        }
    }
}

impl Connection {
    pub fn kerberos(&self) -> Option<&Kerberos> {
        match &self.login {
            Some(Login::Kerberos(kerberos)) => Some(kerberos),
            _ => None,
        }
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.login.as_ref()?.secret()
    }

    /// What is wrong with its certificates and keys.
    pub fn faults_of_keys(&self) -> Vec<String> {
        let cas = self.ca_files().map(KeyFile::check_as_authorities);
        let identity = self.tls.iter().flat_map(|tls| &tls.identity);
        cas.chain(identity.map(IdentityFiles::check))
            .filter_map(Result::err)
            .collect()
    }

    /// For the brokers, and for the token server.
    fn ca_files(&self) -> impl Iterator<Item = &KeyFile> {
        let of_the_token_server = match &self.login {
            Some(Login::OAuthClient(client)) => client.ca.as_ref(),
            _ => None,
        };
        self.tls
            .iter()
            .flat_map(|tls| &tls.ca)
            .chain(of_the_token_server)
    }

    /// The files whose change calls for new clients.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::from_iter(self.ca_files().flat_map(KeyFile::paths));
        if let Some(tls) = &self.tls {
            files.extend(tls.identity.iter().flat_map(IdentityFiles::paths));
        }
        for (key, value) in &self.properties {
            if key.ends_with(".location") {
                files.push(value.into());
            }
        }
        files.extend(self.secret().and_then(Secret::file).cloned());
        if let Some(kerberos) = self.kerberos() {
            files.extend(kerberos.keytab.clone());
        }
        files
    }
}
