//! TLS and basic auth for lagtail's own port, from an exporter-toolkit file or from flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use openssl::ssl::{SslVersion, cipher_name};

use super::choices::Choice;
use super::parse;
use super::settings::*;
use super::sources::Sources;
use super::yaml::{Document, Node};
use crate::core::base::humanize::suggestion;
use crate::keys::{IdentityFiles, KeyFile};
use crate::secret::Secret;

const TLS_SECTION: &str = "tls_server_config";
const TLS_KEYS: &[&str] = &[
    "cert_file",
    "key_file",
    "client_ca_file",
    "client_auth_type",
    "min_version",
    "max_version",
    "prefer_server_cipher_suites",
    "cipher_suites",
    "curve_preferences",
];

/// Who may use lagtail's port. The default lets everyone in.
#[derive(Clone, Default)]
pub struct WebSecurityConfig {
    /// The file that this came from, which is read again when it changes.
    pub file: Option<PathBuf>,
    pub tls: Option<ServerTls>,
    /// Opens the key and the stores. The exporter-toolkit format has no place for it.
    pub key_password: Option<Secret>,
    /// bcrypt hashes by user name.
    pub users: BTreeMap<String, String>,
    /// Added to every reply.
    pub headers: http::HeaderMap,
    /// Whether HTTP/2 is offered, which takes TLS.
    pub http2: bool,
}

/// The server's certificate, and what it asks of clients'.
#[derive(Clone, Default)]
pub struct ServerTls {
    pub cert: PathBuf,
    pub key: PathBuf,
    pub client_ca: Option<PathBuf>,
    pub client_auth: ClientAuth,
    pub min_version: Option<SslVersion>,
    pub max_version: Option<SslVersion>,
    pub prefers_client_s_suite: bool,
    /// Each of these is empty unless it was chosen.
    pub cipher_suites: Vec<CipherSuite>,
    pub curves: Vec<Curve>,
}

