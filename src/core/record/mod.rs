//! Decodes the records of `__consumer_offsets`, as Kafka 2.0 to 4.4 write them.

mod classic;
mod commit;
pub mod embedded;
mod modern;
mod reader;
mod streams;
#[cfg(test)]
mod tests;

pub use classic::ClassicGroup;
pub use commit::Commit;
pub use modern::{Current, Profile};
pub use streams::Topology;

use super::membership::GroupType;
use super::{Name, labelled};
use reader::Reader;

pub type TopicId = std::num::NonZeroU128;

labelled! {
    /// Why a record was skipped.
    Error { UnknownType = "unknown_type", UnknownVersion = "unknown_version", Malformed = "malformed" }
}

labelled! {
    RecordType {
        Commit = "offset_commit",
        Classic = "classic_group",
        Consumer = "consumer_group",
        Share = "share_group",
        Streams = "streams_group",
    }
}

#[derive(Debug, PartialEq)]
pub enum Value<T> {
    Set(T),
    Tombstone,
    Unreadable(Error),
}

#[derive(Debug, PartialEq)]
pub enum Record<'a> {
    Offset {
        topic: &'a str,
        partition: i32,
        value: Value<Commit>,
    },
    Classic(Value<ClassicGroup>),
    Modern(GroupType, Part<'a>),
}

/// The newer protocols store a group under many keys.
#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Epoch(Value<Epoch>),
    TargetEpoch(Value<i32>),
    Profile(&'a str, Value<Profile>),
    Current(&'a str, Value<Current>),
    Regex(&'a str, Value<Vec<Name>>),
    Topology(Value<Topology>),
    /// Targets and topic metadata: the coordinator's working notes.
    Bookkeeping,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    pub number: i32,
    pub validated_topology: Option<i32>,
}

/// A record whose key was understood. Decoding the value waits until the group is known to be wanted.
pub struct Keyed<'a> {
    pub group: &'a str,
    pub record_type: RecordType,
    number: i16,
    rest: Reader<'a>,
}

impl<'a> Keyed<'a> {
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
            3 | 11 => Part::Epoch(flexible(value, modern::epoch)),
            17 => Part::Epoch(flexible(value, streams::epoch)),
            6 | 12 | 20 => Part::TargetEpoch(flexible(value, |reader| reader.i32())),
            5 => Part::Profile(key.string()?, flexible(value, modern::consumer_profile)),
            10 => Part::Profile(key.string()?, flexible(value, modern::share_profile)),
            19 => Part::Profile(key.string()?, flexible(value, streams::profile)),
            8 => Part::Current(
                key.string()?,
                flexible(value, |reader| modern::current(reader, true)),
            ),
            14 => Part::Current(
                key.string()?,
                flexible(value, |reader| modern::current(reader, false)),
            ),
            22 => Part::Current(key.string()?, flexible(value, streams::current)),
            16 => Part::Regex(key.string()?, flexible(value, names)),
            23 => Part::Topology(flexible(value, streams::topology)),
            _ => Part::Bookkeeping,
        };
        Ok(Record::Modern(group_type, part))
    }
}

impl Record<'_> {
    pub fn error(&self) -> Option<Error> {
        use {Part as P, Value::Unreadable as U};
        match self {
            Self::Offset {
                value: U(error), ..
            }
            | Self::Classic(U(error))
            | Self::Modern(
                _,
                P::Epoch(U(error)) | P::TargetEpoch(U(error)) | P::Topology(U(error)),
            )
            | Self::Modern(
                _,
                P::Profile(_, U(error)) | P::Current(_, U(error)) | P::Regex(_, U(error)),
            ) => Some(*error),
            _ => None,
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
        reader.flexible = version == newest;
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
