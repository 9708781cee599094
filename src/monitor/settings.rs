//! Asks for the settings of topics, brokers and groups as each falls due, and for the producers of
//! open transactions.

use super::Monitor;
use crate::clock;
use crate::core::cluster::settings::SettingsRequest;
use crate::core::schedule::observation::Observation;
use crate::kafka::Client;
use crate::store::Worker;

pub fn run(monitor: &Monitor) {
    loop {
        let began = clock::now();
        if monitor.store.cluster().seen_at.is_some()
            && let Ok(client) = monitor.admin.get()
        {
            ask(monitor.store.plan_settings(began), &client, monitor);
            monitor.store.note_settings_asked(began.instant);
        }
        if monitor.store.wants_producers() {
            let reader = monitor.new_tail_client();
            let producers = reader.get().ok().and_then(|client| client.open_producers());
            monitor.hand_over(Observation::Producers(producers));
        }
        monitor.sleep(Worker::Settings, monitor.store.rules().refresh.into());
    }
}

/// A request that fails is due again in a minute.
fn ask(request: SettingsRequest, client: &Client, monitor: &Monitor) {
    if !request.topics.is_empty()
        && let Ok(storage) = client.topic_storage(request.topics)
    {
        monitor.hand_over(Observation::TopicStorage(storage));
    }
    if !request.groups.is_empty()
        && let Ok(settings) = client.group_settings(&request.groups)
    {
        monitor.hand_over(Observation::CoordinatorSettings {
            brokers: Vec::new(),
            groups: request.groups,
            settings,
        });
    }
    for broker in request.brokers {
        if let Ok(settings) = client.broker_settings(broker) {
            monitor.hand_over(Observation::CoordinatorSettings {
                brokers: vec![broker],
                groups: Vec::new(),
                settings,
            });
        }
    }
}
