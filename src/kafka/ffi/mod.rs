//! Safe wrappers for the parts of librdkafka that the rdkafka crate does not cover. All `unsafe` is in here.
//!
//! Two rules of librdkafka's make these sound: a request copies its arguments before it returns, and whatever a
//! reply points to lives as long as that reply. Each wrapper copies what it needs out before the reply is freed.
#![allow(unsafe_code)]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod fetch;
mod groups;
pub mod process;
mod topics;

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::time::Duration;

pub use fetch::{Delivery, Fetcher};
pub use groups::Described;
use rdkafka::bindings::*;
pub use rdkafka::types::RDKafkaErrorCode as Code;
pub use topics::{Found, Isolation, Rights, TopicFacts};

use super::client::Client;

pub type Result<T> = std::result::Result<T, Code>;

/// A librdkafka object, and the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: this is the only owner of the object.
            unsafe { self.1(self.0) }
        }
    }
}

/// A request in flight. Dropping it discards the reply.
pub struct Pending<T> {
    queue: Owned<rd_kafka_queue_t>,
    read: unsafe fn(*mut rd_kafka_event_t) -> T,
    timeout: Duration,
    // Last, because the handle must outlive the queue.
    _client: Client,
}

impl<T> Pending<T> {
    /// `None` if there is no reply yet. A reply is given once.
    pub fn poll(&self, patience: Duration) -> Option<Result<T>> {
        // SAFETY: the queue is live, and holds only the reply that `read` was written for.
        unsafe {
            let event = Owned(
                rd_kafka_queue_poll(self.queue.0, millis(patience)),
                rd_kafka_event_destroy,
            );
            (!event.0.is_null())
                .then(|| outcome(rd_kafka_event_error(event.0)).map(|()| (self.read)(event.0)))
        }
    }

    pub fn wait(self) -> Result<T> {
        self.poll(self.timeout + Duration::from_secs(1))
            .unwrap_or(Err(Code::OperationTimedOut))
    }
}

impl Client {
    fn request<T>(
        &self,
        timeout: Duration,
        send: impl FnOnce(*mut rd_kafka_t, *mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t),
        read: unsafe fn(*mut rd_kafka_event_t) -> T,
    ) -> Pending<T> {
        // SAFETY: the handle is live, and an error buffer of length 0 is never written to.
        unsafe {
            let queue = Owned(rd_kafka_queue_new(self.native()), rd_kafka_queue_destroy);
            let options = rd_kafka_AdminOptions_new(
                self.native(),
                rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY,
            );
            let options = Owned(options, rd_kafka_AdminOptions_destroy);
            rd_kafka_AdminOptions_set_request_timeout(
                options.0,
                millis(timeout),
                std::ptr::null_mut(),
                0,
            );
            send(self.native(), options.0, queue.0);
            Pending {
                queue,
                read,
                timeout,
                _client: self.clone(),
            }
        }
    }

    /// From the last Metadata reply. The rdkafka crate's version of this leaks the string.
    pub fn cluster_id(&self) -> Option<String> {
        // SAFETY: the string is ours to free, and is copied first.
        unsafe {
            let id = rd_kafka_clusterid(self.native(), 0);
            (!id.is_null()).then(|| {
                (
                    text(id).into_owned(),
                    rd_kafka_mem_free(self.native(), id.cast()),
                )
                    .0
            })
        }
    }
}

fn millis(length: Duration) -> c_int {
    length.as_millis().min(3_600_000) as c_int
}

/// A name that holds a NUL becomes the empty name, which matches no topic.
fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

fn outcome(error: rd_kafka_resp_err_t) -> Result<()> {
    Some(Code::from(error))
        .filter(|&code| code != Code::NoError)
        .map_or(Ok(()), Err)
}

/// # Safety
/// `error` is null or live.
unsafe fn outcome_of(error: *const rd_kafka_error_t) -> Result<()> {
    // SAFETY: by the caller's promise.
    if error.is_null() {
        Ok(())
    } else {
        outcome(unsafe { rd_kafka_error_code(error) })
    }
}

/// # Safety
/// `pointer` is null, or a C string that lives for `'a`.
unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: by the caller's promise.
    if pointer.is_null() {
        "".into()
    } else {
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy()
    }
}

/// # Safety
/// `pointer` is null, or `length` items that live for `'a`.
unsafe fn slice<'a, T>(pointer: *const T, length: impl TryInto<usize>) -> &'a [T] {
    // SAFETY: by the caller's promise.
    if pointer.is_null() {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(pointer, length.try_into().unwrap_or(0)) }
    }
}

/// Calls one of the getters that return an array and store its length.
///
/// # Safety
/// `owner` lives for `'a`.
unsafe fn items<'a, O, T>(
    owner: *const O,
    getter: unsafe extern "C" fn(*const O, *mut usize) -> *mut T,
) -> &'a [T] {
    let mut length = 0;
    // SAFETY: the array belongs to `owner`.
    unsafe { slice(getter(owner, &mut length), length) }
}
