//! The subscriptions and assignments that clients embed in a classic group.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    lagtail::exercise::embedded(input);
});
