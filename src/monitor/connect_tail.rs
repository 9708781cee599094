//! Reads Kafka Connect's status topics, where there are any.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Monitor;
use crate::clock;
use crate::core::base::Name;
use crate::core::schedule::observation::Observation;
use crate::kafka::LogReader;
use crate::store::{TAIL_REVIEW, Worker};

pub fn run(monitor: &Monitor) {
    let client = monitor.new_tail_client();
    let mut readers: BTreeMap<Name, LogReader> = BTreeMap::new();
    loop {
        let plan = monitor.store.plan_connect_tail(clock::now());
        readers.retain(|topic, _| plan.contains_key(topic));
        if plan.is_empty() {
            client.disconnect();
        } else if let Ok(client) = client.get() {
            for topic in plan.keys() {
                if !readers.get(topic).is_some_and(|it| it.uses(&client)) {
                    readers.extend(LogReader::new(&client, topic).map(|it| (topic.clone(), it)));
                }
            }
        }
        if readers.is_empty() {
            monitor.sleep(Worker::ConnectTail, monitor.store.rules().refresh.into());
        }

        for (topic, reader) in &mut readers {
            let reads = &plan[topic];
            reader.follow(reads);
            let turn = Duration::from(TAIL_REVIEW) / plan.len() as u32;
            let failures = reader.read(turn, |batch| {
                if let Some(read) = reads.get(&batch.partition()) {
                    monitor.hand_over(Observation::ConnectRecords {
                        topic: topic.clone(),
                        batch,
                        incarnation: read.incarnation,
                    });
                }
            });
            for (_, failure) in failures {
                monitor.hand_over(Observation::ConnectTailFailed(topic.clone(), failure));
            }
        }
    }
}
