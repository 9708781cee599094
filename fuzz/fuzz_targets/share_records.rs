//! Runs of `__share_group_state`'s records, through their decoder and on into each state's lag.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    lagtail::exercise::share_records(lagtail_fuzz::records(input));
});
