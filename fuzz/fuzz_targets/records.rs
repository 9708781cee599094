//! Runs of records, through the decoder and on into group state, rebalance tracking and a snapshot.
#![no_main]

/// A field is one byte of length and then its bytes.
fn field<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = *input.split_off_first()?;
    input.split_off(..input.len().min(length.into()))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut rest = input;
    // An empty value stands for a tombstone.
    let records = std::iter::from_fn(|| {
        Some((
            field(&mut rest)?,
            field(&mut rest).filter(|value| !value.is_empty()),
        ))
    });
    lagtail::exercise::records(records);
});