/// By OpenSSL's name.
#[derive(Clone, Copy)]
pub enum CipherSuite {
    Tls12(&'static str),
    Tls13(&'static str),
}

impl CipherSuite {
    /// Takes the standard name, as Go does.
    fn parse(name: &str) -> Result<Self, String> {
        let is_plain = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        let is_sound =
            (name.contains("_AES_") || name.contains("_CHACHA20_")) && !name.contains("_anon_");
        match (is_plain && is_sound).then(|| cipher_name(name)) {
            None | Some("(NONE)") => Err(format!(
                "{name:?} is no safe cipher suite that lagtail knows"
            )),
            Some(suite) if name.contains("_WITH_") => Ok(Self::Tls12(suite)),
            Some(suite) => Ok(Self::Tls13(suite)),
        }
    }
}

/// By OpenSSL's name.
#[derive(Clone, Copy)]
pub struct Curve(pub &'static str);

impl Choice for Curve {
    const WORDS: &[(&str, Self)] = &[
        ("CurveP256", Self("P-256")),
        ("CurveP384", Self("P-384")),
        ("CurveP521", Self("P-521")),
        ("X25519", Self("X25519")),
    ];
}

/// What is asked of a client's certificate.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ClientAuth {
    #[default]
    None,
    Request,
    RequireAny,
    VerifyIfGiven,
    RequireAndVerify,
}

impl ClientAuth {
    pub fn is_requested(self) -> bool {
        self != Self::None
    }

    pub fn is_required(self) -> bool {
        matches!(self, Self::RequireAny | Self::RequireAndVerify)
    }

    pub fn is_verified(self) -> bool {
        matches!(self, Self::VerifyIfGiven | Self::RequireAndVerify)
    }
}

impl Choice for ClientAuth {
    const WORDS: &[(&str, Self)] = &[
        ("NoClientCert", Self::None),
        ("RequestClientCert", Self::Request),
        ("RequireAnyClientCert", Self::RequireAny),
        ("VerifyClientCertIfGiven", Self::VerifyIfGiven),
        ("RequireAndVerifyClientCert", Self::RequireAndVerify),
    ];
}

impl Choice for SslVersion {
    const WORDS: &[(&str, Self)] = &[("TLS12", Self::TLS1_2), ("TLS13", Self::TLS1_3)];
}

impl ServerTls {
    fn from_flags(sources: &mut Sources) -> Self {
        let is_mutual = sources.get(&SERVER_TLS_MUTUAL_AUTH_ENABLED);
        let mut file = |setting| sources.require(setting, &SERVER_TLS_ENABLED);
        let mut tls = Self {
            cert: file(&SERVER_TLS_CERT_FILE).unwrap_or_default(),
            key: file(&SERVER_TLS_KEY_FILE).unwrap_or_default(),
            ..Self::default()
        };
        if is_mutual {
            tls.client_ca = file(&SERVER_TLS_CA_FILE);
            tls.client_auth = ClientAuth::RequireAndVerify;
        }
        tls
    }

    /// `key` is one of `TLS_KEYS`, and paths are relative to `folder`.
    fn set(&mut self, key: &str, text: &str, folder: &Path) -> Result<(), String> {
        let file = || parse::readable_file(&folder.join(text).to_string_lossy());
        match key {
            "cert_file" => self.cert = file()?,
            "key_file" => self.key = file()?,
            "client_ca_file" => self.client_ca = Some(file()?),
            "client_auth_type" => self.client_auth = parse::choice(text)?,
            "min_version" => self.min_version = Some(parse::choice(text)?),
            "prefer_server_cipher_suites" => self.prefers_client_s_suite = !parse::switch(text)?,
            _ => self.max_version = Some(parse::choice(text)?),
        }
        Ok(())
    }

    fn check_complete(&self) -> Result<(), &'static str> {
        if self.cert.as_os_str().is_empty() || self.key.as_os_str().is_empty() {
            Err("needs cert_file and key_file")
        } else if self.client_auth.is_verified() && self.client_ca.is_none() {
            Err("this client_auth_type needs client_ca_file")
        } else if !self.client_auth.is_requested() && self.client_ca.is_some() {
            Err("client_ca_file needs a client_auth_type")
        } else {
            Ok(())
        }
    }
}

impl WebSecurityConfig {
    pub(super) fn read(sources: &mut Sources) -> Self {
        Self {
            key_password: sources.get(&WEB_KEY_PASSWORD_FILE).map(Secret::File),
            ..Self::from_flags_or_file(sources)
        }
    }

    /// Whether whoever gets in has shown who they are.
    pub fn has_a_login(&self) -> bool {
        let demands_a_certificate =
            |tls: &ServerTls| tls.client_auth == ClientAuth::RequireAndVerify;
        !self.users.is_empty() || self.tls.as_ref().is_some_and(demands_a_certificate)
    }

    /// The server's own files, and that of its clients' CAs.
    pub fn key_files(&self) -> Option<(IdentityFiles, Option<KeyFile>)> {
        let tls = self.tls.as_ref()?;
        let file = |path: &PathBuf, flag: &str, key: &str| KeyFile {
            setting: match &self.file {
                Some(file) => format!("{}: {TLS_SECTION}.{key}", file.display()),
                None => format!("--{flag}"),
            },
            path: path.clone(),
            store_password: self.key_password.clone(),
            key_password: None,
        };
        let identity = IdentityFiles {
            certificate: file(&tls.cert, SERVER_TLS_CERT_FILE.flag(), "cert_file"),
            key: file(&tls.key, SERVER_TLS_KEY_FILE.flag(), "key_file"),
        };
        let client_ca = tls.client_ca.as_ref();
        let client_ca =
            client_ca.map(|path| file(path, SERVER_TLS_CA_FILE.flag(), "client_ca_file"));
        Some((identity, client_ca))
    }

    pub(super) fn faults(&self) -> Vec<String> {
        let Some((identity, client_ca)) = self.key_files() else {
            return Vec::new();
        };
        let mut faults = Vec::from_iter(identity.check().err());
        faults.extend(client_ca.and_then(|file| file.check_as_authorities().err()));
        faults
    }

