//! The subscription and assignment that clients embed in a classic group, at any version.
//!
//! Only the first field of each must be there. It is the same in all versions, and some clients omit
//! later fields that their version promises.

use super::member::{Member, TopicAssignment, TopicRef};
use super::reader::Reader;
use crate::core::base::Name;

/// Other protocols, such as Kafka Connect's, put something other than partitions in these bytes.
pub fn read_into(
    member: &mut Member,
    protocol_type: &str,
    assignor: &str,
    subscription_bytes: &[u8],
    assignment_bytes: &[u8],
) {
    if protocol_type == "consumer" {
        member.subscription = subscription(subscription_bytes);
        member.assignment = assignment(assignment_bytes);
        member.has_standby_tasks =
            assignor == "stream" && has_only_standby_tasks(assignment_bytes) == Some(true);
    }
}

/// Kafka Streams' own data follows the partitions: two versions, the active tasks, and the standby
/// ones. That matters only for a member without active tasks.
fn has_only_standby_tasks(assignment_bytes: &[u8]) -> Option<bool> {
    const FIRST_WITH_TWO_VERSIONS: i32 = 3;
    let mut reader = past_version(assignment_bytes)?;
    topic_assignments(&mut reader)?;
    let mut data = Reader::new(reader.bytes().ok()?);
    let [version, _latest_version, active, standby] = [(); 4].map(|()| data.i32().ok());
    Some(version? >= FIRST_WITH_TWO_VERSIONS && active? == 0 && standby? > 0)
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
    topic_assignments(&mut past_version(bytes)?)
}

fn topic_assignments(reader: &mut Reader) -> Option<Vec<TopicAssignment>> {
    reader
        .array(|reader| {
            Ok(TopicAssignment {
                topic: TopicRef::Name(reader.string()?.into()),
                partitions: reader.array(Reader::i32)?,
            })
        })
        .ok()
}
