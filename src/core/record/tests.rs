//! The decoder against bytes from Kafka's own classes. tests/clients/java/Records.java wrote them,
//! and says what they hold.

use std::sync::LazyLock;

use super::member::{TopicAssignment, TopicRef};
use super::*;
use crate::core::base::time::{BrokerTime, Span};

/// One line of the fixture.
pub struct Written {
    number: i16,
    version: i16,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

pub static WRITTEN: LazyLock<Vec<Written>> = LazyLock::new(|| {
    let fixture = include_str!("../../../tests/fixtures/records.txt");
    fixture.lines().map(Written::parse).collect()
});

pub static WRITTEN_SHARE_STATES: LazyLock<Vec<Written>> = LazyLock::new(|| {
    let fixture = include_str!("../../../tests/fixtures/share-records.txt");
    fixture.lines().map(Written::parse).collect()
});

const TOPIC_ID: TopicId = TopicId::new(1 << 64 | 2).unwrap();

impl Written {
    fn parse(line: &str) -> Self {
        let words: Vec<_> = line.split(' ').collect();
        Self {
            number: words[0].parse().unwrap(),
            version: words[1].parse().unwrap(),
            key: from_hex(words[2]),
            value: from_hex(words[3]),
        }
    }

    fn decode(&self) -> Record<'_> {
        decode(&self.key, Some(&self.value))
    }

    #[track_caller]
    fn part(&self) -> GroupPart<'_> {
        match self.decode() {
            Record::Modern(_, part) => part,
            other => panic!("type {}: {other:?}", self.number),
        }
    }
}

fn from_hex(hex: &str) -> Vec<u8> {
    let byte_at = |index| u8::from_str_radix(&hex[index..index + 2], 16).unwrap();
    (0..hex.len()).step_by(2).map(byte_at).collect()
}

fn decode<'a>(key: &'a [u8], value: Option<&[u8]>) -> Record<'a> {
    RecordKey::parse(key).unwrap().decode(value).unwrap()
}

/// Every version of these record types.
fn of_types(numbers: &[i16]) -> Vec<&'static Written> {
    for number in numbers {
        assert!(WRITTEN.iter().any(|written| written.number == *number));
    }
    WRITTEN
        .iter()
        .filter(|written| numbers.contains(&written.number))
        .collect()
}

/// The number that the fixture has in the field of this name.
fn number<T: From<u16>>(field: &str) -> T {
    field.bytes().map(u16::from).sum::<u16>().into()
}

fn timeout(field: &str) -> Span {
    Span::from_millis(number(field))
}

#[test]
fn every_key_names_its_group_and_takes_a_tombstone() {
    assert_eq!(WRITTEN.len(), 30);
    for written in WRITTEN.iter() {
        assert!(
            RecordKey::parse(&written.key)
                .unwrap()
                .group
                .starts_with("Group")
        );
        assert_eq!(decode(&written.key, None).error(), None);
        assert_eq!(written.decode().error(), None);
    }
}

#[test]
fn commits() {
    for written in of_types(&[0, 1]) {
        let commit = Commit {
            offset: number("Offset"),
            topic_id: (written.version == 4).then_some(TOPIC_ID),
            has_leader_epoch: written.version >= 3,
            expires_at: (written.version == 1)
                .then(|| BrokerTime::from_unix_millis(number("ExpireTimestamp"))),
            metadata: Metadata::Other,
        };
        let expected = Record::Offset {
            topic: "Topic",
            partition: number("Partition"),
            value: Value::Set(commit),
        };
        assert_eq!(written.decode(), expected);
    }
}

#[test]
fn classic_groups() {
    for written in of_types(&[2]) {
        let Record::Classic(Value::Set(group)) = written.decode() else {
            panic!("version {}", written.version)
        };
        assert_eq!(group.generation, number::<i32>("Generation"));
        assert_eq!(&*group.assignor, "Protocol");

        let [member] = &group.members[..] else {
            panic!("{group:?}")
        };
        assert_eq!(&*member.who.member_id, "MemberId");
        assert_eq!(&*member.who.client_id, "ClientId");
        assert_eq!(&*member.who.client_host, "ClientHost");
        let instance_id = (written.version >= 3).then_some("GroupInstanceId");
        assert_eq!(member.who.instance_id.as_deref(), instance_id);

        let poll_field = if written.version == 0 {
            "SessionTimeout"
        } else {
            "RebalanceTimeout"
        };
        assert_eq!(member.session_timeout, Some(timeout("SessionTimeout")));
        assert_eq!(member.poll_timeout, Some(timeout(poll_field)));
        assert_eq!(member.subscription, Some(vec!["orders".into()]));
        let owned = TopicAssignment {
            topic: TopicRef::Name("orders".into()),
            partitions: vec![7],
        };
        assert_eq!(member.owned(), [owned]);
    }
}

#[test]
fn epochs() {
    for written in of_types(&[3, 11, 17]) {
        let epoch = Epoch {
            number: number("Epoch"),
            validated_topology: (written.number == 17).then(|| number("ValidatedTopologyEpoch")),
        };
        assert_eq!(written.part(), GroupPart::Epoch(Value::Set(epoch)));
    }
    for written in of_types(&[6, 12, 20]) {
        assert_eq!(
            written.part(),
            GroupPart::TargetEpoch(Value::Set(number("AssignmentEpoch")))
        );
    }
}

