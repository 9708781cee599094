//! A copy of the tree under `/consumers`, for as long as a session keeps it current.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::node::{self, Node, NodeChange, NodeContent};
use super::registration::{Registration, Step, StoredOffset};
use crate::core::base::time::Now;
use crate::core::base::{Name, TopicPartition};
use crate::core::cluster::scope::Scope;
use crate::core::progress::committed::CommitValue;

/// What the watch on ZooKeeper has to tell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ZooKeeperNews {
    /// A new session has read the whole tree.
    Tree(Vec<NodeChange>),
    Changes(Vec<NodeChange>),
    /// With the reason, in words for the operator.
    Lost(String),
}

/// Whether the copy is current.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    /// lagtail is not set to look there.
    #[default]
    Off,
    Connecting,
    Watching,
    Lost(String),
}

/// Each group's changes of membership, oldest first.
pub type Steps = BTreeMap<Name, Vec<Step>>;

#[derive(Clone, Default)]
pub struct Registry {
    link: Link,
    /// How many sessions there have been.
    session: u64,
    groups: BTreeMap<Name, Registration>,
    skipped_nodes: u64,
}

impl Registry {
    pub fn expect_a_session(&mut self) {
        self.link = Link::Connecting;
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// `None` while there is none.
    pub fn session(&self) -> Option<u64> {
        (self.link == Link::Watching).then_some(self.session)
    }

    pub fn groups(&self) -> &BTreeMap<Name, Registration> {
        &self.groups
    }

    pub fn skipped_nodes(&self) -> u64 {
        self.skipped_nodes
    }

    pub fn take_steps(&mut self, now: Now) -> Steps {
        let mut all = Steps::new();
        for (name, registration) in &mut self.groups {
            let steps = registration.take_steps(now);
            if !steps.is_empty() {
                all.insert(name.clone(), steps);
            }
        }
        all
    }

    /// Returns the paths of the nodes that were malformed.
    pub fn observe(&mut self, news: ZooKeeperNews, scope: &Scope, now: Now) -> Vec<String> {
        let (mut changes, is_news) = match news {
            ZooKeeperNews::Lost(why) => {
                self.link = Link::Lost(why);
                self.groups.clear();
                return Vec::new();
            }
            ZooKeeperNews::Tree(nodes) => {
                self.link = Link::Watching;
                self.session += 1;
                self.groups.clear();
                (nodes, false)
            }
            ZooKeeperNews::Changes(changes) => (changes, true),
        };

        // A member's own node and its claims go at once, and the claims belong to its rebalance.
        changes.sort_by_cached_key(|change| {
            !matches!(Node::at(&change.path, scope), Some(Node::Member { .. }))
        });
        let mut malformed = Vec::new();
        for NodeChange { path, content } in changes {
            if let Some(node) = Node::at(&path, scope) {
                if let Node::MembersFolder(group) | Node::Member { group, .. } = node {
                    // The watch gives empty content for a node that it may not read.
                    let is_hidden = content.as_ref().is_some_and(|it| it.data.is_empty());
                    if let Some(registration) = self.registration(group, is_hidden) {
                        registration.set_hidden(&path, is_hidden);
                    }
                }
                let is_well_formed = self.apply(node, content.as_ref(), is_news, now);
                if content.is_some() && !is_well_formed {
                    malformed.push(path);
                }
            }
        }
        self.skipped_nodes += malformed.len() as u64;
        malformed
    }

    /// Returns whether the node holds what it should. What a malformed one replaces is unknown.
    fn apply(
        &mut self,
        node: Node,
        content: Option<&NodeContent>,
        is_news: bool,
        now: Now,
    ) -> bool {
        let data = content.map(|content| &content.data[..]);
        match node {
            Node::Folder => true,
            Node::MembersFolder(_) => content.is_none(),
            Node::Group(name) => {
                if content.is_none() {
                    self.groups.remove(name);
                }
                true
            }
            Node::Member { group, id } => {
                let member = data.and_then(|data| node::member(group, id, data));
                let is_well_formed = member.is_some();
                match (self.registration(group, is_well_formed), member) {
                    (Some(registration), Some(member)) if !is_news => {
                        registration.add_earlier_member(member)
                    }
                    (Some(registration), member) => registration.set_member(id, member, now),
                    (None, _) => {}
                }
                is_well_formed
            }
            Node::Owner {
                group,
                topic,
                partition,
            } => {
                let Some(target) = target(topic, partition) else {
                    return false;
                };
                let owner = data.and_then(node::owner);
                let is_well_formed = owner.is_some();
                if let Some(registration) = self.registration(group, is_well_formed) {
                    registration.set_owner(target, owner, now);
                }
                is_well_formed
            }
            Node::Offset {
                group,
                topic,
                partition,
            } => {
                let Some(target) = target(topic, partition) else {
                    return false;
                };
                let offset = data.and_then(node::offset);
                let stored = content.map(|content| StoredOffset {
                    value: offset.map_or(CommitValue::UNKNOWN, CommitValue::new),
                    at: content.modified_at,
                    version: content.version,
                });
                if let Some(registration) = self.registration(group, stored.is_some()) {
                    registration.set_offset(target, stored);
                }
                offset.is_some()
            }
        }
    }

    fn registration(&mut self, group: &str, may_add: bool) -> Option<&mut Registration> {
        if may_add {
            Some(self.groups.entry(group.into()).or_default())
        } else {
            self.groups.get_mut(group)
        }
    }
}

fn target(topic: &str, partition: &str) -> Option<TopicPartition> {
    let number = partition.parse().ok().filter(|&number: &i32| number >= 0)?;
    Some(TopicPartition::new(&topic.into(), number))
}
