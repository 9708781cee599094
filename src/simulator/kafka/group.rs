//! A simulated group: what its members and its coordinator do under either protocol.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::broker_log::Removal;
use super::member::{Member, Process, Seat};
use super::storage::Storage;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicPartition};
use crate::core::members::membership::Membership;
use crate::core::record::member::{self, GroupType, State, TopicAssignment, TopicRef};
use crate::simulator::client::{Client, Library, Protocol};

pub struct Group {
    pub name: Name,
    pub protocol: Protocol,
    pub members: Vec<Member>,
    /// The generation, or the group epoch.
    pub epoch: i32,
    /// Classic: the open rebalance may end from this time on.
    pub open_rebalance: Option<BrokerTime>,
    /// KIP-848: the epoch for which the members' targets were computed.
    pub target_epoch: i32,
    /// When each rebalance that left members ended.
    pub rebalances: Vec<BrokerTime>,
    /// KIP-848: whether the epoch has risen since the group was last stable.
    pub is_reconciling: bool,
    /// KIP-848: when the open rebalance began, and with which epoch.
    pub opened: (BrokerTime, i32),
    /// KIP-848: of the members, as of the last write.
    pub lowest_written_epoch: i32,
    ids_given: usize,
}

impl Group {
    pub fn new(name: Name, protocol: Protocol) -> Self {
        // From Kafka 4.3, KIP-848 starts from 1.
        let epoch = i32::from(protocol == Protocol::Kip848);
        Self {
            name,
            protocol,
            members: Vec::new(),
            epoch,
            open_rebalance: None,
            target_epoch: epoch,
            rebalances: Vec::new(),
            is_reconciling: false,
            opened: (BrokerTime::EPOCH, 0),
            lowest_written_epoch: 0,
            ids_given: 0,
        }
    }

    pub fn is_classic(&self) -> bool {
        self.protocol != Protocol::Kip848
    }

    pub fn seats(&self) -> impl Iterator<Item = (&Client, &Seat)> {
        self.members
            .iter()
            .filter_map(|member| Some((&member.client, member.seat.as_ref()?)))
    }

    pub fn seats_mut(&mut self) -> impl Iterator<Item = &mut Seat> {
        self.members
            .iter_mut()
            .filter_map(|member| member.seat.as_mut())
    }

    pub fn step(&mut self, storage: &mut Storage) {
        let now = storage.now;
        for index in 0..self.members.len() {
            let member = &self.members[index];
            if member.is_free_to_poll(now) {
                self.poll(index, storage);
            }

            let member = &mut self.members[index];
            if member.seat.is_none() {
                continue;
            }
            let is_too_slow = member.has_outlasted_its_poll_limit(now);
            let is_silent = member.process == Process::Gone
                || (is_too_slow && member.client.only_falls_silent())
                || (member.client.library == Library::KafkaJs && !member.is_free_to_poll(now));
            if is_silent {
                if member.silent_for(now) > member.client.session_timeout {
                    self.remove(index, Removal::SessionExpired, storage);
                }
            } else if is_too_slow {
                self.remove(index, Removal::OutlastedItsPollLimit, storage);
            } else {
                member.commit_if_due(&self.name, false, storage);
                if member.silent_for(now) >= member.client.heartbeat_interval() {
                    self.heartbeat(index, storage);
                }
            }
        }

        if self.is_classic() {
            self.end_classic_rebalance(storage);
        }
        self.members
            .retain(|member| member.process != Process::Gone || member.seat.is_some());
    }

    fn poll(&mut self, index: usize, storage: &mut Storage) {
        if self.members[index].has_outlasted_its_poll_limit(storage.now) {
            self.remove(index, Removal::OutlastedItsPollLimit, storage);
        }
        let member = &mut self.members[index];
        member.finish_batch(&self.name, storage);
        member.last_poll = storage.now;
        if member.client.library == Library::KafkaJs && member.seat.is_some() {
            self.heartbeat(index, storage);
        }
        let member = &self.members[index];
        match &member.seat {
            None => self.join(index, storage),
            Some(seat) if seat.must_rejoin => self.rejoin(index, storage),
            Some(seat) if !seat.revoking.is_empty() => self.finish_revoking(index, storage),
            Some(_) => {}
        }

        let member = &mut self.members[index];
        let is_waiting = member.seat.as_ref().is_some_and(|seat| seat.has_rejoined);
        if !is_waiting || self.protocol == Protocol::Cooperative {
            member.commit_if_due(&self.name, true, storage);
            member.read(&self.name, storage);
        }
        if member.has_thrown() {
            self.close(index, storage);
        }
    }

    fn join(&mut self, index: usize, storage: &mut Storage) {
        self.ids_given += 1;
        let client = self.members[index].client.clone();
        let id = format!("{}-{:036}", client.name, self.ids_given);

        let is_former_self =
            |member: &&mut Member| client.is_static && member.client.name == client.name;
        let kept_seat = self
            .members
            .iter_mut()
            .filter(is_former_self)
            .find_map(|member| member.seat.take());
        let is_restart = kept_seat.is_some();
        let mut seat = kept_seat.unwrap_or_default();
        let old_id = std::mem::replace(&mut seat.id, id);
        seat.last_heartbeat = storage.now;
        self.members[index].seat = Some(seat);

        match (self.is_classic(), is_restart) {
            (true, true) if self.open_rebalance.is_none() => self.store_generation(storage),
            (true, _) => self.rejoin(index, storage),
            (false, true) => self.replace_static_member(index, &old_id, storage),
            (false, false) => self.announce_member(index, storage),
        }
    }

