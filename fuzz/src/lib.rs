//! What the fuzz targets share.

/// A field is one byte of length and then its bytes.
fn field<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = *input.split_off_first()?;
    input.split_off(..input.len().min(length.into()))
}

/// Keys and values in turn. An empty value stands for a tombstone.
pub fn records(mut input: &[u8]) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
    std::iter::from_fn(move || {
        let key = field(&mut input)?;
        Some((key, field(&mut input).filter(|value| !value.is_empty())))
    })
}
