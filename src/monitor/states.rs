//! Asks for the states of classic groups, whose open rebalances the log does not show, and for
//! members that cannot be read from it.

use std::time::Duration;

use super::Monitor;
use crate::clock;
use crate::core::schedule::observation::Observation;
use crate::kafka::REQUEST_TIMEOUT;
use crate::store::Worker;

pub fn run(monitor: &Monitor) {
    let refresh = monitor.store.rules().refresh;
    // The answer waits for the slowest broker, so a frozen one must time out within about a
    // refresh.
    let timeout = Duration::from(refresh).clamp(Duration::from_secs(1), REQUEST_TIMEOUT);
    loop {
        let began = clock::now();
        if let Some(request) = monitor.store.plan_states(began) {
            let states = monitor
                .admin
                .get()
                .map(|client| client.group_states(request, timeout));
            monitor.hand_over(Observation::GroupStates {
                asked_at: began.instant,
                states: states.unwrap_or_default(),
            });
        }
        let unreadable = monitor.store.plan_members();
        if !unreadable.is_empty()
            && let Ok(client) = monitor.admin.get()
            && let Ok(memberships) = client.memberships(unreadable, timeout)
        {
            let asked_at = began.instant;
            monitor.hand_over(Observation::Members {
                asked_at,
                memberships,
            });
        }
        monitor.sleep(Worker::States, clock::time_until(began.instant + refresh));
    }
}
