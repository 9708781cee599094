//! The records of `__share_group_state`, as Kafka 4.1 to 4.4 write them.

use super::reader::{Reader, Result};
use super::{Error, Value, flexible};
use crate::core::base::{Name, TopicId};

/// What is stored of one share group's progress on one partition.
#[derive(Debug, PartialEq)]
pub struct ShareRecord<'a> {
    pub group: &'a str,
    pub topic_id: TopicId,
    pub partition: i32,
    /// Otherwise it is an update of the last snapshot.
    pub is_snapshot: bool,
    pub value: Value<ShareWrite>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ShareWrite {
    /// Every delivery before it is finished.
    pub start: Option<i64>,
    /// How many deliveries from the start on are finished. Kafka 4.1 does not say.
    pub finished: Option<i64>,
    pub batches: Vec<StateBatch>,
}

/// A run of offsets that have fared alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StateBatch {
    pub first: i64,
    /// One past the last.
    pub end: i64,
    pub delivery: Delivery,
    pub deliveries: i16,
}

/// How far a record's delivery has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Unfinished,
    Accepted,
    /// Rejected, or given up on.
    Archived,
}

impl<'a> ShareRecord<'a> {
    pub fn decode(key: &'a [u8], value: Option<&[u8]>) -> Result<Self> {
        let mut key = Reader::new(key);
        let is_snapshot = match key.i16()? {
            0 => true,
            1 => false,
            _ => return Err(Error::UnknownType),
        };
        Ok(Self {
            group: key.string()?,
            topic_id: key.topic_id()?.ok_or(Error::Malformed)?,
            partition: key.i32()?,
            is_snapshot,
            value: flexible(value, |reader| write(reader, is_snapshot)),
        })
    }

    pub fn error(&self) -> Option<Error> {
        self.value.error()
    }
}

fn write(reader: &mut Reader, is_snapshot: bool) -> Result<ShareWrite> {
    let _snapshot_epoch = reader.i32()?;
    if is_snapshot {
        let _state_epoch = reader.i32()?;
    }
    let _leader_epoch = reader.i32()?;
    let start = reader.i64()?;
    if is_snapshot {
        let _created_at = reader.time()?;
        let _written_at = reader.time()?;
    }
    let batches = reader.structs(batch)?;
    let finished = reader.finish()?.map(|mut tag| tag.i32()).transpose()?;
    Ok(ShareWrite {
        start: (start >= 0).then_some(start),
        finished: finished.filter(|&count| count >= 0).map(i64::from),
        batches,
    })
}

fn batch(reader: &mut Reader) -> Result<StateBatch> {
    let first = reader.i64()?;
    let last = reader.i64()?;
    let delivery = match reader.i8()? {
        // Available, acquired, and on its way to a dead-letter topic.
        0 | 1 | 3 => Delivery::Unfinished,
        2 => Delivery::Accepted,
        4 => Delivery::Archived,
        _ => return Err(Error::Malformed),
    };
    if !(0..=last).contains(&first) {
        return Err(Error::Malformed);
    }
    Ok(StateBatch {
        first,
        end: last.checked_add(1).ok_or(Error::Malformed)?,
        delivery,
        deliveries: reader.i16()?,
    })
}

/// Record type 15 of the offsets topic: the topics that a share group has state for.
pub(super) fn topics(reader: &mut Reader) -> Result<Vec<(TopicId, Name)>> {
    let topic = |reader: &mut Reader| {
        let id = reader.topic_id()?.ok_or(Error::Malformed)?;
        let name = reader.string()?.into();
        let _partitions = reader.array(Reader::i32)?;
        Ok((id, name))
    };
    let initializing = reader.structs(topic)?;
    let initialized = reader.structs(topic)?;
    Ok([initializing, initialized].concat())
}
