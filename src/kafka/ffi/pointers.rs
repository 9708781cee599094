//! Turns librdkafka's pointers into things that Rust can check.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

use rdkafka::bindings::*;

use super::{Code, Result};

/// A librdkafka object, which is freed when this is dropped.
pub(super) struct Handle<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

impl<T> Handle<T> {
    /// `None` for a null pointer.
    ///
    /// # Safety
    /// `pointer` is null or has no other owner, and `destroy` is the function that frees it. The
    /// handle is dropped before any client that the object belongs to.
    pub unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, destroy })
    }

    pub fn pointer(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: by the promise made to `new`.
        unsafe { (self.destroy)(self.pointer()) }
    }
}

pub(super) fn millis(length: Duration) -> c_int {
    length.as_millis().min(3_600_000) as c_int
}

/// A name that holds a NUL becomes the empty name, which matches no topic.
pub(super) fn c_string(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

pub(super) fn outcome(error: rd_kafka_resp_err_t) -> Result<()> {
    match Code::from(error) {
        Code::NoError => Ok(()),
        code => Err(code),
    }
}

/// # Safety
/// `error` is null or live.
pub(super) unsafe fn outcome_of(error: *const rd_kafka_error_t) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: by the caller's promise.
    outcome(unsafe { rd_kafka_error_code(error) })
}

/// Null reads as empty.
///
/// # Safety
/// `pointer` is null, or a C string that lives for `'a`.
pub(super) unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    if pointer.is_null() {
        return "".into();
    }
    // SAFETY: by the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy()
}

/// Null, or a negative length, reads as empty.
///
/// # Safety
/// `pointer` is null, or `length` items that live for `'a`.
pub(super) unsafe fn slice<'a, T>(pointer: *const T, length: impl TryInto<usize>) -> &'a [T] {
    if pointer.is_null() {
        return &[];
    }
    let length = length.try_into().unwrap_or(0);
    // SAFETY: by the caller's promise.
    unsafe { std::slice::from_raw_parts(pointer, length) }
}

/// Calls one of the getters that return an array of pointers and store its length.
///
/// # Safety
/// `getter` may be called on any live `O`, and what it returns belongs to that object.
pub(super) unsafe fn children<O, T>(
    owner: &O,
    getter: unsafe extern "C" fn(*const O, *mut usize) -> *mut *const T,
) -> Vec<&T> {
    let mut length = 0;
    // SAFETY: by the caller's promise.
    let array = unsafe { getter(owner, &mut length) };
    // SAFETY: the getter gave this length, and the array belongs to `owner`.
    let pointers = unsafe { slice(array, length) };
    // SAFETY: so does each child.
    let child = |pointer: &*const T| unsafe { pointer.as_ref() };
    pointers.iter().filter_map(child).collect()
}
