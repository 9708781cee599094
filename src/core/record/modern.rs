//! Consumer (KIP-848) and share groups: record types 3, 5, 8, 10, 11 and 14, value version 0.

use super::member::{Member, TopicAssignment, TopicRef};
use super::reader::{Reader, Result};
use super::{Epoch, names};
use crate::core::base::Name;

/// What a member says of itself.
#[derive(Clone, Debug, PartialEq)]
pub struct MemberMetadata {
    /// Without its id, which is in the key, and without an assignment.
    pub member: Member,
    pub regex: Option<Name>,
    pub assignor: Option<Name>,
}

/// What a member holds now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CurrentAssignment {
    pub epoch: i32,
    pub stable: bool,
    pub revoking: bool,
    /// Includes what it has yet to give up, which is still its own.
    pub partitions: Vec<TopicAssignment>,
    /// A streams member's active tasks: a subtopology and its partitions.
    pub tasks: Vec<(Name, Vec<i32>)>,
    pub has_standby_tasks: bool,
}

pub fn epoch(reader: &mut Reader) -> Result<Epoch> {
    Ok(Epoch {
        number: reader.i32()?,
        validated_topology: None,
    })
}

pub fn consumer_metadata(reader: &mut Reader) -> Result<MemberMetadata> {
    let instance_id = reader.nullable_string()?;
    let _rack = reader.nullable_string()?;
    let mut member = Member::new("", instance_id, reader.string()?, reader.string()?);
    member.subscription = Some(names(reader)?);
    // librdkafka writes "no regex" as an empty string.
    let regex = reader
        .nullable_string()?
        .filter(|regex| !regex.is_empty())
        .map(Name::from);
    member.poll_timeout = Some(reader.timeout()?);
    let assignor = reader.nullable_string()?.map(Name::from);
    // The tag is there for every member, and is null unless it speaks the classic protocol.
    if let Some(mut classic) = reader.finish()?
        && classic.varint()? != 0
    {
        member.session_timeout = Some(classic.timeout()?);
    }
    Ok(MemberMetadata {
        member,
        regex,
        assignor,
    })
}

pub fn share_metadata(reader: &mut Reader) -> Result<MemberMetadata> {
    let _rack = reader.nullable_string()?;
    let mut member = Member::new("", None, reader.string()?, reader.string()?);
    member.subscription = Some(names(reader)?);
    reader.finish()?;
    Ok(MemberMetadata {
        member,
        regex: None,
        assignor: None,
    })
}

pub fn current(reader: &mut Reader, has_revocation: bool) -> Result<CurrentAssignment> {
    let epoch = reader.i32()?;
    let _previous_epoch = reader.i32()?;
    let state = reader.i8()?;
    let mut partitions = owned(reader)?;
    if has_revocation {
        partitions.extend(owned(reader)?);
    }
    partitions.shrink_to_fit();
    reader.finish()?;
    Ok(CurrentAssignment {
        epoch,
        stable: state == 0,
        revoking: state == 1,
        partitions,
        ..CurrentAssignment::default()
    })
}

fn owned(reader: &mut Reader) -> Result<Vec<TopicAssignment>> {
    let topics = reader.structs(|reader| Ok((reader.topic_id()?, reader.array(Reader::i32)?)))?;
    Ok(topics
        .into_iter()
        .filter_map(|(id, partitions)| {
            Some(TopicAssignment {
                topic: TopicRef::Id(id?),
                partitions,
            })
        })
        .collect())
}
