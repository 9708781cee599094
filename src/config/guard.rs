//! TLS and basic auth for lagtail's own port, from an exporter-toolkit file or from kafka_exporter's flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use openssl::ssl::SslVersion;

use super::parse;
use super::sources::{Sources, suggestion};
use super::yaml::{Document, Node};

#[derive(Clone, Default)]
pub struct Guard {
    /// The file that this came from, which is read again when it changes.
    pub file: Option<PathBuf>,
    pub tls: Option<ServerTls>,
    /// bcrypt hashes by user name.
    pub users: BTreeMap<String, String>,
    pub headers: http::HeaderMap,
}

#[derive(Clone, Default)]
pub struct ServerTls {
    pub cert: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
    pub client_auth: ClientAuth,
    pub min_version: Option<SslVersion>,
    pub max_version: Option<SslVersion>,
}

#[derive(Clone, Copy, Default)]
pub struct ClientAuth {
    pub requested: bool,
    pub required: bool,
    pub verified: bool,
}

const fn client_auth(requested: bool, required: bool, verified: bool) -> ClientAuth {
    ClientAuth {
        requested,
        required,
        verified,
    }
}

const CLIENT_AUTH: &[(&str, ClientAuth)] = &[
    ("NoClientCert", client_auth(false, false, false)),
    ("RequestClientCert", client_auth(true, false, false)),
    ("RequireAnyClientCert", client_auth(true, true, false)),
    ("VerifyClientCertIfGiven", client_auth(true, false, true)),
    ("RequireAndVerifyClientCert", client_auth(true, true, true)),
];

const TLS_KEYS: &[&str] = &[
    "cert_file",
    "key_file",
    "client_ca_file",
    "client_auth_type",
    "min_version",
    "max_version",
];

impl Guard {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let by_flags = sources.get("server.tls.enabled", parse::switch);
        if let Some(file) = sources.text("web.config.file") {
            if by_flags {
                sources.reject(
                    "server.tls.enabled",
                    "cannot be combined with --web.config.file",
                );
            }
            return Self::from_file(file.as_ref())
                .map_err(|errors| sources.errors.extend(errors))
                .unwrap_or_default();
        }
        if !by_flags {
            return Self::default();
        }
        let mutual = sources.get("server.tls.mutual-auth-enabled", parse::switch);
        let mut file = |flag: &str| {
            if !sources.is_given(flag) {
                sources.reject("server.tls.enabled", format!("needs --{flag}"));
            }
            sources
                .optional(flag, parse::readable_file)
                .unwrap_or_default()
        };
        let cert = file("server.tls.cert-file");
        let key = file("server.tls.key-file");
        let client_ca = mutual.then(|| file("server.tls.ca-file"));
        let client_auth = client_auth(mutual, mutual, mutual);
        Self {
            tls: Some(ServerTls {
                cert,
                key,
                client_ca,
                client_auth,
                ..ServerTls::default()
            }),
            ..Self::default()
        }
    }

    pub fn from_file(file: &Path) -> Result<Self, Vec<String>> {
        let document = Document::read(file).map_err(|error| vec![error])?;
        let mut leaves = Vec::new();
        flatten(&[], &document.root, &mut leaves);
        let mut guard = Self {
            file: Some(file.into()),
            ..Self::default()
        };
        let mut errors = Vec::new();
        for (path, text) in leaves {
            let keys: Vec<&str> = path.iter().map(String::as_str).collect();
            if let Err(why) = guard.set(&keys, text, file.parent().unwrap_or(file)) {
                errors.push(format!("{}: {why}", document.place(&path)));
            }
        }
        let incomplete = guard
            .tls
            .as_ref()
            .filter(|_| errors.is_empty())
            .and_then(|tls| match tls.client_auth {
                _ if tls.cert.as_os_str().is_empty() || tls.key.as_os_str().is_empty() => {
                    Some("needs cert_file and key_file")
                }
                auth if auth.verified && tls.client_ca.is_none() => {
                    Some("this client_auth_type needs client_ca_file")
                }
                auth if !auth.requested && tls.client_ca.is_some() => {
                    Some("client_ca_file needs a client_auth_type")
                }
                _ => None,
            });
        errors.extend(
            incomplete
                .map(|why| format!("{}: {why}", document.place(&["tls_server_config".into()]))),
        );
        if errors.is_empty() {
            Ok(guard)
        } else {
            Err(errors)
        }
    }

    /// `text` is `None` for a list, which no supported key takes.
    fn set(&mut self, keys: &[&str], text: Option<&str>, folder: &Path) -> Result<(), String> {
        let text = text.ok_or("expected a single value".to_owned());
        match keys {
            ["tls_server_config", key] if TLS_KEYS.contains(key) => {
                let tls = self.tls.get_or_insert_default();
                let text = text?;
                let file = || parse::readable_file(&folder.join(text).to_string_lossy());
                let version =
                    parse::one_of(&[("TLS12", SslVersion::TLS1_2), ("TLS13", SslVersion::TLS1_3)]);
                match *key {
                    "cert_file" => tls.cert = file()?,
                    "key_file" => tls.key = file()?,
                    "client_ca_file" => tls.client_ca = Some(file()?),
                    "client_auth_type" => tls.client_auth = parse::one_of(CLIENT_AUTH)(text)?,
                    "min_version" => tls.min_version = Some(version(text)?),
                    _ => tls.max_version = Some(version(text)?),
                }
            }
            ["basic_auth_users", user] => {
                let hash = text?;
                hash.parse::<bcrypt::HashParts>()
                    .map_err(|_| "expected a bcrypt hash")?;
                self.users.insert((*user).into(), hash.into());
            }
            ["http_server_config", "headers", name] => {
                let name: http::HeaderName = name.parse().map_err(|_| "not a header name")?;
                self.headers
                    .insert(name, text?.parse().map_err(|_| "not a header value")?);
            }
            ["http_server_config", "http2"] if text.and_then(parse::switch) == Ok(false) => {}
            _ => {
                let known = TLS_KEYS
                    .iter()
                    .map(|key| format!("tls_server_config.{key}"));
                let near =
                    known.filter(|known| strsim::damerau_levenshtein(known, &keys.join(".")) <= 2);
                return Err(format!(
                    "this key is not supported{}",
                    suggestion(&keys.join("."), near)
                ));
            }
        }
        Ok(())
    }
}

fn flatten<'a>(
    parents: &[String],
    entries: &'a [(String, Node)],
    leaves: &mut Vec<(Vec<String>, Option<&'a str>)>,
) {
    for (key, node) in entries {
        let path = [parents, std::slice::from_ref(key)].concat();
        match node {
            Node::Map(entries) => flatten(&path, entries, leaves),
            Node::Text(text) => leaves.push((path, Some(text))),
            // Skipping a user without a hash could leave the port open to all.
            Node::Null if parents != ["basic_auth_users"] => {}
            _ => leaves.push((path, None)),
        }
    }
}
