//! Streams and share groups, and patterns, which the simulator does not model.

use std::sync::Arc;

use super::records::{Logged, MembershipRecords};
use super::*;
use crate::core::record::member::{Member, TopicAssignment, TopicRef};
use crate::core::record::{CurrentAssignment, Epoch, GroupPart, MemberMetadata, Topology, Value};

/// A group at epoch 2, with one member that is still at epoch 1.
fn reconciling(group_type: GroupType, regex: Option<&str>) -> MembershipRecords {
    let metadata = MemberMetadata {
        member: Member::new("", None, "client", "/host"),
        regex: regex.map(Name::from),
        assignor: None,
    };
    let mut records = MembershipRecords::default();
    records.set_modern(
        group_type,
        GroupPart::MemberMetadata("id", Value::Set(metadata)),
    );
    records.set_modern(
        group_type,
        GroupPart::Epoch(Value::Set(Epoch {
            number: 2,
            validated_topology: Some(0),
        })),
    );
    records.set_modern(group_type, GroupPart::TargetEpoch(Value::Set(2)));
    records.set_modern(group_type, stable_at(1));
    records
}

fn stable_at(epoch: i32) -> GroupPart<'static> {
    let tasks = vec![("subtopology".into(), vec![3])];
    GroupPart::CurrentAssignment(
        "id",
        Value::Set(CurrentAssignment {
            epoch,
            stable: true,
            tasks,
            ..CurrentAssignment::default()
        }),
    )
}

fn derive(records: &mut MembershipRecords) -> Arc<Membership> {
    let Logged::Known(membership) = records.derive() else {
        panic!("it is not known")
    };
    membership
}

#[test]
fn a_share_group_is_always_stable_but_converges_like_the_others() {
    let mut records = reconciling(GroupType::Share, None);
    let membership = derive(&mut records);
    assert_eq!(
        (membership.state, membership.converged),
        (Some(State::Stable), false)
    );
    assert_eq!(&*membership.waiting_for()[0].member_id, "id");

    records.set_modern(GroupType::Share, stable_at(2));
    assert!(derive(&mut records).converged);
}

#[test]
fn a_streams_group_reads_the_topics_of_its_topology() {
    let mut records = reconciling(GroupType::Streams, None);
    assert_eq!(derive(&mut records).state, Some(State::NotReady));

    let sources = vec![("subtopology".into(), vec!["orders".into()])];
    records.set_modern(
        GroupType::Streams,
        GroupPart::Topology(Value::Set(Topology { epoch: 0, sources })),
    );
    assert_eq!(derive(&mut records).state, Some(State::Reconciling));

    records.set_modern(GroupType::Streams, stable_at(2));
    let membership = derive(&mut records);
    assert_eq!(
        (membership.state, membership.converged),
        (Some(State::Stable), true)
    );
    assert_eq!(membership.subscribes_to(&"orders".into()), Some(true));
    assert_eq!(
        membership.members.iter().next().unwrap().owned(),
        [TopicAssignment {
            topic: TopicRef::Name("orders".into()),
            partitions: vec![3]
        }]
    );
}

#[test]
fn a_pattern_s_topics_are_unknown_until_it_is_resolved() {
    let mut records = reconciling(GroupType::Consumer, Some("ord.*"));
    assert_eq!(derive(&mut records).subscribes_to(&"orders".into()), None);

    records.set_modern(
        GroupType::Consumer,
        GroupPart::Regex("ord.*", Value::Set(vec!["orders".into()])),
    );
    let membership = derive(&mut records);
    assert_eq!(membership.subscribes_to(&"orders".into()), Some(true));
    assert_eq!(membership.subscribes_to(&"refunds".into()), Some(false));
}

/// One record about one member: its number, and the epoch that it reaches or `None` if it leaves.
fn write_member(records: &mut MembershipRecords, number: usize, epoch: Option<i32>) {
    let id = format!("member-{number}");
    let (metadata, assignment) = match epoch {
        Some(epoch) => (
            Value::Set(MemberMetadata {
                member: Member::new("", None, "client", "/host"),
                regex: None,
                assignor: (epoch == 1).then(|| id.as_str().into()),
            }),
            Value::Set(CurrentAssignment {
                epoch,
                stable: true,
                ..CurrentAssignment::default()
            }),
        ),
        None => (Value::Tombstone, Value::Tombstone),
    };
    records.set_modern(
        GroupType::Consumer,
        GroupPart::MemberMetadata(&id, metadata),
    );
    records.set_modern(
        GroupType::Consumer,
        GroupPart::CurrentAssignment(&id, assignment),
    );
}

fn members_missing_from<'a>(these: &'a Members, those: &Members) -> Vec<&'a Member> {
    let is_missing = |member: &&Arc<Member>| those.iter().all(|other| other != *member);
    these
        .iter()
        .filter(is_missing)
        .map(|member| &**member)
        .collect()
}

#[test]
fn following_each_record_gives_what_reading_them_all_at_once_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut followed = reconciling(GroupType::Consumer, None);
    let mut written = Vec::new();
    let mut before = derive(&mut followed);
    for step in 0..1500 {
        let record = (
            random.usize(..300),
            random.choice([None, Some(1), Some(2)]).unwrap(),
        );
        write_member(&mut followed, record.0, record.1);
        written.push(record);

        let after = derive(&mut followed);
        let difference = before.members.difference(&after.members);
        assert_eq!(
            difference.before,
            members_missing_from(&before.members, &after.members)
        );
        assert_eq!(
            difference.after,
            members_missing_from(&after.members, &before.members)
        );
        before = after;

        if step % 100 == 0 {
            let mut at_once = reconciling(GroupType::Consumer, None);
            for &(number, epoch) in &written {
                write_member(&mut at_once, number, epoch);
            }
            assert_eq!(derive(&mut at_once), before);
        }
    }
}

#[test]
fn a_large_group_is_stable_only_once_its_last_member_has_the_epoch() {
    let mut records = reconciling(GroupType::Consumer, None);
    records.set_modern(GroupType::Consumer, stable_at(2));
    for number in 0..1000 {
        write_member(&mut records, number, Some(1));
    }
    for number in 0..1000 {
        let membership = derive(&mut records);
        assert_eq!(membership.state, Some(State::Reconciling));
        assert_eq!(membership.lowest_epoch, Some(1));
        write_member(&mut records, number, Some(2));
    }
    let membership = derive(&mut records);
    assert_eq!(membership.state, Some(State::Stable));
    assert_eq!(membership.waiting_for(), []);
}
