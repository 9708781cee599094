//! A consumer's settings and habits. Each client starts from its library's defaults.

use crate::core::base::Name;
use crate::core::base::time::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    Java,
    Librdkafka,
    /// It sends no heartbeat while its handler runs.
    KafkaJs,
}

/// How a group's members divide its partitions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    /// Classic: all give everything up at each rebalance.
    Eager,
    /// Classic: a partition that moves has no owner for one generation.
    Cooperative,
    /// Classic and eager, but the leader deals its own topics out to everyone, as kafkajs does.
    LeadersTopics,
    Kip848,
    /// Classic, but not for consumers.
    Connect,
    /// Modelled only as a poll sees it: it commits, and its members cannot be described.
    Streams,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommitHabit {
    /// Java's default. Within a poll, at this interval, it commits every position, moved or not.
    InPoll(Span),
    /// librdkafka's default. Another thread commits the positions that have moved, which include
    /// the record that is still being handled.
    InBackground(Span),
    /// Kafka Streams' way. At this interval, it commits the positions that have moved.
    BetweenRecords(Span),
    /// After handling each batch, it commits the last record's offset plus one.
    AfterEachBatch,
    /// The same, but it forgets to add the one.
    OneShort,
    Never,
}

/// A record that a handler cannot get past.
#[derive(Clone, Copy, Debug)]
pub struct Poison {
    pub partition: i32,
    pub offset: i64,
    /// Whether the process then closes. Otherwise it pauses the partition and keeps retrying.
    pub is_fatal: bool,
}

/// One consumer process.
#[derive(Clone, Debug)]
pub struct Client {
    /// Its client id, which also names it in a scenario.
    pub name: Name,
    pub host: &'static str,
    pub library: Library,
    pub protocol: Protocol,
    pub topics: Vec<Name>,
    pub is_static: bool,
    pub commits: CommitHabit,
    pub max_poll_records: usize,
    /// Whether it hands over all that it fetched of one partition before any of the next.
    pub drains_in_turn: bool,
    /// Whether it fetches its next batch as soon as it has handed one over, as Java does. Only long
    /// batches show that.
    pub prefetches: bool,
    /// Set for Kafka Streams. It copies its first topic to this one, and does its work on the copies.
    pub repartition_topic: Option<Name>,
    pub time_per_record: Span,
    pub time_per_batch: Span,
    /// It leaves each record unread until it is this old, as the reader of a retry topic does.
    pub back_off: Span,
    /// It never gets past the first record of the partition with this number.
    pub skipped_partition: Option<i32>,
    pub poison: Option<Poison>,
    /// Where it goes if it has no commit, or one below the start of the log.
    pub resets_to_latest: bool,
    pub session_timeout: Span,
    pub poll_limit: Span,
}

impl Client {
    pub fn new(library: Library, protocol: Protocol, name: &str, topic: &str) -> Self {
        let interval = Span::from_secs(5);
        let (commits, max_poll_records) = match library {
            Library::Java => (CommitHabit::InPoll(interval), 500),
            Library::Librdkafka => (CommitHabit::InBackground(interval), 1),
            Library::KafkaJs => (CommitHabit::AfterEachBatch, 1),
        };
        Self {
            name: name.into(),
            host: "/10.0.0.1",
            library,
            protocol,
            topics: vec![topic.into()],
            is_static: false,
            commits,
            max_poll_records,
            drains_in_turn: false,
            prefetches: false,
            repartition_topic: None,
            time_per_record: Span::ZERO,
            time_per_batch: Span::ZERO,
            back_off: Span::ZERO,
            skipped_partition: None,
            poison: None,
            resets_to_latest: false,
            session_timeout: Span::from_secs(45),
            poll_limit: Span::from_secs(300),
        }
    }

    /// Java with the classic protocol, which is what most people run.
    pub fn java(name: &str, topic: &str) -> Self {
        Self::new(Library::Java, Protocol::Eager, name, topic)
    }

    pub fn kafkajs(name: &str, topic: &str) -> Self {
        Self {
            session_timeout: Span::from_secs(30),
            poll_limit: Span::from_secs(60),
            ..Self::new(Library::KafkaJs, Protocol::LeadersTopics, name, topic)
        }
    }

    /// One thread of a Kafka Streams application, with the classic protocol.
    pub fn streams(name: &str, application: &str, source: &str) -> Self {
        let repartition_topic = Name::from(format!("{application}-keyed-repartition"));
        Self {
            topics: vec![source.into(), repartition_topic.clone()],
            repartition_topic: Some(repartition_topic),
            commits: CommitHabit::BetweenRecords(Span::from_secs(30)),
            max_poll_records: 1,
            ..Self::java(name, source).using(Protocol::Cooperative)
        }
    }

    pub fn using(self, protocol: Protocol) -> Self {
        Self { protocol, ..self }
    }

    pub fn committing(self, commits: CommitHabit) -> Self {
        Self { commits, ..self }
    }

    pub fn taking(self, time_per_record: Span) -> Self {
        Self {
            time_per_record,
            ..self
        }
    }

    pub fn taking_per_batch(self, time_per_batch: Span) -> Self {
        Self {
            time_per_batch,
            ..self
        }
    }

    pub fn stuck_on(self, partition: i32) -> Self {
        Self {
            skipped_partition: Some(partition),
            ..self
        }
    }

    pub fn on_host(self, host: &'static str) -> Self {
        Self { host, ..self }
    }

    pub fn poisoned_by(self, poison: Poison) -> Self {
        Self {
            poison: Some(poison),
            ..self
        }
    }

    /// Another replica of the same application.
    pub fn named(&self, name: &str) -> Self {
        Self {
            name: name.into(),
            ..self.clone()
        }
    }

    pub fn resetting_to_latest(self) -> Self {
        Self {
            resets_to_latest: true,
            ..self
        }
    }

    pub fn in_batches_of(self, max_poll_records: usize) -> Self {
        Self {
            max_poll_records,
            ..self
        }
    }

    /// Its name is then its `group.instance.id` too.
    pub fn with_static_id(self) -> Self {
        Self {
            is_static: true,
            ..self
        }
    }

    /// Past its poll limit, other clients leave the group. This one only stops its heartbeats.
    pub fn only_falls_silent(&self) -> bool {
        if self.protocol == Protocol::Kip848 {
            self.library == Library::Librdkafka
        } else {
            self.is_static
        }
    }

    pub fn heartbeat_interval(&self) -> Span {
        Span::from_secs(if self.protocol == Protocol::Kip848 {
            5
        } else {
            3
        })
    }
}

/// Both libraries, with both of the protocols that they use unless told otherwise.
pub const COMMON_CLIENTS: [(Library, Protocol); 4] = [
    (Library::Java, Protocol::Eager),
    (Library::Java, Protocol::Kip848),
    (Library::Librdkafka, Protocol::Eager),
    (Library::Librdkafka, Protocol::Kip848),
];
