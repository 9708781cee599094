//! Asks for the brokers and topics at each refresh, and keeps the credentials current.

use std::time::Duration;

use tracing::info;

use super::Monitor;
use crate::clock;
use crate::core::base::time::Span;
use crate::core::schedule::observation::Observation;
use crate::kafka::{Client, Tickets, TopicSelection};
use crate::store::Worker;

/// However often others ask, so that a flood of unknown topics cannot become one of requests.
const LEAST_PAUSE: Duration = Duration::from_millis(100);
const RETRY: Span = Span::from_secs(1);

pub fn run(monitor: &Monitor) {
    let mut tickets = Tickets::default();
    loop {
        let began = clock::now().instant;
        let observation = ask(monitor, &mut tickets);
        let answered = matches!(observation, Observation::Metadata(_));
        monitor.hand_over(observation);

        if answered {
            std::thread::sleep(LEAST_PAUSE);
            monitor.sleep(
                Worker::Discovery,
                clock::time_until(began + monitor.store.rules().refresh),
            );
        } else {
            std::thread::sleep(clock::time_until(began + RETRY));
        }
    }
}

fn ask(monitor: &Monitor, tickets: &mut Tickets) -> Observation {
    let store = &monitor.store;
    let attempt = store.plan_discovery();
    monitor.connector.set_unreachable(attempt.reconnect);
    if attempt.reconnect {
        monitor.admin.disconnect();
    }
    let selection = if monitor.is_sidecar() {
        TopicSelection::InUse
    } else {
        TopicSelection::All
    };

    let outcome = connect(monitor, tickets).map(|client| {
        client.describe_cluster(
            selection,
            store.topics_to_describe(),
            &store.cluster(),
            attempt.timeout.into(),
        )
    });
    // An error's code says little, but librdkafka's log often has the cause.
    let logged_cause = monitor.connector.take_trouble();
    let cause = match outcome {
        Ok(Ok(cluster)) => return Observation::Metadata(cluster),
        Ok(Err(_)) => logged_cause,
        Err(why) => Some(why),
    };
    Observation::Unreachable {
        cause,
        servers: monitor.connector.connection().servers.join(","),
    }
}

fn connect(monitor: &Monitor, tickets: &mut Tickets) -> Result<Client, String> {
    let rotated = monitor.connector.notice_rotation();
    let renewal = tickets.renew_if_due(&monitor.connector, rotated);
    if rotated {
        info!("credentials changed on disk; reconnecting");
        monitor.connector.replace_clients();
    }
    renewal?;
    monitor.admin.get()
}
