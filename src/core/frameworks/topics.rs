//! The topics that frameworks make, by their names.

use crate::core::base::time::Span;

const DEAD_LETTER_SUFFIXES: [&str; 6] = ["-dlt", "-DLT", ".DLT", "-dlq", ".dlq", ".DLQ"];
/// A smaller number after `-retry-` is the topic's index, and not its delay in milliseconds.
const SHORTEST_NAMED_DELAY: i64 = 100;

/// A topic whose records are left unread until their retry is due.
pub struct RetryTopic<'a> {
    original: &'a str,
    /// `None` unless its name gives it.
    pub delay: Option<Span>,
}

/// For `NAME-retry`, `NAME-retry-INDEX` and `NAME-retry-DELAY`.
pub fn retry(topic: &str) -> Option<RetryTopic<'_>> {
    let (original, rest) = topic.rsplit_once("-retry")?;
    let number = match rest {
        "" => 0,
        _ => rest.strip_prefix('-')?.parse::<u32>().ok()?.into(),
    };
    let delay = (number >= SHORTEST_NAMED_DELAY).then(|| Span::from_millis(number));
    Some(RetryTopic { original, delay })
}

/// The topic that a retry or dead-letter topic belongs to, or else the topic itself.
pub fn original(topic: &str) -> &str {
    let of_a_retry = retry(topic).map(|retry| retry.original);
    of_a_retry
        .or(without_dead_letter_suffix(topic))
        .unwrap_or(topic)
}

fn without_dead_letter_suffix(topic: &str) -> Option<&str> {
    let mut suffixes = DEAD_LETTER_SUFFIXES.iter();
    suffixes.find_map(|suffix| topic.strip_suffix(suffix))
}

/// The topics whose dead letters this one may hold, likeliest first. Spring Cloud Stream writes to
/// `error.TOPIC.GROUP`, in which either name can have dots.
pub fn sources_of_dead_letters(topic: &str) -> impl Iterator<Item = &str> {
    let topic_and_group = topic.strip_prefix("error.").unwrap_or_default();
    let before_a_dot = |(dot, _)| &topic_and_group[..dot];
    let of_a_binding = topic_and_group.rmatch_indices('.').map(before_a_dot);
    without_dead_letter_suffix(topic)
        .into_iter()
        .chain(of_a_binding)
}

/// Kafka Streams writes these for itself to read, and deletes their records once it has committed them.
pub fn is_repartition(topic: &str) -> bool {
    topic.ends_with("-repartition")
}

/// Kafka Streams keeps its state in these, under its group's name.
pub fn is_changelog(topic: &str) -> bool {
    topic.ends_with("-changelog")
}

/// MirrorMaker 2 keeps one on each cluster to which it mirrors groups.
pub fn holds_a_mirrors_checkpoints(topic: &str) -> bool {
    topic.ends_with(".checkpoints.internal")
}

#[test]
fn a_retry_or_dead_letter_topic_is_known_by_its_suffix() {
    let topics = [
        "orders-retry",
        "orders-retry-0",
        "orders-retry-5000",
        "orders-dlt",
        "orders.DLT",
    ];
    assert_eq!(topics.map(original), ["orders"; 5]);
    assert_eq!(original("orders-retrying"), "orders-retrying");
    assert_eq!(original("orders-retry-policy"), "orders-retry-policy");
    assert_eq!(retry("orders-retry-2").unwrap().delay, None);
    assert_eq!(
        retry("orders-retry-5000").unwrap().delay,
        Some(Span::from_secs(5))
    );
    assert!(sources_of_dead_letters("error.eu.orders.billing").eq(["eu.orders", "eu"]));
}
