//! What tests do to a cluster, through Kafka's Java clients.

use std::collections::BTreeMap;

use crate::{Driver, Kafka, Member, Value, eventually, json, until};

impl Kafka {
    pub fn try_call(&self, operation: &str, request: Value) -> Result<Value, String> {
        Driver::shared().call(self, operation, request)
    }

    #[track_caller]
    pub fn call(&self, operation: &str, request: Value) -> Value {
        self.try_call(operation, request).unwrap()
    }

    /// Returns once every partition answers.
    pub fn create_topic(&self, topic: &str, partitions: i32) {
        eventually(|| {
            self.try_call(
                "admin.createTopic",
                json!({"topic": topic, "partitions": partitions}),
            )
        });
        self.end(topic, partitions - 1);
    }

    pub fn configure_topic(&self, topic: &str, settings: Value) {
        self.call(
            "admin.configureTopic",
            json!({"topic": topic, "settings": settings}),
        );
    }

    pub fn end(&self, topic: &str, partition: i32) -> i64 {
        eventually(|| self.try_call("admin.end", json!({"topic": topic, "partition": partition})))
            .as_i64()
            .unwrap()
    }

    pub fn produce(&self, topic: &str, partition: i32, count: usize) {
        self.call(
            "producer.send",
            json!({"topic": topic, "partition": partition, "timestamps": vec![(); count]}),
        );
    }

    pub fn produce_at(&self, topic: &str, partition: i32, timestamps: &[i64]) {
        self.call(
            "producer.send",
            json!({"topic": topic, "partition": partition, "timestamps": timestamps}),
        );
    }

    /// Takes these steps of Producing.java, all in the transaction that the request names.
    pub fn transact(&self, steps: &[&str], request: &Value) {
        for step in steps.iter() {
            self.call(&format!("producer.{step}"), request.clone());
        }
    }

    /// Writes one record to each partition at this interval.
    pub fn trickle(&self, topic: &str, millis: u64) -> Member {
        self.trickle_skewed(topic, millis, 1)
    }

    /// The same, but the first partition gets `skew` records each time.
    pub fn trickle_skewed(&self, topic: &str, millis: u64, skew: usize) -> Member {
        self.join(
            "",
            "trickle",
            &[topic],
            json!({"kind": "trickle", "millisPerRecord": millis, "skew": skew}),
        )
    }

    /// Waits until the cleaner has passed this offset of a compacted topic's first partition.
    pub fn compact_up_to(&self, topic: &str, offset: i64) {
        let checkpoint = self.data_folder(1).join("cleaner-offset-checkpoint");
        let cleaned_up_to = || {
            // Only a write closes a segment, and only closed segments are compacted.
            self.produce(topic, 0, 1);
            let text = std::fs::read_to_string(&checkpoint).ok()?;
            let prefix = format!("{topic} 0 ");
            let cleaned = text.lines().find_map(|line| line.strip_prefix(&prefix))?;
            cleaned.parse::<i64>().ok()
        };
        until(cleaned_up_to, |&cleaned| cleaned > Some(offset));
    }

    /// Commits without joining.
    pub fn commit(&self, group: &str, topic: &str, partition: i32, offset: i64) {
        eventually(|| {
            self.try_call(
                "admin.commit",
                json!({"group": group, "topic": topic, "partition": partition, "offset": offset}),
            )
        });
    }

    /// One commit could be the first of a job with rare checkpoints. Two show a quick reader.
    pub fn commit_twice(&self, group: &str, topic: &str, partition: i32, offset: i64) {
        self.commit(group, topic, partition, offset);
        self.commit(group, topic, partition, offset);
    }

    pub fn join(&self, group: &str, client: &str, topics: &[&str], options: Value) -> Member {
        Driver::shared().join(self, group, client, topics, options)
    }

    /// Waits until the broker says that the group is settled with this many members.
    #[track_caller]
    pub fn settled(&self, group: &str, members: usize) -> Value {
        let is_settled = |facts: &Value| {
            facts["members"] == members
                && facts["state"] == if members == 0 { "Empty" } else { "Stable" }
        };
        until(
            || self.try_call("admin.describeGroup", json!({"group": group})),
            |facts| facts.as_ref().is_ok_and(is_settled),
        )
        .unwrap()
    }

    pub fn grant(&self, user: &str, operation: &str, kind: &str, name: &str) {
        self.call(
            "admin.grant",
            json!({"user": user, "operation": operation, "kind": kind, "name": name}),
        );
    }

    /// The commit and the lag that Kafka's own tool prints, by group, topic and partition.
    pub fn lag_by_kafkas_tool(
        &self,
        groups: &[impl AsRef<str>],
    ) -> BTreeMap<(String, String, i32), (i64, i64)> {
        let arguments: Vec<_> = groups
            .iter()
            .flat_map(|group| ["--group", group.as_ref()])
            .chain(["--describe"])
            .collect();
        let row = |line: &str| {
            let [group, topic, partition, commit, _end, lag, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some((
                (group.into(), topic.into(), partition.parse().ok()?),
                (commit.parse().ok()?, lag.parse().ok()?),
            ))
        };
        self.consumer_groups_tool(&arguments)
            .lines()
            .filter_map(row)
            .collect()
    }
}
