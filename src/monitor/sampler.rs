//! Asks each broker for the watermarks of the partitions that it leads.

use std::time::Duration;

use super::Monitor;
use crate::clock;
use crate::core::schedule::observation::Observation;
use crate::kafka::BrokerRequests;
use crate::store::Worker;

/// librdkafka can wait for only one request at a time, so the others are looked at this often.
const LOOK_AGAIN: Duration = Duration::from_millis(10);

pub fn run(monitor: &Monitor) {
    let mut in_flight: Vec<BrokerRequests> = Vec::new();
    loop {
        let plan = monitor.store.plan_sampling(clock::now());
        monitor.carry_out(plan.actions);
        if !plan.requests.is_empty() {
            let client = monitor.admin.get().ok();
            let asked_at = clock::now().instant;
            for (broker, partitions) in plan.requests {
                in_flight.push(BrokerRequests::send(
                    client.as_ref(),
                    broker,
                    &partitions,
                    asked_at,
                ));
            }
        }

        let pause = clock::time_until(plan.next_at);
        if in_flight.is_empty() {
            monitor.sleep(Worker::Sampler, pause);
        } else {
            in_flight = collect(in_flight, pause.min(LOOK_AGAIN), monitor);
        }
    }
}

/// Hands over the answers that have come, and returns the requests that are still out.
fn collect(
    in_flight: Vec<BrokerRequests>,
    mut patience: Duration,
    monitor: &Monitor,
) -> Vec<BrokerRequests> {
    let mut still_out = Vec::new();
    for mut requests in in_flight {
        match requests.poll(patience) {
            Some(answer) => monitor.hand_over(Observation::Watermarks(answer)),
            None => still_out.push(requests),
        }
        patience = Duration::ZERO;
    }
    still_out
}
