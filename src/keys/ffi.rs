//! Two calls into OpenSSL that the openssl crate does not cover.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use foreign_types::ForeignType;
use openssl::pkcs12::Pkcs12;
use openssl::x509::verify::{X509VerifyFlags, X509VerifyParam};
use openssl_sys::{PKCS12, PKCS12_set_mac, X509_VERIFY_PARAM};

unsafe extern "C" {
    fn PKCS12_mac_present(store: *const PKCS12) -> c_int;
    fn X509_VERIFY_PARAM_lookup(name: *const c_char) -> *const X509_VERIFY_PARAM;
    fn X509_VERIFY_PARAM_set1(to: *mut X509_VERIFY_PARAM, from: *const X509_VERIFY_PARAM) -> c_int;
    fn X509_VERIFY_PARAM_set1_name(rules: *mut X509_VERIFY_PARAM, name: *const c_char) -> c_int;
    fn X509_VERIFY_PARAM_add0_table(rules: *mut X509_VERIFY_PARAM) -> c_int;
}

/// Java opens a store that has no MAC, and OpenSSL before 3.2 does not.
pub fn add_a_missing_mac(store: &mut Pkcs12, password: &str) {
    let password = CString::new(password).unwrap_or_default();
    // SAFETY: the store is live.
    if unsafe { PKCS12_mac_present(store.as_ptr()) } == 0 {
        // SAFETY: the store is ours alone, and the password ends in a zero. The null salt and
        // digest choose OpenSSL's own. A failure shows when the store is opened.
        unsafe {
            PKCS12_set_mac(
                store.as_ptr(),
                password.as_ptr(),
                -1,
                null_mut(),
                0,
                1,
                null(),
            )
        };
    }
}

/// Java and Go trust whatever is in a truststore, and OpenSSL only a chain that ends in a root.
/// librdkafka has no setting for that, so this changes the default of the whole process.
/// Call it before any thread is started.
pub fn trust_issuing_cas() {
    let mut rules = X509VerifyParam::new().expect("OpenSSL has memory");
    // SAFETY: the name ends in a zero.
    let default = unsafe { X509_VERIFY_PARAM_lookup(c"default".as_ptr()) };
    // SAFETY: the first is ours, and the second is OpenSSL's constant.
    unsafe { X509_VERIFY_PARAM_set1(rules.as_ptr(), default) };
    // SAFETY: the rules are ours, and the name is copied.
    unsafe { X509_VERIFY_PARAM_set1_name(rules.as_ptr(), c"default".as_ptr()) };
    rules
        .set_flags(X509VerifyFlags::PARTIAL_CHAIN)
        .expect("a flag can be set");
    // SAFETY: no other thread reads the table, which takes the rules over.
    unsafe { X509_VERIFY_PARAM_add0_table(rules.as_ptr()) };
    std::mem::forget(rules);
}