    fn heartbeat(&mut self, index: usize, storage: &mut Storage) {
        let seat = self.members[index].seat.as_mut().unwrap();
        seat.last_heartbeat = storage.now;
        if self.protocol == Protocol::Kip848 {
            self.reconcile(index, Vec::new(), storage);
        } else if self.open_rebalance.is_some() && !seat.has_rejoined {
            seat.must_rejoin = true;
        }
    }

    /// A static member keeps its place until its session ends.
    pub fn close(&mut self, index: usize, storage: &mut Storage) {
        let member = &mut self.members[index];
        member.finish_batch(&self.name, storage);
        member.auto_commit(&self.name, storage);
        member.process = Process::Gone;
        if !member.client.is_static {
            self.remove(index, Removal::Closed, storage);
        } else if !self.is_classic() {
            self.go_on_leave(index, storage);
        }
    }

    /// The member tells the coordinator of its subscription again, changed or not.
    pub fn resubscribe(&mut self, index: usize, storage: &mut Storage) {
        if self.members[index].seat.is_none() {
            return;
        }
        if self.is_classic() {
            self.rejoin(index, storage)
        } else {
            self.announce_member(index, storage)
        }
    }

    fn remove(&mut self, index: usize, removal: Removal, storage: &mut Storage) {
        let member = &mut self.members[index];
        member.stop_reading_everything();
        let Some(seat) = member.seat.take() else {
            return;
        };
        storage.log_message(&self.removal_message(&self.members[index].client, &seat.id, removal));
        if self.is_classic() {
            self.begin_classic_rebalance(
                Span::ZERO,
                &format!("removing member {}", seat.id),
                storage,
            );
        } else {
            self.bump_epoch(self.member_tombstones(&seat.id), storage);
        }
    }

    pub fn notice_new_partitions(&mut self, topic: &str, storage: &mut Storage) {
        if !self
            .seats()
            .any(|(client, _)| client.topics.iter().any(|read| &**read == topic))
        {
            return;
        }
        if self.is_classic() {
            self.begin_classic_rebalance(Span::ZERO, "cached metadata has changed", storage);
        } else {
            self.bump_epoch(Vec::new(), storage);
        }
    }

    /// Gives each member a range of each topic, in the order of `seats`.
    pub fn assign(&self, storage: &Storage) -> Vec<BTreeSet<TopicPartition>> {
        let clients: Vec<&Client> = self.seats().map(|(client, _)| client).collect();
        let wants = |index: usize| {
            &clients[if self.protocol == Protocol::LeadersTopics {
                0
            } else {
                index
            }]
            .topics
        };
        let topics: BTreeSet<&Name> = (0..clients.len()).flat_map(wants).collect();

        let mut assignments = vec![BTreeSet::new(); clients.len()];
        for topic in topics {
            let readers: Vec<usize> = (0..clients.len())
                .filter(|&index| wants(index).contains(topic))
                .collect();
            let partitions = storage.partitions(topic);
            for (position, target) in partitions.iter().enumerate() {
                let reader = readers[position * readers.len() / partitions.len()];
                assignments[reader].insert(target.clone());
            }
        }
        assignments
    }

    /// As ListGroups gives it. librdkafka has no word for a KIP-848 group's states in between.
    pub fn listed_state(&self) -> Option<State> {
        if self.open_rebalance.is_some() {
            Some(State::PreparingRebalance)
        } else if self.is_reconciling {
            Some(State::Reconciling)
        } else if self.seats().next().is_none() {
            Some(State::Empty)
        } else {
            Some(State::Stable)
        }
    }

    /// As polling gives it.
    pub fn described(&self) -> Membership {
        let mut members = Vec::new();
        for (client, seat) in self.seats() {
            let instance_id = (client.is_static && !self.is_classic()).then_some(&*client.name);
            let mut member = member::Member::new(&seat.id, instance_id, &client.name, client.host);
            if self.open_rebalance.is_none() || !self.is_classic() {
                member.assignment = Some(seat.owned.iter().map(as_assignment).collect());
                let mut topics = client.topics.clone();
                topics.sort();
                member.subscription = self.is_classic().then_some(topics);
            }
            members.push(Arc::new(member));
        }
        let group_type = if self.is_classic() {
            GroupType::Classic
        } else {
            GroupType::Consumer
        };
        Membership {
            state: self.listed_state(),
            converged: !self.is_reconciling,
            ..Membership::new(group_type, "consumer", self.assignor(), members)
        }
    }

    pub fn assignor(&self) -> &'static str {
        if self.protocol == Protocol::Cooperative {
            "cooperative-sticky"
        } else if self.seats().any(|(it, _)| it.library == Library::KafkaJs) {
            "RoundRobinAssigner"
        } else {
            "range"
        }
    }
}

fn as_assignment(target: &TopicPartition) -> TopicAssignment {
    TopicAssignment {
        topic: TopicRef::Name(target.topic.clone()),
        partitions: vec![target.partition],
    }
}
