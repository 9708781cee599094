//! Decodes the records of `__consumer_offsets`, as Kafka 2.0 to 4.4 write them.

mod batch;
mod classic;
mod commit;
pub mod connect;
pub mod embedded;
pub mod member;
mod modern;
mod reader;
pub mod share;
mod streams;
#[cfg(test)]
pub mod tests;
pub mod transaction;

pub use batch::{Batch, Fetched, RawRecord};
pub use classic::ClassicGroup;
pub use commit::{Commit, Metadata};
pub use modern::{CurrentAssignment, MemberMetadata};
pub use streams::Topology;

use self::member::GroupType;
use crate::core::base::{Name, TopicId, labelled};
use reader::Reader;

labelled! {
    /// Why a record was skipped.
    Error {
        UnknownType = "unknown_type",
        UnknownVersion = "unknown_version",
        Malformed = "malformed",
        /// Only of Kafka Connect's status topic.
        OverTheLimit = "over_the_limit",
    }
}

labelled! {
    /// What a record is about.
    RecordType {
        Commit = "offset_commit",
        Classic = "classic_group",
        Consumer = "consumer_group",
        Share = "share_group",
        Streams = "streams_group",
    }
}

/// What a record says of its key.
#[derive(Debug, PartialEq)]
pub enum Value<T> {
    Set(T),
    Tombstone,
    Unreadable(Error),
}

/// A decoded record, without its group's name.
#[derive(Debug, PartialEq)]
pub enum Record<'a> {
    Offset {
        topic: &'a str,
        partition: i32,
        value: Value<Commit>,
    },
    Classic(Value<ClassicGroup>),
    Modern(GroupType, GroupPart<'a>),
}

/// The newer protocols store a group under many keys.
#[derive(Debug, PartialEq)]
pub enum GroupPart<'a> {
    Epoch(Value<Epoch>),
    TargetEpoch(Value<i32>),
    MemberMetadata(&'a str, Value<MemberMetadata>),
    CurrentAssignment(&'a str, Value<CurrentAssignment>),
    Regex(&'a str, Value<Vec<Name>>),
    Topology(Value<Topology>),
    /// The topics that a share group has state for.
    ShareTopics(Vec<(TopicId, Name)>),
    /// Targets and topic metadata: the coordinator's working notes.
    Bookkeeping,
}

/// A group's epoch, and for a streams group the epoch of the topology that was validated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    pub number: i32,
    pub validated_topology: Option<i32>,
}

/// The start of a key. The rest is decoded only once the group is known to be wanted.
pub struct RecordKey<'a> {
    pub group: &'a str,
    pub record_type: RecordType,
    number: i16,
    rest: Reader<'a>,
}

impl<'a> RecordKey<'a> {
    pub fn parse(key: &'a [u8]) -> Result<Self, Error> {
        let mut rest = Reader::new(key);
        let number = rest.i16()?;
        let record_type = match number {
            0 | 1 => RecordType::Commit,
            2 => RecordType::Classic,
            3..=8 | 16 => RecordType::Consumer,
            9..=15 => RecordType::Share,
            17 | 19..=23 => RecordType::Streams,
            _ => return Err(Error::UnknownType),
        };
        Ok(Self {
            group: rest.string()?,
            record_type,
            number,
            rest,
        })
    }

