//! The keys of one consumer (KIP-848), streams or share group, and the state that they imply.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::records::Logged;
use super::{GroupType, Identity, Member, Membership, State, TopicAssignment, TopicRef};
use crate::core::Name;
use crate::core::record::{CurrentAssignment, Epoch, GroupPart, MemberMetadata, Topology, Value};

/// The epoch that a static member is given when it closes.
const EPOCH_ON_LEAVE: i32 = -2;

/// The latest value of each key.
pub struct ModernRecords {
    group_type: GroupType,
    epoch: Option<Epoch>,
    target_epoch: Option<i32>,
    members: BTreeMap<Name, MemberRecords>,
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
    /// Cached, so that one member's heartbeat does not rebuild all the others.
    assembled: Option<Arc<Member>>,
}

/// How far the members are from their targets.
#[derive(Default)]
struct Reconciliation {
    any_unsettled: bool,
    lowest_epoch: Option<i32>,
    revoking: Vec<Identity>,
    at_old_epoch: Vec<Identity>,
}

impl Reconciliation {
    fn add(&mut self, who: &Identity, assignment: Option<&CurrentAssignment>, group_epoch: i32) {
        let epoch = assignment.map_or(0, |assignment| assignment.epoch);
        self.lowest_epoch = Some(self.lowest_epoch.map_or(epoch, |lowest| lowest.min(epoch)));
        if assignment.is_some_and(|assignment| assignment.revoking) {
            self.revoking.push(who.clone());
        }
        match assignment {
            Some(assignment) if assignment.epoch == group_epoch => {
                self.any_unsettled |= !assignment.stable
            }
            _ => {
                self.any_unsettled = true;
                self.at_old_epoch.push(who.clone());
            }
        }
    }

    /// A member at the new epoch that is not yet stable only waits for the others.
    fn waiting_for(self) -> Vec<Identity> {
        if self.revoking.is_empty() {
            self.at_old_epoch
        } else {
            self.revoking
        }
    }
}

impl ModernRecords {
    pub fn new(group_type: GroupType) -> Self {
        Self {
            group_type,
            epoch: None,
            target_epoch: None,
            members: BTreeMap::new(),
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
                self.forget_assembled_members();
            }
            GroupPart::Topology(value) => {
                self.topology = self.accept("topology", "", value);
                self.forget_assembled_members();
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
        let member = self.members.entry(id.into()).or_default();
        change(member);
        member.assembled = None;
        if member.metadata.is_none() && member.assignment.is_none() {
            self.members.remove(id);
        }
    }

    fn forget_assembled_members(&mut self) {
        for member in self.members.values_mut() {
            member.assembled = None;
        }
    }

    pub fn derive(&mut self) -> Logged {
        if !self.unreadable.is_empty() {
            return Logged::Unreadable;
        }
        let Some(epoch) = self.epoch else {
            return Logged::Nothing;
        };

        let mut members = Vec::new();
        let mut reconciliation = Reconciliation::default();
        let mut assignor = None;
        for (id, records) in &mut self.members {
            let Some(metadata) = &records.metadata else {
                continue;
            };
            let assignment = records.assignment.as_ref();
            let member = records.assembled.get_or_insert_with(|| {
                Arc::new(assemble(
                    id,
                    metadata,
                    assignment,
                    &self.regexes,
                    self.topology.as_ref(),
                ))
            });
            reconciliation.add(&member.who, assignment, epoch.number);
            members.push(member.clone());
            if assignor.is_none() {
                assignor = metadata.assignor.clone();
            }
        }

        let assigning = self.target_epoch.is_none_or(|target| target < epoch.number);
        let reconciled = !assigning && !reconciliation.any_unsettled;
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

        let assignor = assignor.unwrap_or_default();
        let mut membership =
            Membership::new(self.group_type, self.group_type.label(), &assignor, members);
        membership.generation = Some(epoch.number);
        membership.state = Some(state);
        membership.converged = state == State::Empty || (state == State::Stable && reconciled);
        membership.lowest_epoch = reconciliation.lowest_epoch;
        membership.waiting_for = reconciliation.waiting_for();
        Logged::Known(Arc::new(membership))
    }

    fn topology_is_ready(&self, epoch: Epoch, members: &[Arc<Member>]) -> bool {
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
    member.is_on_leave = assignment.is_some_and(|assignment| assignment.epoch == EPOCH_ON_LEAVE);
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
