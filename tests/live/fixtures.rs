//! The bytes that the decoder's unit tests read.

use crate::support::*;

#[test]
fn the_record_fixture_is_what_kafka_writes() {
    let written = output(tools::java(LATEST).arg("Records"));
    let kept = std::fs::read_to_string(repository().join("tests/fixtures/records.txt")).unwrap();
    assert!(
        kept == written,
        "tests/fixtures/records.txt should hold:\n{written}"
    );
}
