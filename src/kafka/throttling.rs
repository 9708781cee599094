//! Finds in librdkafka's statistics whether a quota has delayed a client's requests.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::core::base::time::Span;
use crate::core::schedule::observation::Throttling;

#[derive(Deserialize)]
struct Statistics {
    client_id: String,
    brokers: BTreeMap<String, Broker>,
}

#[derive(Deserialize)]
struct Broker {
    nodeid: i32,
    throttle: Window,
}

/// Milliseconds, since the last statistics.
#[derive(Deserialize)]
struct Window {
    max: i64,
}

/// The longest delay, if there was any.
pub fn read(json: &[u8]) -> Option<Throttling> {
    let statistics: Statistics = serde_json::from_slice(json).ok()?;
    let brokers = statistics.brokers.values();
    let slowest = brokers.max_by_key(|broker| broker.throttle.max)?;
    (slowest.throttle.max > 0).then(|| Throttling {
        broker: slowest.nodeid,
        delay: Span::from_millis(slowest.throttle.max),
        client_id: statistics.client_id,
    })
}
