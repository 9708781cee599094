//! Polls the states of classic groups, whose open rebalances the log does not show.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tracing::warn;

use super::client::Client;
use super::{Engine, REQUEST_TIMEOUT};
use crate::clock;
use crate::core::Millis;
use crate::core::membership::{GroupType, State};

pub fn run(engine: &Engine) {
    let mut unfound = BTreeSet::new();
    loop {
        let began = Instant::now();
        let asked_at = clock::now();
        if let Some(client) = engine.admin_for(&engine.store.cluster()) {
            ask(engine, &client, asked_at, &mut unfound);
        }
        engine.store.health.lock().states_asked_at = asked_at;
        engine.ask_states.wait_until(began + engine.refresh());
    }
}

fn ask(engine: &Engine, client: &Client, asked_at: Millis, unfound: &mut BTreeSet<String>) {
    let store = &engine.store;
    let mut any_classic = false;
    let mut other_protocols = false;
    let mut sought: BTreeSet<String> = store
        .scope
        .named
        .iter()
        .filter(|it| store.scope.admits_group(it))
        .cloned()
        .collect();
    for ledger in store.ledgers() {
        let ledger = ledger.lock();
        sought.retain(|name| ledger.log_served() && !ledger.groups.contains_key(&**name));
        let memberships = ledger
            .groups
            .values()
            .filter(|_| ledger.log_served())
            .filter_map(|it| it.logged_membership());
        for membership in memberships.filter(|it| it.group_type == GroupType::Classic) {
            any_classic = true;
            other_protocols |= !membership.reads_topics();
        }
    }
    let seeking = !sought.is_empty() && !engine.hash_disproved.load(Relaxed);
    if !any_classic && !seeking {
        return;
    }
    // The answer waits for the slowest broker, so a frozen one must time out within about a refresh.
    let timeout = engine
        .refresh()
        .clamp(Duration::from_secs(1), REQUEST_TIMEOUT);
    let listed = if other_protocols {
        Vec::new()
    } else {
        client.list_groups(timeout).wait().unwrap_or_default()
    };
    // Before Kafka 2.6 the list has no states.
    let stateless = !listed.is_empty()
        && listed
            .iter()
            .all(|group| group.state.is_none() && !group.is_kip_848);
    let states: HashMap<String, State> = match other_protocols || stateless {
        true => {
            let described = client.describe_all_groups(timeout).unwrap_or_default();
            described
                .into_iter()
                .filter_map(|group| Some((group.name, group.membership?.state?)))
                .collect()
        }
        false => listed
            .into_iter()
            .filter_map(|group| Some((group.name, group.state?)))
            .collect(),
    };
    let now = clock::now();
    for ledger in store.ledgers() {
        for (name, group) in &mut ledger.lock().groups {
            if let Some(&state) = states.get(&**name) {
                group
                    .tracker
                    .watch
                    .polled(state, asked_at, now, store.rules.max_age);
            }
        }
    }
    // A group in its first rebalance is listed before it is written, so one sighting proves nothing.
    sought.retain(|name| {
        states
            .get(name)
            .is_some_and(|state| !state.is_rebalancing())
    });
    if let Some(name) = sought.intersection(unfound).next().filter(|_| seeking) {
        warn!(
            group = name,
            "this group exists, and is not where Apache Kafka would put it; reading every offsets partition"
        );
        engine.hash_disproved.store(true, Relaxed);
        engine.lay_out.ring();
    }
    *unfound = sought;
}
