//! Calls into the C library that librdkafka makes necessary.

use std::ffi::OsStr;

use anyhow::{Result, ensure};

/// Ends the process without running exit handlers: OpenSSL's would free what librdkafka's threads
/// still use.
pub fn exit(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

/// The Kerberos library takes its paths from nowhere but the environment. Changing that while
/// another thread reads it is undefined behaviour, so this fails once a thread has been started.
pub fn set_variable(name: &str, value: impl AsRef<OsStr>) -> Result<()> {
    ensure!(
        num_threads::is_single_threaded() == Some(true),
        "cannot set {name}: other threads may be running"
    );
    // SAFETY: this is the only thread, and it starts no other meanwhile.
    unsafe { std::env::set_var(name, value) };
    Ok(())
}

#[test]
fn the_environment_is_left_alone_while_there_are_threads() {
    let outcome = std::thread::spawn(|| set_variable("LAGTAIL_TEST_VARIABLE", "set"))
        .join()
        .unwrap();
    assert!(outcome.is_err());
    assert_eq!(std::env::var_os("LAGTAIL_TEST_VARIABLE"), None);
}
