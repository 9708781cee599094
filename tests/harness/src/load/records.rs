//! Writes records with chosen timestamps.

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::{ProduceRequest, TopicName};
use kafka_protocol::records::{
    Compression, NO_PARTITION_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE, Record,
    RecordBatchEncoder, RecordEncodeOptions, TimestampType,
};

use super::{Connection, text};

impl Connection {
    /// Writes one batch to each partition, with a record of 100 bytes for each timestamp.
    pub fn produce(&mut self, topic: &str, partitions: i32, timestamps: &[i64]) {
        let batch = batch(timestamps);
        let partition = |number| {
            PartitionProduceData::default()
                .with_index(number)
                .with_records(Some(batch.clone()))
        };
        let topic = TopicProduceData::default()
            .with_name(TopicName(text(topic)))
            .with_partition_data((0..partitions).map(partition).collect());
        let request = ProduceRequest::default()
            .with_acks(1)
            .with_timeout_ms(30_000)
            .with_topic_data(vec![topic]);
        for answer in &self.ask(&request, 8).responses[0].partition_responses {
            assert_eq!(answer.error_code, 0, "{answer:?}");
        }
    }
}

fn batch(timestamps: &[i64]) -> Bytes {
    let record = |(index, &timestamp): (i32, &i64)| Record {
        transactional: false,
        control: false,
        delete_horizon: false,
        partition_leader_epoch: NO_PARTITION_LEADER_EPOCH,
        producer_id: NO_PRODUCER_ID,
        producer_epoch: NO_PRODUCER_EPOCH,
        timestamp_type: TimestampType::Creation,
        offset: index.into(),
        // The encoder begins a new batch unless this rises with the offset.
        sequence: NO_SEQUENCE + index,
        timestamp,
        key: None,
        value: Some(Bytes::from_static(&[b'x'; 100])),
        headers: Default::default(),
    };
    let records: Vec<_> = (0..).zip(timestamps).map(record).collect();
    let options = RecordEncodeOptions {
        version: 2,
        compression: Compression::None,
    };
    let mut batch = BytesMut::new();
    RecordBatchEncoder::encode(&mut batch, &records, &options).unwrap();
    batch.freeze()
}
