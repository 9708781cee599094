//! Keeps the top level's credentials from a cluster that has other servers.

use std::collections::{BTreeMap, BTreeSet};

use super::{Given, Sources};
use crate::config::parse;
use crate::config::settings::{CREDENTIALS, KAFKA_PROPERTIES, KAFKA_SERVER};

/// librdkafka's properties for signing in begin so.
const SIGNING_IN: [&str; 3] = ["sasl.", "ssl.key", "ssl.certificate."];

impl Sources {
    /// False where either names no servers.
    pub(super) fn has_other_servers_than(&self, top: &Self) -> bool {
        self.is_given(&KAFKA_SERVER)
            && top.is_given(&KAFKA_SERVER)
            && !self.servers().is_subset(&top.servers())
    }

    fn servers(&self) -> BTreeSet<String> {
        let words = self.words(&KAFKA_SERVER.declaration);
        let addresses = words.iter().filter_map(|word| parse::broker(word).ok());
        addresses
            .map(|it| it.host_and_port.to_lowercase())
            .collect()
    }

    /// A cluster that says nothing of SASL gets none of it, since some mechanisms find their own
    /// credentials. One that does may still take the mechanism and the user name.
    pub(super) fn withhold_credentials(
        &mut self,
        defaults: &mut BTreeMap<&'static str, Given>,
        properties: &mut Vec<(String, String)>,
    ) {
        let before = defaults.len();
        let is_sasl = |flag: &str| flag.starts_with("sasl.");
        let has_own_sasl = self.given.keys().any(|flag| is_sasl(flag));
        defaults.retain(|&flag, _| {
            !CREDENTIALS.iter().any(|it| it.flag == flag) && (has_own_sasl || !is_sasl(flag))
        });
        if defaults.len() < before {
            let place = self.place(&KAFKA_SERVER.declaration);
            self.note(format!(
                "{place}: the top level's credentials are for other servers, and are not used here"
            ));
        }

        let is_harmless = |key: &str| !SIGNING_IN.iter().any(|it| key.trim().starts_with(it));
        properties.retain(|(key, _)| is_harmless(key));
        if let Some(passed_on) = defaults.get_mut(KAFKA_PROPERTIES.flag()) {
            passed_on.items.retain(|pair| is_harmless(pair));
        }
    }
}
