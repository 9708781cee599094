//! Reads the truth from a real broker, with Kafka's own console consumer.

use harness::{Kafka, LATEST, Value};

use super::script;
use crate::core::base::OFFSETS_TOPIC;
use crate::core::base::time::BrokerTime;
use crate::simulator::truth::{Commit, Content, Entry, PartitionLog, Truth};

/// `filled_at` is when the old topic's records were appended.
pub fn truth(kafka: &Kafka, filled_at: BrokerTime) -> Truth {
    let mut truth = Truth::default();
    for topic in script::topics() {
        let partitions = read_partitions(kafka, topic.name, filled_at);
        truth.topics.insert(topic.name.into(), partitions);
    }
    add_commits(&mut truth, kafka);
    truth
}

fn console_consumer(kafka: &Kafka, topic: &str, options: &[&str]) -> String {
    let mut tool = harness::tools::java(LATEST);
    tool.arg("org.apache.kafka.tools.consumer.ConsoleConsumer");
    tool.args(["--bootstrap-server", &kafka.bootstrap, "--topic", topic]);
    tool.args(["--from-beginning", "--timeout-ms", "10000"]);
    harness::output(tool.args(options))
}

pub fn read_partitions(kafka: &Kafka, topic: &str, not_before: BrokerTime) -> Vec<PartitionLog> {
    let options =
        ["timestamp", "partition"].map(|field| format!("--formatter-property=print.{field}=true"));
    let printed = console_consumer(kafka, topic, &[&options[0], &options[1]]);

    let mut partitions: Vec<PartitionLog> = Vec::new();
    for line in printed.lines() {
        let fields: Vec<_> = line.split([':', '\t']).collect();
        let ["CreateTime", timestamp, "Partition", partition, ..] = fields[..] else {
            continue;
        };
        let timestamp = BrokerTime::from_unix_millis(timestamp.parse().unwrap());
        let partition: usize = partition.parse().unwrap();
        if partitions.len() <= partition {
            partitions.resize_with(partition + 1, PartitionLog::default);
        }
        let entries = &mut partitions[partition].entries;
        // A producer stamps a record before it sends it, so another's can get in between.
        let earliest = entries.last().map_or(not_before, |last| last.appended_at);
        entries.push(Entry {
            appended_at: timestamp.max(earliest),
            timestamp,
            content: Content::Record,
        });
    }
    partitions
}

fn add_commits(truth: &mut Truth, kafka: &Kafka) {
    let formatter = "--formatter=org.apache.kafka.tools.consumer.OffsetsMessageFormatter";
    let printed = console_consumer(kafka, OFFSETS_TOPIC, &[formatter]);
    for record in serde_json::Deserializer::from_str(&printed).into_iter::<Value>() {
        let record = record.unwrap();
        let key = &record["key"]["data"];
        let value = &record["value"]["data"];
        let at = BrokerTime::from_unix_millis(value["commitTimestamp"].as_i64().unwrap());

        let topics = truth
            .commits
            .entry(key["group"].as_str().unwrap().into())
            .or_default();
        let partitions = topics
            .entry(key["topic"].as_str().unwrap().into())
            .or_default();
        let commits = partitions
            .entry(key["partition"].as_i64().unwrap() as i32)
            .or_default();
        let offset = value["offset"].as_i64();
        if commits.last().is_none_or(|last| last.offset != offset) {
            commits.push(Commit {
                offset,
                written_at: at,
                effective_at: at,
            });
        }
    }
}
