//! Which offsets partition holds a group.

/// Apache Kafka's rule: the absolute value of Java's string hash, modulo the partition count.
pub fn partition_for(name: &str, partitions: usize) -> i32 {
    let hash = name.encode_utf16().fold(0i32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    hash.checked_abs().unwrap_or(0) % partitions.max(1) as i32
}

#[test]
fn agrees_with_java() {
    let names = [
        "",
        "my-group",
        "console-consumer-12345",
        "polygenelubricants",
        "grüppe",
        "g\u{1F600}",
    ];
    assert_eq!(
        names.map(|name| partition_for(name, 50)),
        [0, 12, 6, 0, 12, 32]
    );
}
