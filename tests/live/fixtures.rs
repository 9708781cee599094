//! The bytes that the decoders' unit tests read.

use crate::support::*;

#[test]
fn the_record_fixtures_are_what_kafka_writes() {
    for (coordinator, file) in [("group", "records.txt"), ("share", "share-records.txt")] {
        let written = output(tools::java(LATEST).args(["Records", coordinator]));
        let kept = std::fs::read_to_string(repository().join("tests/fixtures").join(file)).unwrap();
        assert!(
            kept == written,
            "tests/fixtures/{file} should hold:\n{written}"
        );
    }
}
