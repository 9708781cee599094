//! A simulated cluster with its producers and consumers. Its methods are a scenario's verbs.

mod answers;
mod broker_log;
mod classic;
pub mod encode;
mod group;
mod kip848;
mod member;
mod offsets_log;
mod storage;
mod topic;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub use storage::OFFSETS_PARTITIONS;
pub use topic::{Traffic, Transactions};

use self::group::Group;
use self::member::{Member, Process};
use self::offsets_log::OffsetsLog;
use self::storage::Storage;
use self::topic::Topic;
use super::client::Client;
use super::truth::{Content, PartitionLog, Truth};
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicPartition};

/// Producers, consumers and coordinators all act once in each step.
pub const STEP: Span = Span::from_millis(100);

/// It leads the offsets topic.
pub const COORDINATOR: i32 = 1;
/// It leads a new topic.
pub const DATA_BROKER: i32 = 2;
/// It leads nothing, unless a topic is moved to it.
pub const SPARE_BROKER: i32 = 3;

pub const BROKERS: [i32; 3] = [COORDINATOR, DATA_BROKER, SPARE_BROKER];

/// How a broker treats lagtail's requests. The other clients never notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Prompt,
    Late(Span),
    Silent,
}

/// Something that lagtail may be refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    ReadOffsetsTopic,
    DescribeOffsetsTopic,
    ReadTopics,
    DescribeConfigs,
    DescribeGroups,
    DescribeCluster,
}

/// A commit inside a transaction that is still open.
struct PendingCommit {
    group: Name,
    target: TopicPartition,
    offset: i64,
    written_at: BrokerTime,
}

pub struct Kafka {
    storage: Storage,
    topics: BTreeMap<Name, Topic>,
    groups: BTreeMap<Name, Group>,
    pending_commit: Option<PendingCommit>,
    links: BTreeMap<i32, Link>,
    revoked: BTreeSet<Right>,
    /// Until then, no producer or consumer gets through to a broker.
    clients_cut_off_until: BrokerTime,
    /// Connections that were opened before then stay open, and bring nothing.
    connections_hung_at: BrokerTime,
    pub id: &'static str,
    /// For share groups.
    pub delivery_limit: i64,
    random: fastrand::Rng,
}

impl Kafka {
    pub fn new(now: BrokerTime, random: fastrand::Rng) -> Self {
        Self {
            storage: Storage::new(now),
            topics: BTreeMap::new(),
            groups: BTreeMap::new(),
            pending_commit: None,
            links: BROKERS.map(|id| (id, Link::Prompt)).into(),
            revoked: BTreeSet::new(),
            clients_cut_off_until: now,
            connections_hung_at: BrokerTime::EPOCH,
            id: "simulated",
            delivery_limit: 5,
            random,
        }
    }

    pub fn now(&self) -> BrokerTime {
        self.storage.now
    }

    pub fn truth(&self) -> &Truth {
        &self.storage.truth
    }

    /// Lets time pass without anyone acting.
    pub fn wait(&mut self, length: Span) {
        self.storage.now = self.storage.now + length;
    }

    pub fn step(&mut self) {
        if self.are_clients_cut_off() {
            for member in self
                .groups
                .values_mut()
                .flat_map(|group| &mut group.members)
            {
                member.wait_for_the_broker(STEP);
            }
            return;
        }
        for topic in self.topics.values_mut() {
            topic.step(&mut self.storage, &mut self.random);
        }
        for group in self.groups.values_mut() {
            group.step(&mut self.storage);
        }
    }
}

/// Topics.
impl Kafka {
    pub fn create_topic(&mut self, name: &str, partitions: usize) -> &mut Topic {
        self.topics
            .insert(name.into(), Topic::new(name.into(), DATA_BROKER));
        self.add_partitions(name, partitions);
        self.topic(name)
    }

