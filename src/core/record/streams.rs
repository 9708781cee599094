//! Streams groups: record types 17, 19, 22 and 23, value version 0.

use super::member::Member;
use super::reader::{Reader, Result};
use super::{CurrentAssignment, Epoch, MemberMetadata, names};
use crate::core::base::Name;

/// The part of a streams application's topology that says which topics it reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Topology {
    pub epoch: i32,
    /// Each subtopology's id, and the topics that it reads.
    pub sources: Vec<(Name, Vec<Name>)>,
}

pub fn epoch(reader: &mut Reader) -> Result<Epoch> {
    let number = reader.i32()?;
    let _metadata_hash = reader.i64()?;
    let validated_topology = reader.finish()?.map(|mut tag| tag.i32()).transpose()?;
    Ok(Epoch {
        number,
        validated_topology,
    })
}

pub fn metadata(reader: &mut Reader) -> Result<MemberMetadata> {
    let instance_id = reader.nullable_string()?;
    let _rack = reader.nullable_string()?;
    let mut member = Member::new("", instance_id, reader.string()?, reader.string()?);
    member.poll_timeout = Some(reader.timeout()?);
    Ok(MemberMetadata {
        member,
        regex: None,
        assignor: None,
    })
}

pub fn current(reader: &mut Reader) -> Result<CurrentAssignment> {
    let epoch = reader.i32()?;
    let _previous_epoch = reader.i32()?;
    let state = reader.i8()?;
    // Streams numbers its states from 1, where the other protocols start at 0.
    let mut current = CurrentAssignment {
        epoch,
        stable: state == 1,
        revoking: state == 2,
        ..CurrentAssignment::default()
    };
    for _assigned_then_revoking in 0..2 {
        current.tasks.extend(tasks(reader)?);
        let standby = tasks(reader)?;
        let warm_up = tasks(reader)?;
        current.has_standby_tasks |= standby
            .iter()
            .chain(&warm_up)
            .any(|(_, partitions)| !partitions.is_empty());
    }
    reader.finish()?;
    Ok(current)
}

fn tasks(reader: &mut Reader) -> Result<Vec<(Name, Vec<i32>)>> {
    reader.structs(|reader| Ok((reader.string()?.into(), reader.array(Reader::i32)?)))
}

pub fn topology(reader: &mut Reader) -> Result<Topology> {
    let epoch = reader.i32()?;
    let sources = reader.structs(|reader| {
        let id = reader.string()?.into();
        let mut topics = names(reader)?;
        let _patterns = names(reader)?;
        let _changelogs = internal_topics(reader)?;
        let _sinks = names(reader)?;
        topics.extend(internal_topics(reader)?);
        let _copartitioned = reader.structs(skip_copartition_group)?;
        Ok((id, topics))
    })?;
    reader.finish()?;
    Ok(Topology { epoch, sources })
}

fn skip_copartition_group(reader: &mut Reader) -> Result<()> {
    for _list_of_indexes in 0..3 {
        reader.array(Reader::i16)?;
    }
    Ok(())
}

fn internal_topics(reader: &mut Reader) -> Result<Vec<Name>> {
    reader.structs(|reader| {
        let name = reader.string()?;
        let _partitions = reader.i32()?;
        let _replicas = reader.i16()?;
        let _settings =
            reader.structs(|reader| reader.skip_string().and_then(|()| reader.skip_string()))?;
        Ok(name.into())
    })
}
