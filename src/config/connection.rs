//! How to reach Kafka and sign in.

use std::path::PathBuf;

use super::parse;
use super::sources::Sources;

#[derive(Clone)]
pub struct Connection {
    pub servers: Vec<String>,
    pub properties: Vec<(String, String)>,
    pub tls: Option<Tls>,
    pub login: Option<Login>,
}

#[derive(Clone)]
pub struct Tls {
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub verify: bool,
}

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
            Self::File(path) => std::fs::read_to_string(path)
                .map(|text| {
                    text.trim_start_matches('\u{feff}')
                        .trim_end_matches(['\r', '\n'])
                        .to_owned()
                })
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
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
    pub fn read(sources: &mut Sources, notes: &mut Vec<String>) -> Self {
        let written = sources.words("kafka.server");
        let servers = sources.each("kafka.server", written.clone(), parse::broker);
        if written.is_empty() {
            sources.reject("kafka.server", "expected at least one broker");
        }
        let properties = sources.each(
            "kafka.properties",
            sources.items("kafka.properties"),
            |text| {
                let (key, value) = parse::pair(text)?;
                crate::kafka::check_property(&key, &value).map(|()| (key, value))
            },
        );
        let mut switched_on = |section: &str, scheme: &str, hints: &[&str]| {
            let flag = format!("{section}.enabled");
            let enabled = sources.get(&flag, parse::switch);
            let in_scheme = |server: &String| {
                server
                    .split_once("://")
                    .is_some_and(|(it, _)| it.to_uppercase().contains(scheme))
            };
            if let Some(hint) = hints.iter().find(|hint| !enabled && sources.is_given(hint)) {
                notes.push(format!("--{hint} has no effect without --{flag}"));
            } else if !enabled && written.iter().any(in_scheme) {
                notes.push(format!(
                    "{scheme} in a broker's address has no effect without --{flag}"
                ));
            }
            enabled
        };
        let tls = switched_on("tls", "SSL", &["tls.ca-file", "tls.cert-file"]);
        let sasl = switched_on("sasl", "SASL", &["sasl.mechanism", "sasl.username"]);
        Self {
            servers,
            properties,
            tls: tls.then(|| read_tls(sources)),
            login: sasl.then(|| read_login(sources)).flatten(),
        }
    }

    /// The files whose change calls for new clients.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self
            .tls
            .iter()
            .flat_map(|tls| [&tls.ca, &tls.cert, &tls.key])
            .flatten()
            .cloned()
            .collect();
        files.extend(
            self.properties
                .iter()
                .filter(|(key, _)| key.ends_with(".location"))
                .map(|(_, path)| path.into()),
        );
        if let Some(Secret::File(path)) = self.login.as_ref().and_then(Login::secret) {
            files.push(path.clone());
        }
        if let Some(Login::Kerberos(kerberos)) = &self.login {
            files.extend(kerberos.keytab.clone());
        }
        files
    }
}

fn read_tls(sources: &mut Sources) -> Tls {
    for (flag, partner) in [
        ("tls.cert-file", "tls.key-file"),
        ("tls.key-file", "tls.cert-file"),
    ] {
        if sources.is_given(flag) && !sources.is_given(partner) {
            sources.reject(flag, format!("needs --{partner} too"));
        }
    }
    let [ca, cert, key] = ["tls.ca-file", "tls.cert-file", "tls.key-file"]
        .map(|it| sources.optional(it, parse::readable_file));
    Tls {
        ca,
        cert,
        key,
        verify: !sources.get("tls.insecure-skip-tls-verify", parse::switch),
    }
}

fn read_login(sources: &mut Sources) -> Option<Login> {
    const MECHANISMS: &[(&str, &str)] = &[
        ("plain", "PLAIN"),
        ("scram-sha256", "SCRAM-SHA-256"),
        ("scram-sha512", "SCRAM-SHA-512"),
        ("oauthbearer", "OAUTHBEARER"),
        ("awsiam", "AWSIAM"),
        ("gssapi", "GSSAPI"),
    ];
    let needed = |sources: &mut Sources, flag: &str| {
        if !sources.is_given(flag) {
            sources.reject("sasl.enabled", format!("needs --{flag}"));
        }
        sources.text(flag)
    };
    let secret = |sources: &mut Sources| match sources.is_given("sasl.password-file") {
        true => sources
            .optional("sasl.password-file", parse::readable_file)
            .map(Secret::File),
        false => needed(sources, "sasl.password").map(Secret::Text),
    };
    needed(sources, "sasl.mechanism")?;
    match sources.optional("sasl.mechanism", |text| {
        parse::one_of(MECHANISMS)(&text.to_lowercase().replace("sha-", "sha"))
    })? {
        "AWSIAM" => Some(Login::AwsIam {
            region: needed(sources, "sasl.aws-region")?,
        }),
        "OAUTHBEARER" if sources.is_given("sasl.oauthbearer-token-file") => Some(Login::TokenFile(
            Secret::File(sources.optional("sasl.oauthbearer-token-file", parse::readable_file)?),
        )),
        "OAUTHBEARER" => {
            let url = needed(sources, "sasl.oauthbearer-token-url");
            let id = needed(sources, "sasl.username");
            let secret = secret(sources);
            Some(Login::OAuthClient {
                url: url?,
                id: id?,
                secret: secret?,
                scopes: sources.words("sasl.oauthbearer-scopes"),
            })
        }
        "GSSAPI" if !cfg!(feature = "kerberos") => {
            sources.reject(
                "sasl.mechanism",
                "this build has no Kerberos; install lagtail with --features kerberos",
            );
            None
        }
        "GSSAPI" => {
            let by_keytab = sources
                .text("sasl.kerberos-auth-type")
                .is_some_and(|it| it == "keytabAuth");
            let keytab = (by_keytab && needed(sources, "sasl.keytab-path").is_some())
                .then(|| sources.optional("sasl.keytab-path", parse::readable_file));
            let by_password = !by_keytab
                && (sources.is_given("sasl.password") || sources.is_given("sasl.password-file"));
            let user = needed(sources, "sasl.username")?;
            let realm = sources.text("sasl.realm").filter(|_| !user.contains('@'));
            Some(Login::Kerberos(Kerberos {
                service: sources.text("sasl.service-name").unwrap_or("kafka".into()),
                principal: realm.map_or(user.clone(), |realm| format!("{user}@{realm}")),
                config: sources.optional("sasl.kerberos-config-path", parse::readable_file),
                keytab: keytab.flatten(),
                password: by_password.then(|| secret(sources)).flatten(),
            }))
        }
        mechanism => {
            let user = needed(sources, "sasl.username");
            let password = secret(sources);
            Some(Login::Password {
                mechanism,
                user: user?,
                password: password?,
            })
        }
    }
}
