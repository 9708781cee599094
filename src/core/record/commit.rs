//! Offset commits: record types 0 and 1, value versions 0 to 4.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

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
    pub metadata: Metadata,
}

/// What a client has put in a commit's free text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metadata {
    Empty,
    /// Kafka Streams': in base64, a version of 1 or 2, and a time in milliseconds or -1.
    StreamTime,
    /// Parallel Consumer's: in base64, a byte that names an encoding, and the offsets in that.
    UnfinishedOffsets,
    Other,
}

impl Metadata {
    fn of(text: &[u8]) -> Self {
        /// The year 2527.
        const LATEST_TIME: i64 = 1 << 44;
        if text.is_empty() {
            return Self::Empty;
        }
        let mut start = [0; 9];
        let decoded = BASE64_STANDARD.decode_slice(&text[..text.len().min(12)], &mut start);
        let [first, rest @ ..] = start;
        match decoded {
            _ if !text.len().is_multiple_of(4) => Self::Other,
            Ok(9)
                if matches!(first, 1 | 2)
                    && (-1..LATEST_TIME).contains(&i64::from_be_bytes(rest)) =>
            {
                Self::StreamTime
            }
            Ok(_) if b"LlanJosep\xEE".contains(&first) => Self::UnfinishedOffsets,
            _ => Self::Other,
        }
    }
}

pub fn decode(reader: &mut Reader, version: i16) -> Result<Commit> {
    let offset = reader.i64()?;
    let leader_epoch = if version >= 3 { reader.i32()? } else { -1 };
    let metadata = Metadata::of(reader.string_bytes()?.unwrap_or_default());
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
        metadata,
    })
}

#[test]
fn metadata_shows_kafka_streams_and_parallel_consumer() {
    let of = |text: &str| Metadata::of(text.as_bytes());
    assert_eq!(of("AgAAAZtzfAAAAAAAAA=="), Metadata::StreamTime);
    assert_eq!(of("Av//////////AAAAAA=="), Metadata::StreamTime);
    assert_eq!(of("bAAEBg=="), Metadata::UnfinishedOffsets);
    for text in [
        "kgo-3f2b8c1e-5a47-4d09",
        "billing-pod-0",
        "bAAEB",
        "AgAA",
        "{}",
    ] {
        assert_eq!(of(text), Metadata::Other, "{text}");
    }
}
