//! The keys of one consumer (KIP-848), streams or share group, and the state that they imply.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::records::Logged;
use super::{Members, Membership};
use crate::core::base::Name;
use crate::core::record::member::{
    GroupType, Member, Reconciliation, State, TopicAssignment, TopicRef,
};
use crate::core::record::{CurrentAssignment, Epoch, GroupPart, MemberMetadata, Topology, Value};

/// The latest value of each key.
pub struct ModernRecords {
    group_type: GroupType,
    epoch: Option<Epoch>,
    target_epoch: Option<i32>,
    /// Boxed, since a map sets aside room for eleven at a time.
    members: BTreeMap<Name, Box<MemberRecords>>,
    /// The ids of those whose records have changed since they were last assembled.
    changed: Vec<Name>,
    assembled: Members,
    epochs: EpochCounts,
    /// The assignor of each member that asks for one.
    assignors: BTreeMap<Name, Name>,
    /// The topics that each pattern has resolved to.
    regexes: BTreeMap<Name, Vec<Name>>,
    topology: Option<Topology>,
    /// The kind and the id of each key whose value could not be read.
    unreadable: BTreeSet<(&'static str, Name)>,
}

#[derive(Default)]
struct MemberRecords {
    metadata: Option<MemberMetadata>,
    assignment: Option<CurrentAssignment>,
}

/// How many members are at each epoch, stable or not.
#[derive(Default)]
struct EpochCounts(BTreeMap<(i32, bool), usize>);

impl EpochCounts {
    fn key(member: &Member) -> (i32, bool) {
        let reached = member.reconciliation.unwrap_or_default();
        (reached.epoch, reached.is_stable)
    }

    fn add(&mut self, member: &Member) {
        *self.0.entry(Self::key(member)).or_default() += 1;
    }

    fn remove(&mut self, member: &Member) {
        if let Entry::Occupied(mut count) = self.0.entry(Self::key(member)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }

    fn lowest(&self) -> Option<i32> {
        self.0.keys().next().map(|&(epoch, _)| epoch)
    }

    fn are_all_stable_at(&self, epoch: i32) -> bool {
        self.0.keys().all(|&key| key == (epoch, true))
    }
}

impl ModernRecords {
    pub fn new(group_type: GroupType) -> Self {
        Self {
            group_type,
            epoch: None,
            target_epoch: None,
            members: BTreeMap::new(),
            changed: Vec::new(),
            assembled: Members::default(),
            epochs: EpochCounts::default(),
            assignors: BTreeMap::new(),
            regexes: BTreeMap::new(),
            topology: None,
            unreadable: BTreeSet::new(),
        }
    }

    pub fn group_type(&self) -> GroupType {
        self.group_type
    }

    /// Only the epoch makes a group exist. The other keys are kept while it may yet appear.
    pub fn has_epoch(&self) -> bool {
        self.epoch.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.epoch.is_none()
            && self.target_epoch.is_none()
            && self.topology.is_none()
            && self.members.is_empty()
            && self.regexes.is_empty()
            && self.unreadable.is_empty()
    }

    pub fn set(&mut self, part: GroupPart) {
        match part {
            GroupPart::Epoch(value) => self.epoch = self.accept("epoch", "", value),
            GroupPart::TargetEpoch(value) => self.target_epoch = self.accept("target", "", value),
            GroupPart::MemberMetadata(id, value) => {
                let metadata = self.accept("metadata", id, value);
                self.change_member(id, |member| member.metadata = metadata);
            }
            GroupPart::CurrentAssignment(id, value) => {
                let assignment = self.accept("assignment", id, value);
                self.change_member(id, |member| member.assignment = assignment);
            }
            GroupPart::Regex(regex, value) => {
                match self.accept("regex", regex, value) {
                    Some(topics) => self.regexes.insert(regex.into(), topics),
                    None => self.regexes.remove(regex),
                };
                self.changed.extend(self.members.keys().cloned());
            }
            GroupPart::Topology(value) => {
                self.topology = self.accept("topology", "", value);
                self.changed.extend(self.members.keys().cloned());
            }
            GroupPart::ShareTopics(_) | GroupPart::Bookkeeping => {}
        }
    }

    /// Notes whether the key is now unreadable, and returns its value if it has one.
    fn accept<T>(&mut self, kind: &'static str, id: &str, value: Value<T>) -> Option<T> {
        self.unreadable
            .retain(|(other_kind, other_id)| *other_kind != kind || **other_id != *id);
        match value {
            Value::Set(value) => Some(value),
            Value::Tombstone => None,
            Value::Unreadable(_) => {
                self.unreadable.insert((kind, id.into()));
                None
            }
        }
    }

    fn change_member(&mut self, id: &str, change: impl FnOnce(&mut MemberRecords)) {
        let id = Name::from(id);
        let member = self.members.entry(id.clone()).or_default();
        change(member);
        if member.metadata.is_none() && member.assignment.is_none() {
            self.members.remove(&id);
        }
        self.changed.push(id);
    }