    fn from_flags_or_file(sources: &mut Sources) -> Self {
        let by_flags = sources.get(&SERVER_TLS_ENABLED);
        let Some(file) = sources.get(&WEB_CONFIG_FILE) else {
            return Self {
                tls: by_flags.then(|| ServerTls::from_flags(sources)),
                ..Self::default()
            };
        };

        if by_flags {
            sources.reject(
                &SERVER_TLS_ENABLED,
                "cannot be combined with --web.config.file",
            );
        }
        Self::from_file(file.as_ref()).unwrap_or_else(|errors| {
            sources.add_errors(errors);
            Self::default()
        })
    }

    pub fn from_file(file: &Path) -> Result<Self, Vec<String>> {
        let document = Document::read(file).map_err(|error| vec![error])?;
        let folder = file.parent().unwrap_or(file);
        let mut config = Self {
            file: Some(file.into()),
            ..Self::default()
        };

        let mut errors = Vec::new();
        for (path, node) in leaves(&[], document.root()) {
            let keys: Vec<&str> = path.iter().map(String::as_str).collect();
            if let Err(why) = config.set(&keys, node, folder) {
                errors.push(format!("{}: {why}", document.place(&path)));
            }
        }
        if !errors.is_empty() {
            return Err(errors);
        }

        if let Some(Err(why)) = config.tls.as_ref().map(ServerTls::check_complete) {
            return Err(vec![format!(
                "{}: {why}",
                document.place(&[TLS_SECTION.into()])
            )]);
        }
        Ok(config)
    }

    fn set(&mut self, keys: &[&str], node: &Node, folder: &Path) -> Result<(), String> {
        let text = node.text().ok_or("expected a single value");
        match keys {
            // Skipping a user without a hash could leave the port open to all, so this comes first.
            ["basic_auth_users", user] => {
                let hash = text?;
                hash.parse::<bcrypt::HashParts>()
                    .map_err(|_| "expected a bcrypt hash")?;
                self.users.insert((*user).into(), hash.into());
            }
            _ if matches!(node, Node::Null) => {}
            [TLS_SECTION, "cipher_suites"] => {
                self.tls.get_or_insert_default().cipher_suites = list(node, CipherSuite::parse)?
            }
            [TLS_SECTION, "curve_preferences"] => {
                self.tls.get_or_insert_default().curves = list(node, parse::choice)?
            }
            [TLS_SECTION, key] if TLS_KEYS.contains(key) => {
                self.tls.get_or_insert_default().set(key, text?, folder)?
            }
            ["http_server_config", "headers", name] => {
                let name: http::HeaderName = name.parse().map_err(|_| "not a header name")?;
                let value = text?.parse().map_err(|_| "not a header value")?;
                self.headers.insert(name, value);
            }
            ["http_server_config", "http2"] => self.http2 = parse::switch(text?)?,
            _ => {
                let key = keys.join(".");
                let known = TLS_KEYS
                    .iter()
                    .map(|known| format!("{TLS_SECTION}.{known}"));
                let near = known.filter(|known| strsim::damerau_levenshtein(known, &key) <= 2);
                return Err(format!(
                    "this key is not supported{}",
                    suggestion(&key, near)
                ));
            }
        }
        Ok(())
    }
}

fn list<T>(node: &Node, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    let Node::List(items) = node else {
        return Err("expected a list".into());
    };
    let parse_item = |item: &Node| parse(item.text().ok_or("expected a list of names")?);
    items.iter().map(parse_item).collect()
}

/// Every node that is not a mapping, with the keys that lead to it.
fn leaves<'a>(parents: &[String], entries: &'a [(String, Node)]) -> Vec<(Vec<String>, &'a Node)> {
    let mut found = Vec::new();
    for (key, node) in entries {
        let path = [parents, std::slice::from_ref(key)].concat();
        match node {
            Node::Map(entries) => found.extend(leaves(&path, entries)),
            _ => found.push((path, node)),
        }
    }
    found
}
