//! The latest value of each of a group's membership keys, and the membership that follows from them.
//!
//! Compaction delivers these keys in any order, so nothing here assumes that one comes before another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Name;
use super::membership::{GroupType, Member, Membership, Owned, State, TopicRef};
use super::record::{ClassicGroup, Current, Epoch, Part, Profile, Topology, Value};

#[derive(Default)]
pub struct Roster {
    classic: Option<Option<Arc<Membership>>>,
    /// One entry for each protocol with a live key. Two coexist only in the middle of a conversion.
    modern: Vec<Modern>,
}

pub enum Derived {
    Nothing,
    /// A live key could not be read.
    Doubtful,
    Known(Arc<Membership>),
}

struct Modern {
    group_type: GroupType,
    epoch: Option<Epoch>,
    target_epoch: Option<i32>,
    seats: BTreeMap<Name, Seat>,
    regexes: BTreeMap<Name, Vec<Name>>,
    topology: Option<Topology>,
    unreadable: BTreeSet<(&'static str, Name)>,
}

#[derive(Default)]
struct Seat {
    profile: Option<Profile>,
    current: Option<Current>,
    /// Cached, so that one member's heartbeat does not rebuild all the others.
    member: Option<Arc<Member>>,
}

impl Roster {
    pub fn is_empty(&self) -> bool {
        self.classic.is_none() && self.modern.is_empty()
    }

    pub fn set_classic(&mut self, value: Value<ClassicGroup>) {
        self.classic = match value {
            Value::Tombstone => None,
            Value::Unreadable(_) => Some(None),
            Value::Set(group) if group.protocol_type.is_empty() && group.members.is_empty() => {
                Some(Some(Membership::simple()))
            }
            Value::Set(group) => {
                let members = group.members.into_iter().map(Arc::new).collect();
                let membership = Membership::new(
                    GroupType::Classic,
                    &group.protocol_type,
                    &group.assignor,
                    members,
                );
                Some(Some(Arc::new(Membership {
                    generation: Some(group.generation),
                    ..membership
                })))
            }
        };
    }

    pub fn set_modern(&mut self, group_type: GroupType, part: Part) {
        let index = self
            .modern
            .iter()
            .position(|modern| modern.group_type == group_type)
            .unwrap_or_else(|| {
                self.modern.reserve_exact(1);
                self.modern.push(Modern::new(group_type));
                self.modern.len() - 1
            });
        self.modern[index].set(part);
        self.modern.retain(|modern| !modern.is_empty());
    }

    pub fn derive(&mut self) -> Derived {
        match (
            self.modern
                .iter_mut()
                .max_by_key(|modern| modern.epoch.is_some()),
            &self.classic,
        ) {
            (Some(modern), classic) if modern.epoch.is_some() || classic.is_none() => {
                modern.derive()
            }
            (_, Some(Some(classic))) => Derived::Known(classic.clone()),
            (_, Some(None)) => Derived::Doubtful,
            (_, None) => Derived::Nothing,
        }
    }
}

impl Modern {
    fn new(group_type: GroupType) -> Self {
        let (seats, regexes, unreadable) = Default::default();
        Self {
            group_type,
            epoch: None,
            target_epoch: None,
            seats,
            regexes,
            topology: None,
            unreadable,
        }
    }

    /// Target epochs, regexes and topologies do not keep a group alive, but are kept while the group may yet appear.
    fn is_empty(&self) -> bool {
        self.epoch.is_none()
            && self.target_epoch.is_none()
            && self.topology.is_none()
            && self.seats.is_empty()
            && self.regexes.is_empty()
            && self.unreadable.is_empty()
    }

    fn readable<T>(&mut self, kind: &'static str, id: &str, value: Value<T>) -> Option<T> {
        self.unreadable
            .retain(|(other_kind, other_id)| (*other_kind, &**other_id) != (kind, id));
        match value {
            Value::Set(value) => return Some(value),
            Value::Unreadable(_) => drop(self.unreadable.insert((kind, id.into()))),
            Value::Tombstone => {}
        }
        None
    }

    fn set(&mut self, part: Part) {
        match part {
            Part::Epoch(value) => self.epoch = self.readable("epoch", "", value),
            Part::TargetEpoch(value) => self.target_epoch = self.readable("target", "", value),
            Part::Profile(id, value) => {
                let profile = self.readable("profile", id, value);
                self.change_seat(id, |seat| seat.profile = profile);
            }
            Part::Current(id, value) => {
                let current = self.readable("current", id, value);
                self.change_seat(id, |seat| seat.current = current);
            }
            Part::Regex(regex, value) => {
                match self.readable("regex", regex, value) {
                    Some(topics) => self.regexes.insert(regex.into(), topics),
                    None => self.regexes.remove(regex),
                };
                for seat in self.seats.values_mut() {
                    seat.member = None;
                }
            }
            Part::Topology(value) => {
                self.topology = self.readable("topology", "", value);
                for seat in self.seats.values_mut() {
                    seat.member = None;
                }
            }
            Part::Bookkeeping => {}
        }
    }

