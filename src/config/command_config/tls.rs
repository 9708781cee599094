//! The keys for TLS.

use super::Translator;
use crate::config::settings::*;
use crate::keys::tidy_pem;

/// Java's keys that hold PEM text, and librdkafka's for the same.
const INLINE: [(&str, &str); 3] = [
    ("ssl.truststore.certificates", "ssl.ca.pem"),
    ("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
    ("ssl.keystore.key", "ssl.key.pem"),
];

impl Translator {
    pub(super) fn read_tls(&mut self) {
        // librdkafka also takes a folder here, or a word for the system's certificates.
        let ca = self.left.get("ssl.ca.location");
        if ca.is_some_and(|ca| ca.value != "probe" && !std::path::Path::new(&ca.value).is_dir()) {
            self.copy(&["ssl.ca.location"], &TLS_CA_FILE);
        }
        self.copy(&["ssl.truststore.location"], &TLS_CA_FILE);
        self.copy(&["ssl.truststore.password"], &TLS_CA_PASSWORD);
        self.copy(
            &["ssl.keystore.location", "ssl.certificate.location"],
            &TLS_CERT_FILE,
        );
        self.copy(&["ssl.keystore.password"], &TLS_STORE_PASSWORD);
        self.copy(&["ssl.key.location"], &TLS_KEY_FILE);

        for (java, librdkafka) in INLINE {
            if let Some(entry) = self.take(&[java, librdkafka]) {
                let pem = tidy_pem(&entry.value);
                if pem.is_empty() {
                    self.refuse(
                        &entry,
                        "expected PEM text; each line but the last must end in a backslash",
                    );
                }
                self.pass_on(librdkafka, pem);
            }
        }
        // A key in a file and one in the text both look for their password here.
        if let Some(entry) = self.take(&["ssl.key.password"]) {
            self.pass_on("ssl.key.password", entry.value);
        }

        self.read_checks();
        self.refuse_what_openssl_lacks();
    }

    fn read_checks(&mut self) {
        let key = "ssl.endpoint.identification.algorithm";
        if let Some(entry) = self.take(&[key]) {
            match entry.value.to_lowercase().as_str() {
                "" | "none" => self.pass_on(key, "none".into()),
                "https" => {}
                _ => self.refuse(&entry, "expected https, or nothing"),
            }
        }
        if let Some(entry) = self.take(&["enable.ssl.certificate.verification"])
            && crate::config::parse::switch(&entry.value) == Ok(false)
        {
            self.set(&TLS_INSECURE_SKIP_TLS_VERIFY, entry.with_value("true"));
        }
    }

    fn refuse_what_openssl_lacks(&mut self) {
        for key in ["ssl.truststore.type", "ssl.keystore.type"] {
            if let Some(entry) = self.take(&[key])
                && !matches!(
                    entry.value.to_uppercase().as_str(),
                    "" | "JKS" | "PKCS12" | "PEM"
                )
            {
                self.refuse(&entry, "lagtail reads only JKS, PKCS12 and PEM stores");
            }
        }
        // This one only sets the newest version, which the broker's choice settles anyway.
        self.take(&["ssl.protocol"]);
        if let Some(entry) = self.take(&["ssl.enabled.protocols"])
            && !entry.value.is_empty()
            && !entry.value.contains("TLSv1.2")
        {
            self.refuse(
                &entry,
                "lagtail cannot rule out TLSv1.2; leave that to the broker",
            );
        }
        // librdkafka's list of OpenSSL's names is passed on.
        let suites = self.left.get("ssl.cipher.suites");
        if suites.is_some_and(|suites| suites.value.starts_with("TLS_"))
            && let Some(entry) = self.take(&["ssl.cipher.suites"])
        {
            self.refuse(
                &entry,
                "lagtail cannot choose ciphers by Java's names; give OpenSSL's",
            );
        }
    }
}
