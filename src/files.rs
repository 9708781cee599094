//! Reads the files that configure lagtail, each of which is read whole.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

/// Many times a bundle of every public certificate authority.
const MOST_MEBIBYTES: u64 = 4;
const MOST_BYTES: u64 = MOST_MEBIBYTES << 20;

/// A device or a pipe has no length to check first, so the reading itself stops at the limit.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MOST_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MOST_BYTES {
        let why =
            format!("the file is larger than {MOST_MEBIBYTES} MiB, the most that lagtail reads");
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

#[test]
fn a_file_is_read_up_to_the_limit_and_refused_past_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MOST_BYTES).unwrap();
    assert_eq!(read(file.path()).unwrap().len() as u64, MOST_BYTES);

    file.as_file().set_len(MOST_BYTES + 1).unwrap();
    let refusal = read(file.path()).unwrap_err().to_string();
    assert!(refusal.contains("larger than 4 MiB"), "{refusal}");
}

#[test]
fn a_file_without_an_end_is_refused() {
    assert_eq!(
        read("/dev/zero").unwrap_err().kind(),
        ErrorKind::FileTooLarge
    );
}