    /// Deletes a topic with its commits, and at once creates another of its name.
    pub fn recreate_topic(&mut self, name: &str) {
        let partitions = BTreeSet::from_iter(self.storage.partitions(name));
        for group in self.groups.values_mut() {
            for target in &partitions {
                if self.storage.committed(&group.name, target).is_some() {
                    self.storage.commit(&group.name, target, None);
                }
            }
            for member in &mut group.members {
                member.stop_reading(&partitions);
            }
        }
        let earlier = self.storage.truth.topics.remove(name).unwrap();
        self.create_topic(name, earlier.len()).id = encode::topic_id(&format!("second {name}"));
    }

    /// For a topic that no group reads any more. The truth forgets the commits on it too.
    pub fn delete_topic(&mut self, name: &str) {
        self.topics.remove(name);
        let truth = &mut self.storage.truth;
        truth.topics.remove(name);
        truth.commits.retain(|_, commits| {
            commits.remove(name);
            !commits.is_empty()
        });
    }

    /// Groups then write to the partition that their names now hash to.
    pub fn add_offsets_partition(&mut self) {
        self.storage.offsets_logs.push(OffsetsLog::default());
    }

    pub fn topic(&mut self, name: &str) -> &mut Topic {
        self.topics.get_mut(name).unwrap()
    }

    /// As clients with a long `metadata.max.age.ms` find it.
    pub fn add_partitions_unnoticed(&mut self, topic: &str, more: usize) {
        let logs = self.storage.truth.topics.entry(topic.into()).or_default();
        logs.resize_with(logs.len() + more, PartitionLog::default);
    }

    pub fn add_partitions(&mut self, topic: &str, more: usize) {
        self.add_partitions_unnoticed(topic, more);
        for group in self.groups.values_mut() {
            group.notice_new_partitions(topic, &mut self.storage);
        }
    }

    /// Writes to every partition.
    pub fn produce(&mut self, topic: &str, records: usize) {
        self.produce_dated(topic, records, Span::ZERO);
    }

    /// The same, with timestamps from this long ago.
    pub fn produce_dated(&mut self, topic: &str, records: usize, age: Span) {
        self.append(topic, records, Content::Record, self.now() - age);
    }

    pub fn produce_stamped(&mut self, topic: &str, records: usize, timestamp: BrokerTime) {
        self.append(topic, records, Content::Record, timestamp);
    }

    pub fn produce_in_transaction(&mut self, topic: &str, records: usize) {
        self.append(topic, records, Content::InOpenTransaction, self.now());
    }

    /// `outcome` is what its records become.
    pub fn end_transaction(&mut self, topic: &str, outcome: Content) {
        for target in self.storage.partitions(topic) {
            self.storage.end_transaction(&target, outcome);
        }
    }

    pub fn delete_records(&mut self, topic: &str, before: i64) {
        for target in self.storage.partitions(topic) {
            self.storage.delete_records(&target, before);
        }
    }

    /// Removes these records from every partition, as later ones with their keys would.
    pub fn compact(&mut self, topic: &str, offsets: Range<usize>) {
        self.topic(topic).settings.is_compacted = true;
        for target in self.storage.partitions(topic) {
            self.storage.compact(&target, offsets.clone());
        }
    }

    /// Of its first partition.
    pub fn start(&self, topic: &str) -> i64 {
        self.truth().topics[topic][0].start_at(self.now())
    }

    /// Of its first partition.
    pub fn end(&self, topic: &str) -> i64 {
        self.truth().topics[topic][0].end()
    }

    fn append(&mut self, topic: &str, records: usize, content: Content, timestamp: BrokerTime) {
        for target in self.storage.partitions(topic) {
            for _ in 0..records {
                self.storage.append(&target, content, timestamp);
            }
        }
    }
}

/// Groups and members. A member is named by its client id.
impl Kafka {
    pub fn join(&mut self, group: &str, client: Client) {
        if let Some(name) = &client.repartition_topic
            && !self.topics.contains_key(name)
        {
            self.create_topic(name, self.truth().topics[&client.topics[0]].len());
        }
        let new_group = || Group::new(group.into(), client.protocol);
        let group = self.groups.entry(group.into()).or_insert_with(new_group);
        assert_eq!(group.protocol, client.protocol);
        group.members.push(Member::new(client, self.storage.now));
    }

    pub fn close(&mut self, member: &str) {
        let (group, index) = find(&mut self.groups, member);
        group.close(index, &mut self.storage);
    }

