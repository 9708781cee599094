//! Reads the settings of topics, brokers and groups that lagtail's figures depend on.

use std::collections::BTreeMap;

use super::ffi::{Config, ResourceKind};
use super::{Client, Code, REQUEST_TIMEOUT};
use crate::core::base::Name;
use crate::core::base::time::Span;
use crate::core::cluster::answers::{SizeLimit, TopicSettings};
use crate::core::cluster::settings::{CoordinatorSettings, GroupSettings};
use crate::core::record::member::GroupType;

const TIERING_KEYS: [&str; 4] = [
    "remote.storage.enable",
    "confluent.tier.enable",
    "redpanda.remote.read",
    "redpanda.remote.write",
];
const RETENTION_KEYS: [&str; 4] = [
    "cleanup.policy",
    "retention.ms",
    "retention.bytes",
    "segment.bytes",
];
const OFFSETS_RETENTION: &str = "offsets.retention.minutes";
/// As a broker names it and the timeouts. A group's own lack the prefix.
const DELIVERY_LIMIT: &str = "group.share.delivery.count.limit";
const SESSION_TIMEOUTS: [(GroupType, &str); 3] = [
    (GroupType::Consumer, "group.consumer.session.timeout.ms"),
    (GroupType::Share, "group.share.session.timeout.ms"),
    (GroupType::Streams, "group.streams.session.timeout.ms"),
];

impl Client {
    /// `None` where a topic's settings cannot be known.
    pub fn topic_storage(
        &self,
        topics: Vec<Name>,
    ) -> Result<BTreeMap<Name, Option<TopicSettings>>, Code> {
        let keys = [&TIERING_KEYS[..], &RETENTION_KEYS].concat();
        let configs = self.configs(ResourceKind::Topic, &topics, &keys)?;
        let mut storage: BTreeMap<_, _> = topics.into_iter().map(|topic| (topic, None)).collect();
        for (topic, config) in configs {
            storage.insert(topic, Some(topic_settings(&config)));
        }
        Ok(storage)
    }

    /// Without the broker if it refuses.
    pub fn broker_settings(&self, id: i32) -> Result<CoordinatorSettings, Code> {
        let mut keys = Vec::from(SESSION_TIMEOUTS.map(|(_, key)| key));
        keys.extend([OFFSETS_RETENTION, DELIVERY_LIMIT]);
        let mut settings = CoordinatorSettings::default();
        for (_, config) in self.configs(ResourceKind::Broker, &[id.to_string().into()], &keys)? {
            settings.brokers.insert(id, group_settings(&config));
        }
        Ok(settings)
    }

    /// Without the groups for which it is refused.
    pub fn group_settings(&self, groups: &[Name]) -> Result<CoordinatorSettings, Code> {
        let mut keys = Vec::from(SESSION_TIMEOUTS.map(|(_, key)| without_prefix(key)));
        keys.push(without_prefix(DELIVERY_LIMIT));
        let mut settings = CoordinatorSettings::default();
        for (name, config) in self.configs(ResourceKind::Group, groups, &keys)? {
            settings.groups.insert(name, group_settings(&config));
        }
        Ok(settings)
    }

    fn configs(
        &self,
        kind: ResourceKind,
        names: &[Name],
        keys: &[&str],
    ) -> Result<Vec<(Name, Config)>, Code> {
        match self
            .describe_configs(kind, names, keys, REQUEST_TIMEOUT)
            .wait()
        {
            // Some managed services lack this request.
            Err(Code::UnsupportedFeature | Code::UnsupportedVersion) => Ok(Vec::new()),
            outcome => outcome,
        }
    }
}

fn without_prefix(key: &str) -> &str {
    key.trim_start_matches("group.")
}

/// `None` for the -1 that stands for no limit.
fn number(config: &Config, key: &str) -> Option<i64> {
    config.get(key)?.parse().ok().filter(|&number| number >= 0)
}

fn topic_settings(config: &Config) -> TopicSettings {
    let policy = config.get("cleanup.policy").map_or("", String::as_str);
    let mut settings = TopicSettings {
        is_tiered: TIERING_KEYS
            .iter()
            .any(|&key| config.get(key).is_some_and(|value| value == "true")),
        is_compacted: policy.contains("compact"),
        segment_bytes: number(config, "segment.bytes").map(i64::unsigned_abs),
        ..TopicSettings::default()
    };
    if policy.contains("delete") {
        // Some tools write the largest number where they mean no limit.
        let limit = |key| number(config, key).filter(|&number| number < i64::MAX);
        settings.time_limit = limit("retention.ms").map(Span::from_millis);
        settings.size_limit =
            limit("retention.bytes")
                .zip(settings.segment_bytes)
                .map(|(bytes, segment_bytes)| SizeLimit {
                    bytes: bytes.unsigned_abs(),
                    segment_bytes,
                });
    }
    settings
}

fn group_settings(config: &Config) -> GroupSettings {
    let under_either_name = |key| number(config, key).or(number(config, without_prefix(key)));
    let mut settings = GroupSettings {
        delivery_limit: under_either_name(DELIVERY_LIMIT),
        offsets_retention: number(config, OFFSETS_RETENTION).map(Span::from_mins),
        ..GroupSettings::default()
    };
    for (group_type, key) in SESSION_TIMEOUTS {
        if let Some(millis) = under_either_name(key) {
            settings
                .session_timeouts
                .insert(group_type, Span::from_millis(millis));
        }
    }
    settings
}

#[test]
fn only_a_topic_that_deletes_has_limits() {
    let settings = |policy: &str, retention: &str| {
        let entries = [("cleanup.policy", policy), ("retention.ms", retention)];
        topic_settings(
            &entries
                .map(|(key, value)| (key.into(), value.into()))
                .into(),
        )
    };
    assert_eq!(
        settings("delete", "60000").time_limit,
        Some(Span::from_mins(1))
    );
    assert_eq!(
        settings("compact,delete", "60000").time_limit,
        Some(Span::from_mins(1))
    );
    assert_eq!(settings("compact", "60000").time_limit, None);
    assert_eq!(settings("delete", "-1").time_limit, None);
    assert_eq!(settings("delete", "9223372036854775807").time_limit, None);
}

#[test]
fn each_vendor_s_tiered_topics_are_recognised() {
    let is_tiered =
        |key: &str, value: &str| topic_settings(&[(key.into(), value.into())].into()).is_tiered;
    assert!(is_tiered("confluent.tier.enable", "true"));
    assert!(is_tiered("redpanda.remote.read", "true"));
    assert!(is_tiered("redpanda.remote.write", "true"));
    assert!(!is_tiered("redpanda.remote.write", "false"));
    assert!(!is_tiered("redpanda.remote.delete", "true"));
}
