//! What the simulated brokers answer to lagtail's requests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::offsets_log::OffsetsLog;
use super::{BROKERS, COORDINATOR, Kafka, Link, Right, encode};
use crate::core::base::time::{BrokerTime, Now, Span};
use crate::core::base::{Name, OFFSETS_TOPIC, TopicPartition};
use crate::core::cluster::answers::{
    Bounds, Inspection, InspectionOutcome, Lookup, LookupOutcome, RecordTime, TopicSettings,
};
use crate::core::cluster::settings::CoordinatorSettings;
use crate::core::cluster::{Cluster, Partition, Topic};
use crate::core::members::membership::Membership;
use crate::core::partition::states::StatesRequest;
use crate::core::record::member::{GroupType, Member, State};
use crate::core::sources::polled::{ListedGroup, Listing, PolledGroup};
use crate::simulator::client::Protocol;
use crate::simulator::truth::Content;

impl Kafka {
    pub fn link(&self, broker: i32) -> Link {
        self.links[&broker]
    }

    pub fn links(&self) -> [(i32, Link); 3] {
        BROKERS.map(|broker| (broker, self.link(broker)))
    }

    pub fn has_hung(&self, connected_at: BrokerTime) -> bool {
        connected_at < self.connections_hung_at
    }

    pub fn any_broker_answers(&self) -> bool {
        self.links.values().any(|&link| link != Link::Silent)
    }

    pub fn allows(&self, right: Right) -> bool {
        !self.revoked.contains(&right)
    }

    pub fn leader(&self, topic: &str) -> i32 {
        if topic == OFFSETS_TOPIC {
            COORDINATOR
        } else {
            self.topics[topic].leader
        }
    }

    pub fn offsets_log(&self, partition: i32) -> &OffsetsLog {
        &self.storage.offsets_logs[partition as usize]
    }

    pub fn metadata(&self, asked_at: Now) -> Cluster {
        let mut cluster = Cluster {
            seen_at: Some(asked_at),
            id: Some(self.id.into()),
            ..Cluster::default()
        };
        for id in self.links.keys() {
            cluster.brokers.insert(*id, format!("broker-{id}:9092"));
        }

        let mut add_topic = |name: &str, partitions| {
            let leader = Some(self.leader(name));
            let partition = Partition {
                leader,
                preferred_leader: leader,
                replicas: 1,
                in_sync: 1,
            };
            let topic = Topic {
                id: Some(
                    self.topics
                        .get(name)
                        .map_or(encode::topic_id(name), |topic| topic.id),
                ),
                id_is_remembered: false,
                partitions: vec![partition; partitions],
            };
            cluster.topics.insert(name.into(), topic);
        };
        for (name, logs) in &self.truth().topics {
            add_topic(name, logs.len());
        }
        if self.allows(Right::DescribeOffsetsTopic) {
            add_topic(OFFSETS_TOPIC, self.storage.offsets_logs.len());
        } else {
            cluster.denied.insert(OFFSETS_TOPIC.into());
        }
        cluster.index_topics();
        cluster
    }

    pub fn has_topic(&self, name: &str) -> bool {
        name == OFFSETS_TOPIC || self.topics.contains_key(name)
    }

    pub fn bounds(&self, target: &TopicPartition) -> Bounds {
        if &*target.topic == OFFSETS_TOPIC {
            self.offsets_log(target.partition).bounds()
        } else {
            self.storage.bounds(target)
        }
    }

    /// Those that have members or offsets, if they may be listed.
    pub fn group_names(&self) -> BTreeSet<Name> {
        if !self.allows(Right::DescribeGroups) {
            return BTreeSet::new();
        }
        let mut names: BTreeSet<Name> = self.truth().commits.keys().cloned().collect();
        names.retain(|name| !self.storage.all_committed(name).is_empty());
        names.extend(self.groups.keys().cloned());
        names
    }

    pub fn listing(&self) -> Listing {
        let mut listing = Listing::new();
        for name in self.group_names() {
            let membership = self.poll_group(&name).and_then(|it| it.membership);
            let is_kip_848 = membership
                .as_ref()
                .is_some_and(|it| it.group_type == GroupType::Consumer);
            let listed = ListedGroup {
                coordinator: COORDINATOR,
                state: membership.as_ref().and_then(|it| it.state),
                is_kip_848,
                membership: membership.filter(|_| !is_kip_848),
            };
            listing.insert(name, listed);
        }
        listing
    }

