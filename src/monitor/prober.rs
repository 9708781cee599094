//! Asks when the oldest unread records were written.

use std::time::Instant;

use super::{IDLE_CLIENT, Monitor};
use crate::clock;
use crate::core::schedule::observation::Observation;
use crate::core::schedule::probes::ProbeRequest;
use crate::kafka::Role;
use crate::store::Worker;

pub fn run(monitor: &Monitor) {
    let client = monitor.new_client(Role::Prober);
    let mut used_at = Instant::now();
    loop {
        monitor.sleep(Worker::Prober, IDLE_CLIENT);
        let any_failed = monitor.store.resume_probing(clock::now());
        // This client does not follow leaders by itself.
        if any_failed || used_at.elapsed() > IDLE_CLIENT {
            client.disconnect();
        }

        while let Some(request) = monitor.store.plan_probes(clock::now())
            && let Ok(client) = client.get()
        {
            match request {
                ProbeRequest::Storage(topics) => {
                    let Ok(storage) = client.topic_storage(topics) else {
                        break;
                    };
                    monitor.hand_over(Observation::TopicStorage(storage));
                }
                ProbeRequest::Lookups(requests) => {
                    for answers in client.look_up(requests) {
                        monitor.hand_over(Observation::Lookups(answers));
                    }
                }
                ProbeRequest::Inspections(inspections) => {
                    monitor.hand_over(Observation::Inspections(client.inspect(inspections)));
                }
            }
            used_at = Instant::now();
        }
    }
}
