//! Writes the offsets topic's records as Kafka 4.4 does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::member::Seat;
use crate::core::base::time::{BrokerTime, Span};
use crate::core::base::{Name, TopicId, TopicPartition};
use crate::simulator::client::{Client, Protocol};

pub const CLASSIC_GROUP: i16 = 2;
pub const GROUP_EPOCH: i16 = 3;
pub const MEMBER_METADATA: i16 = 5;
pub const TARGET_EPOCH: i16 = 6;
pub const MEMBER_TARGET: i16 = 7;
pub const CURRENT_ASSIGNMENT: i16 = 8;
const SHARE_MEMBER: i16 = 10;
const SHARE_EPOCH: i16 = 11;
const SHARE_TARGET_EPOCH: i16 = 12;
const SHARE_ASSIGNMENT: i16 = 14;

/// A key, and a value or a tombstone.
pub type KeyValue = (Vec<u8>, Option<Vec<u8>>);

/// Topics get their ids from their names.
pub fn topic_id(name: &str) -> TopicId {
    let number = name.bytes().fold(1u128, |number, byte| {
        number.wrapping_mul(257) + u128::from(byte)
    });
    TopicId::new(number).unwrap()
}

struct Writer {
    bytes: Vec<u8>,
    flexible: bool,
}

impl Writer {
    /// Every key and value starts with its type or its version.
    fn classic(version: i16) -> Self {
        Self {
            bytes: version.to_be_bytes().into(),
            flexible: false,
        }
    }

    fn flexible(version: i16) -> Self {
        Self {
            flexible: true,
            ..Self::classic(version)
        }
    }

    fn i32(&mut self, number: i32) {
        self.bytes.extend(number.to_be_bytes());
    }

    fn i64(&mut self, number: i64) {
        self.bytes.extend(number.to_be_bytes());
    }

    fn timeout(&mut self, length: Span) {
        self.i32(length.as_millis() as i32);
    }

    /// Lengths here are all small enough for a varint of one byte.
    fn compact_length(&mut self, length: Option<usize>) {
        let stored = length.map_or(0, |length| length + 1);
        assert!(stored < 128);
        self.bytes.push(stored as u8);
    }

    fn count(&mut self, items: usize) {
        if self.flexible {
            self.compact_length(Some(items))
        } else {
            self.i32(items as i32)
        }
    }

    fn nullable_string(&mut self, text: Option<&str>) {
        if self.flexible {
            self.compact_length(text.map(str::len));
        } else {
            self.bytes
                .extend(text.map_or(-1, |text| text.len() as i16).to_be_bytes());
        }
        self.bytes.extend(text.unwrap_or_default().bytes());
    }

    fn string(&mut self, text: &str) {
        self.nullable_string(Some(text));
    }

    fn names(&mut self, names: &[Name]) {
        self.count(names.len());
        for name in names {
            self.string(name);
        }
    }

    fn nested(&mut self, inner: Self) {
        self.count(inner.bytes.len());
        self.bytes.extend(inner.bytes);
    }

    /// By name in the classic protocol, and by id in the newer one.
    fn partitions(&mut self, partitions: &BTreeSet<TopicPartition>) {
        let mut topics: BTreeMap<&Name, Vec<i32>> = BTreeMap::new();
        for target in partitions {
            topics
                .entry(&target.topic)
                .or_default()
                .push(target.partition);
        }
        self.count(topics.len());
        for (topic, numbers) in topics {
            if self.flexible {
                self.bytes.extend(topic_id(topic).get().to_be_bytes());
            } else {
                self.string(topic);
            }
            self.count(numbers.len());
            for number in numbers {
                self.i32(number);
            }
            self.end_struct();
        }
    }

    fn end_struct(&mut self) {
        if self.flexible {
            self.bytes.push(0);
        }
    }

    fn finish(mut self) -> Option<Vec<u8>> {
        self.end_struct();
        Some(self.bytes)
    }
}

/// `parts` is the group's name, and for some types a member's id.
pub fn key(record_type: i16, parts: &[&str]) -> Vec<u8> {
    let mut key = Writer::classic(record_type);
    for part in parts {
        key.string(part);
    }
    key.bytes
}

fn commit_key(group: &str, target: &TopicPartition) -> Vec<u8> {
    let mut key = key(1, &[group, &target.topic]);
    key.extend(target.partition.to_be_bytes());
    key
}

pub fn commit_without_topic_id(group: &str, target: &TopicPartition, offset: i64) -> KeyValue {
    let mut value = Writer::classic(3);
    value.i64(offset);
    value.i32(-1); // The leader epoch.
    value.string("");
    value.i64(0); // The commit's time.
    (commit_key(group, target), value.finish())
}

/// A commit by something that has read no record, and so knows no leader epoch. `None` deletes the
/// offset.
pub fn commit(group: &str, target: &TopicPartition, offset: Option<i64>) -> KeyValue {
    commit_with_epoch(group, target, offset, -1)
}

pub fn commit_with_epoch(
    group: &str,
    target: &TopicPartition,
    offset: Option<i64>,
    leader_epoch: i32,
) -> KeyValue {
    let key = commit_key(group, target);
    let Some(offset) = offset else {
        return (key, None);
    };

    let mut value = Writer::flexible(4);
    value.i64(offset);
    value.i32(leader_epoch);
    value.string("");
    value.i64(0); // The commit's time, which lagtail takes from the record.
    value.bytes.extend([1, 0, 16]); // One tag, numbered 0, of 16 bytes.
    value
        .bytes
        .extend(topic_id(&target.topic).get().to_be_bytes());
    (key, Some(value.bytes))
}

