//! The client libraries, which differ in what a slow handler runs into.

use crate::core::base::labelled;
use crate::core::base::time::Span;
use crate::core::record::member::Member;

labelled! {
    /// The library that a member runs on.
    Client {
        Java = "java",
        Librdkafka = "librdkafka",
        FranzGo = "franz-go",
        Sarama = "sarama",
        KafkaGo = "kafka-go",
        KafkaJs = "kafkajs",
        Aiokafka = "aiokafka",
    }
}

/// The default rebalance timeouts of the libraries in which that is no poll limit.
const MERE_REBALANCE_TIMEOUTS: [Span; 3] = [
    Span::from_secs(10),
    Span::from_secs(30),
    Span::from_secs(60),
];

impl Client {
    /// By its default client id or its own assignor. A client id that was set hides the library.
    pub fn of(member: &Member, assignor: &str) -> Option<Self> {
        let id = &*member.who.client_id;
        let is_numbered = id.ends_with(|last: char| last.is_ascii_digit());
        Some(match id {
            _ if assignor == "RoundRobinAssigner" => Self::KafkaJs,
            "kafkajs" => Self::KafkaJs,
            "rdkafka" => Self::Librdkafka,
            "kgo" => Self::FranzGo,
            "sarama" => Self::Sarama,
            _ if id.ends_with("(github.com/segmentio/kafka-go)") => Self::KafkaGo,
            _ if id.starts_with("aiokafka-") => Self::Aiokafka,
            _ if assignor == "stream" || id.contains("-StreamThread-") => Self::Java,
            _ if is_numbered && id.starts_with("connector-consumer-") => Self::Java,
            _ if is_numbered && id.starts_with("consumer-") && id.matches('-').count() > 1 => {
                Self::Java
            }
            _ => return None,
        })
    }

    /// Whether a member that stays in its group, or repeats its commits, must be polling. The other
    /// libraries do both from the background, whatever the handler does.
    pub fn must_poll(client: Option<Self>, member: &Member) -> bool {
        match client {
            Some(client) => matches!(client, Self::Java | Self::Librdkafka),
            None => !member
                .poll_timeout
                .is_some_and(|timeout| MERE_REBALANCE_TIMEOUTS.contains(&timeout)),
        }
    }

    /// What it calls the timeout that its record gives beside the session's.
    pub fn name_of_the_limit(client: Option<Self>) -> &'static str {
        match client {
            None | Some(Self::Java | Self::Librdkafka) => "poll limit",
            Some(_) => "rebalance timeout",
        }
    }

    /// Whether a slow handler also stops its heartbeats, and so ends as a session timeout.
    pub fn heartbeats_between_records(client: Option<Self>) -> bool {
        client == Some(Self::KafkaJs)
    }

    pub fn advice_if_slow(client: Option<Self>) -> &'static str {
        match client {
            Some(Self::Java) => "Lower max.poll.records, or raise max.poll.interval.ms.",
            Some(Self::Librdkafka) => "Do less between two polls, or raise max.poll.interval.ms.",
            Some(Self::FranzGo) => {
                "Take fewer records with PollRecords, or raise RebalanceTimeout."
            }
            Some(Self::Sarama) => {
                "Have ConsumeClaim return as soon as its session ends, or raise \
                 Consumer.Group.Rebalance.Timeout."
            }
            Some(Self::KafkaGo) => "Make the handler faster, or raise RebalanceTimeout.",
            Some(Self::KafkaJs) => {
                "Call heartbeat() within a slow handler, or raise sessionTimeout and \
                 rebalanceTimeout."
            }
            Some(Self::Aiokafka) => {
                "Lower max_poll_records, or raise max_poll_interval_ms and rebalance_timeout_ms."
            }
            None => {
                "Take fewer records at a time, or raise the client's limit. In Java those are \
                 max.poll.records and max.poll.interval.ms. In Go and JavaScript the limit is the \
                 rebalance timeout."
            }
        }
    }
}

#[test]
fn a_default_client_id_shows_the_library() {
    let of = |id, assignor| Client::of(&Member::new("", None, id, ""), assignor).map(Client::label);
    let cases = [
        ("consumer-billing-1", "range", Some("java")),
        ("connector-consumer-archive-0", "range", Some("java")),
        ("rdkafka", "range", Some("librdkafka")),
        ("kgo", "cooperative-sticky", Some("franz-go")),
        ("sarama", "range", Some("sarama")),
        (
            "app@pod (github.com/segmentio/kafka-go)",
            "range",
            Some("kafka-go"),
        ),
        ("billing", "RoundRobinAssigner", Some("kafkajs")),
        ("aiokafka-0.12.0", "roundrobin", Some("aiokafka")),
        ("consumer-1", "range", None),
        ("billing", "range", None),
    ];
    for (id, assignor, expected) in cases {
        assert_eq!(of(id, assignor), expected, "{id}");
    }
}
