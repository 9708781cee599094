//! One broker with 2,000 groups of 50 partitions over 40 topics.

use std::ops::{Range, RangeInclusive};

use harness::load::SESSION_MILLIS;
use harness::{Kafka, Spec, load, now};

pub const GROUPS: usize = 2000;
pub const PARTITIONS: i32 = 50;
pub const TOPICS: usize = 40;
/// Every partition's end offset.
pub const END: i64 = 200;

pub struct Cluster {
    pub kafka: Kafka,
    pub groups: usize,
    /// For each partition of the group with this number.
    pub right_lag: Box<dyn Fn(usize) -> RangeInclusive<i64> + Sync>,
}

pub fn group_name(group: usize) -> String {
    format!("group-{group}")
}

pub fn topic_of(group: usize) -> String {
    format!("topic-{}", group % TOPICS)
}

/// Each group on a topic stands at an offset of its own, so that no two share a probe's answer.
fn final_commit(group: usize) -> i64 {
    (group / TOPICS % 50 * 2) as i64
}

pub fn start_kafka() -> Kafka {
    eprintln!("starting Kafka");
    let jvm_options = ["-Xms3g", "-Xmx3g", "-XX:TieredStopAtLevel=4"]
        .map(String::from)
        .into();
    // A segment of the offsets topic that never rolls is never compacted.
    let settings = format!(
        "offsets.topic.segment.bytes=1073741824
         log.retention.ms=604800000
         group.max.session.timeout.ms={SESSION_MILLIS}
         group.consumer.session.timeout.ms={SESSION_MILLIS}
         group.consumer.max.session.timeout.ms={SESSION_MILLIS}"
    );
    Kafka::start(Spec {
        jvm_options,
        settings,
        ..Spec::default()
    })
}

impl Cluster {
    pub fn with_empty_topics() -> Self {
        let kafka = start_kafka();
        for topic in 0..TOPICS {
            kafka.create_topic(&topic_of(topic), PARTITIONS);
        }
        kafka.commit(&group_name(0), &topic_of(0), 0, 0);
        Self {
            kafka,
            groups: GROUPS,
            right_lag: Box::new(|group| END - final_commit(group)..=END - final_commit(group)),
        }
    }

    /// Each partition holds a day's records, and gets no more.
    pub fn without_commits() -> Self {
        let cluster = Self::with_empty_topics();
        let day: Vec<i64> = (0..END)
            .map(|offset| now() - (END - offset) * 86_400_000 / END)
            .collect();
        let mut connection = load::Connection::new(&cluster.kafka.bootstrap);
        for topic in 0..TOPICS {
            connection.produce(&topic_of(topic), PARTITIONS, &day);
        }
        cluster
    }

    /// Its offsets log has 5 million records.
    pub fn still() -> Self {
        let cluster = Self::without_commits();
        cluster.fill_log(50, 10);
        cluster
    }

    pub fn with_long_log() -> Self {
        let cluster = Self::still();
        cluster.fill_log(450, 50);
        cluster
    }

    pub fn with_many_groups() -> Self {
        let mut cluster = Self::still();
        cluster.groups *= 10;
        cluster.commit_finals(GROUPS..cluster.groups, 50);
        cluster
    }

    pub fn offsets(&self) -> usize {
        self.groups * PARTITIONS as usize
    }

    pub fn commit(
        &self,
        groups: Range<usize>,
        rounds: usize,
        per_request: i32,
        offset: impl Fn(usize, usize) -> i64 + Sync,
    ) {
        load::in_parallel(
            &self.kafka.bootstrap,
            0..groups.len() * rounds,
            |connection, step| {
                let group = groups.start + step % groups.len();
                let round = step / groups.len();
                for first in (0..PARTITIONS).step_by(per_request as usize) {
                    connection.commit(
                        &group_name(group),
                        &topic_of(group),
                        first..first + per_request,
                        |_| offset(group, round),
                    );
                }
            },
        );
    }

    fn commit_finals(&self, groups: Range<usize>, per_request: i32) {
        self.commit(groups, 1, per_request, |group, _| final_commit(group));
    }

    /// Adds 100,000 records a round. Only the last round holds the right offsets.
    fn fill_log(&self, rounds: usize, per_request: i32) {
        eprintln!(
            "writing {} commit records",
            rounds * GROUPS * PARTITIONS as usize
        );
        self.commit(0..GROUPS, rounds - 1, per_request, |_, round| {
            100 + round as i64 % 100
        });
        self.commit_finals(0..GROUPS, per_request);
    }

    pub fn delete(&self, groups: Vec<String>) {
        let batches: Vec<_> = groups.chunks(500).collect();
        for batch in batches.iter() {
            load::Connection::new(&self.kafka.bootstrap).delete_groups(batch.iter().cloned())
        }
    }
}