pub fn classic_group(
    group: &str,
    generation: i32,
    assignor: &str,
    members: &[(&Client, &Seat)],
    now: BrokerTime,
) -> KeyValue {
    let mut value = Writer::classic(3);
    value.string(match members.first() {
        _ if generation == 0 => "",
        Some((client, _)) if client.protocol == Protocol::Connect => "connect",
        _ => "consumer",
    });
    value.i32(generation);
    value.nullable_string((!members.is_empty()).then_some(assignor));
    value.nullable_string(members.first().map(|(_, leader)| &*leader.id));
    value.i64(now.unix_millis()); // When the state last changed.
    value.count(members.len());
    for (client, seat) in members {
        value.string(&seat.id);
        value.nullable_string(client.is_static.then_some(&client.name));
        value.string(&client.name);
        value.string(client.host);
        value.timeout(client.poll_limit);
        value.timeout(client.session_timeout);

        let mut subscription = Writer::classic(0);
        subscription.names(&client.topics);
        value.nested(subscription);
        let mut assignment = Writer::classic(0);
        assignment.partitions(&seat.owned);
        value.nested(assignment);
    }
    (key(CLASSIC_GROUP, &[group]), value.finish())
}

/// For `GROUP_EPOCH` and `TARGET_EPOCH`.
pub fn epoch(record_type: i16, group: &str, epoch: i32) -> KeyValue {
    let mut value = Writer::flexible(0);
    value.i32(epoch);
    (key(record_type, &[group]), value.finish())
}

/// A share group with one member that reads a topic's first partition, or with none.
pub fn share_group(group: &str, topic: &str, epoch_number: i32, has_member: bool) -> Vec<KeyValue> {
    let mut metadata = Writer::flexible(0);
    metadata.nullable_string(None); // The rack.
    metadata.string("worker");
    metadata.string("/10.0.0.1");
    metadata.names(&[topic.into()]);

    let mut assignment = Writer::flexible(0);
    assignment.i32(epoch_number);
    assignment.i32(0); // Its previous epoch.
    assignment.bytes.push(0); // It is stable.
    assignment.partitions(&[TopicPartition::new(&topic.into(), 0)].into());

    let of_the_member = |record_type, value: Writer| {
        (
            key(record_type, &[group, "worker-1"]),
            value.finish().filter(|_| has_member),
        )
    };
    vec![
        of_the_member(SHARE_MEMBER, metadata),
        epoch(SHARE_EPOCH, group, epoch_number),
        epoch(SHARE_TARGET_EPOCH, group, epoch_number),
        of_the_member(SHARE_ASSIGNMENT, assignment),
    ]
}

/// A record of `__share_group_state` for a topic's first partition, as Kafka 4.1 writes it. Each
/// batch has its offsets, its state and its number of deliveries.
pub fn share_state(
    group: &str,
    topic: &str,
    is_snapshot: bool,
    start: i64,
    batches: &[(RangeInclusive<i64>, u8, i16)],
) -> KeyValue {
    let mut key = key(i16::from(!is_snapshot), &[group]);
    key.extend(topic_id(topic).get().to_be_bytes());
    key.extend(0i32.to_be_bytes());

    let mut value = Writer::flexible(0);
    let epochs = if is_snapshot { 3 } else { 2 };
    for _ in 0..epochs {
        value.i32(0);
    }
    value.i64(start);
    if is_snapshot {
        value.i64(0); // When it was created.
        value.i64(0); // When it was written.
    }
    value.count(batches.len());
    for (offsets, state, deliveries) in batches {
        value.i64(*offsets.start());
        value.i64(*offsets.end());
        value.bytes.push(*state);
        value.bytes.extend(deliveries.to_be_bytes());
        value.end_struct();
    }
    (key, value.finish())
}

pub fn member_metadata(group: &str, client: &Client, seat: &Seat) -> KeyValue {
    let mut value = Writer::flexible(0);
    value.nullable_string(client.is_static.then_some(&client.name));
    value.nullable_string(None); // The rack.
    value.string(&client.name);
    value.string(client.host);
    value.names(&client.topics);
    value.nullable_string(None); // The pattern.
    value.timeout(client.poll_limit);
    value.nullable_string(None); // The assignor.
    (key(MEMBER_METADATA, &[group, &seat.id]), value.finish())
}

pub fn member_target(group: &str, seat: &Seat) -> KeyValue {
    let mut value = Writer::flexible(0);
    value.partitions(&seat.target);
    (key(MEMBER_TARGET, &[group, &seat.id]), value.finish())
}

pub fn current_assignment(group: &str, seat: &Seat) -> KeyValue {
    let state = if !seat.revoking.is_empty() {
        1
    } else if seat.owned != seat.target {
        2
    } else {
        0
    };
    let mut value = Writer::flexible(0);
    value.i32(seat.epoch);
    value.i32(0); // Its previous epoch.
    value.bytes.push(state);
    value.partitions(&seat.owned);
    value.partitions(&seat.revoking);
    (key(CURRENT_ASSIGNMENT, &[group, &seat.id]), value.finish())
}