    fn change_seat(&mut self, id: &str, change: impl FnOnce(&mut Seat)) {
        let seat = self.seats.entry(id.into()).or_default();
        change(seat);
        seat.member = None;
        if seat.profile.is_none() && seat.current.is_none() {
            self.seats.remove(id);
        }
    }

    fn derive(&mut self) -> Derived {
        if !self.unreadable.is_empty() {
            return Derived::Doubtful;
        }
        let Some(epoch) = self.epoch else {
            return Derived::Nothing;
        };
        let mut members = Vec::new();
        let mut behind = Vec::new();
        let mut revoking = Vec::new();
        let mut assignor = None;
        for (id, seat) in &mut self.seats {
            let Some(profile) = &seat.profile else {
                continue;
            };
            let current = seat.current.as_ref();
            let member = seat.member.get_or_insert_with(|| {
                Arc::new(assemble(
                    id,
                    profile,
                    current,
                    &self.regexes,
                    self.topology.as_ref(),
                ))
            });
            if current.is_some_and(|current| current.revoking) {
                revoking.push(member.who.clone());
            }
            if !current.is_some_and(|current| current.stable && current.epoch == epoch.number) {
                behind.push((
                    member.who.clone(),
                    current.is_none_or(|current| current.epoch != epoch.number),
                ));
            }
            assignor = assignor.or(profile.assignor.as_deref());
            members.push(member.clone());
        }
        let assigning = self.target_epoch.is_none_or(|target| target < epoch.number);
        // 4.1 does not store which topology was validated, so there a group with assignments must be taken as ready.
        let validated = |topology: &Topology| match epoch.validated_topology {
            Some(validated) => validated == topology.epoch,
            None => members.iter().any(|member| member.is_idle() == Some(false)),
        };
        let state = match self.group_type {
            _ if members.is_empty() => State::Empty,
            GroupType::Share => State::Stable,
            GroupType::Streams if !self.topology.as_ref().is_some_and(validated) => State::NotReady,
            _ if assigning => State::Assigning,
            _ if !behind.is_empty() => State::Reconciling,
            _ => State::Stable,
        };
        let converged =
            state == State::Empty || (state == State::Stable && !assigning && behind.is_empty());
        // A member at the new epoch that is not yet stable only waits for the others.
        let laggards = || {
            behind
                .into_iter()
                .filter_map(|(who, at_old_epoch)| at_old_epoch.then_some(who))
                .collect()
        };
        Derived::Known(Arc::new(Membership {
            generation: Some(epoch.number),
            state: Some(state),
            converged,
            waiting_for: if revoking.is_empty() {
                laggards()
            } else {
                revoking
            },
            ..Membership::new(
                self.group_type,
                self.group_type.label(),
                assignor.unwrap_or_default(),
                members,
            )
        }))
    }
}

fn assemble(
    id: &Name,
    profile: &Profile,
    current: Option<&Current>,
    regexes: &BTreeMap<Name, Vec<Name>>,
    topology: Option<&Topology>,
) -> Member {
    let mut member = profile.member.clone();
    member.who.member_id = id.clone();
    let sources = topology.map_or(&[][..], |topology| &topology.sources);
    let matched = profile.regex.as_ref().map(|regex| regexes.get(regex));
    if matched == Some(None) {
        member.subscription = None;
    } else if matched.is_some() || topology.is_some() {
        let topics = member.subscription.get_or_insert_default();
        topics.extend(
            matched
                .flatten()
                .into_iter()
                .chain(sources.iter().map(|(_, topics)| topics))
                .flatten()
                .cloned(),
        );
        topics.sort();
        topics.dedup();
    }
    let mut owned = Vec::new();
    if let Some(current) = current {
        owned.clone_from(&current.partitions);
        for (subtopology, partitions) in &current.tasks {
            let topics = sources
                .iter()
                .filter(|(id, _)| id == subtopology)
                .flat_map(|(_, topics)| topics);
            owned.extend(topics.map(|topic| Owned {
                topic: TopicRef::Name(topic.clone()),
                partitions: partitions.clone(),
            }));
        }
        member.has_standby_tasks = current.has_standby_tasks;
    }
    member.assignment = Some(owned);
    member
}
