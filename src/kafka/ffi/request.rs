//! What all admin requests share: their options, and the queue on which the reply arrives.

use std::ptr::null_mut;
use std::time::Duration;

use rdkafka::bindings::*;

use super::pointers::{Handle, millis, outcome};
use super::{Code, Result};
use crate::kafka::client::Client;

/// A queue of librdkafka's, which keeps its client alive.
pub(super) struct Queue {
    handle: Handle<rd_kafka_queue_t>,
    // Last, because fields are dropped in order.
    client: Client,
}

impl Queue {
    pub fn new(client: &Client) -> Self {
        // SAFETY: the client is live, and outlives the new queue.
        let handle =
            unsafe { Handle::new(rd_kafka_queue_new(client.native()), rd_kafka_queue_destroy) };
        Self {
            handle: handle.expect("librdkafka aborts if it has no memory"),
            client: client.clone(),
        }
    }

    pub fn pointer(&self) -> *mut rd_kafka_queue_t {
        self.handle.pointer()
    }

    pub fn client(&self) -> &Client {
        &self.client
    }
}

/// A request that is being put together.
pub(super) struct Request {
    options: Handle<rd_kafka_AdminOptions_t>,
    queue: Queue,
    timeout: Duration,
}

impl Request {
    pub fn new(client: &Client, timeout: Duration) -> Self {
        let any = rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
        // SAFETY: the client is live, and the queue keeps it so until the options are dropped.
        let options = unsafe {
            Handle::new(
                rd_kafka_AdminOptions_new(client.native(), any),
                rd_kafka_AdminOptions_destroy,
            )
        };
        let options = options.expect("the operation is a known one");
        // SAFETY: the options are live, and an error buffer of length 0 is never written to.
        unsafe {
            rd_kafka_AdminOptions_set_request_timeout(
                options.pointer(),
                millis(timeout),
                null_mut(),
                0,
            )
        };
        Self {
            options,
            queue: Queue::new(client),
            timeout,
        }
    }

    pub fn send_to(&mut self, broker: i32) {
        // SAFETY: the options are live, and an error buffer of length 0 is never written to.
        unsafe { rd_kafka_AdminOptions_set_broker(self.options(), broker, null_mut(), 0) };
    }

    pub fn include_rights(&mut self) {
        // SAFETY: the options are live.
        unsafe { rd_kafka_AdminOptions_set_include_authorized_operations(self.options(), 1) };
    }

    pub fn require_stable_offsets(&mut self) {
        // SAFETY: the options are live.
        unsafe { rd_kafka_AdminOptions_set_require_stable_offsets(self.options(), 1) };
    }

    pub fn set_isolation(&mut self, level: rd_kafka_IsolationLevel_t) {
        // SAFETY: the options are live.
        unsafe { rd_kafka_AdminOptions_set_isolation_level(self.options(), level) };
    }

    /// These three pointers are live for as long as the request is.
    pub fn client(&self) -> *mut rd_kafka_t {
        self.queue.client().native()
    }

    pub fn options(&self) -> *mut rd_kafka_AdminOptions_t {
        self.options.pointer()
    }

    pub fn queue(&self) -> *mut rd_kafka_queue_t {
        self.queue.pointer()
    }

    /// Call it once the request has been sent. `read` copies what is needed out of the reply.
    pub fn pending<T>(self, read: fn(&Reply) -> Result<T>) -> Pending<T> {
        Pending {
            queue: self.queue,
            read,
            timeout: self.timeout,
        }
    }
}

/// A reply that reports no error of its own, though its parts may.
pub(super) struct Reply(Handle<rd_kafka_event_t>);

impl Reply {
    /// # Safety
    /// `getter` is one of librdkafka's `rd_kafka_event_*_result` functions. Each returns the event
    /// itself, or null if it is of another kind.
    pub unsafe fn result(
        &self,
        getter: unsafe extern "C" fn(*mut rd_kafka_event_t) -> *const rd_kafka_event_t,
    ) -> Result<&rd_kafka_event_t> {
        // SAFETY: by the caller's promise, and the event is live.
        unsafe { getter(self.0.pointer()).as_ref() }.ok_or(Code::BadMessage)
    }
}

/// A request in flight. Dropping it discards the reply.
pub struct Pending<T> {
    queue: Queue,
    read: fn(&Reply) -> Result<T>,
    timeout: Duration,
}

impl<T> Pending<T> {
    /// `None` if there is no reply yet. A reply is given once.
    pub fn poll(&self, patience: Duration) -> Option<Result<T>> {
        // SAFETY: the queue is live.
        let event = unsafe { rd_kafka_queue_poll(self.queue.pointer(), millis(patience)) };
        // SAFETY: the event is ours to free, and is dropped while the queue holds the client.
        let event = unsafe { Handle::new(event, rd_kafka_event_destroy) }?;
        // SAFETY: the event is live.
        let error = unsafe { rd_kafka_event_error(event.pointer()) };
        Some(outcome(error).and_then(|()| (self.read)(&Reply(event))))
    }

    pub fn wait(self) -> Result<T> {
        let reply = self.poll(self.timeout + Duration::from_secs(1));
        reply.unwrap_or(Err(Code::OperationTimedOut))
    }
}