    fn reassemble(&mut self, id: &Name) {
        let records = self.members.get(id);
        let metadata = records.and_then(|records| records.metadata.as_ref());
        match metadata.and_then(|metadata| metadata.assignor.clone()) {
            Some(assignor) => self.assignors.insert(id.clone(), assignor),
            None => self.assignors.remove(id),
        };

        let earlier = match metadata {
            Some(metadata) => {
                let member = assemble(
                    id,
                    metadata,
                    records.and_then(|records| records.assignment.as_ref()),
                    &self.regexes,
                    self.topology.as_ref(),
                );
                self.epochs.add(&member);
                self.assembled.insert(Arc::new(member))
            }
            None => self.assembled.remove(id),
        };
        if let Some(earlier) = earlier {
            self.epochs.remove(&earlier);
        }
    }

    /// Its cost follows the records since the last call, and not the size of the group.
    pub fn derive(&mut self) -> Logged {
        for id in std::mem::take(&mut self.changed) {
            self.reassemble(&id);
        }
        if !self.unreadable.is_empty() {
            return Logged::Unreadable;
        }
        let Some(epoch) = self.epoch else {
            return Logged::Nothing;
        };

        let members = self.assembled.clone();
        let assigning = self.target_epoch.is_none_or(|target| target < epoch.number);
        let reconciled = !assigning && self.epochs.are_all_stable_at(epoch.number);
        let state = if members.is_empty() {
            State::Empty
        } else if self.group_type == GroupType::Streams && !self.topology_is_ready(epoch, &members)
        {
            State::NotReady
        } else if reconciled || self.group_type == GroupType::Share {
            State::Stable
        } else if assigning {
            State::Assigning
        } else {
            State::Reconciling
        };

        let assignor = self.assignors.values().next().cloned().unwrap_or_default();
        let mut membership =
            Membership::new(self.group_type, self.group_type.label(), &assignor, members);
        membership.generation = Some(epoch.number);
        membership.state = Some(state);
        membership.converged = state == State::Empty || (state == State::Stable && reconciled);
        membership.lowest_epoch = self.epochs.lowest();
        Logged::Known(Arc::new(membership))
    }

    fn topology_is_ready(&self, epoch: Epoch, members: &Members) -> bool {
        let Some(topology) = &self.topology else {
            return false;
        };
        match epoch.validated_topology {
            Some(validated) => validated == topology.epoch,
            // Kafka 4.1 does not store it, so there a group with assignments is taken as ready.
            None => members.iter().any(|member| member.is_idle() == Some(false)),
        }
    }
}

/// Puts one member together from its own two records and those that the group shares.
fn assemble(
    id: &Name,
    metadata: &MemberMetadata,
    assignment: Option<&CurrentAssignment>,
    regexes: &BTreeMap<Name, Vec<Name>>,
    topology: Option<&Topology>,
) -> Member {
    let mut member = metadata.member.clone();
    member.who.member_id = id.clone();
    member.subscription = subscription(metadata, regexes, topology);
    member.assignment = Some(assignment.map_or_else(Vec::new, |assignment| {
        owned_partitions(assignment, topology)
    }));
    member.has_standby_tasks = assignment.is_some_and(|assignment| assignment.has_standby_tasks);
    let reached = assignment.map(|assignment| Reconciliation {
        epoch: assignment.epoch,
        is_stable: assignment.stable,
        is_revoking: assignment.revoking,
    });
    member.reconciliation = Some(reached.unwrap_or_default());
    member
}

/// `None` while the member's pattern is unresolved, or a streams group has no topology.
fn subscription(
    metadata: &MemberMetadata,
    regexes: &BTreeMap<Name, Vec<Name>>,
    topology: Option<&Topology>,
) -> Option<Vec<Name>> {
    let named = metadata.member.subscription.clone();
    if metadata.regex.is_none() && topology.is_none() {
        return named;
    }

    let mut topics = named.unwrap_or_default();
    if let Some(regex) = &metadata.regex {
        topics.extend_from_slice(regexes.get(regex)?);
    }
    for (_, sources) in topology.iter().flat_map(|topology| &topology.sources) {
        topics.extend_from_slice(sources);
    }
    topics.sort();
    topics.dedup();
    Some(topics)
}

/// A streams task owns its partition of each topic that its subtopology reads.
fn owned_partitions(
    assignment: &CurrentAssignment,
    topology: Option<&Topology>,
) -> Vec<TopicAssignment> {
    let mut owned = assignment.partitions.clone();
    let Some(topology) = topology else {
        return owned;
    };
    for (subtopology, partitions) in &assignment.tasks {
        let sources = topology.sources.iter().filter(|(id, _)| id == subtopology);
        for topic in sources.flat_map(|(_, topics)| topics) {
            owned.push(TopicAssignment {
                topic: TopicRef::Name(topic.clone()),
                partitions: partitions.clone(),
            });
        }
    }
    owned
}
