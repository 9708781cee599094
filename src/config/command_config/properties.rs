//! Reads a properties file, as Java or librdkafka would.

use std::collections::BTreeMap;
use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};
use java_properties::{LineContent, PropertiesIter};

/// Java's clients know none of these.
const LIBRDKAFKA_KEYS: [&str; 7] = [
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.password",
    "sasl.oauthbearer.client.secret",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
];

pub struct Property {
    pub value: String,
    pub line: usize,
}

/// A key that is given twice has its last value.
pub type Properties = BTreeMap<String, Property>;

pub fn read(path: &Path) -> Result<Properties, String> {
    let name = path.display();
    let bytes = crate::files::read(path).map_err(|error| format!("{name}: {error}"))?;
    // A byte-order mark decides, if there is one.
    let (mut text, _, is_not_unicode) = UTF_8.decode(&bytes);
    if is_not_unicode {
        (text, ..) = WINDOWS_1252.decode(&bytes);
    }

    // The parser's own message can quote a part of a password.
    let located = |line| format!(r"{name}:{line}: a \u is not followed by four hex digits");
    let literal = parse(&text.replace('\\', r"\\")).map_err(located)?;
    // For librdkafka a backslash is just a character.
    let is_librdkafka_s = LIBRDKAFKA_KEYS.iter().any(|&key| literal.contains_key(key))
        && !literal.contains_key("sasl.jaas.config");
    if is_librdkafka_s {
        Ok(literal)
    } else {
        parse(&text).map_err(located)
    }
}

/// Fails with the number of the line.
fn parse(text: &str) -> Result<Properties, usize> {
    let mut properties = Properties::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
        let line = line.map_err(|error| error.line_number().unwrap_or(1))?;
        let number = line.line_number();
        if let LineContent::KVPair(key, value) = line.consume_content() {
            // Kafka trims every value, passwords too.
            let value = value.trim().to_owned();
            properties.insert(
                key.trim().into(),
                Property {
                    value,
                    line: number,
                },
            );
        }
    }
    Ok(properties)
}
