//! The records of `__transaction_state`, which say who has a transaction open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::reader::{Reader, Result};
use super::{Error, RawRecord, Value, versioned};
use crate::core::base::time::BrokerTime;
use crate::core::base::{Name, TopicPartition};

/// Ongoing, or preparing to commit or abort. In any other state its markers are written.
const OPEN_STATES: [i8; 3] = [1, 2, 3];

/// A producer whose transaction is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Producer {
    pub id: i64,
    pub began_at: BrokerTime,
    pub partitions: Vec<TopicPartition>,
}

/// By transactional id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Producers(pub BTreeMap<Name, Producer>);

impl Producers {
    /// A record that cannot be read names nobody.
    pub fn apply(&mut self, record: &RawRecord) {
        let Ok(id) = transactional_id(record.key) else {
            return;
        };
        match versioned(record.value, 1, |reader, _| open_producer(reader)) {
            Value::Set(Some(producer)) => self.0.insert(id.into(), producer),
            _ => self.0.remove(id),
        };
    }
}

fn transactional_id(key: &[u8]) -> Result<&str> {
    let mut key = Reader::new(key);
    match key.i16()? {
        0 => key.string(),
        _ => Err(Error::UnknownType),
    }
}

fn open_producer(reader: &mut Reader) -> Result<Option<Producer>> {
    let id = reader.i64()?;
    let _epoch = reader.i16()?;
    let _timeout = reader.i32()?;
    if !OPEN_STATES.contains(&reader.i8()?) {
        return Ok(None);
    }
    let by_topic = reader.structs(|reader| {
        let topic = Name::from(reader.string()?);
        reader.array(|reader| Ok(TopicPartition::new(&topic, reader.i32()?)))
    })?;
    let _updated_at = reader.time()?;
    Ok(reader.time()?.map(|began_at| Producer {
        id,
        began_at,
        partitions: by_topic.concat(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In version 0, which Kafka wrote before 4.0: producer 7, on partition 2 of the topic "o".
    fn value(state: u8) -> Vec<u8> {
        let header = [0, 0, 0, 0, 0, 0, 0, 0, 0, 7, 0, 1, 0, 0, 0, 9, state];
        let partitions = [0, 0, 0, 1, 0, 1, b'o', 0, 0, 0, 1, 0, 0, 0, 2];
        [
            &header[..],
            &partitions,
            &6000i64.to_be_bytes(),
            &5000i64.to_be_bytes(),
        ]
        .concat()
    }

    fn after(values: &[Option<&[u8]>]) -> Option<Producer> {
        let mut producers = Producers::default();
        for &value in values {
            producers.apply(&RawRecord {
                offset: 0,
                timestamp: BrokerTime::EPOCH,
                key: &[0, 0, 0, 1, b't'],
                value,
            });
        }
        producers.0.remove("t")
    }

    #[test]
    fn a_producer_is_kept_only_while_its_latest_record_is_readable_and_open() {
        let (ongoing, committed) = (value(1), value(4));
        let expected = Producer {
            id: 7,
            began_at: BrokerTime::from_unix_millis(5000),
            partitions: vec![TopicPartition::new(&"o".into(), 2)],
        };
        assert_eq!(after(&[Some(&committed), Some(&ongoing)]), Some(expected));
        assert_eq!(after(&[Some(&ongoing), Some(&committed)]), None);
        assert_eq!(after(&[Some(&ongoing), None]), None);
        for length in 0..ongoing.len() {
            assert_eq!(after(&[Some(&ongoing), Some(&ongoing[..length])]), None);
        }
    }
}
