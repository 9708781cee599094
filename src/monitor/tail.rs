//! Reads `__consumer_offsets`.

use std::time::Duration;

use super::{Monitor, broker_logs};
use crate::clock;
use crate::core::base::OFFSETS_TOPIC;
use crate::core::base::time::Instant;
use crate::core::schedule::observation::Observation;
use crate::kafka::{LogReader, Role};
use crate::store::{TAIL_REVIEW, Worker};

pub fn run(monitor: &Monitor) {
    let store = &monitor.store;
    // A broker pays for each fetch more than for its records. But a round waits for the tail, and
    // so does a start.
    let gathering = Duration::from(store.rules().refresh / 10);
    let gathering = gathering.clamp(Duration::from_millis(100), Duration::from_millis(500));
    let follower = monitor.new_client(Role::Follower(gathering));
    let replayer = monitor.new_tail_client();
    let mut reader: Option<LogReader> = None;
    loop {
        let client = if store.is_ready() && !monitor.is_sidecar() {
            replayer.disconnect();
            &follower
        } else {
            &replayer
        };
        if let Some(throttling) = monitor.connector.take_throttling() {
            monitor.hand_over(Observation::Throttled(throttling));
        }
        let plan = store.plan_tail(clock::now());
        monitor.carry_out(plan.actions);
        if plan.reconnect {
            client.disconnect();
        }
        if !plan.reads.is_empty()
            && let Ok(client) = client.get()
            && !reader.as_ref().is_some_and(|reader| reader.uses(&client))
        {
            reader = LogReader::new(&client, OFFSETS_TOPIC);
        }

        match &mut reader {
            Some(reader) => {
                reader.follow(&plan.reads);
                read_until(clock::now().instant + TAIL_REVIEW, reader, monitor);
            }
            None => monitor.sleep(Worker::Tail, TAIL_REVIEW.into()),
        }
    }
}

/// A failure ends it early, since the plan may then have changed.
fn read_until(deadline: Instant, reader: &mut LogReader, monitor: &Monitor) {
    let mut failures = Vec::new();
    while failures.is_empty() && clock::now().instant < deadline {
        monitor.replay_pause.wait();
        failures = reader.read(TAIL_REVIEW.into(), |batch| {
            broker_logs::catch_up(monitor);
            monitor.hand_over(Observation::Records(batch))
        });
    }
    for (partition, failure) in failures {
        monitor.hand_over(Observation::TailFailed { partition, failure });
    }
}
