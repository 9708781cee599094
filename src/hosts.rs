//! Aliases for the hosts of Kafka's clients, for readers who may not see those.

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use reqsign_core::hash::hex_hmac_sha256;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::core::record::member::Identity;

/// Two of 100,000 hosts share an alias in one cluster of 50,000.
const ALIAS_DIGITS: usize = 12;

/// What may be an IP address.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}")
});
/// One with dashes for its dots, as in a host name on AWS, with any numbers beside it.
static DASHED_ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| pattern("[0-9]{1,3}(?:[-_][0-9]{1,3}){3,}"));
/// A name in DNS, told from other dotted names by how it ends.
static HOST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let endings = "internal|local|localdomain|lan|corp|svc|cloud|com|net|org|[a-z]{2}";
    pattern(&format!(
        r"(?i)[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:{endings})\b"
    ))
});
/// A Connect worker's id.
static HOST_AND_PORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\w.-]+)(:[0-9]{2,5}:?)$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Clone, Copy, PartialEq)]
pub enum ShowHosts {
    Auto,
    Always,
    Never,
}

/// How one reader gets to see hosts. The default shows them as they are.
#[derive(Clone, Default)]
pub struct Hosts {
    /// There are few enough addresses to try them all, so an alias needs a secret.
    key: Option<Arc<[u8]>>,
}

impl Hosts {
    /// Without a key, the aliases last as long as the process.
    pub fn by_aliases(key: Option<&str>) -> Self {
        let mut random = [0; 32];
        getrandom::fill(&mut random).expect("the system has randomness");
        Self {
            key: Some(key.map_or(&random[..], str::as_bytes).into()),
        }
    }

    pub fn identity(&self, who: &Identity) -> Identity {
        if self.key.is_none() {
            return who.clone();
        }
        Identity {
            member_id: self.id(&who.member_id).into(),
            instance_id: who.instance_id.as_ref().map(|id| self.id(id).into()),
            client_id: self.id(&who.client_id).into(),
            client_host: self.host(&who.client_host).into(),
        }
    }

    /// A report's JSON.
    pub fn write(&self, report: &impl Serialize, out: &mut Vec<u8>) {
        let written = match self.key {
            Some(_) => serde_json::to_writer(out, &self.hide(report)),
            None => serde_json::to_writer(out, report),
        };
        written.expect("a report is plain data");
    }

    pub fn report<T: Serialize + DeserializeOwned>(&self, report: T) -> T {
        match self.key {
            Some(_) => T::deserialize(self.hide(&report)).expect("only texts have changed"),
            None => report,
        }
    }

    /// One of lagtail's own, in which a member reads "CLIENT on HOST" or "instance id ID".
    pub fn sentence(&self, text: &str) -> String {
        if self.key.is_none() {
            return text.into();
        }
        let words = Vec::from_iter(text.split(' '));
        let mut shown = Vec::new();
        for (index, &word) in words.iter().enumerate() {
            let is_a_client =
                matches!(words[index + 1..], ["on", host, ..] if ADDRESS.is_match(host));
            let follows_on = index > 0 && words[index - 1] == "on";
            shown.push(match HOST_AND_PORT.captures(word).filter(|_| follows_on) {
                Some(worker) => self.host(&worker[1]) + &worker[2],
                // A command must keep the exact group and topic.
                None if word.starts_with("--") => word.into(),
                None if is_a_client || words[..index].ends_with(&["instance", "id"]) => {
                    self.id(word)
                }
                None => self.addresses(word),
            });
        }
        shown.join(" ")
    }

    /// By way of its text, since a `Value` would lengthen each `f32`.
    fn hide(&self, report: &impl Serialize) -> Value {
        let text = serde_json::to_vec(report).expect("a report is plain data");
        let mut value = serde_json::from_slice(&text).expect("it is JSON");
        self.hide_under("", &mut value);
        value
    }

