//! Calls into the C library that librdkafka makes necessary.

/// Ends the process without running exit handlers: OpenSSL's would free what librdkafka's threads still use.
pub fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// Call it only before any thread has been started. The Kerberos library takes its paths from nowhere else.
pub fn set_variable(name: &str, value: impl AsRef<std::ffi::OsStr>) {
    // SAFETY: no other thread exists that could be reading the environment.
    unsafe { std::env::set_var(name, value) }
}
