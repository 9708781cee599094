//! The subscription and assignment that clients embed in a classic group, at any version.
//!
//! Only the first field of each is read. It is the same in all versions, and some clients omit
//! later fields that their version promises.

use super::member::{Member, TopicAssignment, TopicRef};
use super::reader::Reader;
use crate::core::base::Name;

/// Other protocols, such as Kafka Connect's, put something other than partitions in these bytes.
pub fn read_into(
    member: &mut Member,
    protocol_type: &str,
    subscription_bytes: &[u8],
    assignment_bytes: &[u8],
) {
    if protocol_type == "consumer" {
        member.subscription = subscription(subscription_bytes);
        member.assignment = assignment(assignment_bytes);
    }
}

fn past_version(bytes: &[u8]) -> Option<Reader<'_>> {
    let mut reader = Reader::new(bytes);
    (reader.i16().ok()? >= 0).then_some(reader)
}

pub fn subscription(bytes: &[u8]) -> Option<Vec<Name>> {
    super::names(&mut past_version(bytes)?).ok()
}

pub fn assignment(bytes: &[u8]) -> Option<Vec<TopicAssignment>> {
    // The coordinator stores no bytes for a member that the leader left out.
    if bytes.is_empty() {
        return Some(Vec::new());
    }
    past_version(bytes)?
        .array(|reader| {
            Ok(TopicAssignment {
                topic: TopicRef::Name(reader.string()?.into()),
                partitions: reader.array(Reader::i32)?,
            })
        })
        .ok()
}
