//! Classic groups: record type 2, value versions 0 to 4.

use super::member::Member;
use super::reader::{Reader, Result};
use super::{Error, embedded};
use crate::core::base::Name;
use crate::core::base::time::BrokerTime;

/// A whole group, as it was when a rebalance ended.
#[derive(Debug, PartialEq)]
pub struct ClassicGroup {
    pub protocol_type: Name,
    pub generation: i32,
    pub assignor: Name,
    /// The end of the join phase, or when the group became empty. It is not a rebalance's start.
    pub state_changed_at: Option<BrokerTime>,
    pub members: Vec<Member>,
}

pub fn decode(reader: &mut Reader, version: i16) -> Result<ClassicGroup> {
    let protocol_type = reader.string()?;
    let generation = reader.i32()?;
    let assignor = reader.nullable_string()?.unwrap_or_default();
    let _leader = reader.nullable_string()?;
    let state_changed_at = if version >= 2 { reader.time()? } else { None };
    let read = |layout| members(reader.clone(), version, protocol_type, assignor, layout);
    let members = read(Layout::Apache).or_else(|_| read(Layout::Redpanda))?;
    Ok(ClassicGroup {
        protocol_type: protocol_type.into(),
        generation,
        assignor: assignor.into(),
        state_changed_at,
        members,
    })
}

/// Nothing in a value says which broker wrote it, but only one layout will fill it exactly.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Apache,
    /// Each member begins with a version of its own.
    Redpanda,
}

fn members(
    mut reader: Reader,
    version: i16,
    protocol_type: &str,
    assignor: &str,
    layout: Layout,
) -> Result<Vec<Member>> {
    let members = reader.structs(|reader| {
        if layout == Layout::Redpanda && reader.i16()? != version {
            return Err(Error::Malformed);
        }
        member(reader, version, protocol_type, assignor)
    })?;
    reader.finish()?;
    Ok(members)
}

fn member(
    reader: &mut Reader,
    version: i16,
    protocol_type: &str,
    assignor: &str,
) -> Result<Member> {
    let id = reader.string()?;
    let instance_id = if version >= 3 {
        reader.nullable_string()?
    } else {
        None
    };
    let mut member = Member::new(id, instance_id, reader.string()?, reader.string()?);
    let poll_timeout = if version >= 1 {
        Some(reader.timeout()?)
    } else {
        None
    };
    let session_timeout = reader.timeout()?;
    member.session_timeout = Some(session_timeout);
    member.poll_timeout = Some(poll_timeout.unwrap_or(session_timeout));
    embedded::read_into(
        &mut member,
        protocol_type,
        assignor,
        reader.bytes()?,
        reader.bytes()?,
    );
    Ok(member)
}
