//! Reads partitions without a `group.id`, which would create `__consumer_offsets` and need a right on a group.

use std::collections::BTreeSet;
use std::ffi::{CString, c_void};
use std::time::Duration;

use rdkafka::bindings::*;

use super::{Client, Code, Owned, c_string, millis, slice};
use crate::core::ledger::Entry;

pub enum Delivery<'a> {
    Record(Entry<'a>),
    /// Nothing readable lies before this offset: a transaction marker was passed.
    Skipped(i64),
    /// The last stable offset was reached.
    End(i64),
    Failed(Code),
}

/// Reads one topic.
pub struct Fetcher {
    name: CString,
    started: BTreeSet<i32>,
    topic: Owned<rd_kafka_topic_t>,
    queue: Owned<rd_kafka_queue_t>,
    // Last, because the handle must outlive the topic and the queue.
    pub client: Client,
}

impl Fetcher {
    /// Stands for the log's start, wherever that is.
    pub const BEGINNING: i64 = -2;

    pub fn new(client: Client, topic: &str) -> Option<Self> {
        let name = c_string(topic);
        // SAFETY: the handle is live, and the name is copied.
        let (topic, queue) = unsafe {
            let topic = Owned(
                rd_kafka_topic_new(client.native(), name.as_ptr(), std::ptr::null_mut()),
                rd_kafka_topic_destroy,
            );
            (
                topic,
                Owned(rd_kafka_queue_new(client.native()), rd_kafka_queue_destroy),
            )
        };
        (!topic.0.is_null()).then(|| Self {
            name,
            started: BTreeSet::new(),
            topic,
            queue,
            client,
        })
    }

    pub fn is_reading(&self, partition: i32) -> bool {
        self.started.contains(&partition)
    }

    pub fn start(&mut self, partition: i32, offset: i64) {
        self.stop(partition);
        // SAFETY: the topic and the queue are live, and the partition is not being read.
        if unsafe { rd_kafka_consume_start_queue(self.topic.0, partition, offset, self.queue.0) }
            == 0
        {
            self.started.insert(partition);
        }
    }

    /// What was fetched and not yet delivered is discarded.
    pub fn stop(&mut self, partition: i32) {
        if self.started.remove(&partition) {
            // SAFETY: the partition was started on this topic.
            unsafe { rd_kafka_consume_stop(self.topic.0, partition) };
        }
    }

    /// As of the last fetch.
    pub fn high_watermark(&self, partition: i32) -> Option<i64> {
        let mut low = -1;
        let mut high = -1;
        // SAFETY: the handle is live, and both numbers are ours.
        unsafe {
            rd_kafka_get_watermark_offsets(
                self.client.native(),
                self.name.as_ptr(),
                partition,
                &mut low,
                &mut high,
            )
        };
        (high >= 0).then_some(high)
    }

    /// Hands over all that has been fetched, which is always whole batches.
    pub fn deliver<F: FnMut(i32, Delivery)>(&self, patience: Duration, mut take: F) {
        unsafe extern "C" fn relay<F: FnMut(i32, Delivery)>(
            message: *mut rd_kafka_message_t,
            take: *mut c_void,
        ) {
            // SAFETY: the message lives until this returns, and `take` is the closure passed below.
            unsafe {
                let mut clock = rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
                let timestamp = rd_kafka_message_timestamp(message, &mut clock);
                let message = &*message;
                let untimed = clock == rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
                let delivery = match Code::from(message.err) {
                    Code::NoError
                        if untimed && message.key.is_null() && message.payload.is_null() =>
                    {
                        Delivery::Skipped(message.offset + 1)
                    }
                    Code::NoError => Delivery::Record(Entry {
                        offset: message.offset,
                        timestamp,
                        key: slice(message.key.cast(), message.key_len),
                        value: (!message.payload.is_null())
                            .then(|| slice(message.payload.cast(), message.len)),
                    }),
                    Code::PartitionEOF => Delivery::End(message.offset),
                    code => Delivery::Failed(code),
                };
                (*take.cast::<F>())(message.partition, delivery);
            }
        }
        // SAFETY: the queue is live, and `take` outlives the call.
        unsafe {
            rd_kafka_consume_callback_queue(
                self.queue.0,
                millis(patience),
                Some(relay::<F>),
                (&raw mut take).cast(),
            )
        };
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        for partition in self.started.clone() {
            self.stop(partition);
        }
    }
}