    pub fn is_running(&self, name: &str) -> bool {
        let mut members = self.groups.values().flat_map(|group| &group.members);
        members.any(|member| &*member.client.name == name && member.process != Process::Gone)
    }

    pub fn crash(&mut self, member: &str) {
        let (group, index) = find(&mut self.groups, member);
        group.members[index].process = Process::Gone;
    }

    pub fn hang(&mut self, member: &str) {
        let (group, index) = find(&mut self.groups, member);
        group.members[index].process = Process::Hung;
    }

    pub fn set_time_per_record(&mut self, member: &str, time: Span) {
        let (group, index) = find(&mut self.groups, member);
        group.members[index].client.time_per_record = time;
    }

    pub fn set_time_per_batch(&mut self, member: &str, time: Span) {
        let (group, index) = find(&mut self.groups, member);
        group.members[index].client.time_per_batch = time;
    }

    /// With its old topics, the member only asks to rejoin.
    pub fn subscribe(&mut self, member: &str, topics: &[&str]) {
        let (group, index) = find(&mut self.groups, member);
        let member = &mut group.members[index];
        member.client.topics = topics.iter().map(|&topic| topic.into()).collect();
        member.stop_reading_everything();
        group.resubscribe(index, &mut self.storage);
    }

    /// Commits on every partition without joining, as Flink and an operator's tool do.
    pub fn commit(&mut self, group: &str, topic: &str, offset: i64) {
        for target in self.storage.partitions(topic) {
            self.storage.commit(group, &target, Some(offset));
        }
    }

    /// As a consumer does, on the first partition.
    pub fn commit_with_epoch(&mut self, group: &str, topic: &str, offset: i64) {
        let target = TopicPartition::new(&topic.into(), 0);
        self.storage.commit_as_consumer(group, &target, offset);
    }

    /// One commit could be the first of a job with rare checkpoints. Two show a quick reader.
    pub fn commit_twice(&mut self, group: &str, topic: &str, offset: i64) {
        self.commit(group, topic, offset);
        self.commit(group, topic, offset);
    }

    /// A commit without joining on Kafka 3.9, whose records do not give the topic's id.
    pub fn commit_without_topic_id(&mut self, group: &str, topic: &str, offset: i64) {
        for target in self.storage.partitions(topic) {
            let record = encode::commit_without_topic_id(group, &target, offset);
            self.storage.write(group, vec![record]);
            self.storage
                .note_commit(group, &target, Some(offset), self.now());
        }
    }

    /// Commits each of the group's offsets again, unchanged.
    pub fn repeat_commits(&mut self, group: &str) {
        for (target, offset) in self.storage.all_committed(group) {
            self.storage.commit(group, &target, Some(offset));
        }
    }

    /// A classic join round ends, and its leader never sends the assignment.
    pub fn abandon_a_join_round(&mut self, group: &str) {
        self.groups.get_mut(group).unwrap().epoch += 1;
    }

    /// Commits on the topic's first partition. Until it ends, it blocks the tail.
    pub fn begin_transactional_commit(&mut self, group: &str, topic: &str, offset: i64) {
        let target = TopicPartition::new(&topic.into(), 0);
        let now = self.now();
        let stamp = self.storage.clock();
        let record = encode::commit(group, &target, Some(offset));
        self.storage
            .offsets_log(group)
            .append(vec![record], Content::InOpenTransaction, stamp);
        let earlier = self.pending_commit.replace(PendingCommit {
            group: group.into(),
            target,
            offset,
            written_at: now,
        });
        assert!(earlier.is_none());
    }

    /// Does nothing if none is open.
    pub fn end_transactional_commit(&mut self, outcome: Content) {
        let Some(pending) = self.pending_commit.take() else {
            return;
        };
        let now = self.storage.clock();
        self.storage
            .offsets_log(&pending.group)
            .end_transaction(outcome, now);
        if outcome == Content::Record {
            self.storage.note_commit(
                &pending.group,
                &pending.target,
                Some(pending.offset),
                pending.written_at,
            );
        }
    }

