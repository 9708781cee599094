//! The decoder against bytes from Kafka's own classes. tests/clients/java/Records.java says what they hold.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::*;
use crate::core::exercise;
use crate::core::membership::{Owned, TopicRef};

struct Written {
    number: i16,
    version: i16,
    key: Vec<u8>,
    value: Vec<u8>,
}

static WRITTEN: LazyLock<Vec<Written>> = LazyLock::new(|| {
    let bytes = |hex: &str| {
        (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect()
    };
    let parse = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        Written {
            number: words[0].parse().unwrap(),
            version: words[1].parse().unwrap(),
            key: bytes(words[2]),
            value: bytes(words[3]),
        }
    };
    harness::output(harness::tools::java(harness::LATEST).arg("Records"))
        .lines()
        .map(parse)
        .collect()
});

fn number<T: From<u16>>(field: &str) -> T {
    field.bytes().map(u16::from).sum::<u16>().into()
}

fn decode<'a>(key: &'a [u8], value: Option<&[u8]>) -> Record<'a> {
    Keyed::parse(key).unwrap().decode(value).unwrap()
}

#[test]
fn every_type_and_version_is_read_rightly() {
    let topic_id = TopicId::new(1 << 64 | 2).unwrap();
    assert_eq!(WRITTEN.len(), 30);
    for Written {
        number: kind,
        version,
        key,
        value,
    } in WRITTEN.iter()
    {
        assert!(Keyed::parse(key).unwrap().group.starts_with("Group"));
        assert_eq!(decode(key, None).error(), None);
        match (kind, decode(key, Some(value))) {
            (
                0 | 1,
                Record::Offset {
                    topic,
                    partition,
                    value,
                },
            ) => {
                assert_eq!((topic, partition), ("Topic", number("Partition")));
                assert_eq!(
                    value,
                    Value::Set(Commit {
                        offset: number("Offset"),
                        topic_id: (*version == 4).then_some(topic_id)
                    })
                );
            }
            (2, Record::Classic(Value::Set(group))) => {
                let [member] = &group.members[..] else {
                    panic!("{group:?}")
                };
                assert_eq!(
                    (group.generation, &*group.assignor),
                    (number("Generation"), "Protocol")
                );
                assert_eq!(
                    (
                        &*member.who.member_id,
                        &*member.who.client_id,
                        &*member.who.client_host
                    ),
                    ("MemberId", "ClientId", "ClientHost")
                );
                assert_eq!(
                    member.who.instance_id.as_deref(),
                    (*version >= 3).then_some("GroupInstanceId")
                );
                assert_eq!(member.session_timeout, Some(number("SessionTimeout")));
                assert_eq!(
                    member.poll_timeout,
                    Some(number(if *version == 0 {
                        "SessionTimeout"
                    } else {
                        "RebalanceTimeout"
                    }))
                );
                assert_eq!(member.subscription, Some(vec!["orders".into()]));
                assert_eq!(
                    member.owned(),
                    [Owned {
                        topic: TopicRef::Name("orders".into()),
                        partitions: vec![7]
                    }]
                );
            }
            (3 | 11 | 17, Record::Modern(_, Part::Epoch(Value::Set(epoch)))) => {
                let validated_topology = (*kind == 17).then(|| number("ValidatedTopologyEpoch"));
                assert_eq!(
                    epoch,
                    Epoch {
                        number: number("Epoch"),
                        validated_topology
                    }
                );
            }
            (6 | 12 | 20, Record::Modern(_, Part::TargetEpoch(epoch))) => {
                assert_eq!(epoch, Value::Set(number("AssignmentEpoch")))
            }
            (
                5 | 10 | 19,
                Record::Modern(
                    _,
                    Part::Profile("MemberId", Value::Set(Profile { member, regex, .. })),
                ),
            ) => {
                assert_eq!(
                    (&*member.who.client_id, &*member.who.client_host),
                    ("ClientId", "ClientHost")
                );
                assert_eq!(
                    member.poll_timeout,
                    (*kind != 10).then(|| number("RebalanceTimeoutMs"))
                );
                assert_eq!(
                    member.session_timeout,
                    (*kind == 5).then(|| number("SessionTimeoutMs"))
                );
                assert_eq!(
                    member.subscription,
                    (*kind != 19).then(|| vec!["SubscribedTopicNames".into()])
                );
                assert_eq!(
                    regex.as_deref(),
                    (*kind == 5).then_some("SubscribedTopicRegex")
                );
            }
            (8 | 14, Record::Modern(_, Part::Current("MemberId", Value::Set(current)))) => {
                assert_eq!(
                    (current.epoch, current.revoking),
                    (number("MemberEpoch"), true)
                );
                assert_eq!(
                    current.partitions[0],
                    Owned {
                        topic: TopicRef::Id(topic_id),
                        partitions: vec![number("Partitions")]
                    }
                );
            }
            (22, Record::Modern(_, Part::Current("MemberId", Value::Set(current)))) => {
                assert_eq!(
                    (current.epoch, current.stable, current.has_standby_tasks),
                    (number("MemberEpoch"), true, true)
                );
                assert_eq!(
                    current.tasks[0],
                    ("SubtopologyId".into(), vec![number("Partitions")])
                );
            }
            (16, Record::Modern(_, Part::Regex("RegularExpression", topics))) => {
                assert_eq!(topics, Value::Set(vec!["Topics".into()]))
            }
            (23, Record::Modern(_, Part::Topology(Value::Set(topology)))) => {
                assert_eq!(
                    topology.sources,
                    [(
                        "SubtopologyId".into(),
                        vec!["SourceTopics".into(), "Name".into()]
                    )]
                );
            }
            (4 | 7 | 13 | 15 | 21, Record::Modern(_, Part::Bookkeeping)) => {}
            (_, record) => panic!("type {kind}, version {version}: {record:?}"),
        }
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    let Written { key, value, .. } = WRITTEN
        .iter()
        .find(|it| (it.number, it.version) == (2, 3))
        .unwrap();
    assert_eq!(Keyed::parse(&[0, 99, 0, 0]).err(), Some(Error::UnknownType));
    assert_eq!(
        decode(key, Some(&[0, 5])).error(),
        Some(Error::UnknownVersion)
    );
    for length in 0..value.len() {
        assert_eq!(
            decode(key, Some(&value[..length])).error(),
            Some(Error::Malformed),
            "cut at {length}"
        );
    }
    // Two thousand million topics, and no bytes for them.
    assert_eq!(
        exercise::embedded(&[0, 0, 0x7f, 0xff, 0xff, 0xff]),
        (false, false)
    );
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn damaged_records_cause_no_panic(damage in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index, u8, u8)>(), 1..30)) {
        let damaged = damage.iter().map(|(record, place, byte, how)| {
            let Written { key, value, .. } = record.get(&WRITTEN);
let mut key = key.clone();
let mut value = value.clone();
            *place.get_mut(if how % 8 == 0 { &mut key } else { &mut value }) = *byte;
            (key, (how % 8 != 1).then_some(value))
        });
        let records: Vec<_> = damaged.collect();
        prop_assert!(exercise::records(records.iter().map(|(key, value)| (&key[..], value.as_deref()))) <= records.len());
    }
}
