//! Runs of records, through the decoder and on into group state, rebalance tracking and a snapshot.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    lagtail::exercise::records(lagtail_fuzz::records(input));
});