    pub fn decode(mut self, value: Option<&[u8]>) -> Result<Record<'a>, Error> {
        let key = &mut self.rest;
        let group_type = match self.record_type {
            RecordType::Commit => {
                let topic = key.string()?;
                let partition = key.i32()?;
                return Ok(Record::Offset {
                    topic,
                    partition,
                    value: versioned(value, 4, commit::decode),
                });
            }
            RecordType::Classic => {
                return Ok(Record::Classic(versioned(value, 4, classic::decode)));
            }
            RecordType::Consumer => GroupType::Consumer,
            RecordType::Share => GroupType::Share,
            RecordType::Streams => GroupType::Streams,
        };
        let part = match self.number {
            3 | 11 => GroupPart::Epoch(flexible(value, modern::epoch)),
            17 => GroupPart::Epoch(flexible(value, streams::epoch)),
            6 | 12 | 20 => GroupPart::TargetEpoch(flexible(value, |reader| reader.i32())),
            5 => {
                GroupPart::MemberMetadata(key.string()?, flexible(value, modern::consumer_metadata))
            }
            10 => GroupPart::MemberMetadata(key.string()?, flexible(value, modern::share_metadata)),
            19 => GroupPart::MemberMetadata(key.string()?, flexible(value, streams::metadata)),
            8 => GroupPart::CurrentAssignment(
                key.string()?,
                flexible(value, |reader| modern::current(reader, true)),
            ),
            14 => GroupPart::CurrentAssignment(
                key.string()?,
                flexible(value, |reader| modern::current(reader, false)),
            ),
            22 => GroupPart::CurrentAssignment(key.string()?, flexible(value, streams::current)),
            15 => match flexible(value, share::topics) {
                Value::Set(topics) => GroupPart::ShareTopics(topics),
                // Kafka 4.0's early access had another layout.
                Value::Tombstone | Value::Unreadable(_) => GroupPart::ShareTopics(Vec::new()),
            },
            16 => GroupPart::Regex(key.string()?, flexible(value, names)),
            23 => GroupPart::Topology(flexible(value, streams::topology)),
            _ => GroupPart::Bookkeeping,
        };
        Ok(Record::Modern(group_type, part))
    }
}

impl<T> Value<T> {
    fn error(&self) -> Option<Error> {
        match self {
            Self::Unreadable(error) => Some(*error),
            Self::Set(_) | Self::Tombstone => None,
        }
    }
}

impl Record<'_> {
    /// Why the value could not be read, if it could not.
    pub fn error(&self) -> Option<Error> {
        match self {
            Self::Offset { value, .. } => value.error(),
            Self::Classic(value) => value.error(),
            Self::Modern(_, GroupPart::Epoch(value)) => value.error(),
            Self::Modern(_, GroupPart::TargetEpoch(value)) => value.error(),
            Self::Modern(_, GroupPart::MemberMetadata(_, value)) => value.error(),
            Self::Modern(_, GroupPart::CurrentAssignment(_, value)) => value.error(),
            Self::Modern(_, GroupPart::Regex(_, value)) => value.error(),
            Self::Modern(_, GroupPart::Topology(value)) => value.error(),
            Self::Modern(_, GroupPart::ShareTopics(_) | GroupPart::Bookkeeping) => None,
        }
    }
}

/// `newest` is also the first flexible version, in every record type so far.
fn versioned<T>(
    bytes: Option<&[u8]>,
    newest: i16,
    fields: impl FnOnce(&mut Reader, i16) -> reader::Result<T>,
) -> Value<T> {
    let Some(bytes) = bytes else {
        return Value::Tombstone;
    };
    let mut reader = Reader::new(bytes);
    let decoded = reader.i16().and_then(|version| {
        reader.set_flexible(version == newest);
        if (0..=newest).contains(&version) {
            fields(&mut reader, version)
        } else {
            Err(Error::UnknownVersion)
        }
    });
    decoded.map_or_else(Value::Unreadable, Value::Set)
}

fn flexible<T>(
    bytes: Option<&[u8]>,
    fields: impl FnOnce(&mut Reader) -> reader::Result<T>,
) -> Value<T> {
    versioned(bytes, 0, |reader, _| fields(reader))
}

/// Sorted and without repeats, so that two subscriptions compare as sets.
fn names(reader: &mut Reader) -> reader::Result<Vec<Name>> {
    let mut names = reader.array(|reader| reader.string().map(Name::from))?;
    names.sort();
    names.dedup();
    Ok(names)
}
