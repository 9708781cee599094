//! Reads the brokers' own log files.

use std::time::Duration;

use super::Monitor;
use crate::core::schedule::observation::Observation;

/// A line is dated by when it was read, so this is how exact a rebalance's start is.
const LOOK_AGAIN: Duration = Duration::from_millis(100);

pub fn run(monitor: &Monitor) {
    while !monitor.broker_logs.is_empty() {
        catch_up(monitor);
        std::thread::sleep(LOOK_AGAIN);
    }
}

/// A broker logs a departure just before it writes the record, so the tail calls this first.
pub fn catch_up(monitor: &Monitor) {
    for file in &monitor.broker_logs {
        // Held until the lines are in the store, or the tail could overtake them.
        let mut file = file.lock();
        let lines = file.read();
        if lines.counts.iter().any(|&count| count > 0) {
            monitor.hand_over(Observation::BrokerLog(lines));
        }
    }
}
