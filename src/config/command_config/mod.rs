//! Turns a client.properties file, of Java's or of librdkafka's, into lagtail's own settings.

mod jaas;
mod properties;
mod sasl;
#[cfg(test)]
mod tests;
mod tls;

use std::collections::BTreeMap;
use std::path::Path;

use self::properties::Property;
use super::setting::Setting;
use super::settings::*;
use crate::kafka;

/// Keys that start so bear on security, and so are refused unless they are understood.
const SECURITY: [&str; 4] = ["ssl.", "sasl.", "security.", "config.providers"];
/// Keys that start so are about connecting, and are passed on if librdkafka knows them. The rest
/// tune an application's consuming or producing, and would only hamper lagtail.
const CONNECTING: [&str; 7] = [
    "ssl.",
    "sasl.",
    "client.id",
    "client.rack",
    "broker.",
    "api.version.",
    "socket.",
];
/// Keys that start so only tune how Java does what lagtail does in its own way.
const HARMLESS: [&str; 15] = [
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.min.time.before.relogin",
    "sasl.kerberos.ticket.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "ssl.keymanager.algorithm",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
];

/// What one file comes to.
#[derive(Default)]
pub struct Translation {
    /// By flag: the values, and the file, line and key that they are from.
    pub settings: BTreeMap<&'static str, (Vec<String>, String)>,
    /// For librdkafka.
    pub properties: Vec<(String, String)>,
    pub notes: Vec<String>,
    pub errors: Vec<String>,
}

/// A value, and the file, line and key that it is from.
#[derive(Clone)]
struct Entry {
    value: String,
    place: String,
}

impl Entry {
    fn with_value(&self, value: &str) -> Self {
        Self {
            value: value.into(),
            place: self.place.clone(),
        }
    }
}

/// Takes each key that it understands out of the file's.
struct Translator {
    file: String,
    left: properties::Properties,
    translation: Translation,
}

pub fn read(path: &Path) -> Translation {
    let mut translator = Translator {
        file: path.display().to_string(),
        left: Default::default(),
        translation: Translation::default(),
    };
    match properties::read(path) {
        Ok(properties) => translator.left = properties,
        Err(error) => translator.translation.errors.push(error),
    }

    translator.copy(
        &["bootstrap.servers", "metadata.broker.list"],
        &KAFKA_SERVER,
    );
    let sasl_protocol = translator.read_protocol();
    translator.read_tls();
    translator.read_sasl(sasl_protocol);
    translator.judge_the_rest();
    translator.translation
}

impl Translator {
    /// Takes all these keys. The first that is there wins.
    fn take(&mut self, keys: &[&str]) -> Option<Entry> {
        let mut first = None;
        for key in keys {
            if let Some(Property { value, line }) = self.left.remove(*key) {
                let place = format!("{}:{line}: {key}", self.file);
                first.get_or_insert(Entry { value, place });
            }
        }
        first
    }

    fn set<S>(&mut self, setting: &Setting<S>, entry: Entry) {
        let settings = &mut self.translation.settings;
        let (values, _) = settings
            .entry(setting.flag())
            .or_insert((Vec::new(), entry.place));
        values.push(entry.value);
    }

    fn copy<S>(&mut self, keys: &[&str], setting: &Setting<S>) {
        if let Some(entry) = self.take(keys) {
            self.set(setting, entry);
        }
    }

    fn pass_on(&mut self, key: &str, value: String) {
        self.translation.properties.push((key.into(), value));
    }

    fn refuse(&mut self, entry: &Entry, why: &str) {
        self.translation
            .errors
            .push(format!("{}: {why}", entry.place));
    }

    /// Returns the entry if it calls for SASL.
    fn read_protocol(&mut self) -> Option<Entry> {
        let entry = self.take(&["security.protocol"])?;
        let (uses_tls, uses_sasl) = match entry.value.to_uppercase().as_str() {
            "PLAINTEXT" => (false, false),
            "SSL" => (true, false),
            "SASL_PLAINTEXT" => (false, true),
            "SASL_SSL" => (true, true),
            _ => {
                self.refuse(
                    &entry,
                    "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL",
                );
                return None;
            }
        };
        self.set(&TLS_ENABLED, entry.with_value(&uses_tls.to_string()));
        self.set(&SASL_ENABLED, entry.with_value(&uses_sasl.to_string()));
        uses_sasl.then_some(entry)
    }

    fn judge_the_rest(&mut self) {
        let mut ignored = Vec::new();
        for (key, Property { value, line }) in std::mem::take(&mut self.left) {
            let starts_with = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
            let is_harmless = value.is_empty() || starts_with(&HARMLESS);
            if !is_key(&key) {
                // It may be a piece of a password.
                ignored.push(format!("line {line}"));
            } else if is_harmless {
                ignored.push(key);
            } else if starts_with(&CONNECTING) && kafka::check_property(&key, &value).is_ok() {
                self.pass_on(&key, value);
            } else if starts_with(&SECURITY) {
                let error = format!("{}:{line}: {key}: lagtail cannot honour this", self.file);
                self.translation.errors.push(error);
            } else {
                ignored.push(key);
            }
        }
        if !ignored.is_empty() {
            let note = format!(
                "{}: these have no effect: {}",
                self.file,
                ignored.join(", ")
            );
            self.translation.notes.push(note);
        }
    }
}

fn is_key(text: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let is_dotted = text.contains('.') && text.chars().all(is_plain);
    is_dotted || matches!(text, "acks" | "retries" | "debug")
}
