//! Finds the certificates and the key in a PEM, DER, PKCS12 or JKS file.

use std::sync::LazyLock;

use jks::{KeyStore, KeyStoreError, KeyStoreOptions};
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const JCEKS_MAGIC: [u8; 4] = [0xce, 0xce, 0xce, 0xce];

/// What one file holds.
#[derive(Default)]
pub struct Contents {
    /// If there is a key, its own certificate comes first.
    pub certificates: Vec<X509>,
    pub key: Option<PKey<Private>>,
}

/// Each is empty if none was given.
pub struct Passwords<'a> {
    pub store: &'a str,
    /// `None` where only the certificates are wanted.
    pub key: Option<&'a str>,
}

/// The format is told by the content, since Java's tools write PKCS12 into files named .jks.
pub fn read(bytes: &[u8], passwords: &Passwords) -> Result<Contents, String> {
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    if bytes.starts_with(&JKS_MAGIC) {
        return read_jks(bytes, passwords);
    }
    if bytes.starts_with(&JCEKS_MAGIC) {
        return Err("it is a JCEKS store; convert it to PKCS12 with keytool".into());
    }
    if let Ok(store) = Pkcs12::from_der(bytes) {
        return read_pkcs12(store, passwords.store);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains("-----BEGIN ") {
        read_pem(&text, passwords.key)
    } else {
        read_der(bytes, passwords.key)
    }
}

fn refusal(what: &str, password: &str) -> String {
    if password.is_empty() {
        format!("{what} needs a password")
    } else {
        format!("the password does not open {what}")
    }
}

/// Puts each block's lines as OpenSSL wants them. Java's properties join them with spaces, and
/// pasting from YAML indents them.
pub fn tidy_pem(text: &str) -> String {
    static BLOCK: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----")
            .expect("the pattern is valid")
    });
    let mut tidy = String::new();
    for block in BLOCK.captures_iter(text) {
        // What follows a trusted certificate is its trust settings, which do no harm.
        let label = block[1].trim_start_matches("TRUSTED ");
        let body = &block[2];
        // An old encrypted key has headers, whose lines must stay as they are.
        let lines: Vec<_> = if body.contains(':') {
            body.trim().lines().map(str::trim).collect()
        } else {
            body.split_whitespace().collect()
        };
        let body = lines.join("\n");
        tidy += &format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
    }
    tidy
}

fn read_pem(text: &str, key_password: Option<&str>) -> Result<Contents, String> {
    if text.matches("-----BEGIN ").count() != text.matches("-----END ").count() {
        return Err("a PEM block in it is cut short".into());
    }
    let pem = tidy_pem(text);
    let mut contents = Contents {
        certificates: X509::stack_from_pem(pem.as_bytes())
            .map_err(|_| "a certificate in it is damaged")?,
        key: None,
    };
    if let Some(password) = key_password
        && pem.contains("PRIVATE KEY-----")
    {
        // Without a password given, OpenSSL would ask for one on the terminal.
        let key = PKey::private_key_from_pem_passphrase(pem.as_bytes(), password.as_bytes());
        contents.key = Some(match key {
            Ok(key) => key,
            Err(_) if pem.contains("ENCRYPTED") => return Err(refusal("its key", password)),
            Err(_) => return Err("the key in it is damaged".into()),
        });
    }
    Ok(contents)
}

fn read_der(bytes: &[u8], key_password: Option<&str>) -> Result<Contents, String> {
    if let Ok(certificate) = X509::from_der(bytes) {
        return Ok(Contents {
            certificates: vec![certificate],
            key: None,
        });
    }
    let password = key_password.unwrap_or_default().as_bytes();
    let key = PKey::private_key_from_der(bytes)
        .or_else(|_| PKey::private_key_from_pkcs8_passphrase(bytes, password))
        .map_err(|_| "it is not PEM, DER, PKCS12 or JKS, or is a DER key with another password")?;
    Ok(Contents {
        certificates: Vec::new(),
        key: Some(key),
    })
}

fn read_pkcs12(mut store: Pkcs12, password: &str) -> Result<Contents, String> {
    // Java 8 encrypts certificates with RC2, which only this provider has.
    static LEGACY: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    LazyLock::force(&LEGACY);

    super::ffi::add_a_missing_mac(&mut store, password);
    let parsed = store.parse2(password).map_err(|error| {
        if error.to_string().contains("unsupported") {
            "this PKCS12 store's cipher needs OpenSSL's legacy provider".into()
        } else {
            refusal("this PKCS12 store", password)
        }
    })?;
    let mut certificates = Vec::from_iter(parsed.cert);
    certificates.extend(parsed.ca.into_iter().flatten());
    Ok(Contents {
        certificates,
        key: parsed.pkey,
    })
}

fn read_jks(bytes: &[u8], passwords: &Passwords) -> Result<Contents, String> {
    let mut store = KeyStore::with_options(KeyStoreOptions {
        ordered_aliases: true,
        case_exact_aliases: true,
        ..KeyStoreOptions::default()
    });
    match store.load(bytes, &jks_password(passwords.store)) {
        Ok(()) => {}
        // The store's password only guards against changes, and Java too goes on without one.
        Err(KeyStoreError::InvalidDigest) if passwords.store.is_empty() => {}
        Err(KeyStoreError::InvalidDigest) => {
            return Err(refusal("this JKS store", passwords.store));
        }
        Err(_) => return Err("this JKS store is damaged or cut short".into()),
    }

    let (keys, trusted): (Vec<_>, Vec<_>) = store
        .aliases()
        .into_iter()
        .partition(|alias| store.is_private_key_entry(alias));
    let mut found = Vec::new();
    let mut key = None;
    match (&keys[..], passwords.key) {
        ([alias], Some(password)) => {
            let entry = store
                .get_private_key_entry(alias, &jks_password(password))
                .map_err(|_| refusal("its key", password))?;
            let decoded = PKey::private_key_from_pkcs8(&entry.private_key);
            key = Some(decoded.map_err(|_| "the key in it is damaged")?);
            found = entry.certificate_chain;
        }
        ([_, _, ..], Some(_)) => {
            let names = keys.join(", ");
            return Err(format!("it holds several keys ({names}); keep only one"));
        }
        _ => {
            for alias in &trusted {
                let entry = store.get_trusted_certificate_entry(alias);
                found.extend(entry.ok().map(|entry| entry.certificate));
            }
            // Java trusts a key's own certificate too.
            for alias in &keys {
                let chain = store.get_private_key_entry_certificate_chain(alias);
                found.extend(chain.into_iter().flatten().next());
            }
        }
    }
    let decoded = found.iter().map(|found| X509::from_der(&found.content));
    let certificates: Result<_, _> = decoded.collect();
    Ok(Contents {
        certificates: certificates.map_err(|_| "a certificate in it is damaged")?,
        key,
    })
}

/// The library widens each byte to one of Java's characters. keytool takes only ASCII, but a
/// program can write Latin-1.
fn jks_password(password: &str) -> Vec<u8> {
    password.chars().map(|letter| letter as u8).collect()
}
