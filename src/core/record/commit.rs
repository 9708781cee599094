//! Offset commits: record types 0 and 1, value versions 0 to 4.

use super::reader::{Reader, Result};
use crate::core::base::TopicId;
use crate::core::base::time::BrokerTime;

/// The next offset that a group will read, and since Kafka 4.1 the topic that it is meant for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Commit {
    pub offset: i64,
    pub topic_id: Option<TopicId>,
    /// Consumers give the epoch of the record that they read last. Tools do not.
    pub has_leader_epoch: bool,
    /// Very old clients choose when their commit expires.
    pub expires_at: Option<BrokerTime>,
}

pub fn decode(reader: &mut Reader, version: i16) -> Result<Commit> {
    let offset = reader.i64()?;
    let leader_epoch = if version >= 3 { reader.i32()? } else { -1 };
    reader.skip_string()?;
    // Old clients could choose this time themselves, so the record's own timestamp is used instead.
    let _committed_at = reader.i64()?;
    let expires_at = if version == 1 { reader.time()? } else { None };
    let topic_id = reader
        .finish()?
        .map(|mut tag| tag.topic_id())
        .transpose()?
        .flatten();
    Ok(Commit {
        offset,
        topic_id,
        has_leader_epoch: leader_epoch >= 0,
        expires_at,
    })
}