    /// As on a broker, this does nothing while the group has members.
    pub fn delete_group(&mut self, name: &str) {
        if self
            .groups
            .get(name)
            .is_some_and(|group| !group.members.is_empty())
        {
            return;
        }
        for (target, _) in self.storage.all_committed(name) {
            self.storage.commit(name, &target, None);
        }
        let record_types = match self.groups.remove(name) {
            Some(group) if !group.is_classic() => vec![encode::TARGET_EPOCH, encode::GROUP_EPOCH],
            _ => vec![encode::CLASSIC_GROUP],
        };
        let tombstone = |record_type| (encode::key(record_type, &[name]), None);
        self.storage
            .write(name, record_types.into_iter().map(tombstone).collect());
    }

    /// For a kind of group that is not simulated.
    pub fn write_group_records(&mut self, group: &str, records: Vec<encode::KeyValue>) {
        self.storage.write(group, records);
    }

    /// Writes a record for the group's members that no version of lagtail can read.
    pub fn garble_membership(&mut self, group: &str) {
        let record = (
            encode::key(encode::CLASSIC_GROUP, &[group]),
            Some(vec![0, 99]),
        );
        self.storage.write(group, vec![record]);
    }

    /// The ids of the group's members, sorted.
    pub fn member_ids(&self, group: &str) -> Vec<String> {
        let seats = self.groups.get(group).into_iter().flat_map(Group::seats);
        BTreeSet::from_iter(seats.map(|(_, seat)| seat.id.clone()))
            .into_iter()
            .collect()
    }

    pub fn is_rebalancing(&self, group: &str) -> bool {
        self.groups
            .get(group)
            .is_some_and(|group| group.open_rebalance.is_some() || group.is_reconciling)
    }

    /// When each of the group's rebalances that left members ended.
    pub fn rebalances(&self, group: &str) -> &[BrokerTime] {
        self.groups
            .get(group)
            .map_or(&[], |group| &group.rebalances)
    }
}

/// Faults.
impl Kafka {
    pub fn set_link(&mut self, broker: i32, link: Link) {
        self.links.insert(broker, link);
    }

    pub fn cut_off_clients(&mut self, length: Span) {
        self.clients_cut_off_until = self.now() + length;
    }

    pub fn are_clients_cut_off(&self) -> bool {
        self.now() < self.clients_cut_off_until
    }

    pub fn hang_connections(&mut self) {
        self.connections_hung_at = self.now();
    }

    /// The coordinator dates its records this many seconds late, or early if that is negative.
    pub fn set_clock_error(&mut self, seconds: i64) {
        self.storage.clock_error_millis = seconds * 1000;
        for log in &mut self.storage.offsets_logs {
            log.forget_last_timestamp();
        }
    }

    pub fn revoke(&mut self, right: Right) {
        self.revoked.insert(right);
    }

    pub fn grant(&mut self, right: Right) {
        self.revoked.remove(&right);
    }

    /// Compacts this share of each offsets partition, from its start.
    pub fn compact_offsets(&mut self, share: f64, tombstones_expired: bool) {
        for log in &mut self.storage.offsets_logs {
            let limit = log.bounds().end as f64 * share;
            log.compact(limit as i64, tombstones_expired);
        }
    }

    pub fn lengthen_offsets_log(&mut self, group: &str, offsets: i64) {
        self.storage.offsets_log(group).leave_a_hole(offsets);
    }

    /// As a client can, through its name.
    pub fn forge_log_message(&mut self, message: &str) {
        self.storage.log_message(message);
    }

    pub fn delete_offsets_log(&mut self) {
        for log in &mut self.storage.offsets_logs {
            log.delete_everything();
        }
    }
}

/// The group of the running member with this name, and its position there.
fn find<'a>(groups: &'a mut BTreeMap<Name, Group>, name: &str) -> (&'a mut Group, usize) {
    let is_it = |member: &Member| &*member.client.name == name && member.process != Process::Gone;
    for group in groups.values_mut() {
        if let Some(index) = group.members.iter().position(is_it) {
            return (group, index);
        }
    }
    panic!("no running member is named {name}");
}