#[test]
fn member_metadata() {
    for written in of_types(&[5, 10, 19]) {
        let GroupPart::MemberMetadata("MemberId", Value::Set(metadata)) = written.part() else {
            panic!("type {}", written.number)
        };
        let is_consumer = written.number == 5;
        let is_share = written.number == 10;
        let is_streams = written.number == 19;

        let member = metadata.member;
        assert_eq!(&*member.who.client_id, "ClientId");
        assert_eq!(&*member.who.client_host, "ClientHost");
        assert_eq!(
            member.poll_timeout,
            (!is_share).then(|| timeout("RebalanceTimeoutMs"))
        );
        assert_eq!(
            member.session_timeout,
            is_consumer.then(|| timeout("SessionTimeoutMs"))
        );
        assert_eq!(
            member.subscription,
            (!is_streams).then(|| vec!["SubscribedTopicNames".into()])
        );
        assert_eq!(
            metadata.regex.as_deref(),
            is_consumer.then_some("SubscribedTopicRegex")
        );
    }
}

#[test]
fn current_assignments() {
    for written in of_types(&[8, 14, 22]) {
        let GroupPart::CurrentAssignment("MemberId", Value::Set(current)) = written.part() else {
            panic!("type {}", written.number)
        };
        assert_eq!(current.epoch, number::<i32>("MemberEpoch"));

        let partitions = vec![number("Partitions")];
        if written.number == 22 {
            assert!(current.stable && current.has_standby_tasks);
            assert_eq!(current.tasks[0], ("SubtopologyId".into(), partitions));
        } else {
            assert!(current.revoking);
            assert_eq!(
                current.partitions[0],
                TopicAssignment {
                    topic: TopicRef::Id(TOPIC_ID),
                    partitions
                }
            );
        }
    }
}

#[test]
fn regexes_topologies_and_bookkeeping() {
    for written in of_types(&[16]) {
        let topics = Value::Set(vec!["Topics".into()]);
        assert_eq!(
            written.part(),
            GroupPart::Regex("RegularExpression", topics)
        );
    }
    for written in of_types(&[23]) {
        let GroupPart::Topology(Value::Set(topology)) = written.part() else {
            panic!("{:?}", written.part())
        };
        let topics = vec!["SourceTopics".into(), "Name".into()];
        assert_eq!(topology.sources, [("SubtopologyId".into(), topics)]);
    }
    for written in of_types(&[15]) {
        let topics = vec![(TOPIC_ID, "TopicName".into()); 2];
        assert_eq!(written.part(), GroupPart::ShareTopics(topics));
    }
    for written in of_types(&[4, 7, 13, 21]) {
        assert_eq!(written.part(), GroupPart::Bookkeeping);
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    let Written { key, value, .. } = of_types(&[2])[3];
    assert_eq!(
        RecordKey::parse(&[0, 99, 0, 0]).err(),
        Some(Error::UnknownType)
    );
    assert_eq!(
        decode(key, Some(&[0, 5])).error(),
        Some(Error::UnknownVersion)
    );
    for length in 0..value.len() {
        let error = decode(key, Some(&value[..length])).error();
        assert_eq!(error, Some(Error::Malformed), "cut at {length}");
    }

    // Two thousand million topics, and no bytes for them.
    let false_count = [0, 0, 0x7f, 0xff, 0xff, 0xff];
    assert_eq!(embedded::subscription(&false_count), None);
    assert_eq!(embedded::assignment(&false_count), None);
}

#[test]
fn redpanda_s_members_read_as_apache_kafka_s_do() {
    let written = of_types(&[2])[3];
    let member = written
        .value
        .windows(10)
        .position(|bytes| bytes == b"\0\x08MemberId")
        .unwrap();
    let with_prefix = |prefix: [u8; 2]| {
        let (head, members) = written.value.split_at(member);
        decode(&written.key, Some(&[head, &prefix, members].concat()))
    };
    assert_eq!(with_prefix([0, 3]), written.decode());
    assert_eq!(with_prefix([0, 9]).error(), Some(Error::Malformed));
}

#[test]
fn share_snapshots_and_updates() {
    assert_eq!(WRITTEN_SHARE_STATES.len(), 2);
    for written in WRITTEN_SHARE_STATES.iter() {
        let batch = share::StateBatch {
            first: number("FirstOffset"),
            end: 2001,
            delivery: share::Delivery::Unfinished,
            deliveries: number::<i32>("DeliveryCount") as i16,
        };
        let expected = share::ShareRecord {
            group: "GroupId",
            topic_id: TOPIC_ID,
            partition: number("Partition"),
            is_snapshot: written.number == 0,
            value: Value::Set(share::ShareWrite {
                start: Some(number("StartOffset")),
                finished: Some(number("DeliveryCompleteCount")),
                batches: vec![batch],
            }),
        };
        let decode = |value| share::ShareRecord::decode(&written.key, Some(value)).unwrap();
        assert_eq!(decode(&written.value), expected);
        for length in 0..written.value.len() {
            assert_eq!(
                decode(&written.value[..length]).error(),
                Some(Error::Malformed)
            );
        }
    }
}
