//! What is known of frameworks and client libraries: how each shows in the records, what is normal
//! for it, and the words for its advice. No rule names one. docs/frameworks.md tells the same.

mod clients;
mod habits;
mod origin;
pub mod topics;

pub use self::clients::Client;
pub use self::habits::Habits;
pub use self::origin::Origin;
use crate::core::base::labelled;
use crate::core::record::member::{GroupType, Member};

labelled! {
    /// What runs a group's consumers.
    Framework {
        KafkaStreams = "kafka-streams",
        Connect = "connect",
        Spring = "spring",
        Flink = "flink",
        Spark = "spark",
        ParallelConsumer = "parallel-consumer",
        MirrorMaker = "mirrormaker",
    }
}

const SPARK_QUERY: &str = "spark-kafka-source-";

impl Framework {
    pub fn of_a_member(
        member: &Member,
        group_type: GroupType,
        protocol_type: &str,
        assignor: &str,
    ) -> Option<Self> {
        if group_type == GroupType::Streams || assignor == "stream" {
            return Some(Self::KafkaStreams);
        }
        let is_a_sink_task = member.who.client_id.starts_with("connector-consumer-");
        (protocol_type == "connect" || is_a_sink_task).then_some(Self::Connect)
    }

    /// By the names that frameworks make up. `topics` are those that the group reads.
    pub fn of_a_name<'a>(group: &str, mut topics: impl Iterator<Item = &'a str>) -> Option<Self> {
        // Spring gives a retry topic's suffix to its group too.
        let shares_a_suffix = |topic: &str| {
            let suffix = &topic[topics::original(topic).len()..];
            !suffix.is_empty() && group.ends_with(suffix)
        };
        if is_anonymous_binding(group) || topics.any(shares_a_suffix) {
            Some(Self::Spring)
        } else if group.starts_with(SPARK_QUERY) {
            Some(Self::Spark)
        } else {
            group.starts_with("KafkaSource-").then_some(Self::Flink)
        }
    }
}

/// Whether its framework takes another name at each start, so that nobody comes back for this one.
pub fn is_named_for_one_run(group: &str) -> bool {
    is_anonymous_binding(group) || group.starts_with(SPARK_QUERY)
}

/// The connector whose tasks would be in this group.
pub fn connector_of(group: &str) -> Option<&str> {
    group.strip_prefix("connect-")
}

fn is_anonymous_binding(group: &str) -> bool {
    let is_a_uuid = |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    group.strip_prefix("anonymous.").is_some_and(is_a_uuid)
}

#[test]
fn only_a_name_that_a_framework_makes_up_shows_it() {
    let of = |group, topic| Framework::of_a_name(group, [topic].into_iter());
    let spring = Some(Framework::Spring);
    assert_eq!(
        of("anonymous.3f2b8c1e-5a47-4d09-9b6e-0c1d2e3f4a5b", "orders"),
        spring
    );
    assert_eq!(of("billing-retry-1000", "orders-retry-1000"), spring);
    assert_eq!(of("KafkaSource-orders", "orders"), Some(Framework::Flink));
    assert_eq!(of("anonymous.users", "orders"), None);
    assert_eq!(of("billing-retry", "orders"), None);
    assert_eq!(of("billing", "orders-retry"), None);
}
