//! Certificates and private keys, from whatever format they are kept in. They stay in memory.

mod ffi;
mod formats;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use ffi::trust_issuing_cas;
pub use formats::tidy_pem;
use openssl::asn1::Asn1Time;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;

use self::formats::{Contents, Passwords};
use crate::secret::Secret;

/// A file of certificates or keys. Each error begins with its setting and its path.
#[derive(Clone)]
pub struct KeyFile {
    /// The flag or key that names it.
    pub setting: String,
    pub path: PathBuf,
    pub store_password: Option<Secret>,
    pub key_password: Option<Secret>,
}

/// The files of a certificate and its key, which may be one and the same.
#[derive(Clone)]
pub struct IdentityFiles {
    pub certificate: KeyFile,
    pub key: KeyFile,
}

/// A certificate, its issuers and its key.
pub struct Identity {
    pub certificate: X509,
    pub issuers: Vec<X509>,
    pub key: PKey<Private>,
}

impl KeyFile {
    pub fn certificates(&self) -> Result<Vec<X509>, String> {
        let certificates = self.open(false)?.certificates;
        if certificates.is_empty() {
            return Err(self.blame("it holds no certificate"));
        }
        Ok(certificates)
    }

    /// A bundle of CAs is of use while any of them is valid.
    pub fn check_as_authorities(&self) -> Result<(), String> {
        let mut faults = Vec::new();
        for certificate in self.certificates()? {
            match check_dates(&certificate) {
                Ok(()) => return Ok(()),
                Err(why) => faults.push(why),
            }
        }
        Err(self.blame(&faults[0]))
    }

    /// This file, and those of its passwords.
    pub fn paths(&self) -> Vec<PathBuf> {
        let passwords = [&self.store_password, &self.key_password];
        let mut paths = vec![self.path.clone()];
        paths.extend(
            passwords
                .into_iter()
                .flatten()
                .filter_map(Secret::file)
                .cloned(),
        );
        paths
    }

    fn open(&self, wants_key: bool) -> Result<Contents, String> {
        // Most stores have one password for both.
        let store = reveal(self.store_password.as_ref().or(self.key_password.as_ref()))?;
        let key = reveal(self.key_password.as_ref().or(self.store_password.as_ref()))?;
        let passwords = Passwords {
            store: &store,
            key: wants_key.then_some(&key),
        };
        let bytes =
            crate::files::read(&self.path).map_err(|error| self.blame(&error.to_string()))?;
        formats::read(&bytes, &passwords).map_err(|why| self.blame(&why))
    }

    fn blame(&self, why: &str) -> String {
        format!(
            "{}: cannot use {}: {why}",
            self.setting,
            self.path.display()
        )
    }
}

impl IdentityFiles {
    /// Where only one file is given, it must hold both.
    pub fn of(certificate: Option<KeyFile>, key: Option<KeyFile>) -> Option<Self> {
        Some(Self {
            certificate: certificate.clone().or(key.clone())?,
            key: key.or(certificate)?,
        })
    }

    pub fn load(&self) -> Result<Identity, String> {
        let Contents { certificates, key } = self.key.open(true)?;
        let key = key.ok_or_else(|| self.key.blame("it holds no private key"))?;
        let is_one_file = self.certificate.path == self.key.path;
        let mut issuers = if is_one_file && !certificates.is_empty() {
            certificates
        } else {
            self.certificate.certificates()?
        };

        let is_of_the_key = |certificate: &X509| {
            certificate
                .public_key()
                .is_ok_and(|own| own.public_eq(&key))
        };
        let Some(position) = issuers.iter().position(is_of_the_key) else {
            let certificate = self.certificate.path.display();
            let why = format!("it is not the key of the certificate in {certificate}");
            return Err(self.key.blame(&why));
        };
        Ok(Identity {
            certificate: issuers.remove(position),
            issuers,
            key,
        })
    }

    pub fn check(&self) -> Result<(), String> {
        check_dates(&self.load()?.certificate).map_err(|why| self.certificate.blame(&why))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        [self.certificate.paths(), self.key.paths()].concat()
    }
}

fn reveal(password: Option<&Secret>) -> Result<String, String> {
    password.map_or(Ok(String::new()), Secret::reveal)
}

fn check_dates(certificate: &X509) -> Result<(), String> {
    let now = Asn1Time::days_from_now(0).map_err(|error| error.to_string())?;
    let (first, last) = (certificate.not_before(), certificate.not_after());
    if last < now {
        Err(format!("the certificate expired on {last}"))
    } else if first > now {
        Err(format!("the certificate is not valid before {first}"))
    } else {
        Ok(())
    }
}