    /// As a poll, but without subscriptions.
    pub fn look_at_group(&self, name: &str) -> Option<PolledGroup> {
        let mut group = self.poll_group(name)?;
        let membership = group.membership.as_mut()?;
        let without_its_subscription = |member: &Arc<Member>| {
            Arc::new(Member {
                subscription: None,
                ..Member::clone(member)
            })
        };
        membership.members =
            Vec::from_iter(membership.members.iter().map(without_its_subscription)).into();
        Some(group)
    }

    /// Listing takes a right on the cluster or on each group, and shows only consumers.
    pub fn group_states(&self, request: StatesRequest) -> BTreeMap<Name, State> {
        let may_describe = self.allows(Right::DescribeGroups);
        let mut states = BTreeMap::new();
        for (name, group) in &self.groups {
            let is_shown = if group.protocol == Protocol::Connect {
                may_describe && request == StatesRequest::Describe
            } else {
                may_describe || self.allows(Right::DescribeCluster)
            };
            if is_shown && let Some(state) = group.listed_state() {
                states.insert(name.clone(), state);
            }
        }
        states
    }

    /// `None` if the group may not be described.
    pub fn poll_group(&self, name: &str) -> Option<PolledGroup> {
        if !self.allows(Right::DescribeGroups) {
            return None;
        }
        let offsets = self.storage.all_committed(name);
        let membership = match self.groups.get(name) {
            // librdkafka cannot describe it.
            Some(group) if group.protocol == Protocol::Streams => None,
            Some(group) => Some(group.described()),
            None if offsets.is_empty() => return Some(PolledGroup::default()),
            None => Some(Membership::clone(&Membership::simple())),
        };
        Some(PolledGroup {
            offsets,
            pending: None,
            membership,
            coordinator: Some(COORDINATOR),
        })
    }

    pub fn pending_commits(&self, group: &str) -> Vec<TopicPartition> {
        let own = self.pending_commit.iter().filter(|it| &*it.group == group);
        own.map(|it| it.target.clone()).collect()
    }

    pub fn settings(&self, topic: &str) -> Option<TopicSettings> {
        let topic = &self.topics[topic];
        self.allows(Right::DescribeConfigs)
            .then_some(TopicSettings {
                time_limit: topic.retention,
                size_limit: topic.size_limit,
                ..topic.settings
            })
    }

    /// A group of the newer protocol is configured with the session timeout that its members have.
    pub fn coordinator_settings(&self, brokers: &[i32], groups: &[Name]) -> CoordinatorSettings {
        let mut settings = CoordinatorSettings::default();
        if !self.allows(Right::DescribeConfigs) {
            return settings;
        }
        for &id in brokers {
            let own = settings.brokers.entry(id).or_default();
            own.offsets_retention = Some(Span::from_hours(7 * 24));
            own.delivery_limit = Some(self.delivery_limit);
        }
        for name in groups {
            if let Some((client, _)) = self.groups.get(name).and_then(|group| group.seats().next())
            {
                let own = settings.groups.entry(name.clone()).or_default();
                own.session_timeouts
                    .insert(GroupType::Consumer, client.session_timeout);
            }
        }
        settings
    }

    pub fn broker_log(&self) -> &str {
        &self.storage.broker_log
    }

    /// A broker finds markers and aborted records by their timestamps too.
    pub fn look_up(&self, lookup: &Lookup) -> LookupOutcome {
        let entries = &self.storage.log(&lookup.target).entries;
        let start = self.bounds(&lookup.target).start as usize;
        let is_found = |&index: &usize| {
            entries[index].timestamp >= lookup.time && entries[index].content != Content::Compacted
        };
        match (start..entries.len()).find(is_found) {
            Some(index) => LookupOutcome::Record(RecordTime {
                offset: index as i64,
                timestamp: entries[index].timestamp,
            }),
            None => LookupOutcome::NothingSoNew,
        }
    }

    pub fn inspect(&self, inspection: &Inspection) -> InspectionOutcome {
        if !self.allows(Right::ReadTopics) {
            return InspectionOutcome::Denied;
        }
        let bounds = self.bounds(&inspection.target);
        if !(bounds.start..=bounds.end).contains(&inspection.from) {
            return InspectionOutcome::Failed;
        }
        let entries = &self.storage.log(&inspection.target).entries;
        for offset in inspection.from..bounds.stable {
            let entry = entries[offset as usize];
            if entry.content == Content::Record {
                return InspectionOutcome::Record(RecordTime {
                    offset,
                    timestamp: entry.timestamp,
                });
            }
        }
        InspectionOutcome::NothingBefore(bounds.stable)
    }
}