    fn hide_under(&self, field: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.hide_under(field, it)),
            Value::Object(_) if field == "labels" => {}
            Value::Object(fields) => {
                let is_a_restart = fields.get("kind").is_some_and(|it| it == "static_restart");
                for (name, value) in fields {
                    let is_an_id = is_a_restart && name == "subject";
                    self.hide_under(if is_an_id { "instance_id" } else { name }, value);
                }
            }
            Value::String(text) => match field {
                "client_host" => *text = self.host(text),
                "worker" => {
                    let (host, port) = text.split_at(text.rfind(':').unwrap_or(text.len()));
                    *text = self.host(host) + port;
                }
                "member_id" | "instance_id" | "client_id" | "broker_reason" => {
                    *text = self.id(text)
                }
                "evidence" | "explanation" | "summary" | "error" => *text = self.sentence(text),
                _ => {}
            },
            _ => {}
        }
    }

    fn host(&self, host: &str) -> String {
        let Some(key) = &self.key else {
            return host.into();
        };
        let digest = hex_hmac_sha256(key, host.trim_matches(['[', ']']).as_bytes());
        format!("host-{}", &digest[..ALIAS_DIGITS])
    }

    /// People often name a client after its host.
    fn id(&self, id: &str) -> String {
        let id = HOST_NAME.replace_all(id, |found: &Captures| self.host(&found[0]));
        let id = DASHED_ADDRESS.replace_all(&id, |found: &Captures| {
            self.host(&found[0].replace(['-', '_'], "."))
        });
        self.addresses(&id)
    }

    fn addresses(&self, text: &str) -> String {
        let hidden = ADDRESS.replace_all(text, |found: &Captures| {
            // What follows an address may be a colon.
            let whole = &found[0];
            let address = [whole, whole.trim_end_matches(':')]
                .into_iter()
                .find(|it| it.parse::<IpAddr>().is_ok());
            address.map_or(whole.into(), |address| {
                self.host(address) + &whole[address.len()..]
            })
        });
        hidden.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEY: Option<&str> = Some("a long and random text");

    /// Each alias becomes an X.
    fn crossed(text: &str) -> String {
        pattern("host-[0-9a-f]{12}").replace_all(text, "X").into()
    }

    #[test]
    fn sentences_lose_their_hosts_and_keep_the_rest() {
        let hosts = Hosts::by_aliases(KEY);
        for (sentence, expected) in [
            (
                "billing-2 on 10.0.3.7 left at 12:00:05.",
                "billing-2 on X left at 12:00:05.",
            ),
            (
                "Its owner is a on 2001:db8:0:0:0:0:0:1.",
                "Its owner is a on X.",
            ),
            (
                "a on [fd00::7], b on 10.0.0.1: 3.5 s",
                "a on [X], b on X: 3.5 s",
            ),
            (
                "faust@web-3.example.com on 10.0.0.1 joined",
                "faust@X on X joined",
            ),
            ("app-300-10-0-3-7 on 10.0.3.7 joined", "app-X on X joined"),
            (
                "The instance id a.corp was taken",
                "The instance id X was taken",
            ),
            (
                "Task 0 failed on connect-2:8083: no route to 10.1.1.1:5432",
                "Task 0 failed on X:8083: no route to X:5432",
            ),
        ] {
            assert_eq!(crossed(&hosts.sentence(sentence)), expected);
            assert_eq!(Hosts::default().sentence(sentence), sentence);
        }
        for sentence in [
            "Its offset on orders.internal-0 went back at 2026-01-02T10:20:30Z.",
            "It stands still on logs-2026-10-12-3.",
            "kafka-consumer-groups.sh --group=app-10.0.0.1 --topic=logs-1-2-3-4:7 --dry-run",
        ] {
            assert_eq!(hosts.sentence(sentence), sentence);
        }
    }

    #[test]
    fn a_host_has_one_alias_everywhere_and_another_under_another_key() {
        let report = json!({
            "name": "group-10.0.3.7",
            "client_host": "10.0.3.7",
            "client_id": "10.0.3.7",
            "worker": "10.0.3.7:8083",
            "events": [{"kind": "static_restart", "subject": "10-0-3-7", "summary": "on 10.0.3.7"}],
        });
        let alias = Hosts::by_aliases(KEY).host("10.0.3.7");
        let shown = Hosts::by_aliases(KEY).report(report.clone()).to_string();
        assert_eq!(shown.matches(&alias).count(), 5, "{shown}");
        assert!(shown.contains("group-10.0.3.7"));

        let [one, other] = [(); 2].map(|()| Hosts::by_aliases(None).host("10.0.3.7"));
        assert!(one != other && one != alias);
    }

    #[test]
    fn ids_that_hold_no_host_stay_as_they_are() {
        for id in [
            "consumer-orders.billing.v1-1",
            "rdkafka-12345678-1234-4123-8123-123456789012",
        ] {
            assert_eq!(Hosts::by_aliases(KEY).id(id), id);
        }
    }
}
