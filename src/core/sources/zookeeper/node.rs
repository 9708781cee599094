//! What the nodes under `/consumers` mean.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::core::base::Name;
use crate::core::base::time::BrokerTime;
use crate::core::cluster::scope::Scope;
use crate::core::record::member::Member;

pub const ROOT: &str = "/consumers";

/// A node was read, or was found to be gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeChange {
    pub path: String,
    pub content: Option<NodeContent>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NodeContent {
    pub data: Vec<u8>,
    pub modified_at: BrokerTime,
    /// How often its data has been set.
    pub version: i32,
}

/// A node that is worth watching. The partitions are as they are spelled in the path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node<'a> {
    Group(&'a str),
    /// The folder of a group's members, or one of its owners.
    MembersFolder(&'a str),
    /// Any other node that only holds others.
    Folder,
    Member {
        group: &'a str,
        id: &'a str,
    },
    Owner {
        group: &'a str,
        topic: &'a str,
        partition: &'a str,
    },
    Offset {
        group: &'a str,
        topic: &'a str,
        partition: &'a str,
    },
}

impl<'a> Node<'a> {
    /// `None` for a node that consumers do not write, or that is filtered out.
    pub fn at(path: &'a str, scope: &Scope) -> Option<Self> {
        let steps: Vec<_> = path.strip_prefix(ROOT)?.split('/').skip(1).collect();
        match steps[..] {
            [group, ..] if !scope.admits_group(group) => None,
            [_, "offsets", topic, ..] if !scope.topics.admits(topic) => None,
            [group] => Some(Self::Group(group)),
            [group, "ids" | "owners"] | [group, "owners", _] => Some(Self::MembersFolder(group)),
            [] | [_, "offsets"] | [_, "offsets", _] => Some(Self::Folder),
            [group, "ids", id] => Some(Self::Member { group, id }),
            [group, "owners", topic, partition] => Some(Self::Owner {
                group,
                topic,
                partition,
            }),
            [group, "offsets", topic, partition] => Some(Self::Offset {
                group,
                topic,
                partition,
            }),
            _ => None,
        }
    }

    pub fn has_children(self) -> bool {
        matches!(self, Self::Group(_) | Self::MembersFolder(_) | Self::Folder)
    }
}

/// The JSON in a member's node.
#[derive(Deserialize)]
struct Subscription {
    /// Each topic or pattern, with its number of threads.
    subscription: BTreeMap<Name, IgnoredAny>,
    pattern: Option<String>,
}

pub(super) fn member(group: &str, id: &str, data: &[u8]) -> Option<Member> {
    let written: Subscription = serde_json::from_slice(data).ok()?;
    let own_part = id
        .strip_prefix(group)
        .and_then(|rest| rest.strip_prefix('_'))
        .unwrap_or(id);
    // The client id is not registered, and defaults to the group's name.
    let mut member = match host_of(own_part) {
        Some(host) => Member::new(id, None, group, host),
        None => Member::new(id, None, own_part, "unknown"),
    };
    if written.pattern.is_none_or(|pattern| pattern == "static") {
        member.subscription = Some(written.subscription.into_keys().collect());
    }
    Some(member)
}

/// Unless `consumer.id` is set, a member calls itself HOST-MILLIS-RANDOM.
fn host_of(id: &str) -> Option<&str> {
    let (rest, _random) = id.rsplit_once('-')?;
    let (host, millis) = rest.rsplit_once('-')?;
    (millis.len() >= 12 && millis.parse::<u64>().is_ok()).then_some(host)
}

/// The node holds the member's id and the number of one of its threads.
pub(super) fn owner(data: &[u8]) -> Option<Name> {
    let (id, thread) = str::from_utf8(data).ok()?.trim().rsplit_once('-')?;
    thread.parse::<u32>().is_ok().then(|| id.into())
}

pub(super) fn offset(data: &[u8]) -> Option<i64> {
    str::from_utf8(data).ok()?.trim().parse().ok()
}
