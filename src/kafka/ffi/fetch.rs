//! Reads partitions without a `group.id`, which would create `__consumer_offsets` and need a right
//! on a group.

use std::collections::BTreeSet;
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use rdkafka::bindings::*;

use super::pointers::{Handle, c_string, millis, slice};
use super::request::Queue;
use super::{Code, Result};
use crate::core::base::time::BrokerTime;
use crate::core::record::{Fetched, RawRecord};
use crate::core::sources::cursor::FetchFrom;
use crate::kafka::client::Client;

/// Reads one topic.
pub struct Fetcher {
    name: CString,
    started: BTreeSet<i32>,
    topic: Handle<rd_kafka_topic_t>,
    // Last, because it holds the client, which must outlive the topic.
    queue: Queue,
}

impl Fetcher {
    /// `None` for a name that librdkafka refuses.
    pub fn new(client: &Client, topic: &str) -> Option<Self> {
        let name = c_string(topic);
        // SAFETY: the client is live, and the name is copied.
        let topic = unsafe { rd_kafka_topic_new(client.native(), name.as_ptr(), null_mut()) };
        // SAFETY: this reference to the topic is ours, and is dropped before the queue's client.
        let topic = unsafe { Handle::new(topic, rd_kafka_topic_destroy) }?;
        Some(Self {
            name,
            started: BTreeSet::new(),
            topic,
            queue: Queue::new(client),
        })
    }

    pub fn uses(&self, client: &Client) -> bool {
        self.queue.client().is_same(client)
    }

    /// Returns whether the partition is now being read.
    pub fn start(&mut self, partition: i32, from: FetchFrom) -> bool {
        self.stop(partition);
        let offset = match from {
            // Negative numbers have special meanings.
            FetchFrom::Offset(offset) => offset.max(0),
            FetchFrom::Beginning => RD_KAFKA_OFFSET_BEGINNING.into(),
        };
        // SAFETY: the topic and the queue are live, and belong to one client.
        let status = unsafe {
            rd_kafka_consume_start_queue(
                self.topic.pointer(),
                partition,
                offset,
                self.queue.pointer(),
            )
        };
        if status == 0 {
            self.started.insert(partition);
        }
        status == 0
    }

    /// What was fetched and not yet delivered is discarded.
    pub fn stop(&mut self, partition: i32) {
        let was_started = self.started.remove(&partition);
        if was_started {
            // SAFETY: the partition was started on this topic.
            unsafe { rd_kafka_consume_stop(self.topic.pointer(), partition) };
        }
    }

    /// As of the last fetch.
    pub fn high_watermark(&self, partition: i32) -> Option<i64> {
        let client = self.queue.client().native();
        let mut low = -1;
        let mut high = -1;
        // SAFETY: the client is live, and both numbers are ours.
        unsafe {
            rd_kafka_get_watermark_offsets(
                client,
                self.name.as_ptr(),
                partition,
                &mut low,
                &mut high,
            )
        };
        (high >= 0).then_some(high)
    }

    /// Hands over all that has been fetched, with its partition. If nothing has, it waits.
    pub fn deliver<F: FnMut(i32, Result<Fetched>)>(&self, patience: Duration, mut take: F) {
        let closure = (&raw mut take).cast();
        // SAFETY: the queue is live, and `closure` is an `F` that outlives the call.
        unsafe {
            rd_kafka_consume_callback_queue(
                self.queue.pointer(),
                millis(patience),
                Some(relay::<F>),
                closure,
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

/// # Safety
/// `message` is librdkafka's and lives until this returns. `closure` is an `F` that nobody else is
/// using.
unsafe extern "C" fn relay<F: FnMut(i32, Result<Fetched>)>(
    message: *mut rd_kafka_message_t,
    closure: *mut c_void,
) {
    let mut kind = rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    // SAFETY: by the caller's promise.
    let timestamp = unsafe { rd_kafka_message_timestamp(message, &mut kind) };
    let has_timestamp = kind != rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
    // SAFETY: by the caller's promise.
    let message = unsafe { &*message };
    // SAFETY: the key belongs to the message, and has this length.
    let key = unsafe { slice(message.key.cast(), message.key_len) };
    // SAFETY: so does the payload.
    let payload = unsafe { slice(message.payload.cast(), message.len) };

    let fetched = match Code::from(message.err) {
        Code::NoError if !has_timestamp && message.key.is_null() && message.payload.is_null() => {
            Ok(Fetched::Marker {
                next: message.offset + 1,
            })
        }
        Code::NoError => Ok(Fetched::Record(RawRecord {
            offset: message.offset,
            timestamp: BrokerTime::from_unix_millis(timestamp),
            key,
            value: (!message.payload.is_null()).then_some(payload),
        })),
        Code::PartitionEOF => Ok(Fetched::End {
            stable: message.offset,
        }),
        code => Err(code),
    };
    // SAFETY: by the caller's promise.
    let take = unsafe { &mut *closure.cast::<F>() };
    take(message.partition, fetched);
}
